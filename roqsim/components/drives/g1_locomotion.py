"""The walk of Unitree's G1."""

from roqsim.components.common.legged_drive import LeggedConfig, LeggedDrive
from roqsim.core.config import NonNegative, Positive, key


class G1LocomotionConfig(LeggedConfig):
    policy_key, policy_variable, family = "policy", "G1_POLICY_PATH", "g1"

    max_linear_vel: Positive = key(0.8, "Top speed, m/s.")
    max_lateral_vel: NonNegative = key(0.4, "Top speed sideways, m/s.")
    max_angular_vel: Positive = key(0.8, "Top rate of turn, rad/s.")
    control_rate_hz: float = key(
        50.0, "Rate of `cmd_vel_out`. The policy has its own.", ge=1, le=1e5
    )
    policy: str | None = key(
        None, "A network, a `NAME.spec.yaml` or its NAME; G1_POLICY_PATH by default."
    )


class G1Locomotion(LeggedDrive[G1LocomotionConfig]):
    """Follows `cmd_vel` on two legs, with a policy that you supply. See [Legs](legs.md)."""

    config_type = G1LocomotionConfig
