"""One compiled arrangement of entities. A change makes a new scene and leaves this one alone."""

import logging
from collections.abc import Iterator, Sequence
from types import MappingProxyType

import mujoco
import numpy as np

from roqsim.core.assembly import SIZES, Assembly, Part, compiler_message
from roqsim.core.commands import Body
from roqsim.core.composing import Composer, attached
from roqsim.core.endpoints import Input, Port
from roqsim.core.names import Names, unique
from roqsim.core.plan import EntityPlan, NameReference
from roqsim.core.scope import Scope
from roqsim.errors import InputError, NotFoundError, Origin, Problem, WorldError
from roqsim.errors.refusals import InvalidNamespaceError
from roqsim.geometry import Twist
from roqsim.messages.declaration import message_type
from roqsim.physics import fitting, merging, options, static_geoms
from roqsim.physics.snapshot import ARRAYS
from roqsim.physics.state import Frame, State

# Part of the time to compose a scene grows with the square of this.
MAX_ENTITIES = 2000

# Each MjData has an arena for contacts and constraints. By default it takes 40 bytes times the square
# of the degrees of freedom, as if every matrix were dense: 6 GiB for 2,000 free bodies. From this
# many on, the fixed size is the smaller.
MANY_DOFS = 3000
ARENA = 512 * 2**20
# The broad phase takes 4 bytes times the square of the bodies, which the default does not allow for.
_MANY_BODIES = 1000

_log = logging.getLogger("roqsim")


