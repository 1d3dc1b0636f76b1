"""Describes a compiled model as the protocol's objects, without anything that changes with time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np

from roqsim.core.commands import Body
from roqsim.geometry import Pose, quat, vec3
from roqsim.optics.imaging import VISIBLE_GROUPS
from roqsim.physics.state import Frame
from roqsim.render.raycaster import flat_colors
from roqsim.stream.protocol.appearance import as_text
from roqsim.stream.protocol.frame import Grid, Kind, Mask, Mesh, Part, Shape
from roqsim.stream.server.sensors import Mounted

_TYPE = mujoco.mjtGeom
_PRIMITIVES = {
    int(_TYPE.mjGEOM_BOX): (Shape.BOX, (2, 2, 2)),
    int(_TYPE.mjGEOM_SPHERE): (Shape.SPHERE, (1, 0, 0)),
    int(_TYPE.mjGEOM_CYLINDER): (Shape.CYLINDER, (1, 2, 0)),
    int(_TYPE.mjGEOM_CAPSULE): (Shape.CAPSULE, (1, 2, 0)),
}
_TERRAIN = {int(_TYPE.mjGEOM_PLANE): "ground", int(_TYPE.mjGEOM_HFIELD): "height_map"}
_SPHERE_RESOLUTION = 26  # An ellipsoid's mesh then has about 650 vertices.
_UNSCALED = (1.0, 1.0, 1.0, 0.0)


@dataclass(frozen=True)
class Solid:
    """An object made of rigid `parts`, each at one of the `frames`.

    `key` identifies the object across recompiles. `bodies` has body ids, the root first, and `root`
    is the root as commands name it.
    """

    key: tuple[object, ...]
    name: str
    kind: Kind
    root: Body
    bodies: Sequence[int]
    parts: tuple[Part, ...]
    frames: tuple[Frame, ...]
    geoms: Sequence[int]
    sensors: Sequence[Mounted] = ()


class _Placed(NamedTuple):
    part: Part
    frame: Frame


class Describer:
    """Each top-level body is an object, and so is each plane or height field of the world body.

    The world body's other geoms make one compound, `scene`.
    """

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._colors = flat_colors(model)[: model.ngeom]
        self._visible = VISIBLE_GROUPS[np.clip(model.geom_group, 0, mujoco.mjNGROUP - 1)]
        self._solid = model.geom_contype | model.geom_conaffinity

    def solids(
        self, tags: Mapping[str, int], robots: frozenset[str], sensors: Sequence[Mounted]
    ) -> Iterator[Solid]:
        model = self._model
        bodies, geoms, carried = defaultdict(list), defaultdict(list), defaultdict(list)
        for body, root in enumerate(model.body_rootid.tolist()):
            bodies[root].append(body)
        for geom, root in enumerate(model.body_rootid[model.geom_bodyid].tolist()):
            geoms[root].append(geom)
        for sensor in sensors:
            carried[int(model.body_rootid[sensor.frame.body])].append(sensor)
        bound = model.jnt_bodyid[model.jnt_type != mujoco.mjtJoint.mjJNT_FREE]
        jointed = set(model.body_rootid[bound].tolist())
        yield from self._static_objects(geoms.pop(0, []))
        for root, own in geoms.items():
            name = model.body(root).name or f"body_{root}"
            entity = name.partition("/")[0]
            if "/" in name and entity in tags:
                key, name, reference = ("entity", tags[entity]), entity, Body(entity)
            else:
                key, reference = ("body", root), Body("", root)
            if root in jointed or root in carried or reference.entity in robots:
                kind, placed = Kind.ARTICULATED, self._links(own, root)
            else:
                kind, placed = self._rigid(own, root)
            parts, frames = _unzip(placed)
            yield Solid(key, name, kind, reference, bodies[root], parts, frames, own, carried[root])

    def _static_objects(self, geoms: Sequence[int]) -> Iterator[Solid]:
        model = self._model
        groups: dict[tuple[str, int], list[int]] = defaultdict(list)
        for geom in geoms:
            word = _TERRAIN.get(int(model.geom_type[geom]))
            groups[(model.geom(geom).name or word, geom) if word else ("scene", -1)].append(geom)
        for key, own in groups.items():
            kind, placed = self._rigid(own, 0)
            yield Solid(key, key[0], kind, Body(""), [0], *_unzip(placed), own)

    def _rigid(self, geoms: Sequence[int], root: int) -> tuple[Kind, list[_Placed]]:
        """A single body lists each part once: its visible geoms or, without any, its hidden ones."""
        shown = [geom for geom in geoms if self._visible[geom]]
        placed = [self._part(geom, Mask.SINGLE_BODY, 0) for geom in shown or geoms]
        if not shown:
            placed = [_Placed(part._replace(appearance="hidden"), frame) for part, frame in placed]
        part, frame = placed[0]
        plain = len(placed) == 1 and (frame == Frame(root) or part.shape is Shape.GROUND)
        return Kind[part.shape.name] if plain else Kind.COMPOUND, placed

    def _links(self, geoms: Sequence[int], root: int) -> list[_Placed]:
        roles = ((Mask.LINK_VISUAL, self._visible), (Mask.LINK_COLLISION, self._solid))
        return [
            self._part(geom, mask, int(self._model.geom_bodyid[geom]) - root)
            for mask, chosen in roles
            for geom in geoms
            if chosen[geom]
        ]

    def _part(self, geom: int, mask: Mask, index: int) -> _Placed:
        model = self._model
        kind, body = int(model.geom_type[geom]), int(model.geom_bodyid[geom])
        offset = Pose(vec3(model.geom_pos[geom]), quat(model.geom_quat[geom]))
        part = Part(Shape.MESH, mask, index, as_text(self._colors[geom]), _UNSCALED)
        if kind in _PRIMITIVES:
            shape, factors = _PRIMITIVES[kind]
            part = part._replace(shape=shape, size=(*vec3(model.geom_size[geom] * factors), 0.0))
        elif kind == _TYPE.mjGEOM_PLANE:
            height = offset.position[2] + float(model.body_pos[body, 2])
            part = part._replace(shape=Shape.GROUND, size=(height, 0.0, 0.0, 0.0))
        elif kind == _TYPE.mjGEOM_HFIELD:
            # An upright grid includes its offset, so a client reads the heights that it gave.
            inside, offset = (offset, Pose()) if offset[1] == Pose()[1] else (Pose(), offset)
            part = part._replace(shape=Shape.HEIGHT_MAP, grid=_grid(model, geom, inside))
        else:
            # MuJoCo recentres a mesh. Moving the vertices back keeps the part at its body's pose.
            part, offset = part._replace(mesh=_mesh(model, geom, offset)), Pose()
        return _Placed(part, Frame(body, offset))


def _unzip(placed: Sequence[_Placed]) -> tuple[tuple[Part, ...], tuple[Frame, ...]]:
    return tuple(part for part, _ in placed), tuple(frame for _, frame in placed)


def _grid(model: mujoco.MjModel, geom: int, offset: Pose) -> Grid:
    field = model.hfield(model.geom_dataid[geom])
    x, y, z = offset.position
    half_x, half_y, top, _ = field.size.tolist()
    return Grid((x, y), (2 * half_x, 2 * half_y), (field.data * top + z).astype(np.float32))


def _mesh(model: mujoco.MjModel, geom: int, offset: Pose) -> Mesh:
    if model.geom_type[geom] == _TYPE.mjGEOM_ELLIPSOID:
        spec = mujoco.MjSpec()
        sphere = spec.add_mesh()
        sphere.make_supersphere(_SPHERE_RESOLUTION, 1, 1)
        vertices = np.reshape(sphere.uservert, (-1, 3)) * model.geom_size[geom]
        faces = np.reshape(sphere.userface, (-1, 3))
    else:
        mesh = model.geom_dataid[geom]
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
    moved = vertices @ offset.matrix.T + offset.position
    return Mesh(moved.astype(np.float32), faces.astype(np.int32))
