"""A neural network as a list of numpy operations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Network(Protocol):
    """It has no state of its own. `memory` is what a recurrent one starts from."""

    @property
    def inputs(self) -> int: ...

    @property
    def memory(self) -> Sequence[Array]: ...

    def run(self, observation: Array, memory: Sequence[Array]) -> Sequence[Array]:
        """The action, and then the next memory."""


class Operation(NamedTuple):
    function: Callable[..., Any]
    arguments: Sequence[str]
    result: str


@dataclass(eq=False)
class Graph:
    """Values have names. Those of `given` and `returned` are in the order of `Network.run`."""

    shape: tuple[int, ...]
    given: list[str]
    returned: list[str] = field(default_factory=list)
    memory: list[Array] = field(default_factory=list)
    constants: dict[str, Any] = field(default_factory=dict)
    operations: list[Operation] = field(default_factory=list)

    @property
    def inputs(self) -> int:
        return self.shape[-1]

    def run(self, observation: Array, memory: Sequence[Array]) -> Sequence[Array]:
        values = self.constants.copy()
        values.update(zip(self.given, (observation.reshape(self.shape), *memory), strict=True))
        for function, arguments, result in self.operations:
            values[result] = function(*[values[name] for name in arguments])
        return [values[name] for name in self.returned]


def elu(x: Array, alpha: float = 1.0) -> Array:
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


def leaky_relu(x: Array, slope: float = 0.01) -> Array:
    return np.where(x > 0, x, slope * x)


def relu(x: Array) -> Array:
    return np.asarray(np.maximum(x, 0))


def sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))
