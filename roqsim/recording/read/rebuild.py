"""Rebuilding a scene from a recording's documents. Only built-in components are instantiated."""

import copy
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import mujoco
import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from roqsim.components import built_in
from roqsim.core.assembly import Assembly, Part, compiler_message
from roqsim.core.component import AnyComponent
from roqsim.core.composing import Composer
from roqsim.core.memory import HasMemory, HasTrace, memory_kinds
from roqsim.core.plan import ComponentPlan, EntityPlan, FrameEdge
from roqsim.core.scene import Scene
from roqsim.errors import InputError, Origin, RecordingError
from roqsim.geometry import Pose
from roqsim.physics import snapshot
from roqsim.physics.state import State
from roqsim.recording.format import mjcf_text, patches, upgrade
from roqsim.recording.format.documents import (
    ComponentDocument,
    EntityDocument,
    PieceDocument,
    SceneDocument,
    read_document,
)
from roqsim.recording.format.store import Store
from roqsim.recording.read.stored_outputs import Lookup, StoredComponent

# The solver's internal arrays, which another MuJoCo version may lay out differently.
_DISPENSABLE = ("history", "qacc_warmstart", "plugin_state", "plastic")
_BUILD_ERRORS = (InputError, ValueError, IndexError, TypeError, OverflowError, mujoco.FatalError)


@dataclass(frozen=True)
class Piece:
    document: PieceDocument
    spec: mujoco.MjSpec
    entity: EntityPlan | None

    @cached_property
    def bare(self) -> Assembly:
        """The piece without components. Generations share its spec, so a `Composer` can reuse it."""
        return Assembly(self.spec, (), self.entity, [])


def read_piece(store: Store, name: str, read_asset: Callable[[str], bytes] | None = None) -> Piece:
    """With a `read_asset` that remembers, the copies of a model share their files."""
    read = read_asset or store.read
    document = read_document(store, name, PieceDocument)
    try:
        assets = {asset.removeprefix("asset/"): read(asset) for asset in set(document.assets)}
        spec = mjcf_text.from_text(store.read(document.mjcf), assets)
    except ValueError as error:
        raise _unbuildable(store, error) from None
    except MemoryError:
        raise store.oversized("its world does not fit in memory") from None
    entity = _entity(store, document.entity, spec) if document.entity else None
    return Piece(document, spec, entity)


def _entity(store: Store, entity: EntityDocument, spec: mujoco.MjSpec) -> EntityPlan:
    return EntityPlan(
        entity.name,
        entity.model,
        entity.kind,
        entity.motion,
        spec,
        Pose(entity.position, entity.orientation),
        Origin(str(store.path)),
        namespace=entity.namespace,
        prefix=entity.prefix,
        links=tuple(FrameEdge(*link) for link in entity.links),
        urdf=store.read(entity.urdf).decode(errors="replace") if entity.urdf else "",
        info=entity.info,
    )


def _unbuildable(store: Store, error: Exception) -> RecordingError:
    return RecordingError(f"{store.path}: its world cannot be rebuilt: {compiler_message(error)}")


