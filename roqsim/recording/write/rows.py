"""Copying a running state into the row of a sample.

Code that runs between physics steps finds the processor's caches cold, and costs several times what it
does in a loop. So a sample is only copied there, without numpy, and many are encoded together later.
"""

import ctypes
import functools
import struct
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.physics import snapshot
from roqsim.physics.state import State
from roqsim.recording.format.documents import SceneDocument
from roqsim.recording.format.store import SAMPLE, Block
from roqsim.recording.write.message_sampler import Record

# A sample before it is encoded: its `Rows`, its step, the state's revision, the monotonic clock, the
# row, the texts for which the row has zeros, and the messages of users' components. A plain tuple is
# the cheapest to make.
RawSample = tuple["Rows", int, int, float, bytes, tuple[str, ...], Sequence[Record]]


class Rows:
    """The samples of one generation in one episode, while `state` has the layout of `scene`."""

    def __init__(
        self,
        state: State,
        scene: SceneDocument,
        components: Mapping[str, Any],
        episode: int,
        generation: int,
    ) -> None:
        self.scene, self.episode, self.generation = scene, episode, generation
        self.size = 8 * scene.width + SAMPLE.itemsize
        kinds = "".join(scene.memory.values())
        self._texts = [column for column, kind in enumerate(kinds, -len(kinds)) if kind == "t"]
        self.take = self._taker(state, components)

    def _taker(
        self, state: State, components: Mapping[str, Any]
    ) -> Callable[[int, Sequence[float], Sequence[Record]], RawSample]:
        """A function of the step, the window's camera and the messages to store."""
        data, memories = state.data, [component.memory for component in components.values()]
        # This is the only array of bytes, so it is copied into one of doubles.
        switches, as_reals = data.eq_active, np.empty(len(data.eq_active))
        # The solver's warm start would be a quarter of the file, and no reading depends on it.
        substitutes = {"eq_active": as_reals, "qacc_warmstart": np.zeros(state.model.nv)}
        substitutes["time"] = _time_view(data)
        arrays = [
            substitutes[name] if name in substitutes else snapshot.state_array(state, name)
            for name in snapshot.layout(state.model)
        ]
        views = [array.data for array in arrays if array.size]
        switched, join, clock = bool(switches.size), b"".join, time.monotonic
        traces = [
            (components[address].earlier, index)
            for address, (count, _) in self.scene.traces.items()
            for index in range(-count, 0)
        ]
        held = sum(array.size for array in arrays)
        pack, columns = struct.Struct(f"{self.scene.width - held}d").pack, self._texts

        def take(step: int, camera: Sequence[float], messages: Sequence[Record]) -> RawSample:
            if switched:
                as_reals[:] = switches
            rest: list[Any] = [*camera]
            texts: tuple[str, ...] = ()
            for earlier, index in traces:
                rest += earlier[index]
            for memory in memories:
                rest += memory()
            for column in columns:
                texts += (rest[column],)
                rest[column] = 0
            return self, step, state.revision, clock(), join(views) + pack(*rest), texts, messages

        return take

    def encode(
        self, taken: Sequence[RawSample], start: float, number_of: Callable[[str], int]
    ) -> Block:
        """Wall times count from `start`. `number_of` gives a text its number."""
        _, steps, _, walls, rows, texts, _ = zip(*taken, strict=True)
        samples = np.empty(len(taken), SAMPLE)
        numerator, denominator = self.scene.timestep
        samples["t"] = [step * numerator * 10**9 // denominator / 1e9 for step in steps]
        samples["w"], samples["step"] = np.subtract(walls, start), steps
        samples["episode"], samples["generation"] = self.episode, self.generation
        states = np.frombuffer(bytearray().join(rows)).reshape(len(rows), -1)
        for column, values in zip(self._texts, zip(*texts, strict=True), strict=True):
            states[:, column] = list(map(number_of, values))
        return Block(samples, states)


class Texts:
    """Gives each text a number that a row can hold, and hands a new one to `add` as a member."""

    def __init__(self, add: Callable[[str, bytes], None]) -> None:
        self._add = add
        self._numbers: dict[str, int] = {}

    def number(self, text: str) -> int:
        if text not in self._numbers:
            self._add(f"text/{len(self._numbers)}", text.encode())
            self._numbers[text] = len(self._numbers)
        return self._numbers[text]


def time_in(taken: RawSample) -> float:
    """The simulated time that MuJoCo had counted."""
    return float(np.frombuffer(taken[4], count=1)[0])


def _time_view(data: mujoco.MjData) -> NDArray[np.float64]:
    """Valid while `data` lives. Asking the bindings for the time is a tenth of a sample's cost."""
    address = data.energy.ctypes.data - _time_before_energy()
    return np.ctypeslib.as_array((ctypes.c_double * 1).from_address(address))


@functools.cache
def _time_before_energy() -> int:
    """In bytes, within MjData. The energy is the nearest field that the bindings give a view of."""
    data = mujoco.MjData(mujoco.MjSpec().compile())
    data.time = np.pi
    fields = ctypes.string_at(data._address, data.energy.ctypes.data - data._address)
    return len(fields) - fields.rindex(struct.pack("d", data.time))
