"""A <joint>, as one or two joints of a description."""

import math
from typing import NamedTuple

from roqsim.description.model import UNLIMITED, Joint, Mimic
from roqsim.description.sdf.frames import OWN_FRAME, Frame, Frames
from roqsim.description.tags import Tag
from roqsim.errors import suggest
from roqsim.errors.refusals import ModelError
from roqsim.geometry import Pose, conjugate, rotate, vec3

_TWO_AXES = ("universal", "revolute2")
_KINDS = ("fixed", "revolute", "continuous", "prismatic", "ball", *_TWO_AXES)


class Connection(NamedTuple):
    """A joint and the links at its ends. An end is None if it is the world."""

    joint: Frame
    kind: str
    parent: Frame | None
    child: Frame | None


def read_connection(joint: Frame, frames: Frames) -> Connection:
    model, tag = joint
    assert tag
    if (kind := tag.attribute("type").lower()) not in _KINDS:
        raise ModelError(f"joints of the type {kind!r} are not supported{suggest(kind, _KINDS)}")
    ends = []
    for end in ("parent", "child"):
        if not (name := tag.text(end)):
            raise ModelError(f"the joint {tag.name!r} has no <{end}>")
        is_world = name == "world" and name not in frames.names(model)
        ends.append(None if is_world else frames.link(frames.find(model, name)))
    if ends[0] == ends[1]:
        raise ModelError(f"the joint {tag.name!r} connects a link to itself")
    return Connection(joint, kind, *ends)


def read_joints(
    connection: Connection, name: str, child: Pose, frames: Frames, *, reverse: bool
) -> list[Joint]:
    """The motions from one link to the next, whose rest pose is `child`. The caller names the links.

    With `reverse`, that link is the joint's <parent>. Its positions still count as in the file.
    """
    model, tag = connection.joint
    assert tag
    own = frames.pose(connection.joint)
    anchor = own.relative_to(child).position
    if connection.kind in ("fixed", "ball"):
        for unused in tag.all("axis", "axis2"):
            unused.note_all()
        return [Joint(name, connection.kind, "", "", Pose(), anchor=anchor)]
    joints = []
    for label, suffix in (("axis", ""), ("axis2", "_2"))[: 1 + (connection.kind in _TWO_AXES)]:
        axis = tag.first(label)
        kind = "revolute" if connection.kind in _TWO_AXES else connection.kind
        joint = Joint(name + suffix, kind, "", "", Pose(), anchor=anchor)
        direction = axis.vector(3, "xyz") or (0.0, 0.0, 1.0)
        if (length := math.hypot(*direction) * (-1 if reverse else 1)) == 0:
            raise ModelError(f"the <{label}> of {tag.name!r} is zero")
        in_model = axis.flag("use_parent_model_frame") or model.version < (1, 5)
        reference = axis.first("xyz").attribute("expressed_in") or OWN_FRAME * in_model
        frame = frames.pose(frames.find(model, reference)) if reference else own
        in_top = rotate(frame.orientation, vec3(value / length for value in direction))
        joint.axis = rotate(conjugate(child.orientation), in_top)
        _read_axis(axis, joint)
        joints.append(joint)
    return joints[::-1] if reverse else joints


def _read_axis(axis: Tag, joint: Joint) -> None:
    lower, upper = _bound(axis, "lower", -UNLIMITED), _bound(axis, "upper", UNLIMITED)
    if joint.kind != "continuous" and upper - lower < 2 * UNLIMITED:
        if lower > upper:
            raise ModelError(f"the lower limit of {joint.name!r} is above its upper limit")
        joint.limits = lower, upper
    # A negative effort or velocity means that there is no limit.
    joint.effort, joint.velocity = (
        bound if 0 <= (bound := _bound(axis, name, UNLIMITED)) < UNLIMITED else None
        for name in ("effort", "velocity")
    )
    joint.damping = max(axis.number("dynamics/damping"), 0.0)
    joint.friction = max(axis.number("dynamics/friction"), 0.0)
    joint.stiffness = max(axis.number("dynamics/spring_stiffness"), 0.0)
    joint.spring_reference = axis.number("dynamics/spring_reference")
    joint.initial = axis.optional("initial_position") or None
    if mimic := axis.first("mimic"):
        multiplier = mimic.number("multiplier", default=1.0)
        offset = mimic.number("offset") - multiplier * mimic.number("reference")
        leader = mimic.attribute("joint") + "_2" * (mimic.attribute("axis") == "axis2")
        joint.mimic = Mimic(leader, multiplier, offset)


def _bound(axis: Tag, name: str, default: float) -> float:
    """A limit, which may be infinite."""
    text = axis.text(f"limit/{name}").lower()
    infinite = text in ("inf", "+inf", "-inf")
    value = float(text) if infinite else axis.number(f"limit/{name}", default=default)
    return max(-UNLIMITED, min(value, UNLIMITED))
