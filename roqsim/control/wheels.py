"""The driven wheels of a base. Their speeds and travel are measured at the rim, in metres."""

import math
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import mujoco

from roqsim.control.motors import Motor, add_velocity_motor
from roqsim.core.assembly import compiled
from roqsim.core.scope import Scope
from roqsim.core.servos import velocity_servo
from roqsim.physics.state import State

# The highest acceleration of a rim, m/s². It is twice what a floor with a friction of 1 can transmit, so
# it does not slow the robot, but it lets the contact solver follow a tyre that starts to slip.
_MAX_ACCELERATION = 20.0
# A command that changes faster than this, m/s², is spread over the physics steps of its tick.
_STEEP = 1.05


class Wheel(NamedTuple):
    """`group` is the wheel's index in the kinematics. `radius` is negative for a reversed joint."""

    joint: str
    actuator: str
    group: int
    radius: float


def add_motors(spec: mujoco.MjSpec, wheels: Sequence[Wheel], effort: float | None) -> None:
    """Give a motor to each wheel that has no actuator, as in a URDF."""
    taken = {name for actuator in spec.actuators for name in (actuator.name, actuator.target)}
    bare = [w for w in wheels if spec.joint(w.joint) and taken.isdisjoint((w.joint, w.actuator))]
    if bare:
        model = compiled(spec)
        for wheel in bare:
            carried = model.body_mass.sum() * wheel.radius**2 / len(wheels)
            inertia = carried + model.joint(wheel.joint).M0[0]
            add_velocity_motor(spec, spec.joint(wheel.joint), wheel.actuator, inertia, effort)


class Wheels:
    """The wheels of a group share one target, and the group's travel and speed are their mean.

    All groups reach their targets together, within `acceleration`, which keeps the path's shape.
    """

    def __init__(self, owner: object, count: int, acceleration: float) -> None:
        self._owner = weakref.ref(owner)  # A cycle would keep a deleted robot's model in memory.
        self._motors = [Motor() for _ in range(count)]
        self._acceleration = min(acceleration or math.inf, _MAX_ACCELERATION)

    def bind(self, scope: Scope, wheels: Sequence[Wheel]) -> None:
        model = scope.model
        mass = float(model.body_subtreemass[scope.frame().body])
        self._group_count = max(wheel.group for wheel in wheels) + 1
        self._driven: list[tuple[Motor, int, float]] = []
        self._angles: list[tuple[int, int, float]] = []
        self._rates: list[tuple[int, int, float]] = []
        for motor, (name, actuator, group, radius) in zip(self._motors, wheels, strict=True):
            joint = scope.id("joint", name)
            velocity_servo(scope, actuator)
            motor.bind(scope, actuator, joint, mass * radius**2 / len(wheels))
            share = radius / sum(wheel.group == group for wheel in wheels)
            self._driven.append((motor, group, radius))
            self._angles.append((int(model.jnt_qposadr[joint]), group, share))
            self._rates.append((int(model.jnt_dofadr[joint]), group, share))
        self._fit_limits(model)

    def _fit_limits(self, model: mujoco.MjModel) -> None:
        self._model = model
        for motor in self._motors:
            motor.fit_limit(model)
        self._can_chatter = any(
            motor.can_chatter(model.opt.timestep) and motor.effort_limit(model) < math.inf
            for motor in self._motors
        )

    def reset(self, state: State) -> None:
        self._speeds = self._before = self.target = (0.0,) * self._group_count
        for motor in self._motors:
            motor.reset(state)

    @property
    def commanded(self) -> Sequence[float]:
        """The speed that each group's motors are holding, on the way to `target`."""
        return self._speeds

    def travel(self, state: State) -> list[float]:
        qpos, sums = state.qpos, [0.0] * self._group_count  # `_sum`, inlined for speed.
        for address, group, share in self._angles:
            sums[group] += qpos[address] * share
        return sums

    def angles(self, state: State) -> list[float]:
        return [state.qpos[address] for address, _, _ in self._angles]

    def travel_for(self, angles: Sequence[float]) -> list[float]:
        """The travel of each group when the wheels have turned by `angles`."""
        terms = [(index, group, share) for index, (_, group, share) in enumerate(self._angles)]
        return self._sum(angles, terms)

    def speeds(self, state: State) -> list[float]:
        return self._sum(state.qvel, self._rates)

    def _sum(self, values: Sequence[float], terms: list[tuple[int, int, float]]) -> list[float]:
        sums = [0.0] * self._group_count
        for address, group, share in terms:
            sums[group] += values[address] * share
        return sums

    def excess(self, speeds: Sequence[float]) -> float:
        """The factor by which these rim speeds exceed a motor's limit, or 1 if they do not."""
        wanted = (abs(speeds[group] / radius) / m.speed_limit for m, group, radius in self._driven)
        return max(1.0, *wanted)

    def run(self, state: State, dt: float, skipped: float) -> bool:
        """Bring the wheels towards `target` for the next `dt`. Returns whether they are steady.

        `skipped` is how long the last speeds were held beyond their own `dt`.
        """
        if state.model is not self._model:  # A fault may have changed an effort limit.
            self._fit_limits(state.model)
        before = speeds = self._speeds
        steep = limited = False
        if speeds != self.target:
            gap = max(abs(to - now) for to, now in zip(self.target, speeds, strict=True))
            share = self._acceleration * dt / gap
            pairs = zip(speeds, self.target, strict=True)
            speeds = tuple(a + (b - a) * share for a, b in pairs) if share < 1 else self.target
            self._speeds, steep = speeds, gap * min(share, 1) > _STEEP * dt
        for motor, group, radius in self._driven:
            if motor.run(state, speeds[group] / radius, dt, skipped):
                limited = True
        if steep:
            self._before, self._elapsed, self._dt = before, 0.0, dt
            state.before_each_step(self._owner(), self._run_for_a_step, dt)
        if steep or (limited and self._can_chatter):
            state.correct_contacts()
        return speeds is before and not limited

    def _run_for_a_step(self, state: State) -> None:
        self._elapsed += state.model.opt.timestep
        share = min(self._elapsed / self._dt, 1.0)
        for motor, group, radius in self._driven:
            before = self._before[group]
            motor.run_for_a_step(state, (before + share * (self._speeds[group] - before)) / radius)
