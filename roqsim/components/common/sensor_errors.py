"""A sensor's errors on each of its axes: noise, bias, drift and resolution."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roqsim.core.config import Config, NonNegative, key
from roqsim.core.scope import Scope
from roqsim.geometry import Vec3, vec3
from roqsim.physics.state import State

Array = NDArray[np.float64]
PerAxis = NonNegative | tuple[NonNegative, NonNegative, NonNegative]

# Samples of the drift that are drawn together.
_BLOCK = 1024


class Errors(Config):
    """In the unit of what is measured. Three numbers are for x, y and z."""

    start_bias: PerAxis = key(0.0, "Size of a bias whose sign is drawn for each seed.")
    start_bias_stddev: PerAxis = key(0.0, "By how much that size varies from seed to seed.")
    drift: PerAxis = key(0.0, "Standard deviation that a wandering bias settles to, from 0.")
    drift_time: PerAxis = key(3600.0, "Correlation time of that wandering bias, s.")
    resolution: PerAxis = key(0.0, "Readings are rounded to multiples of this.")


NO_ERRORS = Errors.model_construct()


class ErrorModel:
    """A reading's error depends on the seed, the sensor and the time, and not on earlier readings."""

    def __init__(
        self,
        scope: Scope,
        name: str,
        axes: int,
        rate_hz: float,
        stddev: ArrayLike,
        bias: ArrayLike,
        errors: Errors,
    ) -> None:
        def each(values: ArrayLike) -> Array:
            return np.broadcast_to(np.asarray(values, np.float64), axes)

        self.stddev, self._bias = each(stddev), each(bias)
        self._drift, self._resolution = each(errors.drift), each(errors.resolution)
        start, spread = each(errors.start_bias), each(errors.start_bias_stddev)
        if start.any() or spread.any():
            random = scope.noise(f"{name} bias").at(0)
            self._bias = self._bias + random.choice((-1, 1), axes) * random.normal(start, spread)
        self.noisy, self._biased = bool(self.stddev.any()), bool(self._bias.any())
        self._drifts, self._rounds = bool(self._drift.any()), bool(self._resolution.any())
        self.exact = not (self.noisy or self._biased or self._drifts or self._rounds)
        self._rate, self._white = rate_hz, scope.noise(f"{name} noise")
        self._scale = self.stddev if axes > 1 else float(self.stddev[0])  # A number is quicker.
        if self._drifts:
            self._noise = scope.noise(f"{name} drift")
            self._decay = np.exp(-1 / np.maximum(rate_hz * each(errors.drift_time), 1e-3))
            self._starts = [np.zeros(axes)]
            self._block = -1, np.empty(0)

    @classmethod
    def of(cls, scope: Scope, config: Config, name: str, rate_hz: float) -> "ErrorModel":
        """For three axes, from the keys `NAME_stddev`, `NAME_bias` and `NAME_errors`."""
        keys = (getattr(config, f"{name}_{part}") for part in ("stddev", "bias", "errors"))
        return cls(scope, name, 3, rate_hz, *keys)

    def measured(self, true: Vec3, state: State) -> Vec3:
        """A vector with its errors at the state's step."""
        if self.exact:
            return true
        values = np.array(true)
        self.apply(values, state.stamp, self._white.at(state.step).standard_normal(3))
        return vec3(values)

    def apply(self, values: Array, stamp: int, normal: Array | None) -> None:
        """Change `values` in place. `normal` has a standard normal draw for each, if the model is `noisy`.

        `normal` is overwritten.
        """
        if self.noisy and normal is not None:
            normal *= self._scale
            values += normal
        if self._biased:
            values += self._bias
        if self._drifts:
            values += self._drift_at(round(stamp / 1e9 * self._rate))
        if self._rounds:
            steps = np.where(self._resolution > 0, self._resolution, 1.0)
            values[:] = np.where(self._resolution > 0, np.rint(values / steps) * steps, values)

    def _drift_at(self, sample: int) -> Array:
        """A Gauss-Markov process. Only its value at the start of each block is kept."""
        number, offset = divmod(sample, _BLOCK)
        while len(self._starts) <= number:
            weights = self._decay ** np.arange(_BLOCK - 1, -1, -1)[:, None]
            gained = (weights * self._increments(len(self._starts) - 1)).sum(axis=0)
            self._starts.append(self._starts[-1] * self._decay**_BLOCK + gained)
        if self._block[0] != number:
            values = [self._starts[number]]
            for increment in self._increments(number):
                values.append(values[-1] * self._decay + increment)
            self._block = number, np.array(values)
        return np.asarray(self._block[1][offset])

    def _increments(self, block: int) -> Array:
        normal = self._noise.at(block).standard_normal((_BLOCK, len(self._drift)))
        return np.asarray(normal * self._drift * np.sqrt(1 - self._decay**2))
