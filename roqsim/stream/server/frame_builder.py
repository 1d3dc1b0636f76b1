"""Builds the frames of one connection from snapshots, on the connection's thread."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.optics.imaging import VISIBLE_GROUPS
from roqsim.physics.snapshot import Snapshot
from roqsim.physics.state import State
from roqsim.stream import quaternions
from roqsim.stream.protocol.appearance import as_text
from roqsim.stream.protocol.frame import (
    Frame,
    Kind,
    Mask,
    Mesh,
    Part,
    SceneObject,
    SensorKind,
    Shape,
)
from roqsim.stream.server import readings
from roqsim.stream.server.describe import Describer, Solid
from roqsim.stream.server.sensors import Mounted

_AT_ORIGIN = (0, 0, 0, 1, 0, 0, 0)


class SceneInfo(NamedTuple):
    """Facts about a scene that only the stepping thread can read. `world` counts the worlds loaded."""

    world: int
    robots: frozenset[str]
    sensors: tuple[Mounted, ...]


class FrameInput(NamedTuple):
    snapshot: Snapshot
    info: SceneInfo


class FrameBuilder:
    """New objects take their tags from the iterator `tags`.

    `solids` has the rigid objects of the last frame, and `listed` every object's name, both by tag.
    """

    def __init__(self, tags: Iterator[int]) -> None:
        self.solids: dict[int, Solid] = {}
        self.listed: dict[int, str] = {}
        self.images_due = False
        self._fresh = tags
        self._tags: dict[tuple[object, ...], int] = {}
        self._state: State | None = None
        self._configuration = 0
        self._inspector: readings.Inspector | None = None
        self._asked: dict[tuple[int, str], tuple[int, int]] = {}

    def frame(self, frame_input: FrameInput, features: int, selected: int) -> Frame:
        snapshot, before = frame_input.snapshot, self._state
        state = self._state = snapshot.restore(before)
        if state is not before:
            self._lay_out(frame_input)
        state.update_forces()
        data = state.data
        poses = np.empty((len(self._bodies), 7), np.float32)
        axes, turns = data.xmat.take(self._bodies, 0), data.xquat.take(self._bodies, 0)
        shifts = np.einsum("nij,nj->ni", axes.reshape(-1, 3, 3), self._shifts)
        poses[:, :3] = data.xpos.take(self._bodies, 0) + shifts
        poses[:, 3:] = np.einsum("nij,nj->ni", self._turns, turns)
        objects, self.images_due = list(self._objects), False
        for index, solid in self._sensing:
            objects[index] = self._sensed(objects[index], solid, state, snapshot)
        objects += self._soft(state)
        cloths = sum(item.kind is Kind.DEFORMABLE for item in objects[len(self._objects) :])
        if cloths:
            poses = np.vstack((poses, [_AT_ORIGIN] * cloths), dtype=np.float32)
        contacts, sides = readings.contacts(state)
        forces, torques = readings.external_loads(state)
        return Frame(
            features,
            time=snapshot.step * snapshot.timestep.numerator / snapshot.timestep.denominator,
            configuration=self._configuration,
            objects=tuple(objects),
            poses=poses,
            forces=forces,
            torques=torques,
            contacts=contacts,
            contact_tags=self._owners[sides],
            detail=inspector.detail(state) if (inspector := self._inspect(selected)) else None,
        )

    def _inspect(self, selected: int) -> readings.Inspector | None:
        solid = self.solids.get(selected)
        if not (solid and self._state):
            return None
        if not (self._inspector and self._inspector.solid is solid):
            self._inspector = readings.Inspector(self._state.model, solid)
        return self._inspector

    def _lay_out(self, frame_input: FrameInput) -> None:
        """Describe a new model. An object keeps its tag if the protocol can express its changes."""
        model, info = frame_input.snapshot.model, frame_input.info
        old_tags, old_solids = self._tags, self.solids
        self._tags, self.solids, self.listed = {}, {}, {}
        self._owners = np.zeros(model.ngeom + model.nflex, np.uint32)

        def assign_tag(key: tuple[object, ...], name: str, *, fresh: bool = False) -> int:
            key = (info.world, *key)
            tag = next(self._fresh) if fresh or key not in old_tags else old_tags[key]
            self._tags[key], self.listed[tag] = tag, name
            return tag

        for solid in Describer(model).solids(frame_input.snapshot.tags, info.robots, info.sensors):
            old = old_solids.get(old_tags.get((info.world, *solid.key), 0))
            parts = _continued(old.parts, solid.parts) if old and old.kind is solid.kind else None
            tag = assign_tag(solid.key, solid.name, fresh=parts is None)
            self.solids[tag] = replace(solid, parts=parts or solid.parts)
            self._owners[solid.geoms] = tag
        solids = self.solids.values()
        self._objects = [SceneObject(t, s.name, s.kind, s.parts) for t, s in self.solids.items()]
        self._sensing = [(index, solid) for index, solid in enumerate(solids) if solid.sensors]
        frames = [frame for solid in solids for frame in solid.frames]
        self._bodies = np.array([frame.body for frame in frames], np.intp)
        offsets = np.array([[*f.offset[0], *f.offset[1]] for f in frames]).reshape(-1, 7)
        self._shifts, self._turns = offsets[:, :3], quaternions.times(offsets[:, 3:])
        self._flexes, self._tendons = {}, {}
        for flex in np.flatnonzero(VISIBLE_GROUPS.take(model.flex_group, mode="clip")).tolist():
            name = mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_FLEX, flex) or f"flex_{flex}"
            cells = _cells(model, flex)
            tag = self._owners[model.ngeom + flex] = assign_tag(
                ("flex", name, cells.tobytes()), name
            )
            self._flexes[int(tag)] = flex, cells
        for tendon in np.flatnonzero(VISIBLE_GROUPS.take(model.tendon_group, mode="clip")).tolist():
            if model.wrap_type[model.tendon_adr[tendon]] != mujoco.mjtWrap.mjWRAP_JOINT:
                name = model.tendon(tendon).name or f"tendon_{tendon}"
                self._tendons[assign_tag(("tendon", name), name)] = tendon
        self._asked = {key: tick for key, tick in self._asked.items() if key[0] in self.solids}
        self._configuration += 1

    def _sensed(
        self, item: SceneObject, solid: Solid, state: State, snapshot: Snapshot
    ) -> SceneObject:
        sensors = []
        for sensor, frame, _, rate_hz in solid.sensors:
            due = False
            if sensor.manual:
                tick = snapshot.episode, math.floor(snapshot.stamp * rate_hz / 1e9)
                due = self._asked.get((item.tag, sensor.name)) != tick
                self._asked[item.tag, sensor.name] = tick
                self.images_due |= due
            reading = readings.imu(state, frame) if sensor.kind is SensorKind.IMU else ()
            sensors.append(sensor._replace(due=due, pose=state.pose(frame), reading=reading))
        return SceneObject(item.tag, item.name, item.kind, item.parts, tuple(sensors))

    def _soft(self, state: State) -> Iterator[SceneObject]:
        model = state.model
        for tag, (flex, cells) in self._flexes.items():
            first, name = model.flex_vertadr[flex], self.listed[tag]
            vertices = state.data.flexvert_xpos[first : first + model.flex_vertnum[flex]]
            rgba = model.flex_rgba[flex]
            if model.flex_dim[flex] == 1:
                rope = readings.polyline(vertices[cells], 2 * model.flex_radius[flex], rgba)
                yield SceneObject(tag, name, Kind.VISUAL, instances=rope)
            else:
                mesh = Mesh(vertices.astype(np.float32), cells)
                part = Part(Shape.MESH, Mask.SINGLE_BODY, 0, as_text(rgba), (1, 1, 1, 0), mesh)
                yield SceneObject(tag, name, Kind.DEFORMABLE, (part,))
        for tag, tendon in self._tendons.items():
            ends, width = readings.tendon_ends(state, tendon), 2 * model.tendon_width[tendon]
            line = readings.polyline(ends, width, model.tendon_rgba[tendon])
            yield SceneObject(tag, self.listed[tag], Kind.VISUAL, instances=line)


def _cells(model: mujoco.MjModel, flex: int) -> NDArray[np.int32]:
    """A rope's segments, a cloth's triangles, or the triangles of a volume's surface."""
    if (dimension := model.flex_dim[flex]) == 3:
        cells = model.flex_shell[model.flex_shelldataadr[flex] :][: 3 * model.flex_shellnum[flex]]
    else:
        count = (dimension + 1) * model.flex_elemnum[flex]
        cells = model.flex_elem[model.flex_elemdataadr[flex] :][:count]
    return np.array(cells, np.int32).reshape(-1, min(dimension + 1, 3))


def _continued(old: tuple[Part, ...], new: tuple[Part, ...]) -> tuple[Part, ...] | None:
    """`new`, with the unchanged meshes and grids of `old` so that they are not sent again.

    Returns None if the parts differ so much that the object needs a new tag.
    """
    if [part[:3] for part in old] != [part[:3] for part in new]:
        return None
    parts = []
    for before, part in zip(old, new, strict=True):
        if before.mesh and part.mesh:
            if not np.array_equal(before.mesh.triangles, part.mesh.triangles):
                return None
            if np.array_equal(before.mesh.vertices, part.mesh.vertices):
                part = part._replace(mesh=before.mesh)
        elif (was := before.grid) and (now := part.grid):
            placed = (was.centre, was.extent) == (now.centre, now.extent)
            if placed and np.array_equal(was.heights, now.heights):
                part = part._replace(grid=was)
        parts.append(part)
    return tuple(parts)
