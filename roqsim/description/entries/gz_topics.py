"""Which endpoint of a description's components each of its gz topics is."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from roqsim.description.entries.names import ComponentEntry
from roqsim.description.model import Description
from roqsim.description.sensors import Sensor


class GzTopic(NamedTuple):
    """`name` is as in `gazebo/topics.py`, and `label` is that of the component."""

    name: str
    label: str
    endpoint: str


def gz_topics(description: Description, entries: Sequence[ComponentEntry]) -> Iterator[GzTopic]:
    drives = [entry.label for entry in entries if entry.ref.endswith("_drive")]
    labels: dict[object, list[str]] = {
        "drive": drives,
        "joints": [*drives, "arm_controller", "joint_states"],
    }
    remaining = iter(entries)  # The sensors' entries are in the order of the sensors.
    for sensor in description.sensors:
        own = next((entry for entry in remaining if _is_for(sensor, entry)), None)
        labels[id(sensor)] = [own.label] if own else []
    for owner, endpoint, name in description.gz_sources:
        for label in labels.get(owner if isinstance(owner, str) else id(owner), ()):
            yield GzTopic(name, label, endpoint)


def _is_for(sensor: Sensor, entry: ComponentEntry) -> bool:
    """Whether the entry has a topic of the sensor, which `Names.claim` may have moved."""
    claimed = entry.keys.get("topics", {})
    return any(
        re.fullmatch(rf"(.*/)?{re.escape(topic)}(_\d+)?", claimed.get(endpoint, ""))
        for endpoint, topic in sensor.topics.items()
    )
