"""Infers whether a server is playing, because the protocol does not say."""

import time

from roqsim.core.commands import RunState


class PlayDetector:
    """A server is playing while its time moves, and paused once it stands still for `stall` seconds.

    Set `moves_on_request` while this client causes the motion: during steps, and just after a pause.
    """

    def __init__(self, stall: float) -> None:
        self.moves_on_request = False
        self.run_state: RunState | None = None  # None means that it is not known yet.
        self._stall = stall
        self._time: float | None = None
        self._moved = time.monotonic()

    def observe(self, seconds: float) -> None:
        if self._time is not None and seconds > self._time and not self.moves_on_request:
            self.assume(RunState.PLAYING)
        elif time.monotonic() - self._moved > self._stall:
            self.run_state = RunState.PAUSED
        self._time = seconds

    def assume(self, run_state: RunState) -> None:
        self.run_state, self._moved = run_state, time.monotonic()
