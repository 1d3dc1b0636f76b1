"""ros2_control's mecanum drive controller."""

import math
from collections.abc import Iterator, Sequence
from typing import Self

from pydantic import model_validator

from roqsim.components.drives.omni_drive import OmniDrive, OmniDriveConfig
from roqsim.control.joints import Joints
from roqsim.control.kinematics import Planar, seen_from
from roqsim.core.config import Rate, key
from roqsim.core.endpoints import Endpoint, Output
from roqsim.core.scope import Scope
from roqsim.messages import MecanumState
from roqsim.physics.state import State


class MecanumControllerConfig(OmniDriveConfig):
    command_offset: Planar = key(
        (0.0, 0.0, 0.0), "x, y and yaw of the frame that commands are for, from the wheels' middle."
    )
    state_rate_hz: Rate = key(100.0, "Rate of `controller_state`.")

    @model_validator(mode="after")
    def _has_wheels(self) -> Self:
        if not self.wheels:
            raise ValueError("the key 'wheels' is required")
        return self


class MecanumController(OmniDrive):
    """An `omni_drive` on mecanum wheels that also reports their speeds."""

    config_type = MecanumControllerConfig
    config: MecanumControllerConfig
    reports_command = True

    def bind(self, scope: Scope) -> None:
        super().bind(scope)
        self._wheel_joints = Joints(scope, self.config.wheels).velocities

    def endpoints(self) -> Iterator[Endpoint]:
        yield from super().endpoints()
        topic, rate = f"{self.label}/controller_state", self.config.state_rate_hz
        yield Output("controller_state", MecanumState, topic, rate, self._state)

    def _wheel_speeds(self, velocity: Planar) -> Sequence[float]:
        x, y, yaw = self.config.command_offset
        cos, sin = math.cos(yaw), math.sin(yaw)
        middle = -x * cos - y * sin, x * sin - y * cos, -yaw
        return super()._wheel_speeds(seen_from(velocity, middle))

    def _state(self, state: State) -> MecanumState:
        a, b, c, d = (state.qvel[address] for address in self._wheel_joints)
        command = self._limited_velocity(state).twist
        return MecanumState(state.stamp, self._odom_id, a, b, c, d, command)
