"""Changing a geom's colour or shape in a spec."""

from typing import Any

import mujoco
import numpy as np

from roqsim.core.commands import EditGeom
from roqsim.core.pieces import frame_name, further_pieces
from roqsim.errors import InputError
from roqsim.optics.visibility import match_material

_TYPE = mujoco.mjtGeom
_SIZES = {
    _TYPE.mjGEOM_SPHERE: "radius",
    _TYPE.mjGEOM_CAPSULE: "radius, half length",
    _TYPE.mjGEOM_CYLINDER: "radius, half length",
    _TYPE.mjGEOM_BOX: "half x, half y, half z",
    _TYPE.mjGEOM_ELLIPSOID: "radius x, radius y, radius z",
}


def edited(spec: mujoco.MjSpec, name: str, edit: EditGeom) -> mujoco.MjSpec:
    """A copy of `spec` in which the geom `name` is changed, with all the pieces of its mesh."""
    spec = spec.copy()
    geom = spec.geom(name)
    others = [spec.geom(piece) for piece in further_pieces(name, spec.geom)]
    if edit.color is not None:
        color = _numbers(edit.color, "a colour")
        if color.shape not in ((3,), (4,)) or color.min() < 0 or color.max() > 1:
            raise InputError("a colour is 3 or 4 numbers from 0 to 1")
        for piece in (geom, *others):
            piece.rgba = (*color, 1.0)[:4]
            match_material(spec, piece)
    if edit.size is not None:
        if others:
            raise InputError(f"{name!r} is not a primitive with a size")
        _resize(geom, _numbers(edit.size, "a size"))
    if edit.mesh is not None:
        _set_mesh(spec, geom, _numbers(edit.mesh[0], "vertices"), _numbers(edit.mesh[1], "faces"))
        if others:
            _join_pieces(spec, geom, others)
    if edit.heights is not None:
        _set_heights(spec, geom, _numbers(edit.heights, "heights"))
    return spec


def _numbers(values: Any, what: str) -> Any:
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if not array.size or not np.isfinite(array).all():
        raise InputError(f"{what} must be finite numbers")
    return array


def _resize(geom: Any, size: Any) -> None:
    form = _SIZES.get(geom.type)
    if form is None:
        raise InputError(f"{geom.name!r} is not a primitive with a size")
    if size.shape != (form.count(",") + 1,) or size.min() <= 0:
        raise InputError(f"the size of {geom.name!r} is [{form}], each above 0")
    if not np.isnan(geom.fromto[0]):  # Its length was given by its ends.
        start, end = geom.fromto[:3].copy(), geom.fromto[3:].copy()
        half = size[-1] * (end - start) / np.linalg.norm(end - start)
        geom.fromto = np.concatenate(((start + end) / 2 - half, (start + end) / 2 + half))
    geom.size[: len(size)] = size


def _set_mesh(spec: mujoco.MjSpec, geom: Any, vertices: Any, faces: Any) -> None:
    if (
        vertices.shape[1:] != (3,)
        or faces.shape[1:] != (3,)
        or not 0 <= faces.min() <= faces.max() < len(vertices)
    ):
        raise InputError("a mesh is N x 3 vertices and M x 3 indices into them")
    name = f"{geom.name}:edited"
    mesh = spec.mesh(name) or spec.add_mesh(name=name)
    mesh.uservert, mesh.userface = vertices.ravel(), faces.astype(np.int32).ravel()
    mesh.usernormal = mesh.userfacenormal = []
    geom.type, geom.meshname = _TYPE.mjGEOM_MESH, name
    geom.fromto[0] = np.nan


def _join_pieces(spec: mujoco.MjSpec, first: Any, others: list[Any]) -> None:
    """Leave only the first piece, in the frame of the whole mesh."""
    if whole := spec.site(frame_name(first.name)):
        first.pos, first.quat = whole.pos, whole.quat
    for piece in reversed(others):
        spec.delete(piece)


def _set_heights(spec: mujoco.MjSpec, geom: Any, heights: Any) -> None:
    if geom.type != _TYPE.mjGEOM_HFIELD:
        raise InputError(f"{geom.name!r} is not a height field")
    if heights.ndim != 2 or min(heights.shape) < 2:
        raise InputError("heights are a grid of at least 2 x 2")
    field = spec.hfield(geom.hfieldname)
    # MuJoCo stretches the data to run from 0 to the field's height, so the geom carries the rest.
    marker = f"{geom.name}:floor"
    base = spec.numeric(marker) or spec.add_numeric(name=marker, data=[geom.pos[2]], size=1)
    geom.pos[2] = base.data[0] + heights.min()
    field.file = ""
    field.nrow, field.ncol = heights.shape
    field.userdata = heights.ravel()
    field.size[2] = max(float(np.ptp(heights)), 1e-6)
