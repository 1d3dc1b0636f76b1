"""The rigid bodies that are left when fixed links are fused into the link above them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from roqsim.core.geometry import Pose, Vec3, rotate
from roqsim.description.model import Description, Joint, Link, Shape, unused
from roqsim.refusals import ModelError


@dataclass(eq=False)
class Body:
    """It has the name and frame of its first link. `links` has each link's pose in that frame.

    `pose` is in the parent, and `rest` in the root with every joint at zero.
    """

    name: str
    joint: Joint | None = None
    parent: "Body | None" = None
    pose: Pose = field(default_factory=Pose)
    rest: Pose = field(default_factory=Pose)
    links: dict[Link, Pose] = field(default_factory=dict)
    children: "list[Body]" = field(default_factory=list)

    @property
    def axis(self) -> Vec3:
        """Its joint's, in the root."""
        assert self.joint
        return rotate(self.rest.orientation, self.joint.axis)

    def lineage(self) -> "Iterator[Body]":
        """Itself and all above it but the root."""
        body = self
        while body.parent:
            yield body
            body = body.parent

    def shapes(self) -> list[tuple[Pose, Shape]]:
        """What best tells its extent, each with its link's pose in the root."""
        placed = [(self.rest @ pose, link) for link, pose in self.links.items()]
        solid = [(pose, shape) for pose, link in placed for shape in link.collisions]
        return solid or [(pose, shape) for pose, link in placed for shape in link.visuals]


def leave_world(description: Description, sensing: Collection[Link]) -> bool:
    """Take out a root link named `world`, and say whether the robot was fixed to it.

    The world is the simulator's frame to publish. Where it carries an offset, several links or
    shapes, or is one of the `sensing` links, a link named `mount` takes its place.
    """
    root = next(iter(description.links.values()))
    joints = [joint for joint in description.joints.values() if joint.parent == root.name]
    only = joints[0] if len(joints) == 1 and not root.shapes else None
    floats = bool(only and only.kind == "floating")
    if root.name != "world" and not floats:
        return False
    if only and (floats or (only.kind == "fixed" and only.pose == Pose() and root not in sensing)):
        del description.links[root.name], description.joints[only.name]
        return not floats
    root.name = unused("mount", set(description.links))
    description.links = {link.name: link for link in description.links.values()}
    for joint in joints:
        joint.parent = root.name
    return True


def fuse(description: Description) -> list[Body]:
    """Parents first."""
    links = description.links
    root = next(iter(links.values()))
    bodies = [Body(root.name, links={root: Pose()})]
    owners = {root.name: bodies[0]}
    for joint in description.joints.values():
        body, link = owners[joint.parent], links[joint.child]
        pose = body.links[links[joint.parent]] @ joint.pose
        if link.name == "world":
            raise ModelError("only the root link can be named 'world'")
        if joint.kind == "floating":
            raise ModelError(f"joint {joint.name!r}: only a robot's first joint can be floating")
        if joint.kind == "fixed":
            body.links[link] = pose
        else:
            child = Body(link.name, joint, body, pose, body.rest @ pose, {link: Pose()})
            body.children.append(child)
            bodies.append(body := child)
        owners[link.name] = body
    return bodies
