"""Carries out the commands that concern a world's entities."""

from typing import Any

from roqsim.core import commands, ground_truth, manual
from roqsim.core.commands import Command
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError, NotFoundError
from roqsim.inputs.resources import Resolver
from roqsim.session import changes, controllers, filters
from roqsim.world.loader import World


def execute(command: Command[Any], simulation: Simulation, world: World, resolver: Resolver) -> Any:
    scene, state = simulation.scene, simulation.state
    if isinstance(command, commands.Change):
        spawned = changes.apply([command], simulation, world, resolver)
        return spawned[0] if spawned else None
    match command:
        case commands.SetControl(index, value):
            return manual.set_control(state, index, value)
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
        case commands.SupplyPicture(address, snapshot, picture):
            optics = ((part.address, part.component.describe().optics) for part in scene.parts)
            cameras = {name: camera.supply for name, camera in optics if camera and camera.supply}
            if address not in cameras:
                raise NotFoundError("manual camera", address, cameras)
            return cameras[address](snapshot, picture)
        case controllers.ChangeControllers():
            return controllers.apply(command, simulation, resolver)
        case commands.CancelGoal(goal):
            return goal.cancel()
        case commands.EditGeom():
            return simulation.edit_geom(command)
        case commands.GetNamedPoses():
            return world.poses
        case commands.GetWorld():
            return world.listing
    raise InputError(f"{type(command).__name__} is not a command that this simulation takes")
