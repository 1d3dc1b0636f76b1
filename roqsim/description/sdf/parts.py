"""Which links of a model stay in place, and which of the others move together."""

from collections.abc import Iterable, Mapping, Sequence

from roqsim.description.mesh_formats.patches import Floats
from roqsim.description.sdf.frames import Frame
from roqsim.description.sdf.joints import Connection
from roqsim.description.sdf.models import Model

Box = tuple[Floats, Floats]

_TOUCHING = 1e-3  # Boxes that overlap by less only touch, m.


def lineage(model: Model | None) -> Iterable[Model]:
    while model:
        yield model
        model = model.parent


def static_links(links: Sequence[Frame], connections: Sequence[Connection]) -> set[Frame]:
    """A static model that a moving link carries, such as a robot's camera, moves too."""
    # No force moves a kinematic link or an actor, and only a plugin or a script could.
    held = {link for link in links if link.tag and link.tag.flag("kinematic")}
    held |= {link for link in links if any(m.kind == "actor" for m in lineage(link.model))}
    static = {link for link in links if link.model.static} - held
    while True:
        moving = set(links) - static - held
        children = (c.child for c in connections if c.parent in moving and c.child in static)
        carried = {m for c in children if c for m in lineage(c.model) if m.static}
        if not carried:
            return static | held
        static = {link for link in static if carried.isdisjoint(lineage(link.model))}


def joined(link: Frame, joints_at: Mapping[Frame | None, Sequence[Connection]]) -> set[Frame]:
    """A free link, and all that joints lead to from it."""
    found = set(pending := [link])
    for near in pending:
        for connection in joints_at.get(near, ()):
            new = {end for end in (connection.parent, connection.child) if end} - found
            pending += new
            found |= new
    return found


def root_above(link: Frame, joints_at: Mapping[Frame | None, Sequence[Connection]]) -> Frame:
    seen = {link}
    while parent := next((c.parent for c in joints_at.get(link, ()) if c.child == link), None):
        if parent in seen:
            break
        seen.add(link := parent)
    return link


def clusters(boxes: Mapping[Frame, Box | None]) -> list[list[Frame]]:
    """Group the roots of free parts whose bounding boxes overlap. One with no box joins the first group.

    In Gazebo, the links of a model pass through each other. As entities, they would be thrown apart.
    """
    solid = {root: box for root, box in boxes.items() if box}
    groups: list[list[Frame]] = []
    while solid:
        groups.append(group := [next(iter(solid))])
        pending = [solid.pop(group[0])]
        for low, high in pending:
            for root, (least, most) in list(solid.items()):
                if (high - least).min() > _TOUCHING and (most - low).min() > _TOUCHING:
                    group.append(root)
                    pending.append(solid.pop(root))
    if bare := [root for root, box in boxes.items() if not box]:
        groups[:1] = [[*(groups[0] if groups else ()), *bare]]
    return groups
