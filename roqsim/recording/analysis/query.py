"""Reading numbers from a recording: what is selected, and its values at each sample."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from glob import escape
from typing import Any, NamedTuple

import mujoco
import numpy as np

from roqsim.core.endpoints import Output
from roqsim.core.scene import Scene
from roqsim.errors import InputError
from roqsim.geometry import POSE_COLUMNS, Pose, quat, vec3
from roqsim.messages.declaration import columns
from roqsim.physics.state import Frame, State
from roqsim.recording.analysis.forces import actuator_force
from roqsim.recording.analysis.sensors import choose_sensors
from roqsim.recording.read.pieces import Pieces
from roqsim.recording.read.reader import Recording
from roqsim.recording.read.sample import Sample
from roqsim.recording.read.selection import matching, names_in
from roqsim.recording.read.stored_outputs import StoredComponent
from roqsim.recording.write.side_files import pose_values

Values = dict[str, Any]

# Up to so many generations, rebuilding each is as fast as compiling their pieces one by one.
_FEW = 3
# The names of a free and of a ball joint's positions, then of its velocities.
_TURN = ("qw", "qx", "qy", "qz")
_AXES = {
    int(mujoco.mjtJoint.mjJNT_FREE): (("x", "y", "z", *_TURN), ("x", "y", "z", "wx", "wy", "wz")),
    int(mujoco.mjtJoint.mjJNT_BALL): (_TURN, ("wx", "wy", "wz")),
}


@dataclass(frozen=True)
class Selection:
    """Names or globs. `contacts` names entities or bodies. With nothing at all, each entity's root body."""

    body: Sequence[str] = ()
    site: Sequence[str] = ()
    joint: Sequence[str] = ()
    actuator: Sequence[str] = ()
    contacts: Sequence[str] = ()
    sensor: Sequence[str] = ()


class Subject(NamedTuple):
    """`kind` is a field of Selection."""

    kind: str
    name: str


Reading = dict[Subject, Values]


class Query:
    """A selection, resolved against every scene in a span of samples. Raises InputError."""

    def __init__(self, recording: Recording, selection: Selection, indices: range) -> None:
        self.recording, self.indices = recording, indices
        self.subjects: list[Subject] = []
        self._state: State | None = None
        self._columns: dict[tuple[Subject, str], Any] | None = None
        self._pieces, self._separate = Pieces(recording), None
        generations = [sample.generation for sample in recording.generation_starts(indices)]
        only_poses = not (
            selection.joint or selection.actuator or selection.contacts or selection.sensor
        )
        if only_poses and len(generations) > _FEW:
            self._separate = self._pieces.scenes(generations)
        for kind in _READERS:
            self.subjects += (Subject(kind, n) for n in self._names(kind, getattr(selection, kind)))
        if selection.sensor:
            scenes = (sample.rebuilt for sample in recording.generation_starts(indices))
            keys = choose_sensors(selection.sensor, scenes, images=False)
            self.subjects += (Subject("sensor", key) for key in keys)
        if selection.contacts:
            entities = {name for scene in self._scenes() for name in scene.entities}
            whole = [f"{escape(n)}/*" if n in entities else n for n in selection.contacts]
            self._touching = self._names("body", whole)
            self._all_contacts = "*" in selection.contacts
            self.subjects.append(Subject("contacts", "contacts"))
        if not self.subjects:
            self.subjects = [Subject("body", name) for name in self._roots()]

    def _scenes(self) -> Iterable[Scene]:
        return self._separate or (
            sample.rebuilt.scene for sample in self.recording.generation_starts(self.indices)
        )

    def _names(self, kind: str, patterns: Sequence[str]) -> list[str]:
        known: dict[str, list[str]] = {}
        for scene in self._scenes() if patterns else ():
            known |= names_in(scene, kind)
        return matching(kind, patterns, known)

    def _roots(self) -> list[str]:
        """The root bodies of the entities, and of whatever can move in the static scene."""
        roots: dict[str, None] = {}
        for scene in self._scenes():
            model = scene.model
            for name, body in scene.names.all("body").items():
                loose = model.body_jntnum[body] or model.body_mocapid[body] >= 0
                if loose and model.body_rootid[body] == body:
                    roots[name] = None
        if not roots:
            raise InputError(f"{self.recording.path} has no entity: select a --body or --sensor")
        return list(roots)

    def columns(self) -> dict[tuple[Subject, str], Any]:
        """Every field that any sample has, with its first value."""
        if self._columns is None:
            fields: dict[Subject, Values] = {subject: {} for subject in self.subjects}
            samples: Iterable[Sample] = self.recording.generation_starts(self.indices)
            if self._reads_stored_messages():
                samples = (self.recording[index] for index in self.indices)
            for sample in samples:
                for subject, values in self.read(sample).items():
                    fields[subject] |= values | fields[subject]
            self._columns = {(s, f): value for s in fields for f, value in fields[s].items()}
        return self._columns

    def _reads_stored_messages(self) -> bool:
        """A user's message can gain fields at any sample, as when a list of detections grows."""
        keys = {subject.name for subject in self.subjects if subject.kind == "sensor"}
        return bool(keys) and any(
            isinstance(part.component, StoredComponent) and port.key in keys
            for scene in self._scenes()
            for part in scene.parts
            for port in part.ports
        )

    def read(self, sample: Sample) -> Reading:
        """A subject that is not in the world at this sample is left out."""
        if self._separate:
            found = ((s, self._pieces.restore(sample, *s)) for s in self.subjects)
            return {subject: _READERS[subject.kind](*place) for subject, place in found if place}
        state = self._state = sample.restore(self._state)
        scene, reading = sample.scene, {}
        for subject in self.subjects:
            kind, name = subject
            if kind == "contacts":
                bodies = scene.names.all("body")
                named = [bodies[n] for n in self._touching if n in bodies]
                everything = range(state.model.nbody)  # A scene's bodies need not have names.
                reading[subject] = _contacts(state, everything if self._all_contacts else named)
            elif kind == "sensor":
                if (port := scene.ports.get(name)) and isinstance(port.endpoint, Output):
                    reading[subject] = columns(port.endpoint.read(state))
            elif (index := scene.names.all(kind).get(name)) is not None:
                reading[subject] = _READERS[kind](state, index)
        return reading


