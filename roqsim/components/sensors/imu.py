"""An inertial measurement unit, by REP 145."""

import math
import struct
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import mujoco
import numpy as np

from roqsim import geometry, messages
from roqsim.components.common.mount import Mount, MountConfig
from roqsim.components.common.sensor_errors import NO_ERRORS, ErrorModel, Errors, PerAxis
from roqsim.core.component import Component
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import NonNegative, Rate, Topic, key
from roqsim.core.endpoints import Output
from roqsim.core.scope import Scope
from roqsim.geometry import Quat, Vec3, add, conjugate, cross, multiply, quat, rotate, vec3
from roqsim.physics.state import Frame, State

_Unpack = Callable[[memoryview], tuple[float, ...]]

# The last motion after a reset or a teleport, when the interval has no known start.
_UNKNOWN = [-1.0] + [0.0] * 10
_KEPT = 100


class ImuConfig(MountConfig):
    frame_id: str | None = key(None, "TF frame; `LABEL_link` by default.", min_length=1)
    topic: Topic = key("imu/data", "Topic of the `imu` endpoint.")
    rate_hz: Rate = key(100.0, "Samples per simulated second.")
    orientation: bool = key(True, "Report the orientation.")
    reference: Literal["world", "start"] = key(
        "world", "What the orientation counts from: the world's axes, or the sensor's at the start."
    )
    reference_rpy: Vec3 = key(geometry.ZERO, "Rotation of that reference: roll, pitch, yaw, rad.")
    accel_stddev: PerAxis = key(0.0, "Gaussian noise per sample, m/s².")
    gyro_stddev: PerAxis = key(0.0, "Gaussian noise per sample, rad/s.")
    orientation_stddev: NonNegative = key(0.0, "Gaussian noise about each reference axis, rad.")
    yaw_stddev: NonNegative = key(0.0, "Further noise about the vertical, rad.")
    accel_bias: Vec3 = key(geometry.ZERO, "Constant offset, m/s².")
    gyro_bias: Vec3 = key(geometry.ZERO, "Constant offset, rad/s.")
    accel_errors: Errors = key(NO_ERRORS, "Further errors of the accelerometer.")
    gyro_errors: Errors = key(NO_ERRORS, "Further errors of the gyro.")


