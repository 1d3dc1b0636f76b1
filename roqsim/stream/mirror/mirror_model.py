"""A MuJoCo model that looks like a frame, and the state that poses it. The model is never stepped."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import mujoco
import numpy as np

from roqsim.geometry import MAX_COORDINATE, Pose
from roqsim.physics.state import State
from roqsim.stream import quaternions
from roqsim.stream.errors import ProtocolError
from roqsim.stream.mirror.geoms import Assets, GeomBuilder, blank_scene
from roqsim.stream.protocol.appearance import as_color
from roqsim.stream.protocol.frame import Frame, Kind, Part, SceneObject, Shape, as_pose

MAX_BODIES = 20_000

# A frame has no step count, so a mirrored state counts nanoseconds. ROS's time ends at 2^31 s.
NANOSECOND = Fraction(1, 10**9)
_LATEST = 2.0**31 - 1
_AXES = np.eye(3)


def is_strand(item: SceneObject) -> bool:
    if item.instances:
        return item.instances.shape in (Shape.POLYLINE, Shape.LINE)
    return len(item.parts) == 1 and item.parts[0].shape is Shape.LINE


def is_cloth(item: SceneObject) -> bool:
    return item.kind is Kind.DEFORMABLE and bool(item.parts and item.parts[0].mesh)


def is_rigid(item: SceneObject) -> bool:
    return bool(item.parts) and not (is_strand(item) or is_cloth(item))


def outline(item: SceneObject) -> object:
    """The properties of an object that go into a MirrorModel. If they change, the model is rebuilt."""
    if item.kind is Kind.VISUAL and is_strand(item) and not item.instances:
        return item.parts[0].appearance
    if many := item.instances:
        sizes = many.rows[:, 1] if is_strand(item) else many.rows[:, :4]
        return many.shape, many.colors.tobytes(), sizes.tobytes()
    if item.kind is Kind.DEFORMABLE and item.parts and (mesh := item.parts[0].mesh):
        return item.parts[0].appearance, len(mesh.vertices), mesh.triangles.tobytes()
    return item.parts, len(item.sensors), item.kind


def link_of(item: SceneObject, part: Part) -> int:
    return max(part.body, 0) if item.kind is Kind.ARTICULATED else 0


def lead_part(item: SceneObject) -> int:
    """The index of the part that the object's root moves with."""
    return min(range(len(item.parts)), key=lambda index: link_of(item, item.parts[index]))


def strand_rows(item: SceneObject, frame: Frame) -> Any:
    """One row for each segment of a rope or line, in the layout of `Instances.rows`."""
    if item.instances:
        return item.instances.rows
    return np.hstack(([0.0], item.parts[0].size[:3], frame.poses_of(item)[0]))[None]


def strand_ends(rows: Any) -> Any:
    """The start point and the end point of each segment, alternating."""
    poses = _sanitized(rows[:, 4:])
    half = quaternions.rotate(poses[:, 3:], rows[:, 3:4].astype(float) * (0, 0, 0.5))
    return np.stack((poses[:, :3] - half, poses[:, :3] + half), axis=1).reshape(-1, 3)


def cloth_points(item: SceneObject) -> Any:
    mesh = item.parts[0].mesh
    assert mesh
    return mesh.vertices


def _sanitized(rows: Any) -> Any:
    """The poses with their positions clipped and their quaternions normalised."""
    poses = np.array(rows, np.float64).reshape(-1, 7)
    np.clip(poses[:, :3], -MAX_COORDINATE, MAX_COORDINATE, out=poses[:, :3])
    turns = poses[:, 3:]
    turns[~turns.any(axis=1), 0] = 1.0
    turns /= np.sqrt(np.einsum("ij,ij->i", turns, turns))[:, None]
    return poses


