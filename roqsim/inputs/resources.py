"""Finding worlds, models and assets by path, URI or name."""

import functools
import logging
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import unquote

from roqsim.errors import suggest
from roqsim.errors.refusals import (
    MissingFileError,
    MissingModelError,
)
from roqsim.inputs import fuel, gazebo
from roqsim.inputs.gazebo_search import MODEL_ADVICE, GazeboSearch
from roqsim.inputs.package_search import URI
from roqsim.inputs.packages import (
    BUNDLED,
    BUNDLED_FOLDER,
    contents,
    names_in,
    registered_packages,
)
from roqsim.inputs.suffixes import (
    SDF_SUFFIXES,
)

_BUILT_IN = {name: BUNDLED_FOLDER / "gazebo" / f"{name}.sdf" for name in ("ground_plane", "sun")}
_EMPTY_WORLDS = ("empty.sdf", "default.sdf")
_REFERENCE = re.compile(r"([A-Za-z_][\w-]*):(?!//)(.+)")


class Resolver(GazeboSearch):
    """Turns what a user wrote into a file that may be read. `Access` describes its fields."""

    def find(self, reference: str, what: str, suffixes: tuple[str, ...]) -> Path:
        """A world or model by path, URI, `package:name`, or the bare name of a packaged one."""
        if (named := _REFERENCE.fullmatch(reference)) and not os.path.isfile(self.base / reference):
            package, name = named.groups()
            return self._in_package(package, name, what, suffixes)
        if "/" in reference or "." in reference or os.path.isfile(self.base / reference):
            return self._target(reference, what, ".sdf" in suffixes)
        known: list[str] = []
        for offered in self._offers(suffixes):
            if reference in offered:
                self._note_hidden(reference, offered[reference], self.checked_out(), suffixes)
                return self._model_file(offered[reference])
            known += offered
        raise MissingFileError(f"no {what} named {reference!r}{suggest(reference, known)}")

    def _in_package(self, package: str, name: str, what: str, suffixes: tuple[str, ...]) -> Path:
        known: list[str] = []
        for folder in self.package_folders(package):
            offered = contents(folder, suffixes)
            if name in offered or _is_model(folder / name):
                path = offered.get(name, folder / name)
                if added := self.checked_out().get(package):
                    self._note_hidden(name, path, {package: added}, suffixes)
                return self._model_file(path)
            if self._may_read(folder):
                known += offered
            else:
                self.permit(folder / name)
        raise MissingFileError(f"{package} has no {what} {name!r}{suggest(name, known)}")

    def _note_hidden(
        self, name: str, chosen: Path, packages: dict[str, Path], suffixes: tuple[str, ...]
    ) -> None:
        """Say so if a bundled file is used although a checked-out package has one of that name."""
        for folder in packages.values() if chosen.is_relative_to(BUNDLED_FOLDER) else ():
            if other := contents(folder, suffixes).get(name):
                _warn_once(name, other)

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
        yield from (contents(folder, suffixes) for folder in self.checked_out().values())

    def file(self, reference: str, what: str = "file") -> Path:
        """An existing file by path, by `file://`, `package://` or `model://` URI, or on Fuel.

        Raises MissingModelError if the whole of a Gazebo model is missing.
        """
        return self._once(self._key("file", reference, what), lambda: self._file(reference, what))

    def _file(self, reference: str, what: str) -> Path:
        path = self.permit(self._path(reference))
        if not os.path.isfile(path):
            siblings = names_in(path.parent) if self._may_read(path.parent) else []
            siblings = [name for name in siblings if name != path.name]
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
            raise MissingModelError(f"{uri}: {error}", uri, MODEL_ADVICE) from None
        if _is_model(path) or (address and os.path.isdir(path)):
            return self._model_file(path)
        if name in _BUILT_IN:
            return self.permit(_BUILT_IN[name])
        state = "has no model.config" if os.path.isdir(self.permit(path)) else "does not exist"
        fetch = address.fetch_command if address else MODEL_ADVICE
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
        if not (uri := URI.fullmatch(reference)):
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


@functools.cache
def _warn_once(name: str, hidden: Path) -> None:
    message = "%r is the bundled one; to use %s in its place, give that path"
    logging.getLogger("roqsim").warning(message, name, hidden)


def _is_model(path: Path) -> bool:
    return os.path.isfile(path) or gazebo.is_model_folder(path)
