"""Reading poses from a recording without rebuilding its whole world at every spawn.

Where a body is depends only on its own entity. So each piece is compiled alone, once, and is given its
share of a row.
"""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import mujoco

from roqsim.core.assembly import Assembly
from roqsim.core.scene import Scene
from roqsim.errors import InputError, Origin
from roqsim.physics.snapshot import state_array
from roqsim.physics.state import State
from roqsim.recording.read.reader import Recording
from roqsim.recording.read.sample import Sample

_ARRAYS = ("qpos", "qvel", "mocap_pos", "mocap_quat", "mocap_twist")
# The arrays of the model that poses depend on.
_KINEMATIC = ("body_pos", "body_quat", "jnt_pos", "jnt_axis", "qpos0", "site_pos", "site_quat")


class CompiledPiece(NamedTuple):
    """`sizes` gives the length of its slice of each array."""

    scene: Scene
    state: State
    sizes: tuple[int, ...]


class Pieces:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._separate = functools.cache(self._compile)
        self._of = functools.lru_cache(2)(self._of_generation)
        self._places = functools.lru_cache(2)(self._find_places)

    def scenes(self, generations: Iterable[int]) -> list[Scene] | None:
        """A scene for each piece, or None if the pieces alone would not give the right poses."""
        scenes: dict[Scene, None] = {}
        for generation in generations:
            document = self._recording.document(generation)
            try:
                pieces = self._of(generation)
            except (InputError, ValueError):  # Rebuilding the whole tells what is wrong.
                return None
            sizes = list(map(sum, zip(*(piece.sizes for piece in pieces), strict=True)))
            fits = sizes == [document.layout.get(name, 0) for name in _ARRAYS]
            if not fits or not document.patches.keys().isdisjoint(_KINEMATIC):
                return None
            scenes |= dict.fromkeys(piece.scene for piece in pieces)
        return list(scenes)

    def restore(self, sample: Sample, kind: str, name: str) -> tuple[State, int] | None:
        """The state of the piece that has a body or site, and its id there. None if it is absent."""
        owners, starts = self._places(sample.generation)
        for number in (owners.get(name.partition("/")[0], 0), 0):
            piece = self._of(sample.generation)[number]
            if (index := piece.scene.names.all(kind).get(name)) is not None:
                for array, start, size in zip(_ARRAYS, starts[number], piece.sizes, strict=True):
                    state_array(piece.state, array).flat[:] = sample.row[start : start + size]
                piece.state.changed()
                return piece.state, index
        return None

    def _find_places(self, generation: int) -> tuple[dict[str, int], list[list[int]]]:
        """Each entity's number among the pieces, and where each piece's shares of a row start."""
        pieces, columns = self._of(generation), self._recording.document(generation).columns()
        starts = [[columns.get(name, slice(0, 0)).start for name in _ARRAYS]]
        for piece in pieces:
            starts.append(
                [start + size for start, size in zip(starts[-1], piece.sizes, strict=True)]
            )
        owners = {name: n for n, piece in enumerate(pieces) for name in piece.scene.entities}
        return owners, starts

    def _of_generation(self, generation: int) -> list[CompiledPiece]:
        names = self._recording.document(generation).pieces
        return [self._separate(name, names[0]) for name in names]

    def _compile(self, name: str, static: str) -> CompiledPiece:
        piece = self._recording.piece(name)
        assemblies = [piece.bare]
        if piece.entity:
            blank = mujoco.MjSpec()
            blank.compiler = self._recording.piece(static).spec.compiler
            blank.memory = 2**16  # It has no contacts to find.
            assemblies.insert(0, Assembly(blank, (), None, []))
        scene = Scene(assemblies, Origin("its model"), fit=False)
        state = State(scene.model, 1 / self._recording.fps)
        return CompiledPiece(
            scene, state, tuple(state_array(state, array).size for array in _ARRAYS)
        )