def _frame(state: State, frame: Frame) -> Values:
    values = dict(zip(POSE_COLUMNS, pose_values(state, frame), strict=True))
    return values | {"yaw": state.pose(frame).yaw}


def _body(state: State, body: int) -> Values:
    return _frame(state, Frame(body))


def _site(state: State, site: int) -> Values:
    model = state.model
    offset = Pose(vec3(model.site_pos[site]), quat(model.site_quat[site]))
    return _frame(state, Frame(int(model.site_bodyid[site]), offset))


def _joint(state: State, joint: int) -> Values:
    model = state.model
    position, dof = int(model.jnt_qposadr[joint]), int(model.jnt_dofadr[joint])
    if axes := _AXES.get(int(model.jnt_type[joint])):
        positions = {f"position.{a}": state.qpos[i] for i, a in enumerate(axes[0], position)}
        return positions | {f"velocity.{a}": state.qvel[i] for i, a in enumerate(axes[1], dof)}
    effort = float(state.joint_efforts()[dof])
    return {"position": state.qpos[position], "velocity": state.qvel[dof], "effort": effort}


def _actuator(state: State, actuator: int) -> Values:
    force = actuator_force(state, actuator)
    return {
        "ctrl": state.data.actuator(actuator).ctrl.squeeze().tolist(),
        "force": force.squeeze().tolist(),
    }


def _contacts(state: State, bodies: Iterable[int]) -> Values:
    """The contacts of any of `bodies`. `force` is along the normal, in newtons."""
    state.update_forces()
    model, data, watched, force = state.model, state.data, set(bodies), np.empty(6)
    found: list[Values] = []
    for index, contact in enumerate(data.contact):
        geoms = contact.geom.tolist()
        if min(geoms) >= 0 and watched.intersection(owners := model.geom_bodyid[geoms].tolist()):
            mujoco.mj_contactForce(model, data, index, force)
            names = [model.body(body).name or f"body_{body}" for body in owners]
            found.append(
                {
                    "bodies": names,
                    "geoms": [model.geom(geom).name or f"geom_{geom}" for geom in geoms],
                    "position": contact.pos.tolist(),
                    "normal": contact.frame[:3].tolist(),
                    "distance": float(contact.dist),
                    "force": float(force[0]),
                }
            )
    pairs = sorted({"+".join(contact["bodies"]) for contact in found})
    total = float(sum(contact["force"] for contact in found))
    return {"count": len(found), "force": total, "pairs": " ".join(pairs), "points": found}


_READERS: dict[str, Callable[[State, int], Values]] = {
    "body": _body,
    "site": _site,
    "joint": _joint,
    "actuator": _actuator,
}
