"""A ROS context with its nodes, and the thread that spins them."""

import inspect
import logging
import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Self, TypeVar

import rclpy
import rclpy.task
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.signals import SignalHandlerOptions

from roqsim.errors import InputError
from roqsim_ros_bridge.context import dds_profile

Result = TypeVar("Result")

# Wall seconds to wait for pending replies to be sent, before the node is destroyed.
_STOP_TIMEOUT = 1.0
_RENAMING = ("__node:=", "__name:=")

_log = logging.getLogger("roqsim")


class Host:
    """One executor thread serves everything. A callback that has to wait is a coroutine, so a long
    request never holds up another. The simulator's log goes to ROS while the host is open."""

    def __init__(
        self, node_name: str, ros_args: Sequence[str], domain_id: int | None = None
    ) -> None:
        dds_profile.apply()
        self.ros_args = ros_args
        self._context = rclpy.Context()
        try:
            rclpy.init(
                args=["--ros-args", *ros_args],
                context=self._context,
                domain_id=domain_id,
                signal_handler_options=SignalHandlerOptions.NO,
            )
        except Exception as error:  # The exception's class depends on which argument is wrong.
            raise InputError(f"ROS did not start: {error}") from None
        self._executor = SingleThreadedExecutor(context=self._context)
        self._nodes: list[Any] = []
        self._calls: deque[Callable[[], object]] = deque()
        self._subscriptions: dict[str, Any] = {}
        self._closing = False
        self._thread = threading.Thread(target=self._spin, name="ros", daemon=True)
        self.node = self.add_node(node_name)
        self._handlers, _log.handlers = _log.handlers, [_RosLogHandler(self.node.get_logger())]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        _log.handlers = self._handlers
        self._executor.shutdown()
        for node in self._nodes:
            node.destroy_node()
            # destroy_node skips action servers, whose shared memory would outlive the process.
            for waitable in list(node.waitables):
                waitable.destroy()
        self._context.try_shutdown()

    def add_node(self, name: str) -> Any:
        """Only the first node has parameters, and a `__node:=` rule renames only the first."""
        is_additional = bool(self._nodes)
        renamed = is_additional and any(rule.startswith(_RENAMING) for rule in self.ros_args)
        node = rclpy.create_node(
            name,
            context=self._context,
            cli_args=["--ros-args", "-r", f"__node:={name}"] if renamed else None,
            start_parameter_services=not is_additional,
        )
        self._nodes.append(node)
        self._executor.add_node(node)
        return node

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Finish the callbacks that can finish, then stop spinning."""
        if self._thread.is_alive():
            self.soon(self._close)
            self._thread.join(_STOP_TIMEOUT)

    def run_ready(self, topic: str) -> None:
        """Take one message from `topic`, or if there is none, run every callback that is ready.

        This is for an owner that does not `start` the thread. The executor costs ten times as much
        as taking a message does.
        """
        own = self._subscriptions.get(topic)
        try:
            if own and (taken := own.handle.take_message(own.msg_type, own.raw)):
                own.callback(taken[0])
                return
        except Exception:
            _log.exception("a ROS callback failed")
        self._run_executor()  # Making or destroying a subscription always leads here.
        spun = [s for s in self.node.subscriptions if s.callback_group.can_execute(s)]
        counts = Counter(s.topic_name for s in spun)
        self._subscriptions = {
            s.topic_name: s for s in spun if counts[s.topic_name] == 1 and _is_plain(s.callback)
        }

    def _run_executor(self) -> None:
        while True:
            try:
                task, *_ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
                task()
                task.result()
            except TimeoutException:
                return
            except Exception:
                _log.exception("a ROS callback failed")

    def _close(self) -> None:
        self._closing = True

    def _spin(self) -> None:
        spins_left = 20
        while spins_left and self._context.ok():
            spins_left -= self._closing
            try:
                self._executor.spin_once(0 if self._closing else None)
            except Exception:  # One failed callback must not take the services away.
                _log.exception("a ROS callback failed")

    def soon(self, function: Callable[[], object]) -> None:
        """Call `function` on the executor's thread, after those that were given before it."""
        self._calls.append(function)  # Some releases of rclpy run tasks in reverse order.
        self._executor.create_task(lambda: self._calls.popleft()())

    async def wait(self, future: Future[Result]) -> Result:
        """In a coroutine callback, await the result of a future that another thread resolves."""
        done = rclpy.task.Future(executor=self._executor)

        def wake(_: Future[Result]) -> None:
            done.set_result(None)
            self._executor.wake()

        future.add_done_callback(wake)
        await done
        return future.result()


def _is_plain(callback: Callable[..., object]) -> bool:
    """A scenario's actions may subscribe with a coroutine, or ask for a message's details too."""
    takes_one = inspect.isroutine(callback) and len(inspect.signature(callback).parameters) == 1
    return takes_one and not inspect.iscoroutinefunction(callback)


class _RosLogHandler(logging.Handler):
    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy fixes the severity of each calling line, so every level needs its own.
        text = self.format(record)
        if record.levelno >= logging.ERROR:
            self._logger.error(text)
        elif record.levelno >= logging.WARNING:
            self._logger.warning(text)
        else:
            self._logger.info(text)
