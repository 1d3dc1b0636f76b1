"""Cameras that come with a real product's resolution, range and topic names."""

from roqsim.components.camera import Camera
from roqsim.components.camera_config import CameraConfig, pixels
from roqsim.core.config import Positive, Rate, Topic, key


class OakDConfig(CameraConfig):
    camera: str | None = key("oakd_rgb", "MJCF camera to look through.")
    width: int = pixels(320, "Pixels.")
    height: int = pixels(240, "Pixels.")
    topic_prefix: Topic = key("rgbd_camera", "Start of every topic's name.")
    depth: bool = key(True, "Offer the depth image.")
    points: bool = key(True, "Offer the point cloud.")
    clip_near: Positive = key(0.3, "Nearer depth reads -inf, m.")


class OakD(Camera):
    """A Luxonis OAK-D: `camera` with the defaults below, and a 56.84° view."""

    config_type = OakDConfig
    default_fovy = 56.84


class D435Config(CameraConfig):
    camera: str | None = key("d435_color", "MJCF camera to look through.")
    rate_hz: Rate = key(30.0, "Images per simulated second.")
    clip_near: Positive = key(0.28, "Nearer depth reads -inf, m.")
    clip_far: Positive = key(3.0, "Farther depth reads +inf, m.")


class D435(Camera):
    """An Intel RealSense D435: `camera` with the driver's topics and a 42.5° view."""

    config_type = D435Config
    default_fovy = 42.5
    color_folder = "color/"
    points_topic = "depth/color/points"


class D415Config(D435Config):
    camera: str | None = key("d415_color", "MJCF camera to look through.")
    clip_near: Positive = key(0.45, "Nearer depth reads -inf, m.")


class D415(D435):
    """An Intel RealSense D415: as the D435, with a longer minimum range."""

    config_type = D415Config


class D455Config(D435Config):
    camera: str | None = key("d455_color", "MJCF camera to look through.")
    clip_near: Positive = key(0.52, "Nearer depth reads -inf, m.")
    clip_far: Positive = key(6.0, "Farther depth reads +inf, m.")


class D455(D435):
    """An Intel RealSense D455: as the D435, with a longer range and a 65° view."""

    config_type = D455Config
    default_fovy = 65.0
