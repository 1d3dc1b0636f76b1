"""Renaming the frames in a ROS message of any type."""

import functools
from collections.abc import Iterator
from typing import Any

from rclpy.serialization import serialize_message

from roqsim_ros_bridge.topics.cdr import Rename

_FRAME_FIELDS = ("frame_id", "child_frame_id")


def serialized(message: Any, rename: Rename) -> bytes:
    """With its frames renamed, at any depth. The message is left as it was, since a component may
    send it again."""
    frames = list(_frames(message))
    try:
        for owner, field, frame in frames:
            setattr(owner, field, rename(frame))
        return bytes(serialize_message(message))
    finally:
        for owner, field, frame in frames:
            setattr(owner, field, frame)


def _frames(message: Any) -> Iterator[tuple[Any, str, str]]:
    for field in _fields(message.__class__):
        value = getattr(message, field)
        if isinstance(value, str):
            if value:
                yield message, field, value
        elif hasattr(value, "get_fields_and_field_types"):
            yield from _frames(value)
        elif len(value) and _fields(value[0].__class__):
            for item in value:
                yield from _frames(item)


@functools.cache
def _fields(ros_type: Any) -> list[str]:
    """Those that name a frame or hold other messages."""
    return [
        name
        for name, kind in ros_type.get_fields_and_field_types().items()
        if "/" in kind or (name in _FRAME_FIELDS and kind == "string")
    ]
