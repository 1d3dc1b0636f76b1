"""Turning what an SDF file describes into models."""

import logging
from dataclasses import replace
from pathlib import Path

from roqsim.description.model import Description
from roqsim.description.repairs import RULES
from roqsim.description.sdf.world import Sdf, read_sdf
from roqsim.description.sensors import ForceTorque
from roqsim.description.tags import naming
from roqsim.errors import Origin, WorldError
from roqsim.errors.refusals import ModelError, UnsupportedFormatError
from roqsim.geometry import Pose
from roqsim.inputs.resources import Resolver
from roqsim.world.models.model import Model, ModelOptions
from roqsim.world.models.robot_files import from_description

_RULES_FOR_SHAPES = {"missing_shapes", "friction_limit", "concave_meshes"}


def import_sdf(source: Path | str, name: str, resolver: Resolver, options: ModelOptions) -> Model:
    """The one model of a file, or of a text that messages call `name`. Raises InputError."""
    sdf = read_sdf(source, resolver, options.xacro_args, name)
    if sdf.is_world:
        raise UnsupportedFormatError(f"{name} is a world and not a model; load it as the world")
    if sdf.problems:
        raise WorldError(*sdf.problems)
    if not sdf.members:
        raise ModelError(f"{name} has no link")
    member, *others = sdf.members
    if others:
        raise ModelError(
            f"{name} falls into {len(sdf.members)} parts that no joint connects, such as "
            f"{others[0].name}, so it cannot be one entity; include it in an SDF world"
        )
    if member.script or not member.description:
        raise ModelError(f"{name} is an actor; include it in an SDF world")
    with naming(name):
        model = from_member(member.description, Origin(name), options)
    model.pose, model.unread = member.pose, tuple(sdf.unread)
    model.notes = [(level, f"{name}: {note}") for level, note in model.notes]
    model.notes += ((logging.WARNING, warning) for warning in warnings(sdf))
    return model


def warnings(sdf: Sdf) -> list[str]:
    return sdf.warnings + ([f"not read: {'; '.join(sdf.unread)}"] if sdf.unread else [])


def is_robot(description: Description) -> bool:
    """Whether the file gives it anything that moves it. A cart with wheels is no robot."""
    return bool(description.drive) or any(joint.commands for joint in description.joints.values())


def from_member(description: Description, origin: Origin, options: ModelOptions) -> Model:
    rigid = all(joint.kind == "fixed" for joint in description.joints.values())
    rigid &= not any(isinstance(sensor, ForceTorque) for sensor in description.sensors)
    if rigid and description.anchored and options.usage.prop and options.usage.static is not False:
        # Nothing of it can move, so only its shapes matter. A world may have thousands of these.
        skipped = dict.fromkeys(RULES.keys() - _RULES_FOR_SHAPES, False)
        options = replace(options, repairs=skipped | dict(options.repairs))
        for link in description.links.values():
            link.inertial = None
    if options.usage.prop is None:
        options = replace(options, usage=options.usage._replace(prop=not is_robot(description)))
    model = from_description(description, origin, options)
    model.pose = Pose()
    if options.usage.prop:  # The joints of a world's doors do not belong in /joint_states.
        model.entries = [entry for entry in model.entries if entry.ref != "joint_states"]
    return model
