"""Rendering without OpenGL: exact depth, and flat colours shaded by the surface normal."""

import copy
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.optics import visibility
from roqsim.optics.flex_rays import shorten_to_flexes
from roqsim.optics.imaging import HIDDEN_GROUP, VISIBLE_GROUPS, Channel, Lens, Picture, View
from roqsim.optics.triangle_rays import shorten_to_triangles
from roqsim.physics.state import State
from roqsim.render.surroundings import Ids, Surroundings
from roqsim.render.two_sided import MESH_TYPES, mesh_arrays
from roqsim.render.weather import Lighting

Array = NDArray[np.float64]

_SKY = (170, 195, 225)
_LIGHT = np.array([0.35, 0.25, 0.9])
# MuJoCo takes scratch memory for every ray of a call from its stack.
_RAYS_A_CALL = 65536


class _Hits(NamedTuple):
    """For each ray: the depth or +inf, the solid's id or -1, and the outward normal."""

    depth: Array
    solids: NDArray[np.int32]
    normals: Array


class Raycaster:
    """Set `lighting` to replace the fixed light."""

    def __init__(self) -> None:
        self.lighting: Lighting | None = None
        self._source: mujoco.MjModel | None = None

    @staticmethod
    def draws(lens: Lens) -> bool:
        """Whether this back end supports the lens. `resampling.render` handles the others."""
        return not lens.fisheye

    def close(self) -> None:
        pass

    def render(self, state: State, view: View, channels: Channel) -> Picture:
        model, lens = state.model, view.lens
        if model is not self._source:
            self._source, self._model = model, copy.copy(model)
            self._geoms = np.flatnonzero(visibility.visible(model)[: model.ngeom])
            self._colors = np.vstack((flat_colors(model)[:, :3], np.zeros(3)))
        around = Surroundings(state, view, self._geoms)
        has_ray = np.isfinite(lens.rays()[..., 0])
        rays = lens.rays()[has_ray] @ around.axes.T
        depth, solids, normals = self._cast(state, lens, around, rays)

        picture = Picture.empty()
        picture.depth = np.full(has_ray.shape, np.nan, np.float32)
        picture.geoms = np.full(has_ray.shape, -1, np.int32)
        picture.depth[has_ray], picture.geoms[has_ray] = depth, solids
        if Channel.COLOR in channels:
            facing = np.abs((normals * rays).sum(axis=1)) / np.linalg.norm(rays, axis=1)
            shade = (0.45 + 0.3 * facing + 0.25 * np.maximum(normals @ _LIGHT, 0))[:, None]
            if light := self.lighting:
                lit = np.maximum(-normals @ light.direction, 0)
                shade = 0.7 * shade * light.ambient + 0.46 * lit[:, None] * light.direct
            color = np.clip(255 * self._colors[solids] * shade, 0, 255)
            color[solids < 0] = _SKY
            picture.color = np.zeros((*has_ray.shape, 3), np.uint8)
            picture.color[has_ray] = color
        return picture

    def _cast(self, state: State, lens: Lens, around: Surroundings, rays: Array) -> _Hits:
        """Each ray is one unit long along the optical axis, so a distance along it is a depth."""
        origin = around.origin
        hits = self._cast_at(np.setdiff1d(self._geoms, around.housing), state, lens, origin, rays)
        # MuJoCo's rays have no near plane, so those that stopped short of it start again from there.
        geom = np.empty(1, np.int32)
        for ray in np.flatnonzero(hits.depth < lens.near):
            start = origin + lens.near * rays[ray]
            beyond = mujoco.mj_ray(
                self._model, state.data, start, rays[ray], VISIBLE_GROUPS, True, -1,
                geom, hits.normals[ray],
            )  # fmt: skip
            hits.depth[ray] = lens.near + beyond if beyond >= 0 else np.inf
            hits.solids[ray] = geom[0]
        for housing in around.housing:
            struck, normals = self._shorten_to(housing, state, lens, origin, rays, hits.depth)
            hits.solids[struck], hits.normals[struck] = housing, normals
        for flex, struck, normals in shorten_to_flexes(state, origin, rays, hits.depth, lens.near):
            hits.solids[struck], hits.normals[struck] = state.model.ngeom + flex, normals
        return hits

    def _cast_at(self, geoms: Ids, state: State, lens: Lens, origin: Array, rays: Array) -> _Hits:
        self._model.geom_group[:] = HIDDEN_GROUP
        self._model.geom_group[geoms] = 0
        depth, solids = np.empty(len(rays)), np.empty(len(rays), np.int32)
        normals = np.zeros_like(rays)
        for start in range(0, len(rays), _RAYS_A_CALL):
            part = slice(start, start + _RAYS_A_CALL)
            mujoco.mj_multiRay(
                self._model, state.data, origin, rays[part].ravel(), VISIBLE_GROUPS, True, -1,
                solids[part], depth[part], normals[part].ravel(), len(depth[part]), lens.far,
            )  # fmt: skip
        depth[solids < 0] = np.inf
        return _Hits(depth, solids, normals)

    def _shorten_to(
        self, geom: int, state: State, lens: Lens, origin: Array, rays: Array, depth: Array
    ) -> tuple[Ids, Array]:
        """Shorten `depth` to a geom's front faces beyond the near plane. Returns those rays and normals."""
        model, data = state.model, state.data
        if model.geom_type[geom] in MESH_TYPES:
            vertices, faces = mesh_arrays(model, model.geom_dataid[geom])
            placed = vertices @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
            triangles = (placed - origin)[faces]
            front = np.linalg.det(triangles) < 0
            return shorten_to_triangles(rays, triangles[front], depth, lens.near)
        # Other shapes are convex, so only a ray's first hit can be on a front face.
        first = self._cast_at(np.array([geom]), state, lens, origin, rays)
        front = np.einsum("ij,ij->i", first.normals, rays) < 0
        struck = np.flatnonzero(front & (first.depth >= lens.near) & (first.depth < depth))
        depth[struck] = first.depth[struck]
        return struck, first.normals[struck]


def flat_colors(model: mujoco.MjModel) -> Array:
    """RGBA by solid id. A texture counts as its mean colour."""
    tints = model.mat_rgba.astype(np.float64)
    textures = model.mat_texid[:, int(mujoco.mjtTextureRole.mjTEXROLE_RGB)]
    for material in np.flatnonzero(textures >= 0):
        tints[material, :3] *= model.tex(textures[material]).data[..., :3].mean(axis=(0, 1)) / 255
    return visibility.solid_colors(model, tints).astype(np.float64)
