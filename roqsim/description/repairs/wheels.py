"""Repairs to wheels, so that they roll."""

from collections.abc import Iterator

import mujoco
import numpy as np

from roqsim.description.model import Description, Friction, Shape
from roqsim.description.usage import Usage
from roqsim.description.wheels import Chassis, Wheel
from roqsim.geometry import Pose, quat, rotate


def wheel_limits(description: Description, _: Usage) -> Iterator[str]:
    """Drop the end stops of driven wheels."""
    for wheel in Chassis(description).driven:
        if wheel.joint.limits:
            wheel.joint.limits = None
            yield wheel.joint.name


def friction_direction(description: Description, _: Usage) -> Iterator[str]:
    """Use one coefficient of friction, unless two have a direction that does not spin with a wheel."""
    axles = {
        link.name: rotate(Pose().relative_to(pose).orientation, wheel.joint.axis)
        for wheel in Chassis(description).wheels
        for link, pose in wheel.body.links.items()
    }
    for link in description.links.values():
        changed = None
        for shape in link.collisions:
            friction, axle = shape.friction, axles.get(shape.friction.frame or link.name)
            direction = friction.direction
            if direction and axle:
                askew = np.linalg.norm(np.cross(direction, axle)) / np.linalg.norm(direction)
                direction = direction if askew < 0.01 else None
            both = [1.0 if mu is None else mu for mu in friction[:2]]
            if friction.stated and (min(both) >= 1 or not direction):
                most = max(friction.stated)
                shape.friction = Friction(most, most)
                changed = changed if both == [most, most] else most
        if changed is not None:
            yield f"{link.name} has {changed:g} in every direction"


def wheel_contact(description: Description, _: Usage) -> Iterator[str]:
    """Replace a wheel's shapes. A cylinder's two edges resist turning, and a mesh has corners."""
    for wheel in Chassis(description).wheels:
        solids = [shape for link in wheel.body.links for shape in link.collisions]
        if [shape.kind for shape in solids] != ["sphere"]:
            _fit_tyre(wheel)
            yield wheel.body.name


def _fit_tyre(wheel: Wheel) -> None:
    """Use a flattened sphere, which touches the floor at one point and keeps the robot's true width."""
    links = list(wheel.body.links)
    stated = [
        shape.friction._replace(frame=shape.friction.frame or link.name)
        for link in links
        for shape in link.collisions
        if shape.friction.stated
    ]
    for link in links:
        link.collisions = []
    turn = np.empty(4)
    mujoco.mju_quatZ2Vec(turn, np.array(wheel.joint.axis))
    pose = Pose(Pose(wheel.centre).relative_to(wheel.body.rest).position, quat(turn))
    radius = wheel.radius
    size = radius, radius, min(max(wheel.half_width, radius / 5), radius)
    friction = stated[0] if stated else Friction()
    links[0].collisions = [Shape("ellipsoid", pose, size, friction=friction)]
