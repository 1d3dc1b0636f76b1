"""Loading a target, such as a world file or a model, into a plan that is ready to build."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from roqsim.core.catalog import Listing, NamedPose
from roqsim.core.commands import LoadWorld
from roqsim.core.plan import EntityPlan, NameReference, WorldPlan
from roqsim.errors import InputError, Origin, Problem, WorldError
from roqsim.errors.refusals import (
    MissingAssetError,
    MissingFileError,
    ModelError,
    UnknownElementError,
    UnsupportedAssetError,
    UnsupportedFormatError,
)
from roqsim.inputs import xmltext
from roqsim.inputs.packages import is_prop
from roqsim.inputs.resources import Resolver
from roqsim.inputs.suffixes import (
    MANIFEST_SUFFIX,
    MODEL_SUFFIXES,
    PERSON_SUFFIX,
    WORLD_SUFFIXES,
    stem,
)
from roqsim.physics.diagnostics import capture_warnings
from roqsim.world import scenes
from roqsim.world.ceiling import Ceiling
from roqsim.world.config import gz_bridge
from roqsim.world.config import overrides as overriding
from roqsim.world.config.document import Document, read_document
from roqsim.world.config.entries import ROS_ENTRIES, Entry
from roqsim.world.config.gz_routes import Routes
from roqsim.world.config.overrides import Override
from roqsim.world.config.ros_settings import BridgeSettings, InterfacesSettings
from roqsim.world.config.settings import SimSettings
from roqsim.world.controllers.startup import Start
from roqsim.world.maps import walls
from roqsim.world.maps.files import is_map, read_map
from roqsim.world.maps.grid import Grid
from roqsim.world.models.loading import load_model
from roqsim.world.parsing.nodes import Table, located
from roqsim.world.parsing.validation import validate
from roqsim.world.parsing.yaml_reader import parse_yaml, read_yaml
from roqsim.world.planning import memory
from roqsim.world.planning.planner import Planner, input_problems
from roqsim.world.planning.spawning import spawn_ref
from roqsim.world.planning.spawns import without_separators

_TEXT = Origin("resource_string")
_log = logging.getLogger("roqsim")

capture_warnings()  # MuJoCo can warn as soon as a file is parsed.


@dataclass(frozen=True)
class World:
    """`absent` holds the entities with `present: false`. `resolver` starts in the world's folder.

    `source_map` is the Nav2 map that the scene was built from, if it was. `on_ros` is whether the
    world lists an entry for the ROS node. `robot_is_placed` is false if a robot was added to a world
    that had none, and so has no pose of its own.
    """

    listing: Listing
    plan: WorldPlan
    settings: SimSettings
    resolver: Resolver
    bridge: BridgeSettings
    interfaces: InterfacesSettings | None
    absent: Mapping[str, EntityPlan]
    poses: tuple[NamedPose, ...]
    overrides: tuple[Override, ...] = ()
    source_map: Grid | None = None
    on_ros: bool = False
    robot_is_placed: bool = True
    gz_entries: tuple[gz_bridge.BridgeEntry, ...] = ()


def load_world(
    target: str, overrides: Sequence[Override], resolver: Resolver, robot: Entry | None = None
) -> World:
    """Load a YAML or SDF world, an MJCF scene, a Nav2 map, a model, or a `package:name` of any of them.

    `robot` is a spawn that takes the place of the world's robot. Raises WorldError with every problem.
    """
    problems: list[Problem] = []
    with memory.reporting_out_of_memory(Origin(target)):
        world = _load(target, overrides, resolver, problems, robot)
    if problems:
        raise WorldError(*problems)
    return world


def load_valid_parts(
    target: str, overrides: Sequence[Override], resolver: Resolver, problems: list[Problem]
) -> World:
    """The world without the parts that have `problems`. Raises WorldError if nothing can be read."""
    with memory.reporting_out_of_memory(Origin(target)):
        return _load(target, overrides, resolver, problems)


def _load(
    target: str,
    overrides: Sequence[Override],
    resolver: Resolver,
    problems: list[Problem],
    robot: Entry | None = None,
) -> World:
    try:
        path = resolver.find(target, "world", WORLD_SUFFIXES + MODEL_SUFFIXES)
        origin = Origin(str(path))
        if path.name.endswith(PERSON_SUFFIX):
            document = Document(Table(origin), [Entry.of("pedestrian", origin, model=path.name)])
        elif path.name.lower().endswith(MODEL_SUFFIXES):
            document = _document_for_model(path, resolver)
        elif path.suffix in (".usd", ".usda", ".wbt"):
            raise UnsupportedFormatError("this format is not read; a world is YAML, SDF or MJCF")
        elif is_map(content := read_yaml(path)):
            document = _document_for_map(path, resolver)
        else:
            document = read_document(content, origin, resolver, problems, (path.resolve(),))
    except WorldError:
        raise
    except InputError as error:
        raise WorldError(Problem("resolve", Origin(target), str(error), error)) from None
    added = robot is not None and not document.replace_robot(robot)
    world = _plan(document, origin, list(overrides), resolver, problems)
    name = world.listing.name or (path.parent.name if path.name == "model.sdf" else stem(path))
    listing = replace(world.listing, name=name, uri=path.resolve().as_uri())
    home = replace(resolver, base=path.parent, folders=(*resolver.folders, path.parent))
    return replace(world, listing=listing, resolver=home, robot_is_placed=not added)


@memory.reporting_out_of_memory(_TEXT)
def load_requested(
    request: LoadWorld, overrides: Sequence[Override], resolver: Resolver
) -> tuple[World, list[str]]:
    """The world, and the problems that the request asked to have skipped."""
    problems: list[Problem] = []
    skipped: list[str] = []
    reader = replace(resolver, skipped=skipped if request.skip_bad_assets else None)
    if request.target:
        world = load_valid_parts(request.target, overrides, reader, problems)
    elif request.text.lstrip("\ufeff \t\r\n").startswith("<"):
        document = Document(Table(_TEXT))
        world = _plan(document, _TEXT, list(overrides), reader, problems, request.text)
    elif request.text:
        document = read_document(parse_yaml(request.text, _TEXT.file), _TEXT, reader, problems)
        world = _plan(document, _TEXT, list(overrides), reader, problems)
    else:
        raise MissingFileError("give the world's uri, or its text")
    tolerated: tuple[type, ...] = (UnknownElementError,) if request.skip_unknown_elements else ()
    if request.skip_bad_assets:
        tolerated += (MissingAssetError, UnsupportedAssetError)
    if fatal := [problem for problem in problems if not isinstance(problem.cause, tolerated)]:
        raise WorldError(*fatal)
    world = replace(world, resolver=replace(world.resolver, skipped=None))
    return world, [*map(str, problems), *skipped]


def _document_for_model(path: Path, resolver: Resolver) -> Document:
    """A scene or an SDF world becomes `sim.world`. A model is spawned in the empty room."""
    origin = Origin(str(path))
    text = xmltext.read_xml(path)
    tag = xmltext.root_tag(text, str(path))
    has_manifest = os.path.isfile(path.with_name(stem(path) + MANIFEST_SUFFIX))
    reference = f"./{path.name}"
    is_scene = tag == "mujoco" and not is_prop(path)
    if not has_manifest and (is_scene or (tag == "sdf" and scenes.is_sdf_scene(path, resolver))):
        return Document(located({"world": reference}, origin))
    try:
        model = load_model(str(path.absolute()), resolver)
        ref, name = spawn_ref(model), model.name if tag == "sdf" else stem(path)
    except (MissingAssetError, ModelError, WorldError):
        if not xmltext.uses_xacro(text, str(path)):
            raise
        ref, name = "spawn_robot", ""  # It may yet load, with `xacro_args` from an override.
    entry = Entry.of(ref, origin, model=reference)
    entry.label = "robot" if ref == "spawn_robot" else without_separators(name)
    return Document(Table(origin), [entry])


def _document_for_map(path: Path, resolver: Resolver) -> Document:
    """A Nav2 map becomes the static scene, and a TurtleBot 4 is spawned in it."""
    origin = Origin(str(path))
    x, y = walls.start(read_map(path, resolver))
    pose = {"position": {"x": x, "y": y}}
    entry = Entry.of("spawn_robot", origin, model="roqsim_mobile:turtlebot4", pose=pose)
    entry.label = "robot"
    return Document(located({"world": f"./{path.name}"}, origin), [entry])


def _plan(
    document: Document,
    origin: Origin,
    overrides: list[Override],
    resolver: Resolver,
    problems: list[Problem],
    scene_text: str = "",
) -> World:
    disabled = [
        Override(("components", *name.split("."), "enabled"), False, at)
        for name, at in document.disabled
    ]
    sim = overriding.apply_to_settings(document.sim, overrides, problems)
    settings = validate(SimSettings, sim, "sim", problems) or SimSettings()
    if scene_text:
        scene, included, source_map = scenes.from_text(scene_text, origin.file, resolver, problems)
    else:
        scene, included, source_map = scenes.from_settings(sim, settings, resolver, problems)
    if scene.key("home"):
        _log.warning("the scene's `home` keyframe is ignored; only spawned models use theirs")
    for keyframe in list(scene.keys):  # They would not fit once entities are added.
        scene.delete(keyframe)
    settings.apply(scene)
    planner = Planner(resolver, problems, Start(None if settings.start_controllers else ()))
    planner.plan(document.with_included(included, problems), disabled + overrides)
    if (entry := planner.settings.get("ceiling")) and (
        ceiling := validate(Ceiling, entry.config, entry.label, problems)
    ):
        try:
            planner.entities = ceiling.apply(scene, planner.entities)
        except InputError as error:
            problems.append(Problem("build", entry.origin, f"{entry.label}: {error}", error))
    memory.bound_arena(scene, (e.spec for e in (*planner.entities, *planner.absent.values())))
    bridge = interfaces = None
    if entry := planner.settings.get("ros2_bridge"):
        bridge = validate(BridgeSettings, entry.config, entry.label, problems)
    gz_entries: list[gz_bridge.BridgeEntry] = []
    if bridge and bridge.gz_bridge:
        at = planner.settings["ros2_bridge"].config.at("gz_bridge")
        try:
            gz_entries = gz_bridge.read_file(resolver.beside(at).file(bridge.gz_bridge), problems)
        except InputError as error:
            problems += input_problems(at, "ros2_bridge.gz_bridge", error)
        bridge = bridge.routed(Routes(gz_entries, (*planner.entities, *planner.absent.values())))
    if entry := planner.settings.get("sim_interfaces"):
        interfaces = validate(InterfacesSettings, entry.config, entry.label, problems)
    references = []
    if (track := settings.view.track) and track not in planner.absent:
        references.append(NameReference("frame", track, "sim.view.track", sim["view"].at("track")))
    # In a world with no endpoints yet, the rates are for what will be spawned.
    if bridge and bridge.rates and any(entity.components for entity in planner.entities):
        rates = planner.settings["ros2_bridge"].config["rates"]
        references += (
            NameReference("endpoint", name, "ros2_bridge.rates", rates.at(name)) for name in rates
        )
    at = sim.origins.get("world", origin)
    entities, components = tuple(planner.entities), tuple(planner.components)
    checked = () if problems else tuple(references)
    return World(
        Listing(settings.name or "", "", document.description, document.tags),
        WorldPlan(scene, at, settings.seed, entities, components, checked),
        settings,
        resolver,
        bridge or BridgeSettings(),
        interfaces,
        planner.absent,
        tuple(document.poses.values()),
        tuple(overrides),
        source_map,
        any(ref in planner.settings for ref in ROS_ENTRIES),
        gz_entries=tuple(gz_entries),
    )
