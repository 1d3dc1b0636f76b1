"""The entries that put a model into the world."""

import abc
import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, get_args

from roqsim.components.drives.walker import WalkerConfig
from roqsim.core.assembly import compiled
from roqsim.core.catalog import Category, EntityInfo
from roqsim.core.config import Config, Namespace, NonNegative, Positive, Rate, key
from roqsim.core.plan import EntityPlan, Kind, Motion
from roqsim.description.usage import JointMode, Steering, Usage
from roqsim.errors import InputError, NotFoundError, Origin
from roqsim.errors.refusals import InvalidNameError
from roqsim.geometry import Pose
from roqsim.world.config.entries import PEDESTRIAN_MODEL, Entry
from roqsim.world.config.gz_routes import GzEntityPlan
from roqsim.world.config.placement import Placement
from roqsim.world.models import reshape
from roqsim.world.models.actuators import Actuators
from roqsim.world.models.end_effector import EndEffector
from roqsim.world.models.model import Model, ModelOptions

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
        raise InvalidNameError(f"an entity's name must be 1 to {MAX_NAME} printable characters")
    if "/" in name or "." in name or name in ("world", "map"):
        raise InvalidNameError(
            f"{name!r} cannot name an entity: '/' and '.' separate the parts of an address, "
            "and 'world' and 'map' are frames"
        )


def without_separators(name: str) -> str:
    """`name` with underscores for the characters that separate the parts of an address."""
    return name.replace(".", "_").replace("/", "_")


def _steering(components: Sequence[Entry]) -> Steering | None:
    def names(entry: Entry, role: str) -> tuple[str, ...]:
        value = entry.config.get(f"{role}_joints") or [entry.config.get(f"{role}_joint")]
        return tuple(n for n in value if isinstance(n, str)) if isinstance(value, list) else ()

    for entry in components:
        if entry.ref == entry.label and entry.ref in ("ackermann_drive", "tricycle_drive"):
            joints = names(entry, "steering"), names(entry, "traction")
            return Steering("tricycle" if entry.ref == "tricycle_drive" else "ackermann", *joints)
    return None


def model_options(spawn: Entry, entries: Sequence[Entry]) -> ModelOptions:
    """The options from keys that are not validated yet. Their mistakes are reported later."""

    def mapping(table: Mapping[str, Any], name: str) -> Mapping[str, Any]:
        value = table.get(name)
        return value if isinstance(value, Mapping) else {}

    config = spawn.config
    controllers = [e for e in entries if e.owner == spawn.label and e.ref == "arm_controller"]
    named = [*mapping(mapping(config, "actuators"), "each")]
    for entry in controllers:
        joints = entry.config.get("joints")
        named += [*(joints if isinstance(joints, list) else ()), *mapping(entry.config, "rest")]
    controlled = bool(controllers) or spawn.ref == "spawn_arm" or "actuators" in config
    usage = Usage(
        spawn.ref in ("spawn_model", "spawn_sensor", "pedestrian"),
        controlled,
        frozenset(map(str, named)),
    )
    sensors = (e for e in entries if e.owner == spawn.label and e.ref == "force_torque")
    usage = usage._replace(measured=frozenset(str(entry.config.get("body")) for entry in sensors))
    usage = usage._replace(steering=_steering([e for e in entries if e.owner == spawn.label]))
    if "motion" in config and config["motion"] is not None:
        usage = usage._replace(static=config["motion"] == "static")
    if isinstance(scale := config.get("scale"), int | float) and 1e-3 <= scale <= 1e3:
        usage = usage._replace(scale=float(scale))
    repairs = {name: on is not False for name, on in mapping(config, "repairs").items()}
    modes = {n: m for n, m in mapping(config, "joint_modes").items() if m in get_args(JointMode)}
    files = config.get("controllers")
    managed = False if usage.prop else None if files is None else files is not False
    return ModelOptions(mapping(config, "xacro_args"), repairs, modes, usage, managed)


