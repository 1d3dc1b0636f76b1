"""Geoms as triangles and colours, and the bodies that an export covers."""

import functools
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.scene import Scene
from roqsim.errors import NotFoundError
from roqsim.geometry import Pose, quat, vec3
from roqsim.optics.visibility import DEFAULT_RGBA

COLLISION_GROUP = 3

_TYPE = mujoco.mjtGeom
_SEGMENTS = 64


class Triangles(NamedTuple):
    """Vertices in metres in the geom's frame, and faces that are wound outwards."""

    vertices: NDArray[np.float64]
    faces: NDArray[np.int64]


def type_name(model: mujoco.MjModel, geom: int) -> str:
    """The geom's type, as MJCF spells it."""
    return str(_TYPE(model.geom_type[geom]).name).removeprefix("mjGEOM_").lower()


def body_name(model: mujoco.MjModel, body: int) -> str:
    """A body with no name is named by its id. Only the static scene has those, so the id is stable."""
    return str(model.body(body).name or f"body_{body}")


def joint_name(model: mujoco.MjModel, joint: int) -> str:
    """A joint with no name is named after its body, because a spawn or a delete shifts its id."""
    body = model.jnt_bodyid[joint]
    made_up = f"{body_name(model, body)}/joint_{joint - model.body_jntadr[body]}"
    return str(model.joint(joint).name or made_up)


def color(model: mujoco.MjModel, geom: int) -> tuple[float, ...]:
    """RGBA. As in MuJoCo, the geom's own colour wins over its material's unless it is the default."""
    rgba, material = model.geom_rgba[geom], model.geom_matid[geom]
    if material >= 0 and (rgba == DEFAULT_RGBA).all():
        rgba = model.mat_rgba[material]
    return tuple(round(float(part), 6) for part in rgba)


def triangles(model: mujoco.MjModel, geom: int) -> Triangles:
    """The surface of any geom but a plane, which has no bounds."""
    kind, size, asset = type_name(model, geom), model.geom_size[geom], model.geom_dataid[geom]
    if kind in ("mesh", "sdf"):
        vertices, faces = rows(model, "mesh_vert", asset), rows(model, "mesh_face", asset)
        return Triangles(vertices.astype(np.float64), faces.astype(np.int64))
    if kind == "hfield":
        return _terrain(model.hfield(asset))
    radius, half = size[:2]
    vertices, faces = _unit(kind, half / radius if kind == "capsule" else 1.0)
    scale = {"cylinder": (radius, radius, half), "capsule": radius, "sphere": radius}
    return Triangles(vertices * scale.get(kind, size), faces.copy())


@functools.lru_cache(64)
def _unit(kind: str, half: float) -> Triangles:
    """A shape of radius 1, to be scaled afterwards, because trimesh drops very small faces."""
    from trimesh import creation

    if kind == "box":
        unit = creation.box(extents=(2, 2, 2 * half))
    elif kind == "cylinder":
        unit = creation.cylinder(1, 2 * half, _SEGMENTS)
    elif kind == "capsule":
        unit = creation.capsule(2 * half, 1, (_SEGMENTS // 2,) * 2)
    else:
        unit = creation.icosphere(3)
    return Triangles(np.array(unit.vertices), np.array(unit.faces))


def rows(model: mujoco.MjModel, array: str, asset: int) -> NDArray[Any]:
    """One asset's part of an array such as `mesh_vert`."""
    start = getattr(model, f"{array}adr")[asset]
    return np.asarray(getattr(model, array)[start : start + getattr(model, f"{array}num")[asset]])


def _terrain(field: Any) -> Triangles:
    """The upper surface of a height field."""
    (count, columns), (half_x, half_y, top, _) = field.data.shape, field.size
    x, y = np.meshgrid(np.linspace(-half_x, half_x, columns), np.linspace(-half_y, half_y, count))
    z = top * field.data.ravel()
    corners = np.arange(count * columns).reshape(count, columns)[:-1, :-1].reshape(-1, 1)
    faces = corners + np.array([0, 1, columns + 1, 0, columns + 1, columns])
    return Triangles(np.column_stack((x.ravel(), y.ravel(), z)), faces.reshape(-1, 3))


class Selection(NamedTuple):
    """Bodies, parents first. `owner` is the `entity/` that their names start with, if they share one."""

    model: mujoco.MjModel
    bodies: list[int]
    owner: str = ""

    @classmethod
    def of(cls, scene: Scene, prefix: str) -> "Selection":
        """The entity with that name or prefix, or else the bodies with that prefix and their children."""
        model = scene.model
        if not prefix:
            return cls(model, list(range(model.nbody)))
        entities = scene.entities.values()
        named = [e.name for e in entities if prefix in (e.name, e.prefix)]
        named = named or [e.name for e in entities if prefix == f"{e.name}_"]
        start = f"{named[0]}/" if named else prefix
        chosen: dict[int, None] = {}
        for body in range(1, model.nbody):
            if model.body(body).name.startswith(start) or model.body_parentid[body] in chosen:
                chosen[body] = None
        if not chosen:
            known = [*scene.entities, *(e.prefix for e in entities if e.prefix)]
            raise NotFoundError("entity or body prefix", prefix, known or scene.names.all("body"))
        owner = start.partition("/")[0]
        return cls(model, list(chosen), f"{owner}/" if owner in scene.entities else "")

    @property
    def root(self) -> int:
        """The nearest common ancestor of the bodies."""
        return common_ancestor(self.model, self.bodies)

    def name(self, kind: str, index: int) -> str:
        """An element's name without the entity's; one is made up if it has none."""
        name: str = getattr(self.model, kind)(index).name
        return name.removeprefix(self.owner) or f"{kind}_{index}"


def common_ancestor(model: mujoco.MjModel, bodies: list[int]) -> int:
    pending = set(bodies)
    while len(pending) > 1:  # A child's id is above its parent's.
        last = max(pending)
        pending = (pending - {last}) | {int(model.body_parentid[last])}
    return pending.pop()


def offset(model: mujoco.MjModel, kind: str, index: int) -> Pose:
    """The pose of a body, geom or site in its parent body."""
    position, turn = getattr(model, f"{kind}_pos")[index], getattr(model, f"{kind}_quat")[index]
    return Pose(vec3(position), quat(turn))


def rest_pose(model: mujoco.MjModel, body: int, frame: int) -> Pose:
    """The pose of `body` in the body `frame`, with every joint at its reference position."""
    top = common_ancestor(model, [body, frame])

    def below_top(index: int) -> Pose:
        pose = Pose()
        while index != top:
            pose, index = offset(model, "body", index) @ pose, model.body_parentid[index]
        return pose

    return below_top(body).relative_to(below_top(frame))
