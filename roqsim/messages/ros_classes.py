"""Loading and filling the classes that ROS generates. Nothing here needs rclpy itself."""

import array
import functools
import importlib
import re
from typing import Any

import numpy as np

from roqsim.errors import InputError
from roqsim.messages.declaration import FRAME_FIELDS, Rename, nested_fields

# The type of each field as ROS's Python classes spell it, by field name and then by message type.
Definitions = dict[str, dict[str, str]]
# The default values that are not zero or empty, in the same way.
Defaults = dict[str, dict[str, Any]]

_NESTED = re.compile(r"(\w+)/(\w+)")


@functools.cache
def load(name: str) -> Any:
    """The class of a type such as `sensor_msgs/msg/Range`. Raises InputError."""
    module, _, short = name.rpartition("/")
    try:
        return getattr(importlib.import_module(module.replace("/", ".")), short)
    except (ImportError, AttributeError, ValueError):
        raise InputError(f"the ROS type {name} is not installed") from None


def build(ros_class: Any, value: Any, rename: Rename = str) -> Any:
    """A new ROS message from its `Fields`, with `rename` applied to every frame id."""
    return _fill(ros_class(), value, rename)


def _fill(message: Any, value: Any, rename: Rename) -> Any:
    types = message.get_fields_and_field_types()
    for name, item in nested_fields(value, list(types)).items():
        if name not in types:
            raise InputError(f"{type(message).__name__} has no field {name!r}")
        default, nested = getattr(message, name), _nested_type(types[name])
        if item is None:
            continue
        if isinstance(default, array.array):
            setattr(message, name, array.array(default.typecode, as_bytes(item, default.typecode)))
        elif isinstance(default, np.ndarray):
            if np.size(item) != default.size:
                raise InputError(f"{name} takes {default.size} numbers, not {np.size(item)}")
            default[:] = np.ravel(item)
        elif isinstance(default, list) and nested:
            setattr(message, name, [build(load(nested), one, rename) for one in item])
        elif isinstance(default, list):
            setattr(message, name, item.tolist() if isinstance(item, np.ndarray) else list(item))
        elif nested:
            _fill(default, item, rename)
        elif isinstance(default, str) and name in FRAME_FIELDS:
            setattr(message, name, rename(item))
        elif isinstance(default, bytes) and not isinstance(item, bytes):
            setattr(message, name, bytes([item]))  # A field of the type `byte`.
        else:
            setattr(message, name, type(default)(item))
    return message


def as_bytes(numbers: Any, dtype: str) -> bytes:
    return numbers if isinstance(numbers, bytes) else np.asarray(numbers, dtype).tobytes()


def definitions(name: str) -> Definitions:
    """The fields of a message type, and of every type within it. Raises InputError."""
    found = {name: dict(load(name).get_fields_and_field_types())}
    for nested in filter(None, map(_nested_type, found[name].values())):
        found |= definitions(nested)
    return found


def defaults(types: Definitions) -> Defaults:
    """Those of the numbers, the texts and the arrays of these installed types."""
    found: Defaults = {}
    for name, fields in types.items():
        message = load(name)()
        for field in (field for field, kind in fields.items() if not _nested_type(kind)):
            value = getattr(message, field)
            if isinstance(value, bytes):
                value = ord(value)
            if any(np.ravel(value).tolist()):
                found.setdefault(name, {})[field] = np.asarray(value).tolist()
    return found


@functools.cache
def _nested_type(field_type: str) -> str | None:
    match = _NESTED.search(field_type)
    return match and f"{match[1]}/msg/{match[2]}"
