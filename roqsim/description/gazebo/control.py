"""Gazebo's plugin for ros2_control, and the hardware that it simulates."""

import re
from collections.abc import Iterable

from roqsim.description.control import Control, System
from roqsim.description.gazebo.plugins import Plugins, ros_name
from roqsim.description.model import Description
from roqsim.description.tags import Tag


def read_control(models: Iterable[Tag], plugins: Plugins, description: Description) -> None:
    """`models` are the tags that hold <ros2_control>."""
    systems = [_system(tag) for model in models for tag in model.all("ros2_control")]
    description.control = control = Control(systems)
    plugin = plugins.take(r"ros2control")
    # Without xacro, Gazebo would not find such a file, but its meaning is plain.
    paths = (
        re.sub(r"\$\(find (\S+)\)", r"package://\1", t.value) for t in plugin.all("parameters")
    )
    control.files = tuple(filter(None, paths))
    description.managed = bool(plugin)
    control.manager = ros_name(plugin.text("controller_manager_name")) or control.manager
    control.namespace = ros_name(plugin.text("ros/namespace", "namespace"))
    rules = (tag.value for tag in plugin.all("ros/remapping", "ros/argument") if ":=" in tag.peek)
    control.remappings = tuple(rules)
    control.hold_joints = plugin.flag("hold_joints", default=True)
    control.all_joint_states = plugins.publish_joint_states
    for tag in plugin.all("robot_param", "robot_param_node", "robot_sim_type"):
        tag.note_all()  # They say where Gazebo gets the description that is being read here.


def _system(tag: Tag) -> System:
    commands, states = (
        {
            part.name: tuple(interface.attribute("name") for interface in part.all(kind))
            for part in tag.all("joint", "sensor")
        }
        for kind in ("command_interface", "state_interface")
    )
    return System(tag.name, tag.attribute("type"), tag.text("hardware/plugin"), commands, states)
