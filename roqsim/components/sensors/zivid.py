"""A Zivid 3 XL250."""

from roqsim.components.common.camera_config import CameraConfig, pixels
from roqsim.components.sensors.camera import Camera
from roqsim.core.config import Positive, Rate, Topic, key


class ZividConfig(CameraConfig):
    camera: str | None = key("zivid_color", "MJCF camera to look through.")
    width: int = pixels(480, "Pixels.")
    rate_hz: Rate = key(5.0, "Images per simulated second.")
    topic_prefix: Topic = key("zivid", "Start of every topic's name.")
    depth: bool = key(True, "Offer the depth image.")
    clip_near: Positive = key(1.3, "Nearer depth reads -inf, m.")
    clip_far: Positive = key(5.0, "Farther depth reads +inf, m.")


class Zivid(Camera):
    """A Zivid 3 XL250: `camera` with the defaults below, and a square view of 39°."""

    config_type = ZividConfig
    default_fovy = 39.0
