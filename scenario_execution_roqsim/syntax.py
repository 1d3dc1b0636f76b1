"""Refusing the characters that scenario-execution's lexer would drop, such as a pasted minus sign."""

import functools
import unicodedata
from pathlib import Path
from typing import Any

from antlr4 import InputStream
from antlr4.error.ErrorListener import ErrorListener
from scenario_execution.osc2_parsing.OpenSCENARIO2Lexer import OpenSCENARIO2Lexer

from roqsim.errors import Origin, Problem, WorldError
from roqsim.inputs.cache import stamp
from roqsim.world.parsing.yaml_reader import read_text


def is_library(file: str) -> bool:
    """Whether an installed package provides the file. Packages keep OSC files in `lib_osc`."""
    return "lib_osc" in Path(file).parts


def check_characters(file: str) -> None:
    """Raises WorldError, with the line of each bad character."""
    if not is_library(file) and (problems := _problems(file, stamp(file))):
        raise WorldError(*problems)


class _Listener(ErrorListener):  # type: ignore[misc]
    def __init__(self, file: str, text: str) -> None:
        self.problems: list[Problem] = []
        self._file, self._lines = file, text.split("\n")

    def syntaxError(self, _: Any, __: Any, line: int, column: int, *___: Any) -> None:  # noqa: N802
        character = self._lines[line - 1][column : column + 1] or "\n"
        name = unicodedata.name(character, "a control character").lower()
        message = f"{character!r} (U+{ord(character):04X}, {name}) is not allowed here; retype it"
        if character in "'\"":
            message = "a string has no closing quote"
        self.problems.append(Problem("config", Origin(self._file, line), message))


@functools.cache
def _problems(file: str, _stamp: str) -> list[Problem]:
    text = read_text(Path(file))
    lexer, listener = OpenSCENARIO2Lexer(InputStream(text)), _Listener(file, text)
    lexer.removeErrorListeners()
    lexer.addErrorListener(listener)
    lexer.getAllTokens()
    return listener.problems
