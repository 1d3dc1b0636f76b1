"""The position servos of a base's steering joints."""

import math
from collections.abc import Sequence

import mujoco

from roqsim.control.motors import Motor, add_position_motor
from roqsim.control.steering.layout import Layout
from roqsim.core.scope import Scope
from roqsim.core.servos import Servo, servo
from roqsim.errors import InputError
from roqsim.physics import custom_data
from roqsim.physics.state import State

_ACCELERATING = 0.4  # The share of a servo's effort that may go into accelerating its joint.


def actuator_of(scope: Scope, joint: str) -> str | None:
    """The name of the actuator that is on a joint."""
    wanted = scope.id("joint", joint)
    return next((n for n in scope.ids("actuator") if servo(scope, n).joint == wanted), None)


def acceleration_limit(scope: Scope, joint: str) -> float:
    """What the joint's servo can follow. A harder move would saturate it, and overshoot."""
    if not (name := actuator_of(scope, joint)):
        return math.inf
    motor = Motor()
    motor.bind(scope, name, scope.id("joint", joint))
    return _ACCELERATING * motor.effort_limit(scope.model) / float(scope.model.dof_M0[motor.dof])


def add_servos(spec: mujoco.MjSpec, scope: Scope, layout: Layout) -> None:
    """Give a servo to each steering joint that has no actuator. `scope` is that of the compiled spec."""
    model, radius = scope.model, max(abs(traction.radius) for traction in layout.traction)
    for name in layout.inputs:
        joint = spec.joint(name)
        if not actuator_of(scope, name):  # Steering bears the whole robot.
            lever = 1.0 if joint.type == mujoco.mjtJoint.mjJNT_SLIDE else 2 * radius
            carried = model.body_mass.sum() * lever**2
            add_position_motor(spec, joint, float(model.joint(name).M0[0]), carried)
        custom_data.write(spec, name, "steering", [1.0])


class SteeringServos:
    """A servo that the drive added makes up for its load. One of the model's own acts as it is tuned."""

    def __init__(self, joints: Sequence[str]) -> None:
        self._motors = {joint: Motor() for joint in joints}

    def bind(self, scope: Scope, joints: Sequence[str]) -> None:
        self._servos: list[tuple[Servo, Motor | None]] = []
        for joint in joints:
            name = actuator_of(scope, joint)
            if name is None or (found := servo(scope, name)).law != "position":
                raise InputError(
                    f"the actuator of the steering joint {joint!r} must control position"
                )
            motor, full_name = None, scope.model.actuator(scope.id("actuator", name)).name
            if custom_data.read(scope.model, full_name, "motor"):
                motor = self._motors[joint]
                motor.bind(scope, name, found.joint)
            self._servos.append((found, motor))

    def reset(self, state: State) -> None:
        for _, motor in self._servos:
            if motor:
                motor.reset(state)

    def move(self, state: State, start: Sequence[float], end: Sequence[float], dt: float) -> None:
        """Take the joints from `start` to `end` in the next `dt` seconds. Further positions are ignored."""
        for (found, motor), before, after in zip(self._servos, start, end, strict=False):
            middle, speed = (before + after) / 2, (after - before) / dt
            if motor:
                motor.move(state, middle, speed, dt, 0.0)
            else:
                state.ctrl[found.ctrl] = found.scale * (middle + found.lag * speed)
