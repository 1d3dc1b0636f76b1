"""The playback position in a recording or a session log."""

import bisect
from collections.abc import Sequence


class Timeline:
    """`times` has the frames' seconds, in order. Playback pauses at the end, unless it loops."""

    def __init__(self, times: Sequence[float], speed: float = 1.0, *, loop: bool = False) -> None:
        self.times, self.speed, self.loop = times, speed, loop
        self.playing = True
        self.index = 0
        self._time = times[0]

    @property
    def time(self) -> float:
        """The time of the frame that is shown."""
        return self.times[self.index]

    def advance(self, seconds: float) -> None:
        if not self.playing:
            return
        if self.loop and self.index == len(self.times) - 1:
            self.restart()
            return
        self._time += seconds * self.speed
        self.index = max(bisect.bisect_right(self.times, self._time) - 1, 0)
        self.playing = self.loop or self.index < len(self.times) - 1

    def toggle(self) -> None:
        if not self.playing and self.index == len(self.times) - 1:
            self.restart()
        else:
            self.playing = not self.playing

    def restart(self) -> None:
        self.seek(0)
        self.playing = True

    def seek(self, index: int) -> None:
        """Pause at a frame."""
        self.index = max(0, min(index, len(self.times) - 1))
        self._time, self.playing = self.time, False

    def seek_time(self, time: float) -> None:
        """Pause at the nearest frame."""
        after = min(bisect.bisect_left(self.times, time), len(self.times) - 1)
        self.seek(min((max(after - 1, 0), after), key=lambda i: abs(self.times[i] - time)))

    def scrub(self, seconds: float, *, nudge: bool) -> None:
        """Pause, and move by `seconds`. A `nudge` moves exactly one frame in that direction."""
        if nudge:
            self.seek(self.index + (1 if seconds > 0 else -1))
            return
        time = max(self.times[0], min(self._time + seconds, self.times[-1]))
        self.seek_time(time)
        self._time = time
