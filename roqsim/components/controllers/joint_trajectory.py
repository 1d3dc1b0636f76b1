"""ros2_control's joint trajectory controller."""

from collections.abc import Iterator, Sequence

from roqsim.components.common.tracking import Tracking
from roqsim.components.common.trajectory_action import JointTrajectoryConfig, TrajectoryAction
from roqsim.core.component import Component
from roqsim.core.component_info import ComponentInfo
from roqsim.core.endpoints import Endpoint, Input, Output, Service
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.messages import (
    JointTrajectory,
    QueryTrajectory,
    TrajectoryPoint,
    TrajectorySample,
    TrajectoryState,
)
from roqsim.physics.state import State


class JointTrajectoryController(Component[JointTrajectoryConfig]):
    """Follows trajectories from an action or a topic, and stops if a joint leaves its tolerance."""

    config_type = JointTrajectoryConfig
    needs_entity = True

    def __init__(self, config: JointTrajectoryConfig, label: str) -> None:
        super().__init__(config, label)
        self.control_rate_hz = config.control_rate_hz if config.active else None
        self._tracking = Tracking(self, config.joints, config)
        self._action = TrajectoryAction(config, self._tracking)

    def bind(self, scope: Scope) -> None:
        self._tracking.bind(scope)

    def describe(self) -> ComponentInfo:
        return ComponentInfo("controller", actions=self._action.described())

    def endpoints(self) -> Iterator[Endpoint]:
        config, own = self.config, self.label
        yield self._action.endpoint(own)
        yield Input("joint_trajectory", JointTrajectory, f"{own}/joint_trajectory", self._receive)
        yield Service("query_state", QueryTrajectory, f"{own}/query_state", self._query)
        if config.active:
            topic, rate = f"{own}/controller_state", config.state_rate_hz
            yield Output("controller_state", TrajectoryState, topic, rate, self._state)

    def reset(self, state: State) -> None:
        self._tracking.reset(state)
        self._action.reset(state)

    def memory(self) -> Sequence[float]:
        """The action's, and the commands."""
        return *self._action.memory(), *self._tracking.commands

    def recall(self, memory: Sequence[float]) -> None:
        self._action.recalled = memory

    def _receive(self, state: State, trajectory: JointTrajectory) -> None:
        self._action.begin(state, trajectory)

    def control(self, state: State, dt: float) -> None:
        self._tracking.run(state, dt, self._action.control(state, dt))

    def _state(self, state: State) -> TrajectoryState:
        joints = list(self.config.joints)
        commands = tuple(self._action.recalled[-len(joints) :] or self._tracking.commands)
        field = {"position": "positions", "velocity": "velocities", "effort": "efforts"}
        output = TrajectoryPoint(0.0, ())._replace(**{field[self.config.interface]: commands})  # type: ignore[arg-type]
        return TrajectoryState(state.stamp, joints, *self._action.points(state), output)

    def _query(self, state: State, query: QueryTrajectory) -> TrajectorySample:
        self._tracking.check_active()
        ahead = query.time - state.stamp_at(self._action.tick) / 1e9
        tracks = self._tracking.tracks.values()
        if any(track.time + ahead < track.start for track in tracks) and self._action.moving:
            raise InputError(f"the trajectory had not begun at {query.time:g} s")
        samples = (track.derivatives(max(ahead, track.start - track.time)) for track in tracks)
        positions, velocities, accelerations = zip(*samples, strict=True)
        return TrajectorySample(self.config.joints, positions, velocities, accelerations)
