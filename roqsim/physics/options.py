"""The options of an MJCF file. They apply to a whole world, so an attached model cannot keep its own."""

import operator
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


def _values(spec: mujoco.MjSpec) -> dict[str, Any]:
    values = zip(_PHYSICS, operator.attrgetter(*_PHYSICS)(spec.option), strict=True)
    return {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in values}


_USUAL = _values(_DEFAULTS)


def attach(parent: mujoco.MjSpec, child: mujoco.MjSpec, prefix: str, frame: Any) -> None:
    """Attach `child` with the parent's options, so that MuJoCo finds no conflict between the two."""
    adopt(parent, child)
    parent.attach(child, prefix=prefix, frame=frame)


def adopt(parent: mujoco.MjSpec, child: mujoco.MjSpec) -> None:
    """Give `child` the parent's options."""
    child.option, child.visual = parent.option, parent.visual
    for name in _SIZES:
        setattr(child, name, getattr(parent, name))


def stated(spec: mujoco.MjSpec) -> dict[str, Any]:
    """The physics options that are not at MuJoCo's default."""
    return {name: value for name, value in _values(spec).items() if value != _USUAL[name]}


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
