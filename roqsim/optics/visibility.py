"""Which geoms and flexes are solid to lidars, depth cameras and segmentation.

Those in groups 0 to 2 whose alpha is above 0 are. A solid id is a geom's id, or a flex's id plus the
number of geoms.
"""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.optics.imaging import VISIBLE_GROUPS

DEFAULT_RGBA = (0.5, 0.5, 0.5, 1.0)

_COPY = ":other_alpha"
_LOOKS = ("texrepeat", "texuniform", "emission", "specular", "shininess", "reflectance")


def solid_colors(model: mujoco.MjModel, materials: Any = None) -> NDArray[np.float32]:
    """RGBA by solid id. A solid's own colour wins over its material's, unless it is the default.

    `materials` replaces the RGBA of the model's materials.
    """
    colors = np.concatenate((model.geom_rgba, model.flex_rgba))
    material = np.concatenate((model.geom_matid, _flex_materials(model)))
    inherits = (material >= 0) & (colors == DEFAULT_RGBA).all(axis=1)
    colors[inherits] = (model.mat_rgba if materials is None else materials)[material[inherits]]
    return colors


def _flex_materials(model: mujoco.MjModel) -> NDArray[np.int32]:
    """For each flex, the most opaque of its elements' materials."""
    alphas = np.append(model.mat_rgba[:, 3], 1)  # The last is for elements without a material.
    chosen = np.empty(model.nflex, np.int32)
    for flex in range(model.nflex):
        materials = model.flex_matid[model.flex_elemadr[flex] :][: model.flex_elemnum[flex]]
        chosen[flex] = materials[alphas[materials].argmax()] if len(materials) else -1
    return chosen


def visible(model: mujoco.MjModel) -> NDArray[np.bool_]:
    """For each solid id, whether sensors see that solid."""
    groups = np.concatenate((model.geom_group, model.flex_group))
    shown = VISIBLE_GROUPS.take(groups, mode="clip") > 0
    return shown & (solid_colors(model)[:, 3] > 0)


def solid_bodies(model: mujoco.MjModel) -> NDArray[np.int32]:
    """The body of each solid. For a flex, it is the last of the bodies that carry it."""
    carriers = np.empty(model.nflex, np.int32)
    for flex in range(model.nflex):
        vertices = model.flex_vertbodyid[model.flex_vertadr[flex] :][: model.flex_vertnum[flex]]
        nodes = model.flex_nodebodyid[model.flex_nodeadr[flex] :][: model.flex_nodenum[flex]]
        carriers[flex] = max(vertices.max(initial=0), nodes.max(initial=0))
    return np.concatenate((model.geom_bodyid, carriers))


def match_materials(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """Apply `match_material` to every geom of `spec`, which `model` was compiled from."""
    coated = np.flatnonzero(model.geom_matid >= 0)
    hidden_from_rays = model.mat_rgba[model.geom_matid[coated], 3] == 0
    # Listing a spec's geoms takes seconds in a large map, so the model is asked first.
    if (hidden_from_rays != (solid_colors(model)[coated, 3] == 0)).any():
        for geom in spec.geoms:
            match_material(spec, geom)


def match_material(spec: mujoco.MjSpec, geom: Any) -> None:
    """Make a geom's material invisible exactly if the geom's own colour is.

    MuJoCo draws a geom with its own alpha, but casts rays by the alpha of its material. Where the
    two disagree, the geom gets a copy of the material with the other alpha.
    """
    material = spec.material(geom.material.removesuffix(_COPY)) if geom.material else None
    if material is None:
        return
    geom.material = material.name
    if (geom.rgba == DEFAULT_RGBA).all() or (geom.rgba[3] == 0) == (material.rgba[3] == 0):
        return
    geom.material += _COPY
    if spec.material(geom.material) is None:
        rgba = (*material.rgba[:3], float(geom.rgba[3] != 0))
        looks = {name: getattr(material, name) for name in _LOOKS}
        spec.add_material(name=geom.material, rgba=rgba, textures=list(material.textures), **looks)
