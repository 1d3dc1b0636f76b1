"""Writes docs/world-reference.md from the config classes, where each key is declared once."""

import inspect
import json
import math
import types
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from roqsim.components import built_in
from roqsim.components.common.beams import RangeConfig
from roqsim.components.common.camera_config import CameraConfig
from roqsim.components.common.drive import DriveConfig
from roqsim.components.common.mount import MountConfig
from roqsim.components.common.scanner import ScannerConfig
from roqsim.core.component import ProducerConfig
from roqsim.core.config import Config
from roqsim.world.ceiling import Ceiling
from roqsim.world.config.document import Header
from roqsim.world.config.ros_settings import BridgeSettings, InterfacesSettings
from roqsim.world.config.settings import SimSettings
from roqsim.world.models.loading import Manifest
from roqsim.world.planning.spawn_types import SPAWN_CONFIGS
from roqsim.world.planning.spawns import EntityConfig, SpawnConfig

_INTRODUCTION = """\
# World reference

Every key of a world file, generated from the code by `make docs`. Units are SI and radians unless
a key says otherwise. [Worlds](worlds.md) shows how the parts fit together.
"""
_SHARED: dict[type[Config], str] = {
    SpawnConfig: "Spawn keys",
    EntityConfig: "Entity keys",
    ProducerConfig: "Topic keys",
    MountConfig: "Mount keys",
    DriveConfig: "Drive keys",
    RangeConfig: "Range keys",
    ScannerConfig: "Beam keys",
}
_TYPE_NAMES = {float: "number", int: "integer", str: "text", bool: "boolean", Any: "any"}


def markdown() -> str:
    components = {ref: built_in.load(ref) for ref in built_in.MODULES}
    sections: list[tuple[str, type, type[Config]]] = [
        ("Top level", Header, Header),
        ("sim", SimSettings, SimSettings),
        *((ref, config, config) for ref, config in SPAWN_CONFIGS.items()),
        *((ref, cls, cls.config_type) for ref, cls in components.items()),
        ("ceiling", Ceiling, Ceiling),
        ("ros2_bridge", BridgeSettings, BridgeSettings),
        ("sim_interfaces", InterfacesSettings, InterfacesSettings),
        ("Manifest", Manifest, Manifest),
        *((title, object, config) for config, title in _SHARED.items()),
    ]
    titles = {config: title for title, _, config in sections}
    parts = [_INTRODUCTION]
    for title, described, config in sections:
        parts.append(f"## {title}\n")
        if described is not object and described.__doc__:
            parts.append(inspect.cleandoc(described.__doc__) + "\n")
        base = next((b for b in config.__mro__[1:] if b in _SHARED or b is CameraConfig), None)
        if base:
            parts.append(
                f"Also takes: [{titles[base]}](#{titles[base].lower().replace(' ', '-')}).\n"
            )
        if rows := list(_rows(config, base, "")):
            parts.append(
                "\n".join(["| Key | Type | Default | Meaning |", "|---|---|---|---|", *rows, ""])
            )
    return "\n".join(parts)


def _rows(config: type[Config], base: type[Config] | None, prefix: str) -> Iterator[str]:
    inherited = base.model_fields if base else {}
    for name, field in config.model_fields.items():
        row = _row(prefix + name, field)
        if name in inherited and row == _row(name, inherited[name]):
            continue
        yield row
        if nested := _nested(field.annotation, prefix + name):
            yield from _rows(nested[0], None, nested[1])


def _nested(annotation: Any, path: str) -> tuple[type[Config], str] | None:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is None:
        is_config = isinstance(annotation, type) and issubclass(annotation, Config)
        return (annotation, f"{path}.") if is_config else None
    path += {dict: ".NAME", tuple: "[]"}.get(origin, "")
    return next(filter(None, (_nested(argument, path) for argument in arguments)), None)


def _row(name: str, field: FieldInfo) -> str:
    return f"| `{name}` | {_type(field.annotation)} | {_default(field)} | {field.description} |"


def _type(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type(arguments[0])
    if origin in (Union, types.UnionType):
        return " or ".join(_type(choice) for choice in arguments if choice is not type(None))
    if origin is Literal:
        return " or ".join(f"`{choice}`" for choice in arguments)
    if origin is tuple:
        return "list" if arguments[-1] is ... else f"list of {len(arguments)}"
    return _TYPE_NAMES.get(annotation, "mapping")


def _default(field: FieldInfo) -> str:
    value = field.default
    if field.is_required():
        return "required"
    if value in (None, "", (), {}) or isinstance(value, Config):
        return ""
    return "2π" if value == math.tau else f"`{json.dumps(value).strip(chr(34))}`"


if __name__ == "__main__":
    print(markdown(), end="")
