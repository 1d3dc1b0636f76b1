"""A rebuilt scene as the viewer's objects and views.

A live run is sent in the same form in which a recording is stored, so both end up here. Built-in
sensors are computed in the viewer's process.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from pydantic import ValidationError

from roqsim.core import ground_truth
from roqsim.core.assembly import Part
from roqsim.core.commands import Body
from roqsim.core.endpoints import Output
from roqsim.errors import InputError
from roqsim.geometry import Pose, Twist, Vec3, quat, vec3
from roqsim.messages.declaration import columns, message_type, result_of
from roqsim.optics.imaging import VISIBLE_GROUPS, View
from roqsim.physics.state import Frame, State
from roqsim.recording.read.rebuild import RebuiltScene
from roqsim.render.views import tracked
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
from roqsim.world.config.settings import ViewSettings

# By mjtJoint: the name, and how many positions and velocities it has.
_JOINTS: tuple[tuple[JointKind, int, int], ...] = (
    ("free", 7, 6),
    ("ball", 4, 3),
    ("slide", 1, 1),
    ("hinge", 1, 1),
)
_SCENE_TAG = 1


class SceneIndex:
    """`drives` has the `cmd_vel` endpoint of each entity that takes one."""

    def __init__(
        self,
        rebuilt: RebuiltScene,
        drives: Mapping[str, str] | None = None,
        file: Path | None = None,
    ) -> None:
        self.rebuilt = rebuilt
        self.parts = {part.address: part for part in rebuilt.scene.parts}
        items = list(self._items(drives or {}))
        document = rebuilt.document
        self.objects = ObjectList(
            document.world, rebuilt.scene.compose(), items, _view(document.view), file
        )
        self.owners = np.full(rebuilt.model.ngeom + 1, -1, np.intp)  # The last is for a flex.
        for item in items:
            self.owners[item.geoms] = item.index

    def _items(self, drives: Mapping[str, str]) -> Iterator[Item]:
        """Each entity, each top-level body of the scene, and each geom of its world body."""
        scene, model = self.rebuilt.scene, self.rebuilt.model
        entities = {scene.frame(name).body: entity for name, entity in scene.entities.items()}
        roots = np.flatnonzero(model.body_parentid == 0)[1:].tolist()
        geom_roots, joint_roots = (
            model.body_rootid[b] for b in (model.geom_bodyid, model.jnt_bodyid)
        )
        shown = VISIBLE_GROUPS.take(model.geom_group, mode="clip")
        for index, (root, end) in enumerate(zip(roots, [*roots[1:], model.nbody], strict=False)):
            entity, geoms = entities.get(root), np.flatnonzero(geom_roots == root)
            owner, first = (entity.name, root) if entity else ("", 0)
            yield Item(
                index,
                scene.tags.get(owner, _SCENE_TAG),
                owner or model.body(root).name or f"body {root}",
                entity.kind if entity else "body",
                root,
                geoms,
                tuple(Body(owner, body - first) for body in range(root, end)),
                movable=ground_truth.movable(model, root),
                articulated=bool(model.jnt_type[joint_roots == root].any()),
                removable=entity is not None,
                collision_only=bool(len(geoms) and not shown[geoms].any()),
                cmd_vel=drives.get(owner, ""),
                sensors=_sensors(scene.assembly(owner).parts) if entity else (),
            )
        fixed = np.flatnonzero(geom_roots == 0).tolist()
        for index, geom in enumerate(fixed, len(roots)):
            yield Item(
                index,
                _SCENE_TAG,
                model.geom(geom).name or f"geom {geom}",
                "fixture",
                0,
                np.array([geom]),
                (),
                collision_only=not shown[geom],
            )
        if sensors := _sensors(scene.assemblies[0].parts):
            index, nothing = len(roots) + len(fixed), np.empty(0, np.intp)
            yield Item(
                index, _SCENE_TAG, "fixed sensors", "sensors", 0, nothing, (), sensors=sensors
            )


def _view(stated: Mapping[str, Any]) -> dict[str, Any]:
    """A recording's may be damaged, which is no reason not to show it."""
    try:
        return ViewSettings.model_validate(stated, strict=False).model_dump(exclude_defaults=True)
    except ValidationError:
        return {}


def _sensors(parts: list[Part]) -> tuple[Sensor, ...]:
    """Those that are mounted somewhere come first."""
    sensors = []
    for part in (part for part in parts if part.ports):
        info, outputs = part.component.describe(), _outputs(part)
        sensor = Sensor(
            part.address, info.kind, tuple(info.facts.items()), mounted=bool(info.mount)
        )
        if info.optics:
            sensors.append(sensor._replace(kind="color", picture=True))
            if depth := info.optics.depth:
                facts = (*sensor.facts, ("Range", f"{depth.near:g} to {depth.far:g} m"))
                sensors.append(Sensor(part.address, "depth", facts, depth[:2], picture=True))
        elif outputs:
            hits = any(hasattr(output.kind, "hits") for output in outputs)
            sensors.append(sensor._replace(hits=hits and sensor.mounted))
    return tuple(sorted(sensors, key=lambda sensor: not sensor.mounted))


