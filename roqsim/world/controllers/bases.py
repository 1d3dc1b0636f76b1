"""The controllers of mobile bases."""

import math
from statistics import fmean
from typing import Any

from roqsim.description.model import UNLIMITED
from roqsim.world.controllers.parameters import Parameters
from roqsim.world.controllers.translation import Request, Translation

Keys = dict[str, Any]

_CORNERS = "front_left", "front_right", "rear_left", "rear_right"
_STEERING_VARIANCES = 0.0, 7.0, 14.0, 21.0, 28.0, 35.0
_DIFFERENTIAL_TOPICS = {"cmd_vel": "~/cmd_vel", "odom": "~/odom", "tf": "/tf"}
_REFERENCE_TOPICS = {
    "cmd_vel": "~/reference",
    "odom": "~/odometry",
    "tf": "~/tf_odometry",
    "controller_state": "~/controller_state",
}
_TIMEOUT = 0.5


def _base(
    request: Request, timeout: float, variances: tuple[float, ...], *, tf: bool = True
) -> Keys:
    """The keys that all of them have."""
    given, links = request.parameters, request.hardware.base_links
    given.ignore("use_stamped_vel", "position_feedback")  # The encoders are exact either way.
    base_frame = given.text("base_frame_id", default="base_link").strip("/")
    # Some files put the robot's prefix into the frame ids, though not into the link's name.
    prefix = next((base_frame.removesuffix(n) for n in links if base_frame.endswith(f"/{n}")), "")
    odom_frame = given.text("odom_frame_id", default="odom").strip("/")
    if base_frame not in links and prefix and odom_frame.startswith(prefix):
        base_frame, odom_frame = base_frame.removeprefix(prefix), odom_frame.removeprefix(prefix)
    else:
        prefix = ""
    if base_frame not in links:
        request.warnings.append(
            f"its base_frame_id {base_frame!r} is not a link that is fixed to the root, "
            f"so the odometry uses {links[0]!r}"
        )
    return {
        "cmd_vel_timeout": timeout,
        "timeout_from_stamp": True,
        "stamped_cmd_vel": True,
        "control_rate_hz": request.control_rate,
        "odom_rate_hz": request.rate,
        "odom_source": "commands" if given.flag("open_loop") else "wheels",
        "odom_frame": odom_frame,
        "base_frame": base_frame if base_frame in links else None,
        "frame_prefix": prefix,
        "pose_covariance": given.numbers("pose_covariance_diagonal", variances),
        "twist_covariance": given.numbers("twist_covariance_diagonal", variances),
        "publish_tf": given.flag("enable_odom_tf", default=tf),
        "publish_joint_states": False,
        "max_linear_vel": UNLIMITED,
    }


def _window(request: Request) -> Keys:
    cycles = request.parameters.positive("velocity_rolling_window_size", default=10)
    return {"odom_velocity_window": cycles / request.rate}


def _prefix(request: Request) -> Keys:
    given = request.parameters
    prefix = given.text("tf_frame_prefix", default=request.hardware.control.namespace)
    prefix = prefix.replace("~", request.hardware.control.namespace).strip("/")
    enabled = given.flag("tf_frame_prefix_enable", default=True)
    return {"frame_prefix": f"{prefix}/"} if enabled and prefix else {}


def _reference(request: Request, default: float, variances: tuple[float, ...]) -> Keys:
    """The keys of a controller that takes `~/reference`, for which a timeout of 0 is one cycle."""
    timeout = request.parameters.number("reference_timeout", default=default, least=0)
    keys = _base(request, timeout, variances) | {"state_rate_hz": request.rate}
    if timeout:
        return keys
    request.warnings.append("its reference_timeout is 0, so a command lasts for one cycle only")
    once = {"cmd_vel_timeout": 1 / request.rate, "timeout_from_stamp": False}
    return keys | once | {"control_rate_hz": request.rate}


def _size(given: Parameters, *names: str, sign: int = 1) -> float | None:
    """The magnitude of a limit whose stated value has `sign`. It is None if there is no limit."""
    value = given.number(*names, default=None)
    if value is not None and not value * sign > 0:
        name = next(name for name in names if name in given.values)
        wanted = "positive" if sign > 0 else "negative"
        given.fail(name, f"must be {wanted}, or .nan for no limit, not {value:g}")
    return None if value is None or math.isinf(value) else abs(value)


