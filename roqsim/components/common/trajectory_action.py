"""The FollowJointTrajectory action, by the rules of ros2_control's trajectory controller."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass

from roqsim.components.common.tracking import TrackedJoints, TrackingConfig
from roqsim.control import trajectory as trajectories
from roqsim.control import trajectory_goals
from roqsim.control.trajectory import Knot, Track
from roqsim.core.component_info import JointAction
from roqsim.core.config import NonNegative, Rate, key
from roqsim.core.endpoints import Action
from roqsim.core.goals import AbortError
from roqsim.errors import InputError, NotFoundError
from roqsim.messages import (
    FollowJointTrajectory,
    JointTrajectory,
    Tolerance,
    TrajectoryFeedback,
    TrajectoryPoint,
    TrajectoryResult,
)
from roqsim.physics.state import State

_NAME = "follow_joint_trajectory"
_SUCCESSFUL, _INTERRUPTED, _OFF_PATH, _LATE = 0, -1, -4, -5
_ROUNDING = 1e-9  # s


class JointTrajectoryConfig(TrackingConfig):
    joints: tuple[str, ...] = key(..., "The joints that it moves.", min_length=1)
    path_tolerances: dict[str, NonNegative] = key({}, "By joint: the largest error on the way.")
    goal_tolerances: dict[str, NonNegative] = key({}, "By joint: the largest error at the end.")
    stopped_velocity_tolerance: NonNegative = key(0.01, "The largest speed at the end.")
    goal_time: NonNegative = key(0.0, "Seconds by which the end may be late; 0 waits for ever.")
    cmd_timeout: NonNegative = key(
        0.0, "Hold still this long after a trajectory's end; 0 is never."
    )
    allow_partial_joints_goal: bool = key(False, "Joints that a goal leaves out hold still.")
    allow_nonzero_velocity_at_trajectory_end: bool = key(False, "A trajectory may end in motion.")
    allow_integration_in_goal_trajectories: bool = key(False, "Points need no positions.")
    interpolate_from_desired_state: bool = key(False, "Start from the last command, not the state.")
    interpolate: bool = key(True, "If false, jump from point to point.")
    state_rate_hz: Rate = key(100.0, "Rate of `controller_state`.")


@dataclass(eq=False)
class _Motion:
    """A trajectory that is being followed. Times are in seconds since it was received.

    `path` and `goal` have a tolerance for each joint, in which 0 is no check.
    """

    tracks: dict[str, Track]
    efforts: list[Track]
    delay: float
    end: float
    path: list[Tolerance]
    goal: list[Tolerance]
    goal_time: float
    result: TrajectoryResult | None = None

    @property
    def time(self) -> float:
        return next(iter(self.tracks.values())).time


class TrajectoryAction:
    """Gives the joints their tracks, and judges how they follow. Its owner moves them.

    `tick` is the step of the next control tick. `recalled` stands in for `memory` until then.
    """

    def __init__(self, config: JointTrajectoryConfig, tracking: TrackedJoints) -> None:
        self.config, self._tracking = config, tracking
        self._motion: _Motion | None = None

    def endpoint(self, controller: str) -> Action:
        return Action(
            *(_NAME, FollowJointTrajectory, f"{controller}/{_NAME}", self._accept),
            rate_hz=self.config.action_monitor_rate,
            interrupted=lambda reason: TrajectoryResult(_INTERRUPTED, reason),
        )

    def described(self) -> tuple[JointAction, ...]:
        return (JointAction(_NAME, self.config.joints),) if self.config.active else ()

    @property
    def moving(self) -> bool:
        return self._motion is not None

    def reset(self, state: State) -> None:
        self._motion, self.tick = None, state.step
        self.recalled: Sequence[float] = ()

    def memory(self) -> Sequence[float]:
        """The next tick's step, its time in the trajectory and its desired state."""
        time = self._motion.time - self._motion.delay if self._motion else 0.0
        samples = [track.sample() for track in self._tracking.tracks.values()]
        positions, velocities = zip(*samples, strict=True)
        return self.tick, time, *positions, *velocities

    def begin(self, state: State, trajectory: JointTrajectory) -> None:
        """Follow a trajectory that is no goal."""
        self._begin(self._plan(state, FollowJointTrajectory(trajectory)))

    def _accept(
        self, state: State, goal: FollowJointTrajectory
    ) -> Generator[TrajectoryFeedback, State, TrajectoryResult]:
        return self._execute(state, self._plan(state, goal))

    def _execute(
        self, state: State, motion: _Motion
    ) -> Generator[TrajectoryFeedback, State, TrajectoryResult]:
        self._begin(motion)
        try:
            while motion.result is None:
                desired, actual, error = self.points(state)
                state = yield TrajectoryFeedback(
                    state.stamp, list(self.config.joints), desired, actual, error
                )
        finally:
            if self._motion is motion:  # The goal was cancelled or replaced.
                self._motion, self._tracking.stopping = None, True
        if motion.result.error_code != _SUCCESSFUL:
            raise AbortError(motion.result.error_string, motion.result)
        return motion.result

    def interrupt(self, reason: str) -> None:
        """Abort the present trajectory. The caller gives the joints other tracks."""
        if self._motion:
            self._motion.result, self._motion = TrajectoryResult(_INTERRUPTED, reason), None

    def _begin(self, motion: _Motion) -> None:
        self.interrupt("a newer trajectory replaced it")
        self._motion, self._tracking.tracks, self._tracking.stopping = motion, motion.tracks, False

    def _plan(self, state: State, goal: FollowJointTrajectory) -> _Motion:
        """Raises InputError to reject the goal."""
        config, tracking = self.config, self._tracking
        tracking.check_active()
        # The tracks start at the next tick, by when the joints have moved on.
        wait = max(self.tick - state.step, 0) * state.model.opt.timestep
        actual = zip(tracking.positions(state), tracking.velocities(state), strict=True)
        present = [(position + speed * wait, speed) for position, speed in actual]
        desired = [track.sample() for track in tracking.tracks.values()]
        starts = dict(
            zip(
                config.joints,
                desired if config.interpolate_from_desired_state else present,
                strict=True,
            )
        )
        trajectory = self._checked(goal.trajectory, starts)
        delay = trajectories.delay(trajectory, state.stamp / 1e9 + wait)
        if (end := delay + trajectory.points[-1].time) < -wait:
            raise InputError(f"the trajectory's stamp makes it end {-end:.3g} s in the past")
        tracks, efforts = {}, []
        for name, (held, _), endless in zip(config.joints, desired, tracking.endless, strict=True):
            knots = [Knot(0.0, held, None)]
            if name in trajectory.names:
                start = Knot(0.0, *starts[name])
                knots = trajectory_goals.knots(trajectory, name, start, delay, endless=endless)
            smooth = config.interpolate
            tracks[name] = Track(knots if smooth else list(trajectory_goals.stepwise(knots)), 0.0)
            efforts.append(_effort_track(trajectory, name, delay))
        path = {name: Tolerance(error) for name, error in config.path_tolerances.items()}
        stopped = config.stopped_velocity_tolerance
        last = {n: Tolerance(config.goal_tolerances.get(n, 0.0), stopped) for n in config.joints}
        return _Motion(
            tracks,
            efforts if any(point.efforts for point in trajectory.points) else [],
            delay,
            end,
            self._tolerances(path, goal.path_tolerance),
            self._tolerances(last, goal.goal_tolerance),
            _chosen(config.goal_time, goal.goal_time_tolerance),
        )

    def _checked(
        self, trajectory: JointTrajectory, starts: Mapping[str, tuple[float, float]]
    ) -> JointTrajectory:
        config = self.config
        if not (trajectory.names and trajectory.points):
            raise InputError("a trajectory needs joint names and points")
        trajectories.check(trajectory._replace(points=()), config.joints)
        missing = [name for name in config.joints if name not in trajectory.names]
        if missing and not config.allow_partial_joints_goal:
            raise InputError(f"the trajectory leaves out {', '.join(missing)}")
        if not config.allow_nonzero_velocity_at_trajectory_end:
            trajectory_goals.check_end(trajectory)
        if config.allow_integration_in_goal_trajectories:
            named = [starts[name] for name in trajectory.names]
            trajectory = trajectory_goals.integrated(trajectory, named)
        trajectories.check(trajectory, config.joints)
        if config.interface != "effort" and any(point.efforts for point in trajectory.points):
            raise InputError("only a controller that commands efforts takes them in a trajectory")
        return trajectory

    def _tolerances(
        self, defaults: Mapping[str, Tolerance], given: Mapping[str, Tolerance]
    ) -> list[Tolerance]:
        joints, none = self.config.joints, Tolerance()
        for name in given.keys() - joints:
            raise NotFoundError("controlled joint", name, joints)
        return [Tolerance(*map(_chosen, defaults.get(n, none), given.get(n, none))) for n in joints]

    def control(self, state: State, dt: float) -> list[float]:
        """Call it at each tick, before the joints are commanded. Returns the efforts to add."""
        tracking, efforts = self._tracking, []
        self.recalled = ()
        if motion := self._motion:
            motion.result = self._judge(state, motion)
            if motion.result:
                self._motion, tracking.stopping = None, motion.result.error_code != _SUCCESSFUL
            efforts = [track.sample(motion.time)[0] for track in motion.efforts]
        self.tick = state.step + round(dt / state.model.opt.timestep)
        return efforts

    def _judge(self, state: State, motion: _Motion) -> TrajectoryResult | None:
        """The result of the trajectory, if it has one by now."""
        late = motion.time - motion.end
        on_the_way = late < -_ROUNDING or not motion.time
        if on_the_way and (excess := self._excess(state, motion.path)):
            return TrajectoryResult(_OFF_PATH, f"off the path: {excess}")
        if late < -_ROUNDING:
            return None
        if not (excess := self._excess(state, motion.goal)):
            return TrajectoryResult(_SUCCESSFUL, "the goal is reached")
        if late > (motion.goal_time or self.config.cmd_timeout or late):
            return TrajectoryResult(_LATE, f"not at the goal {late:.3g} s after its time: {excess}")
        return None

    def _excess(self, state: State, tolerances: list[Tolerance]) -> str:
        """What the first error beyond its tolerance is, if there is one."""
        if any(map(any, tolerances)):
            error = self.points(state)[2]
            rows = zip(
                self.config.joints, tolerances, error.positions, error.velocities, strict=True
            )
            for name, tolerance, *errors in rows:
                for what, most, found in zip(Tolerance._fields, tolerance, errors, strict=True):
                    if 0 < most < abs(found):
                        return (
                            f"the {what} of {name} is off by {abs(found):.3g}, more than {most:g}"
                        )
        return ""

    def points(self, state: State) -> tuple[TrajectoryPoint, TrajectoryPoint, TrajectoryPoint]:
        """The desired and the actual state, and their difference."""
        tracking, count = self._tracking, len(self.config.joints)
        tick, time, *values = self.recalled or self.memory()
        early = max(tick - state.step, 0) * state.model.opt.timestep
        speeds = tuple(values[count : 2 * count])
        positions = tuple(at - speed * early for at, speed in zip(values, speeds, strict=False))
        time = max(time - early, 0.0)
        actual = tracking.velocities(state)
        slower = tuple(to - at for to, at in zip(speeds, actual, strict=True))
        return (
            TrajectoryPoint(time, positions, speeds),
            TrajectoryPoint(time, tuple(tracking.positions(state)), tuple(actual)),
            TrajectoryPoint(time, tuple(tracking.errors(state, positions)), slower),
        )


def _chosen(default: float, given: float) -> float:
    """A goal's own tolerance, where 0 keeps the default and -1 turns the check off."""
    if not (given >= 0 or given == -1):
        raise InputError(f"a tolerance is positive, 0 or -1, not {given:g}")
    return max(given, 0.0) if given else default


def _effort_track(trajectory: JointTrajectory, name: str, delay: float) -> Track:
    if name not in trajectory.names:
        return Track.holding(0.0)
    index = trajectory.names.index(name)
    knots = [
        Knot(delay + point.time, point.efforts[index] if point.efforts else 0.0, None)
        for point in trajectory.points
    ]
    return Track([Knot(0.0, 0.0, None), *knots] if knots[0].time > 0 else knots, 0.0)
