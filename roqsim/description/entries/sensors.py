"""The component entries for a description's sensors."""

import math
from collections.abc import Iterator, Sequence

from roqsim.core.config import as_ros_name
from roqsim.description.entries.names import ComponentEntry, Keys, Names, stated
from roqsim.description.geoms import collision_names
from roqsim.description.model import Description, unused
from roqsim.description.sensors import (
    Battery,
    Bumper,
    Camera,
    ForceTorque,
    Gnss,
    Imu,
    Lidar,
    Magnetometer,
    Noise,
    Sensor,
    Sonar,
)
from roqsim.geometry import Pose, conjugate

_OPTICAL = Pose(orientation=(0.5, -0.5, 0.5, -0.5))
# A link that is this near to a sensor, in m and rad, serves as the sensor's frame.
_SAME_PLACE = 0.02
# The same for a sensor of torque, which depends on the point that it is about.
_SAME_POINT = 1e-6


class SensorEntries:
    def __init__(self, description: Description, names: Names) -> None:
        self._description, self._names = description, names

    def __iter__(self) -> Iterator[ComponentEntry]:
        for sensor in self._description.sensors:
            match sensor:
                case Lidar():
                    yield self._lidar(sensor)
                case Imu():
                    yield self._imu(sensor)
                case Camera():
                    yield self._camera(sensor)
                case Sonar():
                    yield self._sonar(sensor)
                case Gnss():
                    yield self._gnss(sensor)
                case Magnetometer():
                    yield self._sensor("magnetometer", sensor, _errors("field", sensor.noise))
                case Bumper():
                    yield self._bumper(sensor)
                case ForceTorque():
                    yield self._force_torque(sensor)
                case Battery():
                    yield self._sensor("battery", sensor, dict(sensor.keys))

    def _sensor(
        self, ref: str, sensor: Sensor, keys: Keys, *, optical: bool = False
    ) -> ComponentEntry:
        """The first sensor of a kind is labelled with the component's name, and others with their own."""
        own = as_ros_name(sensor.name.replace("/", "_"))
        label = unused(own if ref in self._names.labels and own else ref, self._names.labels)
        if not isinstance(sensor, Battery):
            keys |= self._mount(sensor, label, optical=optical) | {"rate_hz": sensor.rate}
        keys["topics"] = self._names.claim(keys.get("topics", sensor.topics), label)
        return ComponentEntry(ref, label, stated(keys))

    def _mount(self, sensor: Sensor, label: str, *, optical: bool) -> Keys:
        """The keys that place a sensor.

        It keeps the frame that the file names, unless that is elsewhere.
        """
        turn, link, offset = _OPTICAL if optical else Pose(), sensor.link, sensor.pose
        body, pose = self._names.places[link]
        named = sensor.frame if sensor.frame in self._names.places else sensor.frame.strip("/")
        within = _SAME_POINT if isinstance(sensor, ForceTorque) else _SAME_PLACE
        if not named or named in self._names.places:
            for frame in (named, link, *(other.name for other in body.links)):
                owner, place = self._names.places.get(frame, (None, Pose()))
                if owner is body and _near(place, pose @ offset @ turn, within):
                    return {"site": frame, "frame_id": frame, "quat": conjugate(turn.orientation)}
        if not named or named in self._names.frames:
            named = f"{label}_optical_frame" if optical else f"{label}_frame"
        frame_id = unused(named, self._names.frames)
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

    def _sonar(self, sonar: Sonar) -> ComponentEntry:
        keys = {"field_of_view": sonar.field_of_view, "radiation": sonar.radiation}
        keys |= {"range_min": sonar.range_min, "max_range": sonar.range_max}
        keys |= zip(("horizontal", "vertical"), map(list, sonar.grid or ()), strict=False)
        return self._sensor("sonar", sonar, keys | _errors("range", [sonar.noise]))

    def _gnss(self, gnss: Gnss) -> ComponentEntry:
        keys = _errors("position", gnss.position) | _errors("velocity", gnss.velocity)
        return self._sensor("gnss", gnss, keys | {"velocity": "fix_velocity" in gnss.topics})

    def _bumper(self, bumper: Bumper) -> ComponentEntry:
        """A repair may have given a link other shapes, and then all of them feel."""
        links, geoms = self._description.links, list[str]()
        for link, index in bumper.shapes:
            names = collision_names(links[link], links)
            geoms += names[index : index + 1] or names
        return self._sensor("bumper", bumper, {"geoms": geoms or None})

    def _force_torque(self, sensor: ForceTorque) -> ComponentEntry:
        keys = _errors("force", sensor.force) | _errors("torque", sensor.torque)
        direction = "parent_to_child" if sensor.on_child else "child_to_parent"
        keys |= {"body": sensor.child, "measure_direction": direction}
        return self._sensor("force_torque", sensor, keys)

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


def _errors(quantity: str, axes: Sequence[Noise]) -> Keys:
    values = {
        name: list(column) if len(axes) > 1 else column[0]
        for name, column in zip(Noise._fields, zip(*axes, strict=True), strict=True)
        if any(column)
    }
    keys = {f"{quantity}_{name}": values.pop(name) for name in ("stddev", "bias") if name in values}
    return keys | {f"{quantity}_errors": values or None}


def _near(a: Pose, b: Pose, within: float) -> bool:
    gap = a.relative_to(b)
    return max(math.hypot(*gap.position), 2 * math.hypot(*gap.orientation[1:])) < within