def _outputs(part: Part) -> list[Output]:
    """Transforms, joint states and the robot's description have their own places in the viewer."""
    outputs = (port.endpoint for port in part.ports if isinstance(port.endpoint, Output))
    return [output for output in outputs if output.rate_hz and not message_type(output.kind).shared]


class RebuiltView(SceneView):
    """`recall` gives the sensors the memory that goes with `state`."""

    def __init__(self, scene_index: SceneIndex, state: State, recall: Callable[[], None]) -> None:
        super().__init__(scene_index.objects, state.stamp / 1e9, state)
        self.scene = scene_index.rebuilt.scene
        self._scene_index, self._recall = scene_index, recall
        self._messages: dict[Output, Any] = {}

    def pose(self, item: Item) -> Pose:
        if item.root or not len(item.geoms):
            return self.state.body_pose(item.root)
        model, geom = self.state.model, item.geoms[0]
        return Pose(vec3(model.geom_pos[geom]), quat(model.geom_quat[geom]))

    def twist(self, item: Item) -> Twist:
        return self.state.twist(Frame(item.root))

    def joints(self, item: Item) -> list[Joint]:
        model, data, joints = self.state.model, self.state.data, []
        for index in np.flatnonzero(model.body_rootid[model.jnt_bodyid] == item.root).tolist():
            kind, positions, velocities = _JOINTS[model.jnt_type[index]]
            low, high = model.jnt_range[index].tolist()
            joints.append(
                Joint(
                    model.joint(index).name.removeprefix(f"{item.name}/") or f"joint {index}",
                    kind,
                    tuple(data.qpos[model.jnt_qposadr[index] :][:positions].tolist()),
                    tuple(data.qvel[model.jnt_dofadr[index] :][:velocities].tolist()),
                    (low, high) if model.jnt_limited[index] and positions == 1 else None,
                )
            )
        return joints

    def centres_of_mass(self) -> Points:
        self.state.update_velocities()
        model = self.state.model
        roots = [
            i.root for i in self.objects.items if i.root and model.body_subtreemass[i.root] > 0
        ]
        return np.asarray(self.state.data.subtree_com[roots])

    def contacts(self) -> Contacts:
        return self._contacts

    @functools.cached_property
    def _contacts(self) -> Contacts:
        self.state.update_forces()
        model, data = self.state.model, self.state.data
        active = np.flatnonzero(data.contact.efc_address >= 0)
        local = np.empty((len(active), 6))
        for row, contact in zip(local, active, strict=True):
            mujoco.mj_contactForce(model, data, contact, row)
        forces = np.einsum("ci,cij->cj", local[:, :3], data.contact.frame[active].reshape(-1, 3, 3))
        geoms = data.contact.geom[active].reshape(-1, 2)
        return Contacts(
            data.contact.pos[active].reshape(-1, 3), forces, self._scene_index.owners[geoms]
        )

    def sensor_pose(self, item: Item, sensor: Sensor) -> Pose:
        mount = self._scene_index.parts[sensor.name].component.describe().mount
        return self.state.pose(mount or Frame(item.root))

    def camera(self, item: Item, sensor: Sensor) -> View:
        optics = self._scene_index.parts[sensor.name].component.describe().optics
        assert optics
        return optics.view

    def _read(self, output: Output) -> Any:
        """The output's message, or a text that says why there is none."""
        if output not in self._messages:
            self._recall()
            try:
                self._messages[output] = output.read(self.state)
            except InputError as error:
                self._messages[output] = str(error)
        return self._messages[output]

    def hits(self, item: Item, sensor: Sensor) -> Points:
        outputs = _outputs(self._scene_index.parts[sensor.name])
        message = self._read(next(output for output in outputs if hasattr(output.kind, "hits")))
        points = result_of(message, "hits")
        points = np.reshape(() if points is None else points, (-1, 3))
        return placed(self.sensor_pose(item, sensor), points)

    def readings(self, item: Item, sensor: Sensor) -> dict[str, Any]:
        """A cloud is left out, because casting it for every frame would slow the viewer."""
        outputs = _outputs(self._scene_index.parts[sensor.name])
        found = {}
        for output in outputs:
            if not (message_type(output.kind).large and hasattr(output.kind, "hits")):
                for name, value in columns(self._read(output)).items():
                    full = f"{output.name}.{name}" if len(outputs) > 1 else name
                    found[output.name if name == "value" else full] = value
        return found

    def anchor(self, name: str) -> tuple[Vec3, float] | None:
        try:
            return tracked(self, name)
        except InputError:
            return super().anchor(name)
