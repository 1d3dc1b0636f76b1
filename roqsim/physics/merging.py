"""Stepping static entities as if their geoms belonged to the world body.

MuJoCo visits every body and its geoms at every step, even if nothing is near them. Only the geoms of
the world body cost next to nothing. So physics runs on a private copy of the model, in which the geoms
of static entities are in the world body's bounding volume hierarchy, and their bodies are skipped.
The copy has the model's ids and works on the same data, so no other code can tell the difference.
"""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from roqsim.physics.bounding_tree import BoundingTree

# A body costs a step as much as this many geoms do.
GEOMS_PER_BODY = 10
MAX_GEOMS = 2_000_000

# The name of a tuple of the root bodies, and of a mesh that no geom uses.
_NAME = ":static_entities"
_OBJECT = mujoco.mjtObj
_AWAKE, _STATIC = int(mujoco.mjtSleepState.mjS_AWAKE), int(mujoco.mjtSleepState.mjS_STATIC)
_SLEEP = int(mujoco.mjtEnableBit.mjENBL_SLEEP)
_SPECULATIVE = int(mujoco.mjtEnableBit.mjENBL_SPECULATIVE)
_NEVER = [int(mujoco.mjtSleepPolicy.mjSLEEP_NEVER), int(mujoco.mjtSleepPolicy.mjSLEEP_AUTO_NEVER)]
_NEEDED_STAGES = int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE) | int(mujoco.mjtDisableBit.mjDSBL_ISLAND)
_EVERYWHERE = (0, 0, 0, mujoco.mjMAXVAL, mujoco.mjMAXVAL, mujoco.mjMAXVAL)


def prepare(spec: mujoco.MjSpec, roots: Sequence[str], geoms: int) -> None:
    """Mark the mocap bodies named `roots` for merging. They have at most `geoms` geoms in all.

    A compiled model cannot grow, so a mesh with a face for each geom reserves the hierarchy's nodes.
    """
    count = len(roots)
    kinds = [int(_OBJECT.mjOBJ_BODY)] * count
    spec.add_tuple(name=_NAME, objtype=kinds, objname=list(roots), objprm=[0.0] * count)
    mesh = spec.add_mesh(
        name=_NAME, uservert=np.eye(4, 3).ravel(), userface=[0, 1, 2] * (geoms + 1)
    )
    mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL


def mergeable(model: mujoco.MjModel) -> NDArray[np.bool_] | None:
    """Which bodies can be merged, or None if none can."""
    marker = mujoco.mj_name2id(model, _OBJECT.mjOBJ_TUPLE, _NAME)
    spare = mujoco.mj_name2id(model, _OBJECT.mjOBJ_MESH, _NAME)
    if min(marker, spare) < 0 or not _allows_merging(model):
        return None
    roots = np.zeros(model.nbody, bool)
    roots[model.tuple_objid[model.tuple_adr[marker] :][: model.tuple_size[marker]]] = True
    needed = _bodies_that_need_their_geoms(model)
    roots[model.body_rootid[needed]] = False
    bodies = roots[model.body_rootid] & (model.body_mocapid[model.body_rootid] >= 0)
    fits = 2 * np.count_nonzero(bodies[model.geom_bodyid]) + 1 <= model.mesh_bvhnum[spare]
    return bodies if fits and bodies.any() and 0 not in needed else None


def _allows_merging(model: mujoco.MjModel) -> bool:
    """Whether every moving body stays awake, and finds the world's geoms through its hierarchy."""
    solid = (model.body_contype | model.body_conaffinity) != 0
    return not (
        model.opt.enableflags & _SPECULATIVE
        or (model.opt.enableflags & _SLEEP and not np.isin(model.tree_sleep_policy, _NEVER).all())
        or (solid & (model.body_treeid >= 0) & (model.body_bvhadr < 0)).any()
        or (model.exclude_signature >> 16 == 0).any()
    )


def _bodies_that_need_their_geoms(model: mujoco.MjModel) -> NDArray[np.intp]:
    """Those that have joints, and those for which MuJoCo looks up which body a geom is on."""
    adhesive = model.actuator_trntype == mujoco.mjtTrn.mjTRN_BODY
    paired = model.geom_bodyid[np.concatenate((model.pair_geom1, model.pair_geom2))]
    found = [model.jnt_bodyid, model.actuator_trnid[adhesive, 0], paired[paired > 0]]
    kinds = np.concatenate((model.sensor_objtype, model.sensor_reftype))
    sensed = np.concatenate((model.sensor_objid, model.sensor_refid))
    for kind, owners in (
        (_OBJECT.mjOBJ_BODY, np.arange(model.nbody)),
        (_OBJECT.mjOBJ_XBODY, np.arange(model.nbody)),
        (_OBJECT.mjOBJ_GEOM, model.geom_bodyid),
        (_OBJECT.mjOBJ_SITE, model.site_bodyid),
        (_OBJECT.mjOBJ_CAMERA, model.cam_bodyid),
    ):
        found.append(owners[sensed[(kinds == kind) & (sensed >= 0)]])
    return np.concatenate(found, dtype=np.intp)


