"""Generated floor plans: a rectangle that is split into rooms, with a door in each wall."""

from typing import NamedTuple

import numpy as np

from roqsim.errors import InputError
from roqsim.geometry import Pose
from roqsim.world.maps.grid import FREE, OCCUPIED, Grid, check_size

_CELL = 0.05  # m
_WALL = 2  # Cells.
_NARROWEST_ROOM = 2.0  # m
_ATTEMPTS = 200


class _Room(NamedTuple):
    """The first and the end cell along the rows, and along the columns."""

    spans: tuple[tuple[int, int], tuple[int, int]]

    def side(self, axis: int) -> int:
        return self.spans[axis][1] - self.spans[axis][0]


def floor_plan(
    size: tuple[float, float], rooms: int, door_width: float, seed: int, number: int
) -> Grid:
    """`size` is the inside of the outer walls in metres, with its middle at the origin."""
    columns, rows = (round(side / _CELL) for side in size)
    check_size(rows, columns, _CELL)
    door, narrowest = round(door_width / _CELL), round(max(_NARROWEST_ROOM, door_width) / _CELL)
    random = np.random.default_rng([seed, number])
    for _ in range(_ATTEMPTS):
        cells = np.full((rows + 2 * _WALL, columns + 2 * _WALL), OCCUPIED, np.int8)
        cells[_WALL:-_WALL, _WALL:-_WALL] = FREE
        made = [_Room(((_WALL, rows + _WALL), (_WALL, columns + _WALL)))]
        while len(made) < rooms:
            made.sort(key=lambda room: room.side(0) * room.side(1))
            if not (halves := _split(cells, made.pop(), door, narrowest, random)):
                break
            made += halves
        else:
            corner = Pose.at(-(columns / 2 + _WALL) * _CELL, -(rows / 2 + _WALL) * _CELL)
            return Grid(cells, _CELL, corner)
    raise InputError(
        f"{rooms} rooms of at least {narrowest * _CELL:g} m a side do not fit into "
        f"{size[0]:g} x {size[1]:g} m; change `rooms` or `floor_size`"
    )


def _split(
    cells: np.ndarray, room: _Room, door: int, narrowest: int, random: np.random.Generator
) -> list[_Room]:
    """Put a wall across the longer side. It never ends in or right beside an earlier door."""
    axis = int(room.side(1) > room.side(0))
    view = cells.T if axis else cells
    (first, end), (left, right) = room.spans[axis], room.spans[1 - axis]
    choices = [
        at
        for at in range(first + narrowest, end - narrowest - _WALL + 1)
        if (view[at - _WALL : at + 2 * _WALL, (left - 1, right)] == OCCUPIED).all()
    ]
    if not choices or right - left < door:
        return []
    at = choices[int(random.random() * len(choices))]
    opening = left + int(random.random() * (right - left - door + 1))
    view[at : at + _WALL, left:right] = OCCUPIED
    view[at : at + _WALL, opening : opening + door] = FREE
    halves = ((first, at), (left, right)), ((at + _WALL, end), (left, right))
    return [_Room((half[1], half[0]) if axis else half) for half in halves]