class EntityConfig(Config, abc.ABC):
    kind: ClassVar[Kind]

    pose: Placement = key(Placement.model_construct(), "The pose of the root link.")
    namespace: Namespace | None = key(
        None, "Namespace of its topics. With several robots, each one's name by default."
    )
    present: bool = key(True, "If false, the entity is absent until it is spawned by name.")
    prefix: str = key("", "An optional prefix that other keys may put before the model's names.")
    category: Category | None = key(
        None, "The category for entity filters; by default, it follows from the kind and motion."
    )
    description: str | None = key(None, "What the entity is; by default, as its manifest says.")
    tags: tuple[str, ...] = key((), "Tags for entity filters, added to those of the manifest.")

    @abc.abstractmethod
    def prepare(self, model: Model) -> Motion:
        """Edit the model as the keys ask, and return how it moves."""

    def implied(self, name: str, origin: Origin) -> list[Entry]:
        """The component entries that these keys imply."""
        return []

    def plan(self, name: str, model: Model, origin: Origin) -> EntityPlan:
        """Plan the entity, without its components."""
        for level, note in model.notes:
            logging.getLogger("roqsim").log(level, "%s", note)
        motion = self.prepare(model)
        reshape.prepare_root(model, self.free_joint if motion == "physics" else None)
        pose = model.pose if model.pose and "pose" not in self.model_fields_set else self.start
        if self.pose.position.z is None:
            height = reshape.rest_height(model, pose)
            if model.anchored:  # It keeps the height at which its file mounts it.
                height = model.pose.position[2] if model.pose else max(height, 0.0)
            pose = pose._replace(position=(*pose.position[:2], height))
        elif model.home or not self.present:  # Building the world would not find their errors.
            reshape.at_home(model)
        entity = GzEntityPlan(name, model.name, self.kind, motion, model.spec, pose, origin)
        return replace(
            entity,
            namespace=self.namespace or "",
            prefix=self.prefix,
            links=tuple(model.links),
            home=model.home,
            urdf=model.urdf,
            tuned=model.tuned,
            stands=self.pose.position.z is None and not model.anchored,
            repairs=model.repairs,
            unread=model.unread,
            gz_topics=model.gz_topics,
            info=EntityInfo(
                self.category or _CATEGORIES.get(self.kind) or _CATEGORIES[motion],
                model.info.description if self.description is None else self.description,
                tuple(dict.fromkeys(model.info.tags + self.tags)),
            ),
        )

    @property
    def start(self) -> Pose:
        return self.pose.pose

    @property
    def free_joint(self) -> str:
        return "base_free"


class SpawnConfig(EntityConfig, abc.ABC):
    model: str = key(
        ..., "The model: a bundled name, a path, a URI or `package:name`.", min_length=1
    )
    default_plugins: bool = key(True, "Add the components of the model's manifest.")
    xacro_args: dict[str, str | float | int | bool] = key({}, "Arguments of a xacro model.")
    repairs: dict[str, bool] = key(
        {}, "`false` turns off the [repair](your-robot.md#repairs) of that name."
    )
    joint_modes: dict[str, JointMode] = key(
        {}, "By joint name, in a URDF: `passive`, or `position` to give it a servo."
    )


class SpawnActuated(SpawnConfig, abc.ABC):
    kind = "robot"

    actuators: Actuators | None = key(None, "Control laws and gains in place of the model's.")
    controllers: str | tuple[str, ...] | Literal[False] | None = key(
        None,
        "YAML files of [ros2_control](ros2-control.md), in place of those that its plugin names. "
        "`false` ignores the plugin.",
    )
    start_controllers: bool | tuple[str, ...] | None = key(
        None, "The controllers that start without a spawner; by default, as `sim` says."
    )
    controller_parameters: dict[str, dict[str, Any]] = key(
        {}, "By controller: parameters that win over those in its files."
    )

    def _set_laws(self, model: Model) -> None:
        if self.actuators:
            grippers = [entry.config.get("gripper_actuator", "") for entry in model.entries]
            model.tuned = self.actuators.apply(model.spec, grippers)


