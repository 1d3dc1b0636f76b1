"""The facts about a simulated robot that Nav2's parameters have to agree with."""

import logging
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roqsim.core import shapes
from roqsim.core.component import AnyComponent
from roqsim.core.endpoints import Port
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError
from roqsim.export.occupancy import mobile_robots
from roqsim.geometry import Pose
from roqsim.messages import LaserScan, Odometry, Transforms
from roqsim.world.config.ros_settings import BridgeSettings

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
    """Topics are absolute. `radius` holds the whole robot, about its base.

    `floor` is the height of its lowest point in its odometry's frame.
    """

    name: str
    namespace: str
    pose: Pose
    radius: float
    limits: Limits
    odom_frame: str
    base_frame: str
    footprint_frame: str
    cmd_vel: str
    odom: str
    scan: str
    floor: float
    height: float
    scan_range: float


def navigators(simulation: Simulation, settings: BridgeSettings) -> list[Robot]:
    """Every robot with a drive and a planar lidar. Raises InputError if there is none."""
    scene = simulation.scene
    scanning = {port.entity for port in scene.ports.values() if port.endpoint.kind is LaserScan}
    robots = [_describe(simulation, settings, n) for n in mobile_robots(scene) if n in scanning]
    if not robots:
        raise InputError("Nav2 needs a robot with a drive and a `lidar`, and the world has none")
    return robots


def _describe(simulation: Simulation, settings: BridgeSettings, name: str) -> Robot:
    scene, state = simulation.scene, simulation.state
    ports = [port for port in scene.ports.values() if port.entity == name]
    command = next(port for port in scene.velocity_inputs() if port.entity == name)
    drive = next(part for part in scene.parts if command in part.ports)
    limits = _limits(name, drive.component)
    odom = next((port for port in drive.ports if port.endpoint.kind is Odometry), None)
    if odom is None:
        raise InputError(f"{name}: Nav2 needs its odometry; set its drive's `publish_odom`")
    if not any(port.endpoint.kind is Transforms for port in drive.ports):
        _log.warning(
            "%s: Nav2 needs the transform of its odometry; "
            "unless a filter publishes that, set its drive's `publish_tf`",
            name,
        )
    lidar = next(port for port in ports if port.endpoint.kind is LaserScan)
    odometry, scan = simulation.read(odom), simulation.read(lidar)
    links = {link.child for link in scene.entity(name).links} | {odometry.child_frame}
    rename = settings.renaming(name)

    def frame(usual: str) -> str:
        return rename(usual if usual in links else str(odometry.child_frame))

    root = scene.frame(name)
    pose = state.pose(root)
    base = state.pose(scene.frame(f"{name}/{odometry.child_frame}"))
    geoms = np.flatnonzero(state.model.body_rootid[state.model.geom_bodyid] == root.body)
    angles = np.linspace(0, math.tau, 64, endpoint=False)
    axes = np.column_stack((np.cos(angles), np.sin(angles), np.zeros_like(angles)))
    reach = shapes.bounding_box(state.model, state.data, geoms, axes)[1] - axes @ pose.position
    [bottom], [top] = shapes.bounding_box(state.model, state.data, geoms, np.eye(3)[2:])
    return Robot(
        name=name,
        namespace=_namespace(settings, command),
        pose=pose,
        radius=float(reach.max()),
        limits=limits,
        odom_frame=rename(odometry.frame),
        base_frame=frame("base_link"),
        footprint_frame=frame("base_footprint"),
        cmd_vel=settings.topic(command),
        odom=settings.topic(odom),
        scan=settings.topic(lidar),
        floor=float(bottom - base.position[2] + odometry.pose.position[2]),
        height=float(top - bottom),
        scan_range=scan.range_max,
    )


def _namespace(settings: BridgeSettings, command: Port) -> str:
    namespace = "/".join(filter(None, (settings.namespace, command.namespace)))
    if settings.tf_namespace is not None and settings.tf_namespace.strip("/") != namespace:
        raise InputError(
            f"nav2_bringup reads transforms in the robot's namespace, /{namespace}; "
            "remove `tf_namespace` from the world"
        )
    return namespace


def _limits(name: str, drive: AnyComponent) -> Limits:
    if (limits := drive.describe().limits) is None:
        raise InputError(f"{name}: Nav2 needs the limits of its drive, whose `describe` gives none")
    axes = limits.speed, limits.reverse, limits.acceleration, limits.deceleration
    return Limits(*(Motion(*limit) for limit in axes))
