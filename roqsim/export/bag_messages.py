"""Messages as the objects that rosbags serialises, which needs no ROS."""

import functools
import re
from typing import Any, NamedTuple

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from roqsim.errors import InputError
from roqsim.messages.declaration import FRAME_FIELDS, Rename, nested_fields
from roqsim.messages.ros_classes import Defaults, Definitions, as_bytes

# How a .msg file spells the types that ROS's Python classes spell differently.
_SPELLINGS = {"double": "float64", "float": "float32", "boolean": "bool", "octet": "byte"}
_DTYPES = {"byte": "uint8", "char": "uint8"}
_FIELD_TYPE = re.compile(r"(sequence<)?([\w/]+)(?:<(\d+)>)?(?:, (\d+))?>?(\[\d+\])?", re.ASCII)


_STANDARD_DEFAULTS: Defaults = {
    "geometry_msgs/msg/Quaternion": {"w": 1.0},
    "sensor_msgs/msg/NavSatStatus": {"status": -2},
}


class Types(NamedTuple):
    """rosbags does not keep the default values of fields, so they are beside its store."""

    store: Typestore
    defaults: Defaults


@functools.cache
def standard_types() -> Types:
    return Types(get_typestore(Stores.ROS2_JAZZY), _STANDARD_DEFAULTS)


def types_from(definitions: Definitions, defaults: Defaults) -> Types:
    types = get_typestore(Stores.EMPTY)
    for name, fields in definitions.items():
        lines = (f"{_as_in_msg_file(kind)} {field}\n" for field, kind in fields.items())
        types.register(get_types_from_msg("".join(lines), name))
    return Types(types, defaults)


def _as_in_msg_file(field_type: str) -> str:
    if not (match := _FIELD_TYPE.fullmatch(field_type)):
        raise InputError(f"{field_type!r} is not the type of a field")
    sequence, base, longest_text, longest, array = match.groups("")
    base = _SPELLINGS.get(base, base) + (longest_text and f"<={longest_text}")
    return base + (f"[{longest and '<='}{longest}]" if sequence else array)


def build(types: Types, name: str, value: Any, rename: Rename = str) -> Any:
    """The message of type `name` from its `Fields`, with `rename` applied to every frame id."""
    fields = dict(types.store.fielddefs[name][1])
    given = {} if value is None else nested_fields(value, list(fields))
    if unknown := given.keys() - fields.keys():
        raise InputError(f"{name} has no field {min(unknown)!r}")
    if defaults := types.defaults.get(name):
        given = defaults | {field: item for field, item in given.items() if item is not None}
    values = {
        field: _field(types, kind, given.get(field), rename) for field, kind in fields.items()
    }
    frames = {f: rename(v) for f, v in values.items() if f in FRAME_FIELDS and isinstance(v, str)}
    return types.store.types[name](**values | frames)


def _field(types: Types, kind: Any, value: Any, rename: Rename) -> Any:
    """A value of None gives the field's default."""
    node, detail = kind
    if node is Nodetype.NAME:
        return build(types, detail, value, rename)
    if node is Nodetype.BASE:
        if isinstance(value, bytes):
            return ord(value)
        return (
            (value or "")
            if detail[0] == "string"
            else np.dtype(_dtype(kind)).type(value or 0).item()
        )
    element, length = detail
    if value is None:
        value = [None] * (length if node is Nodetype.ARRAY else 0)
    if element[0] is Nodetype.NAME or element[1][0] == "string":
        return [_field(types, element, item, rename) for item in value]
    if isinstance(value, list) and not (
        value and np.ndim(value[0])
    ):  # A matrix is flattened below.
        value = [_field(types, element, item, rename) for item in value]
    return np.frombuffer(as_bytes(value, _dtype(element)), _dtype(element))


def _dtype(kind: Any) -> str:
    name: str = kind[1][0]
    return _DTYPES.get(name, name)
