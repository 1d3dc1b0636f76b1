"""The component entries for a description's drive, joints and sensors."""

from collections.abc import Iterator

from roqsim.description.entries.drives import drive_entry
from roqsim.description.entries.names import ComponentEntry, Names
from roqsim.description.entries.sensors import SensorEntries
from roqsim.description.model import Description


def component_entries(description: Description) -> Iterator[ComponentEntry]:
    """Exactly one of the components publishes the joint states, or else the controller manager does."""
    names = Names(description)
    servos = description.managed or any(joint.servo for joint in description.joints.values())
    if servos and not description.managed:
        yield ComponentEntry("arm_controller", "arm_controller", {})
    if description.drive:
        entry = drive_entry(description.drive, description, names)
        yield entry._replace(keys=entry.keys | {"publish_joint_states": not servos})
    elif not servos and len(names.bodies) > 1:
        yield ComponentEntry("joint_states", "joint_states", {})
    yield from SensorEntries(description, names)
