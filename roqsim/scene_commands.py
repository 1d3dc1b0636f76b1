"""Carrying out the commands that concern a world's entities."""

from typing import Any

from roqsim.core import commands, filters, ground_truth
from roqsim.core.commands import Command
from roqsim.core.geometry import Pose, checked_pose
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError, NotFoundError
from roqsim.refusals import InvalidPoseError, MissingFileError
from roqsim.world import spawning
from roqsim.world.loader import World
from roqsim.world.resources import Resolver


def execute(command: Command[Any], simulation: Simulation, world: World, resolver: Resolver) -> Any:
    scene, state = simulation.scene, simulation.state
    match command:
        case commands.Write(endpoint, message):
            return simulation.write(scene.port(endpoint), message)
        case commands.ListEntities(where):
            return filters.select(scene, state, where)
        case commands.GetEntityStates(where):
            names = filters.select(scene, state, where)
            return {name: ground_truth.get_state(scene, state, name) for name in names}
        case commands.GetEntityState(name):
            return ground_truth.get_state(scene, state, name)
        case commands.SetEntityState():
            return ground_truth.set_state(scene, state, command)
        case commands.GetEntityInfo(name):
            return scene.assembly(name).info
        case commands.SetEntityInfo(name, info):
            scene.assembly(name).info = info
            return None
        case commands.GetEntityBounds(name):
            return filters.entity_bounds(scene, state, name)
        case commands.Spawn():
            return _spawn(command, simulation, world, resolver)
        case commands.Delete(name):
            gone = scene.entity(name)
            return simulation.rearrange([e for e in scene.entities.values() if e is not gone])
        case commands.EditGeom():
            return simulation.edit_geom(command)
        case commands.GetNamedPoses():
            return world.poses
        case commands.GetWorld():
            return world.listing
    raise InputError(f"{type(command).__name__} is not a command that this simulation takes")


def _spawn(
    request: commands.Spawn, simulation: Simulation, world: World, resolver: Resolver
) -> str:
    present = list(simulation.scene.entities.values())
    pose = None
    if request.pose:
        try:
            frame = ground_truth.frame_pose(simulation.scene, simulation.state, request.frame)
        except NotFoundError as error:
            raise InvalidPoseError(f"the pose's frame is unknown: {error}") from None
        pose = checked_pose(frame @ checked_pose(request.pose))
    declared = {entity.name: entity for entity in world.plan.entities} | dict(world.absent)
    if request.model or request.text:
        entity = spawning.plan_spawn(request, pose or Pose(), present, resolver)
    elif request.name in declared:
        entity = spawning.plan_return(request, pose, declared[request.name], present)
    else:
        raise MissingFileError("give a model, or the name of an entity that the world declares")
    simulation.rearrange([*present, entity])
    return entity.name
