"""Encodes and decodes the record of one object.

`before` is the object as it was last sent on this connection, or None if it was never sent.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from roqsim.geometry import Pose, quat, vec3
from roqsim.stream.protocol import sensor_notes
from roqsim.stream.protocol.binary import Reader, Writer
from roqsim.stream.protocol.frame import (
    Floats,
    Grid,
    ImuLimits,
    Instances,
    Kind,
    Mask,
    Mesh,
    Optics,
    Part,
    SceneObject,
    Sensor,
    SensorKind,
    Shape,
    Sweep,
)
from roqsim.stream.protocol.profile import LENS_BYTES
from roqsim.stream.protocol.request_codec import check_image_size

_POSE_BYTES = 28
_INLINE, _FROM_FILE = 0, 1


def write_record(out: Writer, item: SceneObject, before: SceneObject | None, poses: Floats) -> None:
    _write_head(out, item, before, poses)
    for sensor in item.sensors:
        _write_sensor(out, sensor, first=before is None)


def _write_head(
    out: Writer, item: SceneObject, before: SceneObject | None, poses: Floats
) -> list[int]:
    """Write the record without its sensors, and return the offset of each part's pose."""
    many = item.instances
    count = len(many.rows) if many else len(item.parts)
    out.pack("<I?i?i", item.tag, before is not None, item.kind, many is not None, count)
    if before is None:
        out.text(item.name)
    if many:
        if before is None:
            out.pack("<ii", many.shape, many.mask)
        out.block("<f4", many.colors)
        out.block("<f4", many.rows)
        return []
    offsets = []
    for index, part in enumerate(item.parts):
        _write_part(out, part, before.parts[index] if before else None)
        offsets.append(len(out))
        out.block("<f4", poses[index])
    out.pack("<i", len(item.sensors))
    return offsets


def _write_part(out: Writer, part: Part, before: Part | None) -> None:
    mesh, grid = part.mesh, part.grid
    if before is None:
        out.pack("<i", part.shape)
        if mesh and mesh.file:
            out.pack("<i", _FROM_FILE)
            out.text(mesh.file)
            out.text(mesh.folder)
        elif mesh:
            out.pack("<i", _INLINE)
            out.flat("<f4", mesh.vertices)
            out.flat("<i4", mesh.triangles)
            out.flat("u1", mesh.colors)
        elif grid:
            _write_grid(out, grid)
        out.pack("<ii", part.mask, part.body)
    if mesh or grid:
        changed = before is not None and (mesh is not before.mesh or grid is not before.grid)
        out.pack("<i", changed)
        if changed and mesh:
            out.flat("<f4", mesh.vertices)
            out.flat("u1", mesh.colors)
        elif changed and grid:
            _write_grid(out, grid)
    out.text(part.appearance)
    out.pack("<4f", *part.size)


def _write_grid(out: Writer, grid: Grid) -> None:
    out.pack("<4f2i", *grid.centre, *grid.extent, *grid.heights.shape[::-1])
    out.flat("<f4", grid.heights)
    out.rows("u1", grid.colors)


def _write_sensor(out: Writer, sensor: Sensor, *, first: bool) -> None:
    if first:
        out.pack("<i", sensor.kind)
        out.text(sensor.name + sensor.notes)
        if isinstance(spec := sensor.spec, Optics):
            out.pack("<2i3di2d", *spec[:-1])
            out.text(spec.format)
            out.extend(bytes(LENS_BYTES))
        elif spec:
            out.pack("<2i5d" if isinstance(spec, Sweep) else "<2d", *spec)
    out.pack("<i?7f", sensor.manual, sensor.due, *sensor.pose.position, *sensor.pose.orientation)
    if sensor.kind is SensorKind.IMU:
        out.pack("<6f", *sensor.reading)


