"""Which endpoint of a description's components each of its gz topics is."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from roqsim.description.entries.names import ComponentEntry
from roqsim.description.model import Description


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
    # Each sensor has one entry, in the same order, and all but a battery are mounted somewhere.
    of_sensors = (entry for entry in entries if "site" in entry.keys or entry.ref == "battery")
    for sensor, entry in zip(description.sensors, of_sensors, strict=True):
        labels[id(sensor)] = [entry.label]
    for owner, endpoint, name in description.gz_sources:
        for label in labels.get(owner if isinstance(owner, str) else id(owner), ()):
            yield GzTopic(name, label, endpoint)
