"""Joint control for arms and grippers."""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace

from roqsim.components.common.gripper_goals import GripperActionConfig, GripperGoals
from roqsim.components.common.tracking import TrackedJoints
from roqsim.components.common.trajectory_action import JointTrajectoryConfig, TrajectoryAction
from roqsim.control import trajectory as trajectories
from roqsim.control.axes import Axes, Axis, actuators_by_joint
from roqsim.control.joints import Joints
from roqsim.control.trajectory import Knot, Track
from roqsim.core.component import Component, ProducerConfig
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import NonNegative, Positive, Rate, Topic, key
from roqsim.core.endpoints import Endpoint, Input, Output
from roqsim.core.scope import Scope
from roqsim.core.servos import Servo, servo
from roqsim.errors import InputError, NotFoundError
from roqsim.messages import JointState, JointTrajectory, JointValues, TrajectoryPoint
from roqsim.physics import custom_data
from roqsim.physics.state import State

_TEST_DURATION = 2.0
# A gripper has arrived within this share of its stroke, and stands if it covers less in a second.
_GRIPPER_TOLERANCE = 0.02
_STALL_TIMEOUT = 0.3  # s
_REPLACED = "a command on a topic replaced it"


class ArmControllerConfig(ProducerConfig):
    joints: tuple[str, ...] = key((), "In command order; by default all that are actuated.")
    controller_name: Topic = key("arm_controller", "Start of the command topics.")
    stream_commands: bool = key(False, "Take `commands`: positions, or efforts for effort joints.")
    velocity_commands: bool = key(False, "Take `velocity_commands`.")
    velocity_timeout_s: Positive = key(0.5, "Simulated seconds that a velocity command lasts.")
    goal_tolerance: NonNegative = key(0.02, "The largest error at the end of a goal; 0 is any.")
    goal_time: NonNegative = key(1.0, "Seconds by which a goal may be late; 0 waits for ever.")
    rest: dict[str, float] = key({}, "Start position by joint name.")
    test_target: tuple[float, ...] = key((), "Positions to move to at the start, in 2 s.")
    gripper_actuator: str | None = key(None, "The actuator that closes the gripper.")
    gripper_joint: str | None = key(None, "The joint that it moves; its own by default.")
    gripper_ctrl: float = key(255.0, "The actuator's control when closed; 0 is open.")
    gripper_open: float = key(0.0, "The joint's position when open.")
    gripper_close: float = key(0.8, "The joint's position when closed.")
    gripper_controller_name: Topic = key("gripper_controller", "Start of the gripper's topics.")
    control_rate_hz: Rate = key(100.0, "Rate at which targets are updated.")
    rate_hz: Rate = key(50.0, "Rate of `joint_states`.")
    publish_joint_states: bool = key(True, "Publish all of the robot's joints.")


