"""Joints that follow tracks, each by the actuator that it has."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from roqsim.control.joints import Joints
from roqsim.control.motors import Motor
from roqsim.control.setpoints import Setpoints
from roqsim.control.trajectory import Track
from roqsim.core.scope import Scope
from roqsim.core.servos import Servo, servo
from roqsim.physics import custom_data
from roqsim.physics.state import State

# 1/s: how hard a velocity actuator is steered back onto its track.
_CORRECTION = 10.0


@dataclass(frozen=True)
class Axis:
    """A controlled joint. The control is `servo.scale * (command - zero)`.

    With a `motor` its limits hold and gravity is compensated.
    """

    servo: Servo
    qpos: int
    low: float
    high: float
    zero: float = 0.0
    dof: int = -1
    motor: Motor | None = None


def actuators_by_joint(scope: Scope, without: str | None = None) -> dict[str, str]:
    """The name of the actuator of each hinge and slide that has one, other than `without`."""
    joints = Joints(scope)
    names = dict(zip(joints.ids, joints.names, strict=True))
    driven = {name: servo(scope, name).joint for name in scope.ids("actuator") if name != without}
    return {names[joint]: name for name, joint in driven.items() if joint in names}


class Axes(dict[str, Axis]):
    """By the name of the joint."""

    def __init__(self) -> None:
        self._motors: dict[str, Motor] = defaultdict(Motor)
        self._setpoints = Setpoints()

    def bind(self, scope: Scope, actuators: Mapping[str, str]) -> None:
        """`actuators` has the actuator of each joint."""
        self.clear()
        self.update((name, self._axis(scope, name, each)) for name, each in actuators.items())
        self._positioned = {
            name: axis.motor
            for name, axis in self.items()
            if axis.motor and axis.servo.law == "position"
        }
        self._setpoints.bind(list(self._positioned.values()))

    def _axis(self, scope: Scope, name: str, actuator: str) -> Axis:
        model, joint = scope.model, scope.id("joint", name)
        limited, dof = model.jnt_limited[joint], int(model.jnt_dofadr[joint])
        low, high = model.jnt_range[joint].tolist() if limited else (-math.inf, math.inf)
        axis = Axis(servo(scope, actuator), int(model.jnt_qposadr[joint]), low, high, dof=dof)
        tuned = scope.entity.tuned.get(actuator, {}) if scope.entity else {}
        own = custom_data.read(model, model.actuator(scope.id("actuator", actuator)).name, "motor")
        if axis.servo.law == "effort" or not (own or tuned.get("control") == "impedance"):
            return axis
        self._motors[name].bind(scope, actuator, joint)
        # If the user chose a stiffness, an integral term must not cancel the joint's deflection.
        self._motors[name].integral = (
            tuned.keys().isdisjoint(("p", "stiffness")) and tuned.get("control") != "impedance"
        )
        return replace(axis, motor=self._motors[name])

    def reset(self, state: State) -> None:
        for axis in self.values():
            if axis.motor:
                axis.motor.reset(state)
        self._setpoints.reset([state.qpos[self[name].qpos] for name in self._positioned])

    def follow(self, state: State, tracks: Mapping[str, Track], dt: float) -> None:
        """Write the controls for the next `dt` seconds. The track of an effort actuator has efforts."""
        targets, speeds = [], []
        for name, axis in self.items():
            actuator = axis.servo
            command, velocity = tracks[name].sample(dt if name in self._positioned else dt / 2)
            if actuator.law != "effort" and not axis.low <= command <= axis.high:
                command, velocity = min(max(command, axis.low), axis.high), 0.0
            if name in self._positioned:
                targets.append(command)
                speeds.append(velocity)
                continue
            if actuator.law == "velocity":
                command = velocity + _CORRECTION * (command - state.qpos[axis.qpos])
                if motor := axis.motor:
                    load = state.bias_forces()[axis.dof]
                    command = motor.within_limit(command) + motor.slowed_by(load)
            else:
                command += actuator.lag * velocity
            state.ctrl[actuator.ctrl] = actuator.scale * (command - axis.zero)
        self._setpoints.follow(state, targets, speeds, dt)
