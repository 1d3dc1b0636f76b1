"""How built-in components let a recording keep the part of their state that MuJoCo does not have."""

from collections import deque
from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from roqsim.physics.state import State


@runtime_checkable
class HasMemory(Protocol):
    """A component whose outputs depend on the past. Each sample keeps what `memory` returns."""

    def memory(self) -> Sequence[float | str]: ...

    def recall(self, memory: Sequence[Any]) -> None: ...


@runtime_checkable
class HasTrace(Protocol):
    """A sensor that is faster than a recording, and whose messages cannot be interpolated.

    `earlier` holds the values that the start of its memory had at earlier control ticks. Each begins
    with its step. From two consecutive values, `replay` makes the message at the second one's step,
    or a dict of messages by endpoint.
    """

    control_rate_hz: float
    earlier: deque[Sequence[float]]

    def replay(self, state: State, before: Sequence[float], now: Sequence[float]) -> Any: ...


def memory_kinds(component: HasMemory) -> str:
    """A letter for each value of its memory: `f` for a number, and `t` for a text."""
    return "".join("t" if isinstance(value, str) else "f" for value in component.memory())
