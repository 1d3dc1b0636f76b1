"""The facts about a simulated robot that Nav2's parameters have to agree with."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roqsim.core import shapes
from roqsim.core.component import AnyComponent
from roqsim.core.component_info import MotionLimits
from roqsim.core.endpoints import Port
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError
from roqsim.export.occupancy import mobile_robots
from roqsim.geometry import Pose
from roqsim.messages import LaserScan, Odometry, Transforms
from roqsim.world.config.ros_settings import BridgeSettings
from roqsim_ros_bridge.nav2.footprints import Outline
from roqsim_ros_bridge.nav2.lidars import Lidar, NoLidarError, planar_lidars
from roqsim_ros_bridge.nav2.transforms import check_transform

_log = logging.getLogger("roqsim")


class Motion(NamedTuple):
    """Speeds or accelerations, in SI units."""

    forward: float
    sideways: float
    turning: float


class Limits(NamedTuple):
    """Sizes, which may be infinite."""

    speed: Motion
    reverse: Motion
    acceleration: Motion
    deceleration: Motion


@dataclass(frozen=True)
class Robot:
    """Topics are absolute. `pose` and `outline` are those of `base_frame`, which Nav2 takes to goals.

    `footprint_pose` is that of `footprint_frame`, which AMCL locates. `floor` is the height of the
    robot's lowest point in its odometry's frame. The first of `lidars` has the widest view.
    `turning_radius` is 0 if it can turn on the spot.
    """

    name: str
    namespace: str
    pose: Pose
    footprint_pose: Pose
    outline: Outline
    limits: Limits
    turning_radius: float
    odom_frame: str
    base_frame: str
    footprint_frame: str
    cmd_vel: str
    odom: str
    lidars: tuple[Lidar, ...]
    floor: float
    height: float

    @property
    def radius(self) -> float:
        """It holds the whole robot, about `base_frame`."""
        return self.outline.radius


def navigators(simulation: Simulation, settings: BridgeSettings) -> list[Robot]:
    """Every robot with a drive and a planar lidar. Raises InputError if there is none."""
    scene = simulation.scene
    scanning = {port.entity for port in scene.ports.values() if port.endpoint.kind is LaserScan}
    robots, refusals = [], []
    for name in (name for name in mobile_robots(scene) if name in scanning):
        try:
            robots.append(_describe(simulation, settings, name))
        except NoLidarError as error:
            refusals.append(str(error))
    if not robots:
        raise InputError(
            "\n".join(refusals)
            or "Nav2 needs a robot with a drive and a `lidar`, and the world has none"
        )
    for refusal in refusals:
        _log.warning("%s", refusal)
    return robots


def _describe(simulation: Simulation, settings: BridgeSettings, name: str) -> Robot:
    scene, state = simulation.scene, simulation.state
    command = next(port for port in scene.velocity_inputs() if port.entity == name)
    drive = next(part for part in scene.parts if command in part.ports)
    limits = _limits(name, drive.component)
    axes = limits.speed, limits.reverse, limits.acceleration, limits.deceleration
    odom = next((port for port in drive.ports if port.endpoint.kind is Odometry), None)
    if odom is None:
        raise InputError(f"{name}: Nav2 needs its odometry; set its drive's `publish_odom`")
    if not any(port.endpoint.kind is Transforms for port in drive.ports):
        _log.warning(
            "%s: Nav2 needs the transform of its odometry; "
            "unless a filter publishes that, set its drive's `publish_tf`",
            name,
        )
    odometry = simulation.read(odom)
    check_transform(
        scene, settings, drive, str(odometry.child_frame), _namespace(settings, command)
    )
    links = {link.child for link in scene.entity(name).links} | {odometry.child_frame}
    rename = settings.renaming(name)

    base_link, footprint_link = (
        usual if usual in links else str(odometry.child_frame)
        for usual in ("base_link", "base_footprint")
    )
    pose, footprint_pose, base = (
        state.pose(scene.frame(f"{name}/{link}"))
        for link in (base_link, footprint_link, odometry.child_frame)
    )
    root = scene.frame(name)
    geoms = np.flatnonzero(state.model.body_rootid[state.model.geom_bodyid] == root.body)
    [bottom], [top] = shapes.bounding_box(state.model, state.data, geoms, np.eye(3)[2:])
    return Robot(
        name=name,
        namespace=_namespace(settings, command),
        pose=pose,
        footprint_pose=footprint_pose,
        outline=Outline(state, geoms, pose),
        limits=Limits(*(Motion(*limit) for limit in axes)),
        turning_radius=limits.turning_radius,
        odom_frame=rename(odometry.frame),
        base_frame=rename(base_link),
        footprint_frame=rename(footprint_link),
        cmd_vel=settings.topic(command),
        odom=settings.topic(odom),
        lidars=tuple(planar_lidars(simulation, settings, name, base, float(bottom))),
        floor=float(bottom - base.position[2] + odometry.pose.position[2]),
        height=float(top - bottom),
    )


def _namespace(settings: BridgeSettings, command: Port) -> str:
    namespace = "/".join(filter(None, (settings.namespace, command.namespace)))
    if settings.tf_namespace is not None and settings.tf_namespace.strip("/") != namespace:
        raise InputError(
            f"nav2_bringup reads transforms in the robot's namespace, /{namespace}; "
            "remove `tf_namespace` from the world"
        )
    return namespace


def _limits(name: str, drive: AnyComponent) -> MotionLimits:
    if (limits := drive.describe().limits) is None:
        raise InputError(f"{name}: Nav2 needs the limits of its drive, whose `describe` gives none")
    if limits.takes_steering_angle:
        raise InputError(
            f"{name}: Nav2 commands a yaw rate, but its drive takes a steering angle; "
            "set the drive's `angular_command` to `yaw_rate`"
        )
    return limits
