"""Writing samples into a run's files, on the spool's thread."""

import itertools
import json
import math
from collections.abc import Sequence

import numpy as np

from roqsim.recording.format import store
from roqsim.recording.write.outputs import Outputs
from roqsim.recording.write.rows import Taken, Texts

# Seconds between two samples of one step, so that an episode's times always rise, and the most that
# such samples come after their step.
_MOMENT, _MOMENTS = 1e-6, 9e-6


class Scribe:
    """`start` is the start of the recording by the monotonic clock, and `epoch` in Unix time."""

    def __init__(self, outputs: Outputs, start: float, epoch: float) -> None:
        self._stream, self._clock_map = outputs.stream, outputs.clock_map
        self._start, self._epoch = start, epoch
        self._numbers = itertools.count()
        self._texts = Texts(outputs.stream.add)
        self._count, self._episode, self._time = 0, -1, -math.inf

    def write(self, taken: Sequence[Taken]) -> None:
        """They all have the same `Rows`. Raises OSError and ValueError."""
        if fitting := taken[: store.MAX_SAMPLES - self._count]:
            self._write(fitting)
        if len(fitting) < len(taken):
            raise ValueError(f"it has reached the limit of {self._count} samples")

    def _write(self, taken: Sequence[Taken]) -> None:
        rows = taken[0][0]
        samples, states = rows.encode(taken, self._start, self._texts.number)
        if rows.episode != self._episode:
            self._episode, self._time = rows.episode, -math.inf
            self._clock_map.end_episode()
        times = samples["t"]
        if times[0] <= self._time or (np.diff(times) <= 0).any():
            self._make_rise(times)
        self._write_messages(taken, times.tolist())
        self._stream.add_block(samples, states)
        self._count, self._time = self._count + len(taken), times[-1]
        self._clock_map.add((samples["w"] + self._epoch).tolist(), times.tolist())

    def _write_messages(self, taken: Sequence[Taken], times: list[float]) -> None:
        """They go before their samples, so that a file which is cut off has every sample's."""
        lines = [
            (step, f"[{time!r},{step},{json.dumps(key)},{text}]\n".encode())
            for sample, time in zip(taken, times, strict=True)
            for _, step, key, text in sample[6]
        ]
        ends = itertools.accumulate(len(line) for _, line in lines)
        for _, group in itertools.groupby(lines, lambda _: next(ends) // store.MESSAGES_BYTES):
            steps, content = zip(*group, strict=True)
            self._stream.add(f"messages/{self._episode}/{next(self._numbers)}/{steps[0]}", *content)

    def _make_rise(self, times: store.States) -> None:
        last = self._time
        for index, time in enumerate(times.tolist()):
            if time <= last:
                times[index] = max(
                    min(last + _MOMENT, time + _MOMENTS), math.nextafter(last, math.inf)
                )
            last = times[index]
