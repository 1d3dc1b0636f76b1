"""Planning an entity for a world that is already running."""

import logging
from collections.abc import Collection
from dataclasses import replace

from roqsim.core.commands import Spawn
from roqsim.core.config import as_ros_name, ros_namespace
from roqsim.core.plan import EntityPlan
from roqsim.errors import Origin, Problem, WorldError
from roqsim.errors.refusals import InvalidNameError, InvalidNamespaceError, NameTakenError
from roqsim.geometry import Pose
from roqsim.inputs.resources import Resolver
from roqsim.world.config.entries import Entry
from roqsim.world.controllers.startup import Start
from roqsim.world.models.loading import load_model, parse_model
from roqsim.world.models.model import Model
from roqsim.world.planning import creating, memory
from roqsim.world.planning.planner import Planner
from roqsim.world.planning.spawns import check_name, without_separators

_ORIGIN = Origin("spawn request")
_log = logging.getLogger("roqsim")


def spawn_ref(model: Model) -> str:
    """A model with components or actuators is a robot; any other is a prop, or a person."""
    if "human" in model.info.tags:
        return "pedestrian"
    return "spawn_robot" if model.entries or model.spec.actuators else "spawn_model"


@memory.reporting_out_of_memory(_ORIGIN)
def plan_spawn(
    request: Spawn,
    pose: Pose,
    present: Collection[EntityPlan],
    resolver: Resolver,
    *,
    start_controllers: bool = True,
) -> EntityPlan:
    """Plan the entity that a spawn request asks for, at `pose` in the world."""
    if request.name:
        check_name(request.name)
    namespace = checked_namespace(request.namespace)
    memory.prepare_for(len(present))
    created = isinstance(request, creating.Create)
    if isinstance(request, creating.Create):
        model = creating.load(request, resolver)
    elif request.model:
        model = load_model(request.model, resolver)
    else:
        model = parse_model(request.text, "resource_string", resolver)
    if not (request.name or model.name or request.allow_renaming):
        raise InvalidNameError("the model has no name: give one, or allow renaming")
    model.name = without_separators(model.name).strip() or "entity"
    name = free_name(request.name or model.name, request.allow_renaming, present)
    ref = spawn_ref(model)
    (x, y, z), (qw, qx, qy, qz) = pose
    stands = z == 0 and (ref != "spawn_robot" or model.free or model.pose is not None)
    stands |= created and creating.is_in_floor(model, pose)
    placement = {
        "position": {"x": x, "y": y, "z": None if stands else z},
        "orientation": {"x": qx, "y": qy, "z": qz, "w": qw},
    }
    robots = (entity for entity in present if entity.kind == "robot" and not created)
    if ref == "spawn_robot" and not namespace and any(not robot.namespace for robot in robots):
        namespace = as_ros_name(name)
        _log.warning(
            "another robot has no namespace, so %r gets the namespace /%s", name, namespace
        )
    keys = {"motion": request.motion} if request.motion and ref != "pedestrian" else {}
    entry = Entry.of(ref, _ORIGIN, model=model.name, pose=placement, namespace=namespace, **keys)
    entry.label = name
    problems: list[Problem] = []
    planner = Planner(resolver, problems, Start(None if start_controllers else (), created))
    planner.models[name] = model
    planner.plan([entry], [])
    if problems:
        raise WorldError(*problems)
    return creating.adapted(planner.entities[0], present) if created else planner.entities[0]


def plan_declared(
    request: Spawn, pose: Pose | None, declared: EntityPlan, present: Collection[EntityPlan]
) -> EntityPlan:
    """Plan an entity that the world declares. The request may change its name, pose and namespace."""
    name = free_name(request.name or declared.name, request.allow_renaming, present)
    if pose and pose.position[2] == 0:
        pose = pose._replace(position=(*pose.position[:2], declared.pose.position[2]))
    elif pose:
        declared = replace(declared, stands=False)
    namespace = checked_namespace(request.namespace) or declared.namespace
    return replace(declared, name=name, pose=pose or declared.pose, namespace=namespace)


def checked_namespace(namespace: str) -> str:
    try:
        return ros_namespace(namespace)
    except ValueError as error:
        raise InvalidNamespaceError(f"the namespace {namespace!r} is not valid: {error}") from None


def free_name(name: str, may_rename: bool, present: Collection[EntityPlan]) -> str:
    taken = {entity.name for entity in present}
    if name in taken and not may_rename:
        raise NameTakenError(f"an entity named {name!r} exists; allow renaming, or choose another")
    candidates = (name, *(f"{name}_{n}" for n in range(1, len(taken) + 1)))
    name = next(candidate for candidate in candidates if candidate not in taken)
    check_name(name)
    return name
