"""Everything that can be asked of a running simulation, as frozen values.

The type argument of each is what its future resolves to.
"""

import enum
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from numpy.typing import ArrayLike

from roqsim.core.catalog import Box, EntityFilter, EntityInfo, Listing, Listings, NamedPose
from roqsim.core.geometry import Pose, Twist
from roqsim.messages import EntityState

Result = TypeVar("Result")


class RunState(enum.Enum):
    STOPPED = "stopped"
    PLAYING = "playing"
    PAUSED = "paused"
    QUITTING = "quitting"
    NO_WORLD = "without a world"


class Command(Generic[Result]):
    __slots__ = ()


class Commander(Protocol):
    """Whatever takes commands, from any thread."""

    def submit(self, command: Command[Result]) -> Future[Result]: ...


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
    where: EntityFilter = EntityFilter()


@dataclass(frozen=True)
class GetEntityStates(Command[dict[str, EntityState]]):
    where: EntityFilter = EntityFilter()


@dataclass(frozen=True)
class GetEntityState(Command[EntityState]):
    """`name` is an entity or a link."""

    name: str


@dataclass(frozen=True)
class SetEntityState(Command[None]):
    """None keeps the present value. `frame` is the world if empty, or an entity or link.

    `accelerating` says that an acceleration was asked for, which only a static entity refuses.
    """

    name: str
    pose: Pose | None = None
    twist: Twist | None = None
    frame: str = ""
    accelerating: bool = False


@dataclass(frozen=True)
class GetEntityInfo(Command[EntityInfo]):
    name: str


@dataclass(frozen=True)
class SetEntityInfo(Command[None]):
    name: str
    info: EntityInfo


@dataclass(frozen=True)
class GetEntityBounds(Command[Box | None]):
    """In the frame of the entity's root. None if it has no geometry."""

    name: str


@dataclass(frozen=True)
class Spawn(Command[str]):
    """Resolves to the entity's name.

    `model` is what a world's `model` key takes; without it, `text` is the URDF or MJCF itself.
    With neither, `name` is an entity that the world declares but that is not present.
    A pose at z = 0 stands a free model on the floor.
    """

    model: str = ""
    name: str = ""
    pose: Pose | None = None
    frame: str = ""
    namespace: str = ""
    allow_renaming: bool = False
    text: str = ""


@dataclass(frozen=True)
class Delete(Command[None]):
    name: str


@dataclass(frozen=True, eq=False)
class EditGeom(Command[None]):
    """None keeps what is there. `size` is MuJoCo's; `mesh` is vertices and faces.

    `heights` is a height field's grid in metres, with rows along x from the least y.
    """

    name: str
    color: ArrayLike | None = None
    size: ArrayLike | None = None
    mesh: tuple[ArrayLike, ArrayLike] | None = None
    heights: ArrayLike | None = None


@dataclass(frozen=True)
class GetNamedPoses(Command[tuple[NamedPose, ...]]):
    pass


@dataclass(frozen=True)
class GetWorld(Command[Listing]):
    pass


@dataclass(frozen=True)
class LoadWorld(Command[tuple[Listing, list[str]]]):
    """Replaces the world by `target`, or else by the YAML or MJCF in `text`, and stops.

    Resolves to the world and what was left out of it. A failure leaves the old world running.
    """

    target: str = ""
    text: str = ""
    skip_unknown_elements: bool = False
    skip_bad_assets: bool = False


@dataclass(frozen=True)
class UnloadWorld(Command[None]):
    pass


@dataclass(frozen=True)
class ListModels(Command[Listings]):
    """`sources` are packages or folders to search as well."""

    sources: tuple[str, ...] = ()


@dataclass(frozen=True)
class ListWorlds(Command[Listings]):
    sources: tuple[str, ...] = ()
