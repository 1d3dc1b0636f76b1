"""Repairs to links: shapes, masses and friction that are missing or impossible."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from roqsim.description.bodies import fuse
from roqsim.description.mesh_formats.patches import Floats
from roqsim.description.model import Description, Inertial, Link, bounds
from roqsim.description.usage import Usage
from roqsim.geometry import Pose

# The density of a link's bounding box, kg/m³.
_DENSITY = 300.0
_MAX_MASS = 1e7
# The mass and size that are assumed for a link with no shape, kg and m.
_DUMMY_MASS = 1e-3
_DUMMY_SIDE = 0.02
# Files give 1e5 and more to mean that a surface never slips. Two such surfaces would jam the solver.
_MOST_FRICTION = 10.0


def missing_shapes(description: Description, _: Usage) -> Iterator[str]:
    """Fill in missing shapes: sensors see only visual ones, and only collision ones bear weight."""
    links = description.links.values()
    # An SDF model that has no collisions and cannot fall is meant as a marker or a decoration.
    falls = not description.anchored and any(link.has_weight for link in links)
    may_guess = falls or not description.explicit
    if may_guess and not any(k.collisions for k in links) and any(k.visuals for k in links):
        for link in links:
            link.collisions = [replace(shape) for shape in link.visuals]
        yield "it collides with its visual shapes"
    if unseen := [link for link in links if link.collisions and not link.visuals]:
        for link in unseen:
            link.visuals = [replace(shape) for shape in link.collisions]
        yield f"sensors see the collision shapes of {', '.join(link.name for link in unseen)}"


def mass(description: Description, _: Usage) -> Iterator[str]:
    for body in fuse(description):
        for link in body.links:
            if link.inertial and not 0 <= link.inertial.mass <= _MAX_MASS:
                given, link.inertial = link.inertial.mass, _from_shapes(link)
                yield f"{link.name} has {link.inertial.mass:.3g} kg, not {given:g} kg"
        given = sum(link.inertial.mass for link in body.links if link.inertial)
        bare = [link for link in body.links if not (link.inertial and link.inertial.mass)]
        guesses = {link: _from_shapes(link) for link in bare if link.shapes}
        # A link may leave its mass to one that is fixed to it, so only a far too light body changes.
        if guesses and given < 0.02 * max(guess.mass for guess in guesses.values()):
            for link, guess in guesses.items():
                link.inertial = guess
                yield f"{link.name} had none, and has {guess.mass:.3g} kg"


def dummy_mass(description: Description, _: Usage) -> Iterator[str]:
    for body in fuse(description):
        if sum(link.inertial.mass for link in body.links if link.inertial) < 1e-6:
            for link in body.links:
                link.inertial = None
            first = next(iter(body.links))
            first.inertial = _box(_DUMMY_MASS, np.zeros(3), np.full(3, _DUMMY_SIDE))
            yield first.name


def inertia(description: Description, _: Usage) -> Iterator[str]:
    for link in description.links.values():
        if (given := link.inertial) and given.mass > 0 and (fault := _fault(link, given)):
            low, high = _bounds(link)
            link.inertial = _box(given.mass, given.centre, high - low)
            yield f"{link.name} had {fault}"


def _fault(link: Link, given: Inertial) -> str:
    low, high = _bounds(link)
    least, middle, most = np.linalg.eigvalsh(given.tensor)
    gyration, size = np.sqrt(abs(most) / given.mass), float(np.linalg.norm(high - low))
    if least <= 0:
        return "a negative moment" if least < 0 else "a zero moment"
    if least + middle < 0.999 * most:
        return "moments that break the triangle inequality"
    if not (size / 300 < gyration < 3 * size if link.shapes else gyration < 100):
        return "moments out of proportion to its size"
    return ""


def friction_limit(description: Description, _: Usage) -> Iterator[str]:
    for link in description.links.values():
        if any(mu > _MOST_FRICTION for shape in link.collisions for mu in shape.friction.stated):
            for shape in link.collisions:
                along, across = (mu and min(mu, _MOST_FRICTION) for mu in shape.friction[:2])
                shape.friction = shape.friction._replace(along=along, across=across)
            yield link.name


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
