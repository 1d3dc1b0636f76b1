"""How far geoms reach."""

from collections.abc import Iterable

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.catalog import Box
from roqsim.geometry import vec3

_TYPE = mujoco.mjtGeom
_FEW_GEOMS = 50


def tree_bounds(model: mujoco.MjModel, data: mujoco.MjData, root: int) -> Box | None:
    """Around the geoms of a root body and all below it, in the root's frame."""
    geoms = np.flatnonzero(model.body_rootid[model.geom_bodyid] == root)
    if not len(geoms):
        return None
    axes = data.xmat[root].reshape(3, 3).T
    low, high = bounding_box(model, data, geoms, axes)
    origin = axes @ data.xpos[root]
    return Box(vec3(low - origin), vec3(high - origin))


def bounding_box(
    model: mujoco.MjModel, data: mujoco.MjData, geoms: Iterable[int], axes: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The least and greatest world coordinate of `geoms` along each row of `axes`. It is tight."""
    low, high = np.full(len(axes), np.inf), np.full(len(axes), -np.inf)

    def include(chosen: NDArray[np.intp]) -> None:
        for geom in chosen.tolist():
            local = axes @ data.geom_xmat[geom].reshape(3, 3)
            centre = axes @ data.geom_xpos[geom]
            np.minimum(low, centre - reach(model, geom, -local), out=low)
            np.maximum(high, centre + reach(model, geom, local), out=high)

    ids = np.fromiter(geoms, np.intp)
    if len(ids) > _FEW_GEOMS:  # Only those whose own boxes reach beyond the outermost ones count.
        turned, boxes = axes @ data.geom_xmat[ids].reshape(-1, 3, 3), model.geom_aabb[ids]
        middles = data.geom_xpos[ids] @ axes.T + np.einsum("nij,nj->ni", turned, boxes[:, :3])
        halves = np.einsum("nij,nj->ni", np.abs(turned), boxes[:, 3:])
        least, most = middles - halves, middles + halves
        include(ids[np.concatenate((least.argmin(axis=0), most.argmax(axis=0)))])
        ids = ids[((least < low) | (most > high)).any(axis=1)]
    include(ids)
    return low, high


def reach(model: mujoco.MjModel, geom: int, directions: NDArray[np.float64]) -> NDArray[np.float64]:
    """The geom's support function: its extent along each unit direction in its own frame."""
    kind, size = model.geom_type[geom], model.geom_size[geom]
    along = np.abs(directions[:, 2])
    if kind == _TYPE.mjGEOM_SPHERE:
        extent = np.full(len(directions), size[0])
    elif kind == _TYPE.mjGEOM_CAPSULE:
        extent = size[0] + size[1] * along
    elif kind == _TYPE.mjGEOM_CYLINDER:
        extent = size[0] * np.hypot(directions[:, 0], directions[:, 1]) + size[1] * along
    elif kind == _TYPE.mjGEOM_ELLIPSOID:
        extent = np.linalg.norm(directions * size, axis=1)
    elif kind == _TYPE.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        start = model.mesh_vertadr[mesh]
        extent = (model.mesh_vert[start : start + model.mesh_vertnum[mesh]] @ directions.T).max(0)
    else:
        centre, half = model.geom_aabb[geom, :3], model.geom_aabb[geom, 3:]
        extent = directions @ centre + np.abs(directions) @ half
    return np.asarray(extent, np.float64)


def reach_around(
    model: mujoco.MjModel, data: mujoco.MjData, geoms: Iterable[int], angles: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The level direction of each angle, and how far `geoms` reach along it from the world's origin."""
    axes = np.column_stack((np.cos(angles), np.sin(angles), np.zeros_like(angles)))
    return axes, bounding_box(model, data, geoms, axes)[1]
