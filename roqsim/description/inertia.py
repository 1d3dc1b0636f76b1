"""Each body's inertia, from its links', with the impossible and the absurd repaired."""

import numpy as np

from roqsim.core.geometry import Pose
from roqsim.description.bodies import Body
from roqsim.description.mesh_formats import Floats
from roqsim.description.model import Inertial, Link, bounds, rotation

# Of a link's bounding box, kg/m³.
_DENSITY = 300.0
_MAX_MASS = 1e7
# What a link with no shape is taken for, kg and m.
_DUMMY_MASS = 1e-3
_DUMMY_SIDE = 0.02


def body_inertia(body: Body, repairs: dict[str, str]) -> Inertial:
    """In the body's frame. `repairs` gets what was wrong, by link."""
    inertials = {link: own for link in body.links if (own := _checked(link, repairs))}
    # A link may leave its mass to another that is fixed to it, so only a hollow body is filled.
    if guesses := {k: _from_shapes(k) for k in body.links if k.shapes and k not in inertials}:
        given = sum(inertial.mass for inertial in inertials.values())
        if given < 0.02 * max(guess.mass for guess in guesses.values()):
            inertials |= guesses
            for link in guesses:
                repairs.setdefault(link.name, "no mass")
    parts = [_moved(inertial, body.links[link]) for link, inertial in inertials.items()]
    mass = sum(part.mass for part in parts)
    if mass < 1e-6:
        return _box(_DUMMY_MASS, np.zeros(3), np.full(3, _DUMMY_SIDE))
    centre = np.sum([part.mass * part.centre for part in parts], axis=0) / mass
    tensor = 1e-12 * np.eye(3)
    for part in parts:
        arm = part.centre - centre
        tensor = tensor + part.tensor + part.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    return Inertial(mass, centre, tensor)


def centre_of_mass(inertials: dict[Body, Inertial]) -> Floats:
    """In the root, with every joint at zero."""
    parts = [_moved(inertial, body.rest) for body, inertial in inertials.items()]
    return np.average([part.centre for part in parts], 0, [part.mass for part in parts])


def principal(tensor: Floats) -> tuple[Floats, Floats]:
    """The principal moments, rising, and a rotation with their axes as its columns."""
    moments, axes = np.linalg.eigh(tensor)
    moments[2] = min(moments[2], moments[0] + moments[1])  # A flat plate, after rounding.
    return moments, axes * np.linalg.det(axes)


def _checked(link: Link, repairs: dict[str, str]) -> Inertial | None:
    """None for a link with no mass."""
    given = link.inertial
    if given is None or given.mass == 0:
        return None
    if not 0 < given.mass <= _MAX_MASS:
        repairs[link.name] = f"a mass of {given.mass:g} kg"
        return _from_shapes(link)
    low, high = _bounds(link)
    least, middle, most = np.linalg.eigvalsh(given.tensor)
    gyration, size = np.sqrt(abs(most) / given.mass), float(np.linalg.norm(high - low))
    if least <= 0:
        repairs[link.name] = "a negative moment" if least < 0 else "a zero moment"
    elif least + middle < 0.999 * most:
        repairs[link.name] = "moments that break the triangle inequality"
    elif not (size / 300 < gyration < 3 * size if link.shapes else gyration < 100):
        repairs[link.name] = "moments out of proportion to its size"
    else:
        return given
    return _box(given.mass, given.centre, high - low)


def _bounds(link: Link) -> tuple[Floats, Floats]:
    if not link.shapes:
        return np.full(3, -_DUMMY_SIDE / 2), np.full(3, _DUMMY_SIDE / 2)
    return bounds((Pose(), shape) for shape in link.shapes)


def _from_shapes(link: Link) -> Inertial:
    low, high = _bounds(link)
    mass = max(_DENSITY * float(np.prod(high - low)), _DUMMY_MASS)
    return _box(mass, (low + high) / 2, high - low)


def _box(mass: float, centre: Floats, sides: Floats) -> Inertial:
    return Inertial(mass, centre, np.diag(mass / 12 * (sides @ sides - sides**2)))


def _moved(inertial: Inertial, pose: Pose) -> Inertial:
    turn = rotation(pose)
    centre = turn @ inertial.centre + pose.position
    return Inertial(inertial.mass, centre, turn @ inertial.tensor @ turn.T)
