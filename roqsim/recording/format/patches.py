"""Faults as data: how a model's numbers differ from those it was compiled with."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import mujoco
import numpy as np

from roqsim.recording.format.documents import Patch

_SECTIONS = ("", "opt", "stat")


def differences(compiled: mujoco.MjModel, model: mujoco.MjModel) -> dict[str, Patch]:
    if model is compiled:
        return {}
    found = {}
    for name, holder, field in _fields(model):
        old = np.ravel(getattr(_section(compiled, name), field))
        new = np.ravel(getattr(holder, field))
        if len(index := np.flatnonzero((old != new) & (new == new))):
            found[name] = Patch(index=index.tolist(), value=new[index].tolist())
    return found


def patched(compiled: mujoco.MjModel, patches: Mapping[str, Patch]) -> mujoco.MjModel:
    """Raises ValueError or IndexError. An array that this MuJoCo no longer has is skipped."""
    if not patches:
        return compiled
    model = copy.copy(compiled)
    for name, holder, field in _fields(model):
        if patch := patches.get(name):
            value = np.array(getattr(holder, field))
            value.flat[patch.index] = patch.value
            setattr(holder, field, value if value.ndim else value.item())
    return model


def _section(model: mujoco.MjModel, name: str) -> Any:
    section = name.rpartition(".")[0]
    return getattr(model, section) if section else model


def _fields(model: mujoco.MjModel) -> Iterator[tuple[str, Any, str]]:
    """Reals, flags and masks. Ids and addresses are left out: wrong ones would crash MuJoCo."""
    for section in _SECTIONS:
        holder = getattr(model, section) if section else model
        for field in (field for field in dir(holder) if not field.startswith("_")):
            value = getattr(holder, field)
            numeric = isinstance(value, np.ndarray) and value.dtype.kind in "fb"
            mask = field.endswith(("contype", "conaffinity", "limited", "_group", "ableflags"))
            if numeric or mask or isinstance(value, float):
                yield f"{section}.{field}".lstrip("."), holder, field
