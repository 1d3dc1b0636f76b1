"""Matching simulated time to the wall clock. Pacing never changes what is simulated."""

import math
import time

ASAP = math.inf

# Wall seconds. A slice of steps ends when a message is due, but within these bounds. So a command
# waits for the longer one at most.
_SHORTEST_SLICE = 0.001
_LONGEST_SLICE = 0.01
# Jitter up to this much is made up. Time lost beyond it stays lost, so there is never a burst.
_MOST_LAG = 0.1


class Pacer:
    """`factor` is simulated seconds per wall second, and can change on the way.

    `simulated` and `wall` count the seconds spent playing. `asked` counts the simulated seconds that
    the factor would have given.
    """

    def __init__(self, factor: float) -> None:
        self.factor = factor
        self.simulated = 0.0
        self.wall = 0.0
        self.asked = 0.0
        self._step_cost = _LONGEST_SLICE
        self._due = self._last = time.perf_counter()

    def resume(self) -> None:
        """Start from now, after a time in which the simulation was not meant to move."""
        self._due = self._last = time.perf_counter()

    def burst(self) -> int:
        """The steps that fit into one slice at full speed."""
        return max(1, int(_LONGEST_SLICE / self._step_cost))

    def slice(self, timestep: float, to_next_output: int) -> int:
        """The steps to take next."""
        paced = timestep / self.factor
        if paced <= self._step_cost:
            return self.burst()
        steps = max(to_next_output, math.ceil(_SHORTEST_SLICE / paced))
        return max(1, min(steps, round(_LONGEST_SLICE / paced)))

    def wait_before(self, seconds: float) -> float:
        """Wall seconds until the state `seconds` ahead is due."""
        return max(0.0, self._due + seconds / self.factor - time.perf_counter())

    def measured(self, steps: int, wall_seconds: float) -> None:
        # A slice may at most double, so that one cheap step does not plan a very long slice.
        self._step_cost = max(wall_seconds / steps, self._step_cost / 2, 1e-7)

    def played(self, seconds: float) -> None:
        now = time.perf_counter()
        self._due = max(self._due + seconds / self.factor, now - _MOST_LAG)
        self.simulated += seconds
        self.wall += now - self._last
        self.asked += (now - self._last) * self.factor
        self._last = now
