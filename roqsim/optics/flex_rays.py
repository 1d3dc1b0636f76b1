"""Casting rays against flexes, which `mj_multiRay` does not see.

A cloth or a soft body is hit on the surface that OpenGL draws for it, its radius included.
"""

import weakref
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.optics.triangle_rays import shorten_to_triangles
from roqsim.optics.visibility import visible
from roqsim.physics.state import State

Array = NDArray[np.float64]


class FlexHits(NamedTuple):
    """The indices of the rays that one flex shortened, and its unit normal where each met it."""

    flex: int
    rays: NDArray[np.intp]
    normals: Array


def shorten_to_flexes(
    state: State, origin: Array, directions: Array, ranges: Array, nearest: float = 0.0
) -> list[FlexHits]:
    """Shorten `ranges` in place wherever a visible flex is nearer, but not nearer than `nearest`.

    `origin` and the N x 3 `directions` are in the world, and a range counts in lengths of its
    direction. A range that is negative or +inf means no hit, and stays so if no flex is hit.
    A ray that is in several of the results ends on the last of them.
    """
    if not state.model.nflex:
        return []
    surfaces = _surfaces.get(state)
    if surfaces is None or surfaces.model is not state.model:
        surfaces = _surfaces[state] = _Surfaces(state.model)
    surfaces.update(state)
    found, hits = np.where(ranges < 0, np.inf, ranges), []
    for flex in surfaces.flexes:
        if state.model.flex_dim[flex] == 1:
            rays, normals = _shorten_to_rope(state, flex, origin, directions, found, nearest)
        else:
            triangles = surfaces.triangles(flex) - origin
            rays, normals = shorten_to_triangles(directions, triangles, found, nearest)
        ranges[rays] = found[rays]
        hits.append(FlexHits(flex, rays, normals))
    return hits


class _Surfaces:
    """The triangles of the visible flexes, as MuJoCo builds them for drawing. It needs no GL."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model = model
        self.flexes: list[int] = np.flatnonzero(visible(model)[model.ngeom :]).tolist()
        self._scene = mujoco.MjvScene(model, model.nflex)
        self._options = mujoco.MjvOption()
        self._camera = mujoco.MjvCamera()

    def update(self, state: State) -> None:
        state.update_velocities()
        mujoco.mj_flex(self.model, state.data)
        no_geoms = 0
        mujoco.mjv_updateScene(
            self.model, state.data, self._options, None, self._camera, no_geoms, self._scene
        )

    def triangles(self, flex: int) -> Array:
        scene = self._scene
        faces = scene.flexface.reshape(-1, 3, 3)[scene.flexfaceadr[flex] :]
        return np.asarray(faces[: scene.flexfaceused[flex]], np.float64)


_surfaces: weakref.WeakKeyDictionary[State, _Surfaces] = weakref.WeakKeyDictionary()


def _shorten_to_rope(
    state: State, flex: int, origin: Array, directions: Array, ranges: Array, nearest: float
) -> tuple[NDArray[np.intp], Array]:
    """A rope is a chain of capsules. Only rays that pass close to one are given to MuJoCo."""
    model, data = state.model, state.data
    edges = model.flex_edge[model.flex_edgeadr[flex] :][: model.flex_edgenum[flex]]
    ends = data.flexvert_xpos[model.flex_vertadr[flex] + edges] - origin
    radii = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) / 2 + model.flex_radius[flex]
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    close = np.zeros(len(units), bool)
    for centre, radius in zip(ends.mean(axis=1), radii, strict=True):
        close |= np.square(units @ centre) >= centre @ centre - radius**2
    rays, normals, normal = [], [], np.empty(3)
    for ray in np.flatnonzero(close):
        start = origin + nearest * directions[ray]
        distance = mujoco.mj_rayFlex(
            model, data, 0, False, True, False, False, flex, start, directions[ray], None, normal
        )
        if distance >= 0 and nearest + distance < ranges[ray]:
            ranges[ray] = nearest + distance
            rays.append(ray)
            normals.append(normal.copy())
    return np.array(rays, np.intp), np.reshape(normals, (-1, 3))
