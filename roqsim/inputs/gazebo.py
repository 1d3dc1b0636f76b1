"""Gazebo's conventions for files: the folders that hold models, and what a model's folder holds."""

import html
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from roqsim.errors.refusals import MissingAssetError, ModelError
from roqsim.inputs import xmltext

CONFIG = "model.config"
VARIABLES = (
    "GZ_SIM_RESOURCE_PATH",
    "IGN_GAZEBO_RESOURCE_PATH",
    "GAZEBO_MODEL_PATH",
    "GAZEBO_RESOURCE_PATH",
    "SDF_PATH",
)

# A world can be as deep in its project as worlds/GROUP/NAME/NAME.world.
_LEVELS_ABOVE = 3
_SDF_ENTRY = re.compile(r"<sdf\b([^<>]*)>([^<>]*)<")
_VERSION = re.compile(r"(\d{1,4})\.(\d{1,4})")
_EXPORT = re.compile(
    r"""\b(?:gazebo|gz)_(?:model|media|resource)_path\s*=\s*(?:"([^"]*)|'([^']*))"""
)


def resource_folders() -> list[Path]:
    """The folders on Gazebo's variables, and the one to which Gazebo Classic downloads."""
    listed = (part for name in VARIABLES for part in os.environ.get(name, "").split(os.pathsep))
    folders = (part.removeprefix("file://") for part in (*listed, "~/.gazebo/models"))
    return [Path(os.path.expanduser(folder)) for folder in folders if folder]


def folders_around(folder: Path) -> list[Path]:
    """The folders near a world's or a model's own that may hold models, the nearest first."""
    folder = Path(os.path.abspath(folder))
    found: list[Path] = []
    for above in (folder, *folder.parents[:_LEVELS_ABOVE]):
        found += above, above / "models"
        if os.path.isfile(above / "package.xml"):
            break
    return found


def exported_folders(manifest: Path) -> Iterator[Path]:
    """The folders of models and media that a package.xml exports. The file is not noted as read."""
    try:
        text = xmltext.cleaned(manifest.read_text(errors="replace"), str(manifest))
    except (OSError, ModelError):
        return
    for match in _EXPORT.finditer(text):
        for part in filter(None, (match[1] or match[2] or "").split(os.pathsep)):
            prefix = os.path.abspath(manifest.parent)
            yield Path(os.path.normpath(Path(prefix, part.strip().replace("${prefix}", prefix))))


def is_model_folder(folder: Path) -> bool:
    return os.path.isfile(folder / CONFIG) or os.path.isfile(folder / "model.sdf")


def model_file(folder: Path, permit: Callable[[Path], Path]) -> Path:
    """The file of the newest version that a model's folder has."""
    entries = _SDF_ENTRY.findall(_text(permit(folder / CONFIG)))
    entries.sort(key=lambda entry: _version(entry[0]), reverse=True)
    names = [name for _, text in entries if (name := html.unescape(text).strip())]
    for name in (*names, "model.sdf"):
        if os.path.isfile(permit(folder / name.replace("\0", ""))):
            return folder / name.replace("\0", "")
    others = [*folder.glob("*.sdf"), *folder.glob("*.world")]
    if len(others) == 1 and not names:
        return permit(others[0])
    if names:
        raise MissingAssetError(f"{folder / CONFIG} names {names[0]!r}, which does not exist")
    raise MissingAssetError(f"{folder} has no model.sdf, and no {CONFIG} that names an SDF file")


def config_text(folder: Path, tag: str) -> str:
    """The model's `name` or `description` on one line, or "" if its folder does not state it."""
    text = re.sub(r"<author>[^<]*<name>", "", _text(folder / CONFIG))
    match = re.search(rf"<{tag}>([^<]*)", text)
    return " ".join(html.unescape(match[1]).split()) if match else ""


def holds_world(path: Path) -> bool:
    """Whether an SDF file describes a world, and not a model."""
    return re.search(r"<world[\s>/]", _text(path)) is not None


def _version(attributes: str) -> tuple[int, ...]:
    match = _VERSION.search(attributes)
    return tuple(map(int, match.groups())) if match else ()


def _text(path: Path) -> str:
    """The file without its comments. It is not parsed, because many are not well-formed."""
    if not os.path.isfile(path):
        return ""
    return xmltext.cleaned(xmltext.read_xml(path), str(path))
