"""A model and its data at one step, as components read and write them."""

import copy
import math
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.geometry import Pose, Twist, add, cross, subtract, vec3
from roqsim.physics import merging, static_geoms
from roqsim.physics.contacts import Contacts

_STALE, _POSES, _VELOCITIES, _FORCES = range(4)
_NO_OFFSET = Pose()
# Simulated seconds for which contacts are still corrected after the last sign that they need it.
_CORRECTED = Fraction(1, 20)

Adjustment = Callable[[mujoco.MjModel], None]


class Frame(NamedTuple):
    """A frame fixed to a body: the body's id and the frame's pose in it."""

    body: int
    offset: Pose = Pose()


class State:
    """The state at `step`.

    `mj_step` leaves derived quantities a step behind `qpos`. Call one of the `update_` methods
    before reading them from `data`; none changes the trajectory, and a repeat costs nothing.
    `qpos`, `qvel` and `ctrl` are views of `data` that index as fast as a list.
    """

    qpos: Any
    qvel: Any
    ctrl: Any

    def __init__(self, model: mujoco.MjModel, timestep: Fraction) -> None:
        self.model = self._compiled = model
        self.adjustments: dict[object, Adjustment] = {}
        self.data = mujoco.MjData(model)
        self.mergeable = merging.mergeable(model)
        self.merged: merging.MergedModel | None = None
        self.timestep = timestep
        self.step = 0
        self.revision = 0
        self._updated = _STALE
        self.qpos = self.data.qpos.data
        self.qvel = self.data.qvel.data
        self.ctrl = self.data.ctrl.data
        self.warnings = self.data.warning.number.data
        # MuJoCo keeps no velocity for mocap bodies. World frame: linear, then angular.
        self.mocap_twist = np.zeros((model.nmocap, 6))
        self.contacts = Contacts(model, self.mocap_twist)
        self.corrected_until = 0
        self.step_tasks: dict[object, tuple[Callable[[State], None], int]] = {}
        self.jump_listeners: dict[object, Callable[[int], None]] = {}
        self._corrected_steps = math.ceil(_CORRECTED / timestep)
        self._bias: tuple[int, list[float]] = -1, []
        self._has_flexes = model.nflex > 0
        self._xpos, self._xquat = self.data.xpos, self.data.xquat
        self._nanoseconds = timestep.numerator * 10**9, timestep.denominator
        self._restart_stepping()

    @property
    def stamp(self) -> int:
        """Simulated time in nanoseconds."""
        numerator, denominator = self._nanoseconds
        return self.step * numerator // denominator

    def stamp_at(self, step: int) -> int:
        numerator, denominator = self._nanoseconds
        return step * numerator // denominator

    def step_at(self, stamp: int) -> int:
        """The last step whose stamp is not later than `stamp`."""
        numerator, denominator = self._nanoseconds
        return ((stamp + 1) * denominator - 1) // numerator

    def changed(self) -> None:
        """Call this after writing to `data`. It marks the derived quantities as out of date."""
        self._updated = _STALE
        self.revision += 1

    def jumped(self, body: int) -> None:
        """Call this after setting a body's pose or velocity. Each jump listener gets its root body."""
        for listener in self.jump_listeners.values():
            listener(int(self.model.body_rootid[body]))
        self.correct_contacts()
        self.changed()

    def correct_contacts(self) -> None:
        """Correct the contacts in the coming steps, because they may slide; see `physics/contacts.py`."""
        self.corrected_until = max(self.corrected_until, self.step + self._corrected_steps)

    def before_each_step(self, owner: object, task: "Callable[[State], None]", dt: float) -> None:
        """Call `task` before every physics step of the next `dt` seconds. An owner has one task."""
        self.step_tasks[owner] = task, self.step + round(dt / self.model.opt.timestep)

    def rewind(self) -> None:
        """Set the time to zero, and keep the rest of the state."""
        self.step, self.data.time = 0, 0.0
        self._restart_stepping()

    def _restart_stepping(self) -> None:
        self.corrected_until = sys.maxsize if self.contacts.always else 0
        self.step_tasks.clear()

    def adjust(self, owner: object, adjustment: Adjustment | None) -> None:
        """Set or remove `owner`'s change to the model's values. The change survives recompilation.

        Snapshots share the model, so the changes are made to a copy that takes its place.
        """
        if adjustment:
            self.adjustments[owner] = adjustment
        else:
            self.adjustments.pop(owner, None)
        self._switch_to(self.model_without(None))
        static_geoms.place_again(self.model, self.data)
        self.changed()

    def _switch_to(self, model: mujoco.MjModel) -> None:
        if model is not self.model:
            if self.merged:
                self.merged.release()
            self.model, self.mergeable, self.merged = model, merging.mergeable(model), None

    def physics_model(self) -> mujoco.MjModel:
        """The model with which to step and to find contacts now; see `physics/merging.py`."""
        if self.mergeable is None:
            return self.model
        if self.merged is None:
            self.merged = merging.MergedModel(self.model, self.data, self.mergeable)
        return self.merged.for_contacts()

    def model_without(self, owner: object) -> mujoco.MjModel:
        """The model with every adjustment but `owner`'s."""
        adjustments = [adjust for who, adjust in self.adjustments.items() if who is not owner]
        model = copy.copy(self._compiled) if adjustments else self._compiled
        for adjust in adjustments:
            adjust(model)
        return model

    def reset(self) -> None:
        """Return to the model's reference state, and keep the time."""
        self.adjustments.clear()
        self._switch_to(self._compiled)
        time = self.data.time
        mujoco.mj_resetData(self.model, self.data)
        self.data.time = time
        self.mocap_twist[:] = 0.0
        self._restart_stepping()
        self.changed()

    def update_poses(self) -> None:
        if self._updated < _POSES:
            mujoco.mj_kinematics(self.merged.for_poses() if self.merged else self.model, self.data)
            self._updated = _POSES

    def update_velocities(self) -> None:
        if self._updated < _VELOCITIES:
            self.update_poses()
            model = self.merged.for_poses() if self.merged else self.model
            mujoco.mj_comPos(model, self.data)
            mujoco.mj_comVel(model, self.data)
            self._updated = _VELOCITIES

    def update_contacts(self) -> None:
        """Find which geoms touch, without the forces. It costs a third of `update_forces`."""
        if self._has_flexes:
            self.update_forces()
        elif self._updated < _FORCES:
            self.update_poses()
            mujoco.mj_collision(self.physics_model(), self.data)

    def update_forces(self) -> None:
        """Compute contacts, forces and accelerations. It costs about as much as a step."""
        if self._updated < _FORCES:
            self.contacts.forward(self.physics_model(), self.data)
            mujoco.mj_rnePostConstraint(self.model, self.data)
            self._updated = _FORCES

    def bias_forces(self) -> list[float]:
        """The force that each degree of freedom needs against gravity and centrifugal forces.

        The part that the model's own `gravcomp` provides is left out.
        """
        if self._bias[0] != self.revision:
            self.update_velocities()
            model, data = self.merged.for_poses() if self.merged else self.model, self.data
            forces = np.empty(model.nv)
            mujoco.mj_rne(model, data, 0, forces)
            if model.flg_gravcomp:
                mujoco.mj_passive(model, data)
                forces -= data.qfrc_gravcomp
            self._bias = self.revision, forces.tolist()
        return self._bias[1]

    def joint_efforts(self) -> NDArray[np.float64]:
        """What the actuators apply to each degree of freedom over the next step.

        MuJoCo's `qfrc_actuator` holds the forces at the start of the step, but `discrete` applies
        those at its end. For a stiff servo the two differ by as much as the force itself.
        """
        self.update_forces()
        model, data = self.model, self.data
        efforts: NDArray[np.float64] = data.qfrc_actuator.copy()
        if model.opt.integrator == mujoco.mjtIntegrator.mjINT_DISCRETE:
            step, inertial = model.opt.timestep, np.empty(model.nv)
            mujoco.mj_mulM(model, data, inertial, data.qacc)
            stiffness = model.jnt_stiffness[model.dof_jntid]
            end_velocity = data.qvel + step * data.qacc
            passive = step * (model.dof_damping * data.qacc + stiffness * end_velocity)
            balance = inertial + passive - data.qfrc_smooth - data.qfrc_constraint
            actuated = data.moment_colind[: data.moment_rownnz.sum()]
            efforts[actuated] += balance[actuated]
        return efforts

    def body_pose(self, body: int) -> Pose:
        self.update_poses()
        return Pose(tuple(self._xpos[body].tolist()), tuple(self._xquat[body].tolist()))

    def pose(self, frame: Frame) -> Pose:
        pose = self.body_pose(frame.body)
        return pose if frame.offset == _NO_OFFSET else pose @ frame.offset

    def twist(self, frame: Frame) -> Twist:
        """The velocity of the frame's origin, in world axes."""
        self.update_velocities()
        point = self.pose(frame).position
        linear, angular = self._spatial(mujoco.mj_objectVelocity, frame.body)
        linear = add(linear, cross(angular, subtract(point, self.body_pose(frame.body).position)))
        mocap = self.model.body_mocapid[self.model.body_rootid[frame.body]]
        if mocap >= 0:
            carried, spin = vec3(self.mocap_twist[mocap, :3]), vec3(self.mocap_twist[mocap, 3:])
            lever = subtract(point, vec3(self.data.mocap_pos[mocap]))
            return Twist(add(add(linear, carried), cross(spin, lever)), add(angular, spin))
        return Twist(linear, angular)

    def proper_acceleration(self, frame: Frame) -> Twist:
        """What an accelerometer at the frame's origin feels, in world axes: +g on z at rest."""
        self.update_forces()
        if self.model.body_treeid[frame.body] < 0:
            return Twist(vec3(-self.model.opt.gravity))
        lever = subtract(self.pose(frame).position, self.body_pose(frame.body).position)
        spin = self._spatial(mujoco.mj_objectVelocity, frame.body).angular
        linear, angular = self._spatial(mujoco.mj_objectAcceleration, frame.body)
        return Twist(
            add(add(linear, cross(angular, lever)), cross(spin, cross(spin, lever))), angular
        )

    def _spatial(self, function: Any, body: int) -> Twist:
        result = np.empty(6)
        function(self.model, self.data, mujoco.mjtObj.mjOBJ_XBODY, body, result, 0)
        wx, wy, wz, x, y, z = result.tolist()
        return Twist((x, y, z), (wx, wy, wz))
