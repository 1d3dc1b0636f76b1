"""Encodes and decodes a server's frames. Each connection needs its own Encoder and Decoder."""

from collections.abc import Sequence

import numpy as np

from roqsim.geometry import Pose, quat, vec3
from roqsim.stream.protocol import records
from roqsim.stream.protocol.binary import MAX_ITEMS, Reader, Trace, Writer
from roqsim.stream.protocol.frame import (
    Chart,
    Detail,
    Floats,
    Frame,
    Joint,
    JointKind,
    Kind,
    PointCloud,
    Prompt,
    PromptKind,
    SceneObject,
    Status,
)
from roqsim.stream.protocol.profile import CONTACT_TAG, MAX_REQUESTS, WireProfile, has

# Descriptions accumulate over many frames, so they need a limit besides that of a frame.
MAX_SCENE_BYTES = 2**29

_SCENE, _NO_MESSAGE = 0, 1
_NO_DETAIL, _SINGLE_BODY, _ARTICULATED = -1, 0, 1
_SERIES, _BARS = 0, 1
_ARGUMENTS = {PromptKind.FOCUS: "<I", PromptKind.CAMERA: "<6d", PromptKind.WINDOW_SIZE: "<2i"}
_TAGGED_CONTACT = np.dtype([("load", "<f4", 6), ("tags", CONTACT_TAG, 2)])


def acknowledgement(features: int, profile: WireProfile) -> bytes:
    """The answer to a sensor update."""
    out = Writer()
    out.pack("<iQ", profile.version, features)
    return bytes(out)


def is_acknowledgement(payload: bytes, profile: WireProfile) -> bool:
    """Whether `payload` is a bare header. Raises ProtocolError for a bad header."""
    reader = Reader(payload)
    reader.header(profile)
    return reader.offset == len(payload)


class Encoder:
    """An object must keep its shapes, triangles and sensors for as long as it keeps its tag."""

    def __init__(self, profile: WireProfile) -> None:
        self._profile = profile
        self._known: dict[int, SceneObject] = {}
        self._runs: dict[int, records.RecordRun] = {}

    def encode(self, frame: Frame) -> bytes:
        out = Writer(acknowledgement(frame.features, self._profile))
        out.pack("<ii", frame.status, len(frame.prompts))
        for kind, arguments in frame.prompts:
            out.pack("<i", kind)
            if kind is PromptKind.START_VIDEO:
                out.text(*arguments)
            else:
                out.pack(_ARGUMENTS.get(kind, "<"), *arguments)
        if frame.status is not Status.HIBERNATING:
            out.pack("<i", _NO_MESSAGE if frame.time is None else _SCENE)
            if frame.time is not None:
                self._write_scene(out, frame)
        return bytes(out)

    def _write_scene(self, out: Writer, frame: Frame) -> None:
        out.pack("<d", frame.time)
        out.text(frame.map)
        out.pack("<II", frame.configuration, len(frame.objects))
        self._write_objects(out, frame)
        out.rows("<f4", frame.forces)
        out.rows("<f4", frame.torques)
        if has(frame.features, self._profile.contact_tags):
            contacts = np.empty(len(frame.contacts), _TAGGED_CONTACT)
            contacts["load"], contacts["tags"] = frame.contacts, frame.contact_tags
            out.rows(_TAGGED_CONTACT, contacts)
        else:
            out.rows("<f4", frame.contacts)
        out.pack("<i", len(frame.point_clouds))
        for cloud in frame.point_clouds:
            out.pack("<If", cloud.tag, cloud.point_size)
            out.rows("<f4", cloud.points)
        _write_detail(out, frame.detail)
        out.pack("<i", len(frame.charts))
        for chart in frame.charts:
            _write_chart(out, chart)

    def _write_objects(self, out: Writer, frame: Frame) -> None:
        objects, delta = frame.objects, has(frame.features, self._profile.deformable_delta)
        index = row = 0
        outdated = False
        while index < len(objects):
            item = objects[index]
            run = self._runs.get(item.tag)
            if run and run.write(
                out, objects[index : index + run.count], frame.poses[row : row + run.parts]
            ):
                index, row = index + run.count, row + run.parts
                continue
            before = self._known.get(item.tag) if delta or item.kind != Kind.DEFORMABLE else None
            records.write_record(out, item, before, frame.poses[row : row + len(item.parts)])
            self._known[item.tag] = item
            outdated |= records.steady(item)
            index, row = index + 1, row + len(item.parts)
        if outdated or len(self._known) != len(objects):
            self._known = {item.tag: item for item in objects}
            self._runs = records.runs(objects)


