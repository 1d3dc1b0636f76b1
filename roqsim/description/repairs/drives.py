"""Repairs to a drive that is missing, or that does not fit its wheels."""

import math
import re
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from roqsim.control import layout
from roqsim.control.kinematics import skid_factor
from roqsim.control.traction import LOCKED
from roqsim.description.drive import Drive
from roqsim.description.inertia import inertia_of
from roqsim.description.model import Description, Friction
from roqsim.description.repairs import steering
from roqsim.description.usage import Usage
from roqsim.description.wheels import Chassis, Wheel, resolve_joints
from roqsim.errors.refusals import ModelError
from roqsim.geometry import from_yaw, rotate

_SIDE = re.compile(r"left|right|(?<![a-z])([lr]|[fb][lr]|r[lr]|[lr][fb])(?![a-z])", re.IGNORECASE)
# The limits of a drive that a repair adds, in m/s² and rad/s².
_ACCELERATION, _ANGULAR_ACCELERATION = 1.5, 3.0
# A stated dimension counts as right if it is within this share of the measured one.
_TOLERANCE = 0.02
_SLICK = 0.01  # A wheel with less friction than this slides freely.
# By kind: the fewest joints in each of a drive's two lists, the most in each, and that in words.
_NEEDS = {
    "differential": (1, (math.inf, math.inf), "wheels on the left and on the right"),
    "mecanum": (2, (2, 2), "two wheels on each side"),
    "ackermann": (1, (2, math.inf), "one or two steering joints and a driven wheel"),
    "tricycle": (1, (1, 1), "one steering joint and one driven wheel"),
}


def adopt_steering(description: Description, usage: Usage) -> None:
    """Take the drive that the world gives to a car or a tricycle, so that the repairs prepare for it."""
    if not (given := usage.steering) or description.anchored:
        return
    own = Drive(given.kind, acceleration=_ACCELERATION, guessed=True)
    description.drive = drive = description.drive or own
    if drive.kind == given.kind:
        drive.steering = list(given.steering) or drive.steering
        drive.traction = list(given.traction) or drive.traction


def check_drive(description: Description) -> None:
    """Refuse a drive whose joints are not wheels, and drop that of a robot that cannot move."""
    if not (drive := description.drive):
        return
    if description.anchored:
        description.drive = None
        description.unread.append("its drive (the robot is fixed to the world)")
        return
    resolve_joints(drive, description)
    if drive.steers:
        steering.check(description, drive)
        return
    driven = Chassis(description).driven
    for name in set(drive.joints) - {wheel.joint.name for wheel in driven}:
        raise ModelError(f"the wheel of {name!r} has no shape, and the drive gives no radius")
    if driven and not _rows(driven):
        names = ", ".join(drive.joints)
        raise ModelError(f"the drive's joints {names} are not wheels on the left and on the right")


def drive_joints(description: Description, usage: Usage) -> Iterator[str]:
    """Find the wheels and the steering of a drive that does not name them."""
    if not (drive := description.drive) or drive.kind == "planar":
        return
    if drive.steers:
        yield from steering.find_joints(description, drive, usage)
    elif not drive.joints:
        wheels = _free_wheels(Chassis(description).wheels, usage)
        fixed = [wheel for wheel in wheels if not wheel.pivot]
        if rows := _rows([wheel for wheel in fixed if wheel.joint.commands] or fixed):
            drive.left, drive.right = ([wheel.joint.name for wheel in row] for row in rows)
            yield ", ".join(drive.joints)


def check_complete(description: Description) -> None:
    """Refuse a drive that still lacks joints after the repairs."""
    if not (drive := description.drive) or drive.kind == "planar":
        return
    lists = (drive.steering, drive.traction) if drive.steers else (drive.left, drive.right)
    fewest, most, needs = _NEEDS[drive.kind]
    if not all(fewest <= len(names) <= n for names, n in zip(lists, most, strict=True)):
        found = ", ".join(drive.steering + drive.joints) or "none"
        raise ModelError(f"the {drive.kind} drive needs {needs}, but its joints are: {found}")


def _free_wheels(wheels: Sequence[Wheel], usage: Usage) -> list[Wheel]:
    return [w for w in wheels if not (w.caster or w.joint.mimic or w.joint.name in usage.passive)]


