"""The component entries for a description's drive, joints and sensors."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from roqsim.core.config import as_ros_name
from roqsim.description.bodies import fuse
from roqsim.description.devices import Camera, Drive, Imu, Lidar, Limits, Noise, Sensor
from roqsim.description.model import UNLIMITED, Description, unused
from roqsim.geometry import Pose, conjugate

_OPTICAL = Pose(orientation=(0.5, -0.5, 0.5, -0.5))
# A link that is this near to a sensor, in m and rad, serves as the sensor's frame.
_SAME_PLACE = 0.02
# The variance that Gazebo Classic reports for the axes that a planar base does not measure.
_UNMEASURED = 1e12

Keys = dict[str, Any]


class ComponentEntry(NamedTuple):
    ref: str
    label: str
    keys: Keys


class Components:
    """Hands out labels, topics and frames, so that no two components share one."""

    def __init__(self, description: Description) -> None:
        self._description = description
        self._bodies = fuse(description)
        self._places = {k.name: (b, pose) for b in self._bodies for k, pose in b.links.items()}
        self._frames = set(self._places)
        self._labels = {"diff_drive", "omni_drive", "arm_controller", "joint_states", "link_frames"}
        self._topics = {"tf", "tf_static", "joint_states"}

    def __iter__(self) -> Iterator[ComponentEntry]:
        """Exactly one of the components publishes the joint states."""
        description = self._description
        if servos := any(joint.servo for joint in description.joints.values()):
            yield ComponentEntry("arm_controller", "arm_controller", {})
        if drive := description.drive:
            ref = "diff_drive" if drive.kind == "differential" else "omni_drive"
            yield ComponentEntry(
                ref, ref, self._drive(drive) | {"publish_joint_states": not servos}
            )
        elif not servos and len(self._bodies) > 1:
            yield ComponentEntry("joint_states", "joint_states", {})
        for sensor in description.sensors:
            match sensor:
                case Lidar():
                    yield self._lidar(sensor)
                case Imu():
                    yield self._imu(sensor)
                case Camera():
                    yield self._camera(sensor)

    def _claim(self, topics: dict[str, str], label: str) -> dict[str, str]:
        """Reserve `topics`, which are by endpoint. If one is taken, they all move under `label`."""
        if self._topics & set(topics.values()):
            topics = {endpoint: f"{label}/{topic}" for endpoint, topic in topics.items()}
        return {endpoint: unused(topic, self._topics) for endpoint, topic in topics.items()}

    def _drive(self, drive: Drive) -> Keys:
        topics = drive.topics if drive.publish_odom else {"cmd_vel": drive.topics["cmd_vel"]}
        keys: Keys = {
            "topics": self._claim(topics, "base"),
            "odom_frame": drive.odom_frame,
            "odom_source": "world" if drive.true_odometry else "wheels",
            "base_frame": self._base_frame(drive),
            "odom_rate_hz": drive.odom_rate,
            "publish_odom": drive.publish_odom,
            "publish_tf": drive.publish_tf,
            "cmd_vel_timeout": drive.timeout,
            "max_wheel_torque": drive.torque,
            "max_linear_vel": drive.linear.max_velocity or UNLIMITED,
            "max_angular_vel": drive.angular.max_velocity or UNLIMITED,
            "linear_limits": _limits(drive.linear),
            "angular_limits": _limits(drive.angular),
            "wheel_separation": drive.separation,
            "wheel_radius": fmean(drive.radii.values()) if drive.radii else None,
        }
        if drive.covariance:
            x, y, yaw = drive.covariance
            keys["pose_covariance"] = keys["twist_covariance"] = (x, y, *[_UNMEASURED] * 3, yaw)
        if drive.kind == "differential":
            keys |= _differential(drive)
        else:
            keys |= {
                "lateral_limits": _limits(drive.linear),
                "accel_limit": drive.acceleration or 0.0,
                "angular_accel_limit": drive.angular_acceleration or 0.0,
                "axis_separation": drive.wheelbase,
                "wheels": [j for pair in zip(drive.left, drive.right, strict=True) for j in pair]
                or None,
            }
        return _stated(keys)

    def _base_frame(self, drive: Drive) -> str | None:
        name, root = drive.base_frame, self._bodies[0]
        if name and name not in self._places:  # gz's names start with the model's.
            name = name.rpartition("/")[2]
        if name is None or self._places.get(name, (None,))[0] is root:
            return name
        self._description.warnings.append(
            f"the drive's base frame {drive.base_frame!r} is not a link that is fixed to the root, "
            f"so the odometry uses {root.name!r}"
        )
        return None

    def _sensor(
        self, ref: str, sensor: Sensor, keys: Keys, *, optical: bool = False
    ) -> ComponentEntry:
        """The first sensor of a kind is labelled with the component's name, and others with their own."""
        own = as_ros_name(sensor.name.replace("/", "_"))
        label = unused(own if ref in self._labels and own else ref, self._labels)
        keys |= self._mount(sensor, label, optical=optical) | {"rate_hz": sensor.rate}
        keys["topics"] = self._claim(keys.get("topics", sensor.topics), label)
        return ComponentEntry(ref, label, _stated(keys))

    def _mount(self, sensor: Sensor, label: str, *, optical: bool) -> Keys:
        """The keys that place a sensor.

        It keeps the frame that the file names, unless that is elsewhere.
        """
        turn, link, offset = _OPTICAL if optical else Pose(), sensor.link, sensor.pose
        body, pose = self._places[link]
        named = sensor.frame if sensor.frame in self._places else sensor.frame.strip("/")
        if not named or named in self._places:
            for frame in (named, link, *(other.name for other in body.links)):
                owner, place = self._places.get(frame, (None, Pose()))
                if owner is body and _near(place, pose @ offset @ turn):
                    return {"site": frame, "frame_id": frame, "quat": conjugate(turn.orientation)}
        if not named or named in self._frames:
            named = f"{label}_optical_frame" if optical else f"{label}_frame"
        frame_id = unused(named, self._frames)
        return {"site": link, "frame_id": frame_id, "pos": offset[0], "quat": offset[1]}

    def _lidar(self, lidar: Lidar) -> ComponentEntry:
        rays, first, last = lidar.horizontal
        rows, lowest, highest = lidar.vertical
        keys = {
            "rays": rays,
            "angle_min": first,
            "angle_max": min(last, first + math.tau),
            "range_min": lidar.range_min,
            "max_range": lidar.range_max,
            **_errors("range", [lidar.noise]),
        }
        if "points" not in lidar.topics:  # The scan is of the middle row.
            lowest = highest = lowest + (highest - lowest) * (rows // 2) / max(rows - 1, 1)
            rows = 1
            if abs(lowest) < 1e-6:
                return self._sensor("lidar", lidar, keys)
        keys |= {"channels": rows, "elevation_min": lowest, "elevation_max": highest}
        return self._sensor("lidar_3d", lidar, keys | {"scan": "scan" in lidar.topics})

    def _imu(self, imu: Imu) -> ComponentEntry:
        keys = _errors("gyro", imu.gyro) | _errors("accel", imu.accelerometer)
        keys |= {"orientation": imu.orientation, "yaw_stddev": imu.yaw_stddev}
        keys |= {"reference": imu.reference, "reference_rpy": imu.reference_rpy}
        return self._sensor("imu", imu, keys)

    def _camera(self, camera: Camera) -> ComponentEntry:
        topics = dict(camera.topics)
        topics["compressed"] = f"{topics['image']}/compressed"
        topics["compressed_depth"] = f"{topics['depth']}/compressedDepth"
        if not camera.depth_range:
            topics = {name: topics[name] for name in ("image", "camera_info", "compressed")}
        aspect, fovx = camera.height / max(camera.width, 1), camera.horizontal_fov
        pinhole_fovy = 2 * math.atan(math.tan(min(fovx, 3) / 2) * aspect)
        nearest, farthest = camera.depth_range or (camera.near, camera.far)
        keys: Keys = {
            "topics": topics,
            "width": camera.width,
            "height": camera.height,
            "fovy": math.degrees(fovx * aspect if camera.fisheye else pinhole_fovy),
            "lens": "fisheye" if camera.fisheye else "pinhole",
            "distortion": camera.distortion or None,
            "baseline": camera.baseline,
            "encoding": camera.encoding,
            "near": camera.near,
            "clip_near": nearest,
            "clip_far": farthest,
            "depth": bool(camera.depth_range),
            "points": bool(camera.depth_range),
        }
        keys |= zip(("fx", "fy", "cx", "cy"), camera.intrinsics or (), strict=False)
        for kind, noise in (("color", camera.color_noise), ("depth", camera.depth_noise)):
            keys |= {f"{kind}_stddev": noise.stddev, f"{kind}_bias": noise.bias}
        return self._sensor("camera", camera, keys, optical=True)


def _differential(drive: Drive) -> Keys:
    keys: Keys = {"wheel_accel_limit": drive.acceleration or 0.0, "slip_factor": drive.slip_factor}
    if drive.radii and max(drive.radii.values()) > 1.001 * min(drive.radii.values()):
        keys["wheel_radii"] = drive.radii
    for side, names in (("left", drive.left), ("right", drive.right)):
        keys |= {f"{side}_joints": names} if len(names) > 1 else {f"{side}_joint": names[0]}
    return keys


def _limits(limits: Limits) -> Keys:
    """A signed limit on acceleration applies to speeding up one way and to braking the other way."""
    up, down = limits.max_acceleration, limits.min_acceleration and -limits.min_acceleration
    keys = {"min_velocity": limits.min_velocity, "max_jerk": limits.max_jerk}
    if limits.max_velocity and limits.min_velocity is None:
        keys["min_velocity"] = -UNLIMITED
    if up or down:
        keys |= dict.fromkeys(("max_acceleration", "max_deceleration_reverse"), up or UNLIMITED)
        keys |= dict.fromkeys(("max_deceleration", "max_acceleration_reverse"), down or UNLIMITED)
    return _stated(keys)


def _errors(quantity: str, axes: Sequence[Noise]) -> Keys:
    values = {
        name: list(column) if len(axes) > 1 else column[0]
        for name, column in zip(Noise._fields, zip(*axes, strict=True), strict=True)
        if any(column)
    }
    keys = {f"{quantity}_{name}": values.pop(name) for name in ("stddev", "bias") if name in values}
    return keys | {f"{quantity}_errors": values or None}


def _stated(keys: Keys) -> Keys:
    return {name: value for name, value in keys.items() if value is not None}


def _near(a: Pose, b: Pose) -> bool:
    gap = a.relative_to(b)
    return max(math.hypot(*gap.position), 2 * math.hypot(*gap.orientation[1:])) < _SAME_PLACE
