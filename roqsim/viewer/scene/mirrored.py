"""The ObjectList and SceneView of a server's scene, made from its mirror."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import mujoco
import numpy as np

from roqsim import geometry
from roqsim.core.commands import Body
from roqsim.geometry import Pose, Twist, vec3
from roqsim.optics.imaging import VISIBLE_GROUPS, View
from roqsim.physics.snapshot import Snapshot
from roqsim.physics.state import State
from roqsim.stream.mirror.mirror import Mirror
from roqsim.stream.protocol import frame as wire
from roqsim.viewer.scene import charts
from roqsim.viewer.scene.objects import (
    Contacts,
    Item,
    Joint,
    JointKind,
    ObjectList,
    Points,
    SceneView,
    Sensor,
    placed,
)

_JOINTS: dict[wire.JointKind, tuple[JointKind, int, int]] = {
    wire.JointKind.FLOATING: ("free", 7, 6),
    wire.JointKind.SPHERICAL: ("ball", 4, 3),
    wire.JointKind.PRISMATIC: ("slide", 1, 1),
    wire.JointKind.REVOLUTE: ("hinge", 1, 1),
}
_FIXED = (wire.Kind.GROUND, wire.Kind.HEIGHT_MAP, wire.Kind.VISUAL)
# The most beams that are cast to show a lidar, horizontally and vertically.
_MOST_BEAMS = 360, 16


class MirrorCopy(NamedTuple):
    """What a MirroredView needs from the mirror, in a form that may go to another thread.

    `mounts` maps a tag and a sensor's name to the body that carries the sensor, and a camera's view.
    """

    objects: ObjectList
    frame: wire.Frame
    snapshot: Snapshot
    selected: str
    mounts: dict[tuple[int, str], tuple[int, View | None]]
    charts: tuple[wire.Chart, ...]


class MirrorCopier:
    """Use this on the mirror's thread only."""

    def __init__(self, mirror: Mirror, world: str) -> None:
        self._mirror, self._world = mirror, world
        self._generation = -1
        self.charts: tuple[wire.Chart, ...] = ()

    def note_charts(self, sent: tuple[wire.Chart, ...]) -> None:
        """Call this for every frame, also for one that is not shown."""
        self.charts = charts.updated(self.charts, sent)

    def copy(self, snapshot: Snapshot, selected: str = "") -> MirrorCopy:
        mirror = self._mirror
        if mirror.generation != self._generation:
            self._generation = mirror.generation
            files = {p.mesh.file for o in mirror.frame.objects for p in o.parts if p.mesh}
            missing = set(mirror.unresolved)
            assets = {file: file not in missing for file in sorted(files - {""})}
            self._objects = ObjectList(self._world, mirror.spec, list(self._items()), assets=assets)
        mounts = {}
        for item in self._objects.items:
            for index, sensor in enumerate(mirror.find(item.name).sensors if item.sensors else ()):
                is_camera = isinstance(sensor.spec, wire.Optics)
                view = mirror.view(item.tag, index) if is_camera else None
                mounts[item.tag, sensor.name] = mirror.carrier(item.tag, index), view
        return MirrorCopy(self._objects, mirror.frame, snapshot, selected, mounts, self.charts)

    def _items(self) -> Iterator[Item]:
        mirror, model = self._mirror, self._mirror.state.model
        geom_roots, sizes = model.body_rootid[model.geom_bodyid], np.bincount(model.body_rootid)
        for index, name in enumerate(mirror.entities):
            thing, root = mirror.find(name), mirror.root(name)
            geoms = np.flatnonzero(geom_roots == root)
            yield Item(
                index,
                thing.tag,
                name,
                thing.kind.name.lower().replace("_", " "),
                root,
                geoms,
                tuple(Body(name, number) for number in range(sizes[root])),
                movable=thing.kind not in _FIXED,
                articulated=thing.kind is wire.Kind.ARTICULATED,
                removable=thing.kind is not wire.Kind.VISUAL,
                collision_only=not VISIBLE_GROUPS[model.geom_group[geoms]].any(),
                sensors=tuple(filter(None, map(_sensor, thing.sensors))),
            )


def _sensor(sensor: wire.Sensor) -> Sensor | None:
    spec = sensor.spec
    if isinstance(spec, wire.Optics):
        facts = (
            ("Image", f"{spec.width} x {spec.height}"),
            ("Range", f"{spec.near:g} to {spec.far:g} m"),
            ("Drawn by", "this viewer, for the server" if sensor.manual else "the server"),
        )
        depth = sensor.kind is wire.SensorKind.DEPTH
        reach = max(spec.near, 1e-3), max(spec.far, 2 * spec.near, 2e-3)
        return Sensor(sensor.name, "depth" if depth else "color", facts, reach, picture=True)
    if isinstance(spec, wire.Sweep):
        beams = "Beams", f"{spec.yaw_samples} x {spec.pitch_samples}"
        span = "Range", f"{spec.range_min:g} to {spec.range_max:g} m"
        return Sensor(sensor.name, "lidar", (beams, span), hits=True)
    return Sensor(sensor.name, "imu") if sensor.kind is wire.SensorKind.IMU else None


