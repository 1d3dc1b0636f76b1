"""A magnetometer with three axes."""

from collections.abc import Iterator

import numpy as np

from roqsim.components.common.mount import Mount, MountConfig
from roqsim.components.common.sensor_errors import NO_ERRORS, ErrorModel, Errors, PerAxis
from roqsim.core.component import Component
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import Rate, key
from roqsim.core.endpoints import Output
from roqsim.core.scope import Scope
from roqsim.geometry import ZERO, Vec3, conjugate, rotate, vec3
from roqsim.messages import MagneticField
from roqsim.physics import earth
from roqsim.physics.state import State


class MagnetometerConfig(MountConfig):
    frame_id: str | None = key(None, "TF frame; `LABEL_link` by default.", min_length=1)
    rate_hz: Rate = key(50.0, "Samples per simulated second.")
    field_stddev: PerAxis = key(0.0, "Gaussian noise per sample, T.")
    field_bias: Vec3 = key(ZERO, "Constant offset, as from iron on the robot, T.")
    field_errors: Errors = key(NO_ERRORS, "Further errors.")


class Magnetometer(Component[MagnetometerConfig]):
    """The world's `sim.magnetic_field` along the sensor's axes, on `imu/mag`."""

    config_type = MagnetometerConfig

    def bind(self, scope: Scope) -> None:
        config = self.config
        self._mount = Mount.labelled(scope, config, self.label)
        self._field = earth.magnetic_field(scope.model)
        self._errors = ErrorModel.of(scope, config, "field", config.rate_hz)

    def describe(self) -> ComponentInfo:
        return self._mount.info("magnetometer", {"Rate": f"{self.config.rate_hz:g} Hz"})

    def endpoints(self) -> Iterator[Output]:
        yield Output("magnetic_field", MagneticField, "imu/mag", self.config.rate_hz, self._read)
        yield from self._mount.outputs()

    def _read(self, state: State) -> MagneticField:
        field = rotate(conjugate(state.pose(self._mount.frame).orientation), self._field)
        measured, variance = self._errors.measured(field, state), np.square(self._errors.stddev)
        return MagneticField(state.stamp, self._mount.frame_id, measured, vec3(variance))
