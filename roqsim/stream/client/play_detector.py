"""Whether a server is playing, which the wire does not say."""

import time

from roqsim.core.commands import RunState


class PlayDetector:
    """It plays while its time moves unasked. It is paused after our pause, or `stall` seconds still.

    Set `asked` while time may move on our account: during steps, and just after a pause.
    """

    def __init__(self, stall: float) -> None:
        self.moves_on_request = False
        self.run_state: RunState | None = None  # Not known yet.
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
