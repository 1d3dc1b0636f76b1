"""Colour and depth cameras."""

import functools
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.components.common import image_codecs
from roqsim.components.common.camera_config import CameraConfig
from roqsim.components.common.color_encodings import ColorFrame
from roqsim.components.common.mount import Mount
from roqsim.core.component import Component
from roqsim.core.component_info import ComponentInfo, Depth, Optics
from roqsim.core.endpoints import Endpoint, ImageOutput
from roqsim.core.scope import Scope
from roqsim.errors import InputError, NotFoundError
from roqsim.geometry import Pose, conjugate, quat, vec3
from roqsim.messages import CameraInfo, CompressedImage, Image, PointCloud
from roqsim.optics.imaging import FAR_PLANE_MARGIN, Channel, Lens, Picture, View
from roqsim.optics.mjcf_cameras import calibrated
from roqsim.optics.visibility import solid_bodies
from roqsim.physics.snapshot import Snapshot
from roqsim.physics.state import Frame, State

# The optical frame (z forward, y down), seen from a body frame and from a MuJoCo camera.
OPTICAL_IN_BODY = Pose(orientation=(0.5, -0.5, 0.5, -0.5))
_OPTICAL_IN_MUJOCO = Pose(orientation=(0.0, 1.0, 0.0, 0.0))
BODY_IN_OPTICAL = Pose(orientation=conjugate(OPTICAL_IN_BODY.orientation))
# Metres. Colour goes on beyond the depth's range.
_FARTHEST_DRAWN = 1000.0


