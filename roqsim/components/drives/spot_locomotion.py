"""Spot's walk."""

from roqsim.components.common.legged_drive import LeggedConfig, LeggedDrive
from roqsim.control.legs.trot import Trot
from roqsim.control.legs.trunk import Attitude
from roqsim.core.config import NonNegative, Positive, key
from roqsim.core.scope import Scope
from roqsim.geometry import Pose
from roqsim.physics.state import State


class SpotLocomotionConfig(LeggedConfig):
    policy_key, policy_variable, family = "policy_path", "SPOT_POLICY_PATH", "spot"

    max_linear_vel: Positive = key(1.0, "Top speed, m/s.")
    max_lateral_vel: NonNegative = key(0.5, "Top speed sideways, m/s.")
    max_angular_vel: Positive = key(1.0, "Top rate of turn, rad/s.")
    control_rate_hz: float = key(100.0, "Rate of the gait. A policy has its own.", ge=100, le=1e5)
    policy_path: str | None = key(
        None, "A network or a `.spec.yaml`, in place of the gait; SPOT_POLICY_PATH by default."
    )


class SpotLocomotion(LeggedDrive[SpotLocomotionConfig]):
    """Follows `cmd_vel` on four legs, with a built-in trot or with a policy. See [Legs](legs.md)."""

    config_type = SpotLocomotionConfig

    def __init__(self, config: SpotLocomotionConfig, label: str) -> None:
        super().__init__(config, label)
        self._trot = Trot()

    def _bind_base(self, scope: Scope) -> Pose:
        frame = super()._bind_base(scope)
        if not (self._runner or scope.replay):
            self._trot.bind(scope)
        return frame

    def reset(self, state: State) -> None:
        self._trot.reset()
        super().reset(state)

    def _walk(self, state: State, body: Attitude, dt: float) -> None:
        if self._runner:
            super()._walk(state, body, dt)
        elif self._fallen:
            self._trot.rest(state)
        else:
            self._trot.run(state, body, self._limited, dt)