def _write_detail(out: Writer, detail: Detail | None) -> None:
    if detail is None:
        out.pack("<i", _NO_DETAIL)
        return
    out.pack("<5i", detail.articulated, *map(len, detail[1:5]))
    out.block("<f4", detail.coordinates + detail.velocities)
    for name, kind, position, axis in detail.joints:
        out.text(name)
        out.pack("<i6f", kind, *position, *axis)
    for name, (position, orientation) in detail.frames:
        out.text(name)
        out.pack("<7f", *position, *orientation)
    out.pack("<i", detail.centre_of_mass is None)
    if detail.centre_of_mass:
        out.pack("<3f", *detail.centre_of_mass)


def _write_chart(out: Writer, chart: Chart) -> None:
    out.pack("<i?I", _BARS if chart.times is None else _SERIES, chart.title is None, chart.tag)
    if chart.title is not None:
        out.text(chart.title)
        out.pack("<i", len(chart.names))
        for text in chart.names + chart.labels:
            out.text(text)
    if chart.times is None:
        out.rows("<f4", chart.values[0])
        return
    out.rows("<f8", chart.times)
    out.pack("<i", len(chart.values))
    for row in chart.values:
        out.rows("<f8", row)


class Decoder:
    """A payload that raises ProtocolError leaves the decoder unchanged."""

    def __init__(self, profile: WireProfile, trace: Trace | None = None) -> None:
        self._profile = profile
        self._trace = trace
        self._held = 0  # An upper bound on the bytes of `_known`.
        self._known: dict[int, SceneObject] = {}
        self._runs: dict[int, records.RecordRun] = {}

    def decode(self, payload: bytes) -> Frame:
        reader = Reader(payload, self._trace)
        features = reader.header(self._profile)
        status = reader.code(Status, "status")
        prompts = tuple(_read_prompt(reader) for _ in range(reader.count("prompt", MAX_REQUESTS)))
        kind = _NO_MESSAGE if status is Status.HIBERNATING else reader.integer("kind")
        if kind == _NO_MESSAGE:
            reader.finish()
            return Frame(features, status, prompts)
        if kind != _SCENE:
            raise reader.error(f"reply kind {kind} is unknown")
        (time,) = reader.unpack("<d", "time")
        name, (configuration,) = reader.text("map"), reader.unpack("<I", "configuration")
        objects, poses, outdated = self._read_objects(reader)
        forces, torques = reader.rows("<f4", 6, "force"), reader.rows("<f4", 6, "torque")
        if has(features, self._profile.contact_tags):
            tagged = reader.rows(_TAGGED_CONTACT, 1, "contact")[:, 0]
            contacts, tags = tagged["load"], tagged["tags"]
            if not np.isfinite(contacts).all():
                raise reader.error("a contact is not finite")
        else:
            contacts, tags = reader.rows("<f4", 6, "contact"), np.empty((0, 2), np.uint32)
        clouds = tuple(_read_cloud(reader) for _ in range(reader.count("point cloud")))
        detail = _read_detail(reader)
        charts = tuple(_read_chart(reader) for _ in range(reader.count("chart")))
        reader.finish()
        self._remember(reader, objects, outdated=outdated)
        return Frame(
            features, status, prompts, time, name, configuration, objects, poses,
            forces, torques, contacts, tags, clouds, detail, charts,
        )  # fmt: skip

    def _read_objects(self, reader: Reader) -> tuple[tuple[SceneObject, ...], Floats, bool]:
        """The objects, their poses, and whether the runs are outdated and must be rebuilt."""
        count = reader.count("object")
        objects: list[SceneObject] = []
        poses: list[Floats] = [np.empty((0, 7), np.float32)]
        outdated, parts = False, 0
        while len(objects) < count:
            tag = int.from_bytes(reader.payload[reader.offset : reader.offset + 4], "little")
            run = self._runs.get(tag)
            if run and len(objects) + run.count <= count and (found := run.read(reader)):
                objects += found[0]
                rows = found[1]
            else:
                item, rows = records.read_record(reader, self._known)
                objects.append(item)
                outdated |= records.steady(item)
            poses.append(rows)
            if (parts := parts + len(rows)) > MAX_ITEMS:
                raise reader.error(f"a scene has at most {MAX_ITEMS} parts")
        return tuple(objects), np.concatenate(poses), outdated

    def _remember(self, reader: Reader, objects: Sequence[SceneObject], *, outdated: bool) -> None:
        known = {item.tag: item for item in objects}
        if len(known) < len(objects):
            raise reader.error("two objects have the same tag")
        outdated |= known.keys() != self._known.keys()
        held = self._held + len(reader.payload)
        if (
            held > MAX_SCENE_BYTES
            and (held := sum(map(_retained_bytes, objects))) > MAX_SCENE_BYTES
        ):
            raise reader.error(f"the scene's descriptions exceed {MAX_SCENE_BYTES} bytes")
        self._known, self._held = known, held
        if outdated and not self._trace:  # Runs would hide fields from the trace.
            self._runs = records.runs(objects)


