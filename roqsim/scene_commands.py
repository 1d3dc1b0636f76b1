"""Carrying out the commands that concern a world's entities."""

from dataclasses import replace
from typing import Any

from roqsim.core import commands, ground_truth
from roqsim.core.commands import Command
from roqsim.core.filters import name_matcher
from roqsim.core.geometry import Pose, checked_pose
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError
from roqsim.world import spawning
from roqsim.world.loader import World


def execute(command: Command[Any], simulation: Simulation, world: World, confine: bool) -> Any:
    scene, state = simulation.scene, simulation.state
    match command:
        case commands.Write(endpoint, message):
            return simulation.write(scene.port(endpoint), message)
        case commands.ListEntities(pattern):
            return list(filter(name_matcher(pattern), scene.entities))
        case commands.GetEntityState(name):
            return ground_truth.get_state(scene, state, name)
        case commands.SetEntityState(name, pose, twist, frame):
            return ground_truth.set_state(scene, state, name, pose, twist, frame)
        case commands.Spawn():
            return _spawn(command, simulation, world, confine)
        case commands.Delete(name):
            gone = scene.entity(name)
            return simulation.rearrange([e for e in scene.entities.values() if e is not gone])
    raise InputError(f"{type(command).__name__} is not a command that this simulation takes")


def _spawn(request: commands.Spawn, simulation: Simulation, world: World, confine: bool) -> str:
    present = list(simulation.scene.entities.values())
    pose = None
    if request.pose:
        frame = ground_truth.frame_pose(simulation.scene, simulation.state, request.frame)
        pose = frame @ checked_pose(request.pose)
    declared = {entity.name: entity for entity in world.plan.entities} | dict(world.absent)
    if request.model:
        resolver = replace(world.resolver, confined=confine)
        entity = spawning.plan_spawn(request, pose or Pose(), present, resolver)
    elif request.name in declared:
        entity = spawning.plan_return(request, pose, declared[request.name], present)
    else:
        raise InputError("give a model, or the name of an entity that the world declares")
    simulation.rearrange([*present, entity])
    return entity.name
