"""The rigid bodies that are left when each fixed link is fused into its parent."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from roqsim.description.model import Description, Joint, Link, Shape
from roqsim.errors.refusals import ModelError
from roqsim.geometry import Pose, Vec3, rotate


@dataclass(eq=False)
class Body:
    """A body has the name and frame of its first link. `links` has each link's pose in that frame.

    `pose` is in the parent body, and `rest` in the root with every joint at zero.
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
        """The axis of the body's joint, in the root."""
        assert self.joint
        return rotate(self.rest.orientation, self.joint.axis)

    @property
    def anchor(self) -> Vec3:
        """Where the body's joint is, in the root."""
        assert self.joint
        return (self.rest @ Pose(self.joint.anchor)).position

    def lineage(self) -> "Iterator[Body]":
        """This body and its ancestors, except for the root."""
        body = self
        while body.parent:
            yield body
            body = body.parent

    def below(self) -> "Iterator[Body]":
        """This body and its descendants."""
        yield self
        for child in self.children:
            yield from child.below()

    def shapes(self) -> list[tuple[Pose, Shape]]:
        """The collision shapes, or else the visual ones, each with its link's pose in the root."""
        placed = [(self.rest @ pose, link) for link, pose in self.links.items()]
        solid = [(pose, shape) for pose, link in placed for shape in link.collisions]
        return solid or [(pose, shape) for pose, link in placed for shape in link.visuals]


def fuse(description: Description, apart: Container[str] = ()) -> list[Body]:
    """The description's bodies, parents first. A fixed link that is `apart` is a body with no joint."""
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
        moving = None if joint.kind == "fixed" else joint
        if not moving and link.name not in apart:
            body.links[link] = pose
        else:
            child = Body(link.name, moving, body, pose, body.rest @ pose, {link: Pose()})
            body.children.append(child)
            bodies.append(body := child)
        owners[link.name] = body
    return bodies
