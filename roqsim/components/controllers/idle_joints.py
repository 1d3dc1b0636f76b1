"""The joints that no active controller commands."""

from roqsim.control.interfaces import Efforts, Positions, Velocities
from roqsim.control.trajectory import Track
from roqsim.core.component import Component
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import Config, key
from roqsim.core.scope import Scope
from roqsim.physics.state import State


class IdleJointsConfig(Config):
    positioned: tuple[str, ...] = key((), "Joints to hold where they are at the start.")
    braked: tuple[str, ...] = key((), "Joints to hold at a speed of zero, such as wheels.")
    free: tuple[str, ...] = key((), "Joints whose motors are off.")


class IdleJoints(Component[IdleJointsConfig]):
    """Holds joints still, or lets them go. A controller manager gives it those that are not claimed."""

    config_type = IdleJointsConfig
    needs_entity = True
    control_rate_hz = 50.0

    def __init__(self, config: IdleJointsConfig, label: str) -> None:
        super().__init__(config, label)
        self._positioned = Positions(config.positioned)
        self._braked, self._free = Velocities(self, config.braked), Efforts(self, config.free)

    def bind(self, scope: Scope) -> None:
        for joints in (self._positioned, self._braked, self._free):
            joints.bind(scope)

    def describe(self) -> ComponentInfo:
        return ComponentInfo("controller")

    def reset(self, state: State) -> None:
        for joints in (self._positioned, self._braked, self._free):
            joints.reset(state)
        holding = map(Track.holding, self._positioned.present(state))
        self._tracks = dict(zip(self.config.positioned, holding, strict=True))

    def control(self, state: State, dt: float) -> None:
        self._positioned.follow(state, self._tracks, dt)
        self._braked.run(state, (0.0,) * len(self.config.braked), dt)
