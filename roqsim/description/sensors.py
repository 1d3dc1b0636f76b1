"""Gazebo's sensors as entries for our components."""

import math
import posixpath
from collections.abc import Iterator
from typing import Any

from roqsim.core.geometry import Pose, conjugate, from_rpy, vec3
from roqsim.description.bodies import Body
from roqsim.description.gazebo import Gazebo, Tag, ros_name
from roqsim.description.model import unused
from roqsim.description.parsing import naming, numbers
from roqsim.errors import Origin
from roqsim.world.entries import Entry

_LIDARS = ("ray", "gpu_ray", "lidar", "gpu_lidar")
_CAMERAS = ("camera", "depth", "depth_camera", "rgbd", "rgbd_camera")
_OPTICAL = Pose(orientation=(0.5, -0.5, 0.5, -0.5))
# A link this near a sensor is taken as the sensor's frame, in m and rad.
_SAME_PLACE = 0.02

Keys = dict[str, Any]


class Sensors:
    def __init__(self, bodies: list[Body], gazebo: Gazebo, origin: Origin) -> None:
        self._gazebo = gazebo
        self._origin = origin
        self._places = {k.name: (body, pose) for body in bodies for k, pose in body.links.items()}
        self._frames = set(self._places)
        self._labels = {"diff_drive", "omni_drive", "arm_controller", "joint_states", "link_frames"}

    def entries(self) -> Iterator[Entry]:
        for carrier, sensor in self._gazebo.sensors:
            link, kind, plugin = (
                carrier.name,
                sensor.element.get("type", ""),
                sensor.first("plugin"),
            )
            sonar = plugin.text("output_type").endswith("Range") or "rosrange" in plugin.kind
            with naming(f"sensor {sensor.name!r}"):
                if link not in self._places:
                    self._gazebo.ignored.append(
                        f"sensor {sensor.name} (the robot floats free of it)"
                    )
                elif kind in _LIDARS and not sonar and "sonar" not in plugin.kind:
                    yield self._lidar(link, sensor, plugin)
                elif kind == "imu":
                    yield self._imu(link, sensor, plugin)
                elif kind in _CAMERAS:
                    yield self._camera(link, sensor, plugin, kind)
                else:
                    self._gazebo.ignored.append(f"{kind} sensor {sensor.name}")
        # In ROS 1 an IMU is also a plugin of the whole model.
        while plugin_imu := self._gazebo.take(r"gazeborosimu"):
            link = plugin_imu.text("body_name")
            with naming(f"plugin {plugin_imu.name!r}"):
                root = next(iter(self._places))
                yield self._imu(link if link in self._places else root, Tag(), plugin_imu)

    def _label(self, ref: str, sensor: Tag) -> str:
        """The first of its kind has the component's name, and the others their own."""
        own = ros_name(sensor.name.replace("/", "_"))
        return unused(own if ref in self._labels and own else ref, self._labels)

    def _entry(self, ref: str, label: str, sensor: Tag, plugin: Tag, keys: Keys) -> Entry:
        if (rate := sensor.number("update_rate") or plugin.number("update_rate")) > 0:
            keys["rate_hz"] = rate
        entry = Entry.of(ref, self._origin, **keys)
        entry.label = label
        return entry

    def _mount(self, link: str, sensor: Tag, plugin: Tag, label: str, *, optical: bool) -> Keys:
        """Messages carry the frame that the file names, unless TF has that frame elsewhere."""
        turn, offset = _OPTICAL if optical else Pose(), _pose(sensor.first("pose"))
        body, pose = self._places[link]
        named = plugin.text("frame_name", "frame_id") or sensor.text(
            "camera/optical_frame_id", "gz_frame_id", "ignition_frame_id", "frame_id"
        )
        named = named if named in self._places else named.strip("/")
        if not named or named in self._places:
            for frame in (named, link, *(other.name for other in body.links)):
                owner, place = self._places.get(frame, (None, Pose()))
                if owner is body and _near(place, pose @ offset @ turn):
                    return {"site": frame, "frame_id": frame, "quat": conjugate(turn.orientation)}
        if not named or named in self._frames:
            named = f"{label}_optical_frame" if optical else f"{label}_frame"
        frame_id = unused(named, self._frames)
        return {"site": link, "frame_id": frame_id, "pos": offset[0], "quat": offset[1]}

    def _topic(self, endpoint: str, default: str, sensor: Tag, plugin: Tag, label: str) -> Keys:
        own = sensor.text("topic").replace("__default_topic__", "")
        topic = plugin.topic(plugin.text("topic_name") or own or default, "~/out")
        return self._gazebo.claim({endpoint: topic or default}, label)

    def _lidar(self, link: str, sensor: Tag, plugin: Tag) -> Entry:
        beams = sensor.first("ray", "lidar")
        rays, first, last = _sweep(beams.first("scan/horizontal"), 640)
        channels, lowest, highest = _sweep(beams.first("scan/vertical"), 1)
        ref = "lidar_3d" if channels > 1 else "lidar"
        label = self._label(ref, sensor)
        endpoint = "points" if channels > 1 else "scan"
        keys = self._mount(link, sensor, plugin, label, optical=False) | {
            "topics": self._topic(endpoint, endpoint, sensor, plugin, label),
            "rays": rays,
            "angle_min": first,
            "angle_max": min(last, first + math.tau),
            "range_min": plugin.number("min_range") or beams.number("range/min"),
            "range_stddev": beams.number("noise/stddev") or plugin.number("gaussian_noise"),
        }
        if farthest := plugin.number("max_range") or beams.number("range/max"):
            keys["max_range"] = farthest
        if channels > 1:
            keys |= {"channels": channels, "elevation_min": lowest, "elevation_max": highest}
        return self._entry(ref, label, sensor, plugin, keys)

    def _imu(self, link: str, sensor: Tag, plugin: Tag) -> Entry:
        label = self._label("imu", sensor)
        keys = self._mount(link, sensor, plugin, label, optical=False)
        keys["topics"] = self._topic("imu", "imu/data", sensor, plugin, label)
        for key, quantity, older in (
            ("gyro_stddev", "angular_velocity", "rate"),
            ("accel_stddev", "linear_acceleration", "accel"),
        ):
            paths = [f"imu/{quantity}/{axis}/noise/stddev" for axis in "xyz"]
            stated = [sensor.number(path) for path in (*paths, f"imu/noise/{older}/stddev")]
            words = plugin.text(f"{older}_gaussian_noise", "gaussian_noise").split()
            keys[key] = max(*stated, *(numbers(word, 1, "its noise")[0] for word in words))
        return self._entry("imu", label, sensor, plugin, keys)

    def _camera(self, link: str, sensor: Tag, plugin: Tag, kind: str) -> Entry:
        label, lens, depth = self._label("camera", sensor), sensor.first("camera"), kind != "camera"
        width = int(lens.number("image/width", default=320))
        height = int(lens.number("image/height", default=240))
        spread = math.tan(min(lens.number("horizontal_fov", default=1.047), 3.0) / 2)
        near, far = lens.number("clip/near") or 0.1, lens.number("clip/far") or 100.0
        nearest = plugin.number("min_depth", "point_cloud_cutoff")
        farthest = plugin.number("max_depth", "point_cloud_cutoff_max")
        classic = bool(plugin.kind) or not sensor.text("topic")
        topics = _classic_topics(sensor, plugin, label) if classic else _gz_topics(sensor, kind)
        topics["compressed"] = f"{topics['image']}/compressed"
        topics["compressed_depth"] = f"{topics['depth']}/compressedDepth"
        if not depth:
            topics = {name: topics[name] for name in ("image", "camera_info", "compressed")}
        keys = self._mount(link, sensor, plugin, label, optical=True) | {
            "topics": self._gazebo.claim(topics, label),
            "width": width,
            "height": height,
            "fovy": math.degrees(2 * math.atan(spread * height / max(width, 1))),
            "near": near,
            "clip_near": max(near, nearest or lens.number("depth_camera/clip/near")),
            "clip_far": min(far, farthest or lens.number("depth_camera/clip/far") or far),
            "depth": depth,
            "points": depth,
        }
        if kind == "depth_camera":  # For the others, this is noise on the colours.
            keys["depth_stddev"] = lens.number("noise/stddev")
        return self._entry("camera", label, sensor, plugin, keys)


