"""Finding and checking the joints of a car or a tricycle."""

from collections.abc import Iterator

import numpy as np

from roqsim.description.drive import Drive
from roqsim.description.model import Description, Joint
from roqsim.description.usage import Usage
from roqsim.description.wheels import Chassis, Wheel, linked_joints
from roqsim.errors.refusals import ModelError


def check(description: Description, drive: Drive) -> None:
    """Refuse named joints that are not wheels, or that steer none."""
    chassis = Chassis(description)
    rolling = {wheel.joint.name for wheel in chassis.wheels}
    for name in drive.traction:
        if rolling.isdisjoint(linked_joints(description, [name])):
            raise ModelError(f"the wheel of {name!r} has no shape, and the drive gives no radius")
    pivots = {_pivot(wheel).name for wheel in chassis.wheels if wheel.pivot}
    for name in drive.steering:
        if pivots.isdisjoint(linked_joints(description, [name])):
            raise ModelError(f"the steering joint {name!r} turns no wheel that can roll")


def _pivot(wheel: Wheel) -> Joint:
    assert wheel.pivot
    assert wheel.pivot.joint
    return wheel.pivot.joint


def _commanded(description: Description, joints: list[Joint], usage: Usage) -> list[str]:
    """The joints that have an interface, and that are among `joints` or move one of them."""
    moving = linked_joints(description, [joint.name for joint in joints])
    found = [j for j in description.joints.values() if j.name in moving - usage.passive]
    return [joint.name for joint in found if joint.commands and not joint.mimic]


def guess(description: Description, usage: Usage) -> Drive | None:
    """The drive of a robot whose steering and wheels both have interfaces, and that has a fixed axle."""
    wheels = [wheel for wheel in Chassis(description).wheels if not wheel.caster]
    steered = [wheel for wheel in wheels if wheel.steered]
    fixed = [wheel for wheel in wheels if not wheel.pivot]
    steering = _commanded(description, [*map(_pivot, steered)], usage)
    traction = _commanded(description, [wheel.joint for wheel in steered + fixed], usage)
    if not (fixed and traction and 0 < len(steering) <= 2 and _one_axle(steered)):
        return None
    single = len(steered) == 1 and traction == [steered[0].joint.name]
    return Drive("tricycle" if single else "ackermann", steering=steering, traction=traction)


def _one_axle(wheels: list[Wheel]) -> bool:
    return bool(np.ptp(_ahead(wheels, wheels[0])) < wheels[0].radius)


def _ahead(wheels: list[Wheel], along: Wheel) -> list[float]:
    """The places of `wheels` in the direction in which `along` rolls."""
    direction = np.cross(along.body.axis, (0.0, 0.0, 1.0))
    return [float(direction @ wheel.centre / np.linalg.norm(direction)) for wheel in wheels]


def find_joints(description: Description, drive: Drive, usage: Usage) -> Iterator[str]:
    """Fill in the joints that the drive does not name. Those that have interfaces are preferred."""
    wheels = [wheel for wheel in Chassis(description).wheels if not wheel.caster]
    steered = [wheel for wheel in wheels if wheel.steered]
    if not drive.steering:
        pivots = list(dict.fromkeys(map(_pivot, steered)))
        free = [joint.name for joint in pivots if not joint.mimic]
        drive.steering = _commanded(description, pivots, usage) or free
        yield f"{', '.join(drive.steering)} for steering"
    if not drive.traction:
        usual = steered if drive.kind == "tricycle" else [w for w in wheels if not w.pivot]
        joints = [wheel.joint for wheel in (steered if drive.kind == "tricycle" else wheels)]
        free = [wheel.joint.name for wheel in usual if not wheel.joint.mimic]
        drive.traction = _commanded(description, joints, usage) or free
        yield f"{', '.join(drive.traction)} for traction"


def dimensions(chassis: Chassis, drive: Drive) -> Iterator[tuple[str, float | None, float]]:
    """Each dimension's name, with its stated and its measured value."""
    steered = [wheel for wheel in chassis.gripping if wheel.steered]
    fixed = [wheel for wheel in chassis.gripping if not wheel.pivot]
    if not (steered and fixed):
        return
    front, rear = (np.mean(_ahead(wheels, fixed[0])) for wheels in (steered, fixed))
    yield "wheelbase", drive.wheelbase, float(abs(front - rear))
    axes = [wheel.pivot.anchor for wheel in steered if wheel.pivot]
    for what, stated, points in (
        ("wheel separation", drive.separation, [wheel.centre for wheel in chassis.driven]),
        ("steering track", drive.steering_separation, axes),
    ):
        if len(points) > 1:
            yield what, stated, float(np.ptp(np.dot(points, fixed[0].body.axis)))
