"""Attaching entities to the static scene."""

import math
from collections.abc import Sequence

import mujoco

from roqsim.core.assembly import Assembly
from roqsim.core.shared_assets import SharedAssets
from roqsim.physics import options

# With fewer assemblies, attaching them all again costs less than keeping a copy does.
_MANY = 4
_MOST_UNGROUPED = 32


class _Composition:
    """The static scene and the entities that have been attached to it."""

    def __init__(self, static: Assembly, *, share: bool) -> None:
        self.spec = static.spec.copy()
        self.assets = SharedAssets(self.spec, share=share)

    def attach(self, assemblies: Sequence[Assembly]) -> None:
        """One attachment takes time that grows with the parent, so many are attached in groups."""
        if len(assemblies) <= _MOST_UNGROUPED:
            self._attach_each(assemblies, self.spec)
            return
        size = math.isqrt(len(assemblies))
        for start in range(0, len(assemblies), size):
            options.adopt(self.spec, group := mujoco.MjSpec())
            self._attach_each(assemblies[start : start + size], group)
            self.spec.attach(group, prefix="", frame=self.spec.worldbody.add_frame())

    def _attach_each(self, assemblies: Sequence[Assembly], parent: mujoco.MjSpec) -> None:
        for assembly in assemblies:
            if entity := assembly.entity:
                position, orientation = entity.pose
                frame = parent.worldbody.add_frame(pos=position, quat=orientation)
                child, prefix = assembly.spec.copy(), f"{entity.name}/"
                with self.assets.taken_from(child, prefix):
                    options.attach(parent, child, prefix, frame)


def attached(assemblies: Sequence[Assembly], *, share: bool) -> mujoco.MjSpec:
    """A new spec of the first assembly, with each of the others under its entity's prefix.

    With `share`, entities share their equal assets; see `core/shared_assets.py`.
    """
    composition = _Composition(assemblies[0], share=share)
    composition.attach(assemblies[1:])
    # A copy does not repeat MuJoCo's warning about the groups' empty prefix, which does no harm here.
    grouped = len(assemblies) - 1 > _MOST_UNGROUPED
    return composition.assets.given_to(composition.spec.copy() if grouped else composition.spec)


class Composer:
    """Gives the same spec as `attached`, but after a spawn it attaches only what is new."""

    def __init__(self) -> None:
        self._last: tuple[list[int], Sequence[object], _Composition] | None = None

    def compose(self, assemblies: Sequence[Assembly], *, share: bool) -> mujoco.MjSpec:
        last, self._last = self._last, None  # A failure may leave its spec half changed.
        if len(assemblies) < _MANY:
            return attached(assemblies, share=share)
        parts = [part for assembly in assemblies for part in (assembly.spec, assembly.entity)]
        ids = list(map(id, parts))
        if last and ids[: len(last[0])] == last[0] and last[2].assets.share == share:
            composition, done = last[2], len(last[0]) // 2
        else:
            composition, done = _Composition(assemblies[0], share=share), 1
        composition.attach(assemblies[done:])
        self._last = ids, parts, composition  # Keeping the parts stops their ids from being reused.
        return composition.assets.given_to(composition.spec.copy())
