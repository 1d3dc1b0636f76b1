"""ros2_control's joint state broadcaster."""

from collections.abc import Iterator

from roqsim.control.interfaces import Interface
from roqsim.control.joints import Joints
from roqsim.core.component import Component, ProducerConfig
from roqsim.core.config import Rate, key
from roqsim.core.endpoints import Output
from roqsim.core.scope import Scope
from roqsim.messages import DynamicJointState, JointState
from roqsim.physics.state import State


class BroadcasterConfig(ProducerConfig):
    joints: dict[str, tuple[Interface, ...]] = key(..., "The state interfaces of each joint.")
    extra_joints: tuple[str, ...] = key((), "Further names, which are reported as zeros.")
    frame_id: str = key("base_link", "The frame id of `dynamic_joint_states`.")
    publish_dynamic_joint_states: bool = key(True, "Publish `dynamic_joint_states`.")
    rate_hz: Rate = key(100.0, "Messages per simulated second.")


class JointStateBroadcaster(Component[BroadcasterConfig]):
    """Publishes `joint_states` with all three quantities, and the stated interfaces by name."""

    config_type = BroadcasterConfig
    needs_entity = True
    publishes_joint_states = True

    def bind(self, scope: Scope) -> None:
        self._joints = Joints(scope, self.config.joints)

    def endpoints(self) -> Iterator[Output]:
        rate = self.config.rate_hz
        yield Output("joint_states", JointState, "joint_states", rate, self._read)
        if self.config.publish_dynamic_joint_states:
            name = "dynamic_joint_states"
            yield Output(name, DynamicJointState, name, rate, self._read_by_name)

    def _read(self, state: State) -> JointState:
        message, extra = self._joints.read(state), self.config.extra_joints
        message.names += extra
        for series in (message.positions, message.velocities, message.efforts):
            series += [0.0] * len(extra)
        return message

    def _read_by_name(self, state: State) -> DynamicJointState:
        read = self._joints.read(state)
        series = {"position": read.positions, "velocity": read.velocities, "effort": read.efforts}
        values = {
            name: {str(interface): series[interface][index] for interface in interfaces}
            for index, (name, interfaces) in enumerate(self.config.joints.items())
        }
        return DynamicJointState(state.stamp, self.config.frame_id, values)
