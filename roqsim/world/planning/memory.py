"""How much memory a world sets aside, and what happens when there is not enough."""

import ctypes
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import mujoco

from roqsim.core.scene import ARENA, MANY_DOFS
from roqsim.errors import Origin, Problem, WorldError

_DOFS = {mujoco.mjtJoint.mjJNT_FREE: 6, mujoco.mjtJoint.mjJNT_BALL: 3}
_MANY_ENTITIES = 50
_UNDER_ANY_ARENA = 12 * 2**20
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def bound_arena(scene: mujoco.MjSpec, models: Iterable[mujoco.MjSpec]) -> None:
    """Give MuJoCo's arena a fixed size if there are many degrees of freedom, unless the scene sets one."""
    if (scene.memory, scene.nstack) == (-1, -1):
        joints = (joint for spec in (scene, *models) for joint in spec.joints)
        if sum(_DOFS.get(joint.type, 1) for joint in joints) >= MANY_DOFS:
            scene.memory = ARENA


def prepare_for(entities: int) -> None:
    """If there are many entities, keep MuJoCo's arenas off the process's heap from now on.

    Each entity is compiled alone. On glibc's heap, the aligned arena of each compile can leave a hole
    that the next one does not fit, and 300 such holes are 4 GiB of address space.
    """
    if entities >= _MANY_ENTITIES:
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _UNDER_ANY_ARENA)
        mallopt(_M_TRIM_THRESHOLD, 2 * _UNDER_ANY_ARENA)  # The ratio that glibc uses.


@contextmanager
def reporting_out_of_memory(origin: Origin) -> Iterator[None]:
    """Turn running out of memory in the block into a WorldError."""
    try:
        yield
    except (MemoryError, mujoco.FatalError) as error:
        if isinstance(error, mujoco.FatalError) and "allocate" not in str(error):
            raise
        raise WorldError(
            Problem("build", origin, "there is not enough memory to load it")
        ) from None
