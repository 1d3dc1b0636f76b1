"""Finding worlds, models and assets by path, URI or name, within the folders that may be read."""

import glob
import os
import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

from roqsim.errors import InputError, Origin, suggest
from roqsim.errors.refusals import (
    ForbiddenPathError,
    MissingAssetError,
    MissingFileError,
    MissingModelError,
)
from roqsim.inputs import fuel, gazebo, reads
from roqsim.inputs.install_rules import InstallRules
from roqsim.inputs.packages import (
    BUNDLED,
    BUNDLED_FOLDER,
    ament_prefixes,
    contents,
    installed_package,
    names_in,
    package_name,
    packages_in,
    path_list,
    registered_packages,
)
from roqsim.inputs.suffixes import (
    SDF_SUFFIXES,
)

T = TypeVar("T")


_BUILT_IN = {name: BUNDLED_FOLDER / "gazebo" / f"{name}.sdf" for name in ("ground_plane", "sun")}
_EMPTY_WORLDS = ("empty.sdf", "default.sdf")
_MODEL_ADVICE = "put the folder that holds it on GZ_SIM_RESOURCE_PATH, or pass it as --resource-dir"
_REFERENCE = re.compile(r"([A-Za-z_][\w-]*):(?!//)(.+)")
_URI = re.compile(r"([a-z][a-z0-9+.-]*)://(.*)", re.DOTALL)


