"""An ultrasonic or infrared ranger."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from roqsim.components.common.beams import Beams, RangeConfig
from roqsim.core.component import Component
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import NonNegative, Positive, key
from roqsim.core.endpoints import Output
from roqsim.core.scope import Scope
from roqsim.messages import Range
from roqsim.physics.state import State

_Spread = tuple[Annotated[int, Field(ge=1, le=1000)], float, float]
_LEVEL = 1, 0.0, 0.0


class SonarConfig(RangeConfig):
    range_min: NonNegative = key(0.02, "Nearer hits read -inf, m.")
    max_range: Positive = key(4.0, "Farther hits read +inf, m.")
    field_of_view: float = key(0.26, "Full angle of the cone about x, rad.", ge=0, le=math.tau)
    rings: int = key(4, "Rings of rays around the middle one. Ring n has 6n rays.", ge=0, le=50)
    horizontal: _Spread | None = key(
        None, "A grid of rays in place of the rings: their number, and the first and last angle."
    )
    vertical: _Spread | None = key(None, "The same for the grid's rows. Up is positive.")
    radiation: Literal["ultrasound", "infrared"] = key("ultrasound", "What the message states.")


class Sonar(Component[SonarConfig]):
    """Reports the distance to the nearest thing within a cone, on a topic with the component's name.

    The cone is sampled with rays, so something thinner than the gap between two rays can be missed.
    Every surface reflects, whatever its angle.
    """

    config_type = SonarConfig

    def bind(self, scope: Scope) -> None:
        config = self.config
        directions = self._grid() if config.horizontal or config.vertical else self._cone()
        self._beams = Beams(config, self.label, scope, directions)

    def _grid(self) -> NDArray[np.float64]:
        spreads = self.config.horizontal or _LEVEL, self.config.vertical or _LEVEL
        angles = np.meshgrid(*(np.linspace(first, last, count) for count, first, last in spreads))
        around, up = map(np.ravel, angles)
        return np.column_stack((*np.cos(up) * (np.cos(around), np.sin(around)), np.sin(up)))

    def _cone(self) -> NDArray[np.float64]:
        rings, edge = self.config.rings, self.config.field_of_view / 2
        rays = [(0.0, 0.0)] + [
            (edge * ring / rings, math.tau * ray / (6 * ring))
            for ring in range(1, rings + 1)
            for ray in range(6 * ring)
        ]
        off_axis, around = np.transpose(rays)
        sideways = np.sin(off_axis) * (np.cos(around), np.sin(around))
        return np.column_stack((np.cos(off_axis), *sideways))

    def describe(self) -> ComponentInfo:
        return self._beams.info(
            "sonar", {"Cone": f"{math.degrees(self.config.field_of_view):.3g}°"}
        )

    def endpoints(self) -> Iterator[Output]:
        yield Output("range", Range, self.label, self.config.rate_hz, self._range, needs_tf=True)
        yield from self._beams.mount.outputs()

    def _range(self, state: State) -> Range:
        config, nearest = self.config, self._beams.cast(state).min(keepdims=True)
        return Range(
            state.stamp,
            self._beams.mount.frame_id,
            Range.INFRARED if config.radiation == "infrared" else Range.ULTRASOUND,
            config.field_of_view,
            config.range_min,
            config.max_range,
            self._beams.measured(state, nearest).item(),
            config.range_stddev**2,
        )
