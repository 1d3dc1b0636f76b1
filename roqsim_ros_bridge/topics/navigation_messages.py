"""Nav2's serialised messages as a recording keeps them. Each function raises ValueError."""

import math

import numpy as np

from roqsim.geometry import MAX_COORDINATE, Pose
from roqsim.recording.format.navigation import MAX_CELLS, Estimate, Plan
from roqsim.render.costmap_picture import Grid
from roqsim_ros_bridge.topics.cdr_reader import CdrReader
from roqsim_ros_bridge.topics.paths import path_points


def plan(raw: bytes) -> Plan:
    """From a nav_msgs/Path."""
    points = path_points(raw)
    if not (np.abs(points) <= MAX_COORDINATE).all():
        raise ValueError("a position is out of range")
    return Plan(CdrReader(raw).header().frame, points)


def estimate(raw: bytes) -> Estimate:
    """From a geometry_msgs/PoseWithCovarianceStamped."""
    reader = CdrReader(raw)
    return Estimate(reader.header().time, *_planar_pose(reader))


class Costmap:
    """Follows a costmap's two topics. Each method returns a new grid."""

    def __init__(self) -> None:
        self._grid: Grid | None = None
        self._time = 0.0

    def replaced(self, raw: bytes) -> Grid:
        """By a nav_msgs/OccupancyGrid."""
        reader = CdrReader(raw)
        self._grid = None
        self._time, frame = reader.header()
        reader.numbers("2I")  # The time at which it was loaded.
        (resolution,), (width, height) = reader.numbers("f"), reader.numbers("2I")
        if not (0 < resolution < math.inf and 0 < width * height <= MAX_CELLS):
            raise ValueError(f"it has {width} x {height} cells of {resolution:g} m")
        origin = _planar_pose(reader)
        self._grid = Grid(frame, origin, resolution, reader.int8s().reshape(height, width))
        return self._grid

    def updated(self, raw: bytes) -> Grid | None:
        """By a map_msgs/OccupancyGridUpdate. None if it belongs to an earlier grid."""
        reader = CdrReader(raw)
        if reader.header().time < self._time or not self._grid:
            return None
        x, y, width, height = reader.numbers("4I")
        cells = self._grid.cells.copy()
        if x + width > cells.shape[1] or y + height > cells.shape[0]:
            raise ValueError("it lies outside the costmap")
        cells[y : y + height, x : x + width] = reader.int8s().reshape(height, width)
        self._grid = self._grid._replace(cells=cells)
        return self._grid

    def restarted(self) -> Grid | None:
        """Call it when time starts again. Returns the grid, which Nav2 may never send again."""
        self._time = 0.0
        return self._grid


def _planar_pose(reader: CdrReader) -> tuple[float, float, float]:
    numbers = x, y, _, qx, qy, qz, qw = reader.numbers("7d")
    if not all(abs(number) <= MAX_COORDINATE for number in numbers):
        raise ValueError("its pose is out of range")
    return x, y, Pose(orientation=(qw, qx, qy, qz)).yaw
