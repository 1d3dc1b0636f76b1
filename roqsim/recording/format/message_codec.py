"""The messages of users' components as JSON, which can be read back without their code.

Numbers, texts and lists are plain JSON. Anything else is an object whose keys say what it is.
"""

import array
import base64
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from roqsim import messages
from roqsim.errors import InputError
from roqsim.messages.declaration import (
    METHODS,
    Stamped,
    StoredMessage,
    StoredStamped,
    fields_of,
    result_of,
)

_MAX_MESSAGE = 48 * 2**20

# The classes that every reader has.
KNOWN: dict[str, type] = {kind.__name__: kind for kind in (bool, int, float, str)} | {
    name: kind
    for name, kind in vars(messages).items()
    if isinstance(kind, type) and (issubclass(kind, Stamped) or hasattr(kind, "_fields"))
}


def encode(message: object) -> str:
    """Raises InputError for a value that cannot be stored."""
    text = json.dumps(_to_json(message), separators=(",", ":"))
    if len(text) > _MAX_MESSAGE:
        raise InputError(f"a message may take at most {_MAX_MESSAGE // 2**20} MiB")
    return text


def encode_failure(reason: str) -> str:
    return json.dumps({"failure": reason})


def _to_json(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, list):
        return list(map(_to_json, value))
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, array.array | np.ndarray):
        value = np.asarray(value)
        if value.dtype.hasobject or value.dtype.names:
            raise InputError("an array of objects or with named fields cannot be stored")
        return _to_json(value.tobytes()) | {"dtype": value.dtype.str, "shape": value.shape}
    if isinstance(value, Mapping):
        return {"dict": _to_json(list(map(list, value.items())))}
    if (fields := fields_of(value)) is not None:
        stored = {name: _to_json(field) for name, field in fields.items()}
        if KNOWN.get(name := type(value).__name__) is type(value):
            return {"class": name, "fields": stored}
        results = {method: _to_json(_result(value, method)) for method in METHODS}
        kept = {method: result for method, result in results.items() if result is not None}
        return {
            "fields": stored,
            **kept,
            **({"stamped": True} if isinstance(value, Stamped) else {}),
        }
    if isinstance(value, tuple):
        return {"tuple": list(map(_to_json, value))}
    raise InputError(f"a value of the class {type(value).__name__} cannot be stored")


def _result(message: object, method: str) -> Any:
    """A result of the wrong form is refused here, where its author is told, and not by a reader."""
    result = result_of(message, method)
    if result is None:
        return None
    if method == "hits":
        points = np.asarray(result, float)
        if points.size and points.shape[-1:] != (3,):
            raise InputError(f"`hits` must return rows of x, y and z, not the shape {points.shape}")
        return points
    if method == "columns" and not isinstance(result, Mapping):
        raise InputError(f"`columns` must return a dict, not a {type(result).__name__}")
    return result


def decode(value: Any) -> Any:
    """From parsed JSON. Raises InputError for a stored failure, and other errors for damage."""
    match value:
        case list():
            return list(map(decode, value))
        case {"failure": reason}:
            raise InputError(str(reason))
        case {"bytes": content, "dtype": dtype, "shape": shape}:
            return np.frombuffer(bytearray(base64.b64decode(content)), str(dtype)).reshape(shape)
        case {"bytes": content}:
            return base64.b64decode(content)
        case {"dict": items}:
            return dict(decode(items))
        case {"tuple": items}:
            return tuple(decode(items))
        case {"class": name, "fields": fields}:
            return KNOWN[name](**{field: decode(item) for field, item in fields.items()})
        case {"fields": fields}:
            kind = StoredStamped if value.get("stamped") else StoredMessage
            message = kind(**{field: decode(item) for field, item in fields.items()})
            message._results = {method: decode(value.get(method)) for method in METHODS}
            return message
        case dict():
            raise ValueError("an object is of no known kind")
    return value
