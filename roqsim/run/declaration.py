"""Declaring an option once, so that its flag, ROS parameter and environment variable follow."""

import argparse
import dataclasses
import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

from roqsim.run import values
from roqsim.run.command_line import AddFlag, Parser

# The options that one source states, such as the command line, by field name.
Given = Mapping[str, Any]


class Option(NamedTuple):
    default: Any
    meaning: str
    flag: str
    parse: Callable[[Any], Any] | None
    parameter: bool
    variable: str
    keywords: dict[str, Any]


def option(
    default: Any,
    meaning: str,
    flag: str = "",
    parse: Callable[[Any], Any] | None = None,
    *,
    parameter: bool = False,
    variable: str = "",
    **keywords: Any,
) -> Any:
    """Declare a field of `Options`. With a tuple as its default, it collects several values.

    `flag` is written as `--name METAVAR`, and `keywords` are further arguments of `add_argument`.
    With `parameter`, the ROS node has a parameter of the field's name. `variable` names an
    environment variable. `parse` converts and checks a value from any of these sources.
    """
    declared = Option(default, meaning, flag, parse, parameter, variable, keywords)
    return dataclasses.field(default=default, metadata={"option": declared})


@dataclasses.dataclass(frozen=True)
class Options:
    """The base of the frozen dataclasses whose fields are declared with `option`."""

    TITLE: ClassVar[str]  # The heading in --help for the fields that the class itself declares.

    @classmethod
    def declared(cls) -> dict[str, Option]:
        return {field.name: field.metadata["option"] for field in dataclasses.fields(cls)}

    @classmethod
    def add_flags(cls, parser: Parser, without: "type[Options] | None" = None) -> None:
        """Add every option's flag. One that is not given stays out of the parsed arguments."""
        declared = cls.declared()
        for base in cls.__mro__[: cls.__mro__.index(Options)]:
            if base is without:
                continue
            add = parser.group(vars(base)["TITLE"])
            for name in inspect.get_annotations(base):
                if declared[name].flag:
                    _add_flag(add, name, declared[name]).default = argparse.SUPPRESS

    @classmethod
    def add_plain_flags(cls, parser: Parser, *names: str) -> None:
        """Add some options' flags as ordinary ones, for a command that runs no world."""
        for name in names:
            _add_flag(parser.flag, name, cls.declared()[name])

    @classmethod
    def flags_in(cls, arguments: argparse.Namespace) -> dict[str, Any]:
        """The options that a command line states. An empty value counts as left out."""
        declared, parsed = cls.declared(), vars(arguments).items()
        return {name: v for name, v in parsed if name in declared and v not in (None, "")}

    @classmethod
    def from_flags(cls, arguments: argparse.Namespace) -> Self:
        return cls.resolve(cls.flags_in(arguments))

    @classmethod
    def resolve(cls, *sources: Given) -> Self:
        """Combine `sources`, of which a later one wins. Lists are joined, and None states nothing.

        An option that no source states comes from its environment variable, or is the default.
        """
        chosen: dict[str, Any] = {}
        for name, declared in cls.declared().items():
            stated = [source[name] for source in sources if source.get(name) is not None]
            if isinstance(declared.default, tuple):
                chosen[name] = tuple(item for items in stated for item in items)
            elif stated:
                chosen[name] = stated[-1]
            elif declared.variable and (text := os.getenv(declared.variable, "")).strip():
                chosen[name] = values.parse_named(declared.variable, declared.parse or str, text)
        return cls(**chosen)


def _add_flag(add: AddFlag, name: str, declared: Option) -> argparse.Action:
    keywords = {"dest": name, "default": declared.default, **declared.keywords}
    if isinstance(declared.default, tuple):
        keywords["action"] = "append"
    if declared.parse and " " in declared.flag:
        keywords["type"] = declared.parse
    also = f" {declared.variable} sets this too." if declared.variable else ""
    return add(declared.flag, declared.meaning + also, **keywords)
