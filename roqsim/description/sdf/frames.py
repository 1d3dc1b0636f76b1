"""SDFormat's pose semantics: named frames, `relative_to`, and the link that a frame moves with."""

from typing import NamedTuple

from roqsim.description.sdf.files import Files
from roqsim.description.sdf.models import Model
from roqsim.description.tags import Tag, pose_value
from roqsim.errors import suggest
from roqsim.errors.refusals import ModelError
from roqsim.geometry import Pose

OWN_FRAME = "__model__"


class Frame(NamedTuple):
    """A <link>, <joint> or <frame> of `model`. With no tag, it is the frame of the model itself."""

    model: Model
    tag: Tag | None = None

    @property
    def kind(self) -> str:
        return self.tag.element.tag if self.tag else self.model.kind


class Frames:
    """Poses are in the frame of the tree's top, which is the world or a lone model."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._names: dict[Model, dict[str, Frame]] = {}
        self._in_model: dict[Frame, Pose] = {}
        self._in_top: dict[Model, Pose] = {}

    def names(self, model: Model) -> dict[str, Frame]:
        """Before version 1.7, a joint could have the name of a link. The link then wins."""
        if model not in self._names:
            names = {"world" if model.kind == "world" else OWN_FRAME: Frame(model)}
            for tag in model.tag.all("link", "frame", "joint"):
                tag.note()
                with self._files.at(tag):
                    if not tag.name:
                        raise ModelError(f"a <{tag.element.tag}> has no name")
                    other = names.setdefault(tag.name, Frame(model, tag))
                    if other.tag is not tag and other.kind == tag.element.tag:
                        raise ModelError(
                            f"two {other.kind}s of {model.name} are named {tag.name!r}"
                        )
            for child in model.children:
                names = (self.names(child) if child.merged else {child.name: Frame(child)}) | names
            self._names[model] = names
        return self._names[model]

    def find(self, model: Model, name: str) -> Frame:
        """A frame by a name such as `arm::wrist`, as it is written within `model`."""
        scope, rest = model, name
        while rest not in (names := self.names(scope)):
            first, _, inner = rest.partition("::")
            # An old file may give a joint the name of the model that it attaches.
            nested = next((child for child in scope.members() if child.name == first), None)
            if not (inner and nested):
                raise ModelError(f"{model.name} has no frame {name!r}{suggest(rest, names)}")
            scope, rest = nested, inner
        return names[rest]

    def pose(self, frame: Frame) -> Pose:
        own = self._model_pose(frame.model)
        return own @ self._resolve(frame) if frame.tag else own

    def placed(self, model: Model, tag: Tag, default: Frame) -> Pose:
        """The pose of something that is no frame itself, such as a <collision> or a <sensor>."""
        pose, reference = self._stated(tag.first("pose"))
        with self._files.at(tag.first("pose") or tag):
            return self.pose(self.find(model, reference) if reference else default) @ pose

    def link(self, frame: Frame) -> Frame | None:
        """The link that a frame moves with, or None if it is fixed to the world or has no link."""
        seen = set()
        while frame.kind != "link":
            with self._files.at(frame.tag or frame.model.place):
                if frame in seen:
                    raise ModelError("frames are attached to each other in a cycle")
                seen.add(frame)
                if not frame.tag:
                    return self._canonical_link(frame.model)
                name = _attachment(frame.tag)
                if name == "world" and name not in self.names(frame.model):
                    return None
                frame = self.find(frame.model, name) if name else Frame(frame.model)
        return frame

    def _canonical_link(self, model: Model) -> Frame | None:
        if model.kind == "world":
            return None
        if name := model.tag.attribute("canonical_link"):
            if (chosen := self.find(model, name)).kind != "link":
                raise ModelError(f"the canonical link {name!r} is not a link")
            return chosen
        own = (frame for frame in self.names(model).values() if frame.kind == "link")
        nested = filter(None, map(self._canonical_link, model.children))
        first = next((frame for frame in own if frame.model is model), None)
        return first or next(nested, None)

    def _model_pose(self, model: Model) -> Pose:
        if model not in self._in_top:
            parent = model.parent
            pose = self._model_pose(parent) @ self._resolve(Frame(model)) if parent else Pose()
            self._in_top[model] = pose
        return self._in_top[model]

    def _resolve(self, frame: Frame) -> Pose:
        """The pose of a frame in its own model, or that of a model in its parent."""
        pending, waiting = [frame], {frame}
        while pending:  # A chain of frames can be longer than Python's stack.
            if (current := pending[-1]) in self._in_model:
                waiting.remove(pending.pop())
                continue
            tag, pose, path = self._definition(current)
            if unknown := next((step for step in path if step not in self._in_model), None):
                if unknown in waiting:
                    with self._files.at(tag):
                        raise ModelError("poses are relative to each other in a cycle")
                pending.append(unknown)
                waiting.add(unknown)
                continue
            for step in path:
                pose = self._in_model[step] @ pose
            self._in_model[current] = pose
        return self._in_model[frame]

    def _definition(self, frame: Frame) -> tuple[Tag, Pose, list[Frame]]:
        """A frame's tag, its stated pose, and the frames that lead from there to its scope."""
        model = frame.model
        if frame.tag:
            scope, tag = model, frame.tag
            pose, reference = self._stated(tag.first("pose"))
            reference = reference or (_attachment(tag) if frame.kind != "link" else "")
        else:
            assert model.parent
            scope, tag = model.parent, model.include if model.include.first("pose") else model.tag
            model.tag.first("pose").note_all()
            pose, reference = self._stated(tag.first("pose"))
            pose @= Pose().relative_to(self._placement(model))
        with self._files.at(tag.first("pose") or tag or model.place):
            return tag, pose, self._path(self.find(scope, reference), scope) if reference else []

    def _placement(self, model: Model) -> Pose:
        """The frame within a model that its pose places, which is usually its own."""
        name = model.include.text("placement_frame") or model.tag.attribute("placement_frame")
        pose = Pose()
        with self._files.at(model.place):
            for step in self._path(self.find(model, name), model) if name else ():
                pose = self._resolve(step) @ pose
        return pose

    @staticmethod
    def _path(frame: Frame, scope: Model) -> list[Frame]:
        path, model = [frame] if frame.tag else [], frame.model
        while model is not scope and model.parent:
            path.append(Frame(model))
            model = model.parent
        return path

    def _stated(self, pose: Tag) -> tuple[Pose, str]:
        if not pose:
            return Pose(), ""
        with self._files.at(pose):
            return pose_value(pose), pose.attribute("relative_to") or pose.attribute("frame")


def _attachment(tag: Tag) -> str:
    return tag.text("child") if tag.element.tag == "joint" else tag.attribute("attached_to")
