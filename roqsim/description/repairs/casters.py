"""Repairs to casters and other supports that do not steer the robot."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from roqsim.description.model import Description, Friction, Link, Shape, bounds
from roqsim.description.usage import Usage
from roqsim.description.wheels import CASTER, Chassis, Wheel
from roqsim.geometry import Pose, vec3

# Heights that differ by less are the same, m.
_LEVEL = 5e-5


class _Support(NamedTuple):
    """`pose` is that of the link. `ahead` is along the rolling direction, and `gap` is to the floor."""

    link: Link
    pose: Pose
    shape: Shape
    wheel: Wheel | None
    ahead: float
    gap: float


def _supports(chassis: Chassis) -> Iterator[_Support]:
    """The caster wheels, and the small shapes near the floor that act as casters."""
    if not (gripping := chassis.gripping):
        return
    floor, radius = min(w.bottom for w in gripping), max(w.radius for w in gripping)
    ahead = np.cross(gripping[0].body.axis, (0.0, 0.0, 1.0))
    wheels = {wheel.body: wheel for wheel in chassis.wheels}
    for body in chassis.bodies:
        if (wheel := wheels.get(body)) in gripping:
            continue
        for link, pose in body.links.items():
            for shape in link.collisions:
                low, high = bounds([(body.rest @ pose, shape)])
                meant = bool(wheel or CASTER.search(link.name)) or shape.kind == "sphere"
                small = max((high - low)[:2]) < (4 if meant else 2) * radius
                if small and -radius < low[2] - floor < radius / 2:
                    place = float((low + high) / 2 @ ahead)
                    yield _Support(link, body.rest @ pose, shape, wheel, place, low[2] - floor)


def caster_friction(description: Description, _: Usage) -> Iterator[str]:
    """Let a caster that cannot roll slide freely. With the usual friction it would act as a brake."""
    chassis = Chassis(description)
    if description.drive and description.drive.kind == "planar":
        return
    changed: dict[str, None] = {}
    for support in _supports(chassis):
        wheel = support.wheel
        ball = support.shape.kind == "sphere"
        rolls = wheel and (wheel.trail > 1e-3 or not (wheel.caster or ball))
        if not (rolls or support.shape.friction.stated):
            support.shape.friction = Friction(0.0, 0.0)
            changed[support.link.name] = None
    yield from changed


def caster_height(description: Description, _: Usage) -> Iterator[str]:
    """Raise the casters that would hold the driven wheels off the floor, until they just touch it."""
    chassis = Chassis(description)
    supports = list(_supports(chassis))
    ahead = np.cross(chassis.gripping[0].body.axis, (0.0, 0.0, 1.0)) if supports else np.zeros(3)
    axles = [float(ahead @ wheel.centre) for wheel in chassis.gripping]
    low = [support for support in supports if support.gap < -_LEVEL]
    if not low or not (np.ptp(axles) > 1e-3 or _lifts(supports, float(np.mean(axles)))):
        return
    for link, pose, shape, wheel, _ahead, gap in low:
        if wheel:  # Shrink it, so that it stays centred on its axle.
            shape.size = vec3(s + gap if s > 0.99 * wheel.radius else s for s in shape.size)
        else:
            shape.pose = (Pose((0.0, 0.0, -gap)) @ pose @ shape.pose).relative_to(pose)
        yield f"{link.name} by {-gap * 1000:.2g} mm"


def _lifts(supports: list[_Support], axle: float) -> bool:
    """Whether the line between two supports on either side of the axle passes below the wheels."""
    if any(abs(s.ahead - axle) < 0.01 and s.gap < -_LEVEL for s in supports):
        return True
    front, rear = ([s for s in supports if side * (s.ahead - axle) > 0] for side in (1, -1))
    return any(
        np.interp(axle, (b.ahead, a.ahead), (b.gap, a.gap)) < -_LEVEL
        for a, b in itertools.product(front, rear)
    )
