"""Casting a dense scan against the meshes that never move, with Embree.

MuJoCo walks a tree for each mesh that a ray comes near; Embree has one tree for all of them.
"""

import copy
import importlib.util
import weakref

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.optics.imaging import HIDDEN_GROUP, VISIBLE_GROUPS
from roqsim.physics.state import State

# With fewer rays or faces, building the tree costs more than it saves. With more, it takes gigabytes.
_FEWEST_RAYS = 4096
_FEWEST_FACES, _MOST_FACES = 5000, 20_000_000


class FixedMeshes:
    """One tree of `geoms` as they now stand. `rest` is the model with those geoms hidden."""

    def __init__(self, state: State, geoms: NDArray[np.intp]) -> None:
        from embreex.mesh_construction import TriangleMesh
        from embreex.rtcore_scene import EmbreeScene

        model, data = state.model, state.data
        self.geoms = geoms
        self.rest = copy.copy(model)
        self.rest.geom_group[geoms] = HIDDEN_GROUP
        # Embree works in single precision, which holds a millimetre only near its origin.
        self._centre = data.geom_xpos[geoms].mean(axis=0)
        self._tree = EmbreeScene(robust=True)
        for geom in geoms:
            mesh = model.geom_dataid[geom]
            points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
            shift = data.geom_xpos[geom] - self._centre
            placed = points @ data.geom_xmat[geom].reshape(3, 3).T + shift
            TriangleMesh(self._tree, placed.astype(np.float32), np.array(faces, np.int32))

    def cast(
        self,
        origin: NDArray[np.float64],
        directions: NDArray[np.float64],
        reach: NDArray[np.float64],
    ) -> NDArray[np.float64]:
        """The distance along each direction to the first hit, or else that ray's `reach`."""
        origins = np.empty(directions.shape, np.float32)
        origins[:] = origin - self._centre
        rays, ends = directions.astype(np.float32), reach.astype(np.float32)
        return np.asarray(self._tree.run(origins, rays, ends, query="DISTANCE"), np.float64)


class _Candidates:
    def __init__(self, model: mujoco.MjModel) -> None:
        self.model = model
        self.trees: dict[int, FixedMeshes] = {}
        alpha = model.geom_rgba[:, 3].copy()
        with_material = model.geom_matid >= 0
        alpha[with_material] = model.mat_rgba[model.geom_matid[with_material], 3]
        self.geoms = np.flatnonzero(
            (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH)
            & (model.body_treeid[model.geom_bodyid] < 0)
            & np.isin(model.geom_group, np.flatnonzero(VISIBLE_GROUPS))
            & (alpha > 0)
        )
        faces = model.mesh_facenum[model.geom_dataid[self.geoms]].sum()
        if not (_FEWEST_FACES <= faces <= _MOST_FACES and importlib.util.find_spec("embreex")):
            self.geoms = self.geoms[:0]
            return
        start = mujoco.MjData(model)
        mujoco.mj_kinematics(model, start)
        self._places = start.geom_xpos[self.geoms], start.geom_xmat[self.geoms]

    def unmoved(self, data: mujoco.MjData) -> NDArray[np.intp]:
        """A function of the state alone, so that a scan never depends on the ones before it."""
        now = data.geom_xpos[self.geoms], data.geom_xmat[self.geoms]
        same = [(a == b).all(axis=1) for a, b in zip(now, self._places, strict=True)]
        return self.geoms.compress(same[0] & same[1])


_known: weakref.WeakKeyDictionary[State, _Candidates] = weakref.WeakKeyDictionary()


def fixed_meshes(state: State, rays: int, skipped_body: int) -> FixedMeshes | None:
    """None if it would not pay, or Embree is not installed. The state's poses must be up to date."""
    if rays < _FEWEST_RAYS:
        return None
    known = _known.get(state)
    if known is None or known.model is not state.model:
        known = _known[state] = _Candidates(state.model)
    if not len(known.geoms):
        return None
    geoms = known.unmoved(state.data)
    own = state.model.geom_bodyid[geoms] == skipped_body
    geoms, key = geoms[~own], skipped_body if own.any() else -1
    if not len(geoms):
        return None
    if key not in known.trees or not np.array_equal(known.trees[key].geoms, geoms):
        known.trees[key] = FixedMeshes(state, geoms)
    return known.trees[key]
