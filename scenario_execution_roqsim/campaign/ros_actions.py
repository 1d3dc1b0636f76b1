"""What the actions of scenario-execution's ROS libraries expect from their runner, beyond a node."""

import importlib.util
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions


def arguments_for_actions(node: Any) -> dict[str, Any]:
    """Some of them also make nodes of their own, in rclpy's default context."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    if importlib.util.find_spec("scenario_execution_ros") is None:
        return {}
    markers = importlib.import_module("scenario_execution_ros.marker_handler")
    return {"marker_handler": markers.MarkerHandler(node)}
