"""Everything that can be asked of a running simulation, as frozen values.

The type argument of each is what its future resolves to.
"""

import enum
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

from numpy.typing import ArrayLike

from roqsim.core.catalog import Box, EntityFilter, EntityInfo, Listing, Listings, NamedPose
from roqsim.core.goals import Goal
from roqsim.core.plan import Motion
from roqsim.geometry import Pose, Twist, Vec3
from roqsim.messages import EntityState
from roqsim.optics.imaging import Picture
from roqsim.physics.snapshot import Snapshot

Result = TypeVar("Result")


class RunState(enum.Enum):
    STOPPED = "stopped"
    PLAYING = "playing"
    PAUSED = "paused"
    QUITTING = "quitting"
    NO_WORLD = "without a world"


class Command(Generic[Result]):
    __slots__ = ()


class Query(Command[Result]):
    """A command that changes nothing in the simulation."""


class Commander(Protocol):
    """Whatever takes commands, from any thread."""

    def submit(self, command: Command[Result]) -> Future[Result]: ...


@dataclass(frozen=True)
class GetRunState(Query[RunState]):
    pass


@dataclass(frozen=True)
class SetRunState(Command[None]):
    """Stopping is a pause with a full reset."""

    target: RunState


@dataclass(frozen=True)
class Step(Command[None]):
    """Only while paused. Resolves after the last step and its images; cancelling ends it early.

    `progress` is called with the number of steps done after each one, on the stepping thread.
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
    """Resolves to a service's reply, or to the Goal that an action has accepted."""

    endpoint: str
    message: object


@dataclass(frozen=True)
class CancelGoal(Command[None]):
    goal: Goal


@dataclass(frozen=True)
class SetControl(Command[None]):
    """Write one entry of `data.ctrl`. It lasts only under manual control."""

    index: int
    value: float


@dataclass(frozen=True)
class ListEntities(Query[list[str]]):
    where: EntityFilter = EntityFilter()


@dataclass(frozen=True)
class GetEntityStates(Query[dict[str, EntityState]]):
    where: EntityFilter = EntityFilter()


@dataclass(frozen=True)
class GetEntityState(Query[EntityState]):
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
class GetEntityInfo(Query[EntityInfo]):
    name: str


@dataclass(frozen=True)
class SetEntityInfo(Command[None]):
    name: str
    info: EntityInfo


@dataclass(frozen=True)
class GetEntityBounds(Query[Box | None]):
    """In the frame of the entity's root. None if it has no geometry."""

    name: str


@dataclass(frozen=True)
class Spawn(Command[str]):
    """Resolves to the entity's name.

    `model` is what a world's `model` key takes; without it, `text` is the URDF, SDF or MJCF itself.
    With neither, `name` is an entity that the world declares but that is not present.
    A pose at z = 0 stands a free model on the floor. `motion` replaces the model's own, and
    `twist`, in the world, is the start velocity of one that can move.
    """

    model: str = ""
    name: str = ""
    pose: Pose | None = None
    frame: str = ""
    namespace: str = ""
    allow_renaming: bool = False
    text: str = ""
    motion: Motion | None = None
    twist: Twist = Twist()


@dataclass(frozen=True)
class SpawnShape(Command[str]):
    """One body of one shape. Resolves to its name, which gets a number if it is taken.

    `size` is a box's extents, a radius, a radius and a height, or a plane's height. A height map's
    is its centre x and y, its extent x and y, and the scale and offset from a pixel of the PNG
    `file` to metres. A plane and a height map are always static.
    """

    shape: Literal["box", "sphere", "cylinder", "capsule", "mesh", "plane", "height_map"]
    size: tuple[float, ...] = ()
    name: str = ""
    pose: Pose = Pose()
    twist: Twist = Twist()
    mass: float = 1.0
    motion: Motion = "physics"
    color: tuple[float, float, float, float] = (0.7, 0.7, 0.7, 1.0)
    file: str = ""


@dataclass(frozen=True)
class Delete(Command[None]):
    name: str


class Body(NamedTuple):
    """A body by its place in an entity, from 0 for the root, or in the scene if `entity` is empty.

    An id would change at a spawn, and not every body has a name.
    """

    entity: str
    number: int = 0


@dataclass(frozen=True)
class ApplyForce(Command[None]):
    """`per_kg` times the link's mass, for 0.12 simulated seconds or until the next one on it.

    Both vectors are in the world, and the point then moves with the body.
    """

    body: Body
    point: Vec3
    per_kg: Vec3


@dataclass(frozen=True)
class ApplyTorque(Command[None]):
    """N m about the world's axes, held like a force."""

    body: Body
    torque: Vec3


@dataclass(frozen=True)
class AttachWire(Command[None]):
    """Fix the one wire to a body at a world point, slack. With no body, take it off."""

    body: Body | None
    point: Vec3 = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class DragWire(Command[None]):
    """Pull the wire's end towards `target`, with N/m for each kg of the whole object. 0 is slack."""

    stiffness: float
    target: Vec3 = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class SetPose(Command[None]):
    """Put a free or mocap body at a world pose, at rest."""

    body: Body
    pose: Pose


@dataclass(frozen=True)
class SetCoordinates(Command[None]):
    """Set the position of every joint of `root` and below it, in the model's order, at rest."""

    root: Body
    coordinates: tuple[float, ...]


@dataclass(frozen=True)
class SaveWorld(Query[None]):
    """Write the scene as it stands to an MJCF file. Only an earlier save is ever replaced."""

    path: str


Edit = ApplyForce | ApplyTorque | AttachWire | DragWire | SetPose | SetCoordinates
Change = Edit | Spawn | SpawnShape | Delete | SaveWorld


@dataclass(frozen=True)
class Batch(Command[None]):
    """All of the commands, or on an error none. Each is checked against the world before any.

    In a batch, asking for the present run state is no error and keeps any queued steps. A Step
    pauses the simulation first, and the batch does not wait for it. Only PLAYING and PAUSED can be
    asked for. `confined` limits the paths as for a request from outside, whatever the session does.
    """

    commands: tuple[Change | SetRunState | Step, ...]
    confined: bool = False


@dataclass(frozen=True, eq=False)
class SupplyPicture(Command[None]):
    """Give a manual camera the picture that a client drew of a snapshot."""

    camera: str
    snapshot: Snapshot
    picture: Picture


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
class GetNamedPoses(Query[tuple[NamedPose, ...]]):
    pass


@dataclass(frozen=True)
class GetWorld(Query[Listing]):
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
class ListModels(Query[Listings]):
    """`sources` are packages or folders to search as well."""

    sources: tuple[str, ...] = ()


@dataclass(frozen=True)
class ListWorlds(Query[Listings]):
    sources: tuple[str, ...] = ()
