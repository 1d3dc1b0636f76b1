"""What the planar and the 3D lidar share."""

import math
from dataclasses import replace
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from roqsim.components.common.beams import Beams, RangeConfig
from roqsim.core.component import Component
from roqsim.core.component_info import ComponentInfo, Sweep
from roqsim.core.config import key
from roqsim.core.scope import Scope
from roqsim.messages import LaserScan
from roqsim.physics.state import State


class ScannerConfig(RangeConfig):
    site: str | None = key("lidar", "Site to mount on.")
    rays: int = key(360, "Beams in one sweep.", ge=1, le=100_000)
    angle_min: float = key(0.0, "Angle of the first beam from x, rad.")
    angle_max: float = key(math.tau, "Angle of the last. A full circle stops one beam short, rad.")

    @model_validator(mode="after")
    def _valid_angles(self) -> Self:
        if not 0 <= self.angle_max - self.angle_min <= math.tau + 0.01:
            raise ValueError("`angle_max` must be 0 to 2π radians above `angle_min`")
        return self

    @property
    def angle_increment(self) -> float:
        span = self.angle_max - self.angle_min
        if span > math.tau - 0.25 * span / self.rays:
            return math.tau / self.rays
        return span / max(self.rays - 1, 1)

    @property
    def angles(self) -> NDArray[np.float64]:
        return self.angle_min + self.angle_increment * np.arange(self.rays, dtype=np.float64)


ScannerConfigT = TypeVar("ScannerConfigT", bound=ScannerConfig)


class Scanner(Component[ScannerConfigT]):
    """A lidar with `channels` rows of beams, which are spread evenly between two elevations."""

    def _bind_beams(
        self, scope: Scope, channels: int = 1, elevations: tuple[float, float] = (0.0, 0.0)
    ) -> None:
        config = self.config
        angles, ranges = (config.angle_min, config.angle_max), (config.range_min, config.max_range)
        self._sweep = Sweep(config.rays, angles, ranges, config.rate_hz, channels, elevations)
        self._increment = config.angle_increment
        up, around = np.linspace(*elevations, channels)[:, None], config.angles
        axes = np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)
        directions = np.stack(np.broadcast_arrays(*axes), axis=-1)
        self._directions = directions.astype(np.float32)
        fan = (around, self._increment) if channels == 1 and not up.any() else None
        self._beams = Beams(config, self.label, scope, directions.reshape(-1, 3), fan)

    def describe(self) -> ComponentInfo:
        sweep = self._sweep
        beams = f"{sweep.rays} x {sweep.channels}" if sweep.channels > 1 else str(sweep.rays)
        return replace(self._beams.info("lidar", {"Beams": beams}), sweep=sweep)

    def _scan_of(self, state: State, ranges: NDArray[np.float32]) -> LaserScan:
        config = self.config
        return LaserScan(
            state.stamp,
            self._beams.mount.frame_id,
            config.angle_min,
            self._increment,
            1 / config.rate_hz,
            config.range_min,
            config.max_range,
            ranges,
        )
