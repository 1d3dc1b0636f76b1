"""Validating nodes as typed configs. Errors name the line, the value and the nearest valid choice."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import ValidationError

from roqsim.core.config import Config
from roqsim.errors import Origin, Problem, WorldError, suggest
from roqsim.errors.refusals import UnknownElementError
from roqsim.world.parsing.nodes import Items, Table, plain

ConfigT = TypeVar("ConfigT", bound=Config)

# Keys of the world format that this simulator knows and does not implement.
_UNSUPPORTED = {
    *("sync", "dedup_assets", "rail", "pedestal", "pedestal_half_width", "mount", "fault"),
    *("gt", "owner", "strip_namespace", "reuse_messages"),
    *("show_fov", "fov_alpha", "fov_near", "fov_range", "fov_rays"),
    *("outfit", "orca", "recovery", "robot_body"),
}
_EXPECTED = {
    "float_type": "a number",
    "int_type": "a whole number",
    "bool_type": "true or false",
    "string_type": "text",
    "tuple_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
    "finite_number": "a finite number",
}


def validate(
    config_type: type[ConfigT], table: Table, subject: str, problems: list[Problem]
) -> ConfigT | None:
    """Add every problem of `table` to `problems`, with `subject` at the start of each message.

    Returns the config if nothing is wrong but unknown keys, which are then left out.
    """
    values = plain(table)
    try:
        return config_type.model_validate(values)
    except ValidationError as failure:
        errors = failure.errors(include_url=False)
    by_place: dict[tuple[str, Origin], list[str]] = {}
    for error in errors:
        if _is_of_another_length(error, errors):
            continue
        path, origin, cause = _explain(config_type, table, error)
        place = ".".join(filter(None, [subject, *path]))
        place = f"{place}: " if place else ""
        if error["type"] == "extra_forbidden":
            problems.append(Problem("config", origin, place + cause, UnknownElementError(cause)))
        else:
            by_place.setdefault((place, origin), []).append(cause)
    for (place, origin), causes in by_place.items():
        problems += (Problem("config", origin, place + cause) for cause in _distinct(causes))
    if by_place:
        return None
    try:
        return config_type.model_validate(values, extra="ignore")
    except ValidationError as failure:  # Rules across keys run only once every key is valid.
        problems.append(Problem("config", table.origin, f"{subject}: {failure.errors()[0]['msg']}"))
        return None


def _is_of_another_length(error: Any, errors: list[Any]) -> bool:
    """Whether it only says that a list is not as long as another alternative of a union.

    The alternative of the right length then has an error about an item, and none about the length.
    """

    def length_of(error: Any) -> tuple[Any, ...]:
        location = error["loc"]
        if error["type"] == "missing" and isinstance(location[-1], int):
            return tuple(location[:-1])
        return tuple(location) if error["type"] == "too_long" else ()

    if not ((own := length_of(error)) and str(own[-1]).startswith("tuple[")):
        return False
    tried = {e["loc"][: len(own)] for e in errors if e["loc"][: len(own) - 1] == own[:-1]}
    lists = {each for each in tried if str(each[-1]).startswith("tuple[")}
    return bool(lists - set(map(length_of, errors)))


def _distinct(causes: list[str]) -> Iterator[str]:
    """A union fails once for each alternative; those become one sentence."""
    alternatives = [c.removeprefix("must be ").partition(", not ") for c in causes if ", not " in c]
    if len(alternatives) == len(causes) and all(c.startswith("must be ") for c in causes):
        expected = " or ".join(dict.fromkeys(choice for choice, _, _ in alternatives))
        yield f"must be {expected}, not {alternatives[0][2]}"
    else:
        yield from dict.fromkeys(causes)


def _explain(root: type[Config], table: Table, error: Any) -> tuple[list[str], Origin, str]:
    node: Any = table
    origin, owner = table.origin, root
    path: list[str] = []
    kind, location = error["type"], error["loc"]
    for index, part in enumerate(location):
        if isinstance(node, Table) and part in node:
            node, origin = node[part], node.at(part)
        elif isinstance(node, Items) and isinstance(part, int) and part < len(node):
            node, origin = node[part], node.origins[part]
        else:
            continue  # A missing key, or pydantic's name for one alternative of a union.
        if kind == "extra_forbidden" and index == len(location) - 1:
            return path, origin, _unknown_key(part, owner)
        path.append(str(part))
        if part in owner.model_fields:
            owner = _config_within(owner.model_fields[part].annotation) or owner
    if kind == "missing" and isinstance(node, Table):
        return path, origin, f"the key {location[-1]!r} is required"
    return path, origin, _cause(error, node)


def _unknown_key(name: str, owner: type[Config]) -> str:
    if name == "headless":
        return "`headless` belongs to the run, not to the world: pass --headless"
    if name in _UNSUPPORTED:
        return f"the key {name!r} is not supported"
    return f"unknown key {name!r}{suggest(name, owner.model_fields)}"


def _cause(error: Any, value: Any) -> str:
    kind, shown = error["type"], describe(value)
    if kind == "value_error":
        reason = str(error["ctx"]["error"])
        return reason if isinstance(value, Table) else f"{shown} is not valid: {reason}"
    if kind == "literal_error":
        expected = error["ctx"]["expected"]
        nearest = suggest(str(value), re.findall(r"'([^']*)'", expected), most=0)
        return f"must be {expected}, not {shown}{nearest}"
    if kind == "missing":
        return f"has too few items: {shown}"
    if kind in ("too_long", "too_short"):
        bound, count = next(item for item in error["ctx"].items() if item[0][:3] in ("max", "min"))
        return f"must have at {'most' if bound == 'max_length' else 'least'} {count} items: {shown}"
    if kind in ("float_type", "int_type") and re.fullmatch(r"'[-+]?[\d.]+(e[-+]?\d+)?'", shown):
        return f"must be {_EXPECTED[kind]}, not the text {shown}: remove the quotes"
    if kind in _EXPECTED:
        return f"must be {_EXPECTED[kind]}, not {shown}"
    return f"{re.sub(r'^(Input|String) should', 'must', error['msg'])}, not {shown}"


def describe(value: Any) -> str:
    """A value in a message, as YAML would spell it."""
    if isinstance(value, dict):
        return "a mapping"
    if value is None or isinstance(value, bool):
        return "nothing" if value is None else str(value).lower()
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def _config_within(annotation: Any) -> type[Config] | None:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, Config):
        return annotation
    return next(filter(None, map(_config_within, get_args(annotation))), None)


def require(config_type: type[ConfigT], node: Any, origin: Origin, subject: str = "") -> ConfigT:
    """Validate `node`, which was read at `origin`. Raises WorldError with every problem."""
    if not isinstance(node, Table):
        message = f"{subject} must be a mapping, not {describe(node)}"
        raise WorldError(Problem("config", origin, message.lstrip()))
    problems: list[Problem] = []
    config = validate(config_type, node, subject, problems)
    if problems or config is None:
        raise WorldError(*problems)
    return config
