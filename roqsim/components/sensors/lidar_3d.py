"""A spinning lidar with several channels."""

import math
from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from roqsim.components.common.scanner import Scanner, ScannerConfig
from roqsim.core.config import Positive, key
from roqsim.core.endpoints import Output
from roqsim.core.scope import Scope
from roqsim.messages import LaserScan, PointCloud
from roqsim.physics.state import State

MAX_BEAMS = 2**19
UPRIGHT = {"ge": -math.pi / 2 - 1e-3, "le": math.pi / 2 + 1e-3}


class Lidar3dConfig(ScannerConfig):
    rays: int = key(1024, "Beams in one sweep of one channel.", ge=1, le=100_000)
    max_range: Positive = key(100.0, "Farther hits are NaN points, m.")
    channels: int = key(16, "Rows of beams.", ge=1, le=1024)
    elevation_min: float = key(-0.2618, "Of the lowest or only channel, rad.", **UPRIGHT)
    elevation_max: float = key(0.2618, "Of the highest, rad.", **UPRIGHT)
    scan: bool = key(False, "Also offer the ranges of row `channels // 2` as a laser scan.")

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.rays * self.channels > MAX_BEAMS:
            raise ValueError(f"`rays` times `channels` is over the limit of {MAX_BEAMS}")
        if self.elevation_min > self.elevation_max:
            raise ValueError("`elevation_min` must not be above `elevation_max`")
        return self


class Lidar3d(Scanner[Lidar3dConfig]):
    """A 3D lidar. Its cloud has a row for each channel from the lowest, and NaN for no return.

    Each point has its channel's number as `ring`, and an `intensity` of 0.
    """

    config_type = Lidar3dConfig
    points_topic = "points"

    def bind(self, scope: Scope) -> None:
        config = self.config
        self._bind_beams(scope, config.channels, (config.elevation_min, config.elevation_max))
        self._last_sweep: tuple[tuple[State, int, int], NDArray[np.float32]] | None = None

    def endpoints(self) -> Iterator[Output]:
        rate = self.config.rate_hz
        yield Output("points", PointCloud, self.points_topic, rate, self._cloud, needs_tf=True)
        if self.config.scan:
            yield Output("scan", LaserScan, "scan", rate, self._scan, needs_tf=True)
        yield from self._beams.mount.outputs()

    def _ranges(self, state: State) -> NDArray[np.float32]:
        """A row for each channel. The cloud and the scan of one state share one sweep."""
        instant = state, state.step, state.revision
        if self._last_sweep and self._last_sweep[0] == instant:
            return self._last_sweep[1]
        ranges = self._beams.measured(state, self._beams.cast(state))
        ranges = ranges.reshape(self.config.channels, -1)
        if self.config.scan:
            self._last_sweep = instant, ranges
        return ranges

    def _cloud(self, state: State) -> PointCloud:
        ranges = self._ranges(state)
        channels, rays = ranges.shape
        return PointCloud(
            state.stamp,
            self._beams.mount.frame_id,
            self._directions * np.where(np.isinf(ranges), np.float32("nan"), ranges)[..., None],
            intensity=np.zeros_like(ranges),
            ring=np.arange(channels, dtype=np.uint16)[:, None].repeat(rays, axis=1),
        )

    def _scan(self, state: State) -> LaserScan:
        return self._scan_of(state, self._ranges(state)[self.config.channels // 2].copy())
