"""The SRDF: a robot's groups, named states, end effectors and the pairs of links to leave unchecked."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from roqsim.description.model import unused
from roqsim.export.moveit.robot import Robot
from roqsim.export.urdf import numbers, sealed_xml
from roqsim.outputs import file_kinds
from roqsim.outputs.files import Output, write_together

_KIND = "semantic description"
_SRDF = file_kinds.Kind(_KIND, lambda path: file_kinds.is_sealed(path, _KIND, 1))


def export_srdf(robot: Robot, path: Path) -> dict[str, Any]:
    """Write the SRDF, and return the summary."""
    write_together([srdf_output(robot, path)])
    return {"format_version": 1, "out": str(path), **summary(robot)}


def summary(robot: Robot) -> dict[str, Any]:
    return {
        "robot": robot.name,
        "base_joint": robot.base.kind if robot.base else None,
        "groups": {group.name: group.joints for group in robot.groups},
        "tips": {arm.name: arm.tip for arm in robot.arms},
        "disabled_pairs": len(robot.matrix.disabled),
        "checked_pairs": robot.matrix.checked,
        "colliding_at_home": robot.matrix.colliding_at_home,
    }


def srdf_output(robot: Robot, path: Path) -> Output:
    srdf, tree = Element("robot", name=robot.name), robot.tree
    if base := robot.base:
        taken = {joint.attrib["name"] for joint in robot.urdf.robot.findall("joint")}
        name = unused("virtual_joint", taken)
        ends = {"parent_frame": base.frame, "child_link": tree.root}
        SubElement(srdf, "virtual_joint", {"name": name, "type": base.kind, **ends})
        SubElement(SubElement(srdf, "group", name="base"), "joint", name=name)
    for arm in robot.arms:
        group = SubElement(srdf, "group", name=arm.name)
        SubElement(group, "chain", base_link=arm.base, tip_link=arm.tip)
        _state(srdf, "home", arm.name, {n: robot.home[n] for n in arm.joints if n in robot.home})
    for gripper in robot.grippers:
        group = SubElement(srdf, "group", name=gripper.name)
        for link in gripper.links:  # A link brings its joint with it.
            SubElement(group, "link", name=link)
        for joint in gripper.joints:
            SubElement(group, "joint", name=joint)
        for name, positions in gripper.states.items():
            _state(srdf, name, gripper.name, positions)
        if gripper.arm:
            parent = {"parent_link": gripper.arm.tip, "parent_group": gripper.arm.name}
            SubElement(
                srdf, "end_effector", {"name": gripper.name, "group": gripper.name, **parent}
            )
    commanded = {joint for controller in robot.controllers for joint in controller.joints}
    for joint in tree.free:
        if joint not in commanded:
            SubElement(srdf, "passive_joint", name=joint)
    for (first, second), reason in robot.matrix.disabled.items():
        SubElement(srdf, "disable_collisions", link1=first, link2=second, reason=reason)
    return Output(path, sealed_xml(_KIND, srdf), _SRDF)


def _state(srdf: Element, name: str, group: str, positions: Mapping[str, float]) -> None:
    state = SubElement(srdf, "group_state", name=name, group=group)
    for joint, position in positions.items():
        SubElement(state, "joint", name=joint, value=numbers([position]))
