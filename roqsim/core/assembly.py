"""Building a plan: its components are instantiated, and each edits its owner's model."""

import copy
import logging
import math
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, get_origin

import mujoco

from roqsim.core.catalog import EntityInfo
from roqsim.core.component import AnyComponent, Component, ProducerConfig
from roqsim.core.config import as_ros_name
from roqsim.core.endpoints import Action, Endpoint, Input, Port, Service
from roqsim.core.names import Names
from roqsim.core.plan import ComponentPlan, EntityPlan
from roqsim.core.scope import Scope
from roqsim.errors import InputError, NotFoundError, Origin, Problem
from roqsim.errors.refusals import ModelError
from roqsim.optics.visibility import match_material, match_materials
from roqsim.physics import options, snapshot

SIZES = (*filter(None, snapshot.ARRAYS.values()), "ngeom", "nactuator", "nsensor")
# The elements of a spec that have a state or refer to other elements.
_ACTIVE = "joints", "actuators", "sensors", "equalities", "tendons", "flexes", "plugins", "pairs"
_RESERVED_TOPICS = ("/clock", "/diagnostics", "/rosout", "/parameter_events")

_log = logging.getLogger("roqsim")


@dataclass(eq=False)
class Part:
    """A running component. Its address is `entity.label`, or the label if it has no entity."""

    address: str
    plan: ComponentPlan
    component: AnyComponent
    entity: EntityPlan | None
    ports: list[Port] = field(default_factory=list)
    opened: bool = False

    def open_ports(self) -> None:
        """Ask the component for its endpoints and give each its topic."""
        self.opened = True
        config = self.plan.config
        routing = config if isinstance(config, ProducerConfig) else ProducerConfig()
        namespace = routing.namespace
        if namespace is None:
            namespace = self.entity.namespace if self.entity else ""
        owner = self.entity.name if self.entity else None
        endpoints = _endpoints(self.component)
        if _control_has_no_rate(self.component):
            _log.warning("%s has no `control_rate_hz`, so its `control` never runs", self.address)
        for name in routing.topics:
            if name not in endpoints:
                raise NotFoundError("endpoint", name, endpoints)
        topics = {name: as_ros_name(e.topic) for name, e in endpoints.items()} | routing.topics
        self.ports = [
            Port(endpoint, self.address, owner, namespace, topics[name])
            for name, endpoint in endpoints.items()
        ]
        for port in self.ports:
            if port.full_topic in _RESERVED_TOPICS:
                raise InputError(
                    f"the simulator itself publishes {port.full_topic}; choose another topic"
                )


def _endpoints(component: AnyComponent) -> dict[str, Endpoint]:
    """By name. Raises InputError for a mistake in their declarations."""
    given: object = component.endpoints()
    if not isinstance(given, Iterable):
        raise InputError("`endpoints` must `yield` each endpoint")
    endpoints: dict[str, Endpoint] = {}
    for endpoint in given:
        if not isinstance(endpoint, Endpoint):
            raise InputError(f"`endpoints` yielded a {type(endpoint).__name__}, not an endpoint")
        name, kind, rate = endpoint.name, endpoint.kind, getattr(endpoint, "rate_hz", None)
        if name in endpoints:
            raise InputError(f"two endpoints have the name {name!r}")
        if not isinstance(get_origin(kind) or kind, type):
            raise InputError(f"the `kind` of {name!r} must be a class, not {kind!r}")
        may_lack_rate = not isinstance(endpoint, Action)
        if not (
            may_lack_rate if rate is None else isinstance(rate, Real) and 0 < float(rate) < math.inf
        ):
            raise InputError(f"the `rate_hz` of {name!r} must be a positive number, not {rate!r}")
        endpoints[name] = _service_if_bool(endpoint)
    return endpoints


def _control_has_no_rate(component: AnyComponent) -> bool:
    """A rate that is set to None on purpose counts as stated."""
    kind = type(component)
    holders = (component, *kind.__mro__[: kind.__mro__.index(Component)])
    stated = any("control_rate_hz" in vars(holder) for holder in holders)
    return kind.control is not Component.control and not stated


def _service_if_bool(endpoint: Endpoint) -> Endpoint:
    """An input of `bool` is offered as a service, so that its caller gets an answer."""
    if type(endpoint) is Input and endpoint.kind is bool:
        return Service(endpoint.name, bool, endpoint.topic, endpoint.write)
    return endpoint


