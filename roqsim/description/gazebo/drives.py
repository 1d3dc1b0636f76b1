"""Gazebo's plugins for mobile bases."""

import math

from roqsim.description.drive import Drive, Limits
from roqsim.description.gazebo.plugins import Plugins, is_ros_1, kind, topic
from roqsim.description.model import Description
from roqsim.description.tags import Tag, naming, numbers
from roqsim.description.wheels import resolve_joints

_CLASSIC = "gazeboros"
_CLASSIC_TORQUE = 5.0  # Gazebo Classic's default torque, N m.
_TRICYCLE_TORQUE = 0.15  # That of its tricycle.


def read_drive(plugins: Plugins, description: Description) -> Drive | None:
    for pattern, read in (
        (r"diffdrive|skidsteer", _differential),
        (r"mecanumdrive", _mecanum),
        (r"ackermannsteering", _gz_ackermann),
        (r"gazeborosackermanndrive", _classic_ackermann),
        (r"gazeborostricycledrive", _classic_tricycle),
        (r"planarmove|velocitycontrol|forcebasedmove", _planar),
    ):
        if plugin := plugins.take(pattern, unless=_only_steers):
            with naming(f"plugin {plugin.name!r}"):
                drive = read(plugin)
                _use_second_axes(drive, description)
                resolve_joints(drive, description)
                _read_common(plugin, drive)
                if "velocitycontrol" in kind(plugin):  # It has no odometry of its own.
                    _read_odometry(plugins.take(r"odometrypublisher"), drive)
            return drive
    return None


def _only_steers(plugin: Tag) -> bool:
    """In these modes, gz's AckermannSteering takes a steering angle and drives no wheel."""
    modes = plugin.all("steering_only", "use_actuator_msg")
    return any(mode.peek.lower() in ("true", "1") for mode in modes)


def _use_second_axes(drive: Drive, description: Description) -> None:
    """A joint with two axes steers with the first, and its wheel rolls on the second."""
    for index, name in enumerate(drive.traction):
        if name in drive.steering and description.joint_name(f"{name}_2") in description.joints:
            drive.traction[index] = f"{name}_2"
            if name in drive.radii:
                drive.radii[f"{name}_2"] = drive.radii.pop(name)


def _side(plugin: Tag, side: str) -> list[str]:
    keys = "joint", "front_joint", "rear_joint", "front", "rear"
    tags = plugin.all(*(f"{side}_{key}" for key in keys))
    return list(dict.fromkeys(tag.value for tag in tags)) or [f"{side}_joint"]


def _differential(plugin: Tag) -> Drive:
    left, right = _side(plugin, "left"), _side(plugin, "right")
    drive = Drive("differential", left, right)
    # Classic's plugin on ROS 2 takes a diameter and a separation for each pair of wheels.
    radii = _each(plugin, "wheel_radius") or [d / 2 for d in _each(plugin, "wheel_diameter")]
    for side in (left, right) if radii else ():
        drive.radii |= {name: radii[min(pair, len(radii) - 1)] for pair, name in enumerate(side)}
    if separations := _each(plugin, "wheel_separation"):
        drive.separation = sum(separations) / len(separations)
    plugin.expect("num_wheel_pairs", len(left))
    drive.acceleration = _positive(plugin, "max_wheel_acceleration", "wheel_acceleration")
    drive.torque = abs(plugin.usable("max_wheel_torque", "wheel_torque", "torque") or 0) or None
    if _CLASSIC in kind(plugin):
        drive.true_odometry = _has_true_odometry(plugin)
        drive.torque = drive.torque or _CLASSIC_TORQUE
        drive.publish_tf = is_ros_1(plugin) and "skidsteer" not in kind(plugin)
    return drive


def _has_true_odometry(plugin: Tag) -> bool:
    plugin.expect("odometry_source", "encoder", "world", 0, 1)
    return plugin.first("odometry_source").peek.lower() not in ("0", "encoder")


def _gz_ackermann(plugin: Tag) -> Drive:
    drive = Drive("ackermann")
    for names, role in ((drive.steering, "steering_joint"), (drive.traction, "joint")):
        names += dict.fromkeys(tag.value for tag in plugin.all(f"left_{role}", f"right_{role}"))
    if radius := _positive(plugin, "wheel_radius"):
        drive.radii = dict.fromkeys(drive.traction, radius)
    drive.wheelbase = _positive(plugin, "wheel_base")
    drive.separation = _positive(plugin, "wheel_separation")
    drive.steering_separation = _positive(plugin, "kingpin_width")
    # gz's smallest turning radius is the wheelbase over the sine of the limit, not over its tangent.
    limit = min(_positive(plugin, "steering_limit") or 0.5, math.pi / 2)
    drive.steering_angle = math.atan(math.sin(limit))
    return drive


def _classic_ackermann(plugin: Tag) -> Drive:
    """It drives the rear wheels, and measures its dimensions."""
    drive = Drive("ackermann", true_odometry=True, publish_tf=False)
    for side in ("left", "right"):
        plugin.text(f"front_{side}_joint")
        drive.steering.append(plugin.text(name := f"{side}_steering_joint") or name)
        drive.traction.append(plugin.text(name := f"rear_{side}_joint") or name)
    drive.angular_command = "mirrored_steering_angle"
    drive.steering_angle = _positive(plugin, "max_steer") or 0.6
    speed = _positive(plugin, "max_speed") or 20.0
    drive.linear = Limits(-speed, speed)
    return drive


