"""Corrections to MuJoCo's contacts.

MuJoCo's contacts are right while they stick and their surfaces are plain. Four cases need a
correction between the stages of a step:

- A contact that slides. MuJoCo's convex model pushes its bodies apart in proportion to the slip, so
  a spinning or skidding tyre hops. Taking that term out again (De Saxcé's correction) leaves
  Coulomb's law.
- Friction that has a direction, as on the rollers of a mecanum wheel.
- A driven body. MuJoCo takes a mocap body to be at rest, so it would carry nothing.
- A base that has traction but no wheels. Its underside acts as a belt that runs at its command.

A corrected step also keeps servos to their limits; see `physics/saturation.py`. It costs as much as
several plain steps, so the stepper takes one only if `needed` says so.
"""

from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from roqsim.geometry import Vec3, cross, vec3
from roqsim.physics import custom_data
from roqsim.physics.saturation import Saturation

Array = NDArray[np.float64]

_STICKING = int(mujoco.mjtConstraintState.mjCNSTRSTATE_QUADRATIC)
_SLIDING = int(mujoco.mjtConstraintState.mjCNSTRSTATE_CONE)
_INTEGRATOR = mujoco.mjtIntegrator
_OBJECT = mujoco.mjtObj
# Slip times friction, m/s. Below this, sliding lifts a body by less than it sinks in, which is harmless.
_SLOWEST_SLIP = 0.002
_NO_FRICTION = 1e-5  # The least that MuJoCo takes.
# The least cosine between a base's vertical and the normal of a contact that it stands on.
_UPRIGHT = 0.7
# The correction of a sliding contact is refined until it changes by less than this, m/s². The first value
# is for a step, which starts from the last step's slip; the second is for a start from nothing. An error
# of 0.3 m/s² would lift a tyre off the floor.
_IN_A_STEP, _FROM_NOTHING = 0.03, 0.01
_REFINEMENTS = 12


class _Direction(NamedTuple):
    """The most friction that a geom has along the z axis of `site`, and across it."""

    site: int
    along: float
    across: float


class _Traction(NamedTuple):
    """The controls of the three `actuators` are the commanded velocity of `body`."""

    body: int
    actuators: slice


def direct_friction(
    spec: mujoco.MjSpec, geom: str, body: Any, direction: ArrayLike, along: float, across: float
) -> None:
    """Limit a geom's friction along a direction that is fixed in `body`, and across it."""
    turn = np.empty(4)
    mujoco.mju_quatZ2Vec(turn, np.array(direction, np.float64))
    body.add_site(name=f"{geom}:friction", quat=turn, group=5)
    custom_data.write(spec, geom, "friction", [max(mu, _NO_FRICTION) for mu in (along, across)])


