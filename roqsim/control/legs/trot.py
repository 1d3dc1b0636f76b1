"""A trot: diagonal legs swing in turn, while the others push the body along its commanded way.

Everything is in the level axes of `Attitude`, with the origin at the root link. The gait keeps no place
in the world, so a teleport does not disturb it. It sees no terrain, and takes the ground to be the
plane through its last four footholds.
"""

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from roqsim.control.joints import Joints
from roqsim.control.kinematics import Planar
from roqsim.control.legs import support
from roqsim.control.legs.leg import Leg
from roqsim.control.legs.motors import motors_of
from roqsim.control.legs.trunk import Attitude
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.geometry import Vec3, cross, vec3
from roqsim.physics.state import State

LEGS = "fl", "fr", "hl", "hr"
_PAIRS = (0, 3), (1, 2)

# One step, in seconds: a pair swings, and then all four feet are down.
_SWING, _OVERLAP = 0.22, 0.04
_STEP = _SWING + _OVERLAP
_LIFT = 0.09  # m
_HEIGHT = 0.737  # Of the hips above the feet, as a share of the leg's length.
# The body's stiffness, 1/s², and damping, 1/s.
_HORIZONTAL, _VERTICAL, _TILT, _HEADING = (20.0, 8.0), (150.0, 20.0), (250.0, 25.0), (60.0, 14.0)
# The body trails its commanded way by at most this distance, m, and this angle, rad.
_MOST_LAG, _MOST_TURN_LAG = 0.12, 0.2
# A foothold moves by these shares of the body's excess velocity, s, and of its lag.
_CATCH, _CATCH_UP = 0.16, 0.3
_LONGEST_STRIDE = 0.5  # From below the hip, as a share of the leg's length.
_NARROWEST = 0.05  # From a foot to the middle plane, m.
_SWING_DAMPING = 2.0  # N m s/rad, beyond that of the servo.
# It stands if its feet are this near their places, m, and steps if a push carries it this far.
_SETTLED, _PUSHED = 0.04, 0.09


