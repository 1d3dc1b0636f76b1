"""What all Gazebo plugins have in common: their kind, and the names of their topics."""

import re
from collections.abc import Callable, Mapping

from roqsim.description.model import Joint
from roqsim.description.tags import Tag, plain

# Plugins whose work the simulator does anyway.
_IMPLIED = re.compile(
    r"jointstatepublisher|(sensors|imu|navsat|magnetometer|contact|forcetorque)system"
)


def kind(plugin: Tag) -> str:
    """The plugin's file name, or else its name, reduced to lower case letters and digits."""
    return plain(plugin.element.get("filename") or plugin.name)


def is_ros_1(plugin: Tag) -> bool:
    """Gazebo Classic's plugins have the same files on ROS 1 and 2, but camel case tags on ROS 1."""
    return any(child.tag != child.tag.lower() for child in plugin.element)


def within(parent: Tag) -> list[Tag]:
    """The plugins of a block or a sensor. Implied ones are marked as read, and left out."""
    for plugin in filter(is_implied, parent.all("plugin")):
        plugin.note_all()
    return [plugin for plugin in parent.all("plugin") if not is_implied(plugin)]


def is_implied(plugin: Tag) -> bool:
    return bool(_IMPLIED.search(kind(plugin)))


def topic(plugin: Tag, name: str, *aliases: str) -> str:
    """The topic `name` after the plugin's namespace and remappings, which may name it by an alias."""
    namespace = plugin.text("ros/namespace", "robot_namespace").strip("/")
    known = {ros_name(key) for key in (name, f"{namespace}/{name}", *aliases)}
    for rule in plugin.all("ros/remapping", "ros/argument"):
        old, _, new = rule.peek.partition(":=")
        if new and ros_name(old) in known:
            name = rule.value.partition(":=")[2].strip()
    return ros_name(name if name.startswith("/") else f"{namespace}/{name}")


def ros_name(name: str) -> str:
    """The nearest valid relative name, so that the robot's namespace applies to it."""
    parts = [re.sub(r"\W+", "_", part, flags=re.ASCII) for part in name.strip("~ ").split("/")]
    return "/".join(f"_{part}" if part[0].isdigit() else part for part in parts if part)


class Plugins:
    """The plugins of the whole model that no reader has taken yet."""

    def __init__(self) -> None:
        self._left: list[Tag] = []
        self.publish_joint_states = False

    def add(self, block: Tag) -> None:
        self._left += within(block)
        kinds = map(kind, block.all("plugin"))
        self.publish_joint_states |= any("jointstatepublisher" in each for each in kinds)

    def take(self, pattern: str, unless: Callable[[Tag], bool] = lambda _: False) -> Tag:
        matching = (tag for tag in self._left if re.search(pattern, kind(tag)) and not unless(tag))
        plugin = next(matching, None) or Tag()
        if plugin:
            plugin.note("filename")
            self._left.remove(plugin)
        return plugin

    def read_commanded_joints(self, joints: Mapping[str, Joint]) -> None:
        """Mark the joints that unsupported controller plugins name, since those must have motors."""
        for plugin in self._left:
            if not re.search(r"publisher|sensor", kind(plugin)):
                for element in plugin.element.iter():
                    if "joint" in plain(element.tag) and (element.text or "").strip() in joints:
                        joints[(element.text or "").strip()].commands.add("plugin")
