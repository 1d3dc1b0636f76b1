"""The other messages as which ros_gz offers a laser scan."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from roqsim.core.endpoints import Endpoint, Output
from roqsim.messages import LaserScan, PointCloud, Range


def _cloud(scan: LaserScan) -> PointCloud:
    angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    directions = np.column_stack((np.cos(angles), np.sin(angles), 0 * angles))
    ranges = np.where(np.isinf(scan.ranges), np.nan, scan.ranges)
    points = (directions * ranges[:, None]).astype(np.float32)[None]
    intensity = np.zeros(points.shape[:2], np.float32)
    return PointCloud(scan.stamp, scan.frame, points, None, intensity, intensity.astype(np.uint16))


def _range(scan: LaserScan) -> Range:
    fan = scan.angle_increment * (len(scan.ranges) - 1)
    nearest = float(np.fmin.reduce(scan.ranges))
    limits = scan.range_min, scan.range_max
    return Range(scan.stamp, scan.frame, Range.INFRARED, fan, *limits, nearest)


_FROM_SCAN: dict[str, tuple[type, Callable[[LaserScan], Any]]] = {
    "sensor_msgs/msg/PointCloud2": (PointCloud, _cloud),
    "sensor_msgs/msg/Range": (Range, _range),
}


def converted(endpoint: Endpoint, ros_type: str) -> Output | None:
    if not (isinstance(endpoint, Output) and endpoint.kind is LaserScan and ros_type in _FROM_SCAN):
        return None
    kind, convert = _FROM_SCAN[ros_type]
    return replace(endpoint, kind=kind, read=lambda s: convert(endpoint.read(s)), reader=None)
