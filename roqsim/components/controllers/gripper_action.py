"""ros2_control's two gripper controllers."""

import math
from collections.abc import Generator, Iterator

from roqsim.components.common.tracking import Tracking, TrackingConfig
from roqsim.control.trajectory import Track
from roqsim.core.component import Component
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import NonNegative, key
from roqsim.core.endpoints import Action
from roqsim.core.goals import AbortError
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.messages import (
    GripperCommand,
    GripperResult,
    ParallelGripperCommand,
    ParallelGripperResult,
)
from roqsim.physics.state import State

_Goal = GripperCommand | ParallelGripperCommand
_Result = GripperResult | ParallelGripperResult


class GripperActionConfig(TrackingConfig):
    joint: str = key(..., "The joint that it moves.")
    parallel: bool = key(False, "Take a ParallelGripperCommand in place of a GripperCommand.")
    goal_tolerance: NonNegative = key(0.01, "The goal is reached within this distance.")
    max_effort: NonNegative = key(0.0, "Limit on a commanded effort while there is no goal.")
    allow_stalling: bool = key(False, "A goal that stalls, as a grasp does, succeeds.")
    stall_velocity_threshold: NonNegative = key(0.001, "A slower joint counts as standing.")
    stall_timeout: NonNegative = key(1.0, "It has stalled once it stands for this many seconds.")


class GripperAction(Component[GripperActionConfig]):
    """Moves one joint to a position. After a stall it goes on pressing, so that it holds its grasp."""

    config_type = GripperActionConfig
    needs_entity = True

    def __init__(self, config: GripperActionConfig, label: str) -> None:
        super().__init__(config, label)
        self.control_rate_hz = config.control_rate_hz if config.active else None
        self._tracking = Tracking(self, [config.joint], config)
        self._target: float | None = None

    def bind(self, scope: Scope) -> None:
        self._tracking.bind(scope)

    def describe(self) -> ComponentInfo:
        return ComponentInfo("controller")

    def endpoints(self) -> Iterator[Action]:
        kind = ParallelGripperCommand if self.config.parallel else GripperCommand
        yield Action(
            *("gripper_cmd", kind, f"{self.label}/gripper_cmd"),
            self._accept,
            rate_hz=self.config.action_monitor_rate,
            interrupted=lambda _: self._report,
        )

    def reset(self, state: State) -> None:
        self._tracking.reset(state)
        self._tracking.limit, self._target = self.config.max_effort, None

    def _accept(self, state: State, goal: _Goal) -> Generator[_Result, State, _Result]:
        self._tracking.check_active()
        if not all(map(math.isfinite, goal)):
            raise InputError("a gripper's goal must be finite")
        return self._execute(state, goal)

    def _execute(self, state: State, goal: _Goal) -> Generator[_Result, State, _Result]:
        tracking, config = self._tracking, self.config
        tracking.tracks, tracking.stopping = {config.joint: Track.holding(goal.position)}, False
        tracking.limit = abs(goal.max_effort) if isinstance(goal, GripperCommand) else None
        self._target, self._standing = goal.position, 0.0
        try:
            while self._target is not None:
                self._report = self._measure(state)
                state = yield self._report
        finally:
            if self._target is not None:  # The goal was cancelled or replaced.
                self._target, tracking.stopping, tracking.limit = None, True, config.max_effort
        if self._report.stalled and not config.allow_stalling:
            raise AbortError("the gripper has stalled", self._report)
        return self._report

    def control(self, state: State, dt: float) -> None:
        tracking, config = self._tracking, self.config
        if self._target is not None:
            [position], [speed] = tracking.positions(state), tracking.velocities(state)
            reached = abs(self._target - position) < config.goal_tolerance
            moving = abs(speed) > config.stall_velocity_threshold
            if reached or (not moving and self._standing > config.stall_timeout):
                self._report = self._measure(state, stalled=not reached, reached=reached)
                self._target = None
            self._standing = dt if moving else self._standing + dt
        tracking.run(state, dt)

    def _measure(self, state: State, *, stalled: bool = False, reached: bool = False) -> _Result:
        joint = self._tracking.joints.read(state)
        if self.config.parallel:
            return ParallelGripperResult(joint, stalled, reached)
        return GripperResult(joint.positions[0], joint.efforts[0], stalled, reached)
