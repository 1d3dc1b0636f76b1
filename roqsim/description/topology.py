"""Links and joints as one tree, whichever format they were read from."""

from roqsim.description.model import Description, Joint, Mimic, unused
from roqsim.errors import suggest
from roqsim.errors.refusals import ModelError
from roqsim.geometry import Pose

MAX_LINKS = 2000
MAX_MOVING_JOINTS = 200
MAX_SHAPES = 10_000


def check_size(what: str, *, links: int = 0, moving_joints: int = 0, shapes: int = 0) -> None:
    for count, limit, parts in (
        (links, MAX_LINKS, "links"),
        (moving_joints, MAX_MOVING_JOINTS, "moving joints"),
        (shapes, MAX_SHAPES, "shapes"),
    ):
        if count > limit:
            raise ModelError(f"{what} has more than the limit of {limit} {parts}")


def tree(links: list[str], joints: dict[str, Joint]) -> tuple[str, dict[str, Joint]]:
    """The root link, and the joints depth first."""
    above: dict[str, Joint] = {}
    below: dict[str, list[Joint]] = {link: [] for link in links}
    for joint in joints.values():
        if (other := above.setdefault(joint.child, joint)) is not joint:
            raise ModelError(
                f"link {joint.child!r} is the child of both {other.name!r} and {joint.name!r}"
            )
        below[joint.parent].append(joint)
    roots = [link for link in links if link not in above]
    if len(roots) > 1:
        raise ModelError(f"the robot has several root links: {', '.join(map(repr, roots[:8]))}")
    ordered, pending = {}, below[roots[0]][::-1] if roots else []
    while pending:
        joint = pending.pop()
        ordered[joint.name] = joint
        pending += below[joint.child][::-1]
    if cyclic := [name for name in joints if name not in ordered]:
        raise ModelError(f"joints form a cycle, among {', '.join(map(repr, cyclic[:8]))}")
    return roots[0], ordered


def resolve_mimics(joints: dict[str, Joint]) -> None:
    """Make each mimic joint follow a joint that is not itself a mimic joint."""
    for joint in joints.values():
        seen = {joint.name}
        while joint.mimic:
            name, multiplier, offset = joint.mimic
            if name in seen:
                raise ModelError(f"joint {joint.name!r} mimics {name!r} in a cycle")
            if name not in joints or not joints[name].scalar:
                raise ModelError(
                    f"joint {joint.name!r} mimics {name!r}, which is not a revolute, continuous "
                    f"or prismatic joint{suggest(name, joints.keys() - {name}, most=0)}"
                )
            if not (above := joints[name].mimic):
                break
            seen.add(name)
            offset += multiplier * above.offset
            joint.mimic = Mimic(above.leader, multiplier * above.multiplier, offset)


def remove_world_link(description: Description) -> None:
    """Remove a root link named `world`, and anchor the robot if it was fixed to that link.

    The simulator publishes the `world` frame itself. If the link carries an offset, several children,
    shapes or a sensor, it is renamed `mount` instead.
    """
    root = next(iter(description.links.values()))
    joints = [joint for joint in description.joints.values() if joint.parent == root.name]
    sensors = [sensor for sensor in description.sensors if sensor.link == root.name]
    only = joints[0] if len(joints) == 1 and not root.shapes else None
    floats = bool(only and only.kind == "floating")
    if root.name != "world" and not floats:
        return
    description.anchored |= not floats
    if only and (floats or (only.kind == "fixed" and only.pose == Pose() and not sensors)):
        del description.links[root.name], description.joints[only.name]
        description.sensors = [s for s in description.sensors if s.link != root.name]
        description.unread += (f"sensor {s.name} (the robot floats free of it)" for s in sensors)
        return
    root.name = unused("mount", set(description.links))
    description.links = {link.name: link for link in description.links.values()}
    for joint in joints:
        joint.parent = root.name
    for sensor in sensors:
        sensor.link = root.name
