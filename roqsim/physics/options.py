"""The options of an MJCF file. They apply to a whole world, so an attached model cannot keep its own."""

from typing import Any

import mujoco
import numpy as np

_DEFAULTS = mujoco.MjSpec()
_PHYSICS = tuple(name for name in dir(_DEFAULTS.option) if not name.startswith("_"))
_SIZES = tuple(
    name
    for name in dir(_DEFAULTS)
    if name.startswith("nuser") or name in ("memory", "nconmax", "nemax", "njmax", "nkey", "nstack")
)
_FLAGS = {"disableflags": mujoco.mjtDisableBit, "enableflags": mujoco.mjtEnableBit}


def attach(parent: mujoco.MjSpec, child: mujoco.MjSpec, prefix: str, frame: Any) -> None:
    """Attach `child` with the parent's options, so that MuJoCo finds no conflict between the two."""
    child.option, child.visual = parent.option, parent.visual
    for name in _SIZES:
        setattr(child, name, getattr(parent, name))
    parent.attach(child, prefix=prefix, frame=frame)


def stated(spec: mujoco.MjSpec) -> dict[str, Any]:
    """The physics options that are not at MuJoCo's default."""
    option, usual = spec.option, _DEFAULTS.option
    if option == usual:
        return {}
    values = {name: np.array(getattr(option, name)).tolist() for name in _PHYSICS}
    return {n: v for n, v in values.items() if not np.array_equal(v, getattr(usual, n))}


def inherit(parent: mujoco.MjSpec, child: mujoco.MjSpec) -> None:
    """Copy the child's physics options to the parent, except those that the parent states itself."""
    for name, value in (stated(child) | stated(parent)).items():
        setattr(parent.option, name, value)


def overruled(wanted: dict[str, Any], world: mujoco.MjOption) -> list[str]:
    """The names of the options and flags in `wanted` that differ from the world's."""
    names: list[str] = []
    for name, value in wanted.items():
        if name in _FLAGS:
            lacking = value & ~getattr(world, name)
            bits = (bit for bit in _FLAGS[name].__members__.values() if "_" in bit.name)
            names += (bit.name.partition("_")[2].lower() for bit in bits if int(bit) & lacking)
        elif not np.array_equal(value, getattr(world, name)):
            names.append(name)
    return names