@dataclass(frozen=True)
class Resolver:
    """Relative paths start at `base`. `folders` are searched for packages that are not installed.

    A `confined` resolver serves requests from outside the process: it finds only files under `folders`,
    installed packages and Gazebo's own folders, and nothing that it loads may name code to run. If
    `skipped` is a list, bad assets are left out and their errors are added to it. Gazebo's models are
    also sought around `homes`, and `searches` holds what has been looked up since `near` set those.
    """

    base: Path = Path()
    folders: tuple[Path, ...] = ()
    confined: bool = False
    skipped: list[str] | None = None
    homes: tuple[Path, ...] = ()
    searches: dict[Hashable, Any] | None = field(default=None, compare=False, repr=False)

    def skip(self, error: InputError) -> None:
        """Note a bad asset if those are to be left out. Otherwise raise its error."""
        if self.skipped is None:
            raise error
        self.skipped.append(str(error))

    def at(self, folder: Path) -> "Resolver":
        return replace(self, base=folder)

    def near(self, folder: Path) -> "Resolver":
        """A resolver that also seeks Gazebo's models around `folder`. It permits nothing new.

        It remembers its searches, so use it for one load and then drop it.
        """
        homes = tuple(dict.fromkeys((*self.homes, folder)))
        return replace(self, homes=homes, searches={} if self.searches is None else self.searches)

    def _once(self, key: Hashable, search: Callable[[], T]) -> T:
        """The result of `search`, or its error, from the first time that `key` was asked for."""
        if self.searches is None:
            return search()
        if key not in self.searches:
            try:
                self.searches[key] = search()
            except InputError as error:
                self.searches[key] = error
        result: T = self.searches[key]
        if isinstance(result, InputError):
            raise result.with_traceback(None)
        return result

    def _key(self, *parts: Hashable) -> Hashable:
        """The key of a search whose result depends on where this resolver stands."""
        return *parts, self.base, self.homes, self.folders, self.confined

    def beside(self, origin: Origin) -> "Resolver":
        """A resolver for a path that is written at `origin`, and so is relative to that file."""
        return self.at(Path(origin.file).parent) if os.path.isfile(origin.file) else self

    def find(self, reference: str, what: str, suffixes: tuple[str, ...]) -> Path:
        """A world or model by path, URI, `package:name`, or the bare name of a packaged one."""
        if (named := _REFERENCE.fullmatch(reference)) and not os.path.isfile(self.base / reference):
            package, name = named.groups()
            folder = self.package(package)
            offered = contents(folder, suffixes)
            if name in offered or _is_model(folder / name):
                return self._model_file(offered.get(name, folder / name))
            if not self._may_read(folder):
                self.permit(folder / name)
                offered = {}
            raise MissingFileError(f"{package} has no {what} {name!r}{suggest(name, offered)}")
        if "/" in reference or "." in reference or os.path.isfile(self.base / reference):
            return self._target(reference, what, ".sdf" in suffixes)
        known: list[str] = []
        for offered in self._offers(suffixes):
            if reference in offered:
                return self._model_file(offered[reference])
            known += offered
        raise MissingFileError(f"no {what} named {reference!r}{suggest(reference, known)}")

    def _target(self, reference: str, what: str, may_be_sdf: bool) -> Path:
        try:
            if not may_be_sdf:
                return self.file(reference, what)
            if reference.startswith("model://") or fuel.Address.parse(reference):
                return self.sdf_model(reference)
            if gazebo.is_model_folder(path := self._path(reference)):
                return self._model_file(path)
            if reference.endswith(SDF_SUFFIXES) and not os.path.isfile(path):
                for folder in gazebo.resource_folders():  # As in `gz sim NAME.sdf`.
                    if os.path.isfile(folder / reference):
                        return self.permit(folder / reference)
                if reference in _EMPTY_WORLDS:
                    return self.permit(BUNDLED_FOLDER / "gazebo" / "empty.sdf")
            return self.file(reference, what)
        except MissingModelError as error:
            raise MissingFileError(str(error)) from None

    def _offers(self, suffixes: tuple[str, ...]) -> Iterator[dict[str, Path]]:
        yield from (contents(folder, suffixes) for folder in BUNDLED.values())
        yield from (contents(folder, suffixes) for folder in registered_packages().values())
        yield from (contents(f, suffixes) for f in (self.base, *self.folders) if self._may_read(f))

    def file(self, reference: str, what: str = "file") -> Path:
        """An existing file by path, by `file://`, `package://` or `model://` URI, or on Fuel.

        Raises MissingModelError if the whole of a Gazebo model is missing.
        """
        return self._once(self._key("file", reference, what), lambda: self._file(reference, what))

    def _file(self, reference: str, what: str) -> Path:
        path = self.permit(self._path(reference))
        if not os.path.isfile(path):
            siblings = names_in(path.parent) if self._may_read(path.parent) else []
            state = "is a folder" if os.path.isdir(path) else "does not exist"
            hint = suggest(path.name, siblings, most=0)
            raise MissingFileError(
                f"the {what} {str(path)!r} {state}{hint}{self._build_hint(reference)}"
            )
        return path

    def folder(self, reference: str) -> Path:
        """An existing folder by path, URI or package name."""
        bare = "/" not in reference and not os.path.isdir(self.base / reference)
        path = self.permit(
            self.package(reference) if bare else self._path(reference, os.path.isdir)
        )
        if not os.path.isdir(path):
            raise MissingFileError(f"{str(path)!r} is not a folder{self._build_hint(reference)}")
        return path

    def sdf_model(self, uri: str) -> Path:
        """The SDF file that an `<include>` names. Raises MissingModelError if there is none."""
        return self._once(self._key("model", uri), lambda: self._sdf_model(uri.strip()))

    def _sdf_model(self, uri: str) -> Path:
        address = fuel.Address.parse(uri)
        name = uri.removeprefix("model://").rstrip("/")
        if address and address.is_official and not address.inside:
            name = address.name.replace(" ", "_")
        try:
            path = self._path(uri, _is_model, anywhere=True)
        except (MissingFileError, MissingModelError) as error:
            if name in _BUILT_IN:
                return self.permit(_BUILT_IN[name])
            if isinstance(error, MissingModelError):
                raise
            raise MissingModelError(f"{uri}: {error}", uri, _MODEL_ADVICE) from None
        if _is_model(path) or (address and os.path.isdir(path)):
            return self._model_file(path)
        if name in _BUILT_IN:
            return self.permit(_BUILT_IN[name])
        state = "has no model.config" if os.path.isdir(self.permit(path)) else "does not exist"
        fetch = address.fetch_command if address else _MODEL_ADVICE
        raise MissingModelError(f"{uri}: {str(path)!r} {state}{self._build_hint(uri)}", uri, fetch)

    def _model_file(self, path: Path) -> Path:
        return gazebo.model_file(path, self.permit) if os.path.isdir(path) else self.permit(path)

    def _path(
        self, reference: str, fits: Callable[[Path], bool] = os.path.isfile, anywhere: bool = False
    ) -> Path:
        """The first path that `fits`, or else the one that an error should name.

        With `anywhere`, a relative path is sought as a `model://` URI is.
        """
        if "\0" in reference:
            raise MissingFileError(f"{reference!r} is not a path")
        if address := fuel.Address.parse(reference):
            return self._downloaded(address) / address.inside
        if not (uri := _URI.fullmatch(reference)):
            anywhere |= bool(self.homes) and "/" in reference
            return self._relative(os.path.expanduser(reference), fits, anywhere)
        scheme, rest = uri.group(1), unquote(uri.group(2)).replace("\0", "")
        if scheme == "file":
            return self._relative(rest.removeprefix("localhost"), fits, True)
        if scheme not in ("package", "model"):
            raise MissingFileError(
                f"{reference!r}: only file:// and package:// URIs are read, "
                "and Gazebo's model:// and Fuel addresses"
            )
        name, _, inside = rest.lstrip("/").partition("/")
        if scheme == "model":
            return self._in_model(name, inside.lstrip("/"), fits)
        try:
            return self._within(name, inside.lstrip("/"))
        except MissingFileError:  # Gazebo reads package:// as it reads model://.
            if found := self._on_gazebo_paths(rest.lstrip("/"), fits):
                return found
            raise

    def _relative(self, name: str, fits: Callable[[Path], bool], anywhere: bool) -> Path:
        path = self.base / name
        if not anywhere or name.startswith(("/", ".")) or fits(path):
            return path
        if found := self._on_gazebo_paths(name, fits):
            return found
        if "/" in name and not os.path.isdir(path.parent):
            return self._on_gazebo_paths(name, lambda lost: os.path.isdir(lost.parent)) or path
        return path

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
        raise MissingModelError(f"{uri} was not found; {_MODEL_ADVICE}", uri, _MODEL_ADVICE)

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

    def _installed(self, package: str) -> Path | None:
        return installed_package(package, self._registered)

    def _registered(self) -> dict[str, Path]:
        return self._once("registered", registered_packages)

    def _rules(self, package: str, folder: Path) -> InstallRules:
        return self._once(("rules", package, folder), lambda: InstallRules(package, folder))

    def _package_name(self, folder: Path) -> str | None:
        return self._once(("package", folder), lambda: package_name(folder))

    def _within(self, package: str, inside: str) -> Path:
        """A path in a package. If the package is not built, this is the file that it would install."""
        if folder := self._installed(package):
            return folder / inside
        folder = self._source_package(package)
        rules = self._rules(package, folder)
        sources = next(iter(rules.sources(glob.escape(inside)).values()), [])
        if not sources or os.path.isdir(folder / inside):
            return folder / inside
        if len(sources) == 1 and os.path.realpath(sources[0]) == os.path.realpath(folder / inside):
            return folder / inside
        if len(sources) > 1:
            cause = f"may be {' or '.join(repr(str(self.permit(path))) for path in sources)}"
        elif rules.undecided_at(inside):
            cause = "may come from a rule that only a build can evaluate"
        else:
            for file in (*rules.files, folder / "package.xml"):
                reads.note(file)
            return sources[0]
        raise MissingAssetError(
            f"according to {rules.files[0]}, {inside!r} {cause}; build and source the package first"
        )

    def install_rules(self, package: str) -> InstallRules | None:
        """The package's install rules, or None if it is installed or has no build file."""
        if self._installed(package):
            return None
        rules = self._rules(package, self._source_package(package))
        return rules if rules.files else None

    def _build_hint(self, reference: str) -> str:
        """The end of the message for a path that is missing from a package that is not built."""
        uri = _URI.fullmatch(reference)
        if not (uri and uri.group(1) in ("package", "model")):
            return ""
        package = unquote(uri.group(2)).replace("\0", "").partition("/")[0]
        with suppress(MissingFileError):  # A Gazebo model need not be a package.
            if self.install_rules(package):
                advice = "if its build makes this, build and source the package first"
                return f" ({package} is not built: {advice})"
        return ""

    def package(self, name: str) -> Path:
        """An installed package's folder, or a source folder of that name near `base`."""
        return self._installed(name) or self._source_package(name)

    def _source_package(self, name: str) -> Path:
        here = self.base.resolve()
        roots = [here, *here.parents, *self.folders, *path_list("ROS_PACKAGE_PATH")]
        for folder in (candidate for root in roots for candidate in (root, root / name)):
            if (folder.name == name and os.path.isdir(folder)) or self._package_name(
                folder
            ) == name:
                return folder
        for folder in self._source_packages():
            if self._package_name(folder) == name:
                return folder
        raise MissingFileError(
            f"no package named {name!r}{suggest(name, self._registered(), most=0)}; source its "
            "workspace, or pass the folder that holds it as --resource-dir"
        )

    def _source_packages(self) -> Iterator[Path]:
        """The package folders beside `base`'s own, in its workspace's `src`, and under `folders`."""
        above = [self.base.resolve(), *self.base.resolve().parents]
        own = next((folder for folder in above if self._package_name(folder)), None)
        sources = [folder for folder in above if own and folder.name == "src"]
        roots = [*sources, *self.folders, *path_list("ROS_PACKAGE_PATH")]
        searches = [(own.parent, 1)] if own else []
        for root, depth in searches + [(root, depth) for root in roots for depth in (1, 2, 3)]:
            yield from self._once(("packages", root, depth), partial(packages_in, root, depth))

    def permit(self, path: Path) -> Path:
        """Note `path` as an input and return it. Raises ForbiddenPathError if it may not be read."""
        reads.note(path)
        if not self._may_read(path):
            raise ForbiddenPathError(
                f"{str(path)!r} is outside the folders that requests may read; "
                "start the simulator with --resource-dir to allow its folder"
            )
        return path

    def _may_read(self, path: Path) -> bool:
        """Links are judged by their targets, except for those in an installed share folder."""
        if not self.confined:
            return True
        real, lexical = Path(os.path.realpath(path)), Path(os.path.abspath(path))
        shares = [Path(os.path.abspath(prefix / "share")) for prefix in ament_prefixes()]
        # After a linked folder, ".." leads somewhere else than the path's text suggests.
        straight = real == Path(os.path.realpath(lexical))
        return (
            any(real.is_relative_to(f.resolve()) for f in (*self.folders, BUNDLED_FOLDER))
            or (straight and any(map(lexical.is_relative_to, shares)))
            or any(real.is_relative_to(f.resolve()) for f in gazebo.resource_folders())
            or fuel.is_download(real)
            or any(real.is_relative_to(f.resolve()) for f in self._registered().values())
        )


def _is_model(path: Path) -> bool:
    return os.path.isfile(path) or gazebo.is_model_folder(path)
