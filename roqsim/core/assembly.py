"""Building a plan: its components are instantiated, and each edits its owner's model."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import mujoco

from roqsim.core.catalog import EntityInfo
from roqsim.core.component import AnyComponent, ProducerConfig
from roqsim.core.config import as_ros_name
from roqsim.core.endpoints import Endpoint, Input, Port, Service
from roqsim.core.plan import ComponentPlan, EntityPlan
from roqsim.errors import InputError, NotFoundError, Origin, Problem
from roqsim.errors.refusals import ModelError
from roqsim.optics.visibility import match_materials
from roqsim.physics import options, snapshot

SIZES = (*filter(None, snapshot.ARRAYS.values()), "ngeom", "nactuator", "nsensor")
_RESERVED_TOPICS = ("/clock", "/diagnostics", "/rosout", "/parameter_events")


@dataclass(eq=False)
class Part:
    """A running component. Its address is `entity.label`, or the label if it has no entity."""

    address: str
    plan: ComponentPlan
    component: AnyComponent
    entity: EntityPlan | None
    ports: list[Port] = field(default_factory=list)

    def open_ports(self) -> None:
        """Ask the component for its endpoints and give each its topic."""
        config = self.plan.config
        routing = config if isinstance(config, ProducerConfig) else ProducerConfig()
        namespace = routing.namespace
        if namespace is None:
            namespace = self.entity.namespace if self.entity else ""
        owner = self.entity.name if self.entity else None
        endpoints = {e.name: _service_if_bool(e) for e in self.component.endpoints()}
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


def _service_if_bool(endpoint: Endpoint) -> Endpoint:
    """An input of `bool` is offered as a service, so that its caller gets an answer."""
    if type(endpoint) is Input and endpoint.kind is bool:
        return Service(endpoint.name, bool, endpoint.topic, endpoint.write)
    return endpoint


class Assembly:
    """A model with the components that belong to it: one entity, or the static scene.

    Errors are added to `problems` and building continues, so that one pass finds all of them.
    `built` is the spec as the components left it, and `spec` also has any later edits of geoms.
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
        self.unreported_options: dict[str, Any] = {}
        with ExitStack() as held:
            for plan in components:
                address = f"{entity.name}.{plan.label}" if entity else plan.label
                try:
                    component: AnyComponent = plan.factory(plan.config, plan.label)
                    held.callback(component.close)
                    component.build(self.spec)
                except InputError as error:
                    problems.append(plan.problem("build", address, error))
                else:
                    self.parts.append(Part(address, plan, component, entity))
            self.close = held.pop_all().close

    @property
    def root_name(self) -> str:
        """The name in the scene of an entity's root body."""
        assert self.entity
        return f"{self.entity.name}/{self.spec.worldbody.first_body().name}"

    def measure(self, origin: Origin, problems: list[Problem]) -> bool:
        """Compile this model alone, so that an error names it and the size of its state is known."""
        try:
            model = self.spec.compile()
        except ValueError as error:
            name = self.entity.name if self.entity else "the scene"
            problems.append(Problem("build", origin, f"{name}: {compiler_message(error)}"))
            return False
        match_materials(self.spec, model)
        self.sizes = {size: getattr(model, size) for size in SIZES}
        if self.entity:
            self.sizes["nbody"] -= 1  # The world body is the scene's.
            self.unreported_options = options.stated(self.spec)
        return True


def compiled(spec: mujoco.MjSpec) -> mujoco.MjModel:
    try:
        return spec.copy().compile()
    except ValueError as error:
        raise ModelError(compiler_message(error)) from None


def compiler_message(error: Exception) -> str:
    """MuJoCo's error message on one line."""
    return "; ".join(filter(None, str(error).removeprefix("Error: ").splitlines()))
