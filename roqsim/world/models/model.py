"""A loaded model, in the same form whichever kind of file it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import mujoco

from roqsim.core.catalog import EntityInfo
from roqsim.core.plan import FrameEdge
from roqsim.description.control import Control
from roqsim.description.entries.gz_topics import GzTopic
from roqsim.description.usage import JointMode, Usage
from roqsim.geometry import Pose
from roqsim.world.config.entries import Entry


@dataclass(frozen=True)
class ModelOptions:
    """The keys of a spawn that affect how its model is loaded."""

    xacro_args: Mapping[str, object] = field(default_factory=dict)
    repairs: Mapping[str, bool] = field(default_factory=dict)
    joint_modes: Mapping[str, JointMode] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    managed: bool | None = None  # Whether ros2_control moves it. None leaves that to its file.


@dataclass
class Model:
    """`spec` has one root body and nothing else in its world body.

    The root has a free joint if the model is meant to move, and no joint otherwise. `links` is the TF
    tree, parents first. `urdf` is the model's text, if it is a URDF. An `anchored` model is fixed to
    the world by its file, with its root at z = 0. `notes` are log levels and messages for a spawn to
    log. `repairs` has what each repair changed, and `unread` the parts of the file that have no effect.
    `pose` is where its file puts it, if the format can say so. It has `control` if ros2_control moves it.
    With `foreign`, its components' keys mean what `foreign_keys.py` describes.
    """

    name: str
    spec: mujoco.MjSpec
    links: list[FrameEdge]
    entries: list[Entry] = field(default_factory=list)
    home: dict[str, float] = field(default_factory=dict)
    info: EntityInfo = field(default_factory=EntityInfo)
    urdf: str = ""
    anchored: bool = False
    pose: Pose | None = None
    tuned: dict[str, dict[str, Any]] = field(default_factory=dict)
    repairs: dict[str, tuple[str, ...]] = field(default_factory=dict)
    unread: tuple[str, ...] = ()
    control: Control | None = None
    gz_topics: tuple[GzTopic, ...] = ()
    foreign: bool = False
    notes: list[tuple[int, str]] = field(default_factory=list)

    @property
    def root(self) -> Any:
        return self.spec.worldbody.first_body()

    @property
    def free(self) -> bool:
        return bool(self.root.joints)
