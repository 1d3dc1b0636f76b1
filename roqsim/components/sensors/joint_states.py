"""The positions, velocities and efforts of an entity's joints."""

from collections.abc import Iterator

from roqsim.control.joints import Joints
from roqsim.core.component import Component, ProducerConfig
from roqsim.core.config import Rate, key
from roqsim.core.endpoints import Output
from roqsim.core.scope import Scope
from roqsim.messages import JointState


class JointStatesConfig(ProducerConfig):
    joints: tuple[str, ...] | None = key(
        None, "Joints to report; by default every hinge and slide."
    )
    rate_hz: Rate = key(50.0, "Messages per simulated second.")


class JointStates(Component[JointStatesConfig]):
    """Joint states for a robot that has no drive or controller to publish them."""

    config_type = JointStatesConfig
    needs_entity = True
    publishes_joint_states = True

    def bind(self, scope: Scope) -> None:
        self._joints = Joints(scope, self.config.joints)

    def endpoints(self) -> Iterator[Output]:
        rate = self.config.rate_hz
        yield Output(
            "joint_states", JointState, "joint_states", rate, lambda s: self._joints.read(s)
        )
