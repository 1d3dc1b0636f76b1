"""A planar scanner."""

from collections.abc import Iterator

import numpy as np

from roqsim.components.common.scanner import Scanner, ScannerConfig
from roqsim.core.config import key
from roqsim.core.endpoints import Output
from roqsim.core.scope import Scope
from roqsim.messages import LaserScan
from roqsim.physics.state import State


class LidarConfig(ScannerConfig):
    no_return_range: float | None = key(None, "A finite value to report in place of +inf, m.")


class Lidar(Scanner[LidarConfig]):
    """A 2D lidar. The whole sweep is taken at one instant."""

    config_type = LidarConfig

    def bind(self, scope: Scope) -> None:
        self._bind_beams(scope)

    def endpoints(self) -> Iterator[Output]:
        yield Output("scan", LaserScan, "scan", self.config.rate_hz, self._scan, needs_tf=True)
        yield from self._beams.mount.outputs()

    def _scan(self, state: State) -> LaserScan:
        config = self.config
        ranges = self._beams.measured(state, self._beams.cast(state))
        if config.no_return_range is not None:
            ranges[ranges == np.inf] = config.no_return_range
        return self._scan_of(state, ranges)
