"""A motor: one of MuJoCo's servos, with the limits and the integral action of a real motor.

MuJoCo's servo gives a force in proportion to its error, up to the effort limit, so it would creep under
a steady load. The motor estimates that load from the travel that the joint has lost, and raises the
command to match.
"""

import math
from typing import Any

import mujoco

from roqsim.core.scope import Scope
from roqsim.core.servos import Servo, servo
from roqsim.physics import custom_data
from roqsim.physics.state import State

# The time in which a wheel's motor corrects a speed error under the robot's inertia, s.
_WHEEL_RESPONSE = 0.002
# The natural frequency of a position servo in rad/s, and its damping ratio.
_FREQUENCY, _DAMPING_RATIO = 40.0, 1.25
# Robot files leave out the inertia of a joint's motor and gears. It is estimated as the inertia that full
# effort accelerates at this rate, and is kept within these bounds, in kg m² or kg.
_ROTOR_ACCELERATION = {mujoco.mjtJoint.mjJNT_HINGE: 150.0, mujoco.mjtJoint.mjJNT_SLIDE: 15.0}
_ARMATURES = 1e-3, 2.0
# The rate of the integral action times the servo's response time. A speed overshoots by this share.
_OVERSHOOT = 0.02
_FASTEST_INTEGRAL = 10.0  # 1/s
# With no effort limit, the load is estimated up to what would accelerate the joint at this rate.
_HEAVIEST_LOAD = 1000.0
# The share of its spare effort that a joint counts on for braking.
_BRAKING = 0.6
# Shares of the effort limit. A servo whose force and damping exceed both needs `physics/saturation.py`.
_NEAR_LIMIT, _MOVING = 0.6, 0.1


def add_velocity_motor(
    spec: mujoco.MjSpec, joint: Any, name: str, inertia: float, effort: float | None = None
) -> None:
    """`inertia` is all that the joint moves. The lower of `effort` and the joint's own limit applies."""
    # The gain is also high enough that the joint's damping and friction leave little error.
    gain = max(inertia / _WHEEL_RESPONSE, 100 * joint.damping[0], 20 * joint.frictionloss)
    actuator = _add(spec, joint, name, effort)
    actuator.set_to_velocity(gain)
    if limit := spec.numeric(f"{joint.name}:speed_limit"):
        actuator.ctrlrange = -limit.data[0], limit.data[0]


def add_position_motor(spec: mujoco.MjSpec, joint: Any, inertia: float, carried: float) -> None:
    """Add a servo with the joint's name. `inertia` is that of its links, and `carried` any other."""
    effort = joint.actfrcrange[1]
    add_rotor(joint)
    # The gain is also high enough that the joint's damping, friction and spring leave little error.
    needed = max(20 * joint.damping[0], 500 * joint.frictionloss, 20 * joint.stiffness[0])
    gain = max((inertia + joint.armature + carried) * _FREQUENCY**2, needed)
    damping = 2 * _DAMPING_RATIO * gain / _FREQUENCY
    joint.armature = max(joint.armature, damping * _WHEEL_RESPONSE - inertia)  # See `can_chatter`.
    actuator = _add(spec, joint, joint.name, None)
    actuator.set_to_position(kp=gain, kv=damping)
    if joint.range.any():  # To hold a load at a limit, the command must lie beyond it.
        beyond = min(effort / gain or math.inf, 0.1)
        actuator.ctrlrange = joint.range[0] - beyond, joint.range[1] + beyond


def add_rotor(joint: Any) -> None:
    """Give a joint the inertia of its motor and gears."""
    armature = joint.actfrcrange[1] / _ROTOR_ACCELERATION[joint.type] or 0.1
    joint.armature = min(max(armature, _ARMATURES[0]), _ARMATURES[1])