class Imu(Component[ImuConfig]):
    """Angular velocity, proper acceleration and orientation, in the sensor's frame.

    The first two are means since the last sample, so they add up to the true change of attitude and
    of velocity.
    """

    config_type = ImuConfig
    measures_acceleration = True

    def __init__(self, config: ImuConfig, label: str) -> None:
        super().__init__(config, label)
        self.control_rate_hz = config.rate_hz
        self._last: Sequence[float] = _UNKNOWN
        # From these a recording keeps what happens between its samples.
        self.earlier: deque[Sequence[float]] = deque([self._last] * _KEPT, _KEPT)
        self._start = geometry.IDENTITY
        self._jumps = 0

    def bind(self, scope: Scope) -> None:
        config, model = self.config, scope.model
        self._mount = Mount.labelled(scope, config, self.label)
        body = self._mount.frame.body
        self._root, joint = int(model.body_rootid[body]), model.body_jntadr[body]
        self._free: tuple[_Unpack, _Unpack] | None = None
        if joint >= 0 and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE:
            position, velocity = int(model.jnt_qposadr[joint]), int(model.jnt_dofadr[joint])
            self._free = _unpacker(position + 3, 4), _unpacker(velocity, 6)
        self._noise, rate = scope.noise(), config.rate_hz
        self._accel = ErrorModel(
            scope, "accel", 3, rate, config.accel_stddev, config.accel_bias, config.accel_errors
        )
        self._gyro = ErrorModel(
            scope, "gyro", 3, rate, config.gyro_stddev, config.gyro_bias, config.gyro_errors
        )
        tilt = config.orientation_stddev
        self._turn_stddev = (tilt, tilt, math.hypot(tilt, config.yaw_stddev))

    def describe(self) -> ComponentInfo:
        return self._mount.info("imu", {"Rate": f"{self.config.rate_hz:g} Hz"})

    def endpoints(self) -> Iterator[Output]:
        topic, rate = self.config.topic, self.config.rate_hz
        yield Output("imu", messages.Imu, topic, rate, self._read, reader=self._reader)
        yield from self._mount.outputs()

    def reset(self, state: State) -> None:
        self._jumped(self._root)
        if self.config.reference == "start":
            self._start = state.pose(self._mount.frame).orientation
        state.jump_listeners[self] = self._jumped

    def _jumped(self, root: int) -> None:
        if root == self._root:
            if self._last is not _UNKNOWN:
                self.earlier.append(self._last)
            self._last = _UNKNOWN
            self._jumps += 1

    def memory(self) -> Sequence[float]:
        return self._last if self.config.reference == "world" else (*self._last, *self._start)

    def recall(self, memory: Sequence[float]) -> None:
        count = len(_UNKNOWN)
        self._last = memory[:count] if len(memory) >= count else _UNKNOWN
        self._start = quat(memory[count:] or geometry.IDENTITY)

    def control(self, state: State, dt: float) -> None:
        self.earlier.append(self._last)
        if free := self._free:  # This runs at every sample, whether or not anybody listens.
            self._last = state.step, *free[0](state.qpos), *free[1](state.qvel)
        else:
            self._last = self._motion(state)

    def _motion(self, state: State) -> list[float]:
        """The step; then the link's orientation, its velocity in the world and its spin in itself."""
        if free := self._free:
            return [state.step, *free[0](state.qpos), *free[1](state.qvel)]
        link = Frame(self._mount.frame.body)
        orientation, (linear, angular) = state.pose(link).orientation, state.twist(link)
        return [state.step, *orientation, *linear, *rotate(conjugate(orientation), angular)]

    def _measure(
        self, state: State, last: Sequence[float], now: Sequence[float]
    ) -> tuple[Vec3, Vec3]:
        """The proper acceleration and the angular velocity, in the link's axes."""
        frame = self._mount.frame
        before, after = quat(last[1:5]), quat(now[1:5])
        if not 0 <= last[0] < now[0]:
            return rotate(conjugate(after), state.proper_acceleration(frame).linear), vec3(now[8:])
        seconds = (now[0] - last[0]) * state.model.opt.timestep
        rough = vec3((a + b) * seconds / 2 for a, b in zip(last[8:], now[8:], strict=True))
        turn = _rotation_vector(multiply(conjugate(before), after), rough)
        first, second = (
            add(vec3(motion[5:8]), rotate(turned, cross(vec3(motion[8:]), frame.offset.position)))
            for motion, turned in ((last, before), (now, after))
        )
        gravity = state.model.opt.gravity.tolist()
        proper = vec3((b - a) / seconds - g for a, b, g in zip(first, second, gravity, strict=True))
        return _while_turning(rotate(conjugate(before), proper), turn), vec3(
            a / seconds for a in turn
        )

    def _read(self, state: State) -> messages.Imu:
        return self.replay(state, self._last, self._motion(state))

    def _reader(self) -> Callable[[State], messages.Imu]:
        """For a listener at another rate. Each message covers the time since its last one."""
        last: Sequence[float] = _UNKNOWN
        jumps = -1

        def read(state: State) -> messages.Imu:
            nonlocal last, jumps
            now = self._motion(state)
            message = self.replay(state, last if jumps == self._jumps else self._last, now)
            last, jumps = now, self._jumps
            return message

        return read

    def replay(self, state: State, last: Sequence[float], now: Sequence[float]) -> messages.Imu:
        """The message for the time between two motions."""
        config, frame = self.config, self._mount.frame
        to_sensor = conjugate(frame.offset.orientation)
        acceleration, spin = (
            rotate(to_sensor, vector) for vector in self._measure(state, last, now)
        )
        reference = multiply(self._start, geometry.from_rpy(*config.reference_rpy))
        orientation = multiply(conjugate(reference), state.pose(frame).orientation)
        if not (self._accel.exact and self._gyro.exact) or any(self._turn_stddev):
            normal = self._noise.at(state.step).standard_normal((3, 3))
            values = np.array((acceleration, spin))
            self._accel.apply(values[0], state.stamp, normal[0])
            self._gyro.apply(values[1], state.stamp, normal[1])
            acceleration, spin = map(vec3, values.tolist())
            orientation = multiply(geometry.from_rpy(*normal[2] * self._turn_stddev), orientation)
        return messages.Imu(
            state.stamp,
            self._mount.frame_id,
            orientation if config.orientation else None,
            spin,
            acceleration,
            vec3(stddev**2 for stddev in self._turn_stddev),
            _variance(config.gyro_stddev),
            _variance(config.accel_stddev),
        )


def _unpacker(start: int, count: int) -> _Unpack:
    """Takes numbers out of a view of doubles, in half the time of a slice."""
    return struct.Struct(f"{8 * start}x{count}d").unpack_from


def _variance(stddev: float | Vec3) -> float | Vec3:
    if not isinstance(stddev, tuple):
        return stddev**2
    return stddev[0] ** 2 if len(set(stddev)) == 1 else vec3(value**2 for value in stddev)


def _rotation_vector(turn: Quat, rough: Vec3) -> Vec3:
    """The axis times the angle. Of those that differ by whole turns, the one nearest to `rough`."""
    w, *axis = turn
    if (sine := math.hypot(*axis)) < 1e-15:
        return geometry.ZERO
    expected = sum(a * b for a, b in zip(axis, rough, strict=True)) / sine
    angle = expected + math.remainder(2 * math.atan2(sine, w) - expected, math.tau)
    return vec3(value * angle / sine for value in axis)


def _while_turning(mean: Vec3, turn: Vec3) -> Vec3:
    """The steady vector in a turning frame whose mean, in that frame's first axes, is `mean`."""
    half = min(math.hypot(*turn), math.pi) / 2
    once = cross(turn, mean)
    twice = cross(turn, once)
    factor = (1 - half / math.tan(half)) / (4 * half * half) if half > 1e-4 else 1 / 12
    return vec3(m - a / 2 + factor * b for m, a, b in zip(mean, once, twice, strict=True))
