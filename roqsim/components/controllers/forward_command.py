"""Passing commands straight on to joints."""

import math
from collections.abc import Iterator

from roqsim.control.interfaces import (
    Interface,
    Positions,
    moved_by,
)
from roqsim.control.trajectory import Track
from roqsim.core.component import Component, ProducerConfig
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import Rate, key
from roqsim.core.endpoints import Input
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.messages import JointValues
from roqsim.physics.state import State


class ForwardCommandConfig(ProducerConfig):
    joints: tuple[str, ...] = key(..., "In the order of a command's values.", min_length=1)
    interfaces: tuple[Interface, ...] = key(
        ("position",),
        "The values of each joint in a command. Of several, a position counts before a velocity, "
        "and that before an effort.",
        min_length=1,
    )
    control_rate_hz: Rate = key(100.0, "Rate at which the commands are applied.")


class ForwardCommand(Component[ForwardCommandConfig]):
    """Holds each joint at the last position, velocity or effort that it was sent. Nothing times out."""

    config_type = ForwardCommandConfig
    needs_entity = True

    def __init__(self, config: ForwardCommandConfig, label: str) -> None:
        super().__init__(config, label)
        self.control_rate_hz = config.control_rate_hz
        self._interface = min(config.interfaces, key=("position", "velocity", "effort").index)
        self._joints = moved_by(self._interface, self, config.joints)

    def bind(self, scope: Scope) -> None:
        self._joints.bind(scope)

    def describe(self) -> ComponentInfo:
        return ComponentInfo("controller")

    def endpoints(self) -> Iterator[Input]:
        yield Input("commands", JointValues, f"{self.label}/commands", self._command)

    def reset(self, state: State) -> None:
        self._joints.reset(state)
        if isinstance(self._joints, Positions):
            self._hold(self._joints.present(state))
        else:
            self._hold((0.0,) * len(self.config.joints))

    def _hold(self, values: tuple[float, ...]) -> None:
        self._values = values
        self._tracks = dict(zip(self.config.joints, map(Track.holding, values), strict=True))

    def _command(self, _: State, command: JointValues) -> None:
        joints, interfaces = self.config.joints, self.config.interfaces
        count = len(joints) * len(interfaces)
        if len(command.values) != count or not all(map(math.isfinite, command.values)):
            raise InputError(f"a command is {count} finite values, for {', '.join(joints)}")
        self._hold(tuple(command.values[interfaces.index(self._interface) :: len(interfaces)]))

    def control(self, state: State, dt: float) -> None:
        if isinstance(self._joints, Positions):
            self._joints.follow(state, self._tracks, dt)
        else:
            self._joints.run(state, self._values, dt)
