"""Loading a target to draw or export: a world as it is, or a model or mesh on an open floor."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

from roqsim.core.commands import Spawn
from roqsim.core.plan import EntityPlan
from roqsim.description.mesh_formats import DECODERS
from roqsim.errors import InputError, Problem, WorldError
from roqsim.errors.refusals import MissingPolicyError
from roqsim.geometry import Pose
from roqsim.inputs.gazebo import holds_world
from roqsim.inputs.resources import Resolver
from roqsim.inputs.suffixes import MODEL_SUFFIXES, WORLD_SUFFIXES
from roqsim.world.config.overrides import Override
from roqsim.world.loader import World, load_valid_parts, load_world
from roqsim.world.planning.spawning import plan_spawn
from roqsim.world.scenes import FLOOR

_MESH_AS_URDF = """<robot name="mesh"><link name="base_link">
<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
<visual><geometry><mesh filename={0}/></geometry></visual>
<collision><geometry><mesh filename={0}/></geometry></collision></link></robot>"""


class StillScene(NamedTuple):
    """`model` is the entity, if the target is one model or mesh."""

    world: World
    model: EntityPlan | None = None


def load_still_scene(target: str, overrides: Sequence[Override], resolver: Resolver) -> StillScene:
    """Load any target that `load_world` takes, or a mesh file."""
    if Path(target).suffix.lower() in DECODERS:
        uri = resolver.file(target, "mesh").absolute().as_uri()
        request = Spawn(text=_MESH_AS_URDF.format(quoteattr(uri)))
        floor = load_world(FLOOR, overrides, resolver)
        return _alone(floor, plan_spawn(request, Pose(), (), resolver))
    problems: list[Problem] = []
    world = load_valid_parts(target, overrides, resolver, problems)
    path = resolver.find(target, "world", WORLD_SUFFIXES + MODEL_SUFFIXES)
    is_model = path.name.lower().endswith(MODEL_SUFFIXES) and not holds_world(path)
    alone = is_model and len(world.plan.entities) == 1
    # A model that only stands there needs no policy.
    if problems := [p for p in problems if not (alone and isinstance(p.cause, MissingPolicyError))]:
        raise WorldError(*problems)
    if not alone:
        return StillScene(world)
    if "world" not in world.settings.model_fields_set:
        scene = load_world(FLOOR, (), resolver).plan.scene
        world = replace(world, plan=replace(world.plan, scene=scene))
    return StillScene(world, world.plan.entities[0])


def load_model_scene(
    reference: str, overrides: Sequence[Override], resolver: Resolver
) -> StillScene:
    """Like `load_still_scene`, but an MJCF file is taken as a model even if it could be a scene."""
    if Path(reference).suffix.lower() not in DECODERS:
        path = resolver.find(reference, "model", MODEL_SUFFIXES)
        if not path.name.lower().endswith(MODEL_SUFFIXES):
            raise InputError(f"{path} is not a model; a world is given with --world")
        reference = str(path.absolute())
    still = load_still_scene(reference, overrides, resolver)
    if still.model:
        return still
    entity = plan_spawn(Spawn(model=reference), Pose(), (), resolver)
    return _alone(load_world(FLOOR, (), resolver), entity)


def _alone(floor: World, entity: EntityPlan) -> StillScene:
    return StillScene(replace(floor, plan=replace(floor.plan, entities=(entity,))), entity)
