"""ros2_control's controller for a base whose one wheel both drives and steers."""

from collections.abc import Iterator

from roqsim.components.drives.tricycle_drive import TricycleDrive, TricycleDriveConfig
from roqsim.core.config import key
from roqsim.core.endpoints import Endpoint, Output, Service
from roqsim.geometry import Pose
from roqsim.messages import AckermannCommand, Empty, Odometry
from roqsim.physics.state import State


class TricycleControllerConfig(TricycleDriveConfig):
    odom_only_twist: bool = key(False, "Leave the pose in `odom` at the origin.")
    publish_ackermann_command: bool = key(False, "Publish the wheel's command.")


class TricycleController(TricycleDrive):
    """A `tricycle_drive` whose odometry can be set to zero."""

    config_type = TricycleControllerConfig
    config: TricycleControllerConfig
    reports_command = True

    def endpoints(self) -> Iterator[Endpoint]:
        yield from super().endpoints()
        yield Service("reset_odometry", Empty, f"{self.label}/reset_odometry", self._reset_odometry)
        if self.config.publish_ackermann_command:
            topic, rate = f"{self.label}/cmd_ackermann", self.config.control_rate_hz
            yield Output("cmd_ackermann", AckermannCommand, topic, rate, self._wheel_command)

    def odometry(self, state: State) -> Odometry:
        message = super().odometry(state)
        if self.config.odom_only_twist:
            message.pose = Pose()
        return message

    def _reset_odometry(self, state: State, _: Empty) -> None:
        self._odometer.pose = (0.0, 0.0, 0.0)
        self._last_encoders, self._last_step = self._encoders(state), state.step

    def _wheel_command(self, _: State) -> AckermannCommand:
        speed, angle = self.joint_commands().values()
        return AckermannCommand(angle, speed)
