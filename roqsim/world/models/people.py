"""A person from a `NAME.walker.json`, which describes a textured OBJ of them and their skeleton."""

import json
import math
from pathlib import Path
from typing import Annotated

import mujoco
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from roqsim.core.catalog import EntityInfo
from roqsim.errors.refusals import ModelError
from roqsim.geometry import Vec3
from roqsim.inputs.resources import Resolver
from roqsim.world.models.model import Model

# As for the bundled pedestrian: one capsule collides, just clear of the floor. Metres and kg.
_RADIUS, _CLEAR, _MASS = 0.25, 0.02, 75.0
# An arm is lowered by this angle, in a bend that takes this many metres from the shoulder.
_LOWERED, _BEND = math.radians(78), 0.12


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Offsets(_Part):
    spine: Vec3
    shoulder_l: Vec3


class _Skeleton(_Part):
    root_height: float
    height: Annotated[float, Field(gt=0.6, lt=10)]
    offsets: _Offsets


class _Material(_Part):
    texture: str | None = None


class _Blueprint(_Part):
    """The rest of the file is about animation."""

    obj: str
    tpose: bool = False
    flip: bool = False
    materials: dict[str, _Material] = {}
    skeleton: _Skeleton


def load_person(path: Path, resolver: Resolver) -> Model:
    """The person stands still, facing +x. `resolver` starts in the file's folder."""
    from roqsim.description.mesh_formats import obj

    try:
        blueprint = _Blueprint.model_validate(json.loads(path.read_bytes()))
    except ValidationError as failure:
        error = failure.errors()[0]
        raise ModelError(f"{path}: {'.'.join(map(str, error['loc']))}: {error['msg']}") from None
    except (OSError, ValueError) as error:
        raise ModelError(f"{path} is not readable JSON: {error}") from None
    spec, name = mujoco.MjSpec(), path.parent.name
    body = spec.worldbody.add_body(name="pedestrian")
    ends = (0, 0, _RADIUS + _CLEAR, 0, 0, blueprint.skeleton.height - _RADIUS)
    capsule = mujoco.mjtGeom.mjGEOM_CAPSULE
    body.add_geom(name="pedestrian", type=capsule, size=[_RADIUS, 0, 0], fromto=ends, group=3)
    body.first_geom().mass = _MASS
    mesh = resolver.file(blueprint.obj, "mesh")
    try:
        patches = list(obj.decode(mesh.read_bytes(), _Materials(blueprint, resolver)))
    except (OSError, ValueError) as error:
        raise ModelError(f"{mesh}: {error}") from None
    if not patches:
        raise ModelError(f"{mesh} has no faces")
    for index, patch in enumerate(patches):
        corners = patch.corners.reshape(-1, 3).astype(np.float64) * (
            (-1, -1, 1) if blueprint.flip else 1
        )
        if blueprint.tpose:
            corners = _with_arms_down(corners, blueprint.skeleton)
        vertices, faces = np.unique(corners, axis=0, return_inverse=True)
        part = f"skin_{index}"
        added = spec.add_mesh(name=part, uservert=vertices.ravel(), userface=faces.ravel())
        added.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        material = spec.add_material(name=part, specular=0)
        if patch.image and patch.uv is not None:
            added.usertexcoord = (patch.uv.reshape(-1, 2) * (1, -1) + (0, 1)).ravel()
            added.userfacetexcoord = np.arange(len(corners))
            file = str(Path(patch.image.decode()).absolute())
            texture = spec.add_texture(name=part, type=mujoco.mjtTexture.mjTEXTURE_2D, file=file)
            texture.colorspace = mujoco.mjtColorSpace.mjCOLORSPACE_LINEAR  # Or it is drawn darker.
            material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = part
        looks = {"material": part, "group": 2, "contype": 0, "conaffinity": 0, "mass": 0}
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=part, **looks)
    return Model(name, spec, [], info=EntityInfo(tags=("human",)))


class _Materials:
    """Gives the OBJ decoder the blueprint's materials in place of its own, with paths for images."""

    def __init__(self, blueprint: _Blueprint, resolver: Resolver) -> None:
        textures = {name: m.texture for name, m in blueprint.materials.items() if m.texture}
        self._paths = {
            f"{index}.png": resolver.file(file, "texture")
            for index, file in enumerate(textures.values())
        }
        pairs = zip(textures, self._paths, strict=True)
        self._library = "".join(f"newmtl {name}\nmap_Kd {image}\n" for name, image in pairs)

    def optional(self, name: str) -> bytes:
        return str(self._paths.get(name, self._library)).encode()

    required = optional

    def lacks(self, what: str) -> None:
        """A part without a texture is white."""


def _with_arms_down(points: NDArray[np.float64], skeleton: _Skeleton) -> NDArray[np.float64]:
    """The points of a figure whose arms are stretched out along y, with the arms at its sides."""
    _, width, height = np.add(skeleton.offsets.spine, skeleton.offsets.shoulder_l)
    height += skeleton.root_height
    out, up = abs(points[:, 1]) - width, points[:, 2] - height
    in_arm = np.clip(out / _BEND + 0.3, 0, 1) * np.clip((up + 0.2) / 0.1, 0, 1)
    cos, sin = np.cos(_LOWERED * in_arm), np.sin(_LOWERED * in_arm)
    y, z = width + out * cos + up * sin, height + up * cos - out * sin
    return np.column_stack((points[:, 0], np.copysign(y, points[:, 1]), z))
