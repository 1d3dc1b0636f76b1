"""Pictures without any GL: exact depth, and flat colours shaded by the surface normal."""

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.geometry import Pose
from roqsim.core.imaging import VISIBLE_GROUPS, Channel, Picture, View
from roqsim.core.state import State

_SKY = (170, 195, 225)
_LIGHT = np.array([0.35, 0.25, 0.9])
_DEFAULT_RGBA = (0.5, 0.5, 0.5, 1.0)
# MuJoCo takes scratch memory for every ray of a call from its stack.
_RAYS_A_CALL = 65536


class Raycaster:
    def __init__(self) -> None:
        self._model: mujoco.MjModel | None = None

    def close(self) -> None:
        pass

    def render(self, state: State, view: View, channels: Channel) -> Picture:
        model, lens = state.model, view.lens
        pose = state.pose(view.frame) @ Pose(orientation=view.turn)
        rotation = np.empty(9)
        mujoco.mju_quat2Mat(rotation, np.array(pose.orientation))
        rays = lens.rays().reshape(-1, 3) @ rotation.reshape(3, 3).T
        origin = np.array(pose.position)
        geoms, depth = np.empty(len(rays), np.int32), np.empty(len(rays))
        normals = np.empty_like(rays)

        def cast(part: slice, skipped: int) -> None:
            mujoco.mj_multiRay(
                model, state.data, origin, rays[part].ravel(), VISIBLE_GROUPS, True, skipped,
                geoms[part], depth[part], normals[part].ravel(), len(depth[part]), lens.far,
            )  # fmt: skip

        for start in range(0, len(rays), _RAYS_A_CALL):
            part = slice(start, start + _RAYS_A_CALL)
            cast(part, -1)
            # Rays have no near plane. A camera inside its housing looks past its own link.
            inside = np.einsum("ij,ij->i", normals[part], rays[part]) > 0
            inside &= model.geom_bodyid[geoms[part]] == view.frame.body
            hidden = (depth[part] >= 0) & (inside | (depth[part] < lens.near))
            if view.frame.body and hidden.any():
                cast(part, view.frame.body)

        missed = geoms < 0
        depth[missed] = np.inf
        picture, shape = Picture.empty(), (lens.height, lens.width)
        picture.depth = depth.astype(np.float32).reshape(shape)
        picture.geoms = geoms.reshape(shape)
        if Channel.COLOR in channels:
            if model is not self._model:
                self._model, self._colors = model, geom_colors(model)
            facing = np.abs((normals * rays).sum(axis=1)) / np.linalg.norm(rays, axis=1)
            shade = 0.45 + 0.3 * facing + 0.25 * np.maximum(normals @ _LIGHT, 0)
            color = np.clip(255 * self._colors[geoms] * shade[:, None], 0, 255)
            color[missed] = _SKY
            picture.color = color.astype(np.uint8).reshape(*shape, 3)
        return picture


def takes_material_color(model: mujoco.MjModel) -> NDArray[np.bool_]:
    """By geom id. A geom's own colour wins, unless it is the default."""
    return np.asarray((model.geom_matid >= 0) & (model.geom_rgba == _DEFAULT_RGBA).all(axis=1))


def geom_colors(model: mujoco.MjModel) -> NDArray[np.float64]:
    """RGB by geom id, with a row to spare for misses. A texture counts as its mean colour."""
    tints = model.mat_rgba[:, :3].astype(np.float64)
    for material, texture in enumerate(
        model.mat_texid[:, int(mujoco.mjtTextureRole.mjTEXROLE_RGB)]
    ):
        if texture >= 0:
            start, depth = model.tex_adr[texture], model.tex_nchannel[texture]
            count = model.tex_width[texture] * model.tex_height[texture] * depth
            texels = model.tex_data[start : start + count].reshape(-1, depth)
            tints[material] *= texels[:, :3].mean(axis=0) / 255
    colors = model.geom_rgba[:, :3].astype(np.float64)
    from_material = takes_material_color(model)
    colors[from_material] = tints[model.geom_matid[from_material]]
    return np.vstack((colors, np.zeros(3)))
