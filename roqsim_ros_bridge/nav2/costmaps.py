"""A costmap's parameters for one robot: its shape, and its lidars as sources."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import yaml

from roqsim.errors import InputError
from roqsim.world.parsing.nodes import Table
from roqsim_ros_bridge.nav2.layers import block, names_in, plugin_of
from roqsim_ros_bridge.nav2.lidars import MARKING_RANGE, Lidar
from roqsim_ros_bridge.nav2.robots import Robot

# Metres: the margins around a round robot and around a polygon, and the inflated zone beyond them.
_CLEARANCE, _POLYGON_CLEARANCE = 0.06, 0.03
_INFLATION = 0.48
# The stock values: metres up to which a scan clears cells, the radius that the window is made for,
# the height above which hits are ignored, and the number of voxels.
_CLEARING = 3.0
_STOCK_RADIUS = 0.22
_CEILING = 2.0
_VOXELS = 16


class Shape(NamedTuple):
    """`footprint` is in Nav2's notation, and `radius` holds the whole shape."""

    footprint: str
    radius: float

    @property
    def is_polygon(self) -> bool:
        return self.footprint != "[]"


def shape_of(robot: Robot, own: Table) -> Shape:
    """The shape that a costmap ends up with, if the user's parameters for it are `own`."""
    radius = round(robot.radius + _CLEARANCE, 3)
    if "footprint" in own and (corners := _corners(own)):
        return _polygon(corners)
    if "robot_radius" in own:
        if type(radius := own["robot_radius"]) is not float or not 0 < radius < math.inf:
            at = own.at("robot_radius")
            raise InputError(f"{at}: `robot_radius` must be a positive number such as 0.3 or 1.0")
    elif "footprint" not in own and not robot.outline.is_round:
        return _polygon(robot.outline.polygon(_POLYGON_CLEARANCE))
    return Shape("[]", radius)


def _polygon(corners: Sequence[tuple[float, float]]) -> Shape:
    rounded = [[round(x, 3) + 0.0, round(y, 3) + 0.0] for x, y in corners]
    return Shape(json.dumps(rounded), round(max(math.hypot(*corner) for corner in corners), 3))


def _corners(own: Table) -> list[tuple[float, float]]:
    """Nav2 would log a footprint that it cannot read, and drive on with the radius."""
    try:
        corners = [(float(x), float(y)) for x, y in yaml.safe_load(own["footprint"].strip()) or ()]
        if not corners or (len(corners) > 2 and all(map(math.isfinite, sum(corners, ())))):
            return corners
    except (yaml.YAMLError, AttributeError, TypeError, ValueError):
        pass
    raise InputError(
        f"{own.at('footprint')}: `footprint` must be a text with three or more corners, "
        'such as "[[0.3, 0.2], [-0.3, 0.2], [-0.3, -0.2], [0.3, -0.2]]"'
    )


def costmap(robot: Robot, shape: Shape, stock: Table, given: Table) -> dict[str, Any]:
    """`given` is `stock` with the user's parameters. The sources of their own layers are left alone."""
    keys: dict[str, Any] = {
        "robot_base_frame": robot.base_frame,
        "robot_radius": shape.radius,
        "footprint": shape.footprint,
    }
    if stock.get("rolling_window") and shape.is_polygon:
        # MPPI takes a footprint that leaves the window for a collision.
        wider = max(round(2 * (shape.radius - _STOCK_RADIUS)), 0)
        keys |= {side: stock[side] + wider for side in ("width", "height") if side in stock}
    for name in names_in(given, "plugins"):
        kind = (plugin_of(block(given, name)) or name).replace("_", "").lower()
        if kind.endswith("inflationlayer"):
            keys[name] = {"inflation_radius": round(shape.radius + _INFLATION, 3)}
        elif layer := _obstacle_layer(robot, block(stock, name), voxels=kind == "voxellayer"):
            keys[name] = layer
    return keys


def _obstacle_layer(robot: Robot, stock: Mapping[str, Any], *, voxels: bool) -> dict[str, Any]:
    # Heights count from the base, and a lidar may be lower than that.
    floor = min(round(robot.floor, 3), 0.0)
    heights = {"min_obstacle_height": floor}
    if (top := max(lidar.height for lidar in robot.lidars)) > 0.9 * _CEILING:
        heights["max_obstacle_height"] = round(top + 0.5, 3)
    names, sources = lidar_sources(robot, stock, "data_type", "LaserScan")
    if not sources:
        return {}
    layer: dict[str, Any] = {"observation_sources": " ".join(names), **heights}
    for name, (source, lidar) in sources.items():
        layer[name] = {
            **source,
            **heights,
            # A beam that hits nothing reads +inf, which clears no cell unless it is declared valid.
            "inf_is_valid": True,
            "raytrace_max_range": min(_CLEARING, lidar.max_range),
            # Nav2 takes a beam that hits nothing for a hit at the end of its range.
            "obstacle_max_range": min(MARKING_RANGE, 0.9 * lidar.max_range),
        }
    if voxels:
        size = 1.25 * max(robot.height, top) / stock.get("z_voxels", _VOXELS)
        layer |= {"origin_z": floor, "z_resolution": max(0.05, size)}
    return layer


def lidar_sources(
    robot: Robot, stock: Mapping[str, Any], type_key: str, scan_type: str
) -> tuple[list[str], dict[str, tuple[dict[str, Any], Lidar]]]:
    """The names of all observation sources, and the keys and the lidar of those that are scans.

    The lidars take the places of the stock scans, and any further ones are copies of the first.
    """
    listed = names_in(stock, "observation_sources")
    scans = [name for name in listed if block(stock, name).get(type_key, scan_type) == scan_type]
    if not scans:
        return listed, {}
    sources = {
        # Kilted resolves a relative topic in the robot's namespace, and Jazzy in the costmap's.
        name: ({**block(stock, name if name in scans else scans[0]), "topic": lidar.topic}, lidar)
        for lidar, name in zip(robot.lidars, _source_names(scans, listed), strict=False)
    }
    return [*sources, *(name for name in listed if name not in scans)], sources


def _source_names(scans: Sequence[str], listed: Sequence[str]) -> Iterator[str]:
    yield from scans
    numbered = (f"{scans[0]}_{number}" for number in itertools.count(len(scans) + 1))
    yield from (name for name in numbered if name not in listed)
