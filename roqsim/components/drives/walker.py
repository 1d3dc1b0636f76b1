"""Walking from waypoint to waypoint."""

import itertools
import logging
import math
from collections.abc import Generator, Iterator
from typing import Literal

import mujoco

from roqsim.components.common.footpaths import Footpaths, Point
from roqsim.components.common.obstacles import Obstacles
from roqsim.components.common.steering import driven_mocap
from roqsim.core.component import Component
from roqsim.core.config import Config, NonNegative, Topic, key
from roqsim.core.endpoints import Action
from roqsim.core.goals import AbortError
from roqsim.core.scope import WORLD_FRAME, Scope
from roqsim.errors import InputError
from roqsim.geometry import MAX_COORDINATE
from roqsim.messages import NavigateThroughPoses, NavigationFeedback
from roqsim.physics import custom_data
from roqsim.physics.state import State

_TURN_RATE = 4.0  # rad/s

_Pause = NonNegative | tuple[NonNegative, NonNegative]
_Waypoint = tuple[float, float] | tuple[float, float, _Pause]

_log = logging.getLogger("roqsim")


class WalkerConfig(Config):
    waypoints: tuple[_Waypoint, ...] = key(
        (),
        "x and y of each place to walk to, m. A third item replaces `pause` there: seconds, or the "
        "least and the most of a random pause.",
    )
    speed: NonNegative = key(1.2, "Walking speed, m/s.")
    route: Literal["loop", "back_and_forth", "once"] = key(
        "loop", "What follows the last waypoint."
    )
    pause: NonNegative = key(0.0, "Simulated seconds to stand at each waypoint.")
    waits: bool = key(
        True, "Stand still while a robot, or a free prop that has 5 kg or is stuck, is in the way."
    )
    arrival_radius: NonNegative = key(0.0, "A waypoint is reached from this distance, m.")
    clearance: float | None = key(
        None, "Walk around what is fixed, this far from it, m. Without it, through.", ge=0.1, le=5
    )
    action_name: Topic | None = key(None, "Offer a NavigateThroughPoses action of this name.")


class Walker(Component[WalkerConfig]):
    """Steers an entity with `motion: driven` along straight, level lines.

    It waits for what it would otherwise crush. Without `clearance`, it passes through whatever is fixed.
    """

    config_type = WalkerConfig
    needs_entity = True
    control_rate_hz = 100.0

    def build(self, spec: mujoco.MjSpec) -> None:
        custom_data.write(spec, spec.worldbody.first_body().name, "walks", [1.0])

    def bind(self, scope: Scope) -> None:
        config = self.config
        self._mocap = driven_mocap(scope, "be steered")
        self._name = scope.entity.name if scope.entity else self.label
        self._root = int(scope.model.body_rootid[scope.frame().body])
        self._obstacles = Obstacles(scope, scope.frame().body) if config.waits else None
        self._paths = Footpaths(scope, config.clearance) if config.clearance else None
        self._noise = scope.noise()
        waypoints = config.waypoints
        self._route = waypoints + (waypoints[-2:0:-1] if config.route == "back_and_forth" else ())

    def endpoints(self) -> Iterator[Action]:
        if name := self.config.action_name:
            yield Action("navigate_through_poses", NavigateThroughPoses, name, self._navigate)

    def reset(self, state: State) -> None:
        self._next = 0
        self._standing = 0.0
        self._corners: list[Point] = []  # What is left of the way to the next place.
        self._goals: list[Point] = []  # What is left of the action's goal, which comes first.
        self._lost = self._halting = False
        state.jump_listeners[self] = self._jumped

    def _jumped(self, root: int) -> None:
        if root == self._root:
            self._corners, self._lost = [], False

    def control(self, state: State, dt: float) -> None:
        if not (self._route or self._goals or self._halting):
            return  # It keeps whatever velocity it is given.
        self._halting = False
        config, twist = self.config, state.mocap_twist[self._mocap]
        twist[:] = 0.0
        self._standing -= dt
        if self._standing > 1e-9 or self._lost:
            return
        if not self._goals and self._next == len(self._route):
            return
        if not self._corners and not self._plan(state):
            return
        x, y = self._place(state)
        dx, dy = self._corners[0][0] - x, self._corners[0][1] - y
        distance, stride = math.hypot(dx, dy), config.speed * dt
        if self._obstacles and self._obstacles.block(state, dx, dy, stride):
            return
        if len(self._corners) == 1 and distance <= config.arrival_radius + stride:
            self._arrive(state, dt)
        elif distance <= stride:
            del self._corners[0]
        if distance > 1e-9:
            speed = min(config.speed, distance / dt)
            w, _, _, z = state.data.mocap_quat[self._mocap].tolist()
            turn = math.remainder(math.atan2(dy, dx) - 2 * math.atan2(z, w), math.tau)
            twist[:] = (
                speed * dx / distance,
                speed * dy / distance,
                0,
                0,
                0,
                max(-_TURN_RATE, min(turn / dt, _TURN_RATE)),
            )

    def _place(self, state: State) -> Point:
        x, y, _ = state.data.mocap_pos[self._mocap].tolist()
        return x, y

    def _plan(self, state: State) -> bool:
        goal = self._goals[0] if self._goals else self._route[self._next][:2]
        floor = float(state.data.mocap_pos[self._mocap, 2])
        way = self._paths.find(state, self._place(state), goal, floor) if self._paths else [goal]
        self._corners, self._lost = way or [], way is None
        if self._lost and not self._goals:
            _log.warning("%s finds no way to (%g, %g), and stands still", self._name, *goal)
        return not self._lost

    def _arrive(self, state: State, dt: float) -> None:
        self._corners = []
        if self._goals:
            del self._goals[0]
            self._standing, self._halting = 0.0 if self._goals else math.inf, True
            return
        pause = (*self._route[self._next][2:], self.config.pause)[0]
        if isinstance(pause, tuple):
            pause = float(self._noise.at(state.step).uniform(*sorted(pause)))
        self._standing = pause + dt
        self._next += 1
        if self.config.route != "once":
            self._next %= len(self._route)

    def _navigate(
        self, state: State, goal: NavigateThroughPoses
    ) -> Generator[NavigationFeedback, State, None]:
        if goal.frame not in ("", WORLD_FRAME, "world"):
            raise InputError(f"the poses must be in {WORLD_FRAME!r}, not in {goal.frame!r}")
        if not all(abs(value) <= MAX_COORDINATE for place in goal.places for value in place):
            raise InputError(f"the poses must be within {MAX_COORDINATE:g} m")
        if not goal.places:
            raise InputError("the goal has no poses")
        return self._walk_through(state, list(goal.places))

    def _walk_through(
        self, state: State, places: list[Point]
    ) -> Generator[NavigationFeedback, State, None]:
        """Afterwards the route goes on from its nearest waypoint. After a cancel, it stands."""
        self._goals, self._corners, self._standing, self._lost = places, [], 0.0, False
        try:
            while places:
                if self._lost:
                    raise AbortError(f"there is no way to {places[0]}")
                ahead = (self._place(state), *self._corners, *places[bool(self._corners) :])
                left = sum(itertools.starmap(math.dist, itertools.pairwise(ahead)))
                state = yield NavigationFeedback(len(places), left)
            if self._route:
                here = self._place(state)
                distances = [math.dist(here, waypoint[:2]) for waypoint in self._route]
                self._next, self._standing = distances.index(min(distances)), 0.0
        finally:
            if self._goals is places:  # A reset has not come first.
                if places:
                    self._standing = math.inf
                self._goals, self._corners, self._halting = [], [], True