class Assembly:
    """A model with the components that belong to it: one entity, or the static scene.

    Errors are added to `problems` and building continues, so that one pass finds all of them.
    `built` is the spec as the components left it, and `spec` also has any later edits of geoms.
    `manager` starts as the entity's. `paused` has the memories of parts that may come back.
    """

    def __init__(
        self,
        spec: mujoco.MjSpec,
        components: Iterable[ComponentPlan],
        entity: EntityPlan | None,
        problems: list[Problem],
    ) -> None:
        self.entity = entity
        self.info = entity.info if entity else EntityInfo()
        self.tag = 0
        self.spec = self.built = spec.copy()
        self.parts: list[Part] = []
        self.sizes: dict[str, int] = {}
        self.counted = False
        self.unreported_options: dict[str, Any] = {}
        self.manager = entity.manager if entity else None
        self.paused: dict[str, tuple[ComponentPlan, Sequence[float | str]]] = {}
        self.parts += self._new_parts(components, [self.spec], problems)

    def _new_parts(
        self, plans: Iterable[ComponentPlan], specs: list[mujoco.MjSpec], problems: list[Problem]
    ) -> list[Part]:
        entity, parts = self.entity, []
        with ExitStack() as undo:
            for plan in plans:
                address = f"{entity.name}.{plan.label}" if entity else plan.label
                try:
                    with ExitStack() as own:
                        component: AnyComponent = plan.factory(plan.config, plan.label)
                        own.callback(component.close)
                        for spec in specs:
                            component.build(spec)
                        undo.enter_context(own.pop_all())
                except InputError as error:
                    problems.append(plan.problem("build", address, error))
                else:
                    parts.append(Part(address, plan, component, entity))
            undo.pop_all()
        return parts

    def with_components(
        self, plans: Sequence[ComponentPlan], problems: list[Problem]
    ) -> "Assembly":
        """A copy that keeps the parts whose plans are among `plans`, and gets new ones for the rest.

        The new parts build on the present model, so they may add actuators but must remove nothing.
        """
        other = copy.copy(self)
        other.built = self.built.copy()
        other.spec = other.built if self.spec is self.built else self.spec.copy()
        specs = [other.built] if other.spec is other.built else [other.built, other.spec]
        kept = {id(part.plan): part for part in self.parts}
        added = self._new_parts([p for p in plans if id(p) not in kept], specs, problems)
        kept |= {id(part.plan): part for part in added}
        other.parts = [kept[id(plan)] for plan in plans if id(plan) in kept]
        return other

    def close(self) -> None:
        close_parts(self.parts)

    @property
    def root_name(self) -> str:
        """The name in the scene of an entity's root body."""
        assert self.entity
        return f"{self.entity.name}/{self.spec.worldbody.first_body().name}"

    def count(self) -> bool:
        """In place of `measure`, count the elements of a static model that is nothing but shapes.

        Returns whether it is one. Its errors then show only when the scene is compiled.
        """
        spec, compiler = self.spec, self.spec.compiler
        if not self.entity or self.entity.motion != "static" or self.parts:
            return False
        if compiler.fusestatic or compiler.discardvisual or any(getattr(spec, k) for k in _ACTIVE):
            return False
        geoms = spec.geoms
        for geom in geoms if spec.materials else ():
            match_material(spec, geom)
        counts = {"nbody": len(spec.bodies) - 1, "nmocap": 1, "ngeom": len(geoms)}
        self.sizes, self.counted = dict.fromkeys(SIZES, 0) | counts, True
        self.unreported_options = options.stated(spec)
        return True

    def measure(self, origin: Origin, problems: list[Problem]) -> bool:
        """Compile this model alone, so that an error names it and the size of its state is known."""
        self.counted = False
        try:  # A compiled spec keeps its decoded files, which every copy of it would then repeat.
            model = (self.spec.copy() if self.spec.assets else self.spec).compile()
        except ValueError as error:
            name = self.entity.name if self.entity else "the scene"
            message = compiler_message(error)
            cause = ModelError(message) if self.entity else None
            problems.append(Problem("build", origin, f"{name}: {message}", cause))
            return False
        match_materials(self.spec, model)
        self.sizes = {size: getattr(model, size) for size in SIZES}
        if self.entity:
            self.sizes["nbody"] -= 1  # The world body is the scene's.
            self.unreported_options = options.stated(self.spec)
        return True


def close_parts(parts: Iterable[Part]) -> None:
    """Close all of them, even if one fails."""
    with ExitStack() as closing:
        for part in parts:
            closing.callback(part.component.close)


def compiled(spec: mujoco.MjSpec) -> mujoco.MjModel:
    try:
        return spec.copy().compile()
    except ValueError as error:
        raise ModelError(compiler_message(error)) from None


def scope_of(spec: mujoco.MjSpec) -> Scope:
    """For look-ups in a model that is not in a scene yet."""
    return Scope(Names(compiled(spec), {}), None, "", 0)


def compiler_message(error: Exception) -> str:
    """MuJoCo's error message on one line."""
    return "; ".join(filter(None, str(error).removeprefix("Error: ").splitlines()))
