"""A scene for a browser: `scene.json`, with its arrays in `scene.bin` and its textures beside it."""

import io
import json
import os
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.export import solids
from roqsim.optics.imaging import VISIBLE_GROUPS
from roqsim.outputs.file_kinds import Kind, has_mark, json_document, mark
from roqsim.outputs.files import Output, write_together
from roqsim.physics.state import State

__all__ = ["export_scene"]

Json = dict[str, Any]

_FORMAT = "roqsim_ros_bridge.scene"
_JOINT_TYPES = ("free", "ball", "slide", "hinge")
_TEXTURE_TYPES = ("2d", "cube", "skybox")
_COLOR_ROLE = int(mujoco.mjtTextureRole.mjTEXROLE_RGB)


def export_scene(state: State, folder: str | os.PathLike[str]) -> Path:
    """Write what a camera would see of `state` into `folder`. Returns the path of `scene.json`.

    Bodies and joints have the compiled model's full names. Raises InputError if it cannot write.
    """
    model, folder, arrays = state.model, Path(folder), _Arrays()
    visible = np.flatnonzero(VISIBLE_GROUPS.take(model.geom_group, mode="clip")).tolist()
    meshes: dict[tuple[str, int], Json] = {}
    geoms = [_geom(model, geom, meshes, arrays) for geom in visible]
    joints = [_joint(model, joint) for joint in range(model.njnt)]
    textures = sorted(set(model.mat_texid[:, _COLOR_ROLE].tolist()) - {-1})
    scene = {
        "format": _FORMAT,
        "format_version": 1,
        "up": "z",
        "bodies": [_body(state, body) for body in range(model.nbody)],
        "joints": joints,
        "initialJoints": {
            joint["name"]: state.qpos[address]
            for joint, address in zip(joints, model.jnt_qposadr.tolist(), strict=True)
            if joint["type"] in ("slide", "hinge")
        },
        "geoms": geoms,
        "meshes": list(meshes.values()),
        "skins": [_skin(model, skin, arrays) for skin in range(model.nskin)],
        "materials": [_material(model, material, textures) for material in range(model.nmat)],
        "textures": [
            {"file": f"texture_{texture}.png", "type": _TEXTURE_TYPES[model.tex_type[texture]]}
            for texture in textures
        ],
    }
    path = folder / "scene.json"
    write_together(
        [
            *(Output(folder / f"texture_{t}.png", _png(model, t), _PART) for t in textures),
            Output(folder / "scene.bin", bytes(arrays.content), _PART),
            # It goes last, since it names the others.
            Output(path, json.dumps(scene).encode(), _SCENE),
        ]
    )
    return path


def _is_part(path: Path) -> bool:
    if path.suffix == ".png" and has_mark(path, _PART.name):
        return True
    scene = path.with_name("scene.json")
    return _SCENE.recognises(scene) and (
        path.name == "scene.bin" or f'"file": "{path.name}"' in scene.read_text()
    )


_SCENE, _PART = json_document("scene", _FORMAT), Kind("part of a scene", _is_part)


class _Arrays:
    def __init__(self) -> None:
        self.content = bytearray()

    def add(self, values: NDArray[Any]) -> Json:
        """Append little-endian float32 or uint32 values. `off` counts bytes, and `count` numbers."""
        place = {"off": len(self.content), "count": values.size}
        self.content += values.astype("<f4" if values.dtype.kind == "f" else "<u4").tobytes()
        return place


def _body(state: State, body: int) -> Json:
    """A body's pose in its parent, before any slide or hinge. Other joints are applied from `state`."""
    model = state.model
    parent, first = int(model.body_parentid[body]), model.body_jntadr[body]
    kinds = {_JOINT_TYPES[kind] for kind in model.jnt_type[first:][: model.body_jntnum[body]]}
    pose = solids.offset(model, "body", body)
    if model.body_mocapid[body] >= 0 or kinds in ({"free"}, {"ball"}):
        pose = state.body_pose(body).relative_to(state.body_pose(parent))
    return {
        "name": solids.body_name(model, body),
        "parent": parent if body else -1,
        "pos": pose.position,
        "quat": pose.orientation,
    }


