"""The <gazebo> tags of a URDF, in the spellings of Gazebo Classic on ROS 1 and 2, and of gz."""

from roqsim.description.gazebo import drives, force_sensors, links, sensors
from roqsim.description.gazebo.control import read_control
from roqsim.description.gazebo.plugins import Plugins
from roqsim.description.gazebo.topics import read_topics
from roqsim.description.model import Description
from roqsim.description.tags import Tag, naming


def read_gazebo(robot: Tag, description: Description) -> None:
    """Add the <gazebo> blocks to the description. One whose `reference` names nothing stays unread."""
    plugins = Plugins()
    for block in robot.all("gazebo"):
        reference = block.element.get("reference", "").strip()
        link, joint = description.links.get(reference), description.joints.get(reference)
        if reference and not (link or joint) and len(block.element):
            continue
        block.note("reference")
        with naming(f"<gazebo reference={reference!r}>"):
            description.anchored |= block.flag("static")
            plugins.add(block)
            if joint:
                links.read_joint(block, joint)
                force_sensors.read_joint_sensors(block, joint, description)
            if link:
                links.read_link(block, link, description)
                sensors.read_sensors(block, link.name, description)
            if not reference and block.flag("self_collide"):
                for each in description.links.values():
                    each.self_collides = True
    description.drive = drives.read_drive(plugins, description)
    sensors.read_model_sensors(plugins, description)
    read_control([robot], plugins, description)
    plugins.read_commanded_joints(description.joints)
    blocks = [block.element for block in robot.all("gazebo")]
    read_topics(description, ((b.get("reference", "").strip(), b) for b in blocks), blocks)
