"""What the trajectory and gripper controllers share: bringing joints along their tracks."""

import math
from collections.abc import Mapping, Sequence

import mujoco

from roqsim.control.interfaces import (
    Interface,
    Positions,
    moved_by,
)
from roqsim.control.joints import Joints
from roqsim.control.pid import Gains, Pid, within
from roqsim.control.trajectory import Track
from roqsim.core.component import ProducerConfig
from roqsim.core.config import Rate, key
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.physics.state import State


class TrackingConfig(ProducerConfig):
    interface: Interface = key("position", "What it commands. The other two need `gains`.")
    gains: dict[str, Gains] = key({}, "By joint.")
    active: bool = key(True, "If false, it leaves the joints alone and rejects every goal.")
    control_rate_hz: Rate = key(100.0, "Rate of the controller.")
    action_monitor_rate: Rate = key(20.0, "Rate of a goal's feedback.")


class TrackedJoints:
    """Joints with their `tracks`, by name. `limit` bounds the size of a commanded speed or effort.

    Set `stopping` to have the joints held wherever they are at the next tick.
    """

    def __init__(self, joints: Sequence[str], config: TrackingConfig) -> None:
        self._names, self._config = joints, config
        self.limit: float | None = None

    def bind(self, scope: Scope) -> None:
        self.joints = Joints(scope, self._names)
        model = scope.model
        self.endless = [
            not model.jnt_limited[joint] and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_HINGE
            for joint in self.joints.ids
        ]

    def check_active(self) -> None:
        if not self._config.active:
            raise InputError("the controller is not active")

    def hold(self, state: State) -> None:
        self.stopping = False
        holding = map(Track.holding, self.positions(state))
        self.tracks: Mapping[str, Track] = dict(zip(self._names, holding, strict=True))

    def positions(self, state: State) -> list[float]:
        return [state.qpos[address] for address in self.joints.positions]

    def velocities(self, state: State) -> list[float]:
        return [state.qvel[address] for address in self.joints.velocities]

    def errors(self, state: State, desired: Sequence[float]) -> list[float]:
        """Desired minus actual positions. That of an endless joint is the shorter way round."""
        rows = zip(desired, self.positions(state), self.endless, strict=True)
        return [math.remainder(to - at, math.tau) if turns else to - at for to, at, turns in rows]


class Tracking(TrackedJoints):
    """Also moves the joints. `commands` are the last ones."""

    def __init__(self, owner: object, joints: Sequence[str], config: TrackingConfig) -> None:
        super().__init__(joints, config)
        self._mover = moved_by(config.interface, owner, joints)

    def bind(self, scope: Scope) -> None:
        super().bind(scope)
        self._mover.bind(scope)

    def reset(self, state: State) -> None:
        if self._config.active:
            self._mover.reset(state)
        self._pids = [Pid(self._config.gains.get(name, Gains())) for name in self._names]
        self.hold(state)
        positioned = isinstance(self._mover, Positions)
        self.commands = self.positions(state) if positioned else [0.0] * len(self._names)

    def run(self, state: State, dt: float, efforts: Sequence[float] = ()) -> None:
        """Command the joints for `dt` seconds, and move along the tracks. `efforts` are added."""
        if self.stopping:
            self.hold(state)
        tracks = self.tracks.values()
        if isinstance(self._mover, Positions):
            self._mover.follow(state, self.tracks, dt)
            self.commands = [track.sample(dt)[0] for track in tracks]
        else:
            positions, speeds = zip(*(track.sample() for track in tracks), strict=True)
            rows = zip(
                self.errors(state, positions), speeds, self.velocities(state), tracks, strict=True
            )
            self.commands = [
                within(pid.command(error, to - at, track.sample(dt)[1], dt), self.limit)
                for pid, (error, to, at, track) in zip(self._pids, rows, strict=True)
            ]
            for index, effort in enumerate(efforts):
                self.commands[index] += effort
            self._mover.run(state, self.commands, dt)
        for track in tracks:
            track.time += dt
