"""What a description says about ros2_control."""

from dataclasses import dataclass, field
from typing import NamedTuple

from roqsim.errors import Origin


class System(NamedTuple):
    """A <ros2_control> tag. `commands` and `states` have the interfaces of each joint or sensor."""

    name: str
    kind: str
    plugin: str
    commands: dict[str, tuple[str, ...]]
    states: dict[str, tuple[str, ...]]


@dataclass
class Control:
    """The settings of Gazebo's plugin. `files` are the controllers' YAML, as the plugin names them.

    `all_joint_states` says that another plugin publishes the joints that ros2_control does not know.
    `imus` has the label of each IMU's component, by the sensor's name. `driven` are the joints of a drive
    that another plugin gives. Relative `files` start beside `origin`.
    """

    systems: list[System] = field(default_factory=list)
    files: tuple[str, ...] = ()
    manager: str = "controller_manager"
    namespace: str = ""
    remappings: tuple[str, ...] = ()
    hold_joints: bool = True
    all_joint_states: bool = False
    imus: dict[str, str] = field(default_factory=dict)
    driven: tuple[str, ...] = ()
    origin: Origin = Origin("its model")

    @property
    def commands(self) -> dict[str, tuple[str, ...]]:
        return {n: each for system in self.systems for n, each in system.commands.items() if each}
