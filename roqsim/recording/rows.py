"""A running state as the bytes of a row. This runs at every sample, so it avoids numpy calls."""

import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from roqsim.core.state import State
from roqsim.recording.describe import ARRAYS, Remembering
from roqsim.recording.documents import SceneDocument

_TIME = struct.Struct("<d")


def row_reader(
    state: State,
    scene: SceneDocument,
    components: Iterable[Remembering],
    number_of: Callable[[str], int],
) -> Callable[[Sequence[float]], bytes]:
    """A function of the window's camera, for as long as `state` has the layout of `scene`."""
    data, memories = state.data, [component.memory for component in components]
    switches, as_reals = data.eq_active, np.empty(len(data.eq_active))  # The one array of bytes.
    arrays = [as_reals if name == "eq_active" else getattr(data, name) for name in ARRAYS[1:]]
    views = [array.data for array in (*arrays, state.mocap_twist) if array.size]
    switched = bool(switches.size)
    kinds = "f" * scene.layout["camera"] + "".join(scene.memory.values())
    texts = [column for column, kind in enumerate(kinds) if kind == "t"]
    pack_time, pack_rest = _TIME.pack, struct.Struct(f"<{len(kinds)}d").pack

    def row(camera: Sequence[float]) -> bytes:
        if switched:
            as_reals[:] = switches
        rest: list[Any] = [*camera]
        for memory in memories:
            rest += memory()
        for column in texts:
            rest[column] = number_of(rest[column])
        return b"".join([pack_time(data.time), *views, pack_rest(*rest)])

    return row
