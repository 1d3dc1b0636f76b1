"""Drawing both sides of the meshes whose back faces can be seen. OpenGL otherwise culls those."""

import hashlib
import importlib
from collections.abc import Collection

import mujoco
import numpy as np
from numpy.typing import NDArray

MESH_TYPES = [int(mujoco.mjtGeom.mjGEOM_MESH), int(mujoco.mjtGeom.mjGEOM_SDF)]

_GEOM = int(mujoco.mjtObj.mjOBJ_GEOM)


class TwoSidedMeshes:
    """Makes chosen meshes two-sided. Use it on the GL context's thread.

    MuJoCo keeps two display lists for each mesh, and the second is for its convex hull, which no
    camera shows. That one is replaced by a list that calls the first with culling off. So a mesh
    is drawn two-sided within the ordinary pass, and the other geoms cost nothing more.
    """

    def __init__(self) -> None:
        # Every spawn brings a new model with the same meshes, so they are known by their content.
        self._watertight: dict[bytes, bool] = {}

    def prepare(
        self, model: mujoco.MjModel, buffers: mujoco.MjrContext, geoms: NDArray[np.intp]
    ) -> set[int]:
        """Set up the display lists. Returns those of `geoms` whose back faces show from outside."""
        geoms = geoms[np.isin(model.geom_type[geoms], MESH_TYPES)]
        known, self._watertight, leaky = self._watertight, {}, []
        for mesh in np.unique(model.geom_dataid[geoms]).tolist():
            _replace_hull(buffers.baseMesh + 2 * mesh)
            vertices, faces = mesh_arrays(model, mesh)
            digest = hashlib.sha1(vertices.tobytes() + faces.tobytes()).digest()
            if digest not in known:
                known[digest] = is_watertight(vertices, faces)
            self._watertight[digest] = known[digest]
            if not known[digest]:
                leaky.append(mesh)
        return set(geoms[np.isin(model.geom_dataid[geoms], leaky)].tolist())

    @staticmethod
    def apply(scene: mujoco.MjvScene, geoms: Collection[int]) -> None:
        """Make the mesh `geoms` two-sided, until the scene is next updated."""
        for drawn in scene.geoms[: scene.ngeom] if geoms else ():
            if drawn.objid in geoms and drawn.objtype == _GEOM:
                drawn.dataid |= 1


def mesh_arrays(model: mujoco.MjModel, mesh: int) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """A mesh's vertices, in the frame of its geom, and its faces."""
    return (
        model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]],
        model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]],
    )


def is_watertight(vertices: NDArray[np.float32], faces: NDArray[np.int32]) -> bool:
    """Whether every connected part is closed and faces outwards, which hides all its back faces."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # Files repeat a vertex along seams and sharp edges. Adding 0 makes -0 and 0 the same bytes.
    places, welded = np.unique((vertices + np.float32(0)).view("V12"), return_inverse=True)
    count, starts = len(places), welded.ravel()[faces].astype(np.int64)
    ends = np.roll(starts, 1, axis=1)
    forth, back = np.sort(starts * count + ends, None), np.sort(ends * count + starts, None)
    if not np.array_equal(forth, back):
        return False
    edges = starts.ravel().astype(np.int32), ends.ravel().astype(np.int32)
    graph = coo_array((np.ones(starts.size, bool), edges), shape=(count, count))
    parts = connected_components(graph, directed=False)[1]
    a, b, c = vertices[faces].astype(np.float64).transpose(1, 0, 2)
    volumes = np.bincount(parts[starts[:, 0]], np.einsum("ij,ij->i", a, np.cross(b, c)))
    return bool(volumes.min(initial=0) >= -1e-15)


def _replace_hull(mesh_list: int) -> None:
    gl = importlib.import_module("OpenGL.GL")
    gl.glNewList(mesh_list + 1, gl.GL_COMPILE)
    gl.glPushAttrib(gl.GL_ENABLE_BIT)
    gl.glDisable(gl.GL_CULL_FACE)
    gl.glLightModeli(gl.GL_LIGHT_MODEL_TWO_SIDE, 1)
    gl.glCallList(mesh_list)
    gl.glLightModeli(gl.GL_LIGHT_MODEL_TWO_SIDE, 0)
    gl.glPopAttrib()
    gl.glEndList()
