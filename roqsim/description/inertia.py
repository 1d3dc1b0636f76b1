"""Adding up the inertia of links."""

from collections.abc import Iterable

import numpy as np

from roqsim.description.bodies import Body
from roqsim.description.mesh_formats.patches import Floats
from roqsim.description.model import Inertial
from roqsim.geometry import Pose


def body_inertia(body: Body) -> Inertial:
    """The inertia of a body's links, in the body's frame."""
    return _total((pose, link.inertial) for link, pose in body.links.items())


def inertia_of(bodies: Iterable[Body]) -> Inertial:
    """The inertia of several bodies, in the root and with every joint at zero."""
    return _total((body.rest, body_inertia(body)) for body in bodies)


def _total(placed: Iterable[tuple[Pose, Inertial | None]]) -> Inertial:
    parts = [_moved(inertial, pose) for pose, inertial in placed if inertial and inertial.mass]
    if not (mass := sum(part.mass for part in parts)):
        return Inertial(0.0, np.zeros(3), np.zeros((3, 3)))
    centre = np.sum([part.mass * part.centre for part in parts], axis=0) / mass
    tensor = 1e-12 * np.eye(3)
    for part in parts:
        arm = part.centre - centre
        tensor = tensor + part.tensor + part.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    return Inertial(mass, centre, tensor)


def principal(tensor: Floats) -> tuple[Floats, Floats]:
    """The principal moments in ascending order, and a rotation with their axes as its columns."""
    moments, axes = np.linalg.eigh(tensor)
    if moments[2] < 1.01 * (moments[0] + moments[1]):  # A flat plate, after rounding.
        moments[2] = min(moments[2], moments[0] + moments[1])
    return moments, axes * np.linalg.det(axes)


def _moved(inertial: Inertial, pose: Pose) -> Inertial:
    turn = pose.matrix
    centre = turn @ inertial.centre + pose.position
    return Inertial(inertial.mass, centre, turn @ inertial.tensor @ turn.T)
