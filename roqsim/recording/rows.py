"""A running state as the row of a sample.

Code that runs between physics steps finds the processor's caches cold, and costs several times what it
does in a loop. So a sample is only copied there, without numpy, and many are encoded together later.
"""

import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from roqsim.core.state import State
from roqsim.recording.describe import ARRAYS
from roqsim.recording.documents import SceneDocument

Record = tuple[float, float, int, int, int]
# The fields of a SAMPLE; then the row, as MuJoCo's time, the arrays, and the remaining columns.
Taken = tuple[Record, float, bytes, list[float]]

_SAMPLE, _TIME = struct.Struct("<ddqii"), struct.Struct("<d")


def row_reader(
    state: State,
    scene: SceneDocument,
    components: Mapping[str, Any],
    number_of: Callable[[str], int],
) -> Callable[[Record, Sequence[float]], Taken]:
    """A function of the record and the window's camera, while `state` has the layout of `scene`."""
    data, memories = state.data, [component.memory for component in components.values()]
    switches, as_reals = data.eq_active, np.empty(len(data.eq_active))  # The one array of bytes.
    # The solver's warm start would be a quarter of the file, and no reading depends on it.
    stand_ins = {"eq_active": as_reals, "qacc_warmstart": np.zeros(state.model.nv)}
    arrays = [stand_ins.get(name, getattr(data, name)) for name in ARRAYS[1:]]
    views = [array.data for array in (*arrays, state.mocap_twist) if array.size]
    switched, join = bool(switches.size), b"".join
    traces = [(components[at].earlier, range(-count, 0)) for at, (count, _) in scene.traces.items()]
    numbers = scene.layout["camera"] + scene.layout.get("traces", 0)
    kinds = "f" * numbers + "".join(scene.memory.values())
    texts = [column for column, kind in enumerate(kinds) if kind == "t"]

    def take(record: Record, camera: Sequence[float]) -> Taken:
        if switched:
            as_reals[:] = switches
        rest: list[Any] = [*camera]
        for earlier, indices in traces:
            for index in indices:
                rest += earlier[index]
        for memory in memories:
            rest += memory()
        for column in texts:
            rest[column] = number_of(rest[column])
        return record, data.time, join(views), rest

    return take


def encode(taken: Sequence[Taken]) -> tuple[list[bytes], list[bytes]]:
    """The records and the rows of samples of one generation."""
    pack_rest = struct.Struct(f"<{len(taken[0][3])}d").pack
    records = [_SAMPLE.pack(*sample[0]) for sample in taken]
    return records, [
        _TIME.pack(time) + arrays + pack_rest(*rest) for _, time, arrays, rest in taken
    ]
