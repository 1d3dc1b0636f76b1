"""Turning a description, such as that of a URDF, into a model: it is repaired and built."""

import logging
from dataclasses import replace

from roqsim.core import plan
from roqsim.description.bodies import fuse
from roqsim.description.build import build, start_positions
from roqsim.description.entries import component_entries
from roqsim.description.entries.gz_topics import gz_topics
from roqsim.description.model import Description
from roqsim.description.repairs import repair
from roqsim.description.sensors import Imu
from roqsim.description.tags import naming
from roqsim.description.urdf import read_urdf
from roqsim.errors import Origin
from roqsim.inputs import xmltext
from roqsim.inputs.resources import Resolver
from roqsim.world.config.entries import Entry
from roqsim.world.models.model import Model, ModelOptions


def import_urdf(text: str, source: str, resolver: Resolver, options: ModelOptions) -> Model:
    """Relative paths start at the resolver's base. Raises InputError."""
    robot = xmltext.parse(text, source)
    with naming(source):
        model = from_description(read_urdf(robot, resolver), Origin(source), options)
    model.urdf = text.lstrip("\ufeff \t\r\n")
    model.notes = [(level, f"{source}: {note}") for level, note in model.notes]
    return model


def from_description(description: Description, origin: Origin, options: ModelOptions) -> Model:
    if options.managed is not None:
        description.managed = options.managed
    elif description.managed and not description.control.files:
        description.managed = False
        description.warnings.append("its ros2_control plugin has no <parameters>, so it is ignored")
    repairs = repair(description, options.usage, options.repairs, options.joint_modes)
    joints = description.joints.values()
    links = [plan.FrameEdge(joint.parent, joint.child, joint.kind == "fixed") for joint in joints]
    spec = build(description, options.usage.measured)
    model = Model(description.name, spec, links, anchored=description.anchored)
    model.home = start_positions(description)
    entries = list(component_entries(description))
    model.gz_topics = tuple(gz_topics(description, entries))
    if description.managed:
        names = (sensor.name for sensor in description.sensors if isinstance(sensor, Imu))
        imus = dict(zip(names, (e.label for e in entries if e.ref == "imu"), strict=True))
        model.control = replace(description.control, imus=imus, origin=origin)
    for ref, label, keys in entries:
        model.entries.append(entry := Entry.of(ref, origin, **keys))
        entry.label = label
    model.repairs, model.unread = repairs, tuple(description.unread)
    if repairs:
        model.notes = [(logging.INFO, f"repairs: {', '.join(repairs)}; `roqsim check` has details")]
    # The mass of a base that is bolted down has no effect.
    fixed = fuse(description)[0].links if description.anchored or description.bolted else ()
    exempt = tuple(f"{link.name} " for link in fixed)
    guesses = [*repairs.get("mass", ()), *repairs.get("inertia", ())]
    if guesses := [change for change in guesses if not change.startswith(exempt)]:
        description.warnings.append(f"inertia is guessed from shapes: {'; '.join(guesses)}")
    meshes = (shape.mesh for link in description.links.values() for shape in link.visuals)
    if lacking := sorted({name for mesh in meshes if mesh for name in mesh.lacking}):
        description.warnings.append(f"meshes are drawn without {', '.join(lacking)}")
    if description.unread:
        description.warnings.append(f"not read: {'; '.join(description.unread)}")
    model.notes += ((logging.WARNING, warning) for warning in description.warnings)
    return model
