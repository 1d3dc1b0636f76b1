"""Changing a robot's ros2_control controllers while the world runs."""

from collections.abc import Callable
from dataclasses import dataclass

from roqsim.core.commands import Command
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError
from roqsim.inputs.resources import Resolver
from roqsim.world.controllers.manager import Manager


@dataclass(frozen=True)
class ChangeControllers(Command[Manager]):
    """Resolves to what `change` makes of the entity's manager. A failure changes nothing.

    `change` gets the resolver for any file that it reads.
    """

    entity: str
    change: Callable[[Manager, Resolver], Manager]


def manager_of(simulation: Simulation, entity: str) -> Manager:
    manager = simulation.scene.assembly(entity).manager
    if not isinstance(manager, Manager):
        raise InputError(f"{entity} has no ros2_control controllers")
    return manager


def apply(command: ChangeControllers, simulation: Simulation, resolver: Resolver) -> Manager:
    name = command.entity
    old = manager_of(simulation, name)
    new = command.change(old, resolver)
    running = [part.plan for part in simulation.scene.assembly(name).parts]
    managed = {plan.label for plan in old.components()}
    plans = [plan for plan in running if plan.label not in managed]
    # A component that stays the same goes on running.
    plans += (next((p for p in running if p == plan), plan) for plan in new.components())
    if (plans := sorted(plans, key=lambda plan: plan.label)) != running:
        paused = [each.name for each in new.controllers.values() if each.state == "inactive"]
        simulation.set_components(name, plans, paused)
    simulation.scene.assembly(name).manager = new
    return new
