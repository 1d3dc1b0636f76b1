"""Gazebo's contact sensors, and its sensors of the load on a joint."""

import re
from collections.abc import Callable
from typing import Any

from roqsim.description.gazebo import plugins
from roqsim.description.gazebo.plugins import Plugins, topic
from roqsim.description.gazebo.sensor_tags import read_axes, read_common, read_pose, read_topic
from roqsim.description.model import Description, Joint
from roqsim.description.sensors import Bumper, ForceTorque
from roqsim.description.tags import Tag, naming
from roqsim.errors import suggest
from roqsim.errors.refusals import ModelError
from roqsim.geometry import Pose

# What Gazebo calls a URDF's collision: the link that it was fused into, if any, the name of the
# collision or else of its link, and its index among all that were fused.
_CONVERTED = re.compile(r"(?:(.+?)_fixed_joint_lump__)?(.+)_collision(?:_(\d{1,9}))?")

_Shapes = list[tuple[str, int]]


def read_bumper(
    sensor: Tag, plugin: Tag, common: dict[str, Any], description: Description
) -> Bumper | None:
    link, shapes = common["link"], _Shapes()
    for tag in sensor.all("contact/collision"):
        if (name := tag.value) not in ("", "__default__"):
            shapes += (found := _collisions(name, link, description))
            if not found and description.links[link].collisions:
                description.warnings.append(
                    f"sensor {sensor.name!r} feels with all of {link!r}, which has no collision {name!r}"
                )
                shapes += _of_link(link, description)
    if not shapes and not description.links[link].collisions:
        sensor.note_all()
        description.warnings.append(
            f"sensor {sensor.name!r} is left out, since {link!r} has no collision shape"
        )
        return None
    own = sensor.text("contact/topic").replace("__default_topic__", "")
    if plugin:
        name = topic(plugin, plugin.text("bumper_topic_name") or "bumper_states")
    else:
        name = plugins.ros_name(own) or read_topic(sensor, plugin, "bumper")
    topics = {"pressed": name, "contact_wrench": f"{name}/wrench"}
    common |= {"frame": link, "pose": Pose()}  # A contact sensor's own pose has no meaning.
    return Bumper(**common, topics=topics, shapes=shapes)


def _of_link(link: str, description: Description) -> _Shapes:
    return [(link, index) for index in range(len(description.links[link].collisions))]


def _collisions(name: str, link: str, description: Description) -> _Shapes:
    """The shapes that a contact sensor on `link` means by a name."""

    def named(shapes: _Shapes, wanted: str) -> _Shapes:
        links = description.links
        return [(k, n) for k, n in shapes if (links[k].collisions[n].name or k) == wanted]

    own = _of_link(link, description)
    if (exact := named(own, name)) or not (parts := _CONVERTED.fullmatch(name)):
        return exact
    fused = _fused_with(link, description)
    found = named(fused, parts[2])
    if parts[1] or not named(own, parts[2]):
        return [shape for shape in fused[int(parts[3] or 0) :][:1] if shape in found] or found
    return [shape for shape in own[int(parts[3] or 0) :][:1] if shape in found] or named(
        own, parts[2]
    )


def _fused_with(link: str, description: Description) -> _Shapes:
    """The shapes of all links that are fixed to this one, in Gazebo's order."""
    fixed = [joint for joint in description.joints.values() if joint.kind == "fixed"]
    parents = {joint.child: joint.parent for joint in fixed if joint.parent != "world"}
    while link in parents:
        link = parents[link]
    fixed.sort(key=lambda joint: joint.name, reverse=True)
    shapes, pending = _Shapes(), [link]
    while pending:
        shapes += _of_link(link := pending.pop(), description)
        pending += (joint.child for joint in fixed if joint.parent == link)
    return shapes


def read_joint_sensors(
    block: Tag, joint: Joint, description: Description, place: Callable[[Tag], Pose] | None = None
) -> None:
    """`joint` has its ends as in the file. `place` gives a sensor's pose in the child link."""
    for sensor in block.all("sensor"):
        if sensor.element.get("type") != "force_torque":
            continue
        with naming(f"sensor {sensor.name!r}"):
            sensor.note("type")
            plugins.within(sensor)
            tag, stated = sensor.first("force_torque"), sensor.first("pose")
            tag.note()
            pose = place(sensor) if place else read_pose(stated, joint.child, description)
            frame = _choice(tag, "frame", "child", "parent", "sensor")
            direction = _choice(tag, "measure_direction", "child_to_parent", "parent_to_child")
            link = joint.parent if frame == "parent" else joint.child
            if frame != "sensor":
                pose = Pose((joint.pose @ pose if frame == "parent" else pose).position)
            # An SDF joint can point towards the root, and then its child is the parent here.
            reverse = _is_above(joint.child, joint.parent, description)
            description.sensors.append(
                ForceTorque(
                    **read_common(sensor, Tag(), link, pose),
                    topics={"wrench": read_topic(sensor, Tag(), "wrench")},
                    child=joint.parent if reverse else joint.child,
                    on_child=(direction == "parent_to_child") != reverse,
                    force=read_axes(tag.first("force")),
                    torque=read_axes(tag.first("torque")),
                )
            )


def _choice(tag: Tag, name: str, *choices: str) -> str:
    """The first choice is the default."""
    if (value := tag.text(name) or choices[0]) not in choices:
        raise ModelError(f"<{name}> cannot be {value[:80]!r}{suggest(value, choices)}")
    return value


def _is_above(upper: str, link: str, description: Description) -> bool:
    parents = {joint.child: joint.parent for joint in description.joints.values()}
    while link in parents:
        if (link := parents[link]) == upper:
            return True
    return False


def read_ft_plugins(model: Plugins, description: Description) -> None:
    """Gazebo Classic's plugin reports what the child exerts on the parent, along the child's axes."""
    while plugin := model.take(r"gazeborosft(sensor)?(so)?$"):
        name = plugin.text("joint_name")
        if not (joint := description.joints.get(description.joint_name(name))):
            plugin.note_all()
            hint = suggest(name, description.joints)
            cause = f"{name!r} is not a joint{hint}" if name else "it has no <joint_name>"
            description.warnings.append(f"plugin {plugin.name!r} is left out, since {cause}")
            continue
        with naming(f"plugin {plugin.name!r}"):
            noise = read_axes(Tag(), plugin.number("gaussian_noise"))
            common = read_common(Tag(), plugin, joint.child, Pose(joint.anchor))
            common |= {"name": plugin.name, "frame": joint.child}
            sensor = ForceTorque(
                **common,
                topics={"wrench": read_topic(Tag(), plugin, "wrench")},
                child=joint.child,
                on_child=False,
                force=noise,
                torque=noise,
            )
            description.sensors.append(sensor)
