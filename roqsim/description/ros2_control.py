"""The interfaces that <ros2_control> and <transmission> give to joints."""

from collections.abc import Mapping

from roqsim.description.model import Joint
from roqsim.description.tags import Tag, numbers


def read_interfaces(robot: Tag, joints: Mapping[str, Joint]) -> None:
    for tag in robot.all("ros2_control/joint", "transmission/joint"):
        if not (joint := joints.get(tag.name)):
            continue
        tag.note()
        joint.commands |= {command.attribute("name") for command in tag.all("command_interface")}
        for interface in tag.all("hardware_interface"):
            name = interface.value.rpartition("/")[2]
            joint.commands.add(name.removesuffix("JointInterface").lower())
        for state in tag.all("state_interface"):
            state.note()  # Joint states have all of position, velocity and effort.
            for param in state.all("param") if state.name == "position" else ():
                if param.name == "initial_value" and param.value:
                    what = f"joint {joint.name!r}: initial_value"
                    joint.initial = numbers(param.value, 1, what)[0]
    for transmission in robot.all("transmission"):
        transmission.expect("type", "transmission_interface/SimpleTransmission")
        for actuator in transmission.all("actuator"):
            actuator.note()
            actuator.expect("mechanical_reduction", 1)
            # The oldest files name the interface here alone.
            interfaces = [tag.value for tag in actuator.all("hardware_interface")]
            for joint in filter(None, (joints.get(tag.name) for tag in transmission.all("joint"))):
                if not joint.commands:
                    names = (name.rpartition("/")[2] for name in interfaces)
                    joint.commands = {n.removesuffix("JointInterface").lower() for n in names}
    for system in robot.all("ros2_control"):
        system.note("type")
