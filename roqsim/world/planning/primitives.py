"""Planning an entity of one shape, which has no model file."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from roqsim.components.constant_velocity import ConstantVelocity
from roqsim.core.catalog import Category, EntityInfo
from roqsim.core.commands import SpawnShape
from roqsim.core.config import Config
from roqsim.core.plan import ComponentPlan, EntityPlan, Motion
from roqsim.errors import InputError, Origin
from roqsim.errors.refusals import UnsupportedAssetError
from roqsim.geometry import MAX_COORDINATE, checked_pose
from roqsim.inputs.resources import Resolver
from roqsim.world.planning import memory
from roqsim.world.planning.spawning import free_name

MAX_HEIGHT_SAMPLES = 2048**2

_TYPE = mujoco.mjtGeom
_CATEGORIES: dict[Motion, Category] = {"physics": "object", "driven": "dynamic", "static": "static"}
_ORIGIN = Origin("spawn request")
_SIZES = {"box": 3, "sphere": 1, "cylinder": 2, "capsule": 2, "plane": 1, "height_map": 6}


@memory.reporting_out_of_memory(_ORIGIN)
def plan_shape(
    request: SpawnShape, present: Collection[EntityPlan], resolver: Resolver
) -> EntityPlan:
    name = free_name(request.name or request.shape, True, present)
    memory.prepare_for(len(present))
    count = _SIZES.get(request.shape, 0)
    size = request.size[:count]
    if len(size) < count or not all(abs(value) <= MAX_COORDINATE for value in size):
        raise InputError(f"a {request.shape} takes {count} sizes within {MAX_COORDINATE:g} m")
    motion = "static" if request.shape in ("plane", "height_map") else request.motion
    if motion == "physics" and not 0 < request.mass < 1e12:
        raise InputError(f"the mass must be above 0 and below 1e12 kg, not {request.mass:g}")
    spec = mujoco.MjSpec()
    body = spec.worldbody.add_body(name="base_link", mocap=motion != "physics")
    geom = body.add_geom(name="shape", rgba=request.color, **_form(request, size, spec, resolver))
    if motion == "physics":
        body.add_freejoint(name="base_free")
        geom.mass = request.mass
    return EntityPlan(
        name,
        request.shape,
        "prop",
        motion,
        spec,
        checked_pose(request.pose),
        _ORIGIN,
        info=EntityInfo(_CATEGORIES[motion]),
        components=(ComponentPlan("driven", ConstantVelocity, Config()),)
        if motion == "driven"
        else (),
    )


def _form(
    request: SpawnShape, size: tuple[float, ...], spec: mujoco.MjSpec, resolver: Resolver
) -> dict[str, Any]:
    """The geom's keys. An asset that it needs is added to `spec`."""
    match request.shape:
        case "box":
            return {"type": _TYPE.mjGEOM_BOX, "size": np.array(size) / 2}
        case "cylinder":
            return {"type": _TYPE.mjGEOM_CYLINDER, "size": (size[0], size[1] / 2, 0)}
        case "capsule" if size[1]:
            return {"type": _TYPE.mjGEOM_CAPSULE, "size": (size[0], size[1] / 2, 0)}
        case "sphere" | "capsule":
            return {"type": _TYPE.mjGEOM_SPHERE, "size": (size[0], 0, 0)}
        case "plane":
            return {"type": _TYPE.mjGEOM_PLANE, "size": (0, 0, 1), "pos": (0, 0, size[0])}
        case "mesh":
            from roqsim.description.meshes import read_triangles

            vertices, faces = read_triangles(resolver.file(request.file, "mesh"), resolver)
            spec.add_mesh(name="shape", uservert=vertices.ravel(), userface=faces.ravel())
            return {"type": _TYPE.mjGEOM_MESH, "meshname": "shape"}
    x, y, width, depth, scale, offset = size
    heights = _pixels(resolver.file(request.file, "height map")) * scale + offset
    return add_height_field(spec, "shape", (x, y), (width, depth), heights)


def add_height_field(
    spec: mujoco.MjSpec,
    name: str,
    centre: tuple[float, float],
    extent: tuple[float, float],
    heights: Any,
) -> dict[str, Any]:
    """Returns the keys of the field's geom. `heights` are metres, in rows along x from the lowest y."""
    # MuJoCo stretches the data to run from 0 to the field's height, so the geom carries the rest.
    low, span = float(heights.min()), max(float(np.ptp(heights)), 1e-6)
    rows, columns = heights.shape
    size = (extent[0] / 2, extent[1] / 2, span, 0.1)
    spec.add_hfield(
        name=name, nrow=rows, ncol=columns, size=size, userdata=heights.ravel().tolist()
    )
    return {"type": _TYPE.mjGEOM_HFIELD, "hfieldname": name, "pos": (*centre, low)}


def _pixels(path: Path) -> Any:
    """The image's grey values, up to 255, or up to 65535 in a 16-bit file."""
    from PIL import Image

    try:
        with Image.open(path, formats=["PNG"]) as image:
            if min(image.size) < 2 or image.width * image.height > MAX_HEIGHT_SAMPLES:
                raise ValueError(f"it must have from 2 x 2 to {MAX_HEIGHT_SAMPLES} pixels")
            return np.array(image if image.mode.startswith("I") else image.convert("L"), float)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UnsupportedAssetError(f"{path} is not a usable height map: {error}") from None
