"""Drawing a trial: its start and goal, its obstacles and its pedestrians.

Each is drawn from numbers of its own, so a trial with three obstacles has the two of a trial with two.
"""

import math
from typing import NamedTuple

import numpy as np

from roqsim.errors import InputError
from scenario_execution_roqsim.navigation.floor import (
    Disc,
    Floor,
    Place,
    Points,
    length_of,
    resampled,
)

Waypoints = tuple[tuple[float, float], tuple[float, float]]
Planar = tuple[float, float, float]

# Metres beyond the robot's own size: on each side of a way, and around a start or a goal.
_PASSING_ROOM, _TURNING_ROOM = 0.15, 0.25
_PERSON = 0.35  # The room that a pedestrian needs, m.
_WALK = 3.0  # How far a pedestrian goes to each side of the robot's way, m.
_ATTEMPTS = 200
_ROUTES, _OBSTACLES, _PEDESTRIANS = range(3)


class Size(NamedTuple):
    """Half of a robot's width, and the radius in which it turns."""

    half_width: float
    radius: float

    @property
    def passing(self) -> float:
        return self.half_width + _PASSING_ROOM

    @property
    def turning(self) -> float:
        return self.radius + _TURNING_ROOM


class Route(NamedTuple):
    """x, y and yaw."""

    start: Planar
    goal: Planar


class Draws:
    def __init__(self, floor: Floor, size: Size, seed: int, trial: int) -> None:
        self._floor, self._size, self._key = floor, size, (seed, trial)

    def _random(self, purpose: int, number: int = 0) -> np.random.Generator:
        return np.random.default_rng([*self._key, purpose, number])

    def route(self, home: Place, least: float, most: float) -> Route:
        """Both ends can be reached from `home`, and are from `least` to `most` metres apart."""
        floor, random = self._floor, self._random(_ROUTES)
        reachable = floor.reachable(home, self._size.passing, within=math.inf)
        places = floor.places(reachable & (floor.room >= self._size.turning))
        for _ in range(_ATTEMPTS if len(places) else 0):
            start = places[int(random.random() * len(places))]
            apart = np.linalg.norm(places - start, axis=1)
            if len(goals := places[(apart >= least) & (apart <= most)]):
                goal = goals[int(random.random() * len(goals))]
                start_yaw, goal_yaw = (random.random(2) * math.tau - math.pi).tolist()
                return Route(_planar(start, start_yaw), _planar(goal, goal_yaw))
        raise InputError(
            f"the world has no two places {least:g} m or more apart that the robot can turn in and "
            "drive between; change `goal_distance`, or list the goals"
        )

    def _way(self, floor: Floor, route: Route) -> Points:
        way = floor.shortest_way(route.start, route.goal, self._size.half_width)
        return resampled(np.array([route.start[:2], route.goal[:2]]) if way is None else way, 0.05)

    def obstacles(self, route: Route, count: int, diameter: float) -> list[Disc]:
        """On or near the shortest way, but never so that they close the way to the goal."""
        discs: list[Disc] = []
        way = self._way(self._floor, route) if count else np.empty((0, 2))
        ends = np.array([route.start[:2], route.goal[:2]])
        radii = (self._size.passing, self._size.half_width) if count else ()
        radius = next((r for r in radii if self._is_open(self._floor, route, r)), None)
        for number in range(count):
            random, floor = self._random(_OBSTACLES, number), self._floor.with_discs(discs)
            for attempt in range(_ATTEMPTS):
                spread = 0.3 + 0.03 * attempt
                place = way[int(random.random() * len(way))] + spread * (2 * random.random(2) - 1)
                x, y = place.round(3).tolist()
                disc = Disc(x, y, diameter / 2)
                clear = (
                    np.linalg.norm(ends - place, axis=1).min()
                    > self._size.turning + disc.radius + 0.3
                )
                fits = clear and floor.room_at(place[None])[0] >= disc.radius
                if fits and (not radius or self._is_open(floor.with_discs([disc]), route, radius)):
                    discs.append(disc)
                    break
            else:
                raise InputError(f"there is no room for {count} obstacles of {diameter:g} m")
        return discs

    def _is_open(self, floor: Floor, route: Route, radius: float) -> bool:
        places = floor.places(floor.reachable(route.start, radius))
        return bool((np.linalg.norm(places - route.goal[:2], axis=1) < radius).any())

    def pedestrians(self, route: Route, discs: list[Disc], count: int) -> list[Waypoints]:
        """Each walks to and fro on a straight line, which meets the robot's way if there is room."""
        if not count:
            return []
        floor = self._floor.with_discs(discs)
        way = self._way(floor, route)
        # Nobody walks into a robot that has not moved yet, or stands in its goal for good.
        floor = floor.with_discs([Disc(*end[:2], self._size.turning) for end in route])
        return [self._walk(floor, way, self._random(_PEDESTRIANS, n)) for n in range(count)]

    def _walk(self, floor: Floor, way: Points, random: np.random.Generator) -> Waypoints:
        steps = np.arange(0, _WALK, 0.05)[:, None]
        for attempt in range(_ATTEMPTS):
            middle = way[int(random.random() * len(way))] + 0.02 * attempt * (
                2 * random.random(2) - 1
            )
            angle = random.random() * math.tau
            ends = []
            for sign in (1, -1):
                line = middle + sign * steps * (math.cos(angle), math.sin(angle))
                free = np.append(floor.room_at(line) >= _PERSON, False).argmin()
                ends.append(line[max(free - 1, 0)])
            if length_of(np.array(ends)) >= _WALK / 2 and floor.room_at(middle[None])[0] >= _PERSON:
                (x0, y0), (x1, y1) = np.round(ends, 3).tolist()
                return (x0, y0), (x1, y1)
        raise InputError("there is no room for a pedestrian to walk")


def _planar(place: Points, yaw: float) -> Planar:
    return round(float(place[0]), 3), round(float(place[1]), 3), round(yaw, 3)
