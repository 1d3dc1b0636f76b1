"""Finding a way on foot around what is fixed in the world."""

import copy
import functools
import heapq
import itertools
import math
import weakref
from collections.abc import Callable

import mujoco
import numpy as np

from roqsim.core.names import Names
from roqsim.core.scope import Scope
from roqsim.optics.imaging import HIDDEN_GROUP, VISIBLE_GROUPS
from roqsim.physics import custom_data
from roqsim.physics.state import State

Point = tuple[float, float]

# Rays go from the waist to rings at these heights above the feet, m.
_WAIST, _RINGS = 0.85, (0.12, 0.85, 1.6)
_RAYS_IN_A_RING = 24
_MOST_CELLS = 50_000
_NEIGHBOURS = [step for step in itertools.product((-1, 0, 1), repeat=2) if any(step)]

_fixed: weakref.WeakKeyDictionary[Names, tuple[mujoco.MjModel, mujoco.MjModel]] = (
    weakref.WeakKeyDictionary()
)


class Footpaths:
    """Ways that keep `clearance` metres from everything that has no joint and that sensors see."""

    def __init__(self, scope: Scope, clearance: float) -> None:
        self._names, self._clearance, self._cell = scope.names, clearance, clearance / 2
        turns = np.linspace(0, math.tau, _RAYS_IN_A_RING, endpoint=False)
        rays = np.array(
            [
                (clearance * math.cos(turn), clearance * math.sin(turn), height - _WAIST)
                for height in _RINGS
                for turn in turns
            ]
        )
        self._lengths = np.linalg.norm(rays, axis=1)
        self._rays = (rays / self._lengths[:, None]).ravel()

    def find(self, state: State, start: Point, goal: Point, floor: float) -> list[Point] | None:
        """The corners of a way, which end with `goal`. None if there is none."""
        state.update_poses()
        model, data, count = self._model(state), state.data, len(self._lengths)
        geoms, ranges, reach = np.empty(count, np.int32), np.empty(count), self._lengths.max()

        def in_sight(point: Point, end: Point) -> bool:
            """Either end may be nearer to a wall than the clearance."""
            if not 0 < (distance := math.dist(point, end)) < 1.5 * self._clearance:
                return distance == 0
            toward = np.array([*np.subtract(point, end) / distance, 0])
            origin = np.array([*end, floor + _RINGS[0]])
            hit = mujoco.mj_ray(model, data, origin, toward, VISIBLE_GROUPS, True, -1, None)
            return not 0 <= hit <= distance + self._cell

        @functools.cache
        def free(point: Point) -> bool:
            waist = np.array([*point, floor + _WAIST])
            cast = self._rays, VISIBLE_GROUPS, True, -1, geoms, ranges, None, count, reach
            mujoco.mj_multiRay(model, data, waist, *cast)
            blocked = ((ranges >= 0) & (ranges < self._lengths)).any()
            return not blocked or in_sight(point, start) or in_sight(point, goal)

        def straight(a: Point, b: Point) -> bool:
            steps = min(math.ceil(2 * math.dist(a, b) / self._cell), _MOST_CELLS)
            return all(free((x, y)) for x, y in np.linspace(a, b, steps + 1).tolist())

        if straight(start, goal):
            return [goal]
        if (cells := self._search(start, goal, free)) is None:
            return None
        corners = [start]
        for point, after in itertools.pairwise([*cells, goal]):
            if not straight(corners[-1], after):
                corners.append(point)
        return [*corners[1:], goal]

    def _search(
        self, start: Point, goal: Point, free: Callable[[Point], bool]
    ) -> list[Point] | None:
        """A* on a grid that has a point at `goal`, from the point that is nearest to `start`."""

        def place(cell: tuple[int, int]) -> Point:
            return goal[0] + cell[0] * self._cell, goal[1] + cell[1] * self._cell

        first = round((start[0] - goal[0]) / self._cell), round((start[1] - goal[1]) / self._cell)
        before: dict[tuple[int, int], tuple[int, int]] = {}
        queue = [(0.0, 0.0, first, first)]
        while queue and len(before) < _MOST_CELLS:
            _, cost, cell, last = heapq.heappop(queue)
            if cell in before or not (cell == first or free(place(cell))):
                continue
            before[cell] = last
            if cell == (0, 0):
                way = [cell]
                while way[-1] != first:
                    way.append(before[way[-1]])
                return [place(cell) for cell in reversed(way)]
            for dx, dy in _NEIGHBOURS:
                if (near := (cell[0] + dx, cell[1] + dy)) not in before:
                    total = cost + math.hypot(dx, dy)
                    heapq.heappush(queue, (total + math.hypot(*near), total, near, cell))
        return None

    def _model(self, state: State) -> mujoco.MjModel:
        """A copy of the model in which whatever moves is hidden. The scene's walkers share it."""
        model = state.model
        if self._names not in _fixed or _fixed[self._names][0] is not model:
            moving = model.body_treeid >= 0
            for root in custom_data.elements(model, "walks"):
                moving |= model.body_rootid == model.body(root).id
            hidden = copy.copy(model)
            hidden.geom_group[moving[model.geom_bodyid]] = HIDDEN_GROUP
            _fixed[self._names] = model, hidden
        return _fixed[self._names][1]
