"""Facts about a model's elements for which MuJoCo has no attribute.

Each is a custom numeric named `ELEMENT:KIND`. It takes the same prefix as its element when a model is
attached, and it is saved in MJCF, so a recording has it too.
"""

from collections.abc import Sequence
from typing import Literal

import mujoco

# `friction` is on a geom: its coefficients along and across the z axis of the site of that name.
# `traction` is on the first of three actuators whose controls are the velocity of a base with no wheels.
# `motor` is on an actuator that `control/motors.py` added. Its value is not used.
# `speed_limit` is on a joint: the highest speed that a motor may command.
# `steering` is on a joint that a drive steers. Its value is not used.
# `walks` is on the root body of an entity that a walker steers. Its value is not used.
# `contacts` is on `solref`, `solimp` or `friction`: values that override those of every surface.
# `location` and `magnetic_field` are on `world`; see `physics/earth.py`.
Kind = Literal[
    "friction",
    "traction",
    "motor",
    "speed_limit",
    "steering",
    "walks",
    "contacts",
    "location",
    "magnetic_field",
]


def write(spec: mujoco.MjSpec, element: str, kind: Kind, values: Sequence[float]) -> None:
    spec.add_numeric(name=f"{element}:{kind}", size=len(values), data=list(values))


def read(model: mujoco.MjModel, element: str, kind: Kind) -> list[float]:
    """The element's values of that kind, or an empty list if it has none."""
    index = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_NUMERIC, f"{element}:{kind}")
    return [] if index < 0 else list(model.numeric(index).data.tolist())


def elements(model: mujoco.MjModel, kind: Kind) -> list[str]:
    """The names of the elements that have data of that kind."""
    names = (model.numeric(index).name for index in range(model.nnumeric))
    return [name.removesuffix(f":{kind}") for name in names if name.endswith(f":{kind}")]