def _classic_tricycle(plugin: Tag) -> Drive:
    drive = Drive("tricycle", angular_command="steering_angle")
    drive.steering = [plugin.text("steering_joint") or "front_steering_joint"]
    drive.traction = [plugin.text("actuated_wheel_joint") or "front_wheel_joint"]
    if diameter := _positive(plugin, "actuated_wheel_diameter"):
        drive.radii = {drive.traction[0]: diameter / 2}
    rising = _positive(plugin, "max_wheel_acceleration", "wheel_acceleration")
    falling = _positive(plugin, "max_wheel_deceleration", "wheel_deceleration") or rising
    drive.wheel = Limits(min_acceleration=falling and -falling, max_acceleration=rising)
    drive.steering_rate = _positive(plugin, "max_steering_speed", "steering_speed")
    drive.torque = _positive(plugin, "max_wheel_torque", "wheel_torque") or _TRICYCLE_TORQUE
    drive.true_odometry = _has_true_odometry(plugin)
    if drive.true_odometry:  # The encoder wheels then have no effect in Gazebo either.
        for name in ("left_joint", "right_joint", "diameter"):
            plugin.text(f"encoder_wheel_{name}")
        plugin.text("wheel_separation", "encoder_wheel_separation")
    return drive


def _mecanum(plugin: Tag) -> Drive:
    left = [plugin.text("front_left_joint"), plugin.text("back_left_joint")]
    right = [plugin.text("front_right_joint"), plugin.text("back_right_joint")]
    if not all(left + right):
        return _planar(plugin)
    drive = Drive("mecanum", left, right)
    if radius := _positive(plugin, "wheel_radius"):
        drive.radii = dict.fromkeys(drive.joints, radius)
    drive.separation = _positive(plugin, "wheel_separation")
    drive.wheelbase = _positive(plugin, "wheelbase")
    return drive


def _planar(plugin: Tag) -> Drive:
    return Drive("planar", true_odometry=True)


def _read_common(plugin: Tag, drive: Drive) -> None:
    command = plugin.text("command_topic", "topic", "sub_topic") or "cmd_vel"
    drive.topics["cmd_vel"] = topic(plugin, command, "cmd_vel")
    if not any(drive.linear):
        drive.linear, drive.angular = _limits(plugin, "linear"), _limits(plugin, "angular")
    if (timeout := plugin.usable("cmd_timeout", "cmd_vel_time_out")) is not None:
        drive.timeout = max(timeout, 0.0)
    _read_odometry(plugin, drive)
    for path in ("publish_wheel_tf", "publish_wheel_joint_state", "always_on"):
        plugin.expect(path, "true", 1)
    plugin.expect("tf_topic", "tf")


def _read_odometry(plugin: Tag, drive: Drive) -> None:
    if not plugin:
        return
    name = plugin.text("odometry_topic", "odom_topic") or "odom"
    drive.topics["odom"] = topic(plugin, name, "odom")
    drive.odom_frame = plugin.text("odometry_frame", "frame_id", "odom_frame").strip("/") or "odom"
    drive.base_frame = plugin.text("robot_base_frame", "child_frame_id").strip("/") or None
    rates = "odom_publish_frequency", "odometry_rate", "publish_rate", "update_rate"
    drive.odom_rate = _positive(plugin, *rates)
    drive.publish_odom = plugin.flag("publish_odom", default=True)
    drive.publish_tf = plugin.flag(
        "publish_odom_tf", "broadcast_tf", "publish_odometry_tf", default=drive.publish_tf
    )
    x, y, yaw = (plugin.usable(f"covariance_{axis}", least=0) for axis in ("x", "y", "yaw"))
    if (x, y, yaw) != (None, None, None):  # Missing ones get Gazebo Classic's defaults.
        x, y = (1e-5 if value is None else value for value in (x, y))
        drive.covariance = x, y, 1e-3 if yaw is None else yaw


def _limits(plugin: Tag, axis: str) -> Limits:
    """In gz, a limit that names no axis holds for both."""

    def bound(end: str, quantity: str) -> float | None:
        both = plugin.usable(f"{end}_{quantity}")
        own = plugin.usable(f"{end}_{axis}_{quantity}")
        value = both if own is None else own
        return None if value is None else abs(value) * (-1 if end == "min" else 1)

    jerks = [abs(jerk) for end in ("min", "max") if (jerk := bound(end, "jerk"))]
    return Limits(
        bound("min", "velocity"),
        bound("max", "velocity") or None,
        bound("min", "acceleration") or None,
        bound("max", "acceleration") or None,
        min(jerks, default=None),
    )


def _each(plugin: Tag, name: str) -> list[float]:
    values = (numbers(tag.value, 1, f"<{name}>")[0] for tag in plugin.all(name) if tag.value)
    return [value for value in values if value > 0]


def _positive(plugin: Tag, *paths: str) -> float | None:
    return abs(plugin.number(*paths)) or None
