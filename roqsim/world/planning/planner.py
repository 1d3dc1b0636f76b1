"""Turning entries into plans. Problems are collected, and the valid entries are still planned."""

import functools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from roqsim.components import built_in
from roqsim.components.constant_velocity import ConstantVelocity
from roqsim.core.component import AnyComponent
from roqsim.core.config import Config, as_ros_name
from roqsim.core.plan import ComponentPlan, EntityPlan
from roqsim.core.scene import MAX_ENTITIES
from roqsim.errors import InputError, NotFoundError, Origin, Problem, Stage, WorldError
from roqsim.errors.refusals import MissingAssetError, MissingFileError
from roqsim.inputs.resources import Resolver
from roqsim.world.config import overrides as overriding
from roqsim.world.config.entries import SETTINGS, SHAPES, Entry, with_defaults
from roqsim.world.config.overrides import Override
from roqsim.world.controllers.startup import ALL, Start
from roqsim.world.models import foreign_keys
from roqsim.world.models.end_effector import EndEffector
from roqsim.world.models.loading import load_model
from roqsim.world.models.model import Model
from roqsim.world.parsing.nodes import Table
from roqsim.world.parsing.validation import validate
from roqsim.world.planning import controlled, memory
from roqsim.world.planning.registry import component_class
from roqsim.world.planning.shapes import blank_model
from roqsim.world.planning.spawn_types import SPAWN_CONFIGS
from roqsim.world.planning.spawns import (
    EntityConfig,
    SpawnActuated,
    check_name,
    model_options,
)


def input_problems(origin: Origin, subject: str, error: InputError) -> tuple[Problem, ...]:
    """The problems for a file that a world refers to and that did not load."""
    if isinstance(error, WorldError):
        return error.problems
    cause = MissingAssetError(str(error)) if isinstance(error, MissingFileError) else error
    return (Problem("inputs", origin, f"{subject}: {error}", cause),)