def _retained_bytes(item: SceneObject) -> int:
    """Roughly the bytes of an object that the decoder keeps between frames."""
    total = len(item.name) + sum(len(sensor.name + sensor.notes) + 200 for sensor in item.sensors)
    for part in item.parts:
        if mesh := part.mesh:
            total += mesh.vertices.nbytes + mesh.triangles.nbytes + mesh.colors.nbytes
            total += len(mesh.file) + len(mesh.folder)
        if grid := part.grid:
            total += grid.heights.nbytes + grid.colors.nbytes
    return total


def _read_prompt(reader: Reader) -> Prompt:
    kind = reader.code(PromptKind, "prompt")
    if kind is PromptKind.START_VIDEO:
        return Prompt(kind, (reader.text("video name"),))
    return Prompt(kind, reader.unpack(_ARGUMENTS[kind], "arguments") if kind in _ARGUMENTS else ())


def _read_cloud(reader: Reader) -> PointCloud:
    tag, size = reader.unpack("<If", "point cloud")
    return PointCloud(tag, size, reader.rows("<f4", 7, "point"))


def _read_detail(reader: Reader) -> Detail | None:
    if (kind := reader.integer("detail kind")) == _NO_DETAIL:
        return None
    if kind not in (_SINGLE_BODY, _ARTICULATED):
        raise reader.error(f"detail kind {kind} is unknown")
    nq, nv, nj, nf = map(reader.count, ("coordinate", "velocity", "joint", "frame"))
    coordinates = tuple(reader.block("<f4", (nq,), "coordinates").tolist())
    velocities = tuple(reader.block("<f4", (nv,), "velocities").tolist())
    joints, frames = [], []
    for _ in range(nj):
        name, joint = reader.text("joint name"), reader.code(JointKind, "joint type")
        row = reader.unpack("<6f", "joint position and axis")
        joints.append(Joint(name, joint, vec3(row[:3]), vec3(row[3:])))
    for _ in range(nf):
        name, row = reader.text("frame name"), reader.unpack("<7f", "frame pose")
        frames.append((name, Pose(vec3(row[:3]), quat(row[3:]))))
    centre = None if reader.integer("fixed base") else vec3(reader.unpack("<3f", "centre of mass"))
    return Detail(bool(kind), coordinates, velocities, tuple(joints), tuple(frames), centre)


def _read_chart(reader: Reader) -> Chart:
    kind, known, tag = reader.unpack("<i?I", "chart")
    if kind not in (_SERIES, _BARS):
        raise reader.error(f"chart kind {kind} is unknown")

    def numbers(dtype: str) -> tuple[float, ...]:
        shape = (reader.count("chart value"),)
        return tuple(reader.block(dtype, shape, "chart values", raw=True).tolist())

    title = None if known else reader.text("title")
    names = () if known else tuple(reader.text("name") for _ in range(reader.count("name")))
    if kind == _BARS:
        return Chart(tag, None, (numbers("<f4"),), title, names)
    labels = () if known else (reader.text("x label"), reader.text("y label"))
    times = numbers("<f8")
    rows = tuple(numbers("<f8") for _ in range(reader.count("chart row")))
    return Chart(tag, times, rows, title, names, labels)
