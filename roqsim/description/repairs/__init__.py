"""Named rules for descriptions that cannot be simulated as they are.

A rule changes the description, and yields one phrase for each thing that it changed. The rules run in
the order of `RULES`, and each sees the changes of the earlier ones. The manual explains each of them.
"""

from collections.abc import Callable, Iterable, Mapping

from roqsim.description.model import Description
from roqsim.description.repairs import casters, drives, joints, links, meshes, wheels
from roqsim.description.usage import JointMode, Usage
from roqsim.errors import NotFoundError

Rule = Callable[[Description, Usage], Iterable[str]]

RULES: dict[str, Rule] = {
    "missing_shapes": links.missing_shapes,
    "mass": links.mass,
    "dummy_mass": links.dummy_mass,
    "inertia": links.inertia,
    "friction_limit": links.friction_limit,
    "drive_joints": drives.drive_joints,
    "guessed_drive": drives.guessed_drive,
    "wheel_sides": drives.wheel_sides,
    "wheel_dimensions": drives.wheel_dimensions,
    "skid_track": drives.skid_track,
    "planar_traction": drives.planar_traction,
    "wheel_limits": wheels.wheel_limits,
    "friction_direction": wheels.friction_direction,
    "wheel_contact": wheels.wheel_contact,
    "caster_friction": casters.caster_friction,
    "caster_height": casters.caster_height,
    "bolted_arm": joints.bolted_arm,
    "zero_limits": joints.zero_limits,
    "held_joints": joints.held_joints,
    "mimic_limits": joints.mimic_limits,
    "start_position": joints.start_position,
    "concave_meshes": meshes.concave_meshes,
}
_OF_THE_DRIVE = "guessed_drive", "wheel_dimensions", "skid_track"


def repair(
    description: Description,
    usage: Usage,
    enabled: Mapping[str, bool],
    modes: Mapping[str, JointMode],
) -> dict[str, tuple[str, ...]]:
    """Apply the rules. Returns what each one changed, for those that changed anything.

    `enabled` turns rules off by name, and `modes` makes joints passive or gives them a servo.
    """
    movable = [j.name for j in description.joints.values() if j.scalar and not j.mimic]
    for what, names, known in (("repair", enabled, RULES), ("moving joint", modes, movable)):
        for name in names:
            if name not in known:
                raise NotFoundError(what, name, known)
    for name, mode in modes.items():
        description.joints[name].commands = set() if mode == "passive" else {mode}
    usage = usage._replace(passive=frozenset(n for n, mode in modes.items() if mode == "passive"))
    drives.adopt_steering(description, usage)
    drives.check_drive(description)
    applied = {
        name: changes
        for name, rule in RULES.items()
        if enabled.get(name, True) and (changes := tuple(rule(description, usage)))
    }
    drives.check_complete(description)
    joints.give_servos(description)
    drives.compare_dimensions(description)
    joints.leave_to_controllers(description)
    if not description.drive:  # Nothing uses what was guessed and measured for it.
        applied = {name: changes for name, changes in applied.items() if name not in _OF_THE_DRIVE}
    return applied
