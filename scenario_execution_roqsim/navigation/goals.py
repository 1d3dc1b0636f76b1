"""Giving a stack a goal, and hearing how that goes. Nothing here waits, so it is asked at each tick."""

import importlib
import math
import posixpath
from typing import Any, NamedTuple, Protocol, cast

from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rclpy.callback_groups import CallbackGroup

from roqsim.core.scope import WORLD_FRAME
from roqsim.errors import InputError
from roqsim.geometry import Pose
from roqsim.messages import from_ros
from roqsim_ros_bridge.topics import to_ros

_NAV2_ACTION = "navigate_to_pose"


class Belief(NamedTuple):
    """Where the stack thought that the robot was at a simulated time."""

    time: float
    x: float
    y: float


class Progress(NamedTuple):
    """`ended` is "succeeded", or else why the goal failed. It is empty while the goal is pursued."""

    ended: str = ""
    detail: str = ""
    recoveries: int | None = None
    belief: Belief | None = None


class GoalSender(Protocol):
    judges_arrival: bool

    @property
    def is_ready(self) -> bool: ...

    def send(self, goal: Pose, stamp: int) -> None: ...

    def progress(self) -> Progress: ...

    def cancel(self) -> None: ...


class _NeverSpun(CallbackGroup):  # type: ignore[misc]
    def can_execute(self, _: Any) -> bool:
        return False

    def beginning_execution(self, _: Any) -> bool:
        return False

    def ending_execution(self, _: Any) -> None:
        pass


class Latest:
    """A subscription that wakes no executor. Nav2 sends feedback far more often than we need it."""

    def __init__(self, node: Any, kind: type, topic: str, *, raw: bool = False) -> None:
        self._node, self._kind, self._raw = node, kind, raw
        group = _NeverSpun()
        self._subscription = node.create_subscription(kind, topic, id, 1, callback_group=group)

    def take(self) -> Any:
        taken = self._subscription.handle.take_message(self._kind, self._raw)
        return taken[0] if taken else None

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)


def sender(node: Any, namespace: str, goal_topic: str, known: dict[str, Any]) -> GoalSender:
    """For the `goal_topic`, or without one for Nav2's action. `known` keeps those made so far."""
    name = posixpath.join(namespace, goal_topic or _NAV2_ACTION)
    if name not in known:
        known[name] = (TopicSender if goal_topic else ActionSender)(node, name)
    return cast(GoalSender, known[name])


def plans(node: Any, topic: str) -> Latest:
    return Latest(node, Path, topic, raw=True)


def _stamped(goal: Pose, stamp: int) -> Any:
    return PoseStamped(header=to_ros.header(stamp, WORLD_FRAME), pose=to_ros.pose(goal))


class TopicSender:
    """For a stack that takes a PoseStamped, as from RViz, and says nothing back."""

    judges_arrival = False

    def __init__(self, node: Any, topic: str) -> None:
        self._publisher = node.create_publisher(PoseStamped, topic, 1)

    @property
    def is_ready(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def send(self, goal: Pose, stamp: int) -> None:
        self._publisher.publish(_stamped(goal, stamp))

    def progress(self) -> Progress:
        return Progress()

    def cancel(self) -> None:
        pass


class ActionSender:
    """For Nav2's NavigateToPose. It calls the action's services, since a client would read all feedback."""

    judges_arrival = True

    def __init__(self, node: Any, name: str) -> None:
        try:
            self._actions = importlib.import_module("nav2_msgs.action")
        except ImportError:
            raise InputError(
                "nav2_msgs is not installed, so goals cannot be sent to Nav2's action; source Nav2, "
                "or give the stack a `goal_topic`"
            ) from None
        self._types = types = self._actions.NavigateToPose.Impl
        self._goals = node.create_client(types.SendGoalService, f"{name}/_action/send_goal")
        self._results = node.create_client(types.GetResultService, f"{name}/_action/get_result")
        self._cancels = node.create_client(CancelGoal, f"{name}/_action/cancel_goal")
        self._feedback = Latest(node, types.FeedbackMessage, f"{name}/_action/feedback")
        self._accepted: Any = None
        self._result: Any = None

    @property
    def is_ready(self) -> bool:
        return bool(self._goals.service_is_ready() and self._results.service_is_ready())

    def send(self, goal: Pose, stamp: int) -> None:
        request = self._types.SendGoalService.Request()
        request.goal.pose = _stamped(goal, stamp)
        request.goal_id.uuid = list(b"roqsim\0\0" + stamp.to_bytes(8))  # The same on every run.
        self._id, self._result = request.goal_id, None
        self._accepted = self._goals.call_async(request)

    def progress(self) -> Progress:
        if not self._accepted.done():
            return Progress()
        if not self._accepted.result().accepted:
            return Progress("rejected")
        request = self._types.GetResultService.Request(goal_id=self._id)
        self._result = self._result or self._results.call_async(request)
        progress = Progress()
        if (message := self._feedback.take()) and message.goal_id == self._id:
            pose = message.feedback.current_pose
            where = Belief(
                from_ros.seconds(pose.header.stamp), pose.pose.position.x, pose.pose.position.y
            )
            belief = (
                where if pose.header.frame_id == WORLD_FRAME and math.isfinite(sum(where)) else None
            )
            progress = Progress(recoveries=message.feedback.number_of_recoveries, belief=belief)
        if not self._result.done():
            return progress
        response = self._result.result()
        words = {GoalStatus.STATUS_SUCCEEDED: "succeeded", GoalStatus.STATUS_CANCELED: "cancelled"}
        ended = words.get(response.status, "aborted")
        return progress._replace(ended=ended, detail=self._explain(response.result))

    def _explain(self, result: Any) -> str:
        """The code is that of whichever of Nav2's actions failed."""
        code = getattr(result, "error_code", 0)
        results = (kind.Result for kind in vars(self._actions).values() if hasattr(kind, "Result"))
        names = (
            name
            for kind in results
            for name in vars(type(kind))
            if name.isupper() and getattr(kind, name) == code
        )
        return next(names, f"error code {code}") if code else ""

    def cancel(self) -> None:
        if self._accepted and not (self._result and self._result.done()):
            request = CancelGoal.Request()
            request.goal_info.goal_id = self._id
            self._cancels.call_async(request)