class ArmController(Component[ArmControllerConfig]):
    """Follows joint trajectories. One may name only some joints; the others carry on.

    It also has the actions that MoveIt uses. A goal holds the arm's other joints still.
    """

    config_type = ArmControllerConfig
    needs_entity = True
    publishes_joint_states = True

    def __init__(self, config: ArmControllerConfig, label: str) -> None:
        super().__init__(config, label)
        self.control_rate_hz = config.control_rate_hz
        self._axes = Axes()
        self._trajectories: TrajectoryAction | None = None
        self._grasps: GripperGoals | None = None
        # The joints of each action, and the same by joint. Other joints' tracks are in `_efforts`.
        self._groups: list[TrackedJoints] = []
        self._tracked: dict[str, TrackedJoints] = {}

    def bind(self, scope: Scope) -> None:
        config = self.config
        self._all = Joints(scope)
        actuators = actuators_by_joint(scope, without=config.gripper_actuator)
        actuated = {joint: servo(scope, name) for joint, name in actuators.items()}
        # A velocity actuator on an endless joint is a wheel. Wheels and steering are the drive's.
        usual = [
            n
            for n, s in actuated.items()
            if s.law != "velocity" or scope.model.jnt_limited[s.joint]
            if not custom_data.read(scope.model, scope.model.joint(s.joint).name, "steering")
        ]
        self._arm = list(config.joints or usual)
        for name in (*self._arm, *config.rest):
            if name not in actuated and name != config.gripper_joint:
                raise NotFoundError("actuated joint", name, actuated)
        self._axes.bind(scope, {name: actuators[name] for name in self._arm if name in actuated})
        self._gripper: list[str] = []
        if config.gripper_actuator:
            self._bind_gripper(scope, servo(scope, config.gripper_actuator))
        if len(config.test_target) not in (0, len(self._arm)):
            raise InputError(f"`test_target` needs {len(self._arm)} positions, for {self._arm}")
        if not self._tracked:
            self._add_actions()
        for tracked in self._groups:
            tracked.bind(scope)

    def _add_actions(self) -> None:
        config = self.config
        if joints := tuple(name for name in self._movable() if name not in self._gripper):
            rules = JointTrajectoryConfig(
                joints=joints,
                goal_tolerances=dict.fromkeys(joints, config.goal_tolerance),
                goal_time=config.goal_time,
                allow_partial_joints_goal=True,
            )
            self._groups.append(tracked := TrackedJoints(joints, rules))
            self._tracked |= dict.fromkeys(joints, tracked)
            self._trajectories = TrajectoryAction(rules, tracked)
        for joint in self._gripper:
            little = _GRIPPER_TOLERANCE * abs(config.gripper_close - config.gripper_open)
            grasping = GripperActionConfig(
                joint=joint,
                goal_tolerance=little,
                allow_stalling=True,
                stall_velocity_threshold=little,
                stall_timeout=_STALL_TIMEOUT,
            )
            self._groups.append(tracked := TrackedJoints([joint], grasping))
            self._tracked[joint], self._grasps = tracked, GripperGoals(grasping, tracked)

    def _bind_gripper(self, scope: Scope, actuator: Servo) -> None:
        config = self.config
        names = dict(zip(self._all.ids, self._all.names, strict=True))
        name = config.gripper_joint or names.get(actuator.joint)
        stroke = config.gripper_close - config.gripper_open
        if name is None or not stroke:
            raise InputError(
                "a gripper needs a `gripper_joint`, and different `gripper_open` and `gripper_close`"
            )
        mapped = Servo("position", actuator.ctrl, config.gripper_ctrl / stroke, 0.0, actuator.joint)
        low, high = sorted((config.gripper_open, config.gripper_close))
        self._axes[name] = Axis(
            mapped, Joints(scope, [name]).positions[0], low, high, config.gripper_open
        )
        self._gripper = [name]

    def describe(self) -> ComponentInfo:
        actions = self._trajectories.described() if self._trajectories else ()
        if self._grasps:
            actions += self._grasps.described((self.config.gripper_open, self.config.gripper_close))
        return ComponentInfo("controller", actions=actions)

    def endpoints(self) -> Iterator[Endpoint]:
        config = self.config
        arm, gripper = config.controller_name, config.gripper_controller_name
        yield Input("joint_trajectory", JointTrajectory, f"{arm}/joint_trajectory", self._follow)
        if config.stream_commands:
            yield Input(
                "commands", JointValues, f"{arm}/commands", functools.partial(self._set, self._arm)
            )
        if config.velocity_commands:
            yield Input("velocity_commands", JointValues, f"{arm}/velocity_commands", self._jog)
        if self._gripper:
            yield Input(
                "gripper_trajectory", JointTrajectory, f"{gripper}/joint_trajectory", self._follow
            )
            close = functools.partial(self._set, self._gripper)
            yield Input("gripper_commands", JointValues, f"{gripper}/commands", close)
        for action, controller in ((self._trajectories, arm), (self._grasps, gripper)):
            if action:
                yield replace(action.endpoint(controller), optional=True)
        if config.publish_joint_states:
            yield Output(
                "joint_states",
                JointState,
                "joint_states",
                config.rate_hz,
                lambda s: self._all.read(s),
            )

    def reset(self, state: State) -> None:
        for name, axis in self._axes.items():
            state.qpos[axis.qpos] = self.config.rest.get(name, state.qpos[axis.qpos])
        self._efforts = {n: Track.holding(0.0) for n in self._axes if n not in self._tracked}
        for tracked in self._groups:
            tracked.hold(state)
        if self._trajectories:
            self._trajectories.reset(state)
        if self._grasps:
            self._grasps.reset()
        self._axes.reset(state)
        state.changed()
        if target := self.config.test_target:
            point = TrajectoryPoint(_TEST_DURATION, target, (0.0,) * len(target))
            self._follow(state, JointTrajectory(tuple(self._arm), (point,)))
        self.control(state, 0.0)

    def control(self, state: State, dt: float) -> None:
        for action in (self._trajectories, self._grasps):
            if action:
                action.control(state, dt)
        tracks = dict(self._efforts)
        for tracked in self._groups:
            if tracked.stopping:
                tracked.hold(state)
            tracks.update(tracked.tracks)
        self._axes.follow(state, tracks, dt)
        for track in tracks.values():
            track.time += dt

    def _command(self, state: State, tracks: dict[str, Track]) -> None:
        """Give joints new tracks. That aborts a goal for any of them, and stops its other joints."""
        for name, track in tracks.items():
            if not (tracked := self._tracked.get(name)):
                self._efforts[name] = track
                continue
            if self._grasps and name in self._gripper:
                self._grasps.interrupt(_REPLACED)
            elif self._trajectories and self._trajectories.moving:
                self._trajectories.interrupt(_REPLACED)
                tracked.stopping = True
            if tracked.stopping:
                tracked.hold(state)
            tracked.tracks = {**tracked.tracks, name: track}

    def _movable(self) -> list[str]:
        return [name for name, axis in self._axes.items() if axis.servo.law != "effort"]

    def _present(self, name: str) -> tuple[float, float]:
        position, velocity = self._tracked[name].tracks[name].sample()
        return min(max(position, self._axes[name].low), self._axes[name].high), velocity

    def _follow(self, state: State, trajectory: JointTrajectory) -> None:
        trajectories.check(trajectory, self._movable())
        delay = trajectories.delay(trajectory, state.stamp / 1e9)
        tracks = {}
        for index, name in enumerate(trajectory.names or self._movable()):
            position, velocity = self._present(name)
            knots = [Knot(0.0, position, velocity)]
            if delay > 0:
                knots.append(Knot(delay, position, None))
            for point in trajectory.points if trajectory.names else ():
                speed = point.velocities[index] if point.velocities else None
                time = max(0.0, delay + point.time)  # Points already past are jumped to.
                knots.append(Knot(time, point.positions[index], speed))
            tracks[name] = Track(knots)
        self._command(state, tracks)

    def _set(self, names: list[str], state: State, command: JointValues) -> None:
        self._command(state, {name: Track.holding(to) for name, to in _paired(names, command)})

    def _jog(self, state: State, command: JointValues) -> None:
        tracks = {}
        duration, movable = self.config.velocity_timeout_s, self._movable()
        for name, velocity in _paired(self._arm, command):
            if name in movable:
                position = self._present(name)[0]
                end = Knot(duration, position + velocity * duration, None)
                tracks[name] = Track([Knot(0.0, position, None), end])
        self._command(state, tracks)


def _paired(names: list[str], command: JointValues) -> Iterator[tuple[str, float]]:
    if len(command.values) != len(names) or not all(map(math.isfinite, command.values)):
        raise InputError(f"a command is {len(names)} finite values, for {', '.join(names)}")
    return zip(names, command.values, strict=True)