class MirrorModel:
    """A rigid object is a mocap body `NAME/link_0`, with its body i as the free child `link_i`.

    Bodies are thus numbered as on the server. The protocol has no body frames, so a link uses the
    frame of its first part, unless `anchors` gives the root's pose in that frame. Sensor k is the
    mocap body `NAME/sensor_k`. A cloth becomes a flex, and a strand (a rope or line) becomes tendons;
    lidars see neither.
    `names` and `anchors` are keyed by tag, and objects without a name are left out. Raises ValueError
    if MuJoCo refuses the model.
    """

    def __init__(
        self, frame: Frame, names: Mapping[int, str], anchors: Mapping[int, Pose], assets: Assets
    ) -> None:
        self.roots: dict[int, int] = {}
        self.spec = blank_scene()
        self._geoms = GeomBuilder(self.spec, assets)
        self._bodies = self._mocaps = 0
        self._rooted: list[tuple[int, int]] = []  # Mocap index and row of poses.
        self._linked: list[tuple[int, int]] = []  # The root's mocap index, and the row.
        self._anchored: list[tuple[int, int, Pose]] = []
        self._loose: list[tuple[int, int]] = []  # Index of the object, and its first mocap.
        for index, item in enumerate(frame.objects):
            if name := names.get(item.tag):
                if is_rigid(item):
                    self._add_rigid(item, name, frame, anchors.get(item.tag))
                if item.sensors or not is_rigid(item):
                    self._loose.append((index, self._mocaps))
                    self._add_loose(item, name, frame)
        self.state = State(self.spec.compile(), NANOSECOND)
        self._root_rows = np.array(self._rooted, np.intp).reshape(-1, 2).T
        self._link_rows = np.array(self._linked, np.intp).reshape(-1, 2).T
        del self._geoms

    def _add_body(self, parent: Any = None, **keys: Any) -> Any:
        self._bodies += 1
        if self._bodies > MAX_BODIES:
            raise ProtocolError(f"a scene of over {MAX_BODIES} bodies cannot be mirrored")
        self._mocaps += parent is None
        return (parent or self.spec.worldbody).add_body(
            mocap=parent is None,
            mass=1,
            inertia=(1, 1, 1),
            ipos=(0, 0, 0),
            explicitinertial=True,
            **keys,
        )

    def _add_rigid(self, item: SceneObject, name: str, frame: Frame, anchor: Pose | None) -> None:
        first, mocap = frame.first_rows[item.tag], self._mocaps
        poses = list(map(as_pose, _sanitized(frame.poses_of(item))))
        links: dict[int, list[int]] = {}
        for index, part in enumerate(item.parts):
            links.setdefault(link_of(item, part), []).append(index)
        lead = lead_part(item)
        self.roots[item.tag] = self._bodies + 1
        root = self._add_body(name=f"{name}/link_0")
        self._rooted.append((mocap, first + lead))
        if anchor:
            self._anchored.append((mocap, first + lead, anchor))
        for number in range(max(links) + 1):
            body = self._add_body(root, name=f"{name}/link_{number}") if number else root
            if own := links.get(number):
                origin = poses[own[0]]
                if number:
                    for axis in _AXES:
                        body.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
                    body.add_joint(type=mujoco.mjtJoint.mjJNT_BALL)
                    self._linked.append((mocap, first + own[0]))
                elif anchor:
                    origin @= anchor
                for index in own:
                    self._geoms.add(body, item.parts[index], poses[index], origin)

    def _add_loose(self, item: SceneObject, name: str, frame: Frame) -> None:
        many = item.instances
        if is_strand(item):
            rows = strand_rows(item, frame)
            color = many.colors[0] if many else as_color(item.parts[0].appearance)
            self._add_strand(name, strand_ends(rows), rows[:, 1], np.clip(color, 0, 1))
        elif is_cloth(item):
            self._add_cloth(name, item.parts[0], cloth_points(item))
        elif many:
            for row in many.rows.astype(float):
                color = np.clip(many.colors[0] * (1 - row[0]) + many.colors[1] * row[0], 0, 1)
                part = Part(many.shape, many.mask, 0, "", (row[1], row[2], row[3], 0.0))
                self._geoms.add(self._add_body(), part, Pose(), Pose(), color)
        else:
            for index in range(len(item.sensors)):
                self._add_body(name=f"{name}/sensor_{index}")

    def _add_points(self, name: str, points: Iterable[Any]) -> list[Any]:
        return [
            self._add_body(name=f"{name}/point_{index}", pos=_clipped(point))
            for index, point in enumerate(points)
        ]

    def _add_strand(self, name: str, ends: Any, widths: Sequence[float], color: Any) -> None:
        sites = [body.add_site(name=body.name, group=5) for body in self._add_points(name, ends)]
        for index, width in enumerate(widths):
            tendon = self.spec.add_tendon(width=np.clip(width / 2, 1e-4, 1e3), rgba=color)
            for site in sites[2 * index : 2 * index + 2]:
                tendon.wrap_site(site.name)

    def _add_cloth(self, name: str, part: Part, points: Any) -> None:
        assert part.mesh
        bodies = self._add_points(name, points)
        corners = part.mesh.triangles
        if len(corners := corners[(corners != np.roll(corners, 1, axis=1)).all(axis=1)]):
            self.spec.add_flex(
                name=name,
                dim=2,
                radius=0.001,
                edgedamping=1.0,  # MuJoCo warns of a flex with no forces at all.
                contype=0,
                conaffinity=0,
                rgba=as_color(part.appearance),
                vertbody=[body.name for body in bodies],
                elem=corners.ravel().tolist(),
            )

    def pose(self, frame: Frame) -> None:
        """Copy the poses and the time of a frame whose objects have the same `outline`."""
        state, poses = self.state, _sanitized(frame.poses)
        data = state.data
        places = np.zeros((state.model.nmocap, 7))
        places[:, 3] = 1.0
        mocaps, rows = self._root_rows
        places[mocaps] = poses[rows]
        for mocap, row, anchor in self._anchored:
            places[mocap, :3], places[mocap, 3:] = as_pose(poses[row]) @ anchor
        mocaps, rows = self._link_rows
        if len(rows):
            data.qpos[:] = quaternions.relative(poses[rows], places[mocaps]).ravel()
        for index, first in self._loose:
            loose = _loose_rows(frame.objects[index], frame)
            places[first : first + len(loose), : loose.shape[1]] = loose
        data.mocap_pos[:], data.mocap_quat[:] = places[:, :3], places[:, 3:]
        data.time = min(max(frame.time or 0.0, 0.0), _LATEST)
        state.step = round(data.time * 1e9)
        state.changed()


def _clipped(points: Any) -> Any:
    return np.clip(points, -MAX_COORDINATE, MAX_COORDINATE)


def _loose_rows(item: SceneObject, frame: Frame) -> Any:
    """The points or poses of the bodies that `_add_loose` made for an object."""
    if is_strand(item):
        return _clipped(strand_ends(strand_rows(item, frame)))
    if is_cloth(item):
        return _clipped(cloth_points(item))
    if item.instances:
        return _sanitized(item.instances.rows[:, 4:])
    return _sanitized([sensor.pose.position + sensor.pose.orientation for sensor in item.sensors])
