"""Finding Gazebo's models: on its paths, in packages and in Fuel's cache."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from roqsim.errors.refusals import (
    MissingFileError,
    MissingModelError,
)
from roqsim.inputs import fuel, gazebo, reads
from roqsim.inputs.package_search import PackageSearch
from roqsim.inputs.packages import (
    ament_prefixes,
    names_in,
)

MODEL_ADVICE = "put the folder that holds it on GZ_SIM_RESOURCE_PATH, or pass it as --resource-dir"


class GazeboSearch(PackageSearch):
    def _downloaded(self, address: fuel.Address) -> Path:
        if folder := self._once(("fuel", address.model), lambda: address.cached(self._names_in)):
            reads.note(folder / gazebo.CONFIG)  # Without it, a copy of the cache has no model.
            return folder
        raise MissingModelError(
            f"{address.model} is not in Gazebo's cache; fetch it with: {address.fetch_command}",
            address.model,
            address.fetch_command,
        )

    def _names_in(self, folder: Path) -> list[str]:
        return self._once(("names", folder), lambda: names_in(folder))

    def _in_model(self, name: str, inside: str, fits: Callable[[Path], bool]) -> Path:
        """A path in the Gazebo model or the package `name`."""
        if (installed := self._installed(name)) and fits(installed / inside):
            return installed / inside
        if found := self._on_gazebo_paths(os.path.join(name, inside), fits):
            return found
        in_package = None
        with suppress(MissingFileError):
            if fits(in_package := self._within(name, inside)):
                return in_package
        if (own := self._own_model(name)) and fits(own / inside):
            return own / inside
        if folder := self._on_gazebo_paths(name, os.path.isdir) or own:
            return folder / inside
        if in_package:
            return in_package
        uri = f"model://{name}"
        raise MissingModelError(f"{uri} was not found; {MODEL_ADVICE}", uri, MODEL_ADVICE)

    def _own_model(self, name: str) -> Path | None:
        """The model that `base` is in, if it is called `name` although its folder is not."""
        here = Path(os.path.abspath(self.base))
        for folder in (here, *here.parents[:2]):
            if os.path.isfile(config := folder / gazebo.CONFIG) and self._may_read(config):
                names = [gazebo.config_text(folder, "name")]
                names += [folder.parent.name] * folder.name.isdecimal()  # In Fuel's cache.
                own = {fuel.plain(text).replace(" ", "_") for text in names}
                return folder if name.lower().replace(" ", "_") in own else None
        return None

    def _on_gazebo_paths(self, name: str, fits: Callable[[Path], bool]) -> Path | None:
        """A relative path under the first of the folders for Gazebo's models in which it `fits`."""
        for folder, manifest in self._gazebo_folders():
            if fits(folder / name) and self._may_read(folder / name):
                if manifest:
                    reads.note(manifest)
                return folder / name
        return None

    def _gazebo_folders(self) -> Iterator[tuple[Path, Path | None]]:
        """The folders in the order of the search, each with the package.xml that exports it."""
        for home in (self.base, *self.homes):
            yield from ((folder, None) for folder in gazebo.folders_around(home))
        yield from ((folder, None) for folder in gazebo.resource_folders())
        for home in self.homes or (self.base,):
            yield from self._once(("exports", home, self.folders), self.at(home)._exports)
        yield from ((folder / sub, None) for folder in self.folders for sub in (".", "models"))

    def _exports(self) -> list[tuple[Path, Path]]:
        """The folders that packages export: `base`'s own, the installed ones, and those not built."""
        above = [self.base.resolve(), *self.base.resolve().parents]
        packages = [folder for folder in above if self._package_name(folder)][:1]
        for share in (prefix / "share" for prefix in ament_prefixes()):
            packages += (share / n for n in names_in(share / "ament_index/resource_index/packages"))
        packages += (*self.folders, *self._source_packages())
        manifests = dict.fromkeys(package / "package.xml" for package in packages)
        return [(folder, file) for file in manifests for folder in gazebo.exported_folders(file)]
