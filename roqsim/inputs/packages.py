"""Installed and bundled packages, and the worlds and models that they offer."""

import importlib.util
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

from roqsim.inputs import gazebo
from roqsim.inputs.suffixes import MANIFEST_SUFFIX, PERSON_SUFFIX, SDF_SUFFIXES, stem

BUNDLED_FOLDER = Path(__file__).resolve().parent.parent / "models"
BUNDLED = {
    "roqsim_mobile": BUNDLED_FOLDER / "mobile",
    "roqsim_legged": BUNDLED_FOLDER / "legged",
    "roqsim_arms": BUNDLED_FOLDER / "arms",
    "roqsim_assets": BUNDLED_FOLDER / "assets",
    "roqsim_people": BUNDLED_FOLDER / "people",
    "roqsim_scenes": BUNDLED_FOLDER / "scenes",
}
_OWN_PACKAGE = "roqsim_ros_bridge"
_SUBFOLDERS = (".", "worlds", "models", "urdf")


def own_share() -> Path:
    """The folder with this package's worlds/, launch/ and config/, however it was installed."""
    here = Path(__file__).resolve()
    if (here.parents[2] / "package.xml").is_file():
        return here.parents[2]
    prefixes = [*here.parents, *ament_prefixes()]
    return next(p for prefix in prefixes if (p := prefix / "share" / _OWN_PACKAGE).is_dir())


def registered_packages() -> dict[str, Path]:
    """The bundled packages, and those that name a module in the `roqsim.packages` group."""
    from importlib.metadata import entry_points

    packages = {**BUNDLED, _OWN_PACKAGE: own_share()}
    for entry in entry_points(group="roqsim.packages"):
        spec = importlib.util.find_spec(entry.module)
        if spec and spec.submodule_search_locations:
            packages.setdefault(entry.name, Path(next(iter(spec.submodule_search_locations))))
    return packages


def installed_package(
    name: str, registered: Callable[[], dict[str, Path]] = registered_packages
) -> Path | None:
    if name in BUNDLED:  # Without the cost of reading entry points.
        return BUNDLED[name]
    if name == _OWN_PACKAGE:
        return own_share()
    for prefix in ament_prefixes():
        if (prefix / "share/ament_index/resource_index/packages" / name).is_file():
            return prefix / "share" / name
    return registered().get(name)


def sourced_prefixes() -> list[Path]:
    """The install prefixes of the ROS workspaces that have been sourced."""
    return path_list("AMENT_PREFIX_PATH")


def ament_prefixes() -> list[Path]:
    return [*sourced_prefixes(), Path(sys.prefix)]


def path_list(variable: str) -> list[Path]:
    return [Path(p) for p in os.environ.get(variable, "").split(os.pathsep) if p]


def contents(folder: Path, suffixes: tuple[str, ...]) -> dict[str, Path]:
    """The worlds or models that a package folder offers, by name. A Gazebo model is its folder."""
    places = [(folder / sub, names_in(folder / sub)) for sub in _SUBFOLDERS]
    for sub in ("models", "worlds"):  # Also models/NAME/NAME.xml.
        for own in (folder / sub / name for name in names_in(folder / sub)):
            places.append((own, [file for file in names_in(own) if stem(Path(file)) == own.name]))
    found: dict[str, Path] = {}
    for suffix in suffixes:
        for place, names in places:
            for name in names:
                metadata = name.endswith(MANIFEST_SUFFIX) or name == "package.xml"
                same_kind = name.endswith(SDF_SUFFIXES) == (suffix in SDF_SUFFIXES)
                if name.endswith(suffix) and same_kind and not metadata:
                    found.setdefault(stem(place / name), place / name)
    for place in (folder, folder / "models") if ".sdf" in suffixes else ():
        for name in names_in(place):
            if gazebo.is_model_folder(place / name):
                found.setdefault(name, place / name)
    people = folder / "models" / "people"
    for name in names_in(people) if ".xml" in suffixes else ():
        for file in names_in(people / name):
            if file.endswith(PERSON_SUFFIX):
                found.setdefault(name, people / name / file)
    return found


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def is_prop(path: Path) -> bool:
    """Whether a file is a bundled model, which makes it a prop even without a manifest."""
    return path.is_relative_to(BUNDLED_FOLDER) and path.parent != BUNDLED["roqsim_scenes"]


def is_installed(path: Path) -> bool:
    """Whether a file belongs to an installed package, so that an upgrade would replace it."""
    real = Path(os.path.realpath(path))
    homes = [
        BUNDLED_FOLDER,
        own_share() / "worlds",
        *(prefix / "share" for prefix in ament_prefixes()),
    ]
    in_library = not {"site-packages", "dist-packages"}.isdisjoint(real.parts)
    return in_library or any(real.is_relative_to(home.resolve()) for home in homes)


def packages_in(root: Path, depth: int) -> list[Path]:
    return [path.parent for path in sorted(root.glob("*/" * depth + "package.xml"))]


def package_name(folder: Path) -> str | None:
    manifest = folder / "package.xml"
    if not os.path.isfile(manifest):
        return None
    name = re.search(r"<name>\s*(\S+?)\s*</name>", manifest.read_text(errors="replace"))
    return name.group(1) if name else None