class SpawnRobot(SpawnActuated):
    """A robot, with the drive and sensors of its manifest."""

    motion: Motion | None = key(
        None, "`physics`, or `static` to bolt it down; by default, as in its file."
    )
    base_joint: str = key("base_free", "Name of the root's free joint.", min_length=1)

    def prepare(self, model: Model) -> Motion:
        names = [joint.name for joint in model.root.joints if joint.name]
        if "base_joint" in self.model_fields_set and names and self.base_joint not in names:
            raise NotFoundError("free joint", self.base_joint, names)
        self._set_laws(model)
        return self.motion or ("physics" if model.free else "static")

    @property
    def free_joint(self) -> str:
        return self.base_joint


class SpawnArm(SpawnActuated):
    """A robot that is bolted down, optionally with a tool."""

    base_body: str | None = key(None, "If given, the root link must have this name.")
    home: tuple[float, ...] = key((), "Start positions of its first joints, in the model's order.")
    end_effector: EndEffector | None = key(None, "A tool to attach.")

    def prepare(self, model: Model) -> Motion:
        if self.base_body and self.base_body != model.root.name:
            raise NotFoundError("root body", self.base_body, [model.root.name])
        built = compiled(model.spec)
        joints = [built.joint(i).name for i in range(built.njnt) if len(built.joint(i).qpos0) == 1]
        if len(self.home) > len(joints):
            raise InputError(f"`home` has {len(self.home)} positions for {len(joints)} joints")
        model.home |= dict(zip(joints, self.home, strict=False))
        self._set_laws(model)
        return "static"


class Pedestrian(SpawnConfig, WalkerConfig):
    """A person who walks from waypoint to waypoint. Sensors see them, and nothing pushes them."""

    kind = "human"

    model: str = key(PEDESTRIAN_MODEL, "The person's model.", min_length=1)

    def prepare(self, model: Model) -> Motion:
        return "driven"

    def implied(self, name: str, origin: Origin) -> list[Entry]:
        keys = self.model_dump(include=set(WalkerConfig.model_fields))
        return [Entry.of("walker", origin, **keys)]

    @property
    def start(self) -> Pose:
        if "pose" in self.model_fields_set or not self.waypoints:
            return self.pose.pose
        (x, y), (to_x, to_y) = (waypoint[:2] for waypoint in (self.waypoints * 2)[:2])
        return Pose.at(x, y, yaw=math.atan2(to_y - y, to_x - x))


class SpawnModel(SpawnConfig):
    """A prop, such as a box or a shelf."""

    kind = "prop"

    motion: Motion = key("physics", "`static` stays put; `driven` keeps the velocity it is given.")
    scale: float = key(1.0, "Factor on every length, at the same density.", ge=1e-3, le=1e3)
    mass: Positive | None = key(None, "Mass of the whole model, kg.")
    friction: NonNegative | tuple[NonNegative, NonNegative, NonNegative] | None = key(
        None, "Sliding friction, or sliding, torsional and rolling."
    )
    publish_tf: Literal["dynamic", "static"] | bool = key(False, "Publish its pose in `map`.")
    tf_rate: Rate = key(30.0, "Rate of the transform if it is dynamic, Hz.")

    def prepare(self, model: Model) -> Motion:
        if self.scale != 1:
            reshape.scale(model.spec, self.scale)
        if self.mass is not None:
            reshape.set_mass(model.spec, self.mass)
        if self.friction is not None:
            reshape.set_friction(model.spec, self.friction)
        return "static" if model.anchored and "motion" not in self.model_fields_set else self.motion

    def implied(self, name: str, origin: Origin) -> list[Entry]:
        if not self.publish_tf:
            return []
        keys = {"child_frame": name, "rate_hz": self.tf_rate, "static": self.publish_tf == "static"}
        return [Entry.of("ground_truth_pose", origin, odometry=False, **keys)]


class SpawnSensor(SpawnConfig):
    """A sensor that is fixed in the world, with the components of its manifest."""

    kind = "prop"

    def prepare(self, model: Model) -> Motion:
        return "static"
