"""The ROS servers of components' services and actions."""

import logging
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup

from roqsim.core.commands import CancelGoal, Commander, Write
from roqsim.core.endpoints import Port
from roqsim.core.goals import Goal
from roqsim.errors import InputError, RoqsimError
from roqsim.messages import Answer, ros_classes
from roqsim.messages.declaration import MessageType, message_type, to_ros
from roqsim_ros_bridge.context.host import Host

_SET_BOOL = MessageType(("std_srvs/srv/SetBool",), lambda request: bool(request.data))

_log = logging.getLogger("roqsim")


class _Server:
    """Passes requests on to one port. `interface` is `srv` or `action`."""

    interface: str

    def __init__(self, host: Host, commander: Commander, port: Port) -> None:
        kind = port.endpoint.kind
        declared = _SET_BOOL if kind is bool else message_type(kind)
        names = [name for name in declared.ros_types if f"/{self.interface}/" in name]
        if not (names and declared.from_ros):
            raise InputError(f"{kind.__name__} is not declared with a ROS {self.interface} type")
        self._host, self._commander, self._key = host, commander, port.key
        self._ros_class, self._from_ros = ros_classes.load(names[0]), declared.from_ros

    async def _write(self, request: Any) -> Any:
        command = Write(self._key, self._from_ros(request))
        return await self._host.wait(self._commander.submit(command))

    def poll(self) -> None:
        pass


def _message(ros_class: Any, value: object, error: str | None = None) -> Any:
    """With no value, the fields `success` and `message` say how it went, if the type has them."""
    if value is not None:
        return ros_classes.build(ros_class, to_ros(value))
    known = ros_class.get_fields_and_field_types()
    answer = Answer(error is None, error or "")._asdict()
    return ros_classes.build(ros_class, {name: v for name, v in answer.items() if name in known})


class ServiceServer(_Server):
    interface = "srv"

    def __init__(self, host: Host, commander: Commander, port: Port, name: str) -> None:
        super().__init__(host, commander, port)
        self._service = host.node.create_service(
            self._ros_class, name, self._reply, callback_group=ReentrantCallbackGroup()
        )

    async def _reply(self, request: Any, _: Any) -> Any:
        """A ROS service cannot fail, so the caller gets a response whatever happens."""
        try:
            return _message(self._ros_class.Response, await self._write(request))
        except Exception as error:
            _log.warning("%s failed: %s", self._key, error, exc_info=_unexpected(error))
            return _message(self._ros_class.Response, None, str(error))

    def close(self) -> None:
        self._host.soon(lambda: self._host.node.destroy_service(self._service))


class GoalServer(_Server):
    interface = "action"

    def __init__(self, host: Host, commander: Commander, port: Port, name: str) -> None:
        super().__init__(host, commander, port)
        self._goals: dict[int, Goal] = {}  # By the id of the request, until its result is sent.
        self._server = ActionServer(
            host.node,
            self._ros_class,
            name,
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            goal_callback=self._accept,
            cancel_callback=self._cancel,
        )

    async def _accept(self, request: Any) -> Any:
        try:
            self._goals[id(request)] = await self._write(request)
        except Exception as error:
            _log.warning("%s rejected a goal: %s", self._key, error, exc_info=_unexpected(error))
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _cancel(self, handle: Any) -> Any:
        # Later, because rclpy marks the goal as cancelling only after this returns.
        if goal := self._goals.get(id(handle.request)):
            self._host.soon(lambda: self._commander.submit(CancelGoal(goal)))
        return CancelResponse.ACCEPT

    async def _execute(self, handle: Any) -> Any:
        goal = self._goals[id(handle.request)]

        def publish(value: object) -> None:
            try:
                handle.publish_feedback(_message(self._ros_class.Feedback, value))
            except Exception as error:  # It would end the run, since this is the stepping thread.
                goal.on_feedback = None
                _log.error("%s sends no more feedback on this goal: %s", self._key, error)

        first, goal.on_feedback = goal.feedback, publish
        if first is not None and goal.feedback is first:  # It was yielded before ROS had the goal.
            publish(first)
        await self._host.wait(goal.ended)
        del self._goals[id(handle.request)]
        status, reason = goal.status, goal.reason or goal.status
        try:
            result = _message(
                self._ros_class.Result, goal.result, None if status == "succeeded" else reason
            )
        except Exception as error:  # The client must not take an empty result for the real one.
            status, reason = "aborted", f"its result cannot be sent: {error}"
            result = _message(self._ros_class.Result, None, reason)
        if status == "aborted":
            _log.warning("%s aborted a goal: %s", self._key, reason)
        end = {"succeeded": handle.succeed, "cancelled": handle.canceled, "aborted": handle.abort}
        end[status]()
        return result

    def close(self) -> None:
        self._host.soon(self._destroy)

    def _destroy(self) -> None:
        """Only once the clients of aborted goals have been sent their results."""
        self._host.soon(self._destroy if self._goals else self._server.destroy)


def _unexpected(error: Exception) -> bool:
    """Such an error is a fault in a component's code, and its author needs the traceback."""
    return not isinstance(error, RoqsimError)
