"""The command interfaces of ros2_control: moving joints by position, velocity or effort.

A joint has one actuator, which serves every interface.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

import mujoco

from roqsim.control.axes import Axes, actuators_by_joint
from roqsim.control.pid import within
from roqsim.control.wheels import Wheel, Wheels
from roqsim.core.scope import Scope
from roqsim.errors import InputError, NotFoundError
from roqsim.physics import custom_data
from roqsim.physics.state import State

Interface = Literal["position", "velocity", "effort"]

_LARGEST_CONTROL = 1e9  # If one control is above 1e10, MuJoCo sets all of them to zero.
_ANY_RADIUS = 0.1  # For a velocity actuator that turns no shape, m.


def _actuators_of(scope: Scope, joints: Iterable[str], interface: Interface) -> dict[str, str]:
    """The actuator of each joint. Raises InputError if one cannot serve the interface."""
    known, found = actuators_by_joint(scope), {}
    for name in joints:
        if name not in known:
            raise NotFoundError("actuated joint", name, known)
        found[name] = known[name]
        biased = scope.model.actuator_biasprm[scope.id("actuator", known[name]), 1:3].any()
        if interface != "effort" and not biased:
            raise InputError(f"the actuator of {name!r} takes efforts, not a {interface}")
    return found


class Positions:
    """Brings each joint along a track, within its limits."""

    def __init__(self, joints: Sequence[str]) -> None:
        self._joints, self._axes = joints, Axes()
        self.reset, self.follow = self._axes.reset, self._axes.follow

    def bind(self, scope: Scope) -> None:
        self._axes.bind(scope, _actuators_of(scope, self._joints, "position"))

    def present(self, state: State) -> tuple[float, ...]:
        return tuple(state.qpos[axis.qpos] for axis in self._axes.values())


class Velocities:
    """Holds each joint at a speed, within its limits. `owner` is the component."""

    def __init__(self, owner: object, joints: Sequence[str]) -> None:
        self._owner, self._joints = owner, joints
        self._axes = Axes()
        self._wheels: Wheels | None = None

    def bind(self, scope: Scope) -> None:
        actuators = _actuators_of(scope, self._joints, "velocity")
        self._axes.bind(scope, actuators)
        spinning = [name for name, axis in self._axes.items() if axis.servo.law == "velocity"]
        self._radii = {name: _radius(scope, name) for name in spinning}
        if spinning:
            self._wheels = self._wheels or Wheels(self._owner, len(spinning), 0.0)
            listed = enumerate(self._radii.items())
            self._wheels.bind(scope, [Wheel(n, actuators[n], i, r) for i, (n, r) in listed])

    def reset(self, state: State) -> None:
        self._axes.reset(state)
        if self._wheels:
            self._wheels.reset(state)

    def run(self, state: State, speeds: Sequence[float], dt: float) -> None:
        rims = []
        for (name, axis), speed in zip(self._axes.items(), speeds, strict=True):
            position, motor, actuator = state.qpos[axis.qpos], axis.motor, axis.servo
            ahead = dt + 2 * actuator.lag  # It slows down before an end stop, as a servo would.
            speed = max((axis.low - position) / ahead, min(speed, (axis.high - position) / ahead))
            speed = motor.within_limit(speed) if motor else speed
            if name in self._radii:
                rims.append(speed * self._radii[name])
            elif motor:
                load = state.bias_forces()[axis.dof]
                motor.move(state, position + speed * dt / 2, speed, dt, load)
            else:
                state.ctrl[actuator.ctrl] += actuator.scale * speed * dt
        if self._wheels:
            self._wheels.target = tuple(rims)
            self._wheels.run(state, dt, 0.0)


def _radius(scope: Scope, joint: str) -> float:
    model = scope.model
    sizes = model.geom_size[model.geom_bodyid == model.jnt_bodyid[scope.id("joint", joint)], 0]
    return float(sizes.max(initial=0.0)) or _ANY_RADIUS


class Efforts:
    """Applies an effort to each joint, up to its limit. The servos are off while `owner` exists."""

    def __init__(self, owner: object, joints: Sequence[str]) -> None:
        self._owner, self._joints = owner, joints

    def bind(self, scope: Scope) -> None:
        model, names = scope.model, _actuators_of(scope, self._joints, "effort").values()
        self._actuators = [scope.id("actuator", name) for name in names]
        self._controls: list[int] = model.actuator_ctrladr[self._actuators].tolist()
        self._gears: list[float] = model.actuator_gear[self._actuators, 0].tolist()
        # A servo of ours comes with a guessed rotor, which would slow the joint's answer to an effort.
        self._rotors = [
            int(model.jnt_dofadr[model.actuator_trnid[actuator, 0]])
            for actuator in self._actuators
            if custom_data.read(model, model.actuator(actuator).name, "motor")
        ]

    def reset(self, state: State) -> None:
        if self._actuators:
            state.adjust(self._owner, self._without_servos)
        self.run(state, [0.0] * len(self._actuators))

    def _without_servos(self, model: mujoco.MjModel) -> None:
        for actuator, control in zip(self._actuators, self._controls, strict=True):
            if model.actuator_biasprm[actuator, 1:3].any():
                model.actuator_ctrllimited[control] = False
            if model.actuator_gainprm[actuator, 0]:  # A motor that has no power stays off.
                model.actuator_gainprm[actuator, 0], model.actuator_biasprm[actuator, :3] = 1.0, 0.0
        model.dof_armature[self._rotors] = 0.0

    def run(self, state: State, efforts: Sequence[float], dt: float = 0.0) -> None:
        for control, gear, effort in zip(self._controls, self._gears, efforts, strict=True):
            state.ctrl[control] = within(effort / gear, _LARGEST_CONTROL)


def moved_by(
    interface: Interface, owner: object, joints: Sequence[str]
) -> Positions | Velocities | Efforts:
    if interface == "position":
        return Positions(joints)
    return Velocities(owner, joints) if interface == "velocity" else Efforts(owner, joints)