class Camera(Component[CameraConfig]):
    """A camera on any link: colour, and optionally depth and a point cloud from the same lens."""

    config_type = CameraConfig
    default_fovy = 45.0
    # Where each kind of output goes, below the config's `topic_prefix`.
    color_folder = ""
    points_topic = "points"

    def bind(self, scope: Scope) -> None:
        config = self.config
        frame, camera = self._locate(scope)
        self._mount = Mount(scope, config, frame, config.frame_id or f"{self.label}_optical_frame")
        self._lens = self._choose_lens(scope.model, camera)
        if config.source == "manual" and not self._lens.is_ideal(tolerance=0.01):
            raise InputError(
                "the client of a `manual` camera is told only its field of view, so it needs "
                "`fx` equal to `fy`, `cx` and `cy` in the centre, and no `distortion`"
            )
        self._depth_noise, self._color_noise = scope.noise(), scope.noise("color")

    def _choose_lens(self, model: mujoco.MjModel, camera: int | None) -> Lens:
        """Each key of the config wins over the MJCF camera, and that over the defaults."""
        config = self.config
        fovy = self.default_fovy if camera is None else float(model.cam_fovy[camera])
        fisheye, half_view = config.lens == "fisheye", math.radians(config.fovy or fovy) / 2
        focal = 0.5 * config.height / (half_view if fisheye else math.tan(half_view))
        lens = Lens(
            config.width,
            config.height,
            focal,
            focal,
            (config.width - 1) / 2,
            (config.height - 1) / 2,
            min(config.near, config.clip_near),
            max(FAR_PLANE_MARGIN * config.clip_far, _FARTHEST_DRAWN),
            fisheye,
        )
        if camera is not None:
            lens = calibrated(lens, model, camera)
        if config.distortion:
            lens = replace(lens, distortion=config.distortion if any(config.distortion) else ())
        return replace(
            lens,
            fx=config.fx or config.fy or (focal if config.fovy else lens.fx),
            fy=config.fy or config.fx or (focal if config.fovy else lens.fy),
            cx=lens.cx if config.cx is None else config.cx,
            cy=lens.cy if config.cy is None else config.cy,
        )

    def _locate(self, scope: Scope) -> tuple[Frame, int | None]:
        """The optical frame, and the id of the MJCF camera if it comes from one."""
        config, model = self.config, scope.model
        if config.body or config.site or not config.camera:
            mounted = config.locate(scope)
            return Frame(mounted.body, mounted.offset @ OPTICAL_IN_BODY), None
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
        return Frame(int(model.cam_bodyid[camera]), offset), camera

    def describe(self) -> ComponentInfo:
        config, frame = self.config, self._mount.frame
        depth = Depth(config.clip_near, config.clip_far, config.depth_bias, config.depth_stddev)
        optics = Optics(
            self.view(),
            config.rate_hz,
            depth if config.depth or config.points else None,
            self._supply if config.source == "manual" else None,
        )
        image = f"{config.width} x {config.height}, {config.lens}"
        facts = {"Image": image, "Rate": f"{config.rate_hz:g} Hz"}
        mount = Frame(frame.body, frame.offset @ BODY_IN_OPTICAL)
        return ComponentInfo("camera", mount, self._mount.frame_id, facts, optics=optics)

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
        convert: Callable[[Snapshot, Picture], Any],
    ) -> ImageOutput:
        config = self.config
        topic = f"{config.topic_prefix}/{topic}"
        if config.source == "manual":
            channels, convert = Channel.NONE, functools.partial(self._from_supplied, convert)
        return ImageOutput(name, kind, topic, config.rate_hz, self.view, channels, convert)

    def reset(self, state: State) -> None:
        self._supplied: tuple[Snapshot, Picture] | None = None

    def _supply(self, snapshot: Snapshot, picture: Picture) -> None:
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
        self, convert: Callable[[Snapshot, Picture], Any], now: Snapshot, _: Picture
    ) -> Any:
        """The newest picture under its own stamp, or a blank one stamped 0."""
        return convert(*self._supplied or (replace(now, step=0, stamp=0), self._blank()))

    def view(self) -> View:
        return View(self._mount.frame, self._lens)

    def _info(self, snapshot: Snapshot, _: Picture) -> CameraInfo:
        lens, frame = self._lens, self._mount.frame_id
        return CameraInfo(
            snapshot.stamp,
            frame,
            lens.width,
            lens.height,
            lens.fx,
            lens.fy,
            lens.cx,
            lens.cy,
            lens.distortion_model,
            lens.distortion,
            self.config.baseline,
        )

    def _colors(self, snapshot: Snapshot, picture: Picture) -> ColorFrame:
        config, random = self.config, self._color_noise.at(snapshot.step)
        return ColorFrame(
            picture.color, config.encoding, config.color_bias, config.color_stddev, random
        )

    def _image(self, snapshot: Snapshot, picture: Picture) -> Image:
        pixels = self._colors(snapshot, picture).pixels()
        return Image(snapshot.stamp, self._mount.frame_id, self.config.encoding, pixels)

    def _jpeg(self, snapshot: Snapshot, picture: Picture) -> CompressedImage:
        config, pixels = self.config, self._colors(snapshot, picture).compressible()
        encoded = image_codecs.jpeg(pixels, config.encoding, config.jpeg_quality)
        return CompressedImage(snapshot.stamp, self._mount.frame_id, *encoded)

    def _metres(self, snapshot: Snapshot, picture: Picture) -> NDArray[np.float32]:
        config = self.config
        depth = picture.depth + np.float32(config.depth_bias)
        if config.depth_stddev:
            random = self._depth_noise.at(snapshot.step)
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
        colors = self._colors(snapshot, picture).rgb()
        return PointCloud(snapshot.stamp, self._mount.frame_id, points, colors)

    def _labels(self, snapshot: Snapshot, picture: Picture) -> Image:
        model = snapshot.model
        roots, root_of_geom = np.unique(model.body_rootid[solid_bodies(model)], return_inverse=True)
        tags = [snapshot.tags.get(model.body(root).name.partition("/")[0], 1) for root in roots]
        labels = np.append(np.array(tags, np.int64)[root_of_geom], 0).astype(np.uint16)
        return Image(snapshot.stamp, self._mount.frame_id, "mono16", labels[picture.geoms])


def _label_names(snapshot: Snapshot, _: Picture) -> str:
    """JSON: the name of each number in the segmentation image. 0 is nothing at all."""
    return json.dumps({1: "scene"} | {tag % 2**16: name for name, tag in snapshot.tags.items()})