def read_record(reader: Reader, known: Mapping[int, SceneObject]) -> tuple[SceneObject, Floats]:
    """The object and the poses of its parts. Unchanged values are reused from `known`."""
    (tag,) = reader.unpack("<I", "tag")
    described, kind = reader.flag("known"), reader.code(Kind, "object type")
    instanced, count = reader.flag("instanced"), reader.count("part")
    before = known.get(tag) if described else None
    if not tag:
        raise reader.error("an object's tag cannot be 0")
    if described and before is None:
        raise reader.error(f"object {tag} was never described")
    if before and (
        instanced != bool(before.instances) or (not instanced and count != len(before.parts))
    ):
        raise reader.error(f"object {tag} no longer has the parts that it was described with")
    name = before.name if before else reader.text("name")
    if instanced:
        instances = _read_instances(reader, count, before.instances if before else None)
        return SceneObject(tag, name, kind, instances=instances), np.empty((0, 7), np.float32)
    parts, poses = [], []
    for index in range(count):
        parts.append(_read_part(reader, before.parts[index] if before else None))
        poses.append(reader.unpack("<7f", "pose"))
    sensor_count = reader.count("sensor")
    if before and sensor_count != len(before.sensors):
        raise reader.error(f"object {tag} no longer has the sensors that it was described with")
    sensors = tuple(
        _read_sensor(reader, before.sensors[index] if before else None)
        for index in range(sensor_count)
    )
    item = SceneObject(tag, name, kind, tuple(parts), sensors)
    if before and item.parts == before.parts:
        same = not sensors and kind is before.kind
        item = before if same else replace(item, parts=before.parts)
    return item, np.array(poses, np.float32).reshape(-1, 7)


def _read_instances(reader: Reader, count: int, before: Instances | None) -> Instances:
    shape = before.shape if before else reader.code(Shape, "shape")
    mask = before.mask if before else reader.code(Mask, "mask")
    colors = reader.block("<f4", (2, 4), "colours")
    return Instances(shape, mask, colors, reader.block("<f4", (count, 11), "instances"))


def _read_part(reader: Reader, before: Part | None) -> Part:
    if before:
        shape, mask, body, _, _, mesh, grid = before
    else:
        shape = reader.code(Shape, "shape")
        mesh = _read_mesh(reader) if shape is Shape.MESH else None
        grid = _read_grid(reader) if shape is Shape.HEIGHT_MAP else None
        mask, body = reader.code(Mask, "mask"), reader.integer("body")
    if (mesh or grid) and reader.integer("changed"):
        if mesh:
            vertices = reader.flat("<f4", 3, "vertices")
            mesh = replace(mesh, vertices=vertices, colors=reader.flat("u1", 3, "colours"))
            _check_indices(reader, mesh)
        else:
            grid = _read_grid(reader)
    appearance = reader.text("appearance")
    return Part(shape, mask, body, appearance, reader.unpack("<4f", "size"), mesh, grid)


def _read_mesh(reader: Reader) -> Mesh:
    if (source := reader.integer("mesh source")) == _FROM_FILE:
        return Mesh(file=reader.text("mesh file"), folder=reader.text("resource folder"))
    if source != _INLINE:
        raise reader.error(f"mesh source {source} is unknown")
    vertices, triangles = reader.flat("<f4", 3, "vertices"), reader.flat("<i4", 3, "triangles")
    mesh = Mesh(vertices, triangles, reader.flat("u1", 3, "colours"))
    _check_indices(reader, mesh)
    return mesh


def _check_indices(reader: Reader, mesh: Mesh) -> None:
    corners = mesh.triangles
    if corners.size and not 0 <= corners.min() <= corners.max() < len(mesh.vertices):
        raise reader.error(f"a triangle names a vertex beyond the mesh's {len(mesh.vertices)}")


def _read_grid(reader: Reader) -> Grid:
    x, y, width, depth, columns, rows = reader.unpack("<4f2i", "grid")
    heights = reader.flat("<f4", 1, "heights")
    if min(columns, rows) < 1 or len(heights) != columns * rows:
        raise reader.error(f"a grid of {columns} x {rows} cannot have {len(heights)} heights")
    colors = reader.rows("u1", 3, "grid colours")
    return Grid((x, y), (width, depth), heights.reshape(rows, columns), colors)