def _limits(given: Parameters, axis: str) -> tuple[float, Keys]:
    """The top speed along an axis such as `linear.x`, and its further limits."""

    def limit(quantity: str, name: str) -> float | None:
        if given.flag(f"{axis}.has_{quantity}_limits", default=True):
            return _size(given, f"{axis}.{name}")
        braking = "deceleration" if quantity == "acceleration" else quantity
        given.ignore(f"{axis}.*{quantity}*", f"{axis}.*{braking}*")
        return None

    keys: Keys = {}
    if top := limit("velocity", "max_velocity"):
        lowest = given.number(f"{axis}.min_velocity", default=-top)
        if lowest > 0:
            given.fail(f"{axis}.min_velocity", f"must not be positive, as {lowest:g} is")
        keys["min_velocity"] = max(lowest, -UNLIMITED)
    if ahead := limit("acceleration", "max_acceleration"):
        older = f"{axis}.min_acceleration"
        back = _size(given, f"{axis}.max_acceleration_reverse", older, sign=-1) or ahead
        braking = _size(given, f"{axis}.max_deceleration", older, sign=-1)
        keys |= {
            "max_acceleration": ahead,
            "max_acceleration_reverse": back,
            "max_deceleration": braking or back,
            # The real limiter takes `max_acceleration` here, whatever its documentation says.
            "max_deceleration_reverse": _size(given, f"{axis}.max_deceleration_reverse") or ahead,
        }
    if jerk := limit("jerk", "max_jerk"):
        keys["max_jerk"] = min(jerk, _size(given, f"{axis}.min_jerk", sign=-1) or jerk)
    return top or UNLIMITED, keys


def _speed_limits(given: Parameters) -> Keys:
    forward, turning = _limits(given, "linear.x"), _limits(given, "angular.z")
    names = "max_linear_vel", "linear_limits", "max_angular_vel", "angular_limits"
    return dict(zip(names, forward + turning, strict=True))


def differential(request: Request) -> Translation:
    given = request.parameters
    timeout = given.number("cmd_vel_timeout", default=_TIMEOUT, least=0)
    keys = _base(request, timeout, (0.0,) * 6) | _window(request) | _prefix(request)
    radius, claims = given.positive("wheel_radius"), []
    keys |= _speed_limits(given) | {
        "wheel_radius": radius,
        "wheel_radii": {},
        "wheel_separation": given.positive("wheel_separation"),
        "slip_factor": given.positive("wheel_separation_multiplier", default=1.0),
        "wheel_accel_limit": 0.0,
        "odom_rate_hz": min(given.positive("publish_rate", default=50.0), request.rate),
        "publish_limited_velocity": given.flag("publish_limited_velocity"),
    }
    for side in ("left", "right"):
        keys[f"{side}_joints"] = joints = given.names(f"{side}_wheel_names")
        claims += request.claim(f"{side}_wheel_names", joints, "velocity")
        keys[f"{side}_actuators"] = [request.hardware.actuators[joint] for joint in joints]
        multiplier = given.positive(f"{side}_wheel_radius_multiplier", default=1.0)
        keys["wheel_radii"] |= dict.fromkeys(joints, radius * multiplier)
    if len(keys["left_joints"]) != len(keys["right_joints"]):
        given.fail("right_wheel_names", "must be as long as `left_wheel_names`")
    given.ignore("wheels_per_side")
    topics = _DIFFERENTIAL_TOPICS.copy()
    if keys["publish_limited_velocity"]:
        topics["cmd_vel_out"] = "~/cmd_vel_out"
    states = [claim.replace("/velocity", "/position") for claim in claims]
    return Translation("diff_drive", keys, topics, claims, states)


def mecanum(request: Request) -> Translation:
    given = request.parameters
    names = [f"{corner}_wheel_command_joint_name" for corner in _CORNERS]
    if stated := any(name.startswith(("kinematics.", *names)) for name in given.values):
        wheels = [given.text(name) for name in names]
        radius = given.positive("kinematics.wheels_radius")
        lever = given.positive("kinematics.sum_of_robot_center_projection_on_X_Y_axis")
    else:
        wheels, radius, lever = _measured_mecanum(request)
    claims = [request.claim(n, [w], "velocity")[0] for n, w in zip(names, wheels, strict=True)]
    for corner, wheel in zip(_CORNERS, wheels, strict=True):
        given.ignore_if(wheel, f"{corner}_wheel_state_joint_name")
    given.ignore_if("", "*_wheel_state_joint_name")
    keys = _reference(request, 0.0 if stated else _TIMEOUT, (0.1,) * 6) | _prefix(request)
    keys["max_lateral_vel"], keys["lateral_limits"] = _limits(given, "linear.y")
    offsets = (f"kinematics.base_frame_offset.{axis}" for axis in ("x", "y", "theta"))
    keys |= _speed_limits(given) | {
        "wheels": wheels,
        "wheel_actuators": [request.hardware.actuators[joint] for joint in wheels],
        "wheel_radius": radius,
        "wheel_separation": lever,  # Only half the sum of these two matters.
        "axis_separation": lever,
        "command_offset": [given.number(name, default=0.0) for name in offsets],
        "accel_limit": 0.0,
        "angular_accel_limit": 0.0,
    }
    return Translation("mecanum_controller", keys, _REFERENCE_TOPICS, claims, claims)


