"""An occupancy grid, with the cell values and the layout of nav_msgs/OccupancyGrid."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roqsim.errors.refusals import ModelError
from roqsim.geometry import Pose

FREE, OCCUPIED, UNKNOWN = 0, 100, -1

MAX_CELLS = 8192**2
MAX_SIDE = 10_000.0

Mask = NDArray[np.bool_]
Coordinates = NDArray[np.float64] | float


@dataclass(frozen=True, eq=False)
class Grid:
    """`cells[row, column]` has rows along y and columns along x.

    `origin` is the outer corner of cell (0, 0), and `resolution` is a cell's side in metres.
    """

    cells: NDArray[np.int8]
    resolution: float
    origin: Pose

    def corners(self) -> NDArray[np.float64]:
        """The x and y of the grid's four corners, in the world."""
        rows, columns = self.cells.shape
        return np.array([self.position(r, c) for r in (0, rows) for c in (0, columns)])

    def position(self, row: float, column: float) -> tuple[float, float]:
        """The x and y in the world. A cell's centre is at its indices plus a half."""
        return (self.origin @ Pose.at(column * self.resolution, row * self.resolution)).position[:2]

    def at(self, x: Coordinates, y: Coordinates) -> NDArray[np.int8]:
        """The cells at points of the world. `x` and `y` broadcast, and points off the grid are unknown."""
        cos, sin = math.cos(self.origin.yaw), math.sin(self.origin.yaw)
        x = (x - self.origin.position[0]) / self.resolution
        y = (y - self.origin.position[1]) / self.resolution
        rows, columns = self.cells.shape
        row = np.asarray(np.clip(y * cos - x * sin + 1, 0, rows + 1), np.int32)
        column = np.asarray(np.clip(x * cos + y * sin + 1, 0, columns + 1), np.int32)
        return np.asarray(np.pad(self.cells, 1, constant_values=UNKNOWN)[row, column])


def check_size(rows: int, columns: int, resolution: float) -> None:
    if rows * columns > MAX_CELLS:
        raise ModelError(
            f"a map of {columns} x {rows} cells is over the limit of {MAX_CELLS} cells; "
            "use a coarser resolution"
        )
    if max(rows, columns) * resolution > MAX_SIDE:
        raise ModelError(
            f"a map of {columns * resolution:g} x {rows * resolution:g} m is over the limit of "
            f"{MAX_SIDE:g} m a side; its resolution of {resolution:g} is in metres a cell"
        )


def enclosed(area: Mask, *, away_from: Mask | None = None) -> Mask:
    """The connected parts of `area` that reach neither the grid's edge nor a cell of `away_from`."""
    from scipy import ndimage

    parts, count = ndimage.label(area)
    closed = np.ones(count + 1, np.bool_)
    closed[np.concatenate(([0], parts[0], parts[-1], parts[:, 0], parts[:, -1]))] = False
    if away_from is not None:
        closed[parts[away_from]] = False
    return np.asarray(closed[parts])
