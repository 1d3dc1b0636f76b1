"""Reading YAML, within limits, into nodes that know their lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import yaml

from roqsim.errors import Origin, Problem, WorldError
from roqsim.inputs import reads
from roqsim.world.parsing.nodes import Items, Table, merged

MAX_BYTES = 8 * 2**20
MAX_DEPTH = 40
MAX_VALUES = 500_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null"), None),
    **dict.fromkeys(("true", "yes", "on"), True),
    **dict.fromkeys(("false", "no", "off"), False),
    **{f"{sign}.inf": float(f"{sign}inf") for sign in ("", "+", "-")},
    ".nan": float("nan"),
}
# Numbers are YAML 1.2's, in which 1e-3 is a number, 010 is ten, and 1:30 and dates are text.
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}(_[0-9]{3}){0,9}")
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_STANDARD_TAG = re.compile(r"tag:yaml\.org,2002:(str|int|float|bool|null|map|seq)")


def read_yaml(path: Path) -> Any:
    """The file's one document. Raises WorldError."""
    return parse_yaml(read_text(path), str(path))


def read_yaml_as_typed(path: Path) -> Any:
    """The file's one document, with every scalar kept as the text that was typed."""
    return next(iter(_parse(read_text(path), str(path), typed=False)), None)


def read_yaml_merging(path: Path) -> Any:
    """The file's one document, in which a repeated key adds to the first or replaces it, as in ROS."""
    return next(iter(_parse(read_text(path), str(path), merging=True)), None)


def read_yaml_documents(path: Path) -> list[Any]:
    """Every document of the file that is not empty. Raises WorldError."""
    return _parse(read_text(path), str(path), several=True)


def read_text(path: Path) -> str:
    """A text file in UTF-8, or in UTF-16 with a byte order mark."""
    reads.note(path)
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        _fail(Origin(str(path)), f"cannot be read: {error.strerror}")
    if len(raw) > MAX_BYTES:
        _fail(Origin(str(path)), f"is larger than the limit of {MAX_BYTES // 2**20} MiB")
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        _fail(Origin(str(path), line), "is not UTF-8 text; save the file as UTF-8")


def parse_yaml(text: str, file: str, *, lines: bool = True) -> Any:
    return next(iter(_parse(text, file, lines=lines)), None)


def _scalar(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


def _parse(
    text: str,
    file: str,
    *,
    lines: bool = True,
    several: bool = False,
    typed: bool = True,
    merging: bool = False,
) -> list[Any]:
    if len(text) > MAX_BYTES:
        _fail(Origin(file), f"is larger than the limit of {MAX_BYTES // 2**20} MiB")
    # OpenCV starts its files with "%YAML:1.0", which is not valid YAML but which ROS tools accept.
    text = re.sub(r"\A%YAML:", "#", text)
    try:
        events = yaml.parse(text, Loader=_LOADER)
        return _Builder(events, file, lines, typed, merging).documents(several)
    except yaml.MarkedYAMLError as error:
        number = error.problem_mark.line if error.problem_mark else 0
        cause = error.problem
        if error.context and error.context_mark:
            cause = f"{cause} ({error.context} that starts on line {error.context_mark.line + 1})"
        source = text.split("\n")
        if re.match(r"\s*\t", "".join(source[number : number + 1])):
            cause = "a tab indents this line; YAML needs spaces"
        elif "\xa0" in "".join(source[max(0, number - 1) : number + 1]):
            cause = "this line or the one before has a no-break space; retype it as a plain one"
        _fail(Origin(file, number + 1 if lines else None), f"not valid YAML: {cause}")
    except (yaml.YAMLError, UnicodeError) as error:
        _fail(Origin(file), f"not valid YAML: {str(error).splitlines()[0]}")


def _fail(origin: Origin, message: str) -> NoReturn:
    raise WorldError(Problem("resolve", origin, message)) from None


class _Builder:
    """Builds nodes from parser events, so that the limits apply before anything large exists."""

    def __init__(
        self, events: Iterator[Any], file: str, lines: bool, typed: bool, merging: bool
    ) -> None:
        self._typed, self._merging = typed, merging
        self._events = events
        self._file = file
        self._lines = lines
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        self._duplicates: list[Problem] = []

    def documents(self, several: bool) -> list[Any]:
        documents: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                document = self._value(next(self._events), 0)
                if document is not None and documents and not several:
                    _fail(self._origin(event), "a second document starts here; a file holds one")
                if document is not None:
                    documents.append(document)
        if self._duplicates:
            raise WorldError(*self._duplicates)
        return documents

    def _origin(self, event: Any) -> Origin:
        return Origin(self._file, event.start_mark.line + 1 if self._lines else None)

    def _value(self, event: Any, depth: int) -> Any:
        origin, before = self._origin(event), self._values
        if depth > MAX_DEPTH:
            _fail(origin, f"nested deeper than the limit of {MAX_DEPTH} levels")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                _fail(origin, f"the alias *{event.anchor} has no complete anchor before it")
            value, size = self._anchors[event.anchor]
            self._count(size, origin)
            return value
        self._count(1, origin)
        if event.tag and not _STANDARD_TAG.fullmatch(event.tag):
            _fail(origin, f"the tag {event.tag} is not supported")
        if isinstance(event, yaml.ScalarEvent):
            text = event.tag.endswith("str") if event.tag else event.style
            value = _scalar(event.value) if self._typed and not text else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            items = self._until(yaml.SequenceEndEvent)
            value = Items((self._value(item, depth + 1), self._origin(item)) for item in items)
        else:
            value = self._table(origin, depth)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _count(self, values: int, origin: Origin) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            _fail(origin, f"expands to more than the limit of {MAX_VALUES} values")

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _table(self, origin: Origin, depth: int) -> Table:
        table, inherited = Table(origin), []
        for event in self._until(yaml.MappingEndEvent):
            at = self._origin(event)
            if not isinstance(event, yaml.ScalarEvent):
                _fail(at, "a key must be a plain name")
            key, value = event.value, self._value(next(self._events), depth + 1)
            if key == "<<":
                inherited += value if isinstance(value, Items) else [value]
            elif self._merging and isinstance(table.get(key), Table) and isinstance(value, Table):
                table.put(key, merged(table[key], value), at)
            elif key in table and not self._merging:
                message = f"the key {key!r} appears twice; the first is at {table.at(key)}"
                self._duplicates.append(Problem("resolve", at, message))
            else:
                table.put(key, value, at)
        for source in inherited:
            if not isinstance(source, Table):
                _fail(origin, "`<<` merges mappings only")
            for key in source.keys() - table.keys():
                table.put(key, source[key], source.at(key))
        return table
