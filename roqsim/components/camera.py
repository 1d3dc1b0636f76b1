"""Colour and depth cameras."""

import functools
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal, Self

import mujoco
import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from roqsim.components import image_codecs
from roqsim.components.mount import Mount, MountConfig
from roqsim.core.component import Component
from roqsim.core.config import NonNegative, Positive, Rate, Topic, key
from roqsim.core.endpoints import Endpoint, ImageOutput
from roqsim.core.geometry import Pose, conjugate, quat, vec3
from roqsim.core.imaging import Channel, Lens, Picture, View
from roqsim.core.scope import Scope
from roqsim.core.snapshot import Snapshot
from roqsim.core.state import Frame, State
from roqsim.errors import InputError, NotFoundError
from roqsim.messages import CameraInfo, CompressedImage, Image, PointCloud

MAX_PIXELS_A_SIDE = 4096

# The optical frame (z forward, y down), seen from a body frame and from a MuJoCo camera.
OPTICAL_IN_BODY = Pose(orientation=(0.5, -0.5, 0.5, -0.5))
_OPTICAL_IN_MUJOCO = Pose(orientation=(0.0, 1.0, 0.0, 0.0))
BODY_IN_OPTICAL = Pose(orientation=conjugate(OPTICAL_IN_BODY.orientation))
# Metres. Colour goes on beyond the depth's range.
_FARTHEST_DRAWN = 1000.0


def pixels(default: int | None, meaning: str) -> Any:
    return key(default, meaning, ge=1, le=MAX_PIXELS_A_SIDE)


