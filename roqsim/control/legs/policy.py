"""A learned policy: what it observes, and how its actions move the joints."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from roqsim.control.joints import Joints
from roqsim.control.kinematics import Planar
from roqsim.control.legs.motors import motors_of
from roqsim.control.legs.network import Network
from roqsim.control.legs.trunk import Attitude
from roqsim.core.config import Config, NonNegative, Positive, key
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.physics.state import State

_TRAINING_RATE_HZ = 500
_OF_ACTUATED = "actuated_pos_rel_default", "actuated_vel", "prev_action"


class Term(Config):
    term: Literal[
        "base_lin_vel",
        "base_ang_vel",
        "projected_gravity",
        "command",
        "actuated_pos_rel_default",
        "actuated_vel",
        "prev_action",
        "observed_pos",
        "observed_vel",
        "gait_phase",
        "constant",
    ] = key(..., "What is observed.")
    scale: float | tuple[float, ...] = key(1.0, "One factor, or one for each value.")
    joints: tuple[str, ...] = key((), "Some of the actuated joints; all of them by default.")
    period: Positive = key(0.8, "Of `gait_phase`, s.")
    values: tuple[float, ...] = key((), "Of `constant`.")

    @model_validator(mode="after")
    def _applicable(self) -> Self:
        owners = {"joints": _OF_ACTUATED, "period": ("gait_phase",), "values": ("constant",)}
        for name, terms in owners.items():
            if name in self.model_fields_set and self.term not in terms:
                raise ValueError(f"`{name}` does not apply to {self.term}")
        return self


class PolicyJoints(Config):
    actuated: tuple[str, ...] = key(..., "In the order of the actions.", min_length=1)
    observed: tuple[str, ...] = key((), "Further joints, which it only observes.")


class PolicyControl(Config):
    decimation: int = key(10, "Steps of 2 ms from one action to the next.", ge=1, le=500)
    action_scale: float | tuple[float, ...] = key(..., "A target is the default plus this much.")
    default_angles: tuple[float, ...] = key(..., "The targets of an action of zero, rad.")
    kp: tuple[Positive, ...] = key((), "N m/rad; those of the model's servos by default.")
    kd: tuple[NonNegative, ...] = key((), "N m s/rad; with `kp`.")


class PolicySpec(Config):
    """`NAME.spec.yaml`."""

    version: Literal[1] = key(1, "Version of the format.")
    name: str = key("", "What the policy is called.")
    checkpoint: str = key(..., "The network's file, from this file's folder.")
    joints: PolicyJoints
    control: PolicyControl
    observation: tuple[Term, ...] = key(..., "The network's input, in order.", min_length=1)
    envelope: Any = key(None, "Notes on what it was trained for, which have no effect.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        actuated, control = self.joints.actuated, self.control
        if len(set(actuated)) < len(actuated):
            raise ValueError("`joints.actuated` has a joint twice")
        lists = {"default_angles": control.default_angles, "action_scale": control.action_scale}
        lists |= {"kp": control.kp, "kd": control.kd} if control.kp or control.kd else {}
        for name, values in lists.items():
            if isinstance(values, tuple) and len(values) != len(actuated):
                raise ValueError(
                    f"`control.{name}` has {len(values)} values, for {len(actuated)} joints"
                )
        for term in self.observation:
            if unknown := set(term.joints) - set(actuated):
                raise ValueError(f"{term.term} has {min(unknown)!r}, which is not actuated")
            if isinstance(term.scale, tuple) and len(term.scale) != (size := self.size(term)):
                raise ValueError(f"{term.term} has {size} values, and {len(term.scale)} scales")
        return self

    def size(self, term: Term) -> int:
        if term.term in _OF_ACTUATED:
            return len(term.joints or self.joints.actuated)
        if term.term.startswith("observed"):
            return len(self.joints.observed)
        return {"gait_phase": 2, "constant": len(term.values)}.get(term.term, 3)

    @property
    def inputs(self) -> int:
        return sum(map(self.size, self.observation))


@dataclass(frozen=True, eq=False)
class Policy:
    spec: PolicySpec
    network: Network

    @property
    def rate_hz(self) -> float:
        return _TRAINING_RATE_HZ / self.spec.control.decimation


class PolicyRunner:
    """If the policy states its gains, call `servo` before each physics step."""

    def __init__(self, policy: Policy) -> None:
        self._spec = spec = policy.spec
        self._network = policy.network
        self.has_gains = bool(spec.control.kp)
        self._defaults = np.array(spec.control.default_angles)
        self._action_scale = np.array(spec.control.action_scale)
        self._scales = np.concatenate(
            [np.broadcast_to(term.scale, spec.size(term)) for term in spec.observation]
        )
        self._chosen = [list(map(spec.joints.actuated.index, t.joints)) for t in spec.observation]

    def bind(self, scope: Scope) -> None:
        self._joints = Joints(scope, self._spec.joints.actuated)
        self._observed = Joints(scope, self._spec.joints.observed)
        self._motors = motors_of(scope, self._joints)
        laws = {motor.law for motor in self._motors}
        if "velocity" in laws:
            raise InputError("a policy needs position servos or motors, not velocity servos")
        if "effort" in laws and not self.has_gains:
            raise InputError("the robot's motors take torques, so its policy needs `kp` and `kd`")

    def reset(self) -> None:
        self._memory = self._network.memory
        self._action: list[float] = [0.0] * len(self._defaults)
        self._targets: list[float] = self._defaults.tolist()
        self._time = 0.0

    def run(self, state: State, body: Attitude, command: Planar, dt: float) -> bool:
        """Returns whether the action is finite. If not, the last targets stay."""
        values: list[float] = []
        for term, chosen in zip(self._spec.observation, self._chosen, strict=True):
            whole = self._observe(term, state, body, command)
            values += [whole[index] for index in chosen] if chosen else whole
        self._time += dt
        with np.errstate(all="ignore"):
            observation = (self._scales * values).astype(np.float32)
            action, *memory = self._network.run(observation, self._memory)
        if finite := bool(np.isfinite(action).all()):
            self._action, self._memory = action.ravel().tolist(), memory
            self._targets = (self._defaults + self._action_scale * self._action).tolist()
        if not self.has_gains:
            for motor, target in zip(self._motors, self._targets, strict=True):
                state.ctrl[motor.ctrl] = motor.scale * target
        return finite

    def _observe(
        self, term: Term, state: State, body: Attitude, command: Planar
    ) -> Sequence[float]:
        qpos, qvel = state.qpos, state.qvel
        match term.term:
            case "base_lin_vel":
                return body.to_body(body.velocity)
            case "base_ang_vel":
                return body.to_body(body.spin)
            case "projected_gravity":
                return body.to_body((0.0, 0.0, -1.0))
            case "command":
                return command
            case "actuated_pos_rel_default":
                pairs = zip(self._joints.positions, self._spec.control.default_angles, strict=True)
                return [qpos[index] - default for index, default in pairs]
            case "actuated_vel":
                return [qvel[index] for index in self._joints.velocities]
            case "prev_action":
                return self._action
            case "observed_pos":
                return [qpos[index] for index in self._observed.positions]
            case "observed_vel":
                return [qvel[index] for index in self._observed.velocities]
            case "gait_phase":
                angle = math.tau * self._time / term.period
                return math.sin(angle), math.cos(angle)
            case "constant":
                return term.values

    def servo(self, state: State) -> None:
        """Apply the policy's own gains. A position servo gets the target that gives their torque."""
        qpos, qvel, ctrl = state.qpos, state.qvel, state.ctrl
        joints, control = self._joints, self._spec.control
        gains = zip(self._targets, control.kp, control.kd, strict=True)
        joined = zip(self._motors, joints.positions, joints.velocities, gains, strict=True)
        for (law, index, scale, stiffness, damping), at, dof, (target, kp, kd) in joined:
            torque = kp * (target - qpos[at]) - kd * qvel[dof]
            if law == "position":
                ctrl[index] = scale * (qpos[at] + (torque + damping * qvel[dof]) / stiffness)
            else:
                ctrl[index] = scale * torque
