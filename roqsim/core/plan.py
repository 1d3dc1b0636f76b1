"""A world as plain, validated values: what loading produces and a simulation is built from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import mujoco

from roqsim.core.catalog import EntityInfo
from roqsim.core.config import Config
from roqsim.errors import InputError, NotFoundError, Origin, Problem, Stage
from roqsim.geometry import Pose

# With less sliding friction, MuJoCo's pyramidal cone throws a resting body into the air.
LEAST_FRICTION = 1e-3

# Sites in this group are TF frames.
FRAME_GROUP = 4

# The root link that an SDF model gets if none of its own links is at the model's frame.
ORIGIN_LINK = "model_origin"

Kind = Literal["robot", "prop", "human"]
Motion = Literal["physics", "static", "driven"]


class FrameEdge(NamedTuple):
    """An edge of a model's TF tree. Both ends name a body or a site."""

    parent: str
    child: str
    fixed: bool


@dataclass(frozen=True)
class ComponentPlan:
    """`origins` says where each key of `config` was written."""

    label: str
    factory: type[Any]  # A subclass of Component, whose module imports this one.
    config: Config
    origin: Origin = Origin("built in")
    origins: Mapping[str, Origin] = field(default_factory=dict)

    def problem(self, stage: Stage, address: str, error: InputError) -> Problem:
        """`error`, placed at the key that holds the name it is about, or else at the entry."""
        origin = self.origin
        if isinstance(error, NotFoundError):
            for name, value in self.config:
                if error.name in (value if isinstance(value, tuple) else (value,)):
                    origin = self.origins.get(name, origin)
        return Problem(stage, origin, f"{address}: {error}")


@dataclass(frozen=True)
class EntityPlan:
    """`spec` is never edited. Its one root body is free, or mocap unless `motion` is physics.

    `home` holds the start position of each joint that does not start at its reference.
    `urdf` is the robot's description for ROS tools, if it came from one.
    `tuned` holds, by actuator, the keys that the world's `actuators` block set.
    One that `stands` is put on whatever is under it; its `pose` is that on a floor at z = 0.
    `repairs` and `unread` say how its file was taken, as in `roqsim check`.
    `manager` is its controller manager at the start. The core only keeps it; see `world/controllers/`.
    """

    name: str
    model_name: str
    kind: Kind
    motion: Motion
    spec: mujoco.MjSpec
    pose: Pose
    origin: Origin
    namespace: str = ""
    prefix: str = ""
    links: tuple[FrameEdge, ...] = ()
    home: Mapping[str, float] = field(default_factory=dict)
    urdf: str = ""
    tuned: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    stands: bool = False
    repairs: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    unread: tuple[str, ...] = ()
    info: EntityInfo = field(default_factory=EntityInfo)
    components: tuple[ComponentPlan, ...] = ()
    manager: object = None


class NameReference(NamedTuple):
    """A setting that names a frame or an endpoint, which only the built world can confirm."""

    kind: Literal["frame", "endpoint"]
    name: str
    key: str
    origin: Origin


@dataclass(frozen=True)
class WorldPlan:
    """`scene` is the static surroundings with the physics options set. It is never edited."""

    scene: mujoco.MjSpec
    origin: Origin
    seed: int = 0
    entities: tuple[EntityPlan, ...] = ()
    components: tuple[ComponentPlan, ...] = ()
    references: tuple[NameReference, ...] = ()