class Scene:
    """The static scene, with each entity attached under the prefix `name/`.

    It is composed afresh for every change, so nothing of a deleted entity remains. MuJoCo numbers
    elements in the order of attachment, which makes each assembly's state one slice of each array.
    """

    def __init__(
        self,
        assemblies: Sequence[Assembly],
        origin: Origin,
        *,
        fit: bool = True,
        composer: Composer | None = None,
        merged_geoms: int | None = None,
        share_assets: bool = True,
    ) -> None:
        """Without `fit`, the compiled numbers are left as MuJoCo gives them.

        A `composer` that has made earlier scenes makes this one faster. `merged_geoms` is for
        assemblies that are not measured: it is that attribute of the scene that they were in.
        """
        self.assemblies = tuple(assemblies)
        self._share_assets = share_assets
        self._by_name = {a.entity.name: a for a in assemblies if a.entity}
        self.entities = {a.entity.name: a.entity for a in assemblies if a.entity}
        self.tags = MappingProxyType({name: a.tag for name, a in self._by_name.items()})
        self.merged_geoms = _merged_geoms(assemblies) if merged_geoms is None else merged_geoms
        try:
            if len(self.entities) > MAX_ENTITIES:
                raise ValueError(f"a world holds at most {MAX_ENTITIES} entities")
            spec = self.compose(composer)
            if self.merged_geoms and static_geoms.can_sleep(spec):
                static = (a for a in assemblies if a.entity and a.entity.motion == "static")
                merging.prepare(spec, [a.root_name for a in static], self.merged_geoms)
            self.model = spec.compile()
        except ValueError as error:
            raise WorldError(Problem("build", origin, compiler_message(error))) from None
        except RuntimeError as error:
            if "unknown exception" not in str(error):  # The bindings' word for std::bad_alloc.
                raise
            raise MemoryError from None
        if fit:
            fitting.fit_model(self.model)
        self.names = Names(self.model, {e.name: e.prefix for e in self.entities.values()})
        self.ports: dict[str, Port] = {}
        self._report_options()

    def _report_options(self) -> None:
        """Warn, once for each new model, of physics options that the world overrules."""
        lost = {}
        for assembly in self._by_name.values():
            wanted, assembly.unreported_options = assembly.unreported_options, {}
            if assembly.entity and (names := options.overruled(wanted, self.model.opt)):
                lost[assembly.entity.model_name] = ", ".join(names)
        for model, listed in lost.items():
            _log.warning(
                "%s: the world's physics options apply, and not the model's own: %s", model, listed
            )

    def compose(self, composer: Composer | None = None) -> mujoco.MjSpec:
        """A spec of the whole scene, for the caller to keep."""
        compose = composer.compose if composer else attached
        spec = compose(self.assemblies, share=self._share_assets)
        # A recording's assemblies are not measured, and its scene is never stepped.
        dofs = sum(assembly.sizes.get("nv", 0) for assembly in self.assemblies)
        bodies = sum(assembly.sizes.get("nbody", 1) for assembly in self.assemblies)
        if (dofs >= MANY_DOFS or bodies >= _MANY_BODIES) and (spec.memory, spec.nstack) == (-1, -1):
            spec.memory = ARENA
        fitting.fit_integrator(spec)
        if self.assemblies[0].sizes.get("ngeom", 0) >= static_geoms.MANY:
            static_geoms.place_once(spec)
        return spec

    @property
    def parts(self) -> Iterator[Part]:
        return (part for assembly in self.assemblies for part in assembly.parts)

    def bind(self, seed: int, *, replay: bool = False) -> list[Problem]:
        """Bind every component to this scene, and open the ports of those that are new."""
        problems = []
        for assembly in self.assemblies:
            for part in assembly.parts:
                try:
                    part.component.bind(Scope(self.names, part.entity, part.address, seed, replay))
                    if not part.opened:
                        part.open_ports()
                except InputError as error:
                    problems.append(part.plan.problem("configure", part.address, error))
        self.ports = {port.key: port for part in self.parts for port in part.ports}
        self._short_names: dict[str, list[str]] = {}
        for key, port in self.ports.items():
            name = port.endpoint.name
            for short in (name, f"{port.entity or port.component}/{name}"):
                self._short_names.setdefault(short, []).append(key)
        return problems + list(self._topic_clashes())

    def _topic_clashes(self) -> Iterator[Problem]:
        publishers: dict[str, Port] = {}
        for part in self.parts:
            for port in part.ports:
                first = publishers.setdefault(port.full_topic, port)
                kind = port.endpoint.kind
                shared = message_type(kind).shared or isinstance(port.endpoint, Input)
                if first is not port and not (shared and kind is first.endpoint.kind):
                    text = (
                        f"{port.key} and {first.key} both use the topic {port.full_topic}; "
                        "give one of them a `namespace` or `topics`"
                    )
                    cause = InvalidNamespaceError(text) if first.entity != port.entity else None
                    yield Problem("configure", part.plan.origin, text, cause)
                    break

    def unconfirmed(self, references: Sequence[NameReference]) -> Iterator[Problem]:
        endpoints = {port.endpoint.name for port in self.ports.values()}
        for kind, name, key, origin in references:
            try:
                if kind == "frame":
                    self.frame(name)
                elif name not in endpoints:
                    raise NotFoundError(kind, name, endpoints)
            except InputError as error:
                yield Problem("configure", origin, f"{key}: {error}")

    def carry_over(self, old_scene: "Scene", old: State, new: State) -> None:
        """Copy the state of every assembly that both scenes have."""
        new.step, new.data.time = old.step, old.data.time
        for source, target in self._shared_slices(old_scene):
            for array, size in ARRAYS.items():
                if size:
                    getattr(new.data, array)[target[size]] = getattr(old.data, array)[source[size]]
            new.mocap_twist[target["nmocap"]] = old.mocap_twist[source["nmocap"]]
            _copy_histories(old, source, new, target)
        new.corrected_until = max(
            new.corrected_until, 0 if old.contacts.always else old.corrected_until
        )
        # These are not ordered by assembly, so they carry over only while their layout holds.
        for array in ("plastic", "userdata"):
            if getattr(new.data, array).shape == getattr(old.data, array).shape:
                getattr(new.data, array)[:] = getattr(old.data, array)
        for part in self.parts:
            if adjustment := old.adjustments.get(part.component):
                new.adjust(part.component, adjustment)
            if listener := old.jump_listeners.get(part.component):
                new.jump_listeners[part.component] = listener
            if task := old.step_tasks.get(part.component):
                new.step_tasks[part.component] = task
        new.changed()

    def _shared_slices(self, old: "Scene") -> list[tuple[dict[str, slice], dict[str, slice]]]:
        """Where the state of the assemblies that both have is in `old`, and where it is here."""
        if self.assemblies[: len(old.assemblies)] == old.assemblies:
            whole = {size: slice(0, getattr(old.model, size)) for size in SIZES}
            return [(whole, whole)]
        sources = old._slices()
        shared = [(sources[tag], new) for tag, new in self._slices().items() if tag in sources]
        for source, target in shared:  # New components may have added elements after the old ones.
            for size, rows in source.items():
                target[size] = slice(start := target[size].start, start + rows.stop - rows.start)
        return shared

    def _slices(self) -> dict[int, dict[str, slice]]:
        """By the tag of each assembly."""
        ends = dict.fromkeys(SIZES, 0)
        slices = {}
        for assembly in self.assemblies:
            starts, ends = ends, {size: end + assembly.sizes[size] for size, end in ends.items()}
            slices[assembly.tag] = {size: slice(starts[size], ends[size]) for size in ends}
        return slices

    def entity(self, name: str) -> EntityPlan:
        if name not in self.entities:
            raise NotFoundError("entity", name, self.entities)
        return self.entities[name]

    def assembly(self, name: str) -> Assembly:
        return self._by_name[self.entity(name).name]

    def frame(self, name: str) -> Frame:
        """An entity's root body, or a body or site as `entity/name` or by a unique bare name."""
        if name in self.entities:
            return Frame(min(self.names.owned("body", name).values()))
        try:
            return self.names.frame(name)
        except NotFoundError:
            links = [*self.names.all("body"), *self.names.all("site")] if "/" in name else []
            raise NotFoundError("entity or link", name, [*self.entities, *links]) from None

    def link(self, entity: str, frame_id: str) -> Frame:
        """The link that a frame id of an entity's messages names, with or without a prefix."""
        while "/" in frame_id and not any(
            frame_id in self.names.owned(kind, entity) for kind in ("body", "site")
        ):
            frame_id = frame_id.partition("/")[2]
        return self.frame(f"{entity}/{frame_id}")

    def body(self, body: Body) -> int:
        """The id of a body."""
        assembly = self.assembly(body.entity) if body.entity else self.assemblies[0]
        if not 0 <= body.number < assembly.sizes["nbody"]:
            raise InputError(f"{body.entity or 'the scene'} has no body {body.number}")
        return body.number + (self.frame(body.entity).body if body.entity else 0)

    def velocity_inputs(self) -> list[Port]:
        """The `cmd_vel` inputs of the mobile bases."""
        inputs = (port for port in self.ports.values() if isinstance(port.endpoint, Input))
        return [port for port in inputs if port.endpoint.kind is Twist]

    def port(self, name: str) -> Port:
        """A port as `entity.component/endpoint`, or `entity/endpoint` or `endpoint` if unique."""
        if name in self.ports:
            return self.ports[name]
        known = (short for short in self._short_names if "/" in short)
        return self.ports[unique("endpoint", name, self._short_names.get(name, ()), known)]


