"""A robot's controllers and their states. Each change gives a new manager, or raises InputError."""

import difflib
import logging
import posixpath
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from roqsim.components import built_in
from roqsim.core.config import as_ros_name
from roqsim.core.plan import ComponentPlan
from roqsim.errors import InputError, NotFoundError, Origin, Problem, WorldError, suggest
from roqsim.errors.refusals import UnknownElementError
from roqsim.world.controllers.catalog import TYPES
from roqsim.world.controllers.hardware import Hardware
from roqsim.world.controllers.parameters import Parameters, Section
from roqsim.world.controllers.translation import Request, remappings_in, resolved
from roqsim.world.parsing.nodes import located
from roqsim.world.parsing.validation import require

_UPDATE_RATE = 100.0
_OWN_LABELS = "idle_joints", "joint_states"
# These parameters of a controller concern how the real manager runs it.
_OF_THE_MANAGER = "use_sim_time", "is_async", "thread_priority", "async_parameters.*"
# And these of the manager concern its process.
_OF_THE_PROCESS = (
    *("use_sim_time", "lock_memory", "cpu_affinity", "thread_priority", "handle_exceptions"),
    *("diagnostics.*", "overruns.*"),
)

_log = logging.getLogger("roqsim")


class Setup(NamedTuple):
    """A controller's component while it is active, and while it is not, if it has one then."""

    active: ComponentPlan
    inactive: ComponentPlan | None
    rate: float
    commands: Sequence[str]
    states: Sequence[str]


@dataclass(frozen=True)
class Controller:
    """`sections` and `remappings` are those that a spawner gave it.

    One that is `unasked` was started by the simulator, and gives way to whatever a client asks for.
    """

    name: str
    type: str
    sections: tuple[Section, ...] = ()
    remappings: tuple[str, ...] = ()
    state: Literal["unconfigured", "inactive", "active"] = "unconfigured"
    setup: Setup | None = None
    unasked: bool = False

    @property
    def joints(self) -> set[str]:
        return {each.rpartition("/")[0] for each in self.setup.commands} if self.setup else set()

    @property
    def claimed(self) -> set[str]:
        """The joints that it commands now."""
        return self.joints if self.state == "active" else set()


