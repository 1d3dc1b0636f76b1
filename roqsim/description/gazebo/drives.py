"""Gazebo's plugins for mobile bases."""

from roqsim.description.drive import Drive, Limits
from roqsim.description.gazebo.plugins import Plugins, is_ros_1, kind, topic
from roqsim.description.model import Description
from roqsim.description.tags import Tag, naming, numbers
from roqsim.errors import suggest
from roqsim.errors.refusals import ModelError

_CLASSIC = "gazeboros"
_CLASSIC_TORQUE = 5.0  # Gazebo Classic's default torque, N m.


def read_drive(plugins: Plugins, description: Description) -> Drive | None:
    for pattern, read in (
        (r"diffdrive|skidsteer", _differential),
        (r"mecanumdrive", _mecanum),
        (r"planarmove|velocitycontrol|forcebasedmove", _planar),
    ):
        if plugin := plugins.take(pattern):
            with naming(f"plugin {plugin.name!r}"):
                drive = read(plugin)
                _check_joints(drive, description)
                _read_common(plugin, drive)
                if "velocitycontrol" in kind(plugin):  # It has no odometry of its own.
                    _read_odometry(plugins.take(r"odometrypublisher"), drive)
            return drive
    return None


def _check_joints(drive: Drive, description: Description) -> None:
    drive.left, drive.right = ([*map(description.joint_name, s)] for s in (drive.left, drive.right))
    drive.radii = {description.joint_name(name): radius for name, radius in drive.radii.items()}
    turning = {j.name for j in description.joints.values() if j.turns}
    for name in drive.joints:
        if name not in turning:
            raise ModelError(f"{name!r} is not a wheel's joint{suggest(name, turning)}")
    if len(set(drive.joints)) < len(drive.joints):
        raise ModelError(f"{', '.join(drive.joints)} are not wheels on the left and on the right")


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
        plugin.expect("odometry_source", "encoder", "world", 0, 1)
        drive.true_odometry = plugin.first("odometry_source").peek.lower() not in ("0", "encoder")
        drive.torque = drive.torque or _CLASSIC_TORQUE
        drive.publish_tf = is_ros_1(plugin) and "skidsteer" not in kind(plugin)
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
    command = plugin.text("command_topic", "topic") or "cmd_vel"
    drive.topics["cmd_vel"] = topic(plugin, command, "cmd_vel")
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
