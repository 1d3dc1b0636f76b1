"""Writes `sim.view` into a world file by editing its text, which keeps comments and layout."""

import copy
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from roqsim.errors import InputError
from roqsim.inputs.packages import contents, registered_packages
from roqsim.inputs.suffixes import WORLD_SUFFIXES
from roqsim.outputs.file_kinds import EDITED, NEW
from roqsim.outputs.files import write_bytes
from roqsim.world.config.settings import ViewSettings
from roqsim.world.maps.files import is_map
from roqsim.world.parsing.nodes import Table, located, plain
from roqsim.world.parsing.yaml_reader import parse_yaml, read_yaml


def save_view(path: Path, view: Mapping[str, Any]) -> None:
    """If this raises InputError, the file is unchanged."""
    read_yaml(path)  # This refuses a file that is unreadable, too large or not YAML.
    original = path.read_bytes()
    encoding = str(yaml.reader.Reader(original).encoding)
    text = with_view(original.decode(encoding), view, str(path))
    if not os.access(path, os.W_OK):
        raise InputError(f"cannot write {path}: it is read-only")
    write_bytes(path, text.encode(encoding), EDITED)


def extend_with_view(world: Path, view: Mapping[str, Any], path: Path) -> None:
    """Write a new world at `path`, which is `world` with that view. Raises InputError."""
    names = (
        f"{package}:{name}"
        for package, folder in registered_packages().items()
        for name, file in contents(folder, WORLD_SUFFIXES).items()
        if file.resolve() == world.resolve()
    )
    text = yaml.safe_dump({"extends": next(names, str(world))}, allow_unicode=True)
    write_bytes(path, with_view(text, view, str(path)).encode(), NEW)


def with_view(text: str, view: Mapping[str, Any], file: str) -> str:
    before = parse_yaml(text, file)
    if not isinstance(before, Table):
        raise InputError(f"{file} is not a world")
    if is_map(before):
        raise InputError(f"{file} is a map, which holds no view; name it in a world's sim.world")
    view = dict(view)
    if "extends" in before:  # Override any tracking that the parent world sets.
        view = view | {"track": view.get("track"), "follow_heading": "follow_heading" in view}
    expected = copy.deepcopy(plain(before))
    stated = plain(located(view, before.origin))
    sim = expected.get("sim")
    expected["sim"] = {**(sim if isinstance(sim, dict) else {}), "view": stated}
    try:
        edited = _edited(text, view)
        correct = plain(parse_yaml(edited, file)) == expected
    except (InputError, yaml.YAMLError):
        correct = False
    if not correct:
        raise InputError(
            f"{file} is written in a way that cannot be edited safely, and is unchanged"
        )
    return edited


def _edited(text: str, view: Mapping[str, Any]) -> str:
    root = yaml.compose(text, yaml.SafeLoader)
    if not isinstance(sim := _pair(root, "sim")[1], yaml.MappingNode):
        return _put(text, root, "sim", {"view": view})
    if not isinstance(_pair(sim, "view")[1], yaml.MappingNode):
        return _put(text, sim, "view", view)
    for name in (*view, *(name for name in ViewSettings.model_fields if name not in view)):
        block = _pair(_pair(yaml.compose(text, yaml.SafeLoader), "sim")[1], "view")[1]
        text = _put(text, block, name, view[name]) if name in view else _drop(text, block, name)
    return text


def _pair(mapping: Any, name: str) -> tuple[Any, Any]:
    return next((pair for pair in mapping.value if pair[0].value == name), (None, None))


def _end(text: str, node: Any) -> int:
    """The index at which a value's text ends. A block's end mark would include later comments."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end(text, last[1] if isinstance(last, tuple) else last)
    return len(text[: node.end_mark.index].rstrip())


def _line_end(text: str, index: int) -> int:
    return index + len(text[index:].partition("\n")[0].rstrip("\r"))


def _put(text: str, mapping: Any, name: str, value: Any) -> str:
    formatted = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=10**6)
    formatted = formatted.strip()[1:-1]
    key, old = _pair(mapping, name)
    if key:
        same_line = old.start_mark.line == key.start_mark.line and old.value
        start = old.start_mark.index if same_line else key.end_mark.index
        return text[:start] + ("" if same_line else ": ") + formatted + text[_end(text, old) :]
    if not mapping.value:
        at, entry = mapping.start_mark.index + 1, f"{name}: {formatted}"
    elif mapping.flow_style:
        at, entry = _end(text, mapping.value[-1][1]), f", {name}: {formatted}"
    else:
        newline = "\r\n" if "\r\n" in text else "\n"
        indent = " " * mapping.value[0][0].start_mark.column
        at, entry = _line_end(text, _end(text, mapping)), f"{newline}{indent}{name}: {formatted}"
    return text[:at] + entry + text[at:]


def _drop(text: str, mapping: Any, name: str) -> str:
    """Remove the key `name`, but keep a comment on its line."""
    key, value = _pair(mapping, name)
    if not key:
        return text
    before, after = text[: key.start_mark.index], text[_end(text, value) :].lstrip(" ")
    if mapping.flow_style:
        if after.startswith(","):
            return before + after[1:].lstrip(" ")
        return before.rstrip(" ").removesuffix(",") + after
    if after.startswith("#"):
        return before + after
    return before.rstrip(" ") + after.partition("\n")[2]
