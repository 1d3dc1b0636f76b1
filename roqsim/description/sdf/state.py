"""A world's <state>: where Gazebo had its models when it saved the file."""

import math

import numpy as np

from roqsim.description.model import Joint
from roqsim.description.sdf.files import Files
from roqsim.description.sdf.frames import Frame
from roqsim.description.sdf.models import Model
from roqsim.description.tags import Tag, pose_value
from roqsim.errors.refusals import ModelError
from roqsim.geometry import Pose, Vec3, vec3


class State:
    """Its poses are in the world. Its times and its velocities are not used."""

    def __init__(self, top: Model, files: Files) -> None:
        self._files = files
        self._tags: dict[Model, Tag] = {}
        tag = top.tag.first("state")
        self.deleted = {name.value for name in tag.all("deletions/name")}
        self._light_poses = {t.name: t for t in tag.all("light", "light_state") if t.first("pose")}
        self._match(top, tag)
        for part in tag.children():
            if part.element.tag != "insertions":
                part.note_all()

    def _match(self, model: Model, tag: Tag) -> None:
        self._tags[model] = tag
        saved = {child.name: child for child in tag.all("model", "model_state")}
        for child in model.members():
            if child.name in saved:
                self._match(child, saved.pop(child.name))

    def pose(self, frame: Frame) -> Pose | None:
        """Of a model or of a link, if the state has it."""
        return self._pose(self._find(frame, "link") if frame.tag else self._tags.get(frame.model))

    def light_pose(self, name: str) -> Pose | None:
        return self._pose(self._light_poses.get(name))

    def _pose(self, tag: Tag | None) -> Pose | None:
        if not (tag and (pose := tag.first("pose"))):
            return None
        with self._files.at(pose):
            return pose_value(pose)

    def _find(self, frame: Frame, kind: str) -> Tag | None:
        """Gazebo Classic lists an included model's links under its parent, as `model::link`."""
        assert frame.tag
        model: Model | None = frame.model
        name = frame.tag.name
        while model:
            for tag in self._tags.get(model, Tag()).all(kind, f"{kind}_state"):
                if tag.name == name:
                    return tag
            name, model = f"{model.name}::{name}", model.parent
        return None

    def scale(self, model: Model | None) -> Vec3:
        """Gazebo Classic saves a resized model with its first geometry, and the factors here."""
        while model and model not in self._tags:
            model = model.parent
        if not (model and (tag := self._tags[model]).first("scale")):
            return 1.0, 1.0, 1.0
        with self._files.at(tag):
            factors = tag.vector(3, "scale") or (1.0, 1.0, 1.0)
            if not 0 < min(factors) <= max(factors) <= 1e4:
                raise ModelError("the <scale> of a model's state must be above 0 and up to 10000")
        return vec3(factors)

    def position(self, frame: Frame, joint: Joint, ends: tuple[Pose, Pose] | None) -> float | None:
        """Where a joint is, as stated or as the saved poses of its two links imply."""
        if tag := self._find(frame, "joint"):
            with self._files.at(tag):
                return tag.optional("angle", "axis_state/position")
        if not (ends and joint.scalar):
            return None
        (x, y, z), (w, *vector) = ends[1].relative_to(ends[0] @ joint.pose)
        if joint.kind == "prismatic":
            return float(np.dot((x, y, z), joint.axis))
        return math.remainder(2 * math.atan2(np.dot(vector, joint.axis), w), math.tau)
