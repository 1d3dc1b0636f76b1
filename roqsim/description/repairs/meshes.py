"""Making concave meshes collide as they look. MuJoCo would collide with their convex hulls."""

from collections.abc import Iterator

import numpy as np

from roqsim.description.bodies import fuse
from roqsim.description.convex.pieces import MOST_FIXED, Fixed, Moving, Split, split
from roqsim.description.model import Description, Link, Shape
from roqsim.description.usage import Usage
from roqsim.description.wheels import Chassis
from roqsim.errors.refusals import ModelError
from roqsim.geometry import Pose, conjugate, rotate, vec3

MAX_FIXED_TRIANGLES = 500_000

# An error up to the first is not reported, and a fixed mesh with more than the second is refused, m.
_CLOSE, _WORST = 0.01, 0.1
_PROP = Moving(most=128, cells=2_000_000, allowed=0.0)
_ROBOT_LINK = Moving(most=32, cells=250_000, allowed=_CLOSE)
# A robot's link is nearly convex if its hull stands out by no more than this share of its diagonal.
_NEARLY_CONVEX = 0.05
# A fixed mesh of a robot that has a longer diagonal is its surroundings, and not its base, m.
_LARGEST_BASE = 2.0
_WAYS_OUT = "simplify it, or use its convex hull with `repairs: {concave_meshes: false}`"


def concave_meshes(description: Description, usage: Usage) -> Iterator[str]:
    """Split each concave collision mesh into convex pieces. A wheel stays whole, so that it rolls."""
    if not any(shape.mesh for link in description.links.values() for shape in link.collisions):
        return
    wheels = {wheel.body.name for wheel in Chassis(description).wheels}
    fixed = description.anchored or description.bolted if usage.static is None else usage.static
    for body in fuse(description):
        for link, pose in body.links.items() if body.name not in wheels else ():
            for shape in link.collisions:
                result = _split(link, shape, pose if fixed and not body.parent else None, usage)
                shape.pieces = result.pieces
                if result.pieces:
                    yield (change := _described(link, result))
                    if result.error > _CLOSE and len(result.pieces) >= MOST_FIXED:
                        description.warnings.append(change)


def _described(link: Link, result: Split) -> str:
    text = f"{link.name} has {len(result.pieces)} convex pieces"
    if result.at_limit:
        text += ", which is the limit"
    if result.at_limit or result.error > _CLOSE:
        text += f"; they may stand out from its surface by {result.error * 1000:.0f} mm"
    return text


def _split(link: Link, shape: Shape, fixed_at: Pose | None, usage: Usage) -> Split:
    if not (mesh := shape.mesh):
        return Split((), 0.0)
    diagonal = float(np.linalg.norm(np.ptp(mesh.points, axis=0))) * usage.scale
    if fixed_at is None or not (usage.prop or diagonal > _LARGEST_BASE):
        allowed = round(max(_CLOSE, _NEARLY_CONVEX * diagonal), 4)
        use = _PROP if usage.prop else _ROBOT_LINK._replace(allowed=allowed)
        return split(mesh.whole, use, usage.scale)
    what = f"the collision mesh of {link.name!r}"
    if mesh.triangles > MAX_FIXED_TRIANGLES:
        raise ModelError(
            f"{what} has {mesh.triangles} triangles, and the limit is {MAX_FIXED_TRIANGLES}; {_WAYS_OUT}"
        )
    up = rotate(conjugate((fixed_at @ shape.pose).orientation), (0.0, 0.0, 1.0))
    result = split(mesh.whole, Fixed(vec3(np.round(up, 6) + 0.0)), usage.scale)
    if result.error > _WORST:
        raise ModelError(
            f"{what} needs more than the limit of {MOST_FIXED} convex pieces; {_WAYS_OUT}"
        )
    return result
