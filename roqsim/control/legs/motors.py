"""The actuators on the joints of legs."""

from typing import NamedTuple

from roqsim.control.joints import Joints
from roqsim.core.scope import Scope
from roqsim.core.servos import Law, servo
from roqsim.errors import InputError


class Motor(NamedTuple):
    """As `Servo`. The gains of a position servo are at the joint, in N m/rad and N m s/rad."""

    law: Law
    ctrl: int
    scale: float
    stiffness: float
    damping: float


def motors_of(scope: Scope, joints: Joints) -> list[Motor]:
    model, by_joint = scope.model, {}
    for name, actuator in scope.ids("actuator").items():
        law, ctrl, scale, lag, joint = servo(scope, name)
        gear = model.actuator_gear[actuator, 0]
        stiffness = float(-model.actuator_biasprm[actuator, 1] * gear * gear)
        by_joint[joint] = Motor(law, ctrl, scale, stiffness, lag * stiffness)
    for name, joint in zip(joints.names, joints.ids, strict=True):
        if joint not in by_joint:
            raise InputError(f"the joint {name!r} has no actuator")
    return [by_joint[joint] for joint in joints.ids]
