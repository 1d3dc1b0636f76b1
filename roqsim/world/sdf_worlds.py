"""An SDF world as a scene, and entries for the entities in it."""

import functools
import logging
import math
import re
from collections.abc import Iterator

import mujoco

from roqsim import geometry
from roqsim.core.config import as_ros_name
from roqsim.description.geoms import add_light
from roqsim.description.model import Shape, bounds, unused
from roqsim.description.sdf.actors import Script
from roqsim.description.sdf.world import Member, Sdf
from roqsim.errors import Problem
from roqsim.geometry import Pose
from roqsim.inputs.resources import Resolver
from roqsim.physics import earth
from roqsim.world.config.entries import PEDESTRIAN_MODEL, Entry
from roqsim.world.models import sdf_models
from roqsim.world.models.loading import load_model
from roqsim.world.models.model import Model, ModelOptions
from roqsim.world.planning.spawns import MAX_NAME, without_separators

# The ground is one of the world's models, so the scene has only the sky and the lights.
_SCENE = """<mujoco>
  <compiler angle="radian"/>
  <statistic center="0 0 0.5" extent="10"/>
  <visual>
    <headlight diffuse="0.15 0.15 0.15" specular="0 0 0"/>
    <global azimuth="120" elevation="-35"/>
    <map znear="0.002" zfar="100"/>
  </visual>
  <asset>
    <texture name="sky" type="skybox" builtin="gradient" rgb1="0.42 0.6 0.84" rgb2="0.95 0.96 0.98"
             width="64" height="384"/>
  </asset>
</mujoco>"""
_GRAVITY = (0.0, 0.0, -9.8)  # The format's default.
# Materials here have one colour for ambient and for direct light, so more would wash them out.
_AMBIENT, _LEAST_AMBIENT, _MOST_AMBIENT = 0.4, 0.3, 0.5
_MOST_SUNLIGHT = 0.45
_TALLEST = 2.0  # The greatest height of a skin's origin above its feet, m.
_BURIED = 0.02  # A free model that is deeper in the ground would be thrown into the air, m.
# A robot that joins the world is likely to want these.
_ROBOT_TOPICS = (
    "scan",
    "points",
    "imu",
    "imu/data",
    "odom",
    "fix",
    "imu/mag",
    "range",
    "sonar",
    "bumper",
    "bumper_states",
    "wrench",
    "battery_state",
)

_log = logging.getLogger("roqsim")


def scene(sdf: Sdf) -> mujoco.MjSpec:
    spec = mujoco.MjSpec.from_string(_SCENE)
    spec.option.gravity = sdf.gravity or _GRAVITY
    if sdf.location:
        earth.set_location(spec, **sdf.location._asdict())
    if sdf.magnetic_field:
        earth.set_magnetic_field(spec, sdf.magnetic_field)
    ambient = (sdf.ambient or (_AMBIENT,) * 3)[:3]
    spec.visual.headlight.ambient = [min(max(v, _LEAST_AMBIENT), _MOST_AMBIENT) for v in ambient]
    if sdf.background:
        spec.texture("sky").rgb1 = spec.texture("sky").rgb2 = sdf.background[:3]
    sunlight = sum(max(light.diffuse) for light in sdf.lights if light.kind == "directional")
    # OpenGL draws only the first few lights.
    for light in sorted(sdf.lights, key=lambda light: light.kind != "directional"):
        if light.kind == "directional" and sunlight > _MOST_SUNLIGHT:
            dimmed = geometry.vec3(value * _MOST_SUNLIGHT / sunlight for value in light.diffuse)
            light = light._replace(diffuse=dimmed)
        add_light(spec.worldbody, light)
    return spec


def entries(sdf: Sdf, resolver: Resolver, problems: list[Problem]) -> list[Entry]:
    """One for each entity, and one for each trajectory. Warnings are logged."""
    problems += sdf.problems
    for warning in sdf_models.warnings(sdf):
        _log.warning("%s", warning)
    result, topics, logged = [], set(_ROBOT_TOPICS), set[str]()
    ground = max(_ground_levels(sdf.members), default=-math.inf if sdf.is_world else 0.0)
    for member, name in zip(sdf.members, _names(sdf.members), strict=True):
        result.append(entry := _spawn(_above(ground, member), name, topics))
        entry.label = name
        if member.description or member.urdf:
            entry.loader = functools.partial(_load, member, resolver, logged)
        if script := member.script:
            result.append(_trajectory(script, entry))
    return result