def _joint(model: mujoco.MjModel, joint: int) -> Json:
    kind = _JOINT_TYPES[model.jnt_type[joint]]
    return {
        "name": solids.joint_name(model, joint),
        "body": int(model.jnt_bodyid[joint]),
        "type": kind,
        "axis": model.jnt_axis[joint].tolist(),
        "pos": model.jnt_pos[joint].tolist(),
        "ref": float(model.qpos0[model.jnt_qposadr[joint]]) if kind in ("slide", "hinge") else 0.0,
        "range": model.jnt_range[joint].tolist() if model.jnt_limited[joint] else None,
    }


def _geom(
    model: mujoco.MjModel, geom: int, meshes: dict[tuple[str, int], Json], arrays: _Arrays
) -> Json:
    kind, mesh = solids.type_name(model, geom), None
    if kind in ("mesh", "sdf", "hfield"):
        asset = kind, int(model.geom_dataid[geom])
        if asset not in meshes:
            meshes[asset] = _mesh(model, geom, arrays)
        kind, mesh = "mesh", list(meshes).index(asset)
    return {
        "body": int(model.geom_bodyid[geom]),
        "type": kind,
        "pos": model.geom_pos[geom].tolist(),
        "quat": model.geom_quat[geom].tolist(),
        "size": model.geom_size[geom].tolist(),
        "matid": int(model.geom_matid[geom]),
        "rgba": solids.color(model, geom),
        "mesh": mesh,
    }


def _mesh(model: mujoco.MjModel, geom: int, arrays: _Arrays) -> Json:
    vertices, faces = solids.triangles(model, geom)
    mesh = model.geom_dataid[geom]
    if solids.type_name(model, geom) == "hfield" or model.mesh_texcoordadr[mesh] < 0:
        return {"vert": arrays.add(vertices), "index": arrays.add(faces)}
    # MuJoCo indexes positions and texture coordinates apart; a browser has one index for both.
    uv_faces = model.mesh_facetexcoord[model.mesh_faceadr[mesh] :][: len(faces)]
    corners = np.column_stack((faces.ravel(), uv_faces.ravel()))
    pairs, index = np.unique(corners, axis=0, return_inverse=True)
    return {
        "vert": arrays.add(vertices[pairs[:, 0]]),
        "index": arrays.add(index),
        "uv": arrays.add(solids.rows(model, "mesh_texcoord", mesh)[pairs[:, 1]]),
    }


def _skin(model: mujoco.MjModel, skin: int, arrays: _Arrays) -> Json:
    bones = []
    for bone in model.skin_boneadr[skin] + np.arange(model.skin_bonenum[skin]):
        start = model.skin_bonevertadr[bone]
        bound = slice(start, start + model.skin_bonevertnum[bone])
        bones.append(
            {
                "body": int(model.skin_bonebodyid[bone]),
                "pos": model.skin_bonebindpos[bone].tolist(),
                "quat": model.skin_bonebindquat[bone].tolist(),
                "index": arrays.add(model.skin_bonevertid[bound]),
                "weight": arrays.add(model.skin_bonevertweight[bound]),
            }
        )
    vertices, uv = solids.rows(model, "skin_vert", skin), model.skin_texcoordadr[skin]
    return {
        "vert": arrays.add(vertices),
        "index": arrays.add(solids.rows(model, "skin_face", skin)),
        **({"uv": arrays.add(model.skin_texcoord[uv:][: len(vertices)])} if uv >= 0 else {}),
        "matid": int(model.skin_matid[skin]),
        "rgba": model.skin_rgba[skin].tolist(),
        "bones": bones,
    }


def _material(model: mujoco.MjModel, material: int, textures: list[int]) -> Json:
    texture = model.mat_texid[material, _COLOR_ROLE]
    fields = ("rgba", "emission", "specular", "shininess", "texrepeat")
    return {
        **{name: getattr(model, f"mat_{name}")[material].tolist() for name in fields},
        "texuniform": bool(model.mat_texuniform[material]),
        "texture": textures.index(texture) if texture >= 0 else -1,
    }


def _png(model: mujoco.MjModel, texture: int) -> bytes:
    from PIL import Image, PngImagePlugin

    pixels, png, notes = model.tex(texture).data, io.BytesIO(), PngImagePlugin.PngInfo()
    notes.add_text("Comment", mark(_PART.name))
    picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    picture.save(png, "PNG", pnginfo=notes)
    return png.getvalue()
