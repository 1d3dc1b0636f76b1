"""An inertial measurement unit, by REP 145."""

import math
from collections.abc import Iterator

from roqsim import messages
from roqsim.components.mount import Mount, MountConfig
from roqsim.core import geometry
from roqsim.core.component import Component
from roqsim.core.config import NonNegative, Rate, Topic, key
from roqsim.core.endpoints import Output
from roqsim.core.geometry import Vec3, add, rotate, vec3
from roqsim.core.scope import Scope
from roqsim.core.state import State


class ImuConfig(MountConfig):
    frame_id: str | None = key(None, "TF frame; `LABEL_link` by default.", min_length=1)
    topic: Topic = key("imu/data", "Topic of the `imu` endpoint.")
    rate_hz: Rate = key(100.0, "Samples per simulated second.")
    orientation: bool = key(True, "Report the orientation in the world.")
    accel_stddev: NonNegative = key(0.0, "Gaussian noise per sample, m/s².")
    gyro_stddev: NonNegative = key(0.0, "Gaussian noise per sample, rad/s.")
    orientation_stddev: NonNegative = key(0.0, "Gaussian noise about each world axis, rad.")
    yaw_stddev: NonNegative = key(0.0, "Further noise about the vertical, rad.")
    accel_bias: Vec3 = key(geometry.ZERO, "Constant offset, m/s².")
    gyro_bias: Vec3 = key(geometry.ZERO, "Constant offset, rad/s.")


class Imu(Component[ImuConfig]):
    """Angular velocity, proper acceleration and orientation, in the sensor's frame."""

    config_type = ImuConfig

    def bind(self, scope: Scope) -> None:
        config = self.config
        frame_id = config.frame_id or f"{self.label}_link"
        self._mount = Mount(scope, config, config.locate(scope), frame_id)
        self._noise = scope.noise()
        tilt = config.orientation_stddev
        self._turn_stddev = (tilt, tilt, math.hypot(tilt, config.yaw_stddev))
        self._stddev = (config.accel_stddev,) * 3 + (config.gyro_stddev,) * 3 + self._turn_stddev

    def endpoints(self) -> Iterator[Output]:
        yield Output("imu", messages.Imu, self.config.topic, self.config.rate_hz, self._sample)
        yield from self._mount.outputs()

    def _sample(self, state: State) -> messages.Imu:
        config, frame = self.config, self._mount.frame
        felt = state.proper_acceleration(frame).linear
        orientation = state.pose(frame).orientation
        to_sensor = geometry.conjugate(orientation)
        acceleration = add(rotate(to_sensor, felt), config.accel_bias)
        spin = add(rotate(to_sensor, state.twist(frame).angular), config.gyro_bias)
        if any(self._stddev):
            noise = (self._noise.at(state.step).standard_normal(9) * self._stddev).tolist()
            acceleration = add(acceleration, vec3(noise[:3]))
            spin = add(spin, vec3(noise[3:6]))
            orientation = geometry.multiply(geometry.from_rpy(*noise[6:]), orientation)
        return messages.Imu(
            state.stamp,
            self._mount.frame_id,
            orientation if config.orientation else None,
            spin,
            acceleration,
            vec3(stddev**2 for stddev in self._turn_stddev),
            config.gyro_stddev**2,
            config.accel_stddev**2,
        )
