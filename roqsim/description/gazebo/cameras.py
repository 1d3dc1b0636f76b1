"""Gazebo's cameras."""

import math
import posixpath
from typing import Any

from roqsim.description.gazebo.plugins import ros_name, topic
from roqsim.description.sensors import Camera, Noise
from roqsim.description.tags import Tag

_DEPTH_CAMERAS = ("depth", "depth_camera", "rgbd", "rgbd_camera")
CAMERAS = ("camera", "wideanglecamera", "wide_angle_camera", *_DEPTH_CAMERAS)
_ENCODINGS = {
    "R8G8B8": "rgb8", "RGB_INT8": "rgb8", "B8G8R8": "bgr8", "BGR_INT8": "bgr8",
    "RGBA_INT8": "rgba8", "BGRA_INT8": "bgra8", "R16G16B16": "rgb16", "RGB_INT16": "rgb16",
    "L8": "mono8", "L_INT8": "mono8", "L16": "mono16", "L_INT16": "mono16",
    "BAYER_RGGB8": "bayer_rggb8", "BAYER_BGGR8": "bayer_bggr8",
    "BAYER_GBRG8": "bayer_gbrg8", "BAYER_GRBG8": "bayer_grbg8",
}  # fmt: skip
# SDFormat's defaults for what <intrinsics> leaves out.
_INTRINSICS = {"fx": 277.0, "fy": 277.0, "cx": 160.0, "cy": 120.0}
_TERMS = ("k1", "k2", "p1", "p2", "k3")


def read_camera(sensor: Tag, plugin: Tag, type_: str, common: dict[str, Any]) -> Camera:
    tag = sensor.first("camera")
    classic = bool(plugin) or not sensor.text("topic")
    camera = Camera(
        **common,
        topics=_classic_topics(sensor, plugin) if classic else _gz_topics(sensor, type_),
        width=int(tag.number("image/width", default=320)),
        height=int(tag.number("image/height", default=240)),
        horizontal_fov=tag.number("horizontal_fov", default=1.047),
        fisheye="wide" in type_,
        near=tag.number("clip/near") or 0.1,
        far=tag.number("clip/far") or 100.0,
    )
    if tag.first("image/format").peek.upper() in _ENCODINGS:
        camera.encoding = _ENCODINGS[tag.text("image/format").upper()]
    _read_lens(tag, plugin, camera)
    noise = Noise()
    if tag.text("noise/type").lower() != "none":
        noise = Noise(
            stddev=tag.usable("noise/stddev", least=0) or 0.0, bias=tag.usable("noise/mean") or 0.0
        )
    if type_ != "depth_camera":
        camera.color_noise = noise
    if type_ in _DEPTH_CAMERAS:
        tag.expect("image/format", "R_FLOAT32")
        clip = tag.first("depth_camera/clip")
        near = plugin.number("min_depth", "point_cloud_cutoff"), clip.number("near")
        far = plugin.number("max_depth", "point_cloud_cutoff_max"), clip.number("far")
        camera.depth_range = max(camera.near, *near), min(filter(None, (camera.far, *far)))
        if type_ != "depth":  # Classic adds noise to the colours alone.
            camera.depth_noise = noise
    return camera


def _read_lens(tag: Tag, plugin: Tag, camera: Camera) -> None:
    if camera.fisheye:
        tag.expect("lens/type", "equidistant")
        tag.expect("lens/scale_to_hfov", "true", 1)
        return
    focal = camera.width / 2 / math.tan(max(camera.horizontal_fov, 1e-3) / 2)
    fx, fy, cx, cy = focal, focal, camera.width / 2, camera.height / 2
    stated = tag.first("lens/intrinsics")
    # A calibration that was never filled in has focal lengths of 0, and stays unread.
    if stated and all(stated.usable(f, least=1) or not stated.first(f).peek for f in ("fx", "fy")):
        fx, fy, cx, cy = (stated.number(name, default=usual) for name, usual in _INTRINSICS.items())
        camera.intrinsics = fx, fy, cx, cy
        stated.expect("s", 0)
    distortion = tuple(tag.usable(f"distortion/{term}") or 0.0 for term in _TERMS)
    camera.distortion = distortion if any(distortion) else ()
    tag.expect("distortion/center", 0.5)
    baseline = plugin.number("hack_baseline")
    camera.baseline = baseline or 0.0 - tag.number("lens/projection/tx") / (fx or 1)
    # The remaining tags only fill in CameraInfo, so they count as read if they agree with the picture.
    for name, value in zip(_INTRINSICS, (fx, fy, cx, cy), strict=True):
        tag.expect(f"lens/projection/p_{name}", value, within=1)
    tag.expect("lens/projection/ty", 0)
    for name, value in (("focal_length", fx), ("cx", cx), ("cx_prime", cx), ("cy", cy)):
        plugin.expect(name, 0, value, within=1)
    for name, value in zip(("k1", "k2", "t1", "t2", "k3"), distortion, strict=True):
        plugin.expect(f"distortion_{name}", value)


def _classic_topics(sensor: Tag, plugin: Tag) -> dict[str, str]:
    camera = plugin.text("camera_name") or ros_name(sensor.name) or "camera"
    topics = {}
    for endpoint, tag, default in (
        ("image", "image_topic_name", "image_raw"),
        ("camera_info", "camera_info_topic_name", "camera_info"),
        ("depth", "depth_image_topic_name", "depth/image_raw"),
        ("depth_info", "depth_image_camera_info_topic_name", "depth/camera_info"),
        ("points", "point_cloud_topic_name", "points"),
    ):
        name = plugin.text(tag) or default
        topics[endpoint] = topic(plugin, posixpath.join(camera, name), name)
    return topics


def _gz_topics(sensor: Tag, type_: str) -> dict[str, str]:
    own = ros_name(sensor.text("topic"))
    folder = own if type_.startswith("rgbd") else posixpath.dirname(own)
    topics = {
        "image": own if type_ == "camera" else f"{own}/image",
        "camera_info": sensor.text("camera/camera_info_topic") or f"{folder}/camera_info",
        "depth": f"{own}/depth_image" if type_.startswith("rgbd") else own,
        "depth_info": f"{own}/depth/camera_info",
        "points": f"{own}/points",
    }
    return {endpoint: ros_name(name) for endpoint, name in topics.items()}
