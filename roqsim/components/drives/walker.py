"""Walking from waypoint to waypoint."""

import math
from typing import Literal

from roqsim.components.common.obstacles import Obstacles
from roqsim.components.common.steering import driven_mocap
from roqsim.core.component import Component
from roqsim.core.config import Config, NonNegative, key
from roqsim.core.scope import Scope
from roqsim.physics.state import State

_TURN_RATE = 4.0  # rad/s


class WalkerConfig(Config):
    waypoints: tuple[tuple[float, float], ...] = key((), "x and y of each place to walk to, m.")
    speed: NonNegative = key(1.2, "Walking speed, m/s.")
    route: Literal["loop", "back_and_forth", "once"] = key(
        "loop", "What follows the last waypoint."
    )
    pause: NonNegative = key(0.0, "Simulated seconds to stand at each waypoint.")
    waits: bool = key(
        True, "Stand still while a robot, or a free prop that has 5 kg or is stuck, is in the way."
    )


class Walker(Component[WalkerConfig]):
    """Steers an entity with `motion: driven` along straight, level lines.

    It waits for what it would otherwise crush, and passes through whatever is fixed.
    """

    config_type = WalkerConfig
    needs_entity = True
    control_rate_hz = 100.0

    def bind(self, scope: Scope) -> None:
        self._mocap = driven_mocap(scope, "be steered")
        self._obstacles = Obstacles(scope, scope.frame().body) if self.config.waits else None
        waypoints = self.config.waypoints
        self._route = waypoints + (
            waypoints[-2:0:-1] if self.config.route == "back_and_forth" else ()
        )

    def reset(self, state: State) -> None:
        self._next = 0
        self._standing = 0.0

    def control(self, state: State, dt: float) -> None:
        if not self._route:  # Then it keeps whatever velocity it is given.
            return
        twist = state.mocap_twist[self._mocap]
        twist[:] = 0.0
        self._standing -= dt
        if self._standing > 1e-9 or self._next == len(self._route):
            return
        x, y, _ = state.data.mocap_pos[self._mocap].tolist()
        dx, dy = self._route[self._next][0] - x, self._route[self._next][1] - y
        distance = math.hypot(dx, dy)
        if self._obstacles and self._obstacles.block(state, dx, dy, self.config.speed * dt):
            return
        if distance <= self.config.speed * dt:
            self._standing = self.config.pause + dt
            self._next += 1
            if self.config.route != "once":
                self._next %= len(self._route)
        if distance > 1e-9:
            speed = min(self.config.speed, distance / dt)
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
