"""ros2_control's Ackermann, bicycle and tricycle steering controllers."""

from collections.abc import Iterator

from roqsim.components.drives.ackermann_drive import AckermannDrive, AckermannDriveConfig
from roqsim.control.joints import Joints
from roqsim.core.config import Rate, key
from roqsim.core.endpoints import Endpoint, Output
from roqsim.core.scope import Scope
from roqsim.messages import SteeringState
from roqsim.physics.state import State


class SteeringControllerConfig(AckermannDriveConfig):
    state_rate_hz: Rate = key(100.0, "Rate of `controller_state`.")


class SteeringController(AckermannDrive):
    """An `ackermann_drive` that also reports the states and the commands of its joints."""

    config_type = SteeringControllerConfig
    config: SteeringControllerConfig
    reports_command = True

    def bind(self, scope: Scope) -> None:
        super().bind(scope)
        self._traction = Joints(scope, self.config.traction_joints)
        self._steering = Joints(scope, self.config.steering_joints)

    def endpoints(self) -> Iterator[Endpoint]:
        yield from super().endpoints()
        topic, rate = f"{self.label}/controller_state", self.config.state_rate_hz
        yield Output("controller_state", SteeringState, topic, rate, self._state)

    def _state(self, state: State) -> SteeringState:
        commands = list(self.joint_commands().values())
        count = len(self.config.traction_joints)
        return SteeringState(
            state.stamp,
            self._odom_id,
            [state.qpos[address] for address in self._traction.positions],
            [state.qvel[address] for address in self._traction.velocities],
            [state.qpos[address] for address in self._steering.positions],
            commands[:count],
            commands[count:],
        )
