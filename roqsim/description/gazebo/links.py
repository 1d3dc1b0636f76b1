"""What a <gazebo> block states about its link or its joint."""

import math
import re

from roqsim.description.meshes import Appearance
from roqsim.description.model import Description, Joint, Link, Shape
from roqsim.description.tags import Tag, color_of, plain
from roqsim.errors import suggest
from roqsim.geometry import Pose, Vec3, rotate, vec3

_COLORS = {
    "black": (0.03, 0.03, 0.03), "flatblack": (0.1, 0.1, 0.1), "darkgrey": (0.175, 0.175, 0.175),
    "grey": (0.7, 0.7, 0.7), "white": (1, 1, 1), "red": (1, 0, 0), "redbright": (0.87, 0.26, 0.07),
    "green": (0, 1, 0), "blue": (0, 0, 1), "skyblue": (0.13, 0.44, 0.7), "indigo": (0.33, 0, 0.5),
    "yellow": (1, 1, 0), "zincyellow": (0.97, 0.95, 0.21), "darkyellow": (0.7, 0.7, 0),
    "purple": (1, 0, 1), "turquoise": (0, 1, 1), "orange": (1, 0.51, 0.05), "gold": (0.8, 0.65, 0.12),
    "wood": (0.65, 0.47, 0.28), "woodpallet": (0.65, 0.52, 0.35), "bricks": (0.6, 0.3, 0.22),
}  # fmt: skip
_ODE = "collision/surface/friction/ode"


def read_joint(block: Tag, joint: Joint) -> None:
    stiffness = block.usable("spring_stiffness", "axis/dynamics/spring_stiffness", least=0)
    reference = block.usable("spring_reference", "axis/dynamics/spring_reference")
    if stiffness is not None:
        joint.stiffness = stiffness
    if reference is not None:
        joint.spring_reference = reference
    block.expect("implicit_spring_damper", "true", 1)


def read_link(block: Tag, link: Link, description: Description) -> None:
    link.self_collides = block.flag("self_collide", default=link.self_collides)
    link.has_weight = block.flag("gravity", default=link.has_weight)
    link.has_weight &= not block.flag("turn_gravity_off")
    _friction(block, link, description)
    _color(block, link)


def _friction(block: Tag, link: Link, description: Description) -> None:
    for shape in link.collisions or [Shape("box", Pose())]:  # The tags count as read anyway.
        for tag in (block.first(_ODE), block):
            read_friction(tag, shape)
    check_friction_frames(link, description)


def read_friction(tag: Tag, shape: Shape) -> None:
    """From an <ode> element, or from a <gazebo> block, which has the same children."""
    along = -1.0 if tag.text("mu1", "mu") == "inf" else tag.optional("mu1", "mu")
    stated = {
        "along": along,
        "across": -1.0 if tag.first("mu2").peek == "inf" else tag.usable("mu2"),
    }
    # To ODE, a negative coefficient is an infinite one.
    values = {k: math.inf if mu < 0 else mu for k, mu in stated.items() if mu is not None}
    shape.friction = shape.friction._replace(**values)  # type: ignore[arg-type]
    if (direction := tag.usable_vector(3, "fdir1")) and any(direction):
        names = "gz:expressed_in", "ignition:expressed_in"
        frame = next(filter(None, map(tag.first("fdir1").attribute, names)), None)
        # Unless it names a frame, the direction is in that of the collision shape.
        way = vec3(direction) if frame else rotate(shape.pose.orientation, vec3(direction))
        shape.friction = shape.friction._replace(direction=way, frame=frame)


def check_friction_frames(link: Link, description: Description) -> None:
    for shape in link.collisions:
        if (frame := shape.friction.frame) and frame not in description.links:
            shape.friction = shape.friction._replace(direction=None, frame=None)
            hint = suggest(frame, description.links)
            warning = (
                f"the <fdir1> of {link.name!r} is left out, since {frame!r} is not a link{hint}"
            )
            description.warnings += [] if warning in description.warnings else [warning]


def named_color(material: str) -> Vec3 | None:
    """The colour of one of Gazebo's own materials, such as `Gazebo/Red`."""
    name = re.sub(r"^gazebo|glow$|transparent$", "", plain(material)).replace("gray", "grey")
    return vec3(_COLORS[name]) if name in _COLORS else None


def _color(block: Tag, link: Link) -> None:
    color = block.text("visual/material/diffuse", "material/diffuse", "visual/material/ambient")
    for script in block.all("material", "material/script/name", "visual/material/script/name"):
        if (named := named_color(script.peek)) and not color:
            script.note("value")
            color = " ".join(map(str, named))
    if color:
        for shape in link.shapes + link.visuals:
            shape.look = shape.look or Appearance(color_of(color, "<diffuse>"))
