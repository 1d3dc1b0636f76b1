"""When a run starts to move. Which velocities are read matters more than the threshold."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.errors import InputError
from roqsim.recording.format.documents import SceneDocument
from roqsim.recording.format.store import Block
from roqsim.recording.read.rebuild import RebuiltScene
from roqsim.recording.read.selection import matching, names_in

# In m/s or rad/s, and the simulated seconds for which it must be exceeded without a break.
THRESHOLD = 0.01
SUSTAINED = 0.25

_TRANSMISSION = mujoco.mjtTrn


class Onset(NamedTuple):
    """`time` is None if nothing moved. `kind` says which velocities were read."""

    time: float | None
    kind: str
    peak: float


class OnsetFinder(NamedTuple):
    """`blocks` gives an episode's states. `document` and `rebuilt` take the number of a generation."""

    times: NDArray[np.float64]
    fps: float
    blocks: Callable[[], Iterable[Block]]
    document: Callable[[int], SceneDocument]
    rebuilt: Callable[[int], RebuiltScene]

    def find(self, select: str) -> Onset:
        """`select` is auto, planar, actuated, any, or joint names with commas between them."""
        speeds, kinds, named = [], set(), set()
        if select not in ("auto", "planar", "actuated", "any"):
            known: dict[str, list[str]] = {}
            for generation in dict.fromkeys(block.generation for block in self.blocks()):
                known |= names_in(self.rebuilt(generation).scene, "joint")
            named = set(matching("joint", select.split(","), known))
        for block in self.blocks():
            kind, columns = self._signal(block.generation, select, named)
            speeds.append(np.abs(block.states[:, columns]).max(axis=1, initial=0.0))
            kinds |= kind
        if not kinds and select == "auto":
            return self.find("any")
        if not kinds:
            raise InputError(f"the recording has no {select} velocity to find an onset in")
        speed = np.concatenate(speeds)
        needed = math.ceil(SUSTAINED * self.fps) + 1
        edges = np.flatnonzero(np.diff(speed > THRESHOLD, prepend=False, append=False))
        starts = edges[::2][edges[1::2] - edges[::2] >= needed]
        time = float(self.times[starts[0]]) if len(starts) else None
        return Onset(time, "+".join(sorted(kinds, reverse=True)), float(speed.max()))

    def _signal(self, generation: int, select: str, named: set[str]) -> tuple[set[str], list[int]]:
        """The kinds of velocity that a generation has, and their columns."""
        columns = self.document(generation).columns()
        if select == "any":
            spans = [columns[name] for name in ("qvel", "mocap_twist") if name in columns]
            return {"any"}, [column for span in spans for column in range(span.start, span.stop)]
        rebuilt = self.rebuilt(generation)
        if not named:
            found = list(_by_actuators(rebuilt.model, select))
        else:
            joints = rebuilt.scene.names.all("joint")
            names = named.intersection(joints)
            found = [
                ("joints", dof) for name in names for dof in _dofs(rebuilt.model, joints[name])
            ]
        return {kind for kind, _ in found}, [columns["qvel"].start + dof for _, dof in found]


def _by_actuators(model: mujoco.MjModel, select: str) -> Iterator[tuple[str, int]]:
    """A robot is mobile if the root of what its actuators move is free; a loose prop has none."""
    for body, joint in _actuated(model):
        base = model.body_jntadr[model.body_rootid[body]]
        mobile = base >= 0 and model.jnt_type[base] == mujoco.mjtJoint.mjJNT_FREE
        if mobile and select != "actuated":
            # Along x and y, and about z. The drop at the start is in the other three.
            yield from (("planar", int(model.jnt_dofadr[base]) + axis) for axis in (0, 1, 5))
        elif joint is not None and select != "planar":
            yield from (("actuated", dof) for dof in _dofs(model, joint))


def _actuated(model: mujoco.MjModel) -> Iterator[tuple[int, int | None]]:
    """The body that each actuator pushes, and the joint if it acts on one."""
    kinds = map(_TRANSMISSION, model.actuator_trntype.tolist())
    for kind, target in zip(kinds, model.actuator_trnid[:, 0], strict=True):
        if kind in (_TRANSMISSION.mjTRN_JOINT, _TRANSMISSION.mjTRN_JOINTINPARENT):
            yield model.jnt_bodyid[target], target
        elif kind == _TRANSMISSION.mjTRN_SITE:
            yield model.site_bodyid[target], None
        elif kind == _TRANSMISSION.mjTRN_TENDON:
            for wrap in model.tendon_adr[target] + np.arange(model.tendon_num[target]):
                if model.wrap_type[wrap] == mujoco.mjtWrap.mjWRAP_JOINT:
                    yield model.jnt_bodyid[model.wrap_objid[wrap]], model.wrap_objid[wrap]


def _dofs(model: mujoco.MjModel, joint: int) -> list[int]:
    return np.flatnonzero(model.dof_jntid == joint).tolist()
