"""A planar scanner."""

import math
from collections.abc import Iterator
from typing import Self

import mujoco
import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from roqsim.components.common.culling import Fan
from roqsim.components.common.fixed_meshes import fixed_meshes
from roqsim.components.common.mount import Mount, MountConfig
from roqsim.components.common.own_body import OwnBody
from roqsim.components.common.sensor_errors import NO_ERRORS, ErrorModel, Errors
from roqsim.core.component import Component
from roqsim.core.config import NonNegative, Positive, Rate, key
from roqsim.core.endpoints import Output
from roqsim.core.scope import Scope
from roqsim.geometry import Pose
from roqsim.messages import LaserScan
from roqsim.optics.flex_rays import shorten_to_flexes
from roqsim.optics.imaging import VISIBLE_GROUPS
from roqsim.physics.state import State


class BeamsConfig(MountConfig):
    site: str | None = key("lidar", "Site to mount on.")
    frame_id: str | None = key(
        None, "TF frame. By default the site, or `LABEL_link` if off it.", min_length=1
    )
    rays: int = key(360, "Beams in one sweep.", ge=1, le=100_000)
    angle_min: float = key(0.0, "Angle of the first beam from x, rad.")
    angle_max: float = key(math.tau, "Angle of the last. A full circle stops one beam short, rad.")
    range_min: NonNegative = key(0.164, "Nearer hits read -inf, m.")
    max_range: Positive = key(20.0, "Farther hits read +inf, m.")
    rate_hz: Rate = key(10.0, "Sweeps per simulated second.")
    exclude_body: str | None = key(
        None, "Link that beams pass through, with all that is fixed to it, in place of the housing."
    )
    range_stddev: NonNegative = key(0.0, "Gaussian range noise, m.")
    range_bias: float = key(0.0, "Added to each range, m.")
    range_errors: Errors = key(NO_ERRORS, "Further errors, which all beams of a sweep share.")
    dropout_percent: float = key(0.0, "Share of beams that read NaN.", ge=0, le=100)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.range_min >= self.max_range:
            raise ValueError("`range_min` must be below `max_range`")
        if not 0 <= self.angle_max - self.angle_min <= math.tau + 0.01:
            raise ValueError("`angle_max` must be 0 to 2π radians above `angle_min`")
        if any(isinstance(value, tuple) for _, value in self.range_errors):
            raise ValueError("each of `range_errors` is one number")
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


class Beams:
    """Unit `directions` in the sensor's frame, cast against what a camera would see."""

    def __init__(
        self, config: BeamsConfig, label: str, scope: Scope, directions: NDArray[np.float64]
    ) -> None:
        on_site = config.site if not config.body and config.offset == Pose() else None
        frame_id = config.frame_id or on_site or f"{label}_link"
        self.mount = Mount(scope, config, config.locate(scope), frame_id)
        self._config, self._increment = config, config.angle_increment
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
        rotation = np.empty(9)
        mujoco.mju_quat2Mat(rotation, np.array(frame.offset.orientation))
        axes = rotation.reshape(3, 3)
        self._directions = directions @ axes.T
        self._own = None
        if frame.body and not config.exclude_body:
            self._own = OwnBody(scope, frame, self._directions, config.range_min)
        self._fan = None
        if not directions[:, 2].any():
            self._fan = Fan(config.angles, config.angle_increment, config.max_range, axes)
        self._origin = np.array(frame.offset.position)
        self._has_flexes = scope.model.nflex > 0
        self._geoms = np.empty(len(directions), np.int32)

    def ranges(self, state: State) -> NDArray[np.float32]:
        """One range a beam, by REP 117."""
        config, data, body = self._config, state.data, self.mount.frame.body
        state.update_poses()
        rotation = data.xmat[body].reshape(3, 3)
        origin = data.xpos[body] + rotation.dot(self._origin)
        model, meshes, count = state.model, None, len(self._geoms)
        own = self._own
        if own and own.without_housing:
            model = own.without_housing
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
        if not self._errors.exact or config.dropout_percent:
            random = self._noise.at(state.step)
            self._errors.apply(ranges, state.stamp, random.standard_normal(count))
            if config.dropout_percent:
                ranges[random.random(count) < config.dropout_percent / 100] = np.nan
            np.putmask(ranges, ranges > config.max_range, np.inf)
        np.putmask(ranges, ranges < config.range_min, -np.inf)
        return ranges.astype(np.float32)

    def scan(self, state: State, ranges: NDArray[np.float32]) -> LaserScan:
        """The message for one row of `ranges`."""
        config = self._config
        return LaserScan(
            state.stamp,
            self.mount.frame_id,
            config.angle_min,
            self._increment,
            1 / config.rate_hz,
            config.range_min,
            config.max_range,
            ranges,
        )


class LidarConfig(BeamsConfig):
    no_return_range: float | None = key(None, "A finite value to report in place of +inf, m.")


class Lidar(Component[LidarConfig]):
    """A 2D lidar. The whole sweep is taken at one instant."""

    config_type = LidarConfig

    def bind(self, scope: Scope) -> None:
        angles = self.config.angles
        directions = np.column_stack((np.cos(angles), np.sin(angles), np.zeros_like(angles)))
        self._beams = Beams(self.config, self.label, scope, directions)

    @property
    def frame_id(self) -> str:
        return self._beams.mount.frame_id

    def endpoints(self) -> Iterator[Output]:
        yield Output("scan", LaserScan, "scan", self.config.rate_hz, self._scan, needs_tf=True)
        yield from self._beams.mount.outputs()

    def _scan(self, state: State) -> LaserScan:
        config = self.config
        ranges = self._beams.ranges(state)
        if config.no_return_range is not None:
            ranges[ranges == np.inf] = config.no_return_range
        return self._beams.scan(state, ranges)
