"""The metrics and events of one run."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from roqsim.core.scene import Scene
from roqsim.core.simulation import Simulation
from roqsim.export.occupancy import mobile_robots
from roqsim.physics.state import State
from scenario_execution_roqsim.measuring.clearance import Clearance
from scenario_execution_roqsim.measuring.collisions import CollisionCounter

_RATE_HZ = 20
_MOST_EVENTS = 200
# BARN's score takes the shortest path at this speed in m/s as the best time, and counts a time only
# between these multiples of it.
_BARN_SPEED, _BARN_FASTEST, _BARN_SLOWEST = 2.0, 2, 8


@dataclass
class Leg:
    """The way to one goal. A value that could not be measured is None."""

    goal: tuple[float, float, float]
    shortest: float | None
    reached: bool = False
    seconds: float = 0.0
    driven: float = 0.0
    turned: float = 0.0
    error: float = 0.0
    recoveries: int | None = None
    localization_errors: list[float] = field(default_factory=list)
    plan: list[list[float]] = field(default_factory=list)


class RobotMeter:
    """`driven` is in metres, and `turned` is the sum of all turns in radians. Teleports add to neither."""

    def __init__(self, name: str, scene: Scene, owner: "Measurements") -> None:
        self.name = name
        self.driven = self.turned = 0.0
        self.legs: list[Leg] = []
        self.last_hit = ""
        self.place = (0.0, 0.0, 0.0)
        self.collisions = CollisionCounter(name, scene, self._collided)
        self._owner = owner
        self._clearance: Clearance | None = None
        self._least = math.inf
        self._stride = self._turn = 0.0
        self._placed = False

    def _collided(self, obstacle: str) -> None:
        self.last_hit = obstacle
        self._owner.note("collision", f"{self.name} hit {obstacle}", self.place)

    def leave_scene(self) -> None:
        if self._clearance:
            self._clearance.measure()
            self._least, self._clearance = self._clearance.least, None

    def follow(self, scene: Scene, state: State) -> None:
        self._root = scene.frame(self.name).body
        self.collisions.follow(scene)
        self._clearance = Clearance(state, self._root, self.collisions.is_obstacle)
        self._clearance.least = self._least

    def sample(self, state: State, *, after_command: bool) -> None:
        pose = state.body_pose(self._root)
        (x0, y0, yaw0), self.place = self.place, (*pose.position[:2], pose.yaw)
        stride = math.hypot(self.place[0] - x0, self.place[1] - y0)
        turn = abs(math.remainder(self.place[2] - yaw0, math.tau))
        jumped = after_command and (
            stride > 2 * self._stride + 0.01 or turn > 2 * self._turn + 0.05
        )
        if self._placed and not jumped:
            self.driven += stride
            self.turned += turn
            if not after_command:
                self._stride, self._turn = stride, turn
        self._placed = True
        if self._clearance:
            self._clearance.sample()

    def metrics(self) -> dict[str, float]:
        self.leave_scene()
        hits = self.collisions.count
        found = {"path_length": self.driven, "collisions": hits}
        if hits or math.isfinite(self._least):
            found["min_clearance"] = 0.0 if hits else self._least
        return found | (_goal_metrics(self.legs, hits) if self.legs else {})


def _goal_metrics(legs: list[Leg], collisions: int) -> dict[str, float]:
    """Several goals count as one journey."""
    found = {"goal_error": legs[-1].error}
    reached = all(leg.reached for leg in legs)
    seconds, driven = sum(leg.seconds for leg in legs), sum(leg.driven for leg in legs)
    if reached:
        found["time_to_goal"] = seconds
    if driven > 0.1:
        found["smoothness"] = sum(leg.turned for leg in legs) / driven
    # Each leg begins where the last one stopped short, so what that one left is not counted twice.
    shortest = sum(leg.shortest or 0.0 for leg in legs) - sum(leg.error for leg in legs[:-1])
    if all(leg.shortest for leg in legs) and shortest > 0:
        found["shortest_path"] = shortest
        best = shortest / _BARN_SPEED
        counted = min(max(seconds, _BARN_FASTEST * best), _BARN_SLOWEST * best)
        found["barn_score"] = best / counted if reached and not collisions else 0.0
        if reached:  # A robot that stops short of its goal has not found a shorter way.
            found["path_ratio"] = (driven + legs[-1].error) / shortest
    elif not reached:
        found["barn_score"] = 0.0
    if recoveries := [leg.recoveries for leg in legs if leg.recoveries is not None]:
        found["recoveries"] = sum(recoveries)
    if errors := [error for leg in legs for error in leg.localization_errors]:
        found["localization_error"] = float(np.sqrt(np.mean(np.square(errors))))
    return found


class Measurements:
    """An attachment that measures every mobile robot from now on. `own` takes a scenario's metrics."""

    def __init__(self, simulation: Simulation, first_robot: str = "") -> None:
        self.robots: dict[str, RobotMeter] = {}
        self.events: list[dict[str, Any]] = []
        self.own: dict[str, float] = {}
        self._simulation = simulation
        self._first_robot = first_robot
        self._start = simulation.state.stamp
        self._scene: Scene | None = None
        self._present: list[RobotMeter] = []
        simulation.every(_RATE_HZ, self._sample, "metrics")
        simulation.check_contacts(self._check_contacts)

    @property
    def seconds(self) -> float:
        return (self._simulation.state.stamp - self._start) / 1e9

    def note(self, kind: str, text: str, place: tuple[float, ...]) -> None:
        if len(self.events) < _MOST_EVENTS or kind == "end":
            where = [round(place[0], 2), round(place[1], 2)]
            self.events.append(
                {"time": round(self.seconds, 3), "kind": kind, "text": text, "place": where}
            )

    def _follow_scene(self) -> None:
        scene = self._scene = self._simulation.scene
        for meter in self._present:
            meter.leave_scene()
        names = sorted(mobile_robots(scene), key=lambda name: name != self._first_robot)
        for name in names:
            if name not in self.robots:
                self.robots[name] = RobotMeter(name, scene, self)
            self.robots[name].follow(scene, self._simulation.state)
        self._present = [self.robots[name] for name in names]

    def _check_contacts(self, state: State) -> None:
        if self._scene is not self._simulation.scene:
            self._follow_scene()
        for meter in self._present:
            meter.collisions.check(state)

    def _sample(self, state: State, after_command: bool = False) -> None:
        if self._scene is not self._simulation.scene:
            self._follow_scene()
        for meter in self._present:
            meter.sample(state, after_command=after_command)

    def update(self) -> None:
        """Bring the robots' distances up to this very step."""
        self._sample(self._simulation.state, after_command=True)

    def sync(self, *, changed: bool) -> None:
        if changed:
            self.update()

    def close(self) -> None:
        pass

    def metrics(self) -> dict[str, float]:
        """The first robot's have plain names, and the others' start with their robot's."""
        self.update()
        found: dict[str, float] = {}
        for index, meter in enumerate(self.robots.values()):
            prefix = f"{meter.name}." if index else ""
            found |= {prefix + name: round(value, 4) for name, value in meter.metrics().items()}
        return found | self.own
