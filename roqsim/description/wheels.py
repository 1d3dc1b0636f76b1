"""Finding a robot's wheels and casters.

Positions are in the root link, which has z up, with every joint at zero.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from roqsim.description.bodies import Body, fuse
from roqsim.description.drive import Drive
from roqsim.description.model import Description, Joint, bounds
from roqsim.errors import suggest
from roqsim.errors.refusals import ModelError
from roqsim.geometry import Vec3, vec3

CASTER = re.compile(r"cast[eo]r", re.IGNORECASE)
ROLLING = re.compile(r"wheel|cast[eo]r|roller", re.IGNORECASE)


@dataclass(eq=False)
class Wheel:
    """`pivot` is the body that swivels the wheel about the vertical, if there is one.

    It is `linked` if the drive's steering, or a joint that has a motor, turns that pivot.
    """

    body: Body
    joint: Joint
    centre: Vec3
    radius: float
    half_width: float
    pivot: Body | None
    linked: bool = False

    @property
    def bottom(self) -> float:
        return self.centre[2] - self.radius

    @property
    def trail(self) -> float:
        """How far the wheel rolls behind its pivot. Only a wheel that trails swings into line."""
        if not self.pivot:
            return 0.0
        x, y, _ = np.subtract(self.centre, self.pivot.anchor)
        return float(abs(x * self.body.axis[1] - y * self.body.axis[0]))

    @property
    def steered(self) -> bool:
        """Whether the pivot has a motor, or has end stops and would not swing into line by itself."""
        if not (self.pivot and (joint := self.pivot.joint)):
            return False
        stopped = joint.limits and not named(CASTER, joint) and self.trail < self.radius / 2
        return bool(self.linked or joint.commands or stopped)

    @property
    def caster(self) -> bool:
        swivels = self.pivot is not None and self.pivot is self.body.parent
        swivels &= self.trail < 3 * self.radius  # A wheel that is farther behind is a trailer's.
        return not self.steered and (swivels or named(CASTER, self.joint))


def named(pattern: re.Pattern[str], joint: Joint) -> bool:
    return bool(pattern.search(f"{joint.name} {joint.child}"))


def find_wheels(bodies: list[Body], driven: Mapping[str, float]) -> list[Wheel]:
    """The joints in `driven`, and the round bodies that spin freely at the bottom of the robot.

    `driven` has the radius to take for a wheel that has no shape.
    """
    wheels: list[Wheel] = []
    for body in bodies[1:]:
        joint = body.joint
        assert joint
        endless = not joint.limits or joint.limits[1] - joint.limits[0] > 100
        if joint.turns and joint.name in driven:
            wheels += _measured(body, joint, driven[joint.name], roundness=0.0)
        elif joint.turns and endless and abs(body.axis[2]) < 0.3 and not body.children:
            wheels += _measured(body, joint, 0.0, roundness=0.6 if named(ROLLING, joint) else 0.9)
    if not wheels:
        return []
    floor = min((bounds(shapes)[0][2] for body in bodies if (shapes := body.shapes())), default=0)
    return [w for w in wheels if w.joint.name in driven or w.bottom < floor + w.radius]


def _measured(body: Body, joint: Joint, radius: float, *, roundness: float) -> Iterator[Wheel]:
    axis, origin = np.array(body.axis), np.array(body.anchor)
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
        above = (b for b in body.lineage() if b.joint and b.joint.turns)
        pivot = next((b for b in above if b is not body and abs(b.axis[2]) > 0.9), None)
        yield Wheel(body, joint, vec3(origin + along * axis), float(radius), half_width, pivot)


def across(axis: Vec3) -> list[Vec3]:
    """Two unit vectors that make a right-handed frame with `axis` as its z."""
    first = np.cross(np.roll(np.eye(3)[np.abs(axis).argmax()], 2), axis)
    first /= np.linalg.norm(first)
    return [vec3(first), vec3(np.cross(axis, first))]


def resolve_joints(drive: Drive, description: Description) -> None:
    """Give each of the drive's joints its full name. Refuses one that is unknown or is named twice."""
    for names in (drive.left, drive.right, drive.traction, drive.steering):
        names[:] = map(description.joint_name, names)
    drive.radii = {description.joint_name(name): radius for name, radius in drive.radii.items()}
    turning = {j.name for j in description.joints.values() if j.turns}
    moving = {j.name for j in description.joints.values() if j.scalar}
    for what, names, known in (
        ("wheel's", drive.joints, turning),
        ("steering", drive.steering, moving),
    ):
        for name in names:
            if name not in known:
                raise ModelError(f"{name!r} is not a {what} joint{suggest(name, known)}")
    if len(set(joints := drive.joints + drive.steering)) < len(joints):
        wanted = "different joints" if drive.steers else "wheels on the left and on the right"
        raise ModelError(f"{', '.join(joints)} are not {wanted}")


def linked_joints(description: Description, names: Iterable[str]) -> set[str]:
    """`names`, and the joints that move with them because they mimic or share a loop of links."""
    above = {joint.child: joint for joint in description.joints.values()}

    def carriers(link: str) -> Iterator[str]:
        while joint := above.get(link):
            if joint.kind != "fixed":
                yield joint.name
            link = joint.parent

    groups = [{j.name, j.mimic.leader} for j in description.joints.values() if j.mimic]
    groups += ({*carriers(j.parent)} ^ {*carriers(j.child)} for j in description.loops)
    linked = set(names)
    while reached := [group for group in groups if group & linked and group - linked]:
        linked = linked.union(*reached)
    return linked


class Chassis:
    """A description's bodies and wheels. `left` and `right` are the wheels of its drive.

    `drive_joints` are the names of all the joints that the drive moves, which need no servo.
    """

    def __init__(self, description: Description) -> None:
        drive = description.drive
        self.bodies = fuse(description)
        radii = {name: drive.radii.get(name, 0.0) for name in drive.joints} if drive else {}
        self.wheels = [] if description.anchored else find_wheels(self.bodies, radii)
        by_joint = {wheel.joint.name: wheel for wheel in self.wheels}
        self.left = [by_joint[name] for name in drive.left if name in by_joint] if drive else []
        self.right = [by_joint[name] for name in drive.right if name in by_joint] if drive else []
        self.driven = [by_joint[name] for name in drive.joints if name in by_joint] if drive else []
        self.drive_joints = {wheel.joint.name for wheel in self.driven}
        self._steers = bool(drive and drive.steers)
        turning = [joint.name for joint in description.joints.values() if joint.commands]
        if drive and drive.steers:
            self.drive_joints = linked_joints(description, drive.steering + drive.traction)
            turning += drive.steering
        turned = linked_joints(description, turning)
        for wheel in self.wheels:
            wheel.linked = bool(wheel.pivot and (j := wheel.pivot.joint) and j.name in turned)

    @property
    def gripping(self) -> list[Wheel]:
        """The wheels that set the course: the driven ones and those that mimic them, or else any."""
        if self._steers:
            return [w for w in self.wheels if w in self.driven or not w.caster]
        names = {wheel.joint.name for wheel in self.driven}
        geared = [w for w in self.wheels if w.joint.mimic and w.joint.mimic.leader in names]
        return self.driven + geared or [w for w in self.wheels if not w.caster] or self.wheels