@dataclass(frozen=True)
class Manager:
    """`sections` are those of the robot's files, and `overrides` the world's, which win over all.

    `namespace` is the entity's, and `files` has the sections of each file by its real path.
    """

    hardware: Hardware
    origin: Origin
    namespace: str
    files: Mapping[str, tuple[Section, ...]]
    overrides: tuple[Section, ...] = ()
    controllers: Mapping[str, Controller] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The start of its services' names, below the entity's namespace."""
        return posixpath.join(self.hardware.control.namespace, self.hardware.control.manager)

    def _parameters(self, node: str, more: Iterable[Section] = ()) -> Parameters:
        own = posixpath.join(self.hardware.control.namespace, node)
        nodes = {f"/{own}", posixpath.join("/", self.namespace, own)}
        sections = [section for each in self.files.values() for section in each]
        return Parameters(node, (*sections, *more, *self.overrides), nodes, self.origin)

    @property
    def parameters(self) -> Parameters:
        """The manager's own."""
        return self._parameters(self.hardware.control.manager)

    @property
    def rate(self) -> float:
        return float(self.parameters.positive("update_rate", default=_UPDATE_RATE))

    def _overridden(self, node: str) -> list[str]:
        own = (section for section in self.overrides if section.nodes == f"/**/{node}")
        return [name for section in own for name in section.values]

    def check(self) -> None:
        """Name those of the manager's own parameters that have no effect. Raises WorldError."""
        own = self.parameters
        own.positive("update_rate", default=_UPDATE_RATE)
        for name in self.declared():
            own.text(f"{name}.type", default="")
            own.names(f"{name}.node_options_args", default=(), unique=False)
        own.ignore(*_OF_THE_PROCESS)
        own.ignore_if(False, "enforce_command_limits")
        own.require_effect(self._overridden(self.hardware.control.manager))
        if own.unread:
            _log.warning(
                "%s: %s: not read: %s", own.origin.file, own.subject, ", ".join(own.unread)
            )

    def declared(self) -> list[str]:
        """The names of the controllers that the files give a type, in their order."""
        stated = self.parameters.values
        names = [name.removesuffix(".type") for name in stated if name.endswith(".type")]
        for section in (section for each in self.files.values() for section in each):
            name = section.nodes.rpartition("/")[2]
            if "type" in section.values and "*" not in name and self._type(name, ())[0]:
                names.append(name)
        return [name for name in dict.fromkeys(names) if "." not in name]

    def _type(self, name: str, sections: Sequence[Section]) -> tuple[str, Origin]:
        for parameters, key in (
            (self.parameters, f"{name}.type"),
            (self._parameters(name, sections), "type"),
        ):
            if kind := parameters.text(key, default=""):
                return kind, parameters.values[key].origin
        return "", self.origin

    def _with(self, *controllers: Controller) -> "Manager":
        return replace(self, controllers={**self.controllers, **{c.name: c for c in controllers}})

    def _loaded(self, name: str) -> Controller:
        if name not in self.controllers:
            raise NotFoundError("loaded controller", name, self.controllers)
        return self.controllers[name]

    def load(
        self,
        name: str,
        kind: str = "",
        sections: Sequence[Section] = (),
        remappings: Sequence[str] = (),
    ) -> "Manager":
        """`kind` is its type, if that is not the one in the files."""
        if name in self.controllers and not self.controllers[name].unasked:
            raise InputError(f"a controller named {name!r} is loaded already")
        if as_ros_name(name) != name or "/" in name or not name:
            raise InputError(f"{name!r} cannot name a controller, since it is no name of a node")
        if name in self.hardware.labels or name in _OWN_LABELS:
            raise InputError(f"{name!r} cannot name a controller, since a component has that name")
        stated, origin = self._type(name, sections)
        if not (kind := kind or stated):
            hint = suggest(name, self.declared())
            raise InputError(f"no file gives a type to a controller named {name!r}{hint}")
        if kind not in TYPES:
            # All types are spelt much alike, so only a very near one can be meant.
            hint = suggest(kind, difflib.get_close_matches(kind, TYPES, cutoff=0.9), most=0)
            message = f"{name}: the simulator has no controller of the type {kind}{hint}"
            raise WorldError(Problem("config", origin, message, UnknownElementError(message)))
        return self._with(Controller(name, kind, tuple(sections), tuple(remappings)))

    def configure(self, name: str) -> "Manager":
        controller = self._loaded(name)
        if controller.state == "active" and not controller.unasked:
            raise InputError(f"{name} is active, so it cannot be configured")
        setup = (controller.unasked and controller.setup) or self._setup(controller)
        return self._with(replace(controller, state="inactive", setup=setup, unasked=False))

    def _setup(self, controller: Controller) -> Setup:
        name, control = controller.name, self.hardware.control
        given = self._parameters(name, controller.sections)
        rate = min(given.positive("update_rate", default=self.rate), self.rate)
        request = Request(name, given, self.hardware, rate)
        ref, keys, topics, commands, states = TYPES[controller.type](request)
        given.ignore(*_OF_THE_MANAGER)
        given.ignore_if(controller.type, "type")
        given.require_effect(self._overridden(name))
        arguments = self.parameters.names(f"{name}.node_options_args", default=(), unique=False)
        if {"-p", "--param", "--params-file"}.intersection(arguments):
            request.warnings.append("only the remappings of its node_options_args are read")
        if unread := given.unread:
            request.warnings.append(f"not read: {', '.join(unread)}")
        for warning in request.warnings:
            _log.warning("%s: %s: %s", given.origin.file, name, warning)
        rules = (*controller.remappings, *remappings_in(arguments), *control.remappings)
        topics = {
            end: resolved(topic, control.namespace, name, rules) for end, topic in topics.items()
        }
        if keys.get("publish_tf") is False:
            del topics["tf"]
        active = _plan(ref, name, keys | {"topics": topics}, given.origin)
        inactive = None
        if "active" in active.factory.config_type.model_fields:
            topics.pop("controller_state", None)
            inactive = _plan(ref, name, keys | {"topics": topics, "active": False}, given.origin)
        return Setup(active, inactive, rate, commands, states)

    def switch(
        self,
        activate: Collection[str] = (),
        deactivate: Collection[str] = (),
        *,
        strict: bool = True,
    ) -> "Manager":
        """Unless it is `strict`, a controller that is not in the state for it is left out with a warning.

        A joint that another controller commands is an error either way.
        """
        manager = self
        for name, active in (*((n, False) for n in deactivate), *((n, True) for n in activate)):
            try:
                controller = manager._switched(name, active=active)
            except InputError as error:
                if strict:
                    raise
                _log.warning("%s", error)
            else:
                manager = manager._with(*manager._giving_way(name) if active else (), controller)
        return manager

    def _switched(self, name: str, *, active: bool) -> Controller:
        controller = self._loaded(name)
        running = controller.state == "active"
        if active and (not controller.setup or (running and not controller.unasked)):
            raise InputError(f"{name} is {controller.state}, so it cannot be activated")
        if not (active or running):
            raise InputError(f"{name} is {controller.state}, so it cannot be deactivated")
        return replace(controller, state="active" if active else "inactive", unasked=False)

    def _giving_way(self, name: str) -> Iterator[Controller]:
        for rival in self.rivals(name):
            if not rival.unasked:
                joint = min(rival.claimed & self.controllers[name].joints)
                raise InputError(f"{name} cannot be activated while {rival.name} commands {joint}")
            yield replace(rival, state="inactive")

    def rivals(self, name: str) -> list[Controller]:
        """The active controllers that command one of this one's joints."""
        joints = self.controllers[name].joints
        others = (other for other in self.controllers.values() if other.name != name)
        return [other for other in others if other.claimed & joints]

    def clean_up(self, name: str) -> "Manager":
        if (controller := self._loaded(name)).state == "active":
            raise InputError(f"{name} is active; deactivate it first")
        return self._with(replace(controller, state="unconfigured", setup=None, unasked=False))

    def unload(self, name: str) -> "Manager":
        rest = {n: each for n, each in self.clean_up(name).controllers.items() if n != name}
        return replace(self, controllers=rest)

    def as_unasked(self) -> "Manager":
        return self._with(*(replace(each, unasked=True) for each in self.controllers.values()))

    def components(self) -> list[ComponentPlan]:
        """Those of the controllers, and those that look after the joints that none of them has."""
        plans = [
            plan
            for each in self.controllers.values()
            if each.setup
            and (plan := each.setup.active if each.state == "active" else each.setup.inactive)
        ]
        hardware = self.hardware
        claimed = {joint for each in self.controllers.values() for joint in each.claimed}
        idle: dict[str, list[str]] = {}
        for joint, law in hardware.motors.items():
            released = not hardware.control.hold_joints and joint in hardware.control.commands
            ways = {"position": "positioned", "velocity": "braked"}
            if joint not in claimed:
                idle.setdefault("free" if released else ways.get(law, "free"), []).append(joint)
        if idle:
            plans.append(_plan("idle_joints", "idle_joints", idle, self.origin))
        if not any(
            each.type.endswith("/JointStateBroadcaster") for each in self.controllers.values()
        ):
            topics = {"joint_states": posixpath.join(hardware.control.namespace, "joint_states")}
            if "joint_states" not in hardware.labels:
                plans.append(_plan("joint_states", "joint_states", {"topics": topics}, self.origin))
        return plans


def _plan(ref: str, label: str, keys: Mapping[str, Any], origin: Origin) -> ComponentPlan:
    factory = built_in.load(ref)
    config = require(factory.config_type, located(dict(keys), origin), origin, label)
    return ComponentPlan(label, factory, config, origin)
