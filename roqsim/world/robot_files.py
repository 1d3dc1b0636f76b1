"""From the text of a URDF to a model."""

import logging
from dataclasses import replace

import mujoco

from roqsim.core import plan
from roqsim.core.assembly import compiled
from roqsim.description import servos, wheels
from roqsim.description.bodies import Body, fuse, leave_world
from roqsim.description.builder import build, even_out
from roqsim.description.drives import Base, find_base
from roqsim.description.gazebo import Gazebo, read_gazebo
from roqsim.description.inertia import body_inertia, centre_of_mass
from roqsim.description.model import Contact, Description, Inertial
from roqsim.description.parsing import naming, read_description
from roqsim.description.sensors import Sensors
from roqsim.errors import Origin
from roqsim.inputs import xmltext
from roqsim.inputs.resources import Resolver
from roqsim.world.entries import Entry
from roqsim.world.models import Model


def import_urdf(text: str, source: str, resolver: Resolver) -> Model:
    """Relative paths start at the resolver's base. Raises InputError."""
    robot = xmltext.parse(text, source)
    with naming(source):
        model = _import(read_description(robot, resolver), Origin(source))
    model.urdf = text.lstrip("\ufeff \t\r\n")
    model.notes = [(level, f"{source}: {note}") for level, note in model.notes]
    return model


def _import(description: Description, origin: Origin) -> Model:
    gazebo = read_gazebo(description)
    anchored = leave_world(description, [link for link, _ in gazebo.sensors]) or gazebo.static
    bodies, joints = fuse(description), description.joints.values()
    repairs: dict[str, str] = {}
    inertials = {body: body_inertia(body, repairs) for body in bodies}
    _fill_in_shapes(description)
    base = Base([]) if anchored else find_base(bodies, gazebo)
    _stand(bodies, base, inertials)
    spinning = wheels.free_spinning(bodies, base.wheels)
    held = [body for body in bodies[1:] if body not in spinning]

    spec = build(bodies, inertials)
    if held:
        servos.add_servos(spec, compiled(spec), held, base.wheels)
    servos.add_mimics(spec, joints)
    is_arm = len(bodies[0].children) == 1 and not (base.ref or base.wheels)
    if not (anchored or is_arm):
        spec.worldbody.first_body().add_freejoint()
    tyres = [w.body for w in base.wheels if any(s.contact.skidding for _, s in w.body.shapes())]
    if tyres:
        even_out(spec, compiled(spec), [body.name for body in tyres])

    entries = _motion_entries(spec, base, bool(held), origin)
    entries += Sensors(bodies, gazebo, origin).entries()
    links = [plan.Link(joint.parent, joint.child, joint.kind == "fixed") for joint in joints]
    if anchored or is_arm:  # The mass of a base that is bolted down has no effect.
        repairs = {k: v for k, v in repairs.items() if description.links[k] not in bodies[0].links}
    notes = _notes(description, gazebo, base, repairs)
    home = servos.home(joints)
    return Model(description.name, spec, links, entries, home, anchored=anchored, notes=notes)


def _fill_in_shapes(description: Description) -> None:
    """Sensors see only visual shapes, and a robot with no collision shapes would sink."""
    links = description.links.values()
    ghost = not any(link.collisions for link in links)
    for link in links:
        link.visuals = link.visuals or [replace(shape) for shape in link.collisions]
        if ghost:
            link.collisions = [replace(shape) for shape in link.visuals]


def _stand(bodies: list[Body], base: Base, inertials: dict[Body, Inertial]) -> None:
    gliding = base.ref == "omni_drive"
    if base.wheels:
        wheels.ground(bodies, base.wheels, base.driven, gliding=gliding)
        if len(base.driven) == 2:
            wheels.steady(bodies, base.driven, centre_of_mass(inertials))
    elif gliding:
        for _, shape in bodies[0].shapes():
            shape.contact = Contact(0.0)


def _motion_entries(
    spec: mujoco.MjSpec, base: Base, has_servos: bool, origin: Origin
) -> list[Entry]:
    """Exactly one of them publishes the joint states."""
    entries = [Entry.of("arm_controller", origin)] if has_servos else []
    if base.ref:
        entries.append(Entry.of(base.ref, origin, **base.keys, publish_joint_states=not entries))
    if not entries and len(spec.bodies) > 2:
        entries.append(Entry.of("joint_states", origin))
    return entries


def _notes(
    description: Description, gazebo: Gazebo, base: Base, repairs: dict[str, str]
) -> list[tuple[int, str]]:
    meshes = (shape.mesh for link in description.links.values() for shape in link.visuals)
    by_fault: dict[str, list[str]] = {}
    for link, fault in repairs.items():
        by_fault.setdefault(fault, []).append(link)
    lists = {
        "repaired the inertia of": [f"{', '.join(v)} ({fault})" for fault, v in by_fault.items()],
        "meshes are drawn without": sorted({n for mesh in meshes if mesh for n in mesh.lacking}),
        "ignored in <gazebo>:": gazebo.unserved(),
    }
    notes = [
        (logging.WARNING, f"{lead} {', '.join(items)}") for lead, items in lists.items() if items
    ]
    if base.remark:
        notes.append((logging.INFO if base.guessed else logging.WARNING, base.remark))
    return notes
