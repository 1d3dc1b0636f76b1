"""Wheels and casters: finding them, and giving them contacts that roll true.

Positions are in the root link, which has z up, with every joint at zero.
"""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import mujoco
import numpy as np

from roqsim.core.geometry import Pose, Vec3, quat, vec3
from roqsim.description.bodies import Body
from roqsim.description.mesh_formats import Floats
from roqsim.description.model import Contact, Joint, Link, Shape, bounds

_CASTER = re.compile(r"cast[eo]r", re.IGNORECASE)
_ROLLING = re.compile(r"wheel|cast[eo]r|roller", re.IGNORECASE)
_FRICTIONLESS = Contact(0.0)
# Enough to turn a swivel caster, and too little to steer the robot.
_SWIVELLING = Contact(0.3)
# Casters stand this far above the wheels' lowest point, m: the depth to which a loaded tyre sinks.
_CASTER_LIFT = 2e-4
# The acceleration that must not tip a robot, in g.
_STEADY = 0.35


@dataclass(eq=False)
class Wheel:
    """`pivot` is the body that turns it about the vertical, if any."""

    body: Body
    joint: Joint
    centre: Vec3
    radius: float
    half_width: float
    pivot: Body | None

    @property
    def bottom(self) -> float:
        return self.centre[2] - self.radius

    @property
    def steered(self) -> bool:
        joint = self.pivot.joint if self.pivot else None
        return bool(joint and (joint.commands or (joint.limits and not _named(_CASTER, joint))))

    @property
    def caster(self) -> bool:
        return not self.steered and bool(self.pivot or _named(_CASTER, self.joint))


def _named(pattern: re.Pattern[str], joint: Joint) -> bool:
    return bool(pattern.search(f"{joint.name} {joint.child}"))


def find_wheels(bodies: list[Body], driven: Collection[str], radius: float) -> list[Wheel]:
    """The joints in `driven`, and the round things that spin freely at the bottom of the robot.

    `radius` is for a driven wheel that has no shape.
    """
    wheels: list[Wheel] = []
    for body in bodies[1:]:
        joint = body.joint
        assert joint
        turns = joint.kind in ("continuous", "revolute")
        endless = not joint.limits or joint.limits[1] - joint.limits[0] > 100
        if turns and joint.name in driven:
            joint.limits = None
            wheels += _measured(body, joint, radius, roundness=0.0)
        elif turns and endless and abs(body.axis[2]) < 0.3 and not body.children:
            wheels += _measured(body, joint, 0.0, roundness=0.6 if _named(_ROLLING, joint) else 0.9)
    if not wheels:
        return []
    floor = min((bounds(shapes)[0][2] for body in bodies if (shapes := body.shapes())), default=0)
    return [w for w in wheels if w.joint.name in driven or w.bottom < floor + w.radius]


def _measured(body: Body, joint: Joint, radius: float, *, roundness: float) -> Iterator[Wheel]:
    axis, origin = np.array(body.axis), np.array(body.rest.position)
    along, half_width = 0.0, radius / 4
    if shapes := body.shapes():
        angles = np.linspace(0, math.tau, 64, endpoint=False)
        spokes = np.column_stack((np.cos(angles), np.sin(angles))) @ across(body.axis)
        directions = np.vstack((axis, -axis, spokes))
        reach = np.max([shape.reach(pose, directions) for pose, shape in shapes], axis=0)
        reach -= directions @ origin
        along, half_width, radius = (reach[0] - reach[1]) / 2, reach[:2].mean(), reach[2:].max()
        if roundness and reach[2:].min() < roundness * radius:
            return
    if radius > 0:
        above = (
            b for b in body.lineage() if b.joint and b.joint.kind in ("continuous", "revolute")
        )
        pivot = next((b for b in above if b is not body and abs(b.axis[2]) > 0.9), None)
        yield Wheel(body, joint, vec3(origin + along * axis), float(radius), half_width, pivot)


def across(axis: Vec3) -> list[Vec3]:
    """Two unit vectors that make a right-handed frame with `axis` as its z."""
    first = np.cross(np.roll(np.eye(3)[np.abs(axis).argmax()], 2), axis)
    first /= np.linalg.norm(first)
    return [vec3(first), vec3(np.cross(axis, first))]


def free_spinning(bodies: list[Body], wheels: list[Wheel]) -> set[Body]:
    """The bodies that no position servo should hold."""
    free = {wheel.body for wheel in wheels}
    pivots = {wheel.pivot for wheel in wheels if wheel.caster}
    for body in bodies[1:]:
        joint = body.joint
        assert joint
        named = not joint.limits and _named(_ROLLING, joint) and "position" not in joint.commands
        if body in pivots or body.parent in free or named or joint.kind == "planar":
            free.add(body)
    return free


