"""The keys of a camera."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from roqsim.components.common.color_encodings import Encoding
from roqsim.components.common.mount import MountConfig
from roqsim.core.config import NonNegative, Positive, Rate, Topic, key

MAX_PIXELS_A_SIDE = 4096

_FOCAL = {"ge": 1, "le": 1_000_000}
_PRINCIPAL = {"ge": -100_000, "le": 100_000}
_Coefficient = Annotated[float, Field(ge=-1e6, le=1e6)]
_PlumbBob = tuple[_Coefficient, _Coefficient, _Coefficient, _Coefficient, _Coefficient]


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
    fx: float | None = key(
        None, "Focal length, pixels; `fy` by default. Overrides `fovy`.", **_FOCAL
    )
    fy: float | None = key(None, "The vertical one; `fx` by default.", **_FOCAL)
    cx: float | None = key(
        None, "Principal point's column: the MJCF camera's, or `(width - 1) / 2`.", **_PRINCIPAL
    )
    cy: float | None = key(None, "Its row: the MJCF camera's, or `(height - 1) / 2`.", **_PRINCIPAL)
    distortion: _PlumbBob | None = key(
        None, "A pinhole's k1, k2, p1, p2, k3, as in OpenCV: the MJCF camera's, or none."
    )
    baseline: float = key(
        0.0, "Of a stereo pair's right camera, m. It sets P in `camera_info`, and moves nothing."
    )
    lens: Literal["pinhole", "fisheye"] = key("pinhole", "A fisheye is equidistant, up to 360°.")
    rate_hz: Rate = key(10.0, "Images per simulated second.")
    source: Literal["simulator", "manual"] = key(
        "simulator", "A `manual` camera is drawn by the client of the TCP stream."
    )
    topic_prefix: Topic = key("camera", "Start of every topic's name.")
    encoding: Encoding = key("rgb8", "Of the colour image.")
    color_stddev: float = key(0.0, "Gaussian colour noise, as a share of full scale.", ge=0, le=1)
    color_bias: float = key(0.0, "Added to each colour, as a share of full scale.", ge=-1, le=1)
    compressed: bool = key(True, "Offer the `compressed` and `compressedDepth` topics.")
    jpeg_quality: int = key(95, "Quality of `compressed`.", ge=1, le=100)
    depth: bool = key(False, "Offer the depth image.")
    points: bool = key(False, "Offer the point cloud.")
    segmentation: bool = key(False, "Offer an image of entity numbers, and their names.")
    near: Positive = key(0.02, "Nearer things, such as the housing, are not drawn at all, m.")
    clip_near: Positive = key(0.1, "Nearer depth reads -inf, m.")
    clip_far: Positive = key(100.0, "Farther depth reads +inf, m.")
    depth_stddev: NonNegative = key(0.0, "Gaussian depth noise, m.")
    depth_bias: float = key(0.0, "Added to each depth, m.")
    depth_encoding: Literal["32FC1", "16UC1"] = key("32FC1", "Metres, or mm with 0 for invalid.")
    depth_codec: Literal["png"] = key("png", "Codec of `compressedDepth`.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if max(self.clip_near, self.near) >= self.clip_far:
            raise ValueError("`near` and `clip_near` must be below `clip_far`")
        if self.lens == "pinhole" and (self.fovy or 0) >= 180:
            raise ValueError("a pinhole's `fovy` must be below 180; try `lens: fisheye`")
        if self.lens == "fisheye" and any(self.distortion or ()):
            raise ValueError("`distortion` is a pinhole's, and cannot go with `lens: fisheye`")
        if self.source == "manual" and (self.segmentation or self.lens != "pinhole"):
            raise ValueError("a `manual` camera is a pinhole without `segmentation`")
        return self
