"""Finding worlds, models and assets by path, URI or name, within the folders that may be read."""

import glob
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from roqsim.errors import InputError, Origin, suggest
from roqsim.errors.refusals import ForbiddenPathError, MissingAssetError, MissingFileError
from roqsim.inputs import reads
from roqsim.inputs.install_rules import InstallRules

WORLD_SUFFIXES = (".yaml", ".yml")
MODEL_SUFFIXES = (".xml", ".mjcf", ".urdf", ".xacro", ".urdf.xacro")
MODEL_FORMATS = ("mjcf", "urdf", "xacro")
MANIFEST_SUFFIX = ".manifest.yaml"

_MODELS = Path(__file__).resolve().parent.parent / "models"
_BUNDLED = {
    "roqsim_mobile": _MODELS / "mobile",
    "roqsim_arms": _MODELS / "arms",
    "roqsim_assets": _MODELS / "assets",
    "roqsim_people": _MODELS / "people",
    "roqsim_scenes": _MODELS / "scenes",
}
_OWN_PACKAGE = "roqsim_ros_bridge"
_SUBFOLDERS = (".", "worlds", "models", "urdf")
_REFERENCE = re.compile(r"([A-Za-z_][\w-]*):(?!//)(.+)")
_URI = re.compile(r"([a-z][a-z0-9+.-]*)://(.*)", re.DOTALL)


def own_share() -> Path:
    """The folder with this package's worlds/, launch/ and config/, however it was installed."""
    here = Path(__file__).resolve()
    if (here.parents[2] / "package.xml").is_file():
        return here.parents[2]
    prefixes = [*here.parents, *_ament_prefixes()]
    return next(p for prefix in prefixes if (p := prefix / "share" / _OWN_PACKAGE).is_dir())


def registered_packages() -> dict[str, Path]:
    """The bundled packages, and those that name a module in the `roqsim.packages` group."""
    from importlib.metadata import entry_points

    packages = {**_BUNDLED, _OWN_PACKAGE: own_share()}
    for entry in entry_points(group="roqsim.packages"):
        spec = importlib.util.find_spec(entry.module)
        if spec and spec.submodule_search_locations:
            packages.setdefault(entry.name, Path(next(iter(spec.submodule_search_locations))))
    return packages


def installed_package(name: str) -> Path | None:
    if name in _BUNDLED:  # Without the cost of reading entry points.
        return _BUNDLED[name]
    if name == _OWN_PACKAGE:
        return own_share()
    for prefix in _ament_prefixes():
        if (prefix / "share/ament_index/resource_index/packages" / name).is_file():
            return prefix / "share" / name
    return registered_packages().get(name)


def sourced_prefixes() -> list[Path]:
    """The install prefixes of the ROS workspaces that have been sourced."""
    return _path_list("AMENT_PREFIX_PATH")


def _ament_prefixes() -> list[Path]:
    return [*sourced_prefixes(), Path(sys.prefix)]


def _path_list(variable: str) -> list[Path]:
    return [Path(p) for p in os.environ.get(variable, "").split(os.pathsep) if p]


def contents(folder: Path, suffixes: tuple[str, ...]) -> dict[str, Path]:
    """The worlds or models that a package folder offers, by name."""
    places = [(folder / sub, _names_in(folder / sub)) for sub in _SUBFOLDERS]
    for name in _names_in(folder / "models"):  # Also models/NAME/NAME.xml.
        own = folder / "models" / name
        places.append((own, [file for file in _names_in(own) if stem(Path(file)) == name]))
    found: dict[str, Path] = {}
    for suffix in suffixes:
        for place, names in places:
            for name in names:
                metadata = name.endswith(MANIFEST_SUFFIX) or name == "package.xml"
                if name.endswith(suffix) and not metadata:
                    found.setdefault(stem(place / name), place / name)
    return found


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def stem(path: Path) -> str:
    return Path(path.name.removesuffix(".xacro")).stem if ".urdf." in path.name else path.stem


def is_prop(path: Path) -> bool:
    """Whether a file is a bundled model, which makes it a prop even without a manifest."""
    return path.is_relative_to(_MODELS) and path.parent != _BUNDLED["roqsim_scenes"]


def is_installed(path: Path) -> bool:
    """Whether a file belongs to an installed package, so that an upgrade would replace it."""
    real = Path(os.path.realpath(path))
    homes = [_MODELS, own_share() / "worlds", *(prefix / "share" for prefix in _ament_prefixes())]
    in_library = not {"site-packages", "dist-packages"}.isdisjoint(real.parts)
    return in_library or any(real.is_relative_to(home.resolve()) for home in homes)