class Contacts:
    """The corrections for one compiled model, and for copies of it whose values a fault changes."""

    def __init__(self, model: mujoco.MjModel, mocap_twist: Array) -> None:
        self._mocap_twist, self._at_rest = mocap_twist, bytearray(mocap_twist.nbytes)
        self._twist_bytes = mocap_twist.ravel().data
        self._saturation = Saturation(model)
        self._root = model.body_rootid[model.geom_bodyid]
        self._mocap = np.append(model.body_mocapid[self._root], -1)  # A flex is geom -1.
        self._directions: dict[int, _Direction] = {}
        for name in custom_data.elements(model, "friction"):
            geom = mujoco.mj_name2id(model, _OBJECT.mjOBJ_GEOM, name)
            site = mujoco.mj_name2id(model, _OBJECT.mjOBJ_SITE, f"{name}:friction")
            if min(geom, site) >= 0:
                along, across = custom_data.read(model, name, "friction")
                self._directions[geom] = _Direction(site, along, across)
        self._tractions: dict[int, _Traction] = {}
        for name in custom_data.elements(model, "traction"):
            first = mujoco.mj_name2id(model, _OBJECT.mjOBJ_ACTUATOR, name)
            if 0 <= first <= model.nactuator - 3:
                body = int(model.site_bodyid[model.actuator_trnid[first, 0]])
                geoms = np.flatnonzero(self._root == model.body_rootid[body]).tolist()
                self._tractions |= dict.fromkeys(geoms, _Traction(body, slice(first, first + 3)))
        option = model.opt
        self.always = bool(self._directions or self._tractions)
        self._elliptic = option.cone == mujoco.mjtCone.mjCONE_ELLIPTIC
        # Runge-Kutta cannot be split into stages, so a corrected step uses Euler's method instead.
        self._coulomb = self._elliptic and option.integrator != _INTEGRATOR.mjINT_RK4
        implicit = option.integrator in (_INTEGRATOR.mjINT_IMPLICIT, _INTEGRATOR.mjINT_IMPLICITFAST)
        self._integrate = mujoco.mj_implicit if implicit else mujoco.mj_Euler
        self._implicit_step = option.timestep * (option.integrator == _INTEGRATOR.mjINT_DISCRETE)

    def needed(self, data: mujoco.MjData) -> bool:
        """Whether the contacts of the step that `data` has just taken call for a correction."""
        if _SLIDING in data.efc_state.tobytes() and self._coulomb:
            rows, friction = _with_friction(data)
            fast = _tangential(data.efc_vel, rows, friction) > _SLOWEST_SLIP
            if (fast & (data.efc_state[rows] != _STICKING)).any():
                return True
        # Comparing bytes is far quicker than `any`.
        if not self._at_rest or self._at_rest == self._twist_bytes:
            return False
        return len(self._on_driven_bodies(data)) > 0

    def step(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """A corrected `mj_step`. The last step's acceleration predicts the slip."""
        mujoco.mj_checkPos(model, data)
        mujoco.mj_checkVel(model, data)
        self._solve(model, data, _IN_A_STEP)
        mujoco.mj_checkAcc(model, data)
        self._integrate(model, data)

    def forward(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """A corrected `mj_forward`. It uses no warm start, so a recording gives the same forces."""
        warm_start = data.qacc_warmstart
        kept = warm_start.copy()
        warm_start[:] = 0.0
        self._solve(model, data, _FROM_NOTHING)
        warm_start[:] = kept

    def _solve(self, model: mujoco.MjModel, data: mujoco.MjData, tolerance: float) -> None:
        if self.always:
            mujoco.mj_fwdPosition(model, data)
            self._set_friction(model, data)
            mujoco.mj_makeConstraint(model, data)
            mujoco.mj_island(model, data)
            mujoco.mj_projectConstraint(model, data)
            mujoco.mj_sensorPos(model, data)
            mujoco.mj_forwardSkip(model, data, mujoco.mjtStage.mjSTAGE_POS, 0)
        else:
            mujoco.mj_forward(model, data)
        solved_again = self._correct(model, data, tolerance)

        def from_actuators() -> None:
            mujoco.mj_forwardSkip(model, data, mujoco.mjtStage.mjSTAGE_VEL, 1)
            self._correct(model, data, tolerance)

        if self._saturation.model is not model:  # A fault has changed the model.
            self._saturation = Saturation(model)
        solved_again |= self._saturation.settle(data, from_actuators)
        if solved_again and model.nsensor:
            mujoco.mj_sensorAcc(model, data)

    def _correct(self, model: mujoco.MjModel, data: mujoco.MjData, tolerance: float) -> bool:
        """Apply the corrections. Returns whether the contacts were solved again."""
        if solved_again := self._move_surfaces(model, data):
            mujoco.mj_fwdConstraint(model, data)
        if self._coulomb and _SLIDING in data.efc_state.tobytes():
            solved_again |= _remove_lift(model, data, tolerance)
        return solved_again

    def _set_friction(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """Turn each contact's first tangent into its geom's direction, and limit traction."""
        contacts = data.contact
        frames, frictions = contacts.frame, contacts.friction
        for index, (first, second) in enumerate(contacts.geom.tolist()):
            if direction := self._directions.get(first) or self._directions.get(second):
                normal = vec3(frames[index, :3].tolist())
                across = cross(normal, vec3(data.site_xmat[direction.site, 2::3].tolist()))
                if (length := sum(value * value for value in across) ** 0.5) > 1e-6:
                    across = vec3(value / length for value in across)
                    along = cross(across, normal)
                    most = frictions[index, 0]
                    limits = min(most, direction.along), min(most, direction.across)
                    if limits[0] >= limits[1]:  # MuJoCo scales the whole cone by the first.
                        frames[index, 3:], frictions[index, :2] = along + across, limits
                    else:
                        frames[index, 3:] = across + cross(normal, across)
                        frictions[index, :2] = limits[::-1]
            elif traction := self._traction(data, index, first, second):
                limited = model.actuator_forcelimited[traction.actuators].astype(bool)
                if limited.any():  # Only a fault sets a limit.
                    force = model.actuator_forcerange[traction.actuators][limited, 1].min()
                    weight = model.body_subtreemass[traction.body] * -model.opt.gravity[2]
                    most = max(force / (weight or 1.0), _NO_FRICTION)
                    frictions[index, :2] = np.minimum(frictions[index, :2], most)

    def _traction(self, data: mujoco.MjData, index: int, *geoms: int) -> _Traction | None:
        """The traction of the base that stands on this contact, if there is one."""
        first, second = map(self._tractions.get, geoms)
        if first == second:
            return None
        normal = data.contact.frame[index, :3]
        for traction, sign in ((first, -1), (second, 1)):
            if traction and sign * normal.dot(data.xmat[traction.body, 2::3]) > _UPRIGHT:
                return traction
        return None

    def _on_driven_bodies(self, data: mujoco.MjData) -> NDArray[np.intp]:
        """The contacts with a mocap body that moves."""
        if self._at_rest == self._twist_bytes:
            return np.empty(0, np.intp)
        moving = np.append(self._mocap_twist.any(axis=1), False)
        return np.flatnonzero(moving[self._mocap[data.contact.geom]].any(axis=1))

    def _move_surfaces(self, model: mujoco.MjModel, data: mujoco.MjData) -> bool:
        """Add the surface velocities that MuJoCo does not know. Returns whether there were any."""
        if not (self._tractions or self._mocap_twist.size):
            return False
        contacts, moved = data.contact, False
        for index in self._on_driven_bodies(data):
            for geom, sign in zip(contacts.geom[index], (-1, 1), strict=True):
                if (mocap := self._mocap[geom]) >= 0:
                    lever = contacts.pos[index] - data.mocap_pos[mocap]
                    velocity = _velocity_at(self._mocap_twist[mocap], vec3(lever))
                    spin = self._mocap_twist[mocap, 3:]
                    moved |= self._add_velocity(data, index, sign * velocity, sign * spin)
        for index, geoms in enumerate(contacts.geom.tolist() if self._tractions else ()):
            if traction := self._traction(data, index, *geoms):
                forward, left, turn = data.ctrl[model.actuator_ctrladr[traction.actuators]]
                site = model.actuator_trnid[traction.actuators.start, 0]
                axes = data.site_xmat[site].reshape(3, 3)
                x, y, _ = (contacts.pos[index] - data.site_xpos[site]) @ axes
                belt = axes @ (turn * y - forward, -turn * x - left, 0.0)
                sign = 1 if self._tractions.get(geoms[1]) == traction else -1
                normal = contacts.frame[index, :3]
                belt -= normal * belt.dot(normal)
                moved |= self._add_velocity(data, index, sign * belt, -sign * turn * axes[:, 2])
        return moved

    def _add_velocity(self, data: mujoco.MjData, index: int, velocity: Array, spin: Array) -> bool:
        """Add to the velocity of a contact's second surface relative to its first, in world axes."""
        contact = data.contact[index]
        if (row := contact.efc_address) < 0:
            return False
        frame, size = contact.frame.reshape(3, 3), contact.dim
        speeds = (frame @ velocity).tolist()
        speeds = (speeds + (frame @ spin).tolist() if size > 3 else speeds)[:size]
        if size > 1 and not self._elliptic:  # The rows are the edges of a pyramid.
            slips = contact.friction[: size - 1] * speeds[1:]
            speeds = [speeds[0] + sign * slip for slip in slips for sign in (1, -1)]
        rows, step = slice(row, row + len(speeds)), self._implicit_step
        # The rate at which a row damps its velocity. `discrete` evaluates it at the end of the step.
        stiffness, damping, impedance, _ = data.efc_KBIP[rows].T
        rate = damping + step * stiffness * impedance
        data.efc_aref[rows] -= rate / (1 + step * rate) * speeds
        data.efc_vel[rows] += speeds
        return True


def _velocity_at(twist: Array, lever: Vec3) -> Array:
    return twist[:3] + cross(vec3(twist[3:]), lever)


def _with_friction(data: mujoco.MjData) -> tuple[NDArray[np.int32], Array]:
    """The first rows, and the friction, of the contacts that have friction."""
    contacts = data.contact
    rows = contacts.efc_address
    chosen = (rows >= 0) & (contacts.dim > 1)
    return rows[chosen], contacts.friction[chosen]


def _tangential(values: Array, rows: NDArray[np.int32], friction: Array) -> Array:
    return np.asarray(
        np.hypot(friction[:, 0] * values[rows + 1], friction[:, 1] * values[rows + 2])
    )


def _remove_lift(model: mujoco.MjModel, data: mujoco.MjData, tolerance: float) -> bool:
    """Solve again, with each normal's reference acceleration lowered by the lift from its slip."""
    rows, friction = _with_friction(data)
    if not len(rows):
        return False
    reference = data.efc_aref
    normals, slip, lift = reference[rows], np.empty(len(reference)), np.zeros(len(rows))
    for refinement in range(_REFINEMENTS):
        mujoco.mj_mulJacVec(model, data, slip, data.qacc if refinement else data.qacc_warmstart)
        slip -= reference
        before, lift = lift, _tangential(slip, rows, friction)
        if not refinement:
            lift[data.efc_state[rows] == _STICKING] = 0.0
        elif np.abs(lift - before).max() < tolerance:
            break
        reference[rows] = normals - lift
        mujoco.mj_fwdConstraint(model, data)
    return True
