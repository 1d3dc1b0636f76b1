"""What published networks observe, so that their files need no `.spec.yaml`."""

from typing import Any

from roqsim.control.legs.policy import PolicySpec

_G1_LEG = "hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll"
_HX, _HY, _KN = (
    tuple(f"{leg}_{joint}" for leg in ("fl", "fr", "hl", "hr")) for joint in ("hx", "hy", "kn")
)
_SPOT = _HX + _HY + _KN
_BODY = tuple({"term": t} for t in ("base_lin_vel", "base_ang_vel", "projected_gravity", "command"))
# Judo's Spot has an arm, which is reported as stowed and at rest.
_STOWED = 0.0, -3.11, 3.13, 1.56, 0.0, -1.56, 0.0
_ARM_DEFAULTS = 0.0, -0.9, 1.8, 0.0, -0.9, 0.0, -1.54


def _spec(name: str, joints: tuple[str, ...], *terms: object, **control: object) -> PolicySpec:
    keys = {"joints": {"actuated": joints}, "control": control, "observation": terms}
    return PolicySpec.model_validate({"name": name, "checkpoint": "", **keys})


def _with_arm(term: str, arm: tuple[float, ...]) -> list[dict[str, Any]]:
    """The first three joints of the arm each come before a group of the legs' joints."""
    terms: list[dict[str, Any]] = []
    for value, joints in zip(arm, (_HX, _HY, _KN), strict=False):
        terms += {"term": "constant", "values": (value,)}, {"term": term, "joints": joints}
    return [*terms, {"term": "constant", "values": arm[3:]}]


def _unitree() -> PolicySpec:
    return _spec(
        "unitree_rl_gym",
        tuple(f"{side}_{joint}_joint" for side in ("left", "right") for joint in _G1_LEG),
        {"term": "base_ang_vel", "scale": 0.25},
        {"term": "projected_gravity"},
        {"term": "command", "scale": (2.0, 2.0, 0.25)},
        {"term": "actuated_pos_rel_default"},
        {"term": "actuated_vel", "scale": 0.05},
        {"term": "prev_action"},
        {"term": "gait_phase", "period": 0.8},
        action_scale=0.25,
        default_angles=(-0.1, 0.0, 0.0, 0.3, -0.2, 0.0) * 2,
        kp=(100.0, 100.0, 100.0, 150.0, 40.0, 40.0) * 2,
        kd=(2.0, 2.0, 2.0, 4.0, 2.0, 2.0) * 2,
    )


def _isaac() -> PolicySpec:
    return _spec(
        "Isaac Lab",
        _SPOT,
        *_BODY,
        *({"term": t} for t in ("actuated_pos_rel_default", "actuated_vel", "prev_action")),
        action_scale=0.2,
        default_angles=(0.1, -0.1, 0.1, -0.1, 0.9, 0.9, 1.1, 1.1, -1.5, -1.5, -1.5, -1.5),
    )


def _judo() -> PolicySpec:
    offsets = tuple(at - default for at, default in zip(_STOWED, _ARM_DEFAULTS, strict=True))
    return _spec(
        "judo",
        _SPOT,
        *_BODY,
        {"term": "constant", "values": (*_STOWED, *(0.0,) * 14, 0.52)},
        *_with_arm("actuated_pos_rel_default", offsets),
        *_with_arm("actuated_vel", (0.0,) * 7),
        {"term": "prev_action"},
        action_scale=0.2,
        default_angles=(0.12, -0.12) * 2 + (0.5,) * 4 + (-1.0,) * 4,
    )


def known(family: str) -> dict[int, PolicySpec]:
    """By the number of the network's inputs."""
    specs = [_unitree()] if family == "g1" else [_isaac(), _judo()]
    return {spec.inputs: spec for spec in specs}
