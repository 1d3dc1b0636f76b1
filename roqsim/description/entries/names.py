"""The labels, topics and frames of a description's components, of which no two share one."""

from typing import Any, NamedTuple

from roqsim.description.bodies import fuse
from roqsim.description.model import Description, unused

Keys = dict[str, Any]


class ComponentEntry(NamedTuple):
    ref: str
    label: str
    keys: Keys


class Names:
    """`places` has each link's body, and its pose in that body."""

    def __init__(self, description: Description) -> None:
        self.bodies = fuse(description)
        self.places = {k.name: (b, pose) for b in self.bodies for k, pose in b.links.items()}
        self.frames = set(self.places)
        self.labels = {"diff_drive", "omni_drive", "arm_controller", "joint_states", "link_frames"}
        self.labels |= {"ackermann_drive", "tricycle_drive"}
        self._topics = {"tf", "tf_static", "joint_states"}

    def claim(self, topics: dict[str, str], label: str) -> dict[str, str]:
        """Reserve `topics`, which are by endpoint. If one is taken, they all move under `label`."""
        if self._topics & set(topics.values()):
            topics = {endpoint: f"{label}/{topic}" for endpoint, topic in topics.items()}
        return {endpoint: unused(topic, self._topics) for endpoint, topic in topics.items()}


def stated(keys: Keys) -> Keys:
    return {name: value for name, value in keys.items() if value is not None}
