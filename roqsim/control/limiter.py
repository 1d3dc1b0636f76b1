"""Limits on the velocity of one axis of a base, and on how fast it changes."""

import math

from roqsim.core.config import Config, Positive, key


class AxisLimits(Config):
    """In metres or radians, and seconds. A key with no default sets no limit when it is left out."""

    min_velocity: float | None = key(
        None, "Limit in reverse; minus the forward one by default.", le=0
    )
    max_acceleration: Positive | None = key(None, "Limit when speeding up forward.")
    max_deceleration: Positive | None = key(None, "Limit when braking from forward motion.")
    max_acceleration_reverse: Positive | None = key(
        None, "The same in reverse; as forward by default."
    )
    max_deceleration_reverse: Positive | None = key(
        None, "The same in reverse; as forward by default."
    )
    max_jerk: Positive | None = key(None, "Limit on the change of acceleration per second.")


class Limiter:
    """`velocity` follows its target as fast as the limits allow, and never passes it.

    A limiter that `eases` takes time to reach a target.
    """

    def __init__(self, max_velocity: float, limits: AxisLimits) -> None:
        self.highest = max_velocity
        self.lowest = -max_velocity if limits.min_velocity is None else limits.min_velocity
        self.acceleration = limits.max_acceleration or math.inf
        self.deceleration = limits.max_deceleration or math.inf
        self._acceleration_reverse = limits.max_acceleration_reverse or self.acceleration
        self._deceleration_reverse = limits.max_deceleration_reverse or self.deceleration
        self._jerk = limits.max_jerk
        self.eases = min(self._acceleration_reverse, self._deceleration_reverse) < math.inf
        self.eases |= bool(limits.max_jerk)
        self.reset()

    def reset(self) -> None:
        self.velocity = self._rate = 0.0

    def clamp(self, velocity: float) -> float:
        return max(self.lowest, min(velocity, self.highest))

    def step(self, target: float, dt: float) -> float:
        """The velocity for the next `dt` seconds. `target` must be within the limits."""
        velocity = self.velocity
        change = self._reachable(target, dt) - velocity
        if jerk := self._jerk:
            gap, most = target - velocity, jerk * dt
            # The highest acceleration that the jerk limit can bring back to zero at the target.
            easing = math.sqrt(most * most / 4 + 2 * jerk * abs(gap)) - most / 2
            rate = math.copysign(min(abs(change) / dt, easing), gap)
            change = max(self._rate - most, min(rate, self._rate + most)) * dt
        self._rate = change / dt
        arrived = abs(velocity + change - target) < 1e-9
        self.velocity = target if arrived else self.clamp(velocity + change)
        if arrived:
            self._rate = 0.0
        return self.velocity

    def _reachable(self, target: float, dt: float) -> float:
        """The nearest velocity to `target` that the limits on acceleration allow after `dt`."""
        velocity = self.velocity
        if target > velocity:
            slowing, speeding = self._deceleration_reverse, self.acceleration
        else:
            slowing, speeding = self.deceleration, self._acceleration_reverse
        direction = math.copysign(1.0, target - velocity)
        to_rest = max(0.0, -direction * velocity)
        if to_rest > slowing * dt:
            reach = slowing * dt
        else:
            left = dt - to_rest / slowing
            reach = to_rest + (speeding * left if left > 0 else 0.0)
        return target if abs(target - velocity) <= reach else velocity + direction * reach