def guessed_drive(description: Description, usage: Usage) -> Iterator[str]:
    """Add a drive for wheels that have velocity interfaces, or else that are named left and right."""
    if description.drive:
        return
    wheels = Chassis(description).wheels
    if any(wheel.steered for wheel in wheels):
        yield from _guessed_steering(description, usage)
        return
    fixed = _free_wheels(wheels, usage)
    commanded = [wheel for wheel in fixed if "velocity" in wheel.joint.commands]
    named = [w for w in fixed if not w.pivot and _SIDE.search(f"{w.joint.name} {w.body.name}")]
    driven = commanded or ([] if usage.prop else named)
    straight = all(abs(wheel.body.axis[1]) > 0.99 for wheel in driven)
    if not straight or not (rows := _rows(driven)):
        return
    mecanum = len(driven) == 4 and len(rows[0]) == 2 and all(map(_has_rollers, driven))
    left, right = ([wheel.joint.name for wheel in row] for row in rows)
    description.drive = Drive("mecanum" if mecanum else "differential", left, right)
    description.drive.acceleration, description.drive.guessed = _ACCELERATION, True
    kind = "an omni_drive" if mecanum else "a diff_drive"
    yield f"{kind} for {', '.join(left + right)}, with {_ACCELERATION:g} m/s² at most"


def _guessed_steering(description: Description, usage: Usage) -> Iterator[str]:
    if drive := steering.guess(description, usage):
        description.drive, drive.acceleration, drive.guessed = drive, _ACCELERATION, True
        kind = "a tricycle_drive" if drive.kind == "tricycle" else "an ackermann_drive"
        joints = ", ".join(drive.traction + drive.steering)
        yield f"{kind} for {joints}, with {_ACCELERATION:g} m/s² at most"
    elif not usage.prop:
        description.warnings.append(
            "it has steered wheels but no drive, so it takes no cmd_vel; "
            "for a car or a tricycle, add an `ackermann_drive` or a `tricycle_drive`"
        )


def _has_rollers(wheel: Wheel) -> bool:
    """Whether the wheel's friction has a direction that is slanted to its axle and fixed in the base."""
    frictions = [shape.friction for link in wheel.body.links for shape in link.collisions]
    own = {link.name for link in wheel.body.links}
    return any(
        f.direction
        and f.frame not in (None, *own)
        and 0.5 < abs(f.direction[1]) / math.hypot(*f.direction) < 0.87
        for f in frictions
    )


def _rows(wheels: Sequence[Wheel], heading: float | None = None) -> list[list[Wheel]]:
    """The left wheels and the right wheels, each from the front. It is empty unless both have some."""
    if len(wheels) < 2:
        return []
    if heading is None:
        heading = _heading(wheels, wheels)
    places = {wheel: _place(wheel, heading) for wheel in wheels}
    lefts = [left for _, left in places.values()]
    middle = (max(lefts) + min(lefts)) / 2
    ordered = sorted(wheels, key=lambda wheel: -places[wheel][0])
    rows = [[w for w in ordered if side * (places[w][1] - middle) > 1e-3] for side in (1, -1)]
    return rows if all(rows) and sum(map(len, rows)) == len(wheels) else []


def _heading(left: Sequence[Wheel], right: Sequence[Wheel]) -> float:
    rows = ([layout.Axle(w.centre, w.body.axis) for w in row] for row in (left, right))
    return layout.heading(*rows)


def _place(wheel: Wheel, heading: float) -> tuple[float, float]:
    """How far a wheel is ahead of the root and to its left."""
    (x, y, _), cos, sin = wheel.centre, math.cos(heading), math.sin(heading)
    return x * cos + y * sin, y * cos - x * sin


def wheel_sides(description: Description, _: Usage) -> Iterator[str]:
    """Swap left and right where they are reversed, as in the legacy mode of Gazebo Classic's plugin."""
    chassis, drive = Chassis(description), description.drive
    if not (drive and chassis.left):
        return
    rows = _rows(chassis.driven, _heading(chassis.left, chassis.right))
    left, right = ([wheel.joint.name for wheel in row] for row in rows)
    order = list if drive.kind == "mecanum" else sorted
    if (order(drive.left), order(drive.right)) != (order(left), order(right)):
        drive.left, drive.right = left, right
        yield f"left is {', '.join(left)}, and right is {', '.join(right)}"


def _measured(chassis: Chassis) -> tuple[float, float]:
    """The measured wheel separation and wheelbase."""
    heading = _heading(chassis.left, chassis.right)
    left = np.array([_place(wheel, heading) for wheel in chassis.left])
    right = np.array([_place(wheel, heading) for wheel in chassis.right])
    return abs(float(left[:, 1].mean() - right[:, 1].mean())), float(np.ptp(left[:, 0]))


def wheel_dimensions(description: Description, _: Usage) -> Iterator[str]:
    """Measure the dimensions that the drive does not state."""
    chassis, drive = Chassis(description), description.drive
    if not (drive and chassis.left):
        return
    separation, wheelbase = _measured(chassis)
    if not drive.radii:
        drive.radii = {wheel.joint.name: wheel.radius for wheel in chassis.driven}
        yield f"radius {fmean(drive.radii.values()):.4g} m"
    if drive.separation is None:
        drive.separation = separation
        yield f"separation {separation:.4g} m"
    if drive.kind == "mecanum" and drive.wheelbase is None:
        drive.wheelbase = wheelbase
        yield f"wheelbase {wheelbase:.4g} m"