class Trot:
    """Writes only the targets of the legs' position servos. A force is a target beyond the position."""

    def bind(self, scope: Scope) -> None:
        names = [[f"{leg}_{joint}" for joint in ("hx", "hy", "kn")] for leg in LEGS]
        self._legs = [Leg(scope, own, f"{leg}_foot") for leg, own in zip(LEGS, names, strict=True)]
        joints = Joints(scope, (name for own in names for name in own))
        motors = motors_of(scope, joints)
        if any(motor.law != "position" for motor in motors):
            raise InputError("the gait needs a position servo on each joint of the legs")
        self._joints = joints
        self._motors = motors
        self._viscous: list[float] = scope.model.dof_damping[joints.velocities].tolist()
        self._height = _HEIGHT * self._legs[0].length
        self._places = [(leg.hip[0], leg.hip[1] + leg.offset) for leg in self._legs]
        self._rest = [
            leg.angles((x, y, leg.hip[2] - self._height))
            for leg, (x, y) in zip(self._legs, self._places, strict=True)
        ]
        self._gravity = float(np.linalg.norm(scope.model.opt.gravity))
        self._weigh(scope.model, scope.frame().body)

    def _weigh(self, model: mujoco.MjModel, root: int) -> None:
        """Find the standing robot's mass, its centre and its inertia, with any payload that is fixed."""
        data = mujoco.MjData(model)
        data.qpos[self._joints.positions] = np.ravel(self._rest)
        free = model.jnt_qposadr[model.body_jntadr[root]]
        data.qpos[free : free + 7] = 0, 0, 0, 1, 0, 0, 0
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        self._mass = float(model.body_subtreemass[root])
        self._centre = vec3(data.subtree_com[root].tolist())
        self._inertia = vec3(data.cinert[model.body_rootid == root, :3].sum(axis=0).tolist())
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 0, weights := np.empty(model.nv))
        self._own_weight: list[float] = weights[self._joints.velocities].tolist()

    def reset(self) -> None:
        self._clock: float | None = None  # Into the present step; None while it stands.
        self._pair = 0
        self._holds: list[Vec3] = []
        self._lag: Planar = (0.0, 0.0, 0.0)
        self._targets: dict[int, Vec3] = {}

    def rest(self, state: State) -> None:
        """Hold the legs as for standing, which is all that it does after a fall."""
        self.reset()
        for leg, angles in enumerate(self._rest):
            self._drive(state, leg, angles, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0))

    def run(self, state: State, body: Attitude, command: Planar, dt: float) -> None:
        qpos, positions = state.qpos, self._joints.positions
        chains = [
            leg.foot(qpos[positions[n]], qpos[positions[n + 1]], qpos[positions[n + 2]])
            for n, leg in zip((0, 3, 6, 9), self._legs, strict=True)
        ]
        feet = [body.to_level(chain[0]) for chain in chains]
        self._keep_time(body, feet, command, dt)
        clock = self._clock
        swinging = _PAIRS[self._pair] if clock is not None and clock < _SWING - 1e-9 else ()
        self._follow_ground(body, feet, swinging, command, dt)
        ground = support.plane(self._holds)
        standing = [leg for leg in range(4) if leg not in swinging]
        cx, cy, cz = body.to_level(self._centre)
        levers = [(feet[leg][0] - cx, feet[leg][1] - cy, feet[leg][2] - cz) for leg in standing]
        wrench = self._wrench(body, command, ground)
        forces = support.share(wrench, levers, self._loads(standing, dt), ground)
        for leg, force in zip(standing, forces, strict=True):
            self._push(state, leg, chains[leg][1:], body.to_body(force), dt)
        for leg in swinging:
            self._swing(state, leg, body, self._foothold(leg, body, command, ground), dt)

    def _keep_time(self, body: Attitude, feet: Sequence[Vec3], command: Planar, dt: float) -> None:
        if self._clock is None:
            if any(command) or self._unsettled(body, feet) > _PUSHED:
                self._clock = 0.0
            return
        self._clock += dt
        if self._clock > _STEP - 1e-9:
            self._pair = 1 - self._pair
            self._targets.clear()
            self._clock = 0.0 if any(command) or self._unsettled(body, feet) > _SETTLED else None

    def _unsettled(self, body: Attitude, feet: Sequence[Vec3]) -> float:
        """The farthest that a foot is from its place under where the body would come to rest."""
        ahead_x, ahead_y = _CATCH * body.velocity[0], _CATCH * body.velocity[1]
        return max(
            math.hypot(foot[0] - x - ahead_x, foot[1] - y - ahead_y)
            for foot, (x, y) in zip(feet, self._stance(body), strict=True)
        )

    def _stance(self, body: Attitude) -> list[tuple[float, float]]:
        """Where the feet belong: around the point below the centre of mass."""
        cx, cy, _ = body.to_level(self._centre)
        return [(x + cx, y + cy) for x, y in self._places]

    def _follow_ground(
        self, body: Attitude, feet: list[Vec3], swinging: Sequence[int], command: Planar, dt: float
    ) -> None:
        """Move the footholds that are left behind, and the commanded way, against the body's motion."""
        (vx, vy, vz), turn = body.velocity, body.spin[2] * dt
        holds, self._holds = self._holds or feet, list(feet)
        for leg in swinging:
            x, y, z = holds[leg]
            self._holds[leg] = x - vx * dt + turn * y, y - vy * dt - turn * x, z - vz * dt
        x, y, yaw = self._lag
        x, y = x + (command[0] - vx) * dt, y + (command[1] - vy) * dt
        kept = min(1.0, _MOST_LAG / (math.hypot(x, y) or 1.0))
        yaw = max(-_MOST_TURN_LAG, min(yaw + command[2] * dt - turn, _MOST_TURN_LAG))
        if not any(command) and self._clock is not None:  # It stops where a push has left it.
            fading = math.exp(-dt / _STEP)
            kept, yaw = kept * fading, yaw * fading
        self._lag = kept * x, kept * y, yaw

    def _wrench(self, body: Attitude, command: Planar, ground: Vec3) -> tuple[float, ...]:
        """The force and the torque that bring the body to its way, parallel to the ground."""
        (vx, vy, vz), (wx, wy, wz), (lag_x, lag_y, lag_yaw) = body.velocity, body.spin, self._lag
        along, across, level = ground
        up = body.rows[0][2], body.rows[1][2], body.rows[2][2]
        tilt = cross(up, (-along, -across, 1.0))
        rise = along * vx + across * vy
        lift = _VERTICAL[0] * (self._height + level) + _VERTICAL[1] * (rise - vz)
        ahead = _HORIZONTAL[0] * lag_x + _HORIZONTAL[1] * (command[0] - vx) - command[2] * vy
        aside = _HORIZONTAL[0] * lag_y + _HORIZONTAL[1] * (command[1] - vy) + command[2] * vx
        mass, inertia = self._mass, self._inertia
        return (
            mass * ahead,
            mass * aside,
            mass * (self._gravity + lift),
            inertia[0] * (_TILT[0] * tilt[0] - _TILT[1] * wx),
            inertia[1] * (_TILT[0] * tilt[1] - _TILT[1] * wy),
            inertia[2] * (_HEADING[0] * lag_yaw + _HEADING[1] * (command[2] - wz)),
        )

    def _loads(self, standing: Sequence[int], dt: float) -> list[float]:
        """While all four feet are down, the load passes to the pair that has just landed."""
        if self._clock is None or len(standing) < 4:
            return [1.0] * len(standing)
        passed = min((self._clock + dt / 2 - _SWING) / _OVERLAP, 1.0)
        return [passed if leg in _PAIRS[self._pair] else 1 - passed for leg in standing]

    def _foothold(self, leg: int, body: Attitude, command: Planar, ground: Vec3) -> Vec3:
        """Where the foot should land, seen from where the body is now."""
        assert self._clock is not None
        (vx, vy, _), left, half = body.velocity, _SWING - self._clock, (_STEP + _OVERLAP) / 2
        x, y = self._stance(body)[leg]
        turn = command[2] * (left + half)
        cos, sin = math.cos(turn), math.sin(turn)
        inward = self._height / self._gravity * command[2] if self._gravity else 0.0
        dx = half * vx + _CATCH * (vx - command[0]) - _CATCH_UP * self._lag[0] + inward * vy
        dy = half * vy + _CATCH * (vy - command[1]) - _CATCH_UP * self._lag[1] - inward * vx
        kept = min(1.0, _LONGEST_STRIDE * self._legs[leg].length / (math.hypot(dx, dy) or 1.0))
        side = math.copysign(1.0, self._places[leg][1])
        x, y = cos * x - sin * y + kept * dx, sin * x + cos * y + kept * dy
        x, y = x + left * vx, side * max(side * y, _NARROWEST) + left * vy
        return x, y, ground[0] * x + ground[1] * y + ground[2]

    def _swing(self, state: State, leg: int, body: Attitude, goal: Vec3, dt: float) -> None:
        assert self._clock is not None
        done = min((self._clock + dt) / _SWING, 1.0)
        x, y, z = self._holds[leg]
        across = done * done * (3 - 2 * done)
        lifted = _LIFT * math.sin(math.pi * done) ** 2
        ahead = body.velocity[0] * dt, body.velocity[1] * dt
        point = (
            x + across * (goal[0] - x) - ahead[0],
            y + across * (goal[1] - y) - ahead[1],
            z + across * (goal[2] - z) + lifted,
        )
        joints = range(3 * leg, 3 * leg + 3)
        a, b, c = self._targets.get(leg) or (state.qpos[self._joints.positions[n]] for n in joints)
        d, e, f = self._targets[leg] = self._legs[leg].angles(body.to_body(point))
        speeds = (d - a) / dt, (e - b) / dt, (f - c) / dt
        u, v, w = (state.qvel[self._joints.velocities[n]] for n in joints)
        gain = _SWING_DAMPING
        torques = gain * (speeds[0] - u), gain * (speeds[1] - v), gain * (speeds[2] - w)
        self._drive(state, leg, ((a + d) / 2, (b + e) / 2, (c + f) / 2), speeds, torques)

    def _push(
        self, state: State, leg: int, columns: Sequence[Vec3], force: Vec3, dt: float
    ) -> None:
        """Have the ground put `force` on the foot. The servos' targets go along with the joints."""
        (x, y, z), joints = force, slice(3 * leg, 3 * leg + 3)
        qpos, qvel = state.qpos, state.qvel
        speeds = [qvel[n] for n in self._joints.velocities[joints]]
        places = self._joints.positions[joints]
        angles = [qpos[n] + speed * dt / 2 for n, speed in zip(places, speeds, strict=True)]
        self._drive(state, leg, angles, speeds, [-(a * x + b * y + c * z) for a, b, c in columns])

    def _drive(
        self,
        state: State,
        leg: int,
        angles: Sequence[float],
        speeds: Sequence[float],
        torques: Sequence[float],
    ) -> None:
        for n in range(3):
            _, ctrl, scale, stiffness, damping = self._motors[joint := 3 * leg + n]
            drag = (damping + self._viscous[joint]) * speeds[n]
            torque = torques[n] + self._own_weight[joint] + drag
            state.ctrl[ctrl] = scale * (angles[n] + torque / stiffness)
