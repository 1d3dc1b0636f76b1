"""The errors that the simulator raises. `exit_code` is what a command exits with."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

Stage = Literal["resolve", "inputs", "config", "build", "configure"]
STAGES: tuple[Stage, ...] = get_args(Stage)


class RoqsimError(Exception):
    """Base of every error that the simulator raises on purpose."""

    exit_code = 1


class InputError(RoqsimError):
    """A file, argument or message is wrong. Nothing was changed."""

    exit_code = 2


class NotFoundError(InputError):
    """A name matches nothing."""

    def __init__(self, what: str, name: str, known: Iterable[str] = ()) -> None:
        super().__init__(f"no {what} named {name!r}{suggest(name, known)}")
        self.name = name


class DiskError(InputError):
    """The path is valid, but its disk is full or failing."""

    exit_code = 1


class StateError(RoqsimError):
    """The request is valid, but not in the simulation's present state."""


class DivergenceError(RoqsimError):
    """The physics became unstable. Stepping is refused until the state is reset."""


class GraphicsError(RoqsimError):
    """The GL back end that was asked for does not work."""

    exit_code = 3


class DisplayError(GraphicsError):
    """A window was asked for, and none can be opened."""


class RecordingError(RoqsimError):
    """A recording is truncated, damaged, foreign, oversized or of a newer format."""

    exit_code = 4


class Origin(NamedTuple):
    """Where a value was written: a file and its 1-based line, or a flag with no line."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong with a world. `cause` is the error behind it, if one was raised."""

    stage: Stage
    origin: Origin
    message: str
    cause: InputError | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.origin}: {self.message}"


class WorldError(InputError):
    """A world does not load. `problems` holds every cause, in the order of the stages."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = tuple(
            sorted(dict.fromkeys(problems), key=lambda problem: STAGES.index(problem.stage))
        )
        super().__init__("\n".join(map(str, self.problems)))


def suggest(name: str, known: Iterable[str], *, most: int = 12) -> str:
    """The end of a message: the nearest valid name, or else up to `most` of the valid names."""
    choices = sorted(set(known))
    folded = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(name[:200].casefold(), folded, n=1):
        return f"; did you mean {folded[nearest[0]]!r}?"
    if not choices or not most:
        return ""
    more = f" and {len(choices) - most} more" if len(choices) > most else ""
    return f"; choose from {', '.join(choices[:most])}{more}"