class RebuiltScene:
    """One generation, rebuilt. `refused` says, by address, why a component cannot be re-run."""

    def __init__(
        self,
        store: Store,
        document: SceneDocument,
        pieces: list[Piece],
        composer: Composer | None = None,
    ) -> None:
        self.document = document
        self.pieces = pieces
        self.timestep = Fraction(*document.timestep)
        self.refused: dict[str, str] = {}
        self._store = store
        self._lookup: Lookup
        self._columns = document.columns()
        try:
            assemblies = list(map(self._assembly, pieces))
            for assembly, tag in zip(assemblies, document.tags, strict=True):
                assembly.tag = tag
            self.scene = Scene(
                assemblies,
                Origin("its model"),
                fit=document.fitted,
                composer=composer,
                merged_geoms=document.merged_geoms,
                share_assets=document.shared_assets,
            )
            self.model = patches.patched(self.scene.model, document.patches)
            self._arrays = list(self._fitting(blank := State(self.model, self.timestep)))
        except _BUILD_ERRORS as error:
            raise _unbuildable(store, error) from None
        except MemoryError:
            raise store.oversized("its world does not fit in memory") from None
        for problem in self.scene.bind(document.seed, replay=True):
            address, _, reason = problem.message.partition(": ")
            self.refused[address] = reason
        for part in self.scene.parts:
            if part.ports and (camera := part.component.describe().optics) and camera.supply:
                self.refused[part.address] = "a client drew its pictures, which are not recorded"
        self._with_memory = [
            (part.component, self._columns[f"memory/{part.address}"], document.memory[part.address])
            for part in self.scene.parts
            if isinstance(part.component, HasMemory) and part.address in document.memory
        ]
        self._check_memory(blank)

    def _check_memory(self, state: State) -> None:
        """Check that each component, once it is reset, has a memory of the form that was recorded."""
        document = self.document
        traced = sum(count * length for count, length in document.traces.values())
        if traced != document.layout.get("traces", 0):
            raise self._store.damaged("its traces do not fit its layout")
        known = {part.address for part in self.scene.parts}.union(self.refused)
        if unknown := document.memory.keys() - known:
            raise self._store.damaged(f"it has a memory of {min(unknown)}, which is no component")
        for part in self.scene.parts:
            component, kinds = part.component, document.memory.get(part.address)
            if (
                kinds is None
                or part.address in self.refused
                or not isinstance(component, HasMemory)
            ):
                continue
            component.reset(state)
            fits = kinds == memory_kinds(component)
            if trace := document.traces.get(part.address):
                fits &= isinstance(component, HasTrace) and trace[1] == len(component.earlier[0])
            if not fits:
                raise self._store.damaged(f"the memory of {part.address} does not fit it")

    def trace(self, row: NDArray[np.float64], address: str) -> list[list[float]]:
        start = self._columns.get("traces", slice(0, 0)).start
        for traced, (count, length) in self.document.traces.items():
            if traced == address and address in self.document.memory:
                earlier = row[start : start + count * length].reshape(count, length)
                return [
                    *earlier.tolist(),
                    row[self._columns[f"memory/{address}"]][:length].tolist(),
                ]
            start += count * length
        return []

    @cached_property
    def spans(self) -> dict[int, tuple[slice, slice]]:
        """Each piece's share of the positions and of the velocities, by its tag."""
        model, scene = self.model, self.scene
        bodies = [0, *(scene.frame(name).body for name in scene.entities), model.nbody]
        joints = np.searchsorted(model.jnt_bodyid, bodies)
        positions = np.append(model.jnt_qposadr, model.nq)[joints].tolist()
        velocities = np.append(model.jnt_dofadr, model.nv)[joints].tolist()
        return {
            assembly.tag: (slice(*positions[n : n + 2]), slice(*velocities[n : n + 2]))
            for n, assembly in enumerate(scene.assemblies)
        }

    def refusal(self, address: str) -> str:
        return f"{address} cannot be re-run: {self.refused[address]}"

    def _assembly(self, piece: Piece) -> Assembly:
        """The stored model already has what the components add, so they do not `build`."""
        assembly = copy.copy(piece.bare)
        assembly.parts = []
        for stored in piece.document.components:
            address = f"{piece.entity.name}.{stored.label}" if piece.entity else stored.label
            if stored.type in built_in.MODULES:
                component = self._built_in(address, stored, piece)
            else:
                component = self._stored(address, stored)
            if component:
                plan = ComponentPlan(stored.label, type(component), component.config)
                assembly.parts.append(Part(address, plan, component, piece.entity))
        return assembly

    def _built_in(
        self, address: str, stored: ComponentDocument, piece: Piece
    ) -> AnyComponent | None:
        factory, keys = built_in.load(stored.type), upgrade.config(stored, piece.spec)
        try:
            config = factory.config_type.model_validate_json(json.dumps(keys))
        except ValidationError as error:
            self.refused[address] = f"its config is not valid: {error.errors()[0]['msg']}"
            return None
        component = factory(config, stored.label)
        forgotten = address not in self.document.memory and upgrade.needs_memory(stored)
        if forgotten and isinstance(component, HasMemory):
            self.refused[address] = "it depends on its past, which was not recorded"
            return None
        return component

    def _stored(self, address: str, component: ComponentDocument) -> StoredComponent | None:
        """A component with no endpoints needs nothing in its place."""
        if self.document.stored is None:
            if not component.type.startswith("roqsim."):
                self.refused[address] = "it is not built in, and release 0.1.0 stored no outputs"
        elif stored := self.document.stored.get(address):
            return StoredComponent(stored, address, self._store, lambda *at: self._lookup(*at))
        return None

    def _fitting(self, state: State) -> Iterator[tuple[str, slice]]:
        for name in list(snapshot.layout(self.model))[1:]:
            size = self.document.layout.get(name, 0)
            if size == snapshot.state_array(state, name).size:
                if size:
                    yield name, self._columns[name]
            elif name not in _DISPENSABLE:
                raise ValueError(f"the recorded {name} does not fit the model")

    def restore(self, row: NDArray[np.float64], step: int, reuse: State | None) -> State:
        state = reuse if reuse and reuse.model is self.model else self._new_state()
        state.step, state.data.time = step, row[0]
        for name, columns in self._arrays:
            snapshot.state_array(state, name).flat[:] = row[columns]
        state.changed()
        return state

    def _new_state(self) -> State:
        state = State(self.model, self.timestep)
        if not self.document.fitted:
            state.contacts = upgrade.PlainContacts(self.model, state.mocap_twist)
        return state

    def recall(self, row: NDArray[np.float64], messages: Lookup) -> None:
        """Give built-in components the memory that they had at this row, and the others `messages`."""
        self._lookup = messages
        try:
            for component, columns, kinds in self._with_memory:
                values = zip(row[columns].tolist(), kinds, strict=True)
                component.recall([self._text(v) if kind == "t" else v for v, kind in values])
        except (ValueError, OverflowError) as error:
            raise self._store.damaged(f"a component's memory does not fit it: {error}") from None

    def _text(self, number: float) -> str:
        return self._store.read(f"text/{number:.0f}").decode(errors="replace")
