"""ros2_control's two gripper controllers."""

from collections.abc import Iterator

from roqsim.components.common.gripper_goals import GripperActionConfig, GripperGoals
from roqsim.components.common.tracking import Tracking
from roqsim.core.component import Component
from roqsim.core.component_info import ComponentInfo
from roqsim.core.endpoints import Action
from roqsim.core.scope import Scope
from roqsim.physics.state import State


class GripperAction(Component[GripperActionConfig]):
    """Moves one joint to a position. After a stall it goes on pressing, so that it holds its grasp."""

    config_type = GripperActionConfig
    needs_entity = True

    def __init__(self, config: GripperActionConfig, label: str) -> None:
        super().__init__(config, label)
        self.control_rate_hz = config.control_rate_hz if config.active else None
        self._tracking = Tracking(self, [config.joint], config)
        self._action = GripperGoals(config, self._tracking)

    def bind(self, scope: Scope) -> None:
        self._tracking.bind(scope)

    def describe(self) -> ComponentInfo:
        return ComponentInfo("controller", actions=self._action.described())

    def endpoints(self) -> Iterator[Action]:
        yield self._action.endpoint(self.label)

    def reset(self, state: State) -> None:
        self._tracking.reset(state)
        self._action.reset()

    def control(self, state: State, dt: float) -> None:
        self._action.control(state, dt)
        self._tracking.run(state, dt)