class MergedModel:
    """The copy of `source` in which `bodies` are merged. It takes `data` over until `release`.

    `arrangement` is a new object each time that the merged bodies are found to have moved.
    """

    def __init__(
        self, source: mujoco.MjModel, data: mujoco.MjData, bodies: NDArray[np.bool_]
    ) -> None:
        self.source, self._data = source, data
        self._geoms = bodies[source.geom_bodyid]
        self.arrangement = object()
        self._fitted: object = None
        self._fitted_poses = np.full((source.nmocap, 7), np.nan)
        self._mocaps = source.body_mocapid[source.body_rootid[source.geom_bodyid]]
        self._merged, self._others = np.flatnonzero(bodies), np.flatnonzero(~bodies)
        self._all = np.arange(source.nbody)
        model = self._model = copy.copy(source)
        model.opt.enableflags |= _SLEEP  # With it, MuJoCo visits only the bodies that `data` lists.
        model.opt.disableflags &= ~_NEEDED_STAGES
        model.tree_sleep_policy[:] = mujoco.mjtSleepPolicy.mjSLEEP_NEVER
        model.geom_bodyid[self._geoms] = 0
        # Otherwise the midphase takes the axes of the geom's body for the geom's own.
        model.geom_sameframe[self._geoms] = mujoco.mjtSameFrame.mjSAMEFRAME_NONE
        self._tree = self._give_geoms_to_world()
        for array in (model.body_geomnum, model.body_contype, model.body_conaffinity):
            array[bodies] = 0
        # Anyone may write to `data`. MuJoCo's own reset shows in that it wakes the bodies.
        watched = [data.body_awake[self._merged[0] :][:1]]
        mocaps = source.body_mocapid[bodies & (source.body_mocapid >= 0)]
        for run in np.split(mocaps, np.flatnonzero(np.diff(mocaps) != 1) + 1):
            watched += (array[run[0] : run[-1] + 1] for array in (data.mocap_pos, data.mocap_quat))
        self._watched = [array.data.cast("B") for array in watched]
        self._seen: list[bytearray] = []

    def _give_geoms_to_world(self) -> BoundingTree | None:
        """The hierarchy becomes a chain: the world's own tree, each plane, and a tree of the rest."""
        model = self._model
        solid = self._geoms & ((model.geom_contype | model.geom_conaffinity) != 0)
        if not solid.any():
            return None
        model.body_contype[0] |= np.bitwise_or.reduce(model.geom_contype[solid])
        model.body_conaffinity[0] |= np.bitwise_or.reduce(model.geom_conaffinity[solid])
        model.body_margin[0] = max(model.body_margin[0], model.body_margin[self._merged].max())
        # With fewer geoms than this, MuJoCo would not look at the world's hierarchy.
        model.body_geomnum[0] = max(model.body_geomnum[0], min(model.ngeom, 2))
        planes = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
        branches = [
            _Node(_EVERYWHERE, (-1, -1), geom) for geom in np.flatnonzero(solid & planes).tolist()
        ]
        free = int(model.mesh_bvhadr[mujoco.mj_name2id(model, _OBJECT.mjOBJ_MESH, _NAME)])
        if (root := int(model.body_bvhadr[0])) >= 0:
            branches.append(_Node.read(model, root))
        else:
            root, free = free, free + 1
        bounded = np.flatnonzero(solid & ~planes)
        last, node = None if len(bounded) else branches.pop(), root
        for branch in branches:
            _Node(_EVERYWHERE, (free - root, free + 1 - root), -1).write(model, node)
            branch.write(model, free)
            node, free = free + 1, free + 2
        model.body_bvhadr[0] = root
        model.body_bvhnum[0] += 2 * np.count_nonzero(solid)
        if last:
            last.write(model, node)
            return None
        return BoundingTree(model, bounded, node, root)

    def for_poses(self) -> mujoco.MjModel:
        """The model, good for everything but finding contacts."""
        if self._seen != self._watched:  # This compares the bytes without copying them.
            self._place()
        return self._model

    def for_contacts(self) -> mujoco.MjModel:
        if self._seen != self._watched:
            self._place()
        if self._fitted is not self.arrangement and self._tree:
            poses = np.hstack((self._data.mocap_pos, self._data.mocap_quat))
            self._tree.fit(self._data, (poses != self._fitted_poses).any(axis=1)[self._mocaps])
            self._fitted, self._fitted_poses = self.arrangement, poses
        return self._model

    def _place(self) -> None:
        """Compute the poses of the merged bodies and of all that is on them."""
        self.release()
        for update in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight):
            update(self.source, self._data)
        self._list_bodies(self._others, _STATIC)
        self._seen = list(map(bytearray, self._watched))
        self.arrangement = object()

    def release(self) -> None:
        """Make `data` as MuJoCo would have it for the source."""
        self._list_bodies(self._all, _AWAKE)

    def _list_bodies(self, visited: NDArray[np.intp], state_of_merged: int) -> None:
        data, count = self._data, len(visited)
        data.body_awake[self._merged] = state_of_merged
        data.body_awake_ind[:count], data.nbody_awake = visited, count
        data.parent_awake_ind[: count - 1], data.nparent_awake = visited[1:], count - 1


class _Node(NamedTuple):
    """A node of a hierarchy. `children` count from its root, and only a leaf has a `geom`."""

    box: ArrayLike
    children: ArrayLike
    geom: int

    @classmethod
    def read(cls, model: mujoco.MjModel, index: int) -> "_Node":
        box, children = model.bvh_aabb[index].copy(), model.bvh_child[index].copy()
        return cls(box, children, int(model.bvh_nodeid[index]))

    def write(self, model: mujoco.MjModel, index: int) -> None:
        model.bvh_aabb[index], model.bvh_child[index], model.bvh_nodeid[index] = self
