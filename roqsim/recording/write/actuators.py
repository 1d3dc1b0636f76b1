"""The control law and gains that each actuator ran under, and who chose them."""

from collections.abc import Mapping
from typing import Any

import mujoco

from roqsim.core.assembly import Assembly


def actuator_table(assembly: Assembly) -> list[dict[str, Any]]:
    """In the words of a world's `actuators` block. `source` is `world` or `model` for each value."""
    tuned = assembly.entity.tuned if assembly.entity else {}
    return [_row(actuator, tuned.get(actuator.name, {})) for actuator in assembly.spec.actuators]


def _row(actuator: Any, chosen: Mapping[str, Any]) -> dict[str, Any]:
    affine = actuator.biastype == mujoco.mjtBias.mjBIAS_AFFINE
    stiffness, damping = (-float(v) if affine else 0.0 for v in actuator.biasprm[1:3])
    law = "position" if stiffness > 0 else "velocity" if damping > 0 else "effort"
    law = chosen.get("control", law)
    gains: dict[str, dict[str, float]] = {
        # MuJoCo takes a positive number there as a ratio, and works the gain out from the inertia.
        "position": {"p": stiffness}
        | ({"d": abs(damping)} if damping >= 0 else {"dampratio": -damping}),
        "impedance": {"stiffness": stiffness, "damping": damping},
        "velocity": {"d": damping},
        "effort": {},
    }
    values: dict[str, Any] = {"control": law, **gains[law]}
    if actuator.forcerange.any():
        values["effort_limit"] = float(abs(actuator.forcerange).max())
    if actuator.ctrlrange.any():
        values["ctrlrange"] = actuator.ctrlrange.tolist()
    source = {key: "world" if key in chosen else "model" for key in values}
    return {"name": actuator.name, "target": actuator.target, **values, "source": source}