def _measured_mecanum(request: Request) -> tuple[list[str], float, float]:
    """The wheels, their radius and their lever, for a controller that states none of them."""
    tyres = request.hardware.tyres
    x, y, radius = map(fmean, zip(*tyres.values(), strict=True)) if tyres else (0.0, 0.0, 0.0)
    corners = {(tyre.x < x, tyre.y < y): name for name, tyre in tyres.items()}
    request.check_free(request.hardware.control.driven)
    if not (len(tyres) == len(corners) == 4 and radius):
        request.parameters.fail("front_left_wheel_command_joint_name", "is needed")
    request.warnings.append(
        "it names no wheels, which the real controller refuses; they are measured from the robot"
    )
    lever = fmean(abs(tyre.x - x) + abs(tyre.y - y) for tyre in tyres.values())
    return [corners[corner] for corner in sorted(corners)], radius, lever


def steering(request: Request, steered: int, driven: int) -> Translation:
    """A base with that many steered and driven joints."""
    given = request.parameters
    front = given.flag("front_steering", default=True)
    steers, drives = ("front", "rear") if front else ("rear", "front")
    keys = _reference(request, 1.0, _STEERING_VARIANCES) | _window(request)
    claims = []
    for role, end, count, interface in (
        ("traction", drives, driven, "velocity"),
        ("steering", steers, steered, "position"),
    ):
        name = f"{role}_joints_names"
        keys[f"{role}_joints"] = joints = given.names(name, f"{end}_wheels_names")
        if len(joints) != count:
            given.fail(name, f"must have {count} for this type of controller, not {len(joints)}")
        claims += request.claim(name, joints, interface)
        for same in (list(joints), []):
            given.ignore_if(same, f"{role}_joints_state_names", f"{end}_wheels_state_names")
    radii = (f"{end}_{word}_radius" for end in ("traction", drives) for word in ("wheels", "wheel"))
    keys |= {
        "wheelbase": given.positive("wheelbase"),
        "wheel_radius": given.positive(*radii),
        "wheel_accel_limit": 0.0,
        "slow_until_steered": given.flag("reduce_wheel_speed_until_steering_reached"),
    }
    given.ignore(f"{steers}_wheel*_radius")  # The steered wheels are not driven.
    if driven == 2:
        tracks = "traction_track_width", f"{drives}_wheel_track", "wheel_track"
        keys["traction_track"] = track = given.positive(*tracks)
        if steered == 2:
            tracks = "steering_track_width", f"{steers}_wheel_track", "wheel_track"
            keys["steering_track"] = given.positive(*tracks, default=track)
    return Translation("steering_controller", keys, _REFERENCE_TOPICS, claims, claims)


def tricycle(request: Request) -> Translation:
    given = request.parameters
    timeout = given.positive("cmd_vel_timeout", default=1000 * _TIMEOUT) / 1000
    keys = _base(request, timeout, (0.0,) * 6, tf=False) | _window(request)
    claims = []
    for role, interface in (("traction", "velocity"), ("steering", "position")):
        keys[f"{role}_joint"] = joint = given.text(f"{role}_joint_name")
        claims += request.claim(f"{role}_joint_name", [joint], interface)
    lock = _size(given, "steering.min_position", sign=-1)
    changes = "max_acceleration", "max_deceleration", "max_jerk"
    keys |= {
        "wheelbase": given.positive("wheelbase"),
        "wheel_radius": given.positive("wheel_radius"),
        "wheel_accel_limit": 0.0,
        "max_wheel_speed": _size(given, "traction.max_velocity"),
        "wheel_limits": {name: _size(given, f"traction.{name}") for name in changes},
        "max_steering_angle": _size(given, "steering.max_position"),
        "min_steering_angle": lock and -lock,
        "max_steering_rate": _size(given, "steering.max_velocity"),
        "max_steering_acceleration": _size(given, "steering.max_acceleration"),
        "odom_only_twist": given.flag("odom_only_twist"),
        "publish_ackermann_command": given.flag("publish_ackermann_command"),
    }
    given.ignore_if(0, "traction.min_*", "steering.min_*")
    topics = _DIFFERENTIAL_TOPICS | {"reset_odometry": "~/reset_odometry"}
    if keys["publish_ackermann_command"]:
        topics["cmd_ackermann"] = "~/cmd_ackermann"
    return Translation("tricycle_controller", keys, topics, claims, claims)
