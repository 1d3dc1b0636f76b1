"""Attaching entities to the static scene."""

from collections.abc import Sequence

import mujoco

from roqsim.core.assembly import Assembly
from roqsim.physics import options

# With fewer assemblies, attaching them all again costs less than keeping a copy does.
_MANY = 4


def attached(assemblies: Sequence[Assembly]) -> mujoco.MjSpec:
    """A new spec of the first assembly, with each of the others under its entity's prefix."""
    spec = assemblies[0].spec.copy()
    _attach(spec, assemblies[1:])
    return spec


def _attach(spec: mujoco.MjSpec, assemblies: Sequence[Assembly]) -> None:
    for assembly in assemblies:
        if entity := assembly.entity:
            position, orientation = entity.pose
            frame = spec.worldbody.add_frame(pos=position, quat=orientation)
            options.attach(spec, assembly.spec.copy(), f"{entity.name}/", frame)


class Composer:
    """Gives the same spec as `attached`, but after a spawn it attaches only what is new.

    One attachment takes time that grows with the scene, so attaching all of them at each of N spawns
    would take time that grows with the cube of N.
    """

    def __init__(self) -> None:
        self._last: tuple[list[int], Sequence[object], mujoco.MjSpec] | None = None

    def compose(self, assemblies: Sequence[Assembly]) -> mujoco.MjSpec:
        last, self._last = self._last, None  # A failure may leave its spec half changed.
        if len(assemblies) < _MANY:
            return attached(assemblies)
        parts = [part for assembly in assemblies for part in (assembly.spec, assembly.entity)]
        ids = list(map(id, parts))
        if last and ids[: len(last[0])] == last[0]:
            _attach(spec := last[2], assemblies[len(last[0]) // 2 :])
        else:
            spec = attached(assemblies)
        self._last = ids, parts, spec  # Keeping the parts stops their ids from being reused.
        return spec.copy()
