"""Which endpoint each entry of ros_gz_bridge is about, and so which ROS topics it has."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from roqsim.core.config import as_ros_name
from roqsim.core.endpoints import Input, Port
from roqsim.core.plan import EntityPlan
from roqsim.description.entries.gz_topics import GzTopic
from roqsim.messages.declaration import message_type
from roqsim.world.config.gz_bridge import BridgeEntry

_TF_TOPICS = ("tf", "tf_static")


@dataclass(frozen=True)
class GzEntityPlan(EntityPlan):
    """An entity with what Gazebo would call its topics. `withheld` endpoints stay off ROS.

    Those are written as `label/endpoint`.
    """

    gz_topics: tuple[GzTopic, ...] = ()
    withheld: tuple[str, ...] = ()


class FurtherPort(Port):
    """Another ROS topic of an endpoint. No entry renames it."""


def comparable(gz_topic: str) -> str:
    """A name in one spelling, and without the names of the world and of nested models."""
    name = "/".join(filter(None, gz_topic.split("/")))
    nested = r"^world/[^/]+/(model/[^/]+/)(model/[^/]+/)*"
    return as_ros_name(re.sub(nested, r"world/_/\1", name))


def goes_its_way(entry: BridgeEntry, port: Port) -> bool:
    return entry.direction != ("GZ_TO_ROS" if isinstance(port.endpoint, Input) else "ROS_TO_GZ")


class Routes:
    """As in Gazebo, a gz topic is on ROS only under the names that entries give it.

    Without any entry there is no bridge, and every endpoint keeps its own topic. `names` has the gz
    topics of each port, by its key.
    """

    def __init__(
        self, entries: Sequence[BridgeEntry] = (), entities: Iterable[EntityPlan] = ()
    ) -> None:
        self.names: dict[str, list[str]] = {}
        self._entries: dict[str, list[BridgeEntry]] = {}
        self._withheld: set[str] = set()
        self._tf_folders: dict[str | None, str] = {}
        by_name: dict[str, list[BridgeEntry]] = {}
        for entry in dict.fromkeys(entries):
            by_name.setdefault(comparable(entry.gz_topic), []).append(entry)
        for entity in (entity for entity in entities if isinstance(entity, GzEntityPlan)):
            self._withheld.update(f"{entity.name}.{name}" for name in entity.withheld)
            for name, label, endpoint in entity.gz_topics if entries else ():
                key, name = (
                    f"{entity.name}.{label}/{endpoint}",
                    name.replace("{model}", entity.name),
                )
                found = by_name.get(comparable(name), [])
                self.names.setdefault(key, []).append("/" + name.strip("/"))
                self._entries.setdefault(key, []).extend(found)
                for folder, last in (posixpath.split(entry.ros_topic) for entry in found):
                    if endpoint == last == "tf":
                        self._tf_folders.setdefault(entity.name, folder)

    def entries(self, port: Port) -> list[BridgeEntry]:
        """Those that name the port, whatever their types and directions."""
        return [] if isinstance(port, FurtherPort) else self._entries.get(port.key, [])

    def main_entry(self, port: Port) -> BridgeEntry | None:
        """The first entry that asks for the port's messages as they are."""
        types = message_type(port.endpoint.kind).ros_types
        fitting = (e for e in self.entries(port) if e.ros_type in types and goes_its_way(e, port))
        return next(fitting, None)

    def topic(self, port: Port) -> str | None:
        """None if entries do not decide it. All of a robot's transforms go beside its bridged `tf`."""
        if entry := self.main_entry(port):
            return entry.ros_topic
        if port.topic in _TF_TOPICS and port.entity in self._tf_folders:
            return posixpath.join(self._tf_folders[port.entity], port.topic)
        return None

    def hides(self, port: Port) -> bool:
        unbridged = port.key in self._entries and not self.main_entry(port)
        return not isinstance(port, FurtherPort) and (unbridged or port.key in self._withheld)
