"""Where a sensor sits, and the static transform that says so."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from roqsim import geometry
from roqsim.core.component import ProducerConfig
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import key
from roqsim.core.endpoints import Output
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.geometry import Pose, Quat, Vec3
from roqsim.messages import Transform, Transforms
from roqsim.physics.state import Frame


def _unit(quat: Quat) -> Quat:
    if not any(quat):
        raise ValueError("a quaternion cannot be all zeros")
    return geometry.normalized(quat)


class MountConfig(ProducerConfig):
    body: str | None = key(None, "Link to mount on, in place of `site`.")
    site: str | None = key(None, "Site to mount on. With neither, the entity's root.")
    pos: Vec3 = key(geometry.ZERO, "Offset from that link or site, m.")
    rpy: Vec3 | None = key(None, "Rotation from it: roll, pitch, yaw, rad.")
    quat: Annotated[Quat, AfterValidator(_unit)] | None = key(None, "The same as w, x, y, z.")
    frame_id: str | None = key(None, "TF frame of the messages.", min_length=1)
    emit_static_tf: bool = key(True, "Publish the transform to `frame_id`.")

    @model_validator(mode="after")
    def _one_rotation(self) -> Self:
        if self.rpy and self.quat:
            raise ValueError("give `rpy` or `quat`, not both")
        return self

    @property
    def offset(self) -> Pose:
        return Pose(self.pos, self.quat or geometry.from_rpy(*self.rpy or geometry.ZERO))

    def locate(self, scope: Scope) -> Frame:
        """The mounted frame, with x forward and z up."""
        base = scope.frame(self.body or self.site, prefer_site=not self.body)
        return Frame(base.body, base.offset @ self.offset)


class Mount:
    """A sensor's frame and its name. A name that the model already publishes must be that frame."""

    def __init__(self, scope: Scope, config: MountConfig, frame: Frame, frame_id: str) -> None:
        self.frame = frame
        self.frame_id = frame_id
        self._transform = Transform(scope.frame_id(frame.body), frame_id, frame.offset)
        links = {link.child for link in scope.entity.links} if scope.entity else set()
        published = frame_id in links or frame_id == self._transform.parent
        self._emit = config.emit_static_tf and not published
        if published and not _same(scope.frame(frame_id), frame):
            raise InputError(
                f"the model's frame {frame_id!r} is not where this sensor is; "
                "give the sensor a `frame_id` of its own"
            )

    @classmethod
    def labelled(cls, scope: Scope, config: MountConfig, label: str) -> Self:
        """Where `config` puts it, with the frame `LABEL_link` unless that names another."""
        return cls(scope, config, config.locate(scope), config.frame_id or f"{label}_link")

    def info(self, kind: str, facts: Mapping[str, str]) -> ComponentInfo:
        return ComponentInfo(kind, self.frame, self.frame_id, facts)

    def outputs(self) -> Iterator[Output]:
        if self._emit:
            transforms = [self._transform]
            yield Output(
                "tf_static",
                Transforms,
                "tf_static",
                None,
                lambda s: Transforms(s.stamp, transforms),
            )


def _same(a: Frame, b: Frame) -> bool:
    gap = a.offset.relative_to(b.offset)
    return a.body == b.body and max(map(abs, gap.position + gap.orientation[1:])) < 1e-3
