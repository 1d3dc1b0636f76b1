"""Parsers for the values of options. Each takes text, or a value that already has its type."""

import argparse
import math
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from roqsim.errors import InputError
from roqsim.world.config.settings import MAX_SEED, pacing_factor

Value = TypeVar("Value")
Number = TypeVar("Number", int, float)

_ON = ("1", "true", "yes", "on")
_OFF = ("0", "false", "no", "off", "none")
_ON_OR_OFF = f"on ({', '.join(_ON)}) or off ({', '.join(_OFF)})"
_WINDOW_SIDES = range(240, 16384 + 1)


class BadValueError(argparse.ArgumentTypeError, ValueError):
    """A parser's refusal. Both argparse and pydantic show its message."""


def parse_named(name: str, parse: Callable[[Any], Value], value: object) -> Value:
    """Parse a value that is not a flag's. Raises an InputError that starts with `name`."""
    try:
        return parse(value)
    except BadValueError as error:
        raise InputError(f"{name}: {error}") from None


def switch(value: object, expected: str = _ON_OR_OFF) -> bool:
    text = str(value).strip().lower()
    if text not in _ON + _OFF:
        raise BadValueError(f"must be {expected}, not {value!r}")
    return text in _ON


def file_or_switch(text: str) -> str | bool:
    return text if Path(text).suffix else switch(text, f"a file that ends in .npz, {_ON_OR_OFF}")


def number(kind: type[Number], least: float, most: float = math.inf) -> Callable[[Any], Number]:
    """A parser of finite numbers from `least` to `most`."""
    noun = "a whole number" if kind is int else "a number"
    limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"

    def parse(text: Any) -> Number:
        with suppress(ValueError, TypeError):
            if least <= (value := kind(text)) <= most and value != math.inf:
                return value
        raise BadValueError(f"{text!r} is not {noun} {limits}")

    return parse


count = number(int, 0, MAX_SEED)
seconds = number(float, 0)


def pacing(value: object) -> float:
    try:
        return pacing_factor(value)
    except ValueError as error:
        raise BadValueError(str(error)) from None


def folder(text: str) -> str:
    if not os.path.isdir(text or "."):
        raise BadValueError(f"{text!r} is not a folder")
    return text


def window_size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"([0-9]{1,5})[xX,]([0-9]{1,5})", text.strip())
    if not sides or not all(int(side) in _WINDOW_SIDES for side in sides.groups()):
        raise BadValueError(
            f"{text!r} is not WIDTHxHEIGHT, each from {_WINDOW_SIDES[0]} to {_WINDOW_SIDES[-1]}"
        )
    return int(sides[1]), int(sides[2])
