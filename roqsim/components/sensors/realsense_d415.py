"""An Intel RealSense D415."""

from roqsim.components.sensors.realsense_d435 import D435, D435Config
from roqsim.core.config import Positive, key


class D415Config(D435Config):
    camera: str | None = key("d415_color", "MJCF camera to look through.")
    clip_near: Positive = key(0.45, "Nearer depth reads -inf, m.")


class D415(D435):
    """An Intel RealSense D415: as the D435, with a longer minimum range."""

    config_type = D415Config
