"""A remote world as a local MuJoCo scene, on which cameras, lidars and renderers work."""

import functools
import logging
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Self

import mujoco
import numpy as np

from roqsim.components.sensors.camera import OPTICAL_IN_BODY
from roqsim.core.names import Names
from roqsim.errors import NotFoundError
from roqsim.geometry import MAX_COORDINATE, Pose
from roqsim.optics.imaging import FAR_PLANE_MARGIN, Channel, Exposure, Lens, Picture, View
from roqsim.physics import state as states
from roqsim.physics.snapshot import Snapshot
from roqsim.render.worker import RenderWorker
from roqsim.stream.errors import ProtocolError
from roqsim.stream.mirror.geoms import UNSEEN, Assets
from roqsim.stream.mirror.mirror_model import MirrorModel, is_rigid, lead_part, outline
from roqsim.stream.protocol.frame import Frame, Optics, SceneObject, Sensor, SensorKind, as_pose
from roqsim.stream.requests import SensorImage

# A depth camera renders from this many metres, so objects below its range still hide others.
_NEAREST_DRAWN = 0.02

_log = logging.getLogger("roqsim")


class Mirror:
    """A local model of the frames that one thread gives it. Its snapshots may go to any thread.

    Mesh files that a server names are looked up in `resource_dirs` and installed packages. `tags`
    maps each object's name, made unique and free of `/`, to its tag. `generation` counts the models
    built, and `episode` counts how often time went back.
    """

    def __init__(self, resource_dirs: Sequence[str | os.PathLike[str]] = ()) -> None:
        self.renderer = RenderWorker()
        self.generation = self.episode = 0
        self._assets = Assets([Path(folder).absolute() for folder in resource_dirs])
        self._anchors: dict[int, Pose] = {}
        self._stale = True
        self._names: dict[int, str] = {}
        self.frame = Frame(0)
        self._build(self.frame)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.renderer.close()

    @property
    def state(self) -> states.State:
        """The state, which the next frame overwrites. Its step counts nanoseconds."""
        return self._model.state

    @property
    def spec(self) -> mujoco.MjSpec:
        """The spec that the model was compiled from. Copy it before any edit."""
        return self._model.spec

    @property
    def unresolved(self) -> list[str]:
        """The mesh files that were not found."""
        return self._assets.unresolved

    def snapshot(self) -> Snapshot:
        return Snapshot.take(self.state, self.generation, self.episode, self.tags)

    def update(self, frame: Frame, selected: int = 0) -> None:
        """Pose the model as in `frame`. A frame with no scene changes nothing.

        `selected` is the tag of the object whose detail the frame has; the detail gives the exact
        pose of that object's root. Raises ProtocolError if the scene is too large.
        """
        if frame.time is None:
            return
        if self._learn_root(frame, selected) or not self._fits(frame):
            self._stale = True
            try:
                self._build(frame)
            except MemoryError:
                raise ProtocolError("there is not enough memory to mirror the scene") from None
            self._stale = False
        self.episode += frame.time < (self.frame.time or 0.0)
        self.frame = frame
        self._model.pose(frame)

    def forget(self) -> None:
        """Rebuild at the next frame, because a new connection gives the tags new meanings."""
        self._anchors, self._stale = {}, True

    def _fits(self, frame: Frame) -> bool:
        before = self.frame
        if self._stale or frame.configuration != before.configuration:
            return False
        return len(frame.objects) == len(before.objects) and all(
            a is b or (a.tag, a.name, outline(a)) == (b.tag, b.name, outline(b))
            for a, b in zip(frame.objects, before.objects, strict=True)
        )

    def _learn_root(self, frame: Frame, tag: int) -> bool:
        """Note the root's offset from the detail, and return whether the model must be rebuilt."""
        if tag in self._anchors or not frame.detail or not (root := frame.detail.pose):
            return False
        item = next((item for item in frame.objects if item.tag == tag), None)
        if item is None or not is_rigid(item):
            return False
        anchor = root.relative_to(as_pose(frame.poses_of(item)[lead_part(item)]))
        gap = max(map(abs, anchor.position + anchor.orientation[1:]))
        self._anchors[tag] = anchor if 1e-6 < gap < MAX_COORDINATE else Pose()
        return self._anchors[tag] != Pose()

    def _build(self, frame: Frame) -> None:
        names = _unique_names(frame.objects)
        self._anchors = {tag: pose for tag, pose in self._anchors.items() if tag in names}
        anchors = {tag: pose for tag, pose in self._anchors.items() if pose != Pose()}
        try:
            self._model = MirrorModel(frame, names, anchors, self._assets)
        except ValueError:
            names = {tag: name for tag, name in names.items() if self._compiles(frame, tag, name)}
            self._model = MirrorModel(frame, names, anchors, self._assets)
        self._names = names
        self._places = {item.tag: index for index, item in enumerate(frame.objects)}
        self._carriers: dict[tuple[int, int], int] = {}
        self.tags: Mapping[str, int] = MappingProxyType({n: tag for tag, n in names.items()})
        self.names = Names(self.state.model, dict.fromkeys(self.tags, ""))
        self.generation += 1

    def _compiles(self, frame: Frame, tag: int, name: str) -> bool:
        item = next(item for item in frame.objects if item.tag == tag)
        alone = replace(frame, objects=(item,), poses=frame.poses_of(item))
        try:
            MirrorModel(alone, {tag: name}, {}, self._assets)
        except ValueError as error:
            if self._names.get(tag) == name or tag not in self._places:
                _log.warning("%s is not mirrored: %s", name, str(error).splitlines()[0])
            return False
        return True

    @property
    def entities(self) -> list[str]:
        """The names of the rigid objects."""
        return [self._names[tag] for tag in self._model.roots]

    def find(self, name: str) -> SceneObject:
        """The object as the last frame has it. Raises NotFoundError."""
        if name not in self.tags:
            raise NotFoundError("object", name, self.tags)
        return self.frame.objects[self._places[self.tags[name]]]

    def root(self, name: str) -> int:
        """The id of a rigid object's first body. Raises NotFoundError."""
        if (body := self._model.roots.get(self.tags.get(name, 0))) is None:
            raise NotFoundError("entity", name, self.entities)
        return body

    def carrier(self, tag: int, index: int) -> int:
        """The id of the body nearest to a sensor. The protocol does not say which body carries it."""
        if (tag, index) not in self._carriers:
            state, root = self.state, self._model.roots.get(tag, 0)
            state.update_poses()
            model, data = state.model, state.data
            own = (model.body_rootid[model.geom_bodyid] == root) & (model.geom_group != UNSEEN)
            eye = self.frame.objects[self._places[tag]].sensors[index].pose.position
            axes, boxes = data.geom_xmat[own].reshape(-1, 3, 3), model.geom_aabb[own]
            local = np.einsum("nij,ni->nj", axes, eye - data.geom_xpos[own]) - boxes[:, :3]
            gaps = np.linalg.norm(np.maximum(np.abs(local) - boxes[:, 3:], 0), axis=1)
            bodies = model.geom_bodyid[own]
            self._carriers[tag, index] = int(bodies[gaps.argmin()]) if len(gaps) else root
        return self._carriers[tag, index]

    def view(self, tag: int, index: int) -> View:
        """The view of an object's camera in the last frame."""
        sensor = self.frame.objects[self._places[tag]].sensors[index]
        assert isinstance(sensor.spec, Optics)
        body = self.carrier(tag, index)
        pose = as_pose(np.clip(np.hstack(sensor.pose), -MAX_COORDINATE, MAX_COORDINATE))
        offset = pose.relative_to(self.state.body_pose(body)) @ OPTICAL_IN_BODY
        return View(states.Frame(body, offset), _lens(sensor.spec, sensor.kind))

    def photograph(self, frame: Frame) -> list[SensorImage]:
        """Update to `frame` and render its due cameras. Pass this as a Client's `photographer`."""
        self.update(frame)
        snapshot, images = self.snapshot(), []

        def deliver(tag: int, sensor: Sensor, picture: Picture) -> None:
            assert isinstance(sensor.spec, Optics)
            name = sensor.name
            if picture.color.size:
                opaque = np.full(picture.color.shape[:2], 255, np.uint8)
                images.append(SensorImage(tag, name, np.dstack((picture.color[..., ::-1], opaque))))
            else:
                picture.depth[picture.depth > min(sensor.spec.far, MAX_COORDINATE)] = np.inf
                images.append(SensorImage(tag, name, picture.depth))

        for item, index in frame.due_cameras:
            sensor = item.sensors[index]
            channel = Channel.COLOR if sensor.kind is SensorKind.RGB else Channel.DEPTH
            done = functools.partial(deliver, item.tag, sensor)
            exposure = Exposure(snapshot, self.view(item.tag, index), channel, done)
            self.renderer.request((item.tag, index), exposure)
        self.renderer.wait()
        return images


def _lens(optics: Optics, kind: SensorKind) -> Lens:
    width, height, near, far, angle = optics[:5]
    if kind is SensorKind.DEPTH:
        near = min(near, _NEAREST_DRAWN)
    near = min(max(near, 1e-4), 1e3)
    focal = 0.5 * width / math.tan(min(max(angle, 1e-3), math.pi - 1e-3) / 2)
    centre = (width - 1) / 2, (height - 1) / 2
    far = FAR_PLANE_MARGIN * min(max(far, near), MAX_COORDINATE)
    return Lens(width, height, focal, focal, *centre, near, far)


def _unique_names(objects: Sequence[SceneObject]) -> dict[int, str]:
    tags: dict[str, int] = {}
    for item in objects:
        name = "".join(filter(str.isprintable, item.name[:200])).replace("/", "_") or "object"
        while name in tags:
            name += f"_{item.tag}"
        tags[name] = item.tag
    return {tag: name for name, tag in tags.items()}