def _classic_topics(sensor: Tag, plugin: Tag, label: str) -> dict[str, str]:
    camera = plugin.text("camera_name") or ros_name(sensor.name) or label
    topics = {}
    for endpoint, tag, default in (
        ("image", "image_topic_name", "image_raw"),
        ("camera_info", "camera_info_topic_name", "camera_info"),
        ("depth", "depth_image_topic_name", "depth/image_raw"),
        ("depth_info", "depth_image_camera_info_topic_name", "depth/camera_info"),
        ("points", "point_cloud_topic_name", "points"),
    ):
        name = plugin.text(tag) or default
        topics[endpoint] = plugin.topic(posixpath.join(camera, name), name)
    return topics


def _gz_topics(sensor: Tag, kind: str) -> dict[str, str]:
    topic = ros_name(sensor.text("topic"))
    folder = topic if kind.startswith("rgbd") else posixpath.dirname(topic)
    topics = {
        "image": topic if kind == "camera" else f"{topic}/image",
        "camera_info": sensor.text("camera/camera_info_topic") or f"{folder}/camera_info",
        "depth": f"{topic}/depth_image" if kind.startswith("rgbd") else topic,
        "depth_info": f"{topic}/depth/camera_info",
        "points": f"{topic}/points",
    }
    return {endpoint: ros_name(name) for endpoint, name in topics.items()}


def _sweep(scan: Tag, samples: int) -> tuple[int, float, float]:
    first, last = sorted((scan.number("min_angle"), scan.number("max_angle")))
    return int(scan.number("samples", default=samples)), first, last


def _pose(tag: Tag) -> Pose:
    values = numbers(tag.value, 6, "<pose>") if tag.value else (0.0,) * 6
    unit = math.pi / 180 if tag.element.get("degrees") == "true" else 1.0
    return Pose(vec3(values[:3]), from_rpy(*(unit * angle for angle in values[3:])))


def _near(a: Pose, b: Pose) -> bool:
    gap = a.relative_to(b)
    return max(math.hypot(*gap.position), 2 * math.hypot(*gap.orientation[1:])) < _SAME_PLACE
