"""The entries that put a model into the world."""

import abc
from dataclasses import replace
from typing import ClassVar, Literal

from roqsim.core.catalog import Category, EntityInfo
from roqsim.core.config import Config, Namespace, NonNegative, Positive, Rate, key
from roqsim.core.plan import EntityPlan, Kind, Motion
from roqsim.errors import NotFoundError, Origin
from roqsim.refusals import InvalidNameError
from roqsim.world import reshape
from roqsim.world.entries import Entry
from roqsim.world.models import Model
from roqsim.world.placement import Placement

MAX_NAME = 128
_CATEGORIES: dict[str, Category] = {
    "robot": "robot",
    "human": "human",
    "physics": "object",
    "driven": "dynamic",
    "static": "static",
}


def check_name(name: str) -> None:
    if not (0 < len(name) <= MAX_NAME and name.isprintable() and name == name.strip()):
        raise InvalidNameError(f"an entity's name is 1 to {MAX_NAME} printable characters")
    if "/" in name or "." in name or name in ("world", "map"):
        raise InvalidNameError(
            f"{name!r} cannot name an entity: '/' and '.' separate the parts of an address, "
            "and 'world' and 'map' are frames"
        )


class SpawnConfig(Config, abc.ABC):
    kind: ClassVar[Kind]

    model: str = key(..., "A bundled name, a path, a URI or `package:name`.", min_length=1)
    pose: Placement = key(Placement.model_construct(), "Of the root link.")
    namespace: Namespace | None = key(None, "Of its topics. Several robots get their names.")
    present: bool = key(True, "If false, it enters the world when it is spawned by name.")
    prefix: str = key("", "Never needed. If given, other keys may put it before the model's names.")
    default_plugins: bool = key(True, "Add the components of the model's manifest.")
    category: Category | None = key(
        None, "For entity filters; by default from its kind and motion."
    )
    description: str | None = key(None, "For people; the manifest's by default.")
    tags: tuple[str, ...] = key((), "For entity filters, beside the manifest's.")

    @abc.abstractmethod
    def prepare(self, model: Model) -> Motion:
        """Edit the model as the keys ask, and say what moves it."""

    def implied(self, name: str, origin: Origin) -> list[Entry]:
        """Entries that these keys stand for."""
        return []

    def plan(self, name: str, model: Model, origin: Origin) -> EntityPlan:
        """The entity, as yet without components."""
        motion = self.prepare(model)
        reshape.seat_root(model, self.free_joint if motion == "physics" else None)
        pose = self.pose.pose
        height = reshape.rest_height(model, pose, model.home)
        if self.pose.position.z is None:
            pose = pose._replace(position=(*pose.position[:2], height))
        entity = EntityPlan(name, model.name, self.kind, motion, model.spec, pose, origin)
        return replace(
            entity,
            namespace=self.namespace or "",
            prefix=self.prefix,
            links=tuple(model.links),
            home=model.home,
            urdf=model.urdf,
            info=EntityInfo(
                self.category or _CATEGORIES.get(self.kind) or _CATEGORIES[motion],
                model.info.description if self.description is None else self.description,
                tuple(dict.fromkeys(model.info.tags + self.tags)),
            ),
        )

    @property
    def free_joint(self) -> str:
        return "base_free"


class SpawnRobot(SpawnConfig):
    """A robot, with the drive and sensors of its manifest."""

    kind = "robot"

    motion: Motion | None = key(None, "`physics`, or `static` to bolt it down; as its file has it.")
    base_joint: str = key("base_free", "Name of the root's free joint.", min_length=1)

    def prepare(self, model: Model) -> Motion:
        names = [joint.name for joint in model.root.joints if joint.name]
        if "base_joint" in self.model_fields_set and names and self.base_joint not in names:
            raise NotFoundError("free joint", self.base_joint, names)
        return self.motion or ("physics" if model.free else "static")

    @property
    def free_joint(self) -> str:
        return self.base_joint


class SpawnModel(SpawnConfig):
    """A prop."""

    kind = "prop"

    motion: Motion = key("physics", "`static` stays put; `driven` keeps the velocity it is given.")
    scale: float = key(1.0, "Factor on every length, at the same density.", ge=1e-3, le=1e3)
    mass: Positive | None = key(None, "Of the whole model, kg.")
    friction: NonNegative | tuple[NonNegative, NonNegative, NonNegative] | None = key(
        None, "Sliding friction, or sliding, torsional and rolling."
    )
    publish_tf: Literal["dynamic", "static"] | bool = key(False, "Publish its pose in `map`.")
    tf_rate: Rate = key(30.0, "Rate of a dynamic transform.")

    def prepare(self, model: Model) -> Motion:
        if self.scale != 1:
            reshape.scale(model.spec, self.scale)
        if self.mass is not None:
            reshape.set_mass(model.spec, self.mass)
        if (friction := self.friction) is not None:
            reshape.set_friction(
                model.spec, friction if isinstance(friction, tuple) else [friction]
            )
        return self.motion

    def implied(self, name: str, origin: Origin) -> list[Entry]:
        if not self.publish_tf:
            return []
        keys = {"child_frame": name, "rate_hz": self.tf_rate, "static": self.publish_tf == "static"}
        return [Entry.of("ground_truth_pose", origin, odometry=False, **keys)]


SPAWN_CONFIGS: dict[str, type[SpawnConfig]] = {"spawn_robot": SpawnRobot, "spawn_model": SpawnModel}
