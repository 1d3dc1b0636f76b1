"""The parameters of a controller, from files in the format of ROS."""

import fnmatch
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from roqsim.errors import Origin, Problem, WorldError, suggest
from roqsim.world.parsing.nodes import Table
from roqsim.world.parsing.validation import describe
from roqsim.world.parsing.yaml_reader import read_yaml_merging

_OWN = "ros__parameters"
_LARGEST = 1e9
_REQUIRED: Any = object()


class Value(NamedTuple):
    value: Any
    origin: Origin


class Section(NamedTuple):
    """The parameters, by dotted name, of every node whose full name fits `nodes`."""

    nodes: str
    values: Mapping[str, Value]


def read_sections(path: Path) -> tuple[Section, ...]:
    """Raises WorldError."""
    tree = read_yaml_merging(path)
    if not (isinstance(tree, Table) and (sections := tuple(_sections(tree, "")))):
        message = f"is not a file of ROS parameters: it has no `{_OWN}` below a node's name"
        raise WorldError(Problem("config", Origin(str(path)), message))
    return sections


def _sections(table: Table, above: str) -> Iterator[Section]:
    for key, below in table.items():
        if key == _OWN and above:
            yield Section(above, dict(flattened(below)) if isinstance(below, Table) else {})
        elif isinstance(below, Table):
            yield from _sections(below, f"{above}/{key.strip('/')}")
        elif below is not None:
            message = f"{key!r} must be indented below a node's name and `{_OWN}`"
            raise WorldError(Problem("config", table.at(key), message))


def flattened(table: Table, prefix: str = "") -> Iterator[tuple[str, Value]]:
    for key, value in table.items():
        if isinstance(value, Table):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, Value(value, table.at(key))


def _fits(pattern: str, node: str) -> bool:
    """`*` stands for one part of a name, and `**` for any number of them."""
    wildcards = {"*": "/[^/]+", "**": "(/.+)?"}
    parts = re.sub(r"(/\*\*)+", "/**", pattern).split("/")[1:]
    return bool(re.fullmatch("".join(wildcards.get(p, f"/{re.escape(p)}") for p in parts), node))


class Parameters:
    """One node's. It notes which were asked for. A wrong one raises WorldError with its line.

    Where a method takes several names, the first that is stated counts; the others are older spellings.
    """

    def __init__(
        self, subject: str, sections: Iterable[Section], nodes: Collection[str], origin: Origin
    ) -> None:
        """`nodes` are the full names by which the files may know the node."""
        self.subject = subject
        self.values: dict[str, Value] = {}
        self._read: set[str] = set()
        self._ignored: set[str] = set()
        for section in sections:
            if any(_fits(section.nodes, node) for node in nodes):
                self.values |= section.values
                if section.nodes.endswith("*"):  # These are meant for other nodes too.
                    self._ignored.update(section.values)
        self.origin = next((stated.origin for stated in self.values.values()), origin)

    def fail(self, name: str, reason: str) -> NoReturn:
        origin = self.values[name].origin if name in self.values else self.origin
        raise WorldError(Problem("config", origin, f"{self.subject}: `{name}` {reason}"))

    def _first(self, names: Iterable[str], default: Any, *unset: object) -> tuple[str, Any]:
        names = list(names)
        self._read.update(names)
        for name in filter(self.values.__contains__, names):
            if (value := self.values[name].value) is None:
                self.fail(name, "has no value")
            if not (_is_nan(value) or value in unset):
                return name, value
        if default is _REQUIRED:
            self.fail(names[0], "is needed")
        return "", default

    def number(self, *names: str, default: Any = _REQUIRED, least: float = -math.inf) -> Any:
        """A float, or `default` if it is missing or NaN."""
        name, value = self._first(names, default)
        if name and (isinstance(value, bool) or not isinstance(value, int | float)):
            self.fail(name, f"must be a number, not {describe(value)}")
        if name and value < least:
            self.fail(name, f"must be at least {least:g}, not {value:g}")
        return float(value) if name else default

    def positive(self, *names: str, default: Any = _REQUIRED) -> Any:
        """A size, for which ROS takes 0 as not stated."""
        name, _ = self._first(names, default, 0)
        if name and not 0 < (value := self.number(name)) < _LARGEST:
            self.fail(name, f"must be positive and below {_LARGEST:g}, not {value:g}")
        return self.number(name) if name else default

    def flag(self, *names: str, default: bool = False) -> bool:
        name, value = self._first(names, default)
        if not isinstance(value, bool):
            self.fail(name, f"must be true or false, not {describe(value)}")
        return value

    def text(self, *names: str, default: Any = _REQUIRED) -> str:
        name, value = self._first(names, default, "")
        if not isinstance(value, str):
            self.fail(name, f"must be text, not {describe(value)}")
        return value

    def names(self, *names: str, default: Any = _REQUIRED, unique: bool = True) -> tuple[str, ...]:
        name, value = self._first(names, default, [])
        if not (isinstance(value, list | tuple) and all(isinstance(v, str) for v in value)):
            self.fail(name, f"must be a list of names, not {describe(value)}")
        if unique and len(set(value)) < len(value):
            self.fail(name, f"has {max(value, key=value.count)!r} twice")
        return tuple(value)

    def numbers(self, name: str, default: tuple[float, ...]) -> tuple[float, ...]:
        _, value = self._first([name], default, [])
        listed = value if isinstance(value, list | tuple) else ()
        if len(listed) != len(default) or not all(type(v) in (int, float) for v in listed):
            self.fail(name, f"must be a list of {len(default)} numbers, not {describe(value)}")
        return tuple(map(float, listed))

    def ignore(self, *patterns: str) -> None:
        """Note parameters that make no difference in this simulator."""
        for pattern in patterns:
            self._ignored.update(fnmatch.filter(self.values, pattern))

    def ignore_if(self, value: object, *patterns: str) -> None:
        """Note parameters that have the value which the simulator takes anyway."""
        for name in (name for each in patterns for name in fnmatch.filter(self.values, each)):
            if self.values[name].value == value:
                self._read.add(name)

    @property
    def unread(self) -> list[str]:
        stated = (name for name, (value, _) in self.values.items() if not _is_nan(value))
        return [name for name in stated if name not in self._read | self._ignored]

    def require_effect(self, names: Iterable[str]) -> None:
        """Fail if one of these parameters is stated and was never asked for."""
        for name in names:
            if name not in self._read and not _is_nan(self.values[name].value):
                hint = "" if name in self._ignored else suggest(name, self._read, most=0)
                self.fail(name, f"has no effect on this controller as it is configured{hint}")


def _is_nan(value: object) -> bool:
    """ROS writes NaN for a number that is not set."""
    return isinstance(value, float) and math.isnan(value)