class CameraConfig(MountConfig):
    camera: str | None = key(None, "MJCF camera to look through, unless `body` or `site` is set.")
    frame_id: str | None = key(None, "`LABEL_optical_frame` by default.", min_length=1)
    width: int = pixels(640, "Pixels.")
    height: int = pixels(480, "Pixels.")
    fovy: float | None = key(
        None, "Vertical view, degrees: the MJCF camera's, or 45.", ge=1, le=360
    )
    lens: Literal["pinhole", "fisheye"] = key("pinhole", "A fisheye is equidistant, up to 360°.")
    rate_hz: Rate = key(10.0, "Images per simulated second.")
    source: Literal["simulator", "manual"] = key(
        "simulator", "A `manual` camera is drawn by the client of the TCP stream."
    )
    topic_prefix: Topic = key("camera", "Start of every topic's name.")
    compressed: bool = key(True, "Offer the `compressed` and `compressedDepth` topics.")
    jpeg_quality: int = key(95, "Quality of `compressed`.", ge=1, le=100)
    depth: bool = key(False, "Offer the depth image.")
    points: bool = key(False, "Offer the point cloud.")
    segmentation: bool = key(False, "Offer an image of entity numbers, and their names.")
    near: Positive = key(0.02, "Nearer things, such as the housing, are not drawn at all, m.")
    clip_near: Positive = key(0.1, "Nearer depth reads -inf, m.")
    clip_far: Positive = key(100.0, "Farther depth reads +inf, m.")
    depth_stddev: NonNegative = key(0.0, "Gaussian depth noise, m.")
    depth_encoding: Literal["32FC1", "16UC1"] = key("32FC1", "Metres, or mm with 0 for invalid.")
    depth_codec: Literal["png"] = key("png", "Codec of `compressedDepth`.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if max(self.clip_near, self.near) >= self.clip_far:
            raise ValueError("`near` and `clip_near` must be below `clip_far`")
        if self.lens == "pinhole" and (self.fovy or 0) >= 180:
            raise ValueError("a pinhole's `fovy` must be below 180; try `lens: fisheye`")
        if self.source == "manual" and (self.segmentation or self.lens != "pinhole"):
            raise ValueError("a `manual` camera is a pinhole without `segmentation`")
        return self


class Camera(Component[CameraConfig]):
    """A camera on any link: colour, and optionally depth and a point cloud from the same lens."""

    config_type = CameraConfig
    default_fovy = 45.0
    # Where each kind of output goes, below the config's `topic_prefix`.
    color_folder = ""
    points_topic = "points"

    def bind(self, scope: Scope) -> None:
        config = self.config
        frame, fovy = self._locate(scope)
        self._mount = Mount(scope, config, frame, config.frame_id or f"{self.label}_optical_frame")
        fisheye, half_view = config.lens == "fisheye", math.radians(config.fovy or fovy) / 2
        focal = 0.5 * config.height / (half_view if fisheye else math.tan(half_view))
        self._lens = Lens(
            config.width,
            config.height,
            focal,
            focal,
            (config.width - 1) / 2,
            (config.height - 1) / 2,
            min(config.near, config.clip_near),
            max(2 * config.clip_far, _FARTHEST_DRAWN),  # MuJoCo draws the sky at 0.7 of this.
            fisheye,
        )
        self._noise = scope.noise()

    def _locate(self, scope: Scope) -> tuple[Frame, float]:
        """The optical frame, and the vertical view in degrees that comes with it."""
        config, model = self.config, scope.model
        if config.body or config.site or not config.camera:
            mounted = config.locate(scope)
            return Frame(mounted.body, mounted.offset @ OPTICAL_IN_BODY), self.default_fovy
        try:
            camera = scope.id("camera", config.camera)
        except NotFoundError as error:
            error.args = (f"{error} (or mount the camera with `body` and `pos`)",)
            raise
        if model.cam_mode[camera] != mujoco.mjtCamLight.mjCAMLIGHT_FIXED:
            raise InputError(f"the camera {config.camera!r} must have mode 'fixed'")
        optical = (
            Pose(vec3(model.cam_pos[camera]), quat(model.cam_quat[camera])) @ _OPTICAL_IN_MUJOCO
        )
        offset = optical @ BODY_IN_OPTICAL @ config.offset @ OPTICAL_IN_BODY
        return Frame(int(model.cam_bodyid[camera]), offset), float(model.cam_fovy[camera])

    def endpoints(self) -> Iterator[Endpoint]:
        config, color, output = self.config, self.color_folder, self._output
        yield output("image", Image, f"{color}image_raw", Channel.COLOR, self._image)
        yield output("camera_info", CameraInfo, f"{color}camera_info", Channel.NONE, self._info)
        if config.compressed:
            topic = f"{color}image_raw/compressed"
            yield output("compressed", CompressedImage, topic, Channel.COLOR, self._jpeg)
        if config.depth:
            yield output("depth", Image, "depth/image_raw", Channel.DEPTH, self._depth)
            yield output("depth_info", CameraInfo, "depth/camera_info", Channel.NONE, self._info)
        if config.depth and config.compressed:
            topic = "depth/image_raw/compressedDepth"
            yield output("compressed_depth", CompressedImage, topic, Channel.DEPTH, self._png)
        if config.points:
            both = Channel.COLOR | Channel.DEPTH
            yield output("points", PointCloud, self.points_topic, both, self._points)
        if config.segmentation:
            yield output(
                "segmentation", Image, "segmentation/image_raw", Channel.GEOMS, self._labels
            )
            yield output("labels", str, "segmentation/labels", Channel.NONE, _label_names)
        yield from self._mount.outputs()

    def _output(
        self,
        name: str,
        kind: type,
        topic: str,
        channels: Channel,
        develop: Callable[[Snapshot, Picture], Any],
    ) -> ImageOutput:
        config = self.config
        topic = f"{config.topic_prefix}/{topic}"
        if config.source == "manual":
            channels, develop = Channel.NONE, functools.partial(self._from_supplied, develop)
        return ImageOutput(name, kind, topic, config.rate_hz, self.view, channels, develop)

    def reset(self, state: State) -> None:
        self._supplied: tuple[Snapshot, Picture] | None = None

    def supply(self, snapshot: Snapshot, picture: Picture) -> None:
        """Give a manual camera its picture. A channel that is empty keeps what it had."""
        old = self._supplied[1] if self._supplied else self._blank()
        color = picture.color if picture.color.size else old.color
        depth = picture.depth if picture.depth.size else old.depth
        self._supplied = snapshot, Picture(color, depth, old.geoms)

    def _blank(self) -> Picture:
        shape = self.config.height, self.config.width
        nothing = np.full(shape, np.inf, np.float32)
        return Picture(np.zeros((*shape, 3), np.uint8), nothing, Picture.empty().geoms)

    def _from_supplied(
        self, develop: Callable[[Snapshot, Picture], Any], now: Snapshot, _: Picture
    ) -> Any:
        """The newest picture under its own stamp, or a blank one stamped 0."""
        return develop(*self._supplied or (replace(now, step=0, stamp=0), self._blank()))

    def view(self) -> View:
        return View(self._mount.frame, self._lens)

    def _info(self, snapshot: Snapshot, _: Picture) -> CameraInfo:
        lens, frame = self._lens, self._mount.frame_id
        model = "equidistant" if lens.fisheye else "plumb_bob"
        return CameraInfo(
            snapshot.stamp,
            frame,
            lens.width,
            lens.height,
            lens.fx,
            lens.fy,
            lens.cx,
            lens.cy,
            model,
        )

    def _image(self, snapshot: Snapshot, picture: Picture) -> Image:
        return Image(snapshot.stamp, self._mount.frame_id, "rgb8", picture.color)

    def _jpeg(self, snapshot: Snapshot, picture: Picture) -> CompressedImage:
        encoded = image_codecs.jpeg(picture.color, self.config.jpeg_quality)
        return CompressedImage(snapshot.stamp, self._mount.frame_id, *encoded)

    def _metres(self, snapshot: Snapshot, picture: Picture) -> NDArray[np.float32]:
        config, depth = self.config, picture.depth.copy()
        if config.depth_stddev:
            random = self._noise.at(snapshot.step)
            depth += config.depth_stddev * random.standard_normal(depth.shape, np.float32)
        depth[depth > config.clip_far] = np.inf
        depth[depth < config.clip_near] = -np.inf
        return depth

    def _depth(self, snapshot: Snapshot, picture: Picture) -> Image:
        metres, encoding = self._metres(snapshot, picture), self.config.depth_encoding
        depth = metres if encoding == "32FC1" else image_codecs.millimetres(metres)
        return Image(snapshot.stamp, self._mount.frame_id, encoding, depth)

    def _png(self, snapshot: Snapshot, picture: Picture) -> CompressedImage:
        config, metres = self.config, self._metres(snapshot, picture)
        encoded = image_codecs.depth_png(metres, config.depth_encoding, config.clip_far)
        return CompressedImage(snapshot.stamp, self._mount.frame_id, *encoded)

    def _points(self, snapshot: Snapshot, picture: Picture) -> PointCloud:
        depth = self._metres(snapshot, picture)
        depth[np.isinf(depth)] = np.nan
        points = self._lens.rays() * depth[..., None]
        return PointCloud(snapshot.stamp, self._mount.frame_id, points, picture.color)

    def _labels(self, snapshot: Snapshot, picture: Picture) -> Image:
        model = snapshot.model
        roots, root_of_geom = np.unique(model.body_rootid[model.geom_bodyid], return_inverse=True)
        tags = [snapshot.tags.get(model.body(root).name.partition("/")[0], 1) for root in roots]
        labels = np.append(np.array(tags, np.int64)[root_of_geom], 0).astype(np.uint16)
        return Image(snapshot.stamp, self._mount.frame_id, "mono16", labels[picture.geoms])


def _label_names(snapshot: Snapshot, _: Picture) -> str:
    """JSON: the name of each number in the segmentation image. 0 is nothing at all."""
    return json.dumps({1: "scene"} | {tag % 2**16: name for name, tag in snapshot.tags.items()})