def compare_dimensions(description: Description) -> None:
    """Warn if the drive's dimensions differ from the wheels'. The drive still uses its own."""
    chassis, drive = Chassis(description), description.drive
    if not (drive and chassis.driven):
        return
    pairs = {("wheel radius", drive.radii.get(w.joint.name), w.radius) for w in chassis.driven}
    if drive.steers:
        pairs.update(steering.dimensions(chassis, drive))
    elif drive.kind != "differential" or _skid_factor(chassis) < 1 + _TOLERANCE:
        pairs.add(("wheel separation", drive.separation, _measured(chassis)[0]))
    description.warnings += sorted(
        {
            f"the drive states a {what} of {stated:g} m, but the wheels have {true:.4g} m, "
            "so the robot's speed and odometry will be wrong; correct the drive plugin"
            for what, stated, true in pairs
            if stated and true and abs(stated / true - 1) > _TOLERANCE
        }
    )


def skid_track(description: Description, _: Usage) -> Iterator[str]:
    """Set the slip factor of a skid steer. With its true track it would turn at about half the rate."""
    chassis, drive = Chassis(description), description.drive
    if not (drive and drive.kind == "differential" and drive.separation and chassis.left):
        return
    calibrated = abs(drive.separation / _measured(chassis)[0] - 1) > 5 * _TOLERANCE
    if not calibrated and (factor := _skid_factor(chassis)) > 1 + _TOLERANCE:
        drive.slip_factor = factor * _measured(chassis)[0] / drive.separation
        yield f"a slip_factor of {drive.slip_factor:.3g}"


def _skid_factor(chassis: Chassis) -> float:
    """The slip factor that results from the wheels that cannot swivel and that grip sideways."""
    floor = min(wheel.bottom for wheel in chassis.driven)
    wheels = [
        wheel
        for wheel in chassis.wheels
        if wheel in chassis.gripping or not (wheel.pivot or wheel.caster or _grip(wheel) < _SLICK)
        if wheel.bottom < floor + 0.02 * wheel.radius
    ]
    if len(wheels) < 3 or any(wheel.pivot for wheel in wheels):
        return 1.0
    heading = _heading(chassis.left, chassis.right)
    places = np.array([_place(wheel, heading) for wheel in wheels])
    # A trailer whose hitch cannot pitch or roll is one rigid load with the robot.
    towed = [w for w in chassis.wheels if w.pivot and not w.caster and _rigidly_towed(w)]
    apart = {b for w in chassis.wheels if w.pivot and w not in towed for b in w.pivot.below()}
    x, y, _ = inertia_of(body for body in chassis.bodies if body not in apart).centre
    centre = rotate(from_yaw(-heading), (x, y, 0.0))
    # With tyres of equal stiffness, the loads vary linearly with position and balance the centre of mass.
    balance = np.array([(1.0, *_place(wheel, heading)) for wheel in wheels + towed]).T
    loads = np.linalg.lstsq(balance, (1.0, *centre[:2]), rcond=None)[0].clip(1e-3)[: len(wheels)]
    grips = [min(_grip(wheel), 1.0) for wheel in wheels]
    driven = [wheel in chassis.gripping for wheel in wheels]
    return skid_factor(places.tolist(), (loads * grips).tolist(), driven)


def _rigidly_towed(wheel: Wheel) -> bool:
    between = (body for body in wheel.body.lineage() if body.joint and body is not wheel.body)
    return all(abs(body.axis[2]) > 0.9 for body in between)


def _grip(wheel: Wheel) -> float:
    stated = (mu for _, shape in wheel.body.shapes() for mu in shape.friction.stated)
    return max(max(stated, default=1.0), 1e-3)


def planar_traction(description: Description, _: Usage) -> Iterator[str]:
    """Give a planar base grip and lock its wheels. Its file has neither, since Gazebo just moves it."""
    drive = description.drive
    if not (drive and drive.kind == "planar"):
        return
    chassis = Chassis(description)
    for link in description.links.values():
        for shape in link.collisions:
            shape.friction = Friction()
    yield "it pushes against the ground with a friction of 1"
    if weightless := [link for link in chassis.bodies[0].links if not link.has_weight]:
        for link in weightless:
            link.has_weight = True
        yield "its base has weight, to press it to the ground"
    rolling = {body.joint for wheel in chassis.wheels for body in (wheel.body, wheel.pivot) if body}
    for joint in filter(None, rolling):
        joint.damping = LOCKED * inertia_of(chassis.bodies).mass
    if rolling:
        yield "its wheels do not turn"
    if not (drive.linear.max_acceleration or drive.angular.max_acceleration):
        drive.acceleration, drive.angular_acceleration = _ACCELERATION, _ANGULAR_ACCELERATION
        yield f"it speeds up by {_ACCELERATION:g} m/s² and {_ANGULAR_ACCELERATION:g} rad/s² at most"