class MirroredView(SceneView):
    """A server sends only the selected object's velocity. The others are estimated from `before`."""

    def __init__(self, copy: MirrorCopy, before: "MirroredView | None") -> None:
        state: State = copy.snapshot.restore(before.state if before else None)
        super().__init__(copy.objects, copy.frame.time or 0.0, state)
        self._copy = copy
        self.point_clouds, self.charts = copy.frame.point_clouds, copy.charts
        state.update_poses()
        self._places = np.hstack((state.data.xpos, state.data.xquat))
        self._earlier: tuple[float, Points] | None = None
        if before and before.objects is self.objects and before.sim_time <= self.sim_time:
            moved = before.sim_time < self.sim_time
            self._earlier = (before.sim_time, before._places) if moved else before._earlier

    def _detail(self, item: Item) -> wire.Detail | None:
        return self._copy.frame.detail if item.name == self._copy.selected else None

    def pose(self, item: Item) -> Pose:
        return self.state.body_pose(item.root)

    def twist(self, item: Item) -> Twist:
        if detail := self._detail(item):
            return detail.twist
        if not self._earlier:
            return Twist()
        seconds = self.sim_time - self._earlier[0]
        then, now, spin = self._earlier[1][item.root], self._places[item.root], np.empty(3)
        mujoco.mju_subQuat(spin, now[3:], then[3:])
        angular = geometry.rotate(self.pose(item).orientation, vec3(spin / seconds))
        return Twist(vec3((now[:3] - then[:3]) / seconds), angular)

    def knows_twist(self, item: Item) -> bool:
        return bool(self._detail(item) or self._earlier)

    def joints(self, item: Item) -> list[Joint]:
        if not (detail := self._detail(item)):
            return []
        joints, positions, velocities = [], detail.coordinates, detail.velocities
        for joint in detail.joints:
            kind, count, rates = _JOINTS.get(joint.kind, (None, 0, 0))
            if kind and len(positions) >= count and len(velocities) >= rates:
                joints.append(Joint(joint.name, kind, positions[:count], velocities[:rates]))
                positions, velocities = positions[count:], velocities[rates:]
        return joints

    def centres_of_mass(self) -> Points:
        detail = self._copy.frame.detail
        centre = detail.centre_of_mass if detail else None
        return np.array(centre or ()).reshape(-1, 3)

    def contacts(self) -> Contacts:
        frame = self._copy.frame
        index = {item.tag: item.index for item in self.objects.items}
        items = np.full((len(frame.contacts), 2), -1, np.intp)
        if len(frame.contact_tags) == len(items):
            items.flat[:] = [index.get(tag, -1) for tag in frame.contact_tags.ravel().tolist()]
        loads = frame.contacts.astype(float)
        return Contacts(loads[:, :3], loads[:, 3:], items)

    def _streamed(self, item: Item, sensor: Sensor) -> wire.Sensor:
        thing = next(thing for thing in self._copy.frame.objects if thing.tag == item.tag)
        return next(streamed for streamed in thing.sensors if streamed.name == sensor.name)

    def sensor_pose(self, item: Item, sensor: Sensor) -> Pose:
        return wire.as_pose(np.hstack(self._streamed(item, sensor).pose))

    def camera(self, item: Item, sensor: Sensor) -> View:
        view = self._copy.mounts[item.tag, sensor.name][1]
        assert view
        return view

    def hits(self, item: Item, sensor: Sensor) -> Points:
        """The protocol sends no ranges or field of view, so the beams are cast here, all around."""
        sweep, pose = self._streamed(item, sensor).spec, self.sensor_pose(item, sensor)
        assert isinstance(sweep, wire.Sweep)
        columns, rows = np.clip((sweep.yaw_samples, sweep.pitch_samples), 1, _MOST_BEAMS)
        yaw, pitch = np.meshgrid(
            np.linspace(0, math.tau, columns, endpoint=False),
            np.linspace(sweep.pitch_min, sweep.pitch_max, rows),
        )
        local = np.stack(
            (np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)), -1
        )
        rays = placed(Pose(orientation=pose.orientation), local.reshape(-1, 3))
        geoms, ranges = np.empty(len(rays), np.int32), np.empty(len(rays))
        mujoco.mj_multiRay(
            self.state.model, self.state.data, np.array(pose.position), rays.ravel(), VISIBLE_GROUPS,
            True, self._copy.mounts[item.tag, sensor.name][0], geoms, ranges, None, len(rays),
            sweep.range_max,
        )  # fmt: skip
        hit = (ranges >= max(sweep.range_min, 0)) & (ranges <= sweep.range_max)
        return np.asarray(pose.position + rays[hit] * ranges[hit, None])

    def readings(self, item: Item, sensor: Sensor) -> dict[str, Any]:
        """The protocol has values only for an IMU."""
        vectors = "linear_acceleration", "angular_velocity"
        names = (f"{name}.{axis}" for name in vectors for axis in "xyz")
        return dict(zip(names, self._streamed(item, sensor).reading, strict=False))
