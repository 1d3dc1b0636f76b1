"""The `actuators` block of a spawn, which replaces the model's control laws and gains."""

from collections.abc import Collection
from typing import Any, Literal, Self

import mujoco
from pydantic import model_validator

from roqsim.core.config import Config, NonNegative, Positive, key
from roqsim.errors import InputError, NotFoundError

_GAINS = {
    "position": {"p", "d"},
    "velocity": {"d"},
    "effort": set(),
    "impedance": {"stiffness", "damping"},
}


class ActuatorLaw(Config):
    control: Literal["position", "velocity", "effort", "impedance"] | None = key(
        None,
        "The control law. `impedance` is a spring and damper; `arm_controller` compensates gravity.",
    )
    p: Positive | None = key(None, "Position gain, N/m or N m/rad.")
    d: NonNegative | None = key(None, "Velocity gain of `position` and `velocity`.")
    stiffness: Positive | None = key(None, "Stiffness of the `impedance` law.")
    damping: NonNegative | None = key(None, "Damping of the `impedance` law.")
    effort_limit: Positive | None = key(None, "Limit in both directions, N or N m.")
    ctrlrange: tuple[float, float] | None = key(None, "The lowest and the highest command.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.ctrlrange and self.ctrlrange[0] >= self.ctrlrange[1]:
            raise ValueError("`ctrlrange` must be [low, high]")
        return self


class Actuators(ActuatorLaw):
    """The keys apply to every actuator on a joint, except a gripper's."""

    each: dict[str, ActuatorLaw] = key({}, "Keys by actuator name, which override the shared ones.")

    def apply(self, spec: mujoco.MjSpec, exempt: Collection[str]) -> dict[str, dict[str, Any]]:
        """Returns the keys that were set, by actuator."""
        applied = {}
        known = [actuator.name for actuator in spec.actuators]
        for name in self.each:
            if name not in known:
                raise NotFoundError("actuator", name, filter(None, known))
        common = self.model_dump(exclude={"each"}, exclude_none=True)
        for actuator in spec.actuators:
            covered = actuator.trntype == mujoco.mjtTrn.mjTRN_JOINT and actuator.name not in exempt
            keys = dict(common) if covered else {}
            if own := self.each.get(actuator.name):
                if own.control not in (None, self.control):  # Another law's gains do not apply.
                    keys = {k: v for k, v in keys.items() if k == "effort_limit"}
                keys |= own.model_dump(exclude_none=True)
            if keys:
                _set_law(spec, actuator, keys)
                applied[actuator.name] = keys
        return applied


def _set_law(spec: mujoco.MjSpec, actuator: Any, keys: dict[str, Any]) -> None:
    affine = actuator.biastype == mujoco.mjtBias.mjBIAS_AFFINE
    stiffness, damping = (-actuator.biasprm[1], -actuator.biasprm[2]) if affine else (0.0, 0.0)
    present = "position" if stiffness > 0 else "velocity" if damping > 0 else "effort"
    law = keys.get("control", present)
    if stray := keys.keys() & set().union(*_GAINS.values()) - _GAINS[law]:
        raise InputError(f"{actuator.name} is under {law} control, which has no `{min(stray)}`")
    spring = law in ("position", "impedance")
    stiffness = keys.get("p", keys.get("stiffness", stiffness)) if spring else 0.0
    damping = keys.get("d", keys.get("damping", damping)) if law != "effort" else 0.0
    gain = {"velocity": damping, "effort": 1.0}.get(law, stiffness)
    if gain <= 0:
        needed = " and ".join(sorted(_GAINS[law]))
        raise InputError(f"{actuator.name} needs {needed} for {law} control")
    if keys.keys() - {"effort_limit", "ctrlrange"}:
        actuator.gaintype = mujoco.mjtGain.mjGAIN_FIXED
        actuator.biastype = mujoco.mjtBias.mjBIAS_AFFINE
        actuator.gainprm[0] = gain
        actuator.biasprm[:3] = 0.0, -stiffness, -damping
    if law.replace("impedance", "position") != present or "ctrlrange" in keys:
        actuator.inheritrange = 0.0  # The old range was in other units.
        actuator.ctrlrange = keys.get("ctrlrange", (0.0, 0.0))
        actuator.ctrllimited = "ctrlrange" in keys
    if limit := keys.get("effort_limit"):
        actuator.forcerange, actuator.forcelimited = (-limit, limit), True
