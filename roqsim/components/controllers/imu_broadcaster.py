"""ros2_control's IMU sensor broadcaster."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from roqsim import geometry, messages
from roqsim.components.sensors.imu import Imu, ImuConfig
from roqsim.core.config import key
from roqsim.core.endpoints import Output
from roqsim.geometry import Vec3, conjugate, multiply, rotate
from roqsim.physics.state import State


class ImuBroadcasterConfig(ImuConfig):
    stated_frame_id: str = key(..., "The frame id that its messages carry.")
    orientation_variance: Vec3 = key(geometry.ZERO, "Reported variances of the orientation.")
    gyro_variance: Vec3 = key(geometry.ZERO, "Reported variances of the angular velocity.")
    accel_variance: Vec3 = key(geometry.ZERO, "Reported variances of the acceleration.")
    rotation_offset: Vec3 = key(geometry.ZERO, "Roll, pitch and yaw of the sensor in that frame.")


class ImuBroadcaster(Imu):
    """An IMU whose frame id and variances are those that its parameters state."""

    config_type = ImuBroadcasterConfig
    config: ImuBroadcasterConfig

    def endpoints(self) -> Iterator[Output]:
        """The sensor itself has the endpoint `imu`, and publishes its own transform."""
        yield replace(next(super().endpoints()), name="broadcast")

    def replay(self, state: State, last: Sequence[float], now: Sequence[float]) -> messages.Imu:
        config, sensed = self.config, super().replay(state, last, now)
        turn = geometry.from_rpy(*config.rotation_offset)
        return messages.Imu(
            sensed.stamp,
            config.stated_frame_id,
            sensed.orientation and multiply(sensed.orientation, conjugate(turn)),
            rotate(turn, sensed.angular_velocity),
            rotate(turn, sensed.linear_acceleration),
            config.orientation_variance,
            config.gyro_variance,
            config.accel_variance,
        )
