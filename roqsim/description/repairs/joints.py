"""Repairs to joints, and the choice of which joints get a servo."""

import re
from collections.abc import Iterator

import numpy as np

from roqsim.description.bodies import Body
from roqsim.description.inertia import inertia_of
from roqsim.description.model import UNLIMITED, Description, Joint
from roqsim.description.sensors import Battery, Bumper, ForceTorque
from roqsim.description.usage import Usage
from roqsim.description.wheels import ROLLING, Chassis, named

_PASSIVE = re.compile(
    r"(?<![a-z])(door|gate|hitch|drawer|flap|lid|passive|pendulum|rocker|bogie)s?(?![a-z])",
    re.IGNORECASE,
)
# A joint's links are in balance if the lever arm of gravity is shorter than this, m.
_BALANCED = 0.01


def bolted_arm(description: Description, _: Usage) -> Iterator[str]:
    """Bolt down an arm, since its file seldom says what its base is fixed to."""
    chassis = Chassis(description)
    free = not (description.explicit or description.anchored or description.drive or chassis.wheels)
    if free and len(chassis.bodies[0].children) == 1:
        description.bolted = True
        yield f"{chassis.bodies[0].name} does not move"


def _servo_candidates(chassis: Chassis) -> dict[Joint, Body]:
    """The joints that could have a position servo: all but wheels, rollers and mimic joints."""
    rolling = {body for wheel in chassis.wheels for body in wheel.body.below()}
    return {
        joint: body
        for body in chassis.bodies
        if (joint := body.joint) and joint.scalar and not joint.mimic
        if "position" in joint.commands
        or not (body in rolling or (not joint.limits and named(ROLLING, joint)))
        if joint.name not in chassis.drive_joints
    }


def zero_limits(description: Description, usage: Usage) -> Iterator[str]:
    """Take an effort of 0 as no limit, where a CAD exporter or an arm's maker wrote it as a filler."""
    chassis = Chassis(description)
    candidates = _servo_candidates(chassis)
    effortless = {body: joint for joint, body in candidates.items() if joint.effort == 0}
    fixed = description.anchored or description.bolted
    blank = [joint for joint in effortless.values() if fixed or not joint.velocity]
    if len(blank) < 2 or any(joint.effort for joint in candidates):
        blank = []
    for body in effortless:  # Three such joints in a chain, with speed limits, are an arm.
        chain = [j for j in map(effortless.get, body.lineage()) if j and j.velocity]
        blank += chain if len(chain) > 2 else []
    driven = [wheel.joint for wheel in chassis.driven]
    for joint in description.joints.values():
        moved = joint in blank or joint in driven or joint.commands or joint.name in usage.named
        if moved and joint.effort == 0:
            joint.effort = None
            yield joint.name


def held_joints(description: Description, usage: Usage) -> Iterator[str]:
    """Give a servo to each joint that no controller names, unless it looks passive."""
    chassis = Chassis(description)
    candidates = _servo_candidates(chassis)
    selective = usage.prop or any(joint.commands for joint in candidates)
    for joint, body in candidates.items():
        if joint.commands or joint.name in usage.passive:
            continue
        held = joint.name in usage.named
        if not (held or _looks_passive(joint, body, chassis, description)):
            # A file with no plugin and no interface says nothing of what moves it.
            bare = not description.drive or description.drive.guessed
            held = usage.controlled or (
                not selective and (bare or _needs_holding(joint, body, chassis, description))
            )
        if held:
            joint.commands.add("position")
            yield joint.name


def _looks_passive(joint: Joint, body: Body, chassis: Chassis, description: Description) -> bool:
    """Whether the joint has no effort, a spring or a name like "door", or leads only to idle wheels."""
    below = set(body.below())
    wheels = [wheel for wheel in chassis.wheels if wheel.body in below]
    trails = wheels and not any(wheel.steered or wheel in chassis.driven for wheel in wheels)
    alone = description.name if len(chassis.bodies) == 2 else ""
    passive_name = _PASSIVE.search(f"{joint.name} {joint.child} {alone}")
    return bool(joint.effort == 0 or joint.stiffness or trails or passive_name)


def _needs_holding(joint: Joint, body: Body, chassis: Chassis, description: Description) -> bool:
    """Whether the joint carries a sensor or a wheel, is part of an arm, or would fall under gravity."""
    below = list(body.below())
    links = {link.name for each in below for link in each.links}
    aimed = (s for s in description.sensors if not isinstance(s, Bumper | ForceTorque | Battery))
    if any(sensor.link in links for sensor in aimed):
        return True
    if any(wheel.body in below for wheel in chassis.wheels):
        return True
    if joint.kind == "prismatic":
        drops: object = abs(body.axis[2]) > 0.1
    else:
        lever = inertia_of(below).centre - body.anchor
        drops = abs(np.cross(lever, (0, 0, 1)) @ body.axis) > _BALANCED or (
            lever[2] > _BALANCED and abs(body.axis[2]) < 0.9
        )
    chained = len(below) > 1 or len(list(body.lineage())) > 1
    return bool(joint.effort and (chained or drops))


def give_servos(description: Description) -> None:
    """Give a servo to every joint that is commanded and whose effort limit is not zero."""
    for joint in _servo_candidates(Chassis(description)):
        joint.servo = bool(joint.commands) and joint.effort != 0


def leave_to_controllers(description: Description) -> None:
    """Drop a guessed drive whose wheels ros2_control commands. It has served the other repairs.

    If the file has no <ros2_control>, the controllers take the place of any drive.
    """
    drive, control = description.drive, description.control
    if not (description.managed and drive):
        return
    if control.commands and (not drive.guessed or control.commands.keys().isdisjoint(drive.joints)):
        control.driven = (*drive.joints, *drive.steering)
        if drive.kind == "planar":  # It moves the base itself, and wheels with motors would resist.
            wheels = (wheel.joint for wheel in Chassis(description).wheels)
            control.driven = tuple(joint.name for joint in wheels if not joint.servo)
        return
    description.drive = None
    if not control.commands:
        for name in drive.joints:
            description.joints[name].commands.add("velocity")
    for name in drive.steering:
        description.joints[name].servo = not description.joints[name].mimic


def mimic_limits(description: Description, _: Usage) -> Iterator[str]:
    """Drop the limits of a mimic joint if they conflict with the range of the joint that it follows."""
    for joint in description.joints.values():
        if not (joint.mimic and joint.limits):
            continue
        leader, multiplier, offset = joint.mimic
        limits = description.joints[leader].limits or (-1e9, 1e9)
        ends = [multiplier * end + offset for end in limits]
        if min(ends) < joint.limits[0] - 1e-9 or max(ends) > joint.limits[1] + 1e-9:
            joint.limits = None
            yield joint.name


def start_position(description: Description, _: Usage) -> Iterator[str]:
    """Move a start position into the limits. If none is stated and 0 is outside, take the middle."""
    for joint in description.joints.values():
        lower, upper = joint.limits or (-np.inf, np.inf)
        if joint.mimic or lower <= (joint.initial or 0.0) <= upper:
            continue
        if joint.initial is None and max(-lower, upper) < UNLIMITED:
            joint.initial = (lower + upper) / 2
        else:
            joint.initial = min(max(joint.initial or 0.0, lower), upper)
        yield f"{joint.name} starts at {joint.initial:g}"
