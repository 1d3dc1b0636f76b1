"""Everything that can be asked of a running simulation, as frozen values.

The type argument of each is what its future resolves to.
"""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from roqsim.core.geometry import Pose, Twist
from roqsim.messages import EntityState
from roqsim.errors import InputError, StateError

Result = TypeVar("Result", covariant=True)


class RunState(enum.Enum):
    STOPPED = "stopped"
    PLAYING = "playing"
    PAUSED = "paused"
    QUITTING = "quitting"


class AlreadyThereError(StateError):
    """The simulation is in the state that was asked for."""


class NameTakenError(InputError):
    """Another entity has that name."""


class Command(Generic[Result]):
    __slots__ = ()


@dataclass(frozen=True)
class GetRunState(Command[RunState]):
    pass


@dataclass(frozen=True)
class SetRunState(Command[None]):
    """Stopping is a pause with a full reset."""

    target: RunState


@dataclass(frozen=True)
class Step(Command[None]):
    """Only while paused. Resolves after the last step and its images; cancelling ends it early.

    `progress` is told the steps done after each one, on the stepping thread.
    """

    steps: int = 1
    progress: Callable[[int], None] | None = None


@dataclass(frozen=True)
class Reset(Command[None]):
    """`spawned` removes spawned entities and brings back deleted ones."""

    time: bool = True
    state: bool = True
    spawned: bool = True


@dataclass(frozen=True)
class Write(Command[Any]):
    endpoint: str
    message: object


@dataclass(frozen=True)
class ListEntities(Command[list[str]]):
    """`pattern` is a POSIX extended regular expression, sought anywhere in the name."""

    pattern: str = ""


@dataclass(frozen=True)
class GetEntityState(Command[EntityState]):
    name: str


@dataclass(frozen=True)
class SetEntityState(Command[None]):
    """None keeps the present value. `frame` is the world if empty, or an entity or link."""

    name: str
    pose: Pose | None = None
    twist: Twist | None = None
    frame: str = ""


@dataclass(frozen=True)
class Spawn(Command[str]):
    """Resolves to the entity's name.

    `model` is what a world's `model` key takes. With none, `name` is an entry that the world
    declares with `present: false`. A pose at z = 0 stands a free model on the floor.
    """

    model: str = ""
    name: str = ""
    pose: Pose | None = None
    frame: str = ""
    namespace: str = ""
    allow_renaming: bool = False


@dataclass(frozen=True)
class Delete(Command[None]):
    name: str
