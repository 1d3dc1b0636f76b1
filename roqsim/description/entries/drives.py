"""The component entry for a description's drive."""

from statistics import fmean

from roqsim.description.drive import Drive, Limits
from roqsim.description.entries.names import ComponentEntry, Keys, Names, stated
from roqsim.description.model import UNLIMITED, Description

# The variance that Gazebo Classic reports for the axes that a planar base does not measure.
_UNMEASURED = 1e12
_COMPONENTS = {
    "differential": "diff_drive",
    "ackermann": "ackermann_drive",
    "tricycle": "tricycle_drive",
}


def drive_entry(drive: Drive, description: Description, names: Names) -> ComponentEntry:
    ref = _COMPONENTS.get(drive.kind, "omni_drive")
    return ComponentEntry(ref, ref, _keys(drive, description, names))


def _keys(drive: Drive, description: Description, names: Names) -> Keys:
    topics = drive.topics if drive.publish_odom else {"cmd_vel": drive.topics["cmd_vel"]}
    keys: Keys = {
        "topics": names.claim(topics, "base"),
        "odom_frame": drive.odom_frame,
        "odom_source": "world" if drive.true_odometry else "wheels",
        "base_frame": _base_frame(drive, description, names),
        "odom_rate_hz": drive.odom_rate,
        "publish_odom": drive.publish_odom,
        "publish_tf": drive.publish_tf,
        "cmd_vel_timeout": drive.timeout,
        "max_wheel_torque": drive.torque,
        "max_linear_vel": drive.linear.max_velocity or UNLIMITED,
        "max_angular_vel": drive.angular.max_velocity or UNLIMITED,
        "linear_limits": _limits(drive.linear),
        "angular_limits": _limits(drive.angular),
        "wheel_radius": fmean(drive.radii.values()) if drive.radii else None,
    }
    if drive.covariance:
        x, y, yaw = drive.covariance
        keys["pose_covariance"] = keys["twist_covariance"] = (x, y, *[_UNMEASURED] * 3, yaw)
    if drive.kind == "differential":
        keys |= _differential(drive) | {"wheel_separation": drive.separation}
    elif drive.steers:
        keys |= _steered(drive)
    else:
        keys |= {
            "wheel_separation": drive.separation,
            "lateral_limits": _limits(drive.linear),
            "accel_limit": drive.acceleration or 0.0,
            "angular_accel_limit": drive.angular_acceleration or 0.0,
            "axis_separation": drive.wheelbase,
            "wheels": [j for pair in zip(drive.left, drive.right, strict=True) for j in pair]
            or None,
        }
    return stated(keys)


def _base_frame(drive: Drive, description: Description, names: Names) -> str | None:
    name, root = drive.base_frame, names.bodies[0]
    if name and name not in names.places:  # gz's names start with the model's.
        name = name.rpartition("/")[2]
    if name is None or names.places.get(name, (None,))[0] is root:
        return name
    description.warnings.append(
        f"the drive's base frame {drive.base_frame!r} is not a link that is fixed to the root, "
        f"so the odometry uses {root.name!r}"
    )
    return None


def _differential(drive: Drive) -> Keys:
    keys: Keys = {"wheel_accel_limit": drive.acceleration or 0.0, "slip_factor": drive.slip_factor}
    if drive.radii and max(drive.radii.values()) > 1.001 * min(drive.radii.values()):
        keys["wheel_radii"] = drive.radii
    for side, names in (("left", drive.left), ("right", drive.right)):
        keys |= {f"{side}_joints": names} if len(names) > 1 else {f"{side}_joint": names[0]}
    return keys


def _steered(drive: Drive) -> Keys:
    keys: Keys = {
        "wheelbase": drive.wheelbase,
        "wheel_accel_limit": drive.acceleration or 0.0,
        "max_steering_angle": drive.steering_angle,
        "max_steering_rate": drive.steering_rate,
        "angular_command": drive.angular_command,
    }
    if drive.kind == "tricycle":
        return keys | {
            "steering_joint": drive.steering[0],
            "traction_joint": drive.traction[0],
            "wheel_limits": _limits(drive.wheel),
            "slow_until_steered": drive.angular_command == "yaw_rate",
        }
    return keys | {
        "steering_joints": drive.steering,
        "traction_joints": drive.traction,
        "traction_track": drive.separation,
        "steering_track": drive.steering_separation,
    }


def _limits(limits: Limits) -> Keys:
    """A signed limit on acceleration applies to speeding up one way and to braking the other way."""
    up, down = limits.max_acceleration, limits.min_acceleration and -limits.min_acceleration
    keys = {"min_velocity": limits.min_velocity, "max_jerk": limits.max_jerk}
    if limits.max_velocity and limits.min_velocity is None:
        keys["min_velocity"] = -UNLIMITED
    if up or down:
        keys |= dict.fromkeys(("max_acceleration", "max_deceleration_reverse"), up or UNLIMITED)
        keys |= dict.fromkeys(("max_deceleration", "max_acceleration_reverse"), down or UNLIMITED)
    return stated(keys)