def _read_sensor(reader: Reader, before: Sensor | None) -> Sensor:
    kind, name, spec = before[:3] if before else _read_sensor_description(reader)
    name, notes = (name, before.notes) if before else sensor_notes.split(name)
    manual, due = reader.integer("source") != 0, reader.flag("due")
    row = reader.unpack("<7f", "sensor pose")
    reading = reader.unpack("<6f", "reading") if kind is SensorKind.IMU else ()
    pose = Pose(vec3(row[:3]), quat(row[3:]))
    return Sensor(kind, name, spec, manual, due, pose, reading, notes)


def _read_sensor_description(
    reader: Reader,
) -> tuple[SensorKind, str, Optics | Sweep | ImuLimits | None]:
    kind, name = reader.code(SensorKind, "sensor type"), reader.text("sensor name")
    if kind in (SensorKind.RGB, SensorKind.DEPTH):
        optics = Optics._make((*reader.unpack("<2i3di2d", "camera"), reader.text("format")))
        reader.block("u1", (LENS_BYTES,), "lens")
        check_image_size(optics.width, optics.height)
        return kind, name, optics
    if kind is SensorKind.IMU:
        return kind, name, ImuLimits(*reader.unpack("<2d", "IMU limits"))
    if kind is SensorKind.LIDAR:
        return kind, name, Sweep(*reader.unpack("<2i5d", "lidar"))
    return kind, name, None


class RecordRun:
    """Consecutive records in which only the poses change, encoded and decoded as one array.

    This avoids a Python loop over all parts in every frame. Only the last object can have sensors,
    whose entries follow the array.
    """

    def __init__(self, objects: Sequence[SceneObject]) -> None:
        self.count = len(objects)
        self._others, self._last = tuple(objects[:-1]), objects[-1]
        out, offsets = Writer(), []
        for item in objects:
            offsets += _write_head(out, item, item, np.zeros((len(item.parts), 7), np.float32))
        self.parts = len(offsets)
        self._blank = np.frombuffer(bytes(out), np.uint8)
        self._slots = (np.array(offsets, np.intp)[:, None] + np.arange(_POSE_BYTES)).ravel()

    def write(self, out: Writer, objects: tuple[SceneObject, ...], poses: Floats) -> bool:
        """Return False, and write nothing, if `objects` are not the ones that this run was made for."""
        last, known = objects[-1], self._last
        same = (last.tag, last.kind, last.parts) == (known.tag, known.kind, known.parts)
        if not (same and objects[:-1] == self._others):
            return False
        filled = self._blank.copy()
        filled[self._slots] = np.ascontiguousarray(poses, "<f4").view(np.uint8).ravel()
        out += filled.data
        for sensor in last.sensors:
            _write_sensor(out, sensor, first=False)
        return True

    def read(self, reader: Reader) -> tuple[tuple[SceneObject, ...], Floats] | None:
        """The objects and their poses. If more than poses changed, read nothing and return None."""
        size, last = len(self._blank), self._last
        if len(reader.payload) - reader.offset < size:
            return None
        found = np.frombuffer(reader.payload, np.uint8, size, reader.offset).copy()
        poses = found[self._slots].view(np.float32).reshape(-1, 7)
        found[self._slots] = 0
        if not (np.array_equal(found, self._blank) and np.isfinite(poses).all()):
            return None
        reader.offset += size
        if last.sensors:
            sensors = tuple(_read_sensor(reader, sensor) for sensor in last.sensors)
            last = SceneObject(last.tag, last.name, last.kind, last.parts, sensors)
        return (*self._others, last), poses


def steady(item: SceneObject) -> bool:
    """Whether the object can be part of a RecordRun."""
    return not (item.instances or item.kind is Kind.DEFORMABLE)


def runs(objects: Sequence[SceneObject]) -> dict[int, RecordRun]:
    """The runs that `objects` form, keyed by the tag of their first object."""
    groups: list[list[SceneObject]] = [[]]
    for item in objects:
        if steady(item):
            groups[-1].append(item)
        if item.sensors or not steady(item):
            groups.append([])
    return {group[0].tag: RecordRun(group) for group in groups if group}
