"""A Luxonis OAK-D."""

from roqsim.components.common.camera_config import CameraConfig, pixels
from roqsim.components.sensors.camera import Camera
from roqsim.core.config import Positive, Topic, key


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