def _solids(member: Member) -> Iterator[tuple[Pose, Shape]]:
    """The collision shapes, each with its link's pose in the world."""
    if description := member.description:
        for name, pose in description.rest_poses().items():
            yield from ((member.pose @ pose, shape) for shape in description.links[name].collisions)


def _ground_levels(members: list[Member]) -> Iterator[float]:
    """The height of each plane that faces straight up."""
    for link, shape in (solid for member in members for solid in _solids(member)):
        if shape.kind == "plane" and (pose := link @ shape.pose).matrix[2, 2] > 1 - 1e-9:
            yield pose.position[2]


def _above(ground: float, member: Member) -> Member:
    """Lift a free model out of the ground. Gazebo pushes it out slowly."""
    free = member.description and not member.description.anchored
    solids = list(_solids(member)) if free else []
    if not solids or (depth := ground - float(bounds(solids)[0][2])) < _BURIED:
        return member
    _log.info("%s: %s is lifted out of the ground by %.3g m", member.origin, member.name, depth)
    return member._replace(pose=Pose.at(0, 0, depth) @ member.pose)


def _names(members: list[Member]) -> list[str]:
    """The names as they are, except for those that an entity cannot have."""
    taken, names = {"world", "map"}, []
    stated = {member.name for member in members}
    for member in members:
        name = re.sub(r"\s+(?<! )", "_", without_separators(member.name))[: MAX_NAME - 8].strip()
        if name != member.name or name in taken:
            name = unused(name, taken | stated)
            _log.warning("%s: the model %r is named %r here", member.origin, member.name, name)
        taken.add(name)
        names.append(name)
    return names


def _spawn(member: Member, name: str, topics: set[str]) -> Entry:
    """`topics` are those that are taken, and gets this member's."""
    x, y, z = member.pose.position
    description = member.description
    if not (description or member.urdf):  # A skin's origin may be anywhere, so a person stands.
        if abs(z) > _TALLEST:
            _log.warning("%s: %s walks on the floor that is nearest to z = 0", member.origin, name)
        pose = {"position": {"x": x, "y": y}, "orientation": {"yaw": member.pose.yaw}}
        return Entry.of("pedestrian", member.origin, model=PEDESTRIAN_MODEL, pose=pose)
    turn = dict(
        zip(("roll", "pitch", "yaw"), geometry.to_rpy(member.pose.orientation), strict=True)
    )
    keys: dict[str, object] = {"pose": {"position": {"x": x, "y": y, "z": z}, "orientation": turn}}
    robot = sdf_models.is_robot(description) if description else not member.static
    if member.script or member.static:
        keys["motion"] = "driven" if member.script else "static"
    if description and not robot:
        own = {topic for sensor in description.sensors for topic in sensor.topics.values()}
        keys |= {"namespace": as_ros_name(name)} if own & topics else {}
        topics |= own
    return Entry.of("spawn_robot" if robot else "spawn_model", member.origin, model=name, **keys)


def _load(member: Member, resolver: Resolver, logged: set[str], options: ModelOptions) -> Model:
    """`logged` has the warnings so far. A world may have hundreds of copies of one model."""
    if not member.description:
        return load_model(str(member.urdf), resolver, options)
    model = sdf_models.from_member(member.description, member.origin, options)
    new = [note for level, note in model.notes if level > logging.INFO and note not in logged]
    logged.update(new)
    model.notes = [(logging.WARNING, f"{member.origin}: {member.name}: {note}") for note in new]
    return model


def _trajectory(script: Script, spawn: Entry) -> Entry:
    waypoints = []
    for time, pose in script.waypoints:
        level = (*pose.position[:2], pose.yaw)
        full = (*pose.position, *geometry.to_rpy(pose.orientation))
        waypoints.append([time, *(level if spawn.ref == "pedestrian" else full)])
    keys = {"tension": script.tension, "loop": script.loop, "delay": script.delay}
    entry = Entry.of("trajectory", spawn.origin, waypoints=waypoints, **keys)
    entry.owner = spawn.label
    return entry
