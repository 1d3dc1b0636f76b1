"""An Intel RealSense D455."""

from roqsim.components.sensors.realsense_d435 import D435, D435Config
from roqsim.core.config import Positive, key


class D455Config(D435Config):
    camera: str | None = key("d455_color", "MJCF camera to look through.")
    clip_near: Positive = key(0.52, "Nearer depth reads -inf, m.")
    clip_far: Positive = key(6.0, "Farther depth reads +inf, m.")


class D455(D435):
    """An Intel RealSense D455: as the D435, with a longer range and a 65° view."""

    config_type = D455Config
    default_fovy = 65.0
