"""An Intel RealSense D435."""

from roqsim.components.common.camera_config import CameraConfig
from roqsim.components.sensors.camera import Camera
from roqsim.core.config import Positive, Rate, key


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
