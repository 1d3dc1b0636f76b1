"""The drive that a description asks for, or that its wheels make plain."""

import re
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from roqsim.description.bodies import Body
from roqsim.description.gazebo import Gazebo, Tag
from roqsim.description.parsing import naming
from roqsim.description.wheels import Wheel, find_wheels, slip_factor
from roqsim.errors import suggest
from roqsim.refusals import ModelError

_DIFFERENTIAL = r"diffdrive|skidsteer"
_HOLONOMIC = r"planarmove|mecanumdrive|velocitycontrol|forcebasedmove"
_JOINT_TAGS = [
    f"{side}_joint"
    for side in ("left", "right", "left_front", "right_front", "left_rear", "right_rear")
]
_SIDE = re.compile(r"left|right|(?<![a-z])([lr]|[fb][lr]|r[lr]|[lr][fb])(?![a-z])", re.IGNORECASE)
# Gazebo has no limits by default. These are above real use, in m/s and rad/s.
_SPEED, _TURN_RATE = 5.0, 10.0
# At the rim, m/s². A harder start spins the tyres or tips the robot.
_ACCELERATION, _MOST_ACCELERATION = 1.5, 3.0


@dataclass
class Base:
    """`ref` is the drive's component, or empty. `remark` says where its figures come from."""

    wheels: list[Wheel]
    driven: list[Wheel] = field(default_factory=list)
    ref: str = ""
    keys: dict[str, Any] = field(default_factory=dict)
    guessed: bool = False
    remark: str = ""


def find_base(bodies: list[Body], gazebo: Gazebo) -> Base:
    if plugin := gazebo.take(_DIFFERENTIAL):
        with naming(f"plugin {plugin.name!r}"):
            return _differential(bodies, plugin, gazebo)
    wheels = find_wheels(bodies, (), 0.0)
    if plugin := gazebo.take(_HOLONOMIC):
        with naming(f"plugin {plugin.name!r}"):
            keys = _common_keys(plugin, gazebo) | {"accel_limit": _acceleration(plugin)}
        return Base(wheels, ref="omni_drive", keys=keys)
    fixed = [wheel for wheel in wheels if not wheel.caster and not wheel.joint.mimic]
    commanded = [wheel for wheel in fixed if "velocity" in wheel.joint.commands]
    driven = commanded or [w for w in fixed if _SIDE.search(f"{w.joint.name} {w.body.name}")]
    straight = all(abs(wheel.body.axis[1]) > 0.99 for wheel in driven)
    if not straight or any(wheel.steered for wheel in wheels) or not (keys := _geometry(driven)):
        return Base(wheels)
    remark = (
        f"a diff_drive is made for {', '.join(wheel.joint.name for wheel in driven)}: "
        f"radius {keys['wheel_radius']:.4g} m, separation {keys['wheel_separation']:.4g} m"
    )
    keys |= _common_keys(Tag(), gazebo) | {"wheel_accel_limit": _ACCELERATION}
    return Base(wheels, driven, "diff_drive", keys, True, remark)


def _differential(bodies: list[Body], plugin: Tag, gazebo: Gazebo) -> Base:
    names = [tag.value for tag in plugin.all(*_JOINT_TAGS)] or ["left_joint", "right_joint"]
    radius = plugin.number("wheel_radius") or plugin.number("wheel_diameter") / 2
    wheels = find_wheels(bodies, names, radius)
    driven = [wheel for wheel in wheels if wheel.joint.name in names]
    for name in set(names) - {wheel.joint.name for wheel in driven}:
        moving = {body.joint.name for body in bodies if body.joint} - {name}
        raise ModelError(f"{name!r} is not a wheel's joint{suggest(name, moving)}")
    if not (keys := _geometry(driven)):
        raise ModelError(f"{', '.join(names)} are not wheels on the left and on the right")
    stated = {"wheel_radius": radius, "wheel_separation": plugin.number("wheel_separation")}
    remark = "; ".join(
        f"the drive's {key} is {keys[key]:.4g} m as the wheels have it, not the plugin's {value:g} m"
        for key, value in stated.items()
        if value and abs(value / keys[key] - 1) > 0.02
    )
    keys |= _common_keys(plugin, gazebo) | {"wheel_accel_limit": _acceleration(plugin)}
    return Base(wheels, driven, "diff_drive", keys, False, remark)


def _geometry(wheels: list[Wheel]) -> dict[str, Any]:
    """Empty unless the wheels stand in two rows. Their places give the sides, not their names."""
    if len(wheels) < 2:
        return {}
    x, y, _ = wheels[0].body.axis
    leftness = {w: w.centre[1] if abs(y) >= abs(x) else -w.centre[0] for w in wheels}
    middle = (max(leftness.values()) + min(leftness.values())) / 2
    left = [wheel for wheel in wheels if leftness[wheel] > middle + 1e-3]
    right = [wheel for wheel in wheels if leftness[wheel] < middle - 1e-3]
    if not len(left) == len(right) == len(wheels) / 2:
        return {}
    keys: dict[str, Any] = {
        "wheel_radius": fmean(wheel.radius for wheel in wheels),
        "wheel_separation": fmean(leftness[w] for w in left) - fmean(leftness[w] for w in right),
        "slip_factor": slip_factor(wheels),
    }
    for side, row in (("left", left), ("right", right)):
        names = [wheel.joint.name for wheel in row]
        keys |= {f"{side}_joints": names} if len(row) > 1 else {f"{side}_joint": names[0]}
    return keys


def _acceleration(plugin: Tag) -> float:
    tags = "max_wheel_acceleration", "wheel_acceleration", "max_linear_acceleration"
    return min(abs(plugin.number(*tags, "max_acceleration")) or _ACCELERATION, _MOST_ACCELERATION)


def _common_keys(plugin: Tag, gazebo: Gazebo) -> dict[str, Any]:
    topics = {
        "cmd_vel": plugin.topic(plugin.text("command_topic", "topic") or "cmd_vel", "cmd_vel"),
        "odom": plugin.topic(plugin.text("odometry_topic", "odom_topic") or "odom", "odom"),
    }
    keys = {
        "topics": gazebo.claim(topics, "base"),
        "odom_frame": plugin.text("odometry_frame", "frame_id").strip("/") or "odom",
        "publish_tf": plugin.flag("publish_odom_tf", "broadcast_tf", default=True),
        "max_linear_vel": abs(plugin.number("max_linear_velocity", "max_velocity")) or _SPEED,
        "max_angular_vel": abs(plugin.number("max_angular_velocity", "max_velocity")) or _TURN_RATE,
    }
    rates = "odom_publish_frequency", "odometry_rate", "publish_rate", "update_rate"
    if (rate := plugin.number(*rates)) > 0:
        keys["odom_rate_hz"] = rate
    return keys