def _merged_geoms(assemblies: Sequence[Assembly]) -> int:
    """The number of geoms on static entities without joints, or 0 if merging them would not pay."""
    static = [
        assembly.sizes
        for assembly in assemblies
        if assembly.entity and assembly.entity.motion == "static" and assembly.sizes.get("nv") == 0
    ]
    geoms, bodies = (sum(sizes[size] for sizes in static) for size in ("ngeom", "nbody"))
    pays = geoms + merging.GEOMS_PER_BODY * bodies >= static_geoms.MANY
    return geoms if pays and geoms <= merging.MAX_GEOMS else 0


def _copy_histories(
    old: State, source: dict[str, slice], new: State, target: dict[str, slice]
) -> None:
    """The buffers of an assembly's delayed actuators and sensors."""
    if not old.model.nhistory:
        return
    starts = np.concatenate((old.model.actuator_historyadr, old.model.sensor_historyadr))
    bounds = np.append(np.sort(starts[starts >= 0]), old.model.nhistory)
    for kind in ("actuator", "sensor"):
        before = getattr(old.model, f"{kind}_historyadr")[source[f"n{kind}"]]
        after = getattr(new.model, f"{kind}_historyadr")[target[f"n{kind}"]]
        for start, moved in zip(before[before >= 0], after[after >= 0], strict=True):
            end = bounds[bounds.searchsorted(start, side="right")]
            new.data.history[moved : moved + end - start] = old.data.history[start:end]
