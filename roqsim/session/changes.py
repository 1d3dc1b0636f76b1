"""Applies changes to a running world: either all of them or none."""

from collections.abc import Sequence

from roqsim.core import commands, ground_truth
from roqsim.core.commands import Change, RunState
from roqsim.core.plan import EntityPlan
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError, NotFoundError, StateError
from roqsim.errors.refusals import InvalidPoseError, MissingFileError
from roqsim.geometry import Pose, Twist, checked_pose, checked_twist
from roqsim.inputs.resources import Resolver
from roqsim.session import edits
from roqsim.session.command_queue import check_step_count
from roqsim.world import saving
from roqsim.world.loader import World
from roqsim.world.planning import primitives, spawning


def apply(
    changes: Sequence[Change], simulation: Simulation, world: World, resolver: Resolver
) -> list[str]:
    """Apply `changes`, and return the names of the entities that were spawned.

    Everything is planned and checked first. Then the scene is recompiled once, which leaves the old
    scene intact if it fails. The edits come last, because they cannot fail.
    """
    scene = simulation.scene
    entities = dict(scene.entities)
    spawned: list[tuple[EntityPlan, Twist]] = []
    for change in changes:
        if isinstance(change, commands.Spawn | commands.SpawnShape):
            entity = _plan(change, list(entities.values()), simulation, world, resolver)
            entities[entity.name] = entity
            spawned.append((entity, checked_twist(change.twist)))
        elif isinstance(change, commands.Delete):
            if entities.pop(change.name, None) is None:
                raise NotFoundError("entity", change.name, entities)
        elif not isinstance(change, commands.SaveWorld):
            edits.check(change, scene)
        elif len(changes) > 1:
            raise InputError("a save cannot be undone, so it must be the only change in its batch")
        else:
            saving.save(scene, simulation.state, change.path, resolver)
    if spawned or len(entities) != len(scene.entities):
        simulation.rearrange(list(entities.values()))
    for entity, twist in spawned:
        if twist != Twist() and entity.motion != "static" and entities.get(entity.name) is entity:
            root, state = simulation.scene.frame(entity.name), simulation.state
            ground_truth.place(state, root.body, state.pose(root), twist)
    for change in changes:
        if isinstance(change, commands.Edit):
            body = edits.target(change)
            if not body or entities.get(body.entity) is scene.entities.get(body.entity):
                edits.perform(change, simulation)
    return [entity.name for entity, _ in spawned]


def check_run_command(
    command: commands.SetRunState | commands.Step, present: RunState, simulation: Simulation
) -> None:
    """Check a batch's SetRunState or Step before the batch changes anything."""
    if present is RunState.QUITTING:
        raise StateError("the simulation is quitting")
    if isinstance(command, commands.Step):
        check_step_count(command)
    elif command.target is RunState.PAUSED:
        return
    elif command.target is not RunState.PLAYING:
        raise InputError(f"a batch can play or pause, but cannot ask for {command.target.value}")
    if simulation.fault:
        raise StateError(f"reset the simulation first: {simulation.fault}")


def _plan(
    request: commands.Spawn | commands.SpawnShape,
    present: Sequence[EntityPlan],
    simulation: Simulation,
    world: World,
    resolver: Resolver,
) -> EntityPlan:
    if isinstance(request, commands.SpawnShape):
        return primitives.plan_shape(request, present, resolver)
    pose = None
    if request.pose:
        try:
            frame = ground_truth.frame_pose(simulation.scene, simulation.state, request.frame)
        except NotFoundError as error:
            raise InvalidPoseError(f"the pose's frame is unknown: {error}") from None
        pose = checked_pose(frame @ checked_pose(request.pose))
    declared = {entity.name: entity for entity in world.plan.entities} | dict(world.absent)
    if request.model or request.text:
        start = world.settings.start_controllers
        return spawning.plan_spawn(
            request, pose or Pose(), present, resolver, start_controllers=start
        )
    if request.name in declared:
        return spawning.plan_declared(request, pose, declared[request.name], present)
    raise MissingFileError("give a model, or the name of an entity that the world declares")
