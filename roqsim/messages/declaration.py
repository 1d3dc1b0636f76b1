"""Declaring a message class, and what follows from a declaration.

A class can define four methods, each of which has a default that goes by its field names:

- `to_ros()` gives the fields of its ROS message.
- `from_ros(message)`, a class method, makes an instance from a ROS message.
- `columns()` gives the numbers, texts and arrays that `roqsim state` and the viewer list.
- `hits()` gives the points that were measured, as rows of x, y and z in the sensor's frame.
"""

import array
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from roqsim.errors import InputError

# A nested message is a mapping, an object with fields, or a tuple in the order of its fields.
# A quaternion is a tuple of w, x, y and z. A time or a duration is an integer of nanoseconds.
Fields = Mapping[str, Any]
Rename = Callable[[str], str]
Points = NDArray[np.floating[Any]]

METHODS = ("to_ros", "columns", "hits")
FRAME_FIELDS = ("frame_id", "child_frame_id")

_Class = TypeVar("_Class", bound=type)


@dataclasses.dataclass(slots=True)
class Stamped:
    """`stamp` is the simulated time of the state in the message, in nanoseconds."""

    stamp: int

    @property
    def time(self) -> float:
        return self.stamp / 1e9

    @property
    def header(self) -> Fields:
        return {"stamp": self.stamp, "frame_id": getattr(self, "frame", "")}


class MessageType(NamedTuple):
    """How a class of messages travels.

    An output is published as the first of `ros_types`, and an input takes any of them. `from_ros` is
    None for a class that can only be published. Few messages are queued if they are `large`. Several
    outputs may publish on one topic if they are `shared`.
    """

    ros_types: tuple[str, ...] = ()
    from_ros: Callable[[Any], Any] | None = None
    large: bool = False
    shared: bool = False


class StoredMessage(SimpleNamespace):
    """A message that was read from a recording, in place of an instance of a user's class."""

    __slots__ = ("_results",)
    _results: Mapping[str, Any]  # What the original's methods returned, by their names.


class StoredStamped(StoredMessage):
    """The same for a subclass of Stamped."""

    time, header = vars(Stamped)["time"], vars(Stamped)["header"]


def _plain(kind: type, ros_type: str) -> MessageType:
    return MessageType((ros_type,), lambda message: kind(message.data))


_DECLARED: dict[type, MessageType] = {
    bool: _plain(bool, "std_msgs/msg/Bool"),
    int: _plain(int, "std_msgs/msg/Int64"),
    float: _plain(float, "std_msgs/msg/Float64"),
    str: _plain(str, "std_msgs/msg/String"),
}


def declare(
    *ros_types: str,
    from_ros: Callable[[Any], Any] | None = None,
    large: bool = False,
    shared: bool = False,
) -> Callable[[_Class], _Class]:
    """Decorate a dataclass or a named tuple with its ROS type, such as `sensor_msgs/msg/Range`."""

    def decorate(kind: _Class) -> _Class:
        convert = from_ros or getattr(kind, "from_ros", None)
        if convert is None and not hasattr(kind, "to_ros"):
            convert = functools.partial(_from_same_names, kind)
        _DECLARED[kind] = MessageType(ros_types, convert, large, shared)
        return kind

    return decorate


def message_type(kind: type) -> MessageType:
    """A class that ROS generated needs no declaration. Any other class without one has no ROS type."""
    package, _, module = kind.__module__.partition(".")
    if hasattr(type(kind), "__import_type_support__"):
        return MessageType((f"{package}/{module.partition('.')[0]}/{kind.__name__}",), lambda m: m)
    return next((_DECLARED[base] for base in kind.__mro__ if base in _DECLARED), MessageType())


def as_kind(kind: type, message: Any) -> Any:
    """What an output's `read` returned, with a plain value converted to the output's `kind`.

    Raises InputError if that class has a ROS type and the message is something else.
    """
    if kind in (bool, int, float, str):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            return kind(message)
    if message_type(kind).ros_types and not isinstance(message, kind):
        given = "None" if message is None else f"a {type(message).__name__}"
        raise InputError(f"its `read` must return a {kind.__name__}, and returned {given}")
    if isinstance(message, Stamped) and not isinstance(message.stamp, int | np.integer):
        raise InputError(
            f"a stamp is whole nanoseconds, as `state.stamp` is, not {message.stamp!r}"
        )
    return message


def ros_field_names(kind: type) -> set[str]:
    """The ROS fields that a class fills by their names. There are none if it has a `to_ros`."""
    names = set(() if hasattr(kind, "to_ros") else _field_names(kind) or ())
    return names - {"stamp", "frame"} | {"header"} if names and issubclass(kind, Stamped) else names


def fields_of(value: Any) -> Fields | None:
    """The fields of a mapping, a dataclass, a named tuple or a ROS message; otherwise None."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, SimpleNamespace):
        return vars(value)
    names = _field_names(value.__class__)
    return None if names is None else {name: getattr(value, name) for name in names}


@functools.cache
def _field_names(kind: Any) -> Iterable[str] | None:
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    if hasattr(kind, "get_fields_and_field_types"):
        return list(kind.get_fields_and_field_types())
    return getattr(kind, "_fields", None)


def result_of(message: object, method: str) -> Any:
    """What one of `METHODS` returns for a message, or None if its class does not define it."""
    if isinstance(message, StoredMessage):
        return message._results.get(method)
    function = getattr(type(message), method, None)
    return function(message) if callable(function) else None


def to_ros(message: object) -> Fields:
    fields: Fields | None = result_of(message, "to_ros")
    if fields is None:
        fields = fields_of(message)
        if isinstance(message, Stamped | StoredStamped) and fields:
            return _unstamped(fields) | {"header": message.header}
    return {"data": message} if fields is None else fields


def nested_fields(value: Any, names: list[str]) -> Fields:
    """A value in any of the forms that `Fields` allows, for a message with these field names."""
    if isinstance(value, Mapping):
        return value
    if fields_of(value) is not None:
        return to_ros(value)
    if names == ["sec", "nanosec"]:
        value = divmod(int(value), 10**9)
    return dict(zip("wxyz" if names == list("xyzw") else names, value, strict=True))


def _from_same_names(kind: Any, message: Any) -> Any:
    values = {}
    if issubclass(kind, Stamped):
        stamp = message.header.stamp
        values = {"stamp": stamp.sec * 10**9 + stamp.nanosec, "frame": message.header.frame_id}
    names = _field_names(kind) or ()
    return kind(**{n: values[n] if n in values else getattr(message, n) for n in names})


def _unstamped(fields: Fields) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in ("stamp", "frame")}


def columns(message: object) -> dict[str, Any]:
    """Numbers, texts and arrays by dotted name. A message without fields is called `value`."""
    if (own := result_of(message, "columns")) is not None:
        return dict(_flattened(own, ""))
    if (fields := fields_of(message)) is None:
        fields = {"value": message}
    elif isinstance(message, Stamped | StoredStamped):
        fields = _unstamped(fields)
    return dict(_flattened(fields, ""))


def _flattened(fields: Fields, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if (nested := fields_of(value)) is not None:
            yield from _flattened(nested, f"{prefix}{name}.")
        elif isinstance(value, tuple | list):
            yield from _flattened(dict(enumerate(value)), f"{prefix}{name}.")  # type: ignore[arg-type]
        elif isinstance(value, array.array | bytes):
            yield f"{prefix}{name}", np.asarray(memoryview(value))
        elif value is not None:
            yield f"{prefix}{name}", value.item() if isinstance(value, np.generic) else value
