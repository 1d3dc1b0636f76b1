"""Casting the beams of a range sensor, and adding its errors."""

from typing import Self

import mujoco
import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from roqsim.components.common.culling import Fan
from roqsim.components.common.fixed_meshes import fixed_meshes
from roqsim.components.common.mount import Mount, MountConfig
from roqsim.components.common.own_body import OwnBody, without_fixed_parts
from roqsim.components.common.sensor_errors import NO_ERRORS, ErrorModel, Errors
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import NonNegative, Positive, Rate, key
from roqsim.core.scope import Scope
from roqsim.geometry import Pose
from roqsim.optics.flex_rays import shorten_to_flexes
from roqsim.optics.imaging import VISIBLE_GROUPS
from roqsim.physics.state import State


class RangeConfig(MountConfig):
    frame_id: str | None = key(
        None, "TF frame. By default the site, or `LABEL_link` if it is offset.", min_length=1
    )
    range_min: NonNegative = key(0.164, "Nearer hits read -inf, m.")
    max_range: Positive = key(20.0, "Farther hits read +inf, m.")
    rate_hz: Rate = key(10.0, "Measurements per simulated second.")
    exclude_body: str | None = key(
        None, "Link that beams pass through, with all that is fixed to it, in place of the housing."
    )
    range_stddev: NonNegative = key(0.0, "Gaussian range noise, m.")
    range_bias: float = key(0.0, "Added to each range, m.")
    range_errors: Errors = key(NO_ERRORS, "Further errors, which all beams share.")
    dropout_percent: float = key(0.0, "Share of ranges that read NaN.", ge=0, le=100)

    @model_validator(mode="after")
    def _valid_range(self) -> Self:
        if self.range_min >= self.max_range:
            raise ValueError("`range_min` must be below `max_range`")
        if any(isinstance(value, tuple) for _, value in self.range_errors):
            raise ValueError("each key of `range_errors` takes one number")
        return self


class Beams:
    """Beams hit whatever a camera would see. `directions` are unit vectors in the sensor's frame.

    Beams that all lie in its x-y plane are cast faster if `fan` gives their angles and their spacing.
    """

    def __init__(
        self,
        config: RangeConfig,
        label: str,
        scope: Scope,
        directions: NDArray[np.float64],
        fan: tuple[NDArray[np.float64], float] | None = None,
    ) -> None:
        on_site = config.site if not config.body and config.offset == Pose() else None
        frame_id = config.frame_id or on_site or f"{label}_link"
        self.mount = Mount(scope, config, config.locate(scope), frame_id)
        self._config = config
        self._noise = scope.noise()
        self._errors = ErrorModel(
            scope,
            "range",
            1,
            config.rate_hz,
            config.range_stddev,
            config.range_bias,
            config.range_errors,
        )
        frame = self.mount.frame
        self._skipped = scope.frame(config.exclude_body).body if config.exclude_body else frame.body
        if self._skipped == 0:  # A lidar fixed in the room must still see the room.
            self._skipped = -1
        axes = frame.offset.matrix
        self._directions = directions @ axes.T
        self._own = None
        if frame.body and not config.exclude_body:
            self._own = OwnBody(scope, frame, self._directions, config.range_min)
        self._thinned = None
        if config.exclude_body and self._skipped > 0:
            self._thinned = without_fixed_parts(scope.model, self._skipped)
        self._fan = Fan(*fan, config.max_range, axes) if fan else None
        self._origin = np.array(frame.offset.position)
        self._has_flexes = scope.model.nflex > 0
        self._geoms = np.empty(len(directions), np.int32)

    def cast(self, state: State) -> NDArray[np.float64]:
        """The true range of each beam, or +inf if it hits nothing within `max_range`."""
        config, data, body = self._config, state.data, self.mount.frame.body
        state.update_poses()
        rotation = data.xmat[body].reshape(3, 3)
        origin = data.xpos[body] + rotation.dot(self._origin)
        model, meshes, count = state.model, None, len(self._geoms)
        own = self._own
        if thinned := (own.without_housing if own else self._thinned):
            model = thinned
        elif self._fan:
            model = self._fan.model(state, origin, rotation)
        elif meshes := fixed_meshes(state, count, self._skipped):
            model = meshes.rest
        directions = self._directions.dot(rotation.T)
        ranges = np.empty(count)
        mujoco.mj_multiRay(
            model,
            data,
            origin,
            directions.ravel(),
            VISIBLE_GROUPS,
            True,
            self._skipped,
            self._geoms,
            ranges,
            None,
            count,
            config.max_range,
        )
        if meshes:
            ranges[ranges < 0] = 2 * config.max_range
            ranges = meshes.cast(origin, directions, ranges)
        if self._has_flexes:
            shorten_to_flexes(state, origin, directions, ranges)
        if own and own.ranges is not None:
            ranges = np.where(ranges < 0, own.ranges, np.minimum(ranges, own.ranges))
        np.putmask(ranges, (ranges < 0) | (ranges > config.max_range), np.inf)
        return ranges

    def measured(self, state: State, ranges: NDArray[np.float64]) -> NDArray[np.float32]:
        """True ranges as the sensor reports them, with its errors and by REP 117."""
        config, count = self._config, len(ranges)
        if not self._errors.exact or config.dropout_percent:
            random = self._noise.at(state.step)
            self._errors.apply(ranges, state.stamp, random.standard_normal(count))
            if config.dropout_percent:
                ranges[random.random(count) < config.dropout_percent / 100] = np.nan
            np.putmask(ranges, ranges > config.max_range, np.inf)
        np.putmask(ranges, ranges < config.range_min, -np.inf)
        return ranges.astype(np.float32)

    def info(self, kind: str, facts: dict[str, str]) -> ComponentInfo:
        config = self._config
        span = f"{config.range_min:g} to {config.max_range:g} m"
        return self.mount.info(kind, facts | {"Range": span, "Rate": f"{config.rate_hz:g} Hz"})
