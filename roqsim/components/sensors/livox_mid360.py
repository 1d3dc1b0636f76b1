"""A Livox Mid-360."""

import math

from roqsim.components.sensors.lidar_3d import UPRIGHT, Lidar3d, Lidar3dConfig
from roqsim.core.config import NonNegative, Positive, key


class Mid360Config(Lidar3dConfig):
    rays: int = key(360, "Beams in one sweep of one channel.", ge=1, le=100_000)
    channels: int = key(56, "Rows of beams.", ge=1, le=1024)
    elevation_min: float = key(round(math.radians(-7), 4), "Of the lowest channel, rad.", **UPRIGHT)
    elevation_max: float = key(round(math.radians(52), 4), "Of the highest, rad.", **UPRIGHT)
    range_min: NonNegative = key(0.1, "Nearer hits are NaN points, m.")
    max_range: Positive = key(40.0, "Farther hits are NaN points, m.")


class Mid360(Lidar3d):
    """A Livox Mid-360: `lidar_3d` on `livox/lidar`. An even grid stands for its scan pattern."""

    config_type = Mid360Config
    points_topic = "livox/lidar"
