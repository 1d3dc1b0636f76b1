"""The interfaces that <ros2_control> and <transmission> give to joints."""

from collections.abc import Mapping

from roqsim.description.model import Joint, Mimic
from roqsim.description.tags import Tag, numbers


def read_interfaces(robot: Tag, joints: Mapping[str, Joint]) -> None:
    for tag in robot.all("ros2_control/joint", "transmission/joint"):
        if not (joint := joints.get(tag.name)):
            continue
        tag.note()
        _read_mimic(tag, joint)
        joint.commands |= {command.attribute("name") for command in tag.all("command_interface")}
        joint.commands |= _hardware_interfaces(tag)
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
            interfaces = _hardware_interfaces(actuator)
            for joint in filter(None, (joints.get(tag.name) for tag in transmission.all("joint"))):
                joint.commands = joint.commands or set(interfaces)
    for system in robot.all("ros2_control"):
        system.note("type")


def _read_mimic(tag: Tag, joint: Joint) -> None:
    """Jazzy can turn a joint's <mimic> off. Humble states the coupling here, with no need for that tag."""
    if tag.attribute("mimic").lower() == "false":
        joint.mimic = None
    params = {param.element.get("name"): param for param in tag.all("param")}

    def stated(name: str, default: str = "") -> str:
        param = params.get(name) or Tag()
        param.note("name")
        return param.value or default

    if joint.scalar and (leader := stated("mimic")):
        multiplier, offset = (
            numbers(stated(name, default), 1, f"joint {joint.name!r}: {name}")[0]
            for name, default in (("multiplier", "1"), ("offset", "0"))
        )
        joint.mimic = Mimic(leader, multiplier, offset)


def _hardware_interfaces(parent: Tag) -> set[str]:
    names = (tag.value.rpartition("/")[2] for tag in parent.all("hardware_interface"))
    return {name.removesuffix("JointInterface").lower() for name in names}