class Planner:
    """After `plan`, the results are in `entities`, `absent`, `components` and `settings`."""

    def __init__(self, resolver: Resolver, problems: list[Problem], start: Start = ALL) -> None:
        """`start` says which controllers start, for a robot whose entry does not say."""
        self._start = start
        self.entities: list[EntityPlan] = []
        self.absent: dict[str, EntityPlan] = {}
        self.components: list[ComponentPlan] = []
        self.settings: dict[str, Entry] = {}
        self.models: dict[str, Model] = {}
        self._resolver = resolver
        self._problems = problems
        self._class = functools.cache(self._find_class)

    def plan(self, entries: list[Entry], overrides: list[Override]) -> None:
        """Everything is sorted by name, so the order of the list never changes a run."""
        self._assign_owners(entries)
        overriding.apply_to_entries(entries, overrides, self._problems, early=True)
        unloaded = set()
        enabled = [entry for entry in entries if entry.spawns and entry.enabled]
        if len(enabled) > MAX_ENTITIES:
            message = f"a world holds at most {MAX_ENTITIES} entities"
            raise WorldError(Problem("config", enabled[MAX_ENTITIES].origin, message))
        memory.prepare_for(len(enabled))
        by_owner: dict[str | None, list[Entry]] = {}
        for entry in entries:
            by_owner.setdefault(entry.owner, []).append(entry)
        for spawn in enabled:
            own = by_owner.setdefault(spawn.label, [])
            if self._load(spawn, own, overrides):
                defaults = self._defaults(spawn, own)
                own += defaults
                entries += defaults
            else:
                unloaded.add(spawn.label)
        # An override may be meant for the manifest of a model that did not load.
        meant = [o for o in overrides if not (len(o.path) > 3 and o.path[1] in unloaded)]
        overriding.apply_to_entries(entries, meant, self._problems, early=False)
        entries = sorted(self._distinct(entries), key=lambda entry: entry.address)
        owned: dict[str | None, list[Entry]] = {}
        for entry in entries:
            if entry.ref in SETTINGS:
                self.settings[entry.ref] = entry
            elif not entry.spawns:
                owned.setdefault(entry.owner, []).append(entry)
        self.components = self._components(owned.get("", []))
        spawns = [entry for entry in entries if entry.spawns]
        unnamespaced = Counter(e.ref for e in spawns if e.config.get("namespace") is None)
        for spawn in spawns:
            # Beside one mobile robot, which keeps the plain topics, an arm takes a namespace.
            sharing = sum(unnamespaced[ref] for ref in {spawn.ref, "spawn_robot"})
            self._entity(spawn, owned.get(spawn.label, []), needs_namespace=sharing > 1)

    @contextmanager
    def _reporting(self, stage: Stage, origin: Origin, subject: str) -> Iterator[None]:
        try:
            yield
        except WorldError as error:
            self._problems += error.problems
        except InputError as error:
            self._problems.append(Problem(stage, origin, f"{subject}: {error}", error))

    def _assign_owners(self, entries: list[Entry]) -> None:
        """Give each top-level component that names no owner to the robot, if that is unambiguous."""
        spawns = {entry.label: entry for entry in entries if entry.spawns}
        for entry in entries:
            if entry.spawns:
                entry.owner = ""
            elif entry.owner is None:
                entry.owner = _default_owner(entry, spawns)
            elif entry.owner and entry.owner not in spawns:
                error = NotFoundError("entity", entry.owner, spawns)
                self._problems.append(Problem("config", entry.origin, f"{entry.label}: {error}"))

    def _load(self, spawn: Entry, entries: list[Entry], overrides: list[Override]) -> bool:
        reference, at = spawn.config.get("model"), spawn.config.at("model")
        if spawn.ref in SHAPES:
            self.models[spawn.label] = blank_model(spawn.ref)
        if spawn.label not in self.models and isinstance(reference, str) and reference:
            try:
                model = self._load_with_tool(spawn, reference, at, entries)
                if model.control and controlled.give_way(spawn, entries, overrides):
                    model = self._load_with_tool(spawn, reference, at, entries)
                self.models[spawn.label] = model
            except InputError as error:
                self._problems += input_problems(at, f"{spawn.label}.model", error)
        return spawn.label in self.models

    def _load_with_tool(
        self, spawn: Entry, reference: str, at: Origin, entries: list[Entry]
    ) -> Model:
        """The model with its end effector. Mistakes in these keys are reported later, with the rest."""
        tool = spawn.config.get("end_effector")
        options = model_options(spawn, entries)
        if spawn.loader and at == spawn.origin:  # No override has replaced the model.
            model: Model = spawn.loader(options)
        else:
            model = load_model(reference, self._resolver.beside(at), options)
        if isinstance(tool, Table) and (fitting := validate(EndEffector, tool, "", [])):
            fitting.fit(model, self._resolver.beside(tool.at("model")))
        return model

    def _defaults(self, spawn: Entry, own: list[Entry]) -> list[Entry]:
        """Merge the manifest's entries into the entity's own, and return those that it did not have."""
        wanted = spawn.config.get("default_plugins", True) is not False
        defaults = list(self.models[spawn.label].entries) if wanted else []
        managed = self.models[spawn.label].control
        if not managed and (managed := spawn.config.get("controllers")):
            # Controllers take the place of a manifest's drive.
            defaults = [entry for entry in defaults if not self._publishes_joints(entry)]
        if SPAWN_CONFIGS[spawn.ref].kind == "robot":
            refs = ["link_frames"]
            jointed = any(not link.fixed for link in self.models[spawn.label].links)
            published = managed or any(map(self._publishes_joints, (*defaults, *own)))
            if wanted and jointed and not published:
                refs.append("joint_states")
            defaults = with_defaults(defaults, [Entry.of(ref, spawn.origin) for ref in refs])
        for default in defaults:
            default.owner = spawn.label
        return with_defaults(own, defaults)[len(own) :]

    def _publishes_joints(self, entry: Entry) -> bool:
        """A user's code is imported only if its entry is enabled. Errors are reported later."""
        with suppress(InputError):
            if entry.enabled or entry.ref in built_in.MODULES:
                return self._class(entry.ref, entry.origin).publishes_joint_states
        return False

    def _find_class(self, ref: str, origin: Origin) -> type[AnyComponent]:
        return component_class(ref, self._resolver.beside(origin), (*SPAWN_CONFIGS, *SETTINGS))

    def _distinct(self, entries: list[Entry]) -> Iterator[Entry]:
        first: dict[str, Entry] = {}
        for entry in filter(lambda entry: entry.enabled, entries):
            earlier = first.setdefault(entry.ref if entry.ref in SETTINGS else entry.address, entry)
            if earlier is entry:
                yield entry
            else:
                message = (
                    f"{entry.address!r} is already declared at {earlier.origin}; "
                    "give one of them another `name`, or `disable` the inherited one"
                )
                self._problems.append(Problem("config", entry.origin, message))

    def _components(self, entries: list[Entry]) -> list[ComponentPlan]:
        plans = []
        for entry in entries:
            stage: Stage = "inputs" if ":" in entry.ref else "config"
            with self._reporting(stage, entry.origin, entry.address):
                factory = self._class(entry.ref, entry.origin)
                foreign_keys.lend_policy(entry, self._resolver)
                if entry.ref == "fiducial_marker" and entry.owner:
                    _localize_carrier(entry)
                config = validate(factory.config_type, entry.config, entry.address, self._problems)
                if factory.needs_entity and not entry.owner:
                    raise InputError("belongs to a robot: nest it in that robot's `components`")
                if config is not None and hasattr(config, "with_policy"):
                    from roqsim.world.policies.loading import with_policy

                    config = with_policy(config, entry.config, self._resolver)
                if config is not None:
                    origins = entry.config.origins
                    plans.append(ComponentPlan(entry.label, factory, config, entry.origin, origins))
        return plans

    def _entity(self, spawn: Entry, owned: list[Entry], *, needs_namespace: bool) -> None:
        name, origin = spawn.label, spawn.origin
        config: EntityConfig | None = None
        with self._reporting("config", origin, spawn.ref):
            config = validate(SPAWN_CONFIGS[spawn.ref], spawn.config, name, self._problems)
            check_name(name)
        implied = config.implied(name, origin) if config else []
        for entry in implied:
            entry.owner = name
        if name in self.models and self.models[name].foreign:
            for entry in owned:
                with self._reporting("config", entry.origin, entry.address):
                    foreign_keys.restate(self.models[name], entry)
        components = self._components(with_defaults(owned, implied))
        if config is None or name not in self.models:
            return
        with self._reporting("build", origin, name):
            entity = config.plan(name, self.models[name], origin)
            if entity.motion == "driven":
                components.append(ComponentPlan("driven", ConstantVelocity, Config()))
            has_topics = entity.kind == "robot" or spawn.ref == "spawn_sensor"
            if needs_namespace and config.namespace is None and has_topics:
                entity = replace(entity, namespace=as_ros_name(name))
            entity = replace(entity, components=tuple(components))
            if isinstance(config, SpawnActuated):
                entity = controlled.with_controllers(
                    entity, self.models[name], spawn, config, self._resolver, self._start
                )
            if config.present:
                self.entities.append(entity)
            else:
                self.absent[name] = entity


def _localize_carrier(marker: Entry) -> None:
    """A marker is built into its entity's own model, whose links lack the `ENTITY/`."""
    if not (link := marker.config.get("attach_to")):
        raise InputError("on an entity, it needs `attach_to`: the link that carries it")
    if isinstance(link, str):
        marker.config["attach_to"] = link.removeprefix(f"{marker.owner}/")


def _default_owner(entry: Entry, spawns: dict[str, Entry]) -> str:
    if entry.ref == "model_override":
        return ""
    if entry.ref == "fiducial_marker":
        if not (link := entry.config.get("attach_to")):
            return ""
        if named := [name for name in spawns if str(link).startswith(f"{name}/")]:
            return named[0]
        for name, spawn in spawns.items() if entry.config.get("prefix") else ():
            if spawn.config.get("prefix") == entry.config["prefix"]:
                return name
    kinds = "spawn_robot", "spawn_arm"
    for kind in reversed(kinds) if entry.ref == "arm_controller" else kinds:
        names = [name for name, spawn in spawns.items() if spawn.ref == kind]
        if (usual := kind.removeprefix("spawn_")) in names:
            return usual
        if names:
            return names[0] if len(names) == 1 else ""
    return ""
