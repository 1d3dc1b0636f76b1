"""Writing samples into a run's files, on the write queue's thread."""

import itertools
import json
import math
from collections.abc import Sequence

import numpy as np

from roqsim.recording.format import store
from roqsim.recording.write.outputs import Outputs
from roqsim.recording.write.rows import RawSample, Texts
from roqsim.recording.write.templates import Templates

# Two samples of one step get times this many seconds apart, so that an episode's times always rise.
# The second number is the most by which such a time may be later than its step.
_SHIFT, _MOST_SHIFT = 1e-6, 9e-6


class SampleWriter:
    """`start` is the start of the recording by the monotonic clock, and `epoch` in Unix time."""

    def __init__(self, outputs: Outputs, start: float, epoch: float, *, templates: bool) -> None:
        self._part_file, self._clock_map = outputs.part_file, outputs.clock_map
        self._start, self._epoch = start, epoch
        self._numbers = itertools.count()
        self._texts = Texts(outputs.part_file.add)
        self._templates = Templates(outputs.part_file.add) if templates else None
        self._count, self._episode, self._time = 0, -1, -math.inf

    def write(self, taken: Sequence[RawSample]) -> None:
        """All of the samples have the same `Rows`. Raises OSError and ValueError."""
        if fitting := taken[: store.MAX_SAMPLES - self._count]:
            self._write(fitting)
        if len(fitting) < len(taken):
            raise ValueError(f"it has reached the limit of {self._count} samples")

    def _write(self, taken: Sequence[RawSample]) -> None:
        rows = taken[0][0]
        samples, states = rows.encode(taken, self._start, self._texts.number)
        if rows.episode != self._episode:
            self._episode, self._time = rows.episode, -math.inf
            self._clock_map.end_episode()
        times = samples["t"]
        if times[0] <= self._time or (np.diff(times) <= 0).any():
            self._make_rise(times)
        self._write_messages(taken, times.tolist())
        most = max(1, store.FILLED_BYTES // states[0].nbytes)
        if self._templates:
            states = self._templates.narrowed(states, rows.scene, self._count)
        for first in range(0, len(samples), most):
            self._part_file.add_block(samples[first : first + most], states[first : first + most])
        self._count, self._time = self._count + len(taken), times[-1]
        self._clock_map.add((samples["w"] + self._epoch).tolist(), times.tolist())

    def _write_messages(self, taken: Sequence[RawSample], times: list[float]) -> None:
        """They go before their samples, so that a file which is cut off has every sample's."""
        lines = [
            (step, f"[{time!r},{step},{json.dumps(key)},{text}]\n".encode())
            for sample, time in zip(taken, times, strict=True)
            for _, step, key, text in sample[6]
        ]
        ends = itertools.accumulate(len(line) for _, line in lines)
        for _, group in itertools.groupby(lines, lambda _: next(ends) // store.MESSAGES_BYTES):
            steps, content = zip(*group, strict=True)
            self._part_file.add(
                f"messages/{self._episode}/{next(self._numbers)}/{steps[0]}", *content
            )

    def _make_rise(self, times: store.States) -> None:
        last = self._time
        for index, time in enumerate(times.tolist()):
            if time <= last:
                times[index] = max(
                    min(last + _SHIFT, time + _MOST_SHIFT), math.nextafter(last, math.inf)
                )
            last = times[index]
