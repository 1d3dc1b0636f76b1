"""A robot's limits and shape, under the names that each of Nav2's controllers has for them."""

import logging
from collections.abc import Mapping
from typing import Any

from roqsim_ros_bridge.nav2.layers import block, plugin_of
from roqsim_ros_bridge.nav2.robots import Limits

_TUNED_REVERSE = 0.35
_TUNED_SIDEWAYS = 0.5
_TUNED_ROTATION = 1.8
# With MPPI's stock 14 and 5, a car stands still rather than leave its path to turn onto it.
_CAR_WEIGHTS = {"PathAlignCritic": 4.0, "PathFollowCritic": 10.0}

_log = logging.getLogger("roqsim")


def controller(
    given: Mapping[str, Any], limits: Limits, radius: float, *, polygon: bool
) -> dict[str, Any]:
    """The keys for the controller whose block is `given`. An unknown controller gets none.

    `radius` is that of the robot's tightest turn.
    """
    if radius and (plugin := plugin_of(given)) in ("DWBLocalPlanner", "RotationShimController"):
        _log.warning("%s turns on the spot, which a car cannot; use MPPI or pure pursuit", plugin)
    rotation = {"rotate_to_heading_angular_vel": min(limits.speed.turning, _TUNED_ROTATION)}
    match plugin_of(given):
        case "MPPIController":
            return _mppi(given, limits, radius, polygon=polygon)
        case "RegulatedPurePursuitController":
            # Lyrical renames the speed, and lets the old name win over the new.
            speed = {"desired_linear_vel": limits.speed.forward}
            if radius:
                reverses = limits.reverse.forward > 0
                rotation |= {"use_rotate_to_heading": False, "allow_reversing": reverses}
            return rotation | ({} if "max_linear_vel" in given else speed)
        case "DWBLocalPlanner":
            return _dwb(limits)
        case "RotationShimController":
            if nested := block(given, "primary_controller"):  # From Lyrical on.
                inner = controller(nested, limits, radius, polygon=polygon)
                return rotation | {"primary_controller": inner}
            primary = {**given, "plugin": given.get("primary_controller"), "primary_controller": ""}
            return rotation | controller(primary, limits, radius, polygon=polygon)
    return {}


def _mppi(
    given: Mapping[str, Any], limits: Limits, radius: float, *, polygon: bool
) -> dict[str, Any]:
    """It keeps its stock accelerations; the velocity smoother has the robot's."""
    speed = limits.speed
    model = "Ackermann" if radius else "Omni" if speed.sideways else "DiffDrive"
    keys: dict[str, Any] = {
        "motion_model": model,
        "vx_max": speed.forward,
        "vx_min": 0.0 - min(limits.reverse.forward, _TUNED_REVERSE),
        "vy_max": speed.sideways or _TUNED_SIDEWAYS,
        "wz_max": speed.turning,
        # MPPI wanders when it misses its 20 Hz, and here it shares the machine with a simulator.
        "batch_size": 500,
        "regenerate_noises": False,
        "visualize": False,
    }
    constraints = {"min_turning_r": round(radius, 3)} if radius else {}
    # From Lyrical on, `motion_model` names a block with a plugin.
    if any(plugin_of(block(given, name)).endswith("MotionModel") for name in given):
        keys[model] = {"plugin": f"mppi::{model}MotionModel", **constraints}
    elif radius:
        keys["AckermannConstraints"] = constraints
    for name, weight in _CAR_WEIGHTS.items() if radius else ():
        if name in given or name in (given.get("critics") or ()):
            keys[name] = {"cost_weight": weight}
    # MPPI refuses to start if it is to consider a footprint and the costmap has a radius.
    for name in ("CostCritic", "ObstaclesCritic", "TrajectoryValidator"):
        if name in given or name in (given.get("critics") or ()):
            keys[name] = {"consider_footprint": polygon}
    return keys


def _dwb(limits: Limits) -> dict[str, Any]:
    speed, reverse, acceleration, deceleration = limits
    keys = {
        "max_vel_x": speed.forward,
        "min_vel_x": 0.0,  # As in Nav2's own tuning of DWB, which otherwise backs along its path.
        "max_vel_y": speed.sideways,
        "min_vel_y": 0.0 - reverse.sideways,
        "max_vel_theta": speed.turning,
        "max_speed_xy": max(speed.forward, speed.sideways),
    }
    for axis, up, down in zip(("x", "y", "theta"), acceleration, deceleration, strict=True):
        keys |= {f"acc_lim_{axis}": up, f"decel_lim_{axis}": 0.0 - down}
    return keys
