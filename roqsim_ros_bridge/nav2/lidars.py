"""Which of a robot's scans Nav2 can navigate by."""

import logging
import math
from typing import NamedTuple

import numpy as np

from roqsim.core.simulation import Simulation
from roqsim.errors import InputError
from roqsim.geometry import Pose
from roqsim.messages import LaserScan
from roqsim.world.config.ros_settings import BridgeSettings

# Metres: the stock distance up to which a scan marks cells.
MARKING_RANGE = 2.5
# Robot files describe sonars and cliff sensors as lidars with a few beams in a narrow cone.
_FEWEST_BEAMS = 3
_NARROWEST_VIEW = math.radians(45)
_STEEPEST_BEAM = math.radians(5.5)

_log = logging.getLogger("roqsim")


class NoLidarError(InputError):
    """A robot has scans, and Nav2 can use none of them."""


class Lidar(NamedTuple):
    """`view` is in radians, and `height` counts from the floor."""

    topic: str
    view: float
    max_range: float
    height: float


def planar_lidars(
    simulation: Simulation, settings: BridgeSettings, entity: str, base: Pose, floor: float
) -> list[Lidar]:
    """The level lidars of a robot, the widest view first. Raises NoLidarError if it has none.

    `base` is the robot's base frame in the world, and `floor` the height of its lowest point.
    """
    lidars, unfit = [], []
    for part in simulation.scene.parts:
        for port in part.ports:
            if port.entity != entity or port.endpoint.kind is not LaserScan:
                continue
            info, scan = part.component.describe(), simulation.read(port)
            mount = simulation.state.pose(info.mount) if info.mount else base
            sweep = info.sweep
            # A 3D lidar's scan is its middle channel.
            up = np.linspace(*sweep.elevations, sweep.channels)[sweep.channels // 2] if sweep else 0
            view = abs(scan.angle_increment) * (len(scan.ranges) - 1)
            lidar = Lidar(settings.topic(port), view, scan.range_max, mount.position[2] - floor)
            if reason := _unfit(lidar, scan, mount.relative_to(base), float(up)):
                unfit.append(f"{lidar.topic} {reason}")
            else:
                lidars.append(lidar)
    if not lidars:
        raise NoLidarError(
            f"{entity}: Nav2 needs a level planar `lidar`, but {', and '.join(unfit)}"
        )
    for sentence in unfit:
        _log.info("%s: %s, so Nav2 does not use it", entity, sentence)
    return sorted(
        lidars, key=lambda lidar: (-round(math.degrees(lidar.view), -1), -lidar.max_range)
    )


def _unfit(lidar: Lidar, scan: LaserScan, mount: Pose, elevation: float) -> str | None:
    beams = len(scan.ranges)
    if beams < _FEWEST_BEAMS or lidar.view < _NARROWEST_VIEW:
        return "has one beam" if beams == 1 else f"has only {beams} beams in {lidar.view:.2f} rad"
    angles = scan.angle_min + scan.angle_increment * np.arange(beams)
    x, y, z = mount.matrix[2]
    rise = math.cos(elevation) * (x * np.cos(angles) + y * np.sin(angles)) + math.sin(elevation) * z
    if (steepest := math.asin(min(np.abs(rise).max(), 1))) > _STEEPEST_BEAM:
        return f"is tilted by {math.degrees(steepest):.0f} degrees"
    if -rise.min() * min(lidar.max_range, MARKING_RANGE) > max(lidar.height, 0.01):
        return "is tilted at the floor"
    return None
