"""What the functions that turn a controller's parameters into a component take and give."""

import itertools
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from roqsim.errors import Problem, WorldError, suggest
from roqsim.world.controllers.hardware import Hardware
from roqsim.world.controllers.parameters import Parameters

# A controller runs at most this often, unless it closes a loop of its own. The motors are servos
# that act at every physics step, so a higher rate would only cost time.
CONTROL_RATE = 100.0


class DrivenByPluginError(WorldError):
    """A controller needs the wheels of a base that another plugin of the robot's file moves."""


class Translation(NamedTuple):
    """`commands` and `states` are the interfaces that it needs, each as `JOINT/INTERFACE`.

    `topics` are by endpoint, and as the controller names them, such as `~/odom`.
    """

    ref: str
    keys: dict[str, Any]
    topics: Mapping[str, str]
    commands: Sequence[str] = ()
    states: Sequence[str] = ()


@dataclass
class Request:
    """One controller that is being configured. `rate` is its update rate."""

    name: str
    parameters: Parameters
    hardware: Hardware
    rate: float
    warnings: list[str] = field(default_factory=list)

    @property
    def control_rate(self) -> float:
        return min(self.rate, CONTROL_RATE)

    def check_free(self, joints: Iterable[str]) -> None:
        if taken := [joint for joint in joints if joint in self.hardware.control.driven]:
            message = (
                f"{self.name} cannot have {taken[0]!r}, since a drive plugin moves the base; "
                "remove that plugin to use this controller"
            )
            raise DrivenByPluginError(Problem("config", self.parameters.origin, message))

    def claim(self, key: str, joints: Sequence[str], interface: str) -> list[str]:
        """The command interfaces of the joints that the parameter `key` names, which must exist."""
        self.check_free(joints)
        offered = self.hardware.control.commands
        for joint in joints:
            if joint not in offered:
                reason = f"names {joint!r}, which is no joint with a command interface"
                self.parameters.fail(key, reason + suggest(joint, offered))
            if interface not in offered[joint]:
                has = " and ".join(offered[joint])
                self.parameters.fail(key, f"names {joint!r}, which takes {has}, not {interface}")
        return [f"{joint}/{interface}" for joint in joints]


def remappings_in(arguments: Sequence[str]) -> list[str]:
    """The rules among a node's command-line arguments."""
    pairs = itertools.pairwise(("", *arguments))
    return [word for flag, word in pairs if ":=" in word and flag not in ("-p", "--param")]


def resolved(topic: str, namespace: str, node: str, remappings: Iterable[str]) -> str:
    """The name of a node's topic after the first of `remappings` that fits, without its first slash.

    So it is relative, and the robot's own namespace still applies to it.
    """

    def full(name: str) -> str:
        own = node + name[1:] if name.startswith("~") else name
        return posixpath.join("/", namespace, own)

    for rule in remappings:
        old, _, new = (part.strip() for part in rule.partition(":="))
        old = old.replace("rostopic://", "").replace("rosservice://", "")
        for_node, _, old = old.rpartition(":")
        if new and for_node in ("", node) and full(old) == full(topic):
            return full(new)[1:]
    return full(topic)[1:]
