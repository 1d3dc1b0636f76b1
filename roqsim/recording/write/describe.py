"""Describing a running scene in the documents from which a reader rebuilds it."""

import math
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence

import mujoco

from roqsim.components import built_in
from roqsim.core.assembly import Assembly, Part
from roqsim.core.memory import HasMemory, HasTrace, memory_kinds
from roqsim.core.plan import EntityPlan
from roqsim.core.schedule import period
from roqsim.core.simulation import Simulation
from roqsim.physics import snapshot
from roqsim.recording.format import mjcf_text, patches
from roqsim.recording.format.documents import (
    ComponentDocument,
    EntityDocument,
    PieceDocument,
    SceneDocument,
)
from roqsim.recording.write.actuators import actuator_table
from roqsim.recording.write.message_sampler import stored_components
from roqsim.recording.write.metadata import overrides_of, target_of
from roqsim.world.loader import World


def components_with_memory(simulation: Simulation) -> dict[str, HasMemory]:
    return {
        part.address: part.component
        for part in simulation.scene.parts
        if isinstance(part.component, HasMemory) and built_in.name_of(part.component)
    }


class Describer:
    """Hands each member to `emit` once, however many generations share it."""

    def __init__(self, emit: Callable[[str, bytes], None]) -> None:
        self._emit = emit
        self._world: World | None = None
        self._emitted: set[str] = set()
        self._pieces: weakref.WeakKeyDictionary[Assembly, tuple[mujoco.MjSpec, str]]
        self._pieces = weakref.WeakKeyDictionary()

    def scene(
        self,
        world: World,
        simulation: Simulation,
        every: int,
        *,
        watched: bool = False,
        traced: bool = False,
    ) -> SceneDocument:
        scene, model = simulation.scene, simulation.state.model
        layout = snapshot.layout(model) | {"camera": 6 * watched}
        components = components_with_memory(simulation)
        if traces := dict(_traces(components, simulation, every)) if traced else {}:
            layout["traces"] = sum(count * length for count, length in traces.values())
        if world is not self._world:
            self._target = target_of(world)
            self._world = world
        return SceneDocument(
            target=self._target,
            overrides=overrides_of(world),
            traces=traces,
            world=world.listing.name,
            seed=simulation.plan.seed,
            timestep=simulation.timestep.as_integer_ratio(),
            capture_every_steps=every,
            view=world.settings.view.model_dump(mode="json", exclude_defaults=True),
            ros=world.bridge.model_dump(mode="json", exclude_defaults=True),
            pieces=self._pieces_of(scene.assemblies),
            tags=[assembly.tag for assembly in scene.assemblies],
            fitted=True,
            shared_assets=True,
            merged_geoms=scene.merged_geoms,
            patches=patches.differences(scene.model, model),
            layout=layout,
            memory={address: memory_kinds(part) for address, part in components.items()},
            stored=stored_components(simulation),
        )

    def keep_new(self, simulation: Simulation) -> None:
        """Store the files of entities that are new to the scene, in case the files are deleted soon."""
        self._pieces_of([a for a in simulation.scene.assemblies if a not in self._pieces])

    def _pieces_of(self, assemblies: Sequence[Assembly]) -> list[str]:
        texts: dict[Hashable, tuple[str, dict[str, bytes]]] = {}

        def to_text(assembly: Assembly) -> tuple[str, dict[str, bytes]]:
            """Copies of a static model share one text, since writing it decodes every asset."""
            key: Hashable = assembly
            if assembly.counted and assembly.spec.assets:
                key = mjcf_text.fingerprint(assembly.spec)
            if key not in texts:
                texts[key] = mjcf_text.to_text(assembly.spec)
            return texts[key]

        return [self._piece(assembly, to_text) for assembly in assemblies]

    def _piece(
        self, assembly: Assembly, to_text: Callable[[Assembly], tuple[str, dict[str, bytes]]]
    ) -> str:
        known = self._pieces.get(assembly)
        if known is None or known[0] is not assembly.spec:
            text, assets = to_text(assembly)
            piece = PieceDocument(
                entity=self._entity(assembly.entity) if assembly.entity else None,
                mjcf=self._keep(text.encode(), ".xml"),
                assets=[self._store(name, content) for name, content in assets.items()],
                components=[_component(part) for part in assembly.parts],
                actuators=actuator_table(assembly),
            )
            known = assembly.spec, self._keep(piece.model_dump_json().encode(), ".json")
            self._pieces[assembly] = known
        return known[1]

    def _entity(self, entity: EntityPlan) -> EntityDocument:
        return EntityDocument(
            name=entity.name,
            model=entity.model_name,
            kind=entity.kind,
            motion=entity.motion,
            position=entity.pose.position,
            orientation=entity.pose.orientation,
            namespace=entity.namespace,
            prefix=entity.prefix,
            links=list(entity.links),
            info=entity.info,
            urdf=self._keep(entity.urdf.encode(), ".urdf") if entity.urdf else None,
        )

    def _keep(self, content: bytes, suffix: str) -> str:
        return self._store(mjcf_text.content_name(content, suffix), content)

    def _store(self, file: str, content: bytes) -> str:
        name = f"asset/{file}"
        if name not in self._emitted:
            self._emit(name, content)
            self._emitted.add(name)
        return name


def _traces(
    components: dict[str, HasMemory], simulation: Simulation, every: int
) -> Iterator[tuple[str, tuple[int, int]]]:
    """The size of each trace, which holds every tick between two samples, unless they are too many."""
    for address, component in components.items():
        if isinstance(component, HasTrace):
            ticks = every / period(component.control_rate_hz, simulation.timestep)
            count = int(ticks) - 1 if ticks.denominator == 1 else math.ceil(ticks)
            if 0 < count <= len(component.earlier):
                yield address, (count, len(component.earlier[0]))


def _type(part: Part) -> str:
    factory = type(part.component)
    return built_in.name_of(part.component) or f"{factory.__module__}:{factory.__qualname__}"


def _component(part: Part) -> ComponentDocument:
    config = part.plan.config.model_dump(mode="json", fallback=repr)
    return ComponentDocument(label=part.plan.label, type=_type(part), config=config)
