"""The `gripper_cmd` action, by the rules of ros2_control's gripper controllers."""

import math
from collections.abc import Generator

from roqsim.components.common.tracking import TrackedJoints, TrackingConfig
from roqsim.control.trajectory import Track
from roqsim.core.component_info import JointAction
from roqsim.core.config import NonNegative, key
from roqsim.core.endpoints import Action
from roqsim.core.goals import AbortError
from roqsim.errors import InputError
from roqsim.messages import (
    GripperCommand,
    GripperResult,
    ParallelGripperCommand,
    ParallelGripperResult,
)
from roqsim.physics.state import State

_NAME = "gripper_cmd"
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


class GripperGoals:
    """Gives the joint its track, and judges whether it arrives or stalls. Its owner moves it."""

    def __init__(self, config: GripperActionConfig, tracking: TrackedJoints) -> None:
        self.config, self._tracking = config, tracking
        self._target: float | None = None

    def endpoint(self, controller: str) -> Action:
        kind = ParallelGripperCommand if self.config.parallel else GripperCommand
        return Action(
            *(_NAME, kind, f"{controller}/{_NAME}"),
            self._accept,
            rate_hz=self.config.action_monitor_rate,
            interrupted=lambda _: self._report,
        )

    def described(self, stroke: tuple[float, float] | None = None) -> tuple[JointAction, ...]:
        return (JointAction(_NAME, (self.config.joint,), stroke),) if self.config.active else ()

    def interrupt(self, reason: str) -> None:
        """Abort the present goal. The caller gives the joint another track."""
        if self._target is not None:
            self._target, self._interruption = None, reason

    def reset(self) -> None:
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
        self._target, self._standing, self._interruption = goal.position, 0.0, ""
        try:
            while self._target is not None:
                self._report = self._measure(state)
                state = yield self._report
        finally:
            if self._target is not None:  # The goal was cancelled or replaced.
                self._target, tracking.stopping, tracking.limit = None, True, config.max_effort
        if self._interruption:
            raise AbortError(self._interruption, self._report)
        if self._report.stalled and not config.allow_stalling:
            raise AbortError("the gripper has stalled", self._report)
        return self._report

    def control(self, state: State, dt: float) -> None:
        """Call it at each tick, before the joint is commanded."""
        tracking, config = self._tracking, self.config
        if self._target is not None:
            [position], [speed] = tracking.positions(state), tracking.velocities(state)
            reached = abs(self._target - position) < config.goal_tolerance
            moving = abs(speed) > config.stall_velocity_threshold
            if reached or (not moving and self._standing > config.stall_timeout):
                self._report = self._measure(state, stalled=not reached, reached=reached)
                self._target = None
            self._standing = dt if moving else self._standing + dt

    def _measure(self, state: State, *, stalled: bool = False, reached: bool = False) -> _Result:
        joint = self._tracking.joints.read(state)
        if self.config.parallel:
            return ParallelGripperResult(joint, stalled, reached)
        return GripperResult(joint.positions[0], joint.efforts[0], stalled, reached)