@dataclass(frozen=True)
class Resolver:
    """Relative paths start at `base`. `folders` are searched for packages that are not installed.

    A `confined` resolver serves requests from outside the process: it finds only files under `folders`
    and installed packages, and nothing that it loads may name code to run. If `skipped` is a list, bad
    assets are left out and their errors are added to it.
    """

    base: Path = Path()
    folders: tuple[Path, ...] = ()
    confined: bool = False
    skipped: list[str] | None = None

    def skip(self, error: InputError) -> None:
        """Note a bad asset if those are to be left out. Otherwise raise its error."""
        if self.skipped is None:
            raise error
        self.skipped.append(str(error))

    def at(self, folder: Path) -> "Resolver":
        return replace(self, base=folder)

    def beside(self, origin: Origin) -> "Resolver":
        """A resolver for a path that is written at `origin`, and so is relative to that file."""
        return self.at(Path(origin.file).parent) if os.path.isfile(origin.file) else self

    def find(self, reference: str, what: str, suffixes: tuple[str, ...]) -> Path:
        """A world or model by path, URI, `package:name`, or the bare name of a packaged one."""
        if (named := _REFERENCE.fullmatch(reference)) and not os.path.isfile(self.base / reference):
            package, name = named.groups()
            folder = self.package(package)
            offered = contents(folder, suffixes)
            if name in offered or os.path.isfile(folder / name):
                return self.permit(offered.get(name, folder / name))
            if not self._may_read(folder):
                self.permit(folder / name)
                offered = {}
            raise MissingFileError(f"{package} has no {what} {name!r}{suggest(name, offered)}")
        if "/" in reference or "." in reference or os.path.isfile(self.base / reference):
            return self.file(reference, what)
        known: list[str] = []
        for offered in self._offers(suffixes):
            if reference in offered:
                return self.permit(offered[reference])
            known += offered
        raise MissingFileError(f"no {what} named {reference!r}{suggest(reference, known)}")

    def _offers(self, suffixes: tuple[str, ...]) -> Iterator[dict[str, Path]]:
        yield from (contents(folder, suffixes) for folder in _BUNDLED.values())
        yield from (contents(folder, suffixes) for folder in registered_packages().values())
        yield from (contents(f, suffixes) for f in (self.base, *self.folders) if self._may_read(f))

    def file(self, reference: str, what: str = "file") -> Path:
        """An existing file by path, or by `file://`, `package://` or `model://` URI."""
        path = self.permit(self._path(reference))
        if not os.path.isfile(path):
            siblings = _names_in(path.parent) if self._may_read(path.parent) else []
            state = "is a folder" if os.path.isdir(path) else "does not exist"
            hint = suggest(path.name, siblings, most=0)
            raise MissingFileError(
                f"the {what} {str(path)!r} {state}{hint}{self._build_hint(reference)}"
            )
        return path

    def folder(self, reference: str) -> Path:
        """An existing folder by path, URI or package name."""
        bare = "/" not in reference and not os.path.isdir(self.base / reference)
        path = self.permit(self.package(reference) if bare else self._path(reference))
        if not os.path.isdir(path):
            raise MissingFileError(f"{str(path)!r} is not a folder{self._build_hint(reference)}")
        return path

    def _path(self, reference: str) -> Path:
        if "\0" in reference:
            raise MissingFileError(f"{reference!r} is not a path")
        if not (uri := _URI.fullmatch(reference)):
            return self.base / os.path.expanduser(reference)
        scheme, rest = uri.group(1), unquote(uri.group(2)).replace("\0", "")
        if scheme == "file":
            return self.base / rest.removeprefix("localhost")
        if scheme not in ("package", "model"):
            raise MissingFileError(f"{reference!r}: only file:// and package:// URIs are read")
        package, _, inside = rest.partition("/")
        return self._within(package, inside.lstrip("/"))

    def _within(self, package: str, inside: str) -> Path:
        """A path in a package. If the package is not built, this is the file that it would install."""
        if folder := installed_package(package):
            return folder / inside
        folder = self._source_package(package)
        rules = InstallRules(package, folder)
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
        if installed_package(package):
            return None
        rules = InstallRules(package, self._source_package(package))
        return rules if rules.files else None

    def _build_hint(self, reference: str) -> str:
        """The end of the message for a path that is missing from a package that is not built."""
        uri = _URI.fullmatch(reference)
        if not (uri and uri.group(1) in ("package", "model")):
            return ""
        package = unquote(uri.group(2)).replace("\0", "").partition("/")[0]
        if not self.install_rules(package):
            return ""
        return f" ({package} is not built: if its build makes this, build and source the package first)"

    def package(self, name: str) -> Path:
        """An installed package's folder, or a source folder of that name near `base`."""
        return installed_package(name) or self._source_package(name)

    def _source_package(self, name: str) -> Path:
        here = self.base.resolve()
        roots = [here, *here.parents, *self.folders, *_path_list("ROS_PACKAGE_PATH")]
        for folder in (candidate for root in roots for candidate in (root, root / name)):
            if (folder.name == name and os.path.isdir(folder)) or _package_name(folder) == name:
                return folder
        for folder in self._source_packages():
            if _package_name(folder) == name:
                return folder
        raise MissingFileError(
            f"no package named {name!r}{suggest(name, registered_packages(), most=0)}; source its "
            "workspace, or pass the folder that holds it as --resource-dir"
        )

    def _source_packages(self) -> Iterator[Path]:
        """The package folders beside `base`'s own, in its workspace's `src`, and under `folders`."""
        above = [self.base.resolve(), *self.base.resolve().parents]
        own = next((folder for folder in above if _package_name(folder)), None)
        sources = [folder for folder in above if own and folder.name == "src"]
        roots = [*sources, *self.folders, *_path_list("ROS_PACKAGE_PATH")]
        searches = [(own.parent, 1)] if own else []
        for root, depth in searches + [(root, depth) for root in roots for depth in (1, 2, 3)]:
            yield from (path.parent for path in sorted(root.glob("*/" * depth + "package.xml")))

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
        shares = [Path(os.path.abspath(prefix / "share")) for prefix in _ament_prefixes()]
        # After a linked folder, ".." leads somewhere else than the path's text suggests.
        straight = real == Path(os.path.realpath(lexical))
        return (
            any(real.is_relative_to(f.resolve()) for f in (*self.folders, _MODELS))
            or (straight and any(map(lexical.is_relative_to, shares)))
            or any(real.is_relative_to(f.resolve()) for f in registered_packages().values())
        )


def _package_name(folder: Path) -> str | None:
    manifest = folder / "package.xml"
    if not os.path.isfile(manifest):
        return None
    name = re.search(r"<name>\s*(\S+?)\s*</name>", manifest.read_text(errors="replace"))
    return name.group(1) if name else None
