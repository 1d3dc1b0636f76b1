"""Where a robot can be on a map, and the shortest ways between such places."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from roqsim.world.maps.grid import FREE, Grid, Mask

Points = NDArray[np.float64]
Place = Sequence[float]

# Each of these and its opposite is a move. With knight's moves, a way is at most 3% too long.
_MOVES = ((0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (2, 1), (1, -2), (2, -1))
_MOST_CELLS = 1_000_000
_SNAP = 0.5  # m


class Disc(NamedTuple):
    x: float
    y: float
    radius: float


class Floor:
    """`room` has each cell's distance to what is not free. The map must have no yaw."""

    def __init__(self, room: Points, origin: Points, resolution: float) -> None:
        self.room, self._origin, self.resolution = room, origin, resolution

    @classmethod
    def of(cls, grid: Grid) -> "Floor":
        free = np.pad(grid.cells == FREE, 1)
        room = (ndimage.distance_transform_edt(free)[1:-1, 1:-1] - 0.5) * grid.resolution
        every = math.ceil(math.sqrt(room.size / _MOST_CELLS))
        first_centre = np.array(grid.origin.position[:2]) + grid.resolution / 2
        return cls(room[::every, ::every], first_centre, grid.resolution * every)

    def with_discs(self, discs: Sequence[Disc]) -> "Floor":
        rows, columns = np.ogrid[: self.room.shape[0], : self.room.shape[1]]
        x, y = self._origin[0] + columns * self.resolution, self._origin[1] + rows * self.resolution
        room = self.room
        for disc in discs:
            room = np.minimum(room, np.hypot(x - disc.x, y - disc.y) - disc.radius)
        return Floor(room, self._origin, self.resolution)

    def places(self, cells: Mask) -> Points:
        return np.asarray(self._origin + np.argwhere(cells)[:, ::-1] * self.resolution)

    def room_at(self, points: Points) -> Points:
        columns, rows = np.moveaxis((points - self._origin) / self.resolution, -1, 0)
        return np.asarray(ndimage.map_coordinates(self.room, (rows, columns), order=1, cval=-1.0))

    def _nearest(self, cells: Mask, place: Place, within: float) -> tuple[int, int] | None:
        distances = np.linalg.norm(self.places(cells) - place[:2], axis=1)
        if not len(distances) or distances.min() > within:
            return None
        row, column = np.argwhere(cells)[distances.argmin()].tolist()
        return row, column

    def reachable(self, place: Place, radius: float, within: float = _SNAP) -> Mask:
        """The cells to which a disc can move from the nearest one `within` that distance of `place`."""
        parts, _ = ndimage.label(self.room >= radius)
        cell = self._nearest(parts > 0, place, within)
        return np.asarray(parts == parts[cell]) if cell else np.zeros(parts.shape, np.bool_)

    def joins_all(self, place: Place, radius: float, room: float) -> bool:
        """Whether a disc can move from near `place` to every cell that has that much `room`."""
        return bool(self.reachable(place, radius, math.inf)[self.room >= room].all())

    def largest_area(self, radius: float) -> tuple[tuple[float, float], float]:
        """Of the areas that a disc can move in, the largest one's roomiest place, and its size in m²."""
        parts, _ = ndimage.label(self.room >= radius)
        cells = (parts == np.bincount(parts.ravel(), parts.ravel() > 0).argmax()) & (parts > 0)
        row, column = np.unravel_index(np.where(cells, self.room, 0).argmax(), cells.shape)
        x, y = (self._origin + np.array([column, row]) * self.resolution).tolist()
        return (x, y), np.count_nonzero(cells) * self.resolution**2

    def shortest_way(self, start: Place, goal: Place, radius: float) -> Points | None:
        """The corners of the shortest way for a disc, or None if there is none."""
        cells = self.reachable(start, radius)
        first, last = self._nearest(cells, start, _SNAP), self._nearest(cells, goal, radius)
        if first is None or last is None:
            return None
        numbers = np.full(cells.shape, -1, np.int32)
        numbers[cells] = np.arange(np.count_nonzero(cells))
        _, previous = dijkstra(_graph(numbers), False, numbers[last], return_predecessors=True)
        chain = [numbers[first]]
        while previous[chain[-1]] >= 0:
            chain.append(previous[chain[-1]])
        way = np.vstack((start[:2], self.places(cells)[chain], goal[:2]))
        for _ in range(4):
            way = self._pulled_tight(resampled(way, self.resolution), radius)[::-1]
        return way

    def _pulled_tight(self, way: Points, radius: float) -> Points:
        """From each corner, go straight to the furthest point that the next ones are all in sight of."""
        needed = min(radius, float(self.room_at(way).min())) - 1e-9
        corners = [0]
        while (here := corners[-1]) < len(way) - 1:
            low, high = here + 1, len(way) - 1
            while low < high:
                middle = high if low == here + 1 and high == len(way) - 1 else (low + high + 1) // 2
                line = resampled(way[[here, middle]], self.resolution / 2)
                low, high = (
                    (middle, high) if self.room_at(line).min() >= needed else (low, middle - 1)
                )
            corners.append(low)
        return way[corners]


def _graph(numbers: NDArray[np.int32]) -> sparse.csr_array:
    padded, (rows, columns) = np.pad(numbers, 2, constant_values=-1), numbers.shape
    starts, ends, lengths = [], [], []
    for down, right in _MOVES:
        shifted = padded[2 + down : 2 + down + rows, 2 + right : 2 + right + columns]
        both = (numbers >= 0) & (shifted >= 0)
        starts.append(numbers[both])
        ends.append(shifted[both])
        lengths.append(np.full(len(ends[-1]), math.hypot(down, right)))
    size = int(numbers.max()) + 1
    edges = np.concatenate(starts), np.concatenate(ends)
    return sparse.csr_array((np.concatenate(lengths), edges), shape=(size, size))


def length_of(way: Points) -> float:
    return sum(itertools.starmap(math.dist, itertools.pairwise(way.tolist())))


def resampled(way: Points, spacing: float) -> Points:
    """Evenly spaced points along a way, with both of its ends."""
    along = np.concatenate(([0], np.cumsum(np.linalg.norm(np.diff(way, axis=0), axis=1))))
    wanted = np.linspace(0, along[-1], max(2, math.ceil(along[-1] / spacing) + 1))
    return np.column_stack([np.interp(wanted, along, way[:, axis]) for axis in (0, 1)])
