"""A Seyond Robin W1G."""

from roqsim.components.sensors.lidar_3d import UPRIGHT, Lidar3d, Lidar3dConfig
from roqsim.core.config import NonNegative, Positive, key


class RobinConfig(Lidar3dConfig):
    rays: int = key(241, "Beams in one sweep of one channel.", ge=1, le=100_000)
    channels: int = key(71, "Rows of beams.", ge=1, le=1024)
    angle_min: float = key(-1.0472, "Angle of the first beam from x, rad.")
    angle_max: float = key(1.0472, "Angle of the last, rad.")
    elevation_min: float = key(-0.6109, "Of the lowest channel, rad.", **UPRIGHT)
    elevation_max: float = key(0.6109, "Of the highest, rad.", **UPRIGHT)
    range_min: NonNegative = key(0.1, "Nearer hits are NaN points, m.")
    max_range: Positive = key(70.0, "Farther hits are NaN points, m.")


class Robin(Lidar3d):
    """A Seyond Robin W1G: `lidar_3d` on `seyond/points`, with an even grid of 120° by 70°."""

    config_type = RobinConfig
    points_topic = "seyond/points"
