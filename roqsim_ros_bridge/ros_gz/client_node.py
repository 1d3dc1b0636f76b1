"""The node of a small program that talks to the simulator."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile

from roqsim.errors import InputError

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def interrupt_once() -> None:
    """Make the first SIGINT or SIGTERM raise KeyboardInterrupt. A launch file may send another."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)


@contextmanager
def client_node(name: str, ros_args: Sequence[str]) -> Iterator[Any]:
    """SIGINT and SIGTERM raise KeyboardInterrupt. Every parameter that is given is declared."""
    interrupt_once()
    try:
        rclpy.init(args=["--ros-args", *ros_args])
    except Exception as error:  # The exception's class depends on which argument is wrong.
        raise InputError(f"ROS did not start: {error}") from None
    try:
        yield rclpy.create_node(
            name,
            # Following /clock would cost more than all else that these nodes do.
            parameter_overrides=[Parameter("use_sim_time", value=False)],
            automatically_declare_parameters_from_overrides=True,
        )
    except Exception as error:  # rclpy raises one of several errors once a signal has shut it down.
        if rclpy.ok() and not isinstance(error, ExternalShutdownException):
            raise
        raise KeyboardInterrupt from None
    finally:
        rclpy.try_shutdown()


def parameters(node: Any, prefix: str = "") -> dict[str, Any]:
    return {name: p.value for name, p in node.get_parameters_by_prefix(prefix).items()}
