"""The feedback law of a controller that commands velocities or efforts."""

import math

from roqsim.core.config import Config, NonNegative, key


class Gains(Config):
    p: float = key(0.0, "Command per unit of the position's error.")
    i: float = key(0.0, "Command per unit of that error's integral.")
    d: float = key(0.0, "Command per unit of the velocity's error.")
    ff_velocity_scale: float = key(0.0, "Command per unit of the desired velocity.")
    i_clamp: NonNegative | None = key(None, "Limit on the integral term.")
    u_clamp: NonNegative | None = key(None, "Limit on the sum of the three feedback terms.")


class Pid:
    def __init__(self, gains: Gains) -> None:
        self._gains = gains
        self._integral = 0.0

    def command(self, error: float, rate_error: float, velocity: float, dt: float) -> float:
        """`velocity` is the desired one."""
        gains = self._gains
        self._integral = within(self._integral + gains.i * error * dt, gains.i_clamp)
        feedback = gains.p * error + self._integral + gains.d * rate_error
        return within(feedback, gains.u_clamp) + gains.ff_velocity_scale * velocity


def within(value: float, limit: float | None) -> float:
    return value if limit is None else math.copysign(min(abs(value), limit), value)
