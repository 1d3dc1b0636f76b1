"""Turns the protocol's parts into MuJoCo geoms, which are visual only and never collide."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from roqsim.errors import InputError
from roqsim.geometry import MAX_COORDINATE, Pose
from roqsim.inputs.resources import Resolver
from roqsim.stream.protocol.appearance import as_color
from roqsim.stream.protocol.frame import Mask, Mesh, Part, Shape
from roqsim.world.planning.primitives import add_height_field

# Lidars and cameras do not see this geom group.
UNSEEN = 3

_TYPE = mujoco.mjtGeom
_ROUND = {
    Shape.SPHERE: _TYPE.mjGEOM_SPHERE,
    Shape.CYLINDER: _TYPE.mjGEOM_CYLINDER,
    Shape.CAPSULE: _TYPE.mjGEOM_CAPSULE,
}
_SEEN = (Mask.LINK_VISUAL, Mask.SINGLE_BODY, Mask.VISUAL, Mask.CONSTRAINT)
_CONE_SIDES = 32
_MOST_FILES = 4096
_BLANK = """
<mujoco>
  <compiler inertiafromgeom="false"/>
  <option gravity="0 0 0" jacobian="sparse"><flag constraint="disable"/></option>
  <statistic extent="20" center="0 0 1"/>
  <visual><headlight ambient="0.4 0.4 0.4" diffuse="0.35 0.35 0.35" specular="0 0 0"/></visual>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1="0.55 0.68 0.85" rgb2="0.9 0.92 0.95" width="32"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1="1 1 1" rgb2="0.88 0.88 0.88"
             width="64" height="64"/>
    <material name="ground" texture="tiles" texuniform="true" specular="0"/>
  </asset>
  <worldbody>
    <light type="directional" pos="-5.6 -4 16" dir="0.35 0.25 -1" diffuse="0.45 0.45 0.45"/>
  </worldbody>
</mujoco>
"""

_log = logging.getLogger("roqsim")


def blank_scene() -> mujoco.MjSpec:
    """The lights, sky and ground texture of every mirror. The protocol sends none."""
    return mujoco.MjSpec.from_string(_BLANK)


def is_seen(part: Part) -> bool:
    return part.mask in _SEEN and as_color(part.appearance)[3] > 0


class Assets:
    """Finds the mesh files that a server names, in `folders` and installed packages only."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._resolver = Resolver(folders=tuple(folders), confined=True)
        self._found: dict[tuple[str, str], Mesh | None] = {}

    @property
    def unresolved(self) -> list[str]:
        return [file for (file, _), mesh in self._found.items() if mesh is None]

    def inline(self, mesh: Mesh) -> Mesh | None:
        if not mesh.file:
            return mesh
        key = mesh.file, mesh.folder
        if key not in self._found and len(self._found) < _MOST_FILES:
            self._found[key] = self._read(*key)
        return self._found.get(key)

    def _read(self, file: str, folder: str) -> Mesh | None:
        """Try the server's own path first, then shorter and shorter endings of it in each folder."""
        from roqsim.description.meshes import read_triangles

        steps = file.replace("\\", "/").split("/")[-16:]
        tails = ["/".join(steps[start:]) for start in range(len(steps))]
        moved = (f"{root}/{tail}" for tail in tails for root in self._resolver.folders)
        for candidate in (file, f"{folder}/{file}", *moved):
            try:
                return Mesh(*read_triangles(self._resolver.file(candidate), self._resolver))
            except InputError:
                continue
        _log.warning("the mesh %r is missing or unreadable; try --resource-dir", file[:200])
        return None


class GeomBuilder:
    """Adds geoms to one spec. Equal meshes share an asset."""

    def __init__(self, spec: mujoco.MjSpec, assets: Assets) -> None:
        self._spec = spec
        self._assets = assets
        self._meshes: dict[tuple[bytes, bytes], str] = {}
        self._fields = 0

    def add(self, body: Any, part: Part, pose: Pose, origin: Pose, color: Any = None) -> None:
        """`pose` is the part's world pose, and `origin` the body's. Arrows and axes are skipped."""
        if part.shape is Shape.GROUND:
            pose = pose._replace(position=(*pose.position[:2], _bounded(part.size[0])))
        if form := self._form(part):
            inside = Pose(form.pop("pos", (0.0, 0.0, 0.0)))
            position, orientation = pose.relative_to(origin) @ inside
            color = as_color(part.appearance) if color is None else color
            body.add_geom(
                pos=position,
                quat=orientation,
                rgba=(*color[:3], color[3] or 1.0),
                group=0 if is_seen(part) and color[3] else UNSEEN,
                contype=0,
                conaffinity=0,
                **form,
            )

    def _form(self, part: Part) -> dict[str, Any] | None:
        shape = part.shape
        a, b, c = (min(max(abs(value), 1e-6), MAX_COORDINATE) for value in part.size[:3])
        if shape is Shape.BOX:
            return {"type": _TYPE.mjGEOM_BOX, "size": (a / 2, b / 2, c / 2)}
        if shape in _ROUND:
            return {"type": _ROUND[shape], "size": (a, b / 2, 0)}
        if shape is Shape.GROUND:
            return {"type": _TYPE.mjGEOM_PLANE, "size": (0, 0, 1), "material": "ground"}
        if shape is Shape.CONE:
            return self._mesh(_cone(), (a, a, b))
        if part.mesh and (mesh := self._assets.inline(part.mesh)):
            return self._mesh(mesh, part.size[:3])
        if (grid := part.grid) and min(grid.heights.shape) > 1:
            self._fields += 1
            x, y, width, depth = map(_bounded, grid.centre + grid.extent)
            heights = np.clip(grid.heights, -MAX_COORDINATE, MAX_COORDINATE)
            return add_height_field(self._spec, str(self._fields), (x, y), (width, depth), heights)
        return None

    def _mesh(self, mesh: Mesh, scale: Sequence[float]) -> dict[str, Any] | None:
        if not len(mesh.triangles):
            return None
        vertices = np.clip(mesh.vertices * np.array(scale), -MAX_COORDINATE, MAX_COORDINATE)
        faces = mesh.triangles if math.prod(scale) > 0 else mesh.triangles[:, ::-1]
        key = vertices.tobytes(), faces.tobytes()
        if key not in self._meshes:
            name = self._meshes[key] = str(len(self._meshes))
            if len(vertices) < 4:  # MuJoCo refuses a mesh with fewer.
                vertices = np.resize(vertices, (4, 3))
            self._spec.add_mesh(
                name=name,
                uservert=vertices.ravel().tolist(),
                userface=faces.ravel().tolist(),
                inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
            )
        return {"type": _TYPE.mjGEOM_MESH, "meshname": self._meshes[key]}


def _bounded(value: float) -> float:
    return min(max(value, -MAX_COORDINATE), MAX_COORDINATE)


def _cone() -> Mesh:
    """A cone of unit radius and height, centred on the origin, with its tip up."""
    rim = np.arange(_CONE_SIDES)
    angles, following = rim * math.tau / _CONE_SIDES, np.roll(rim, -1)
    circle = np.column_stack((np.cos(angles), np.sin(angles), np.full(_CONE_SIDES, -0.5)))
    tip = np.full(_CONE_SIDES, _CONE_SIDES)
    faces = np.hstack(((rim, following, tip), (following, rim, tip + 1)), dtype=np.int32).T
    return Mesh(np.vstack((circle, (0, 0, 0.5), (0, 0, -0.5)), dtype=np.float32), faces)