def ground(bodies: list[Body], wheels: list[Wheel], driven: list[Wheel], *, gliding: bool) -> None:
    """Give each wheel one contact, and make all else that reaches the floor level and slippery.

    The wheels of a `gliding` base only carry it.
    """
    names = {wheel.joint.name for wheel in driven}
    geared = [w for w in wheels if w.joint.mimic and w.joint.mimic.leader in names]
    gripping = driven + geared or [wheel for wheel in wheels if not wheel.caster] or wheels
    floor = max(wheel.bottom for wheel in gripping)
    skidding = slip_factor(gripping) > 1.01 and not any(wheel.pivot for wheel in gripping)
    for wheel in wheels:
        given = [s.contact.friction for _, s in wheel.body.shapes() if s.contact.friction]
        contact, radius = Contact(min([*given, 1.0]), skidding), wheel.radius
        if gliding:
            contact = _FRICTIONLESS
        elif wheel not in gripping:
            contact = _SWIVELLING if _trails(wheel) else _FRICTIONLESS
            if abs(wheel.bottom - floor) < radius / 2:
                radius = wheel.centre[2] - floor - _CASTER_LIFT
        _fit_tyre(wheel, radius, contact)
    radius = max(wheel.radius for wheel in gripping)
    for body in set(bodies) - {wheel.body for wheel in wheels}:
        for link, pose in body.links.items():
            _level(link, body.rest @ pose, floor, radius, fixed=not body.parent)


def steady(bodies: list[Body], pair: list[Wheel], centre_of_mass: Floats) -> None:
    """A robot with casters at one end only gets one at the other, if speeding up would tip it."""
    axle, floor = (np.array(pair[0].centre) + pair[1].centre) / 2, pair[0].bottom
    ahead = np.cross(pair[0].body.axis, (0.0, 0.0, 1.0))
    directions = np.array([ahead, -ahead, (0.0, 0.0, -1.0)])
    placed = [
        shape for body in bodies if body not in (w.body for w in pair) for shape in body.shapes()
    ]
    reach = [shape.reach(pose, directions) - directions @ axle for pose, shape in placed]
    feet = [(front - back) / 2 for front, back, down in reach if down > pair[0].radius - 1e-3]
    ends = {np.sign(foot) for foot in feet if abs(foot) > pair[0].radius / 2}
    if len(ends) != 1:
        return
    end = ends.pop()
    if end * ahead @ (centre_of_mass - axle) < _STEADY * (centre_of_mass[2] - floor):
        size = pair[0].radius / 5
        overhang = max(extents[int(end > 0)] for extents in reach) - size
        x, y, _ = axle - end * ahead * max(0.8 * overhang, 0.0)
        pose = Pose(vec3((x, y, floor + 2 * _CASTER_LIFT + size)))
        ball = Shape("sphere", pose, (size, 0.0, 0.0), contact=_FRICTIONLESS)
        next(iter(bodies[0].links)).collisions.append(ball)


def _trails(wheel: Wheel) -> bool:
    """Only a wheel that is set off from its pivot swings into line."""
    pivot = wheel.pivot
    return bool(pivot and math.dist(pivot.rest.position[:2], wheel.centre[:2]) > 1e-3)


def slip_factor(wheels: list[Wheel]) -> float:
    """How much wider than its track a skid steer acts: 1 + (wheelbase / track)² on four wheels."""
    x, y, _ = wheels[0].body.axis
    centres = np.array([wheel.centre[:2] for wheel in wheels])
    sideways, lengthways = np.var(centres @ (x, y)), np.var(centres @ (-y, x))
    return float(1 + lengthways / sideways) if sideways > 1e-8 else 1.0


def _fit_tyre(wheel: Wheel, radius: float, contact: Contact) -> None:
    """A flattened sphere touches the floor at one point, and keeps the robot's true width."""
    links = list(wheel.body.links)
    for link in links:
        link.collisions = []
    turn = np.empty(4)
    mujoco.mju_quatZ2Vec(turn, np.array(wheel.joint.axis))
    pose = Pose(Pose(wheel.centre).relative_to(wheel.body.rest).position, quat(turn))
    half_width = min(max(wheel.half_width, radius / 5), radius)
    links[0].collisions = [Shape("ellipsoid", pose, (radius, radius, half_width), contact=contact)]


def _level(link: Link, pose: Pose, floor: float, radius: float, *, fixed: bool) -> None:
    """A `fixed` link's small shape at the floor is a caster, and becomes a ball that just touches."""
    for index, shape in enumerate(link.collisions):
        low, high = bounds([(pose, shape)])
        gap, friction = low[2] - floor, shape.contact.friction
        slippery = friction is not None and friction <= 0.2
        meant = bool(_CASTER.search(link.name)) or shape.kind == "sphere" or slippery
        if gap > (radius / 2 if meant else 0.002):
            continue
        shape.contact = _FRICTIONLESS
        if fixed and gap > -radius and max((high - low)[:2]) < (4 if meant else 2) * radius:
            size = max(float(min(high - low)) / 2, radius / 10)
            x, y, _ = (low + high) / 2
            centre = Pose(vec3((x, y, floor + _CASTER_LIFT + size))).relative_to(pose)
            link.collisions[index] = Shape(
                "sphere", centre, (size, 0.0, 0.0), contact=_FRICTIONLESS
            )
