"""A receiver for satellite navigation."""

from collections.abc import Iterator

import numpy as np

from roqsim.components.common.mount import Mount, MountConfig
from roqsim.components.common.sensor_errors import NO_ERRORS, ErrorModel, Errors, PerAxis
from roqsim.core.component import Component
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import Rate, key
from roqsim.core.endpoints import Output
from roqsim.core.scope import Scope
from roqsim.geometry import ZERO, Vec3, rotate, vec3
from roqsim.messages import GroundVelocity, NavSatFix
from roqsim.physics import earth
from roqsim.physics.state import State


class GnssConfig(MountConfig):
    frame_id: str | None = key(None, "TF frame; `LABEL_link` by default.", min_length=1)
    rate_hz: Rate = key(10.0, "Fixes per simulated second.")
    position_stddev: PerAxis = key(0.0, "Gaussian noise per fix: east, north and up, m.")
    position_bias: Vec3 = key(ZERO, "Constant offset, m.")
    position_errors: Errors = key(NO_ERRORS, "Further errors of the position.")
    velocity: bool = key(False, "Publish the velocity too, on `fix_velocity`.")
    velocity_stddev: PerAxis = key(0.0, "Gaussian noise per sample: east, north and up, m/s.")
    velocity_bias: Vec3 = key(ZERO, "Constant offset, m/s.")
    velocity_errors: Errors = key(NO_ERRORS, "Further errors of the velocity.")


class Gnss(Component[GnssConfig]):
    """The antenna's latitude, longitude and height above the WGS 84 ellipsoid, on `fix`.

    `sim.spherical_coordinates` says where the world is. There is always a fix, indoors too.
    """

    config_type = GnssConfig

    def bind(self, scope: Scope) -> None:
        config = self.config
        self._mount = Mount.labelled(scope, config, self.label)
        self._location = earth.location(scope.model)
        self._position = ErrorModel.of(scope, config, "position", config.rate_hz)
        self._velocity = ErrorModel.of(scope, config, "velocity", config.rate_hz)

    def describe(self) -> ComponentInfo:
        return self._mount.info("gnss", {"Rate": f"{self.config.rate_hz:g} Hz"})

    def endpoints(self) -> Iterator[Output]:
        rate = self.config.rate_hz
        yield Output("fix", NavSatFix, "fix", rate, self._fix)
        if self.config.velocity:
            yield Output("fix_velocity", GroundVelocity, "fix_velocity", rate, self._speed)
        yield from self._mount.outputs()

    def _fix(self, state: State) -> NavSatFix:
        offset = rotate(self._location.to_compass, state.pose(self._mount.frame).position)
        place = self._location.geodetic(self._position.measured(offset, state))
        variance = vec3(np.square(self._position.stddev))
        return NavSatFix(state.stamp, self._mount.frame_id, *place, variance)

    def _speed(self, state: State) -> GroundVelocity:
        velocity = rotate(self._location.to_compass, state.twist(self._mount.frame).linear)
        measured = self._velocity.measured(velocity, state)
        return GroundVelocity(state.stamp, self._mount.frame_id, measured)
