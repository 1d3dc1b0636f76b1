"""From a target to a world that is ready to build."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import mujoco

from roqsim.core.plan import EntityPlan, WorldPlan
from roqsim.errors import InputError, Origin, Problem, WorldError
from roqsim.world import mjcf
from roqsim.world import overrides as overriding
from roqsim.world.document import Document, read_document
from roqsim.world.entries import Entry
from roqsim.world.models import load_model
from roqsim.world.nodes import Table, located
from roqsim.world.overrides import Override
from roqsim.world.planner import Planner
from roqsim.world.resources import MODEL_SUFFIXES, WORLD_SUFFIXES, Resolver, is_file, stem
from roqsim.world.ros_settings import BridgeSettings, InterfacesSettings
from roqsim.world.settings import SimSettings
from roqsim.world.spawning import spawn_ref
from roqsim.world.validation import validate
from roqsim.world.yaml_reader import read_text, read_yaml


@dataclass(frozen=True)
class World:
    """`absent` holds the entities with `present: false`. `resolver` starts in the world's folder."""

    name: str
    source: str
    plan: WorldPlan
    settings: SimSettings
    resolver: Resolver
    bridge: BridgeSettings
    interfaces: InterfacesSettings | None = None
    absent: Mapping[str, EntityPlan] = field(default_factory=dict)


def load_world(
    target: str,
    overrides: Sequence[Override] = (),
    resolver: Resolver = Resolver(),  # noqa: B008 - it is frozen
    problems: list[Problem] | None = None,
) -> World:
    """Load a world YAML, an MJCF scene, a model, or a `package:name` of any of them.

    Raises WorldError with every problem. Given a `problems` list, it adds them there instead and
    returns what is sound, unless nothing is.
    """
    found: list[Problem] = [] if problems is None else problems
    try:
        path = resolver.find(target, "world", WORLD_SUFFIXES + MODEL_SUFFIXES)
    except InputError as error:
        raise WorldError(Problem("resolve", Origin(target), str(error), error)) from None
    origin = Origin(str(path))
    if path.name.endswith(MODEL_SUFFIXES):
        document = _around(path, resolver)
    else:
        document = read_document(read_yaml(path), origin, resolver, found, (path.resolve(),))
    world = _plan(document, origin, list(overrides), resolver, found)
    if found and problems is None:
        raise WorldError(*found)
    home = replace(resolver, base=path.parent, folders=(*resolver.folders, path.parent))
    return replace(world, name=world.settings.name or stem(path), resolver=home)


def _around(path: Path, resolver: Resolver) -> Document:
    """An MJCF file is the scene, unless it is a model, which then stands in the empty room."""
    origin, reference = Origin(str(path)), path.name
    text = read_text(path, mjcf.MAX_BYTES)
    listed = is_file(path.with_name(f"{stem(path)}.manifest.yaml"))
    if "<mujoco" in text and "<robot" not in text and not listed:
        return Document(located({"world": reference}, origin))
    try:
        ref = spawn_ref(load_model(str(path.absolute()), resolver))
    except WorldError:
        raise
    except InputError as error:
        raise WorldError(Problem("inputs", origin, str(error), error)) from None
    entry = Entry.of(ref, origin, model=reference)
    entry.label = "robot" if ref == "spawn_robot" else stem(path).replace(".", "_")
    return Document(Table(origin), [entry])


def _plan(
    document: Document,
    origin: Origin,
    overrides: list[Override],
    resolver: Resolver,
    problems: list[Problem],
) -> World:
    disabled = [
        Override(("components", *name.split("."), "enabled"), False, at)
        for name, at in document.disabled
    ]
    sim = overriding.apply_to_settings(document.sim, overrides, problems)
    settings = validate(SimSettings, sim, "sim", problems) or SimSettings()
    scene = _scene(sim, resolver, problems)
    settings.apply(scene)
    planner = Planner(resolver, problems)
    planner.plan(document.entries, disabled + overrides)
    bridge = interfaces = None
    if entry := planner.ros.get("ros2_bridge"):
        bridge = validate(BridgeSettings, entry.config, entry.label, problems)
    if entry := planner.ros.get("sim_interfaces"):
        interfaces = validate(InterfacesSettings, entry.config, entry.label, problems)
    at = sim.origins.get("world", origin)
    plan = WorldPlan(scene, at, settings.seed, tuple(planner.entities), tuple(planner.components))
    return World(
        "", origin.file, plan, settings, resolver, bridge or BridgeSettings(), interfaces, planner.absent
    )


def _scene(sim: Table, resolver: Resolver, problems: list[Problem]) -> mujoco.MjSpec:
    reference, at = sim.get("world"), sim.at("world")
    if not isinstance(reference, str):
        reference = "roqsim_scenes:empty_room"
    try:
        path = resolver.beside(at).find(reference, "scene", MODEL_SUFFIXES)
        spec = mjcf.read_mjcf(read_text(path, mjcf.MAX_BYTES), str(path), resolver.at(path.parent))
    except InputError as error:
        problems.append(Problem("inputs", at, f"sim.world: {error}", error))
        return mujoco.MjSpec()
    for keyframe in list(spec.keys):  # Their sizes fit the scene alone.
        spec.delete(keyframe)
    return spec
