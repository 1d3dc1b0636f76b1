"""A description's bodies and wheels, as they stand."""

from roqsim.description.bodies import fuse
from roqsim.description.model import Description
from roqsim.description.wheels import Wheel, find_wheels


class Chassis:
    """`left` and `right` are the wheels of its drive. What is fixed to the world has no wheels."""

    def __init__(self, description: Description) -> None:
        drive = description.drive
        self.bodies = fuse(description)
        radii = {name: drive.radii.get(name, 0.0) for name in drive.joints} if drive else {}
        self.wheels = [] if description.anchored else find_wheels(self.bodies, radii)
        by_joint = {wheel.joint.name: wheel for wheel in self.wheels}
        self.left, self.right = (
            [by_joint[name] for name in side if name in by_joint]
            for side in ((drive.left, drive.right) if drive else ((), ()))
        )
        self.driven = self.left + self.right

    @property
    def gripping(self) -> list[Wheel]:
        """The wheels that set its course: the driven ones and those geared to them, or else any."""
        names = {wheel.joint.name for wheel in self.driven}
        geared = [w for w in self.wheels if w.joint.mimic and w.joint.mimic.leader in names]
        return self.driven + geared or [w for w in self.wheels if not w.caster] or self.wheels