def _add(spec: mujoco.MjSpec, joint: Any, name: str, effort: float | None) -> Any:
    """The joint's effort limit moves to the actuator, where a world or a fault can change it."""
    actuator = spec.add_actuator(name=name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    if limits := [limit for limit in (effort, joint.actfrcrange[1]) if limit]:
        actuator.forcerange = -min(limits), min(limits)
    joint.actfrcrange, joint.actfrclimited = (0.0, 0.0), mujoco.mjtLimited.mjLIMITED_AUTO
    custom_data.write(spec, name, "motor", [1.0])
    return actuator


class Motor:
    """A velocity or position servo on a hinge or a slide. Speeds are those of the joint.

    `trim` is the estimated load, expressed as the speed that the servo would lose to it. A position
    servo compensates for it only if `integral` is set.
    """

    def __init__(self) -> None:
        self.trim = self._speed = self._expected = 0.0
        self.integral = True

    def bind(self, scope: Scope, name: str, joint: int, carried: float = 0.0) -> None:
        """`carried` is inertia that the joint moves besides its own links', as a wheel does."""
        model, actuator = scope.model, scope.id("actuator", name)
        self.servo: Servo = servo(scope, name)
        self._actuator, self._ctrl, self._scale = actuator, self.servo.ctrl, self.servo.scale
        self._position, self.dof = int(model.jnt_qposadr[joint]), int(model.jnt_dofadr[joint])
        self._own_inertia = float(model.dof_M0[self.dof])
        self._inertia = self._own_inertia + carried
        gear = float(model.actuator_gear[actuator, 0]) or 1.0
        self._gain = max(-float(model.actuator_biasprm[actuator, 2]) * gear * gear, 1e-9)
        self._stiffness = -float(model.actuator_biasprm[actuator, 1]) * gear * gear
        self._rate = min(_OVERSHOOT / (self._inertia / self._gain), _FASTEST_INTEGRAL)
        self.fit_limit(model)
        self.speed_limit = min(
            custom_data.read(model, model.joint(joint).name, "speed_limit"), default=math.inf
        )
        if self.servo.law == "velocity" and model.actuator_ctrllimited[self._ctrl]:
            fastest = float(abs(model.actuator_ctrlrange[self._ctrl]).max()) / abs(self._scale)
            self.speed_limit = min(self.speed_limit, fastest)

    def fit_limit(self, model: mujoco.MjModel) -> None:
        """Keep the estimated load within the effort limit that `model` has."""
        heaviest = min(self.effort_limit(model), _HEAVIEST_LOAD * self._inertia)
        self._model, self._largest_trim = model, heaviest / self._gain
        self.trim = max(-self._largest_trim, min(self.trim, self._largest_trim))

    def effort_limit(self, model: mujoco.MjModel) -> float:
        """The limit at the joint. A fault can change it while the world runs."""
        actuator, joint, limit = self._actuator, model.dof_jntid[self.dof], math.inf
        if model.actuator_forcelimited[actuator]:
            limit = abs(
                model.actuator_forcerange[actuator] * model.actuator_gear[actuator, 0]
            ).max()
        if model.jnt_actfrclimited[joint]:
            limit = min(limit, abs(model.jnt_actfrcrange[joint]).max())
        return float(limit)

    def can_chatter(self, timestep: float) -> bool:
        """Whether one step at full effort can take the free joint from one limit to the other."""
        return self._gain * timestep > 2 * self._own_inertia

    def within_limit(self, speed: float) -> float:
        return max(-self.speed_limit, min(speed, self.speed_limit))

    def slowed_by(self, load: float) -> float:
        """The speed that the servo loses under a load."""
        return load / self._gain

    def reset(self, state: State) -> None:
        self.trim = self._speed = 0.0
        self._expected = state.qpos[self._position]

    def run(self, state: State, speed: float, dt: float, skipped: float) -> bool:
        """Have a velocity servo hold `speed` for `dt`. Returns whether it was at its effort limit.

        `skipped` is how long the last speed was held beyond its own `dt`. After a fault has changed the
        model, call `fit_limit` first.
        """
        position, trim, largest = state.qpos[self._position], self.trim, self._largest_trim
        shortfall = self._expected + self._speed * skipped - position
        within = -largest < shortfall / (dt + skipped) + trim < largest
        if within:
            self.trim = trim = trim + self._rate * shortfall
        self._expected, self._speed = position + speed * dt, speed
        state.ctrl[self._ctrl] = self._scale * (speed + trim)
        return not within

    def run_for_a_step(self, state: State, speed: float) -> None:
        """Hold another speed for one physics step, within the time that `run` was given."""
        self._expected += (speed - self._speed) * state.model.opt.timestep
        state.ctrl[self._ctrl] = self._scale * (speed + self.trim)

    def move(self, state: State, target: float, speed: float, dt: float, load: float) -> None:
        """Have a position servo follow `target`, its position in the middle of the next `dt` seconds.

        `load` is a force that the joint is known to need, such as that against gravity.
        """
        if state.model is not self._model:
            self.fit_limit(state.model)
        position, lag = state.qpos[self._position], self.servo.lag
        # The servo's force is zero at the speed that closes its error in `lag`.
        horizon = lag + dt / 2
        effort = self.effort_limit(state.model)
        spare = max(effort - abs(load), 0.0)
        error = target - speed * dt / 2 - position
        stoppable = math.sqrt(2 * _BRAKING * spare * abs(error) / self._inertia) if error else 0.0
        error = math.copysign(
            min(abs(error), max(stoppable * horizon, lag * self._largest_trim)), error
        )
        reach = self.speed_limit * horizon
        lead = max(-reach, min(error + speed * horizon, reach))
        if self.integral and lag and dt:
            shortfall = (self._expected - position) * horizon / lag
            if abs(shortfall / dt + self.trim) < self._largest_trim:
                self.trim += self._rate * shortfall
            self._expected = position + lead / horizon * dt
        command = position + lead + lag * self.trim + load / self._stiffness
        state.ctrl[self._ctrl] = self._scale * command
        damping = self._gain * state.qvel[self.dof]
        force = self._stiffness * (command - position) - damping
        if abs(force) > _NEAR_LIMIT * effort and abs(damping) > _MOVING * effort:
            state.correct_contacts()
