"""A robot as a URDF whose links have the frames of the model's bodies."""

import logging
import math
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import mujoco
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from roqsim.core.plan import FRAME_GROUP
from roqsim.description.model import unused
from roqsim.export import solids
from roqsim.export.solids import Selection
from roqsim.geometry import Pose, quat, vec3
from roqsim.optics.imaging import VISIBLE_GROUPS
from roqsim.outputs import file_kinds
from roqsim.outputs.files import Output, write_together

_JOINT = mujoco.mjtJoint
# URDF requires limits on effort and speed. These stand in where the model has none, in SI units.
_ANY_EFFORT, _ANY_SPEED = 1000.0, 10.0
_MESH_HEADER = file_kinds.mark("mesh of a URDF").encode().ljust(80)

_log = logging.getLogger("roqsim")


def export_urdf(selection: Selection, name: str, path: Path, mesh_uri: str = "") -> dict[str, Any]:
    """Write the URDF, and its meshes into `STEM_meshes` beside it. Returns the summary.

    `mesh_uri` is how the URDF refers to that folder; by default, by its relative path.
    """
    folder = path.with_name(f"{path.stem}_meshes")
    writer = _Writer(selection, name, mesh_uri.rstrip("/") or folder.name)
    mesh = file_kinds.Kind("mesh of a URDF", lambda file: _is_mesh(file, path))
    ElementTree.indent(writer.robot)
    content = file_kinds.sealed(_URDF.name, _serialised(writer.robot), "<!-- {} -->", line=1)
    meshes = (Output(folder / file, stl, mesh) for file, stl in writer.meshes.items())
    write_together([*meshes, Output(path, content, _URDF)])
    return {
        "format_version": 1,
        "out": str(path),
        "robot": name,
        "root": selection.name("body", selection.root),
        "links": len(writer.robot.findall("link")),
        "joints": len(writer.robot.findall("joint")),
        "meshes": [str(folder / file) for file in writer.meshes],
    }


def _serialised(robot: Element) -> bytes:
    return bytes(ElementTree.tostring(robot, "utf-8", xml_declaration=True) + b"\n")


def _is_export(path: Path) -> bool:
    """Release 0.1.0 set no seal, so its files are recognised by their layout and material names."""
    if file_kinds.is_sealed(path, _URDF.name, line=1):
        return True
    try:
        robot = ElementTree.fromstring(content := path.read_bytes())
    except (ElementTree.ParseError, LookupError):
        return False
    ElementTree.indent(robot)
    return b'<material name="color_0">' in content and _serialised(robot) == content


def _is_mesh(path: Path, urdf: Path) -> bool:
    """Meshes from release 0.1.0 have a blank header, and are recognised by the URDF that names them."""
    if (header := file_kinds.head(path)[:80]) == _MESH_HEADER:
        return True
    return not any(header) and _is_export(urdf) and f'/{path.name}"'.encode() in urdf.read_bytes()


_URDF = file_kinds.Kind("URDF", _is_export)


class _UrdfJoint(NamedTuple):
    """`source` is the id of MuJoCo's joint, if that corresponds to this one exactly."""

    name: str
    kind: str
    anchor: Pose
    axis: Iterable[float]
    source: int | None = None


class _Writer:
    def __init__(self, selection: Selection, name: str, mesh_uri: str) -> None:
        self.robot = Element("robot", name=name)
        self.meshes: dict[str, bytes] = {}
        self._selection, self._mesh_uri = selection, mesh_uri
        self._model = model = selection.model
        self._files: dict[tuple[str, int], str] = {}
        self._materials: dict[tuple[float, ...], str] = {}
        root = selection.root
        self._link_names = {selection.name("body", body) for body in (root, *selection.bodies)}
        self._joint_names = {selection.name("joint", joint) for joint in range(model.njnt)}
        bodies = set(selection.bodies)
        for body in selection.bodies:  # Add the bodies between them and the root.
            while body != root:
                bodies.add(body := int(model.body_parentid[body]))
        self._moving = bodies - {root}
        for body in sorted(bodies):
            link = SubElement(self.robot, "link", name=selection.name("body", body))
            if body != root:
                self._connect(body)
            if body in selection.bodies:
                self._fill(link, body)

    def _fill(self, link: Element, body: int) -> None:
        model, name = self._model, link.attrib["name"]
        if model.body_mass[body] > 0:
            axes = Pose(orientation=quat(model.body_iquat[body])).matrix
            tensor = axes @ np.diag(model.body_inertia[body]) @ axes.T
            inertial = SubElement(link, "inertial")
            _origin(inertial, Pose(vec3(model.body_ipos[body])))
            SubElement(inertial, "mass", value=f"{model.body_mass[body]:.10g}")
            upper = zip(*np.triu_indices(3), strict=True)
            moments = {f"i{'xyz'[i]}{'xyz'[j]}": f"{tensor[i, j]:.10g}" for i, j in upper}
            SubElement(inertial, "inertia", moments)
        for geom in np.flatnonzero(model.geom_bodyid == body).tolist():
            if solids.type_name(model, geom) == "plane":
                continue
            if VISIBLE_GROUPS.take(model.geom_group[geom], mode="clip"):
                rgba = solids.color(model, geom)
                look = self._materials.setdefault(rgba, f"color_{len(self._materials)}")
                material = SubElement(self._shape(link, "visual", geom), "material", name=look)
                SubElement(material, "color", rgba=_text(rgba))
            if model.geom_contype[geom] or model.geom_conaffinity[geom]:
                self._shape(link, "collision", geom)
        frames = (model.site_bodyid == body) & (model.site_group == FRAME_GROUP)
        for site in np.flatnonzero(frames).tolist():
            frame = self._selection.name("site", site)
            if model.site(site).name and frame not in self._link_names:
                self._fix(name, self._new_link(frame), solids.offset(model, "site", site))

    def _shape(self, link: Element, tag: str, geom: int) -> Element:
        model, shape = self._model, SubElement(link, tag)
        _origin(shape, solids.offset(model, "geom", geom))
        geometry = SubElement(shape, "geometry")
        kind, size = solids.type_name(model, geom), model.geom_size[geom]
        if kind == "box":
            SubElement(geometry, kind, size=_text(2 * size))
        elif kind == "sphere":
            SubElement(geometry, kind, radius=_text(size[:1]))
        elif kind == "cylinder":
            SubElement(geometry, kind, radius=_text(size[:1]), length=_text(2 * size[1:2]))
        else:
            file = self._mesh(geom, link.attrib["name"])
            SubElement(geometry, "mesh", filename=f"{self._mesh_uri}/{file}")
        return shape

    def _mesh(self, geom: int, link: str) -> str:
        model = self._model
        kind = solids.type_name(model, geom)
        asset = kind, int(model.geom_dataid[geom]) if kind == "mesh" else geom
        if asset not in self._files:
            file = self._files[asset] = re.sub(r"\W", "_", link) + f"_{len(self._files)}.stl"
            mesh = trimesh.Trimesh(*solids.triangles(model, geom), process=False)
            self.meshes[file] = _MESH_HEADER + mesh.export(file_type="stl")[80:]
        return self._files[asset]

    def _connect(self, body: int) -> None:
        """Join a body to its parent. Each further axis or offset anchor takes a massless link in URDF."""
        model, name = self._model, self._selection.name
        parent, child = name("body", model.body_parentid[body]), name("body", body)
        pose = solids.offset(model, "body", body)  # The body's frame in `parent`.
        joints = list(self._urdf_joints(body))
        for joint in joints:
            last = joint is joints[-1] and not any(joint.anchor.position)
            link = child if last else self._new_link(f"{joint.name}_link")
            origin = pose @ joint.anchor @ self._to_zero(joint.source)
            element = self._joint(joint.name, joint.kind, parent, link, origin)
            SubElement(element, "axis", xyz=_text(joint.axis))
            if joint.source is not None:
                self._limit(element, joint.source)
            parent, pose = link, Pose().relative_to(joint.anchor)
        if parent != child:
            self._fix(parent, child, pose)

    def _urdf_joints(self, body: int) -> Iterator[_UrdfJoint]:
        model = self._model
        for joint in np.flatnonzero(model.jnt_bodyid == body).tolist():
            name, kind = self._selection.name("joint", joint), model.jnt_type[joint]
            anchor, axis = Pose(vec3(model.jnt_pos[joint])), model.jnt_axis[joint]
            if kind == _JOINT.mjJNT_HINGE:
                turning = "revolute" if model.jnt_limited[joint] else "continuous"
                yield _UrdfJoint(name, turning, anchor, axis, joint)
            elif kind == _JOINT.mjJNT_SLIDE:
                yield _UrdfJoint(name, "prismatic", Pose(), axis, joint)
            elif kind == _JOINT.mjJNT_FREE:
                yield _UrdfJoint(name, "floating", Pose(), axis)
            else:
                _log.warning("URDF has no ball joint: %r becomes three joints without limits", name)
                for letter, unit in zip("xyz", np.eye(3), strict=True):
                    part = unused(f"{name}_{letter}", self._joint_names)
                    yield _UrdfJoint(part, "continuous", anchor, unit)

    def _to_zero(self, joint: int | None) -> Pose:
        """The motion from a joint's `ref`, where MJCF draws the body, to 0, where URDF draws the link."""
        if joint is None:
            return Pose()
        model = self._model
        back, axis = -model.qpos0[model.jnt_qposadr[joint]], model.jnt_axis[joint]
        if model.jnt_type[joint] == _JOINT.mjJNT_SLIDE:
            return Pose(vec3(back * axis))
        return Pose(orientation=quat((math.cos(back / 2), *(math.sin(back / 2) * axis))))

    def _limit(self, element: Element, joint: int) -> None:
        model = self._model
        limit = SubElement(element, "limit")
        if element.get("type") != "continuous":
            low, high = model.jnt_range[joint] if model.jnt_limited[joint] else (-1e3, 1e3)
            limit.attrib |= {"lower": _text([low]), "upper": _text([high])}
        limit.attrib |= {"effort": _text([_effort(model, joint)]), "velocity": _text([_ANY_SPEED])}
        dof = model.joint(joint)
        if dof.damping[0] or dof.frictionloss[0]:
            damping, friction = _text(dof.damping[:1]), _text(dof.frictionloss)
            SubElement(element, "dynamics", damping=damping, friction=friction)
        coupled = (model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_obj1id == joint)
        for equality in np.flatnonzero(coupled & model.eq_active0.astype(bool))[:1]:
            leader, (shift, factor, *curve) = model.eq_obj2id[equality], model.eq_data[equality, :5]
            if leader >= 0 and model.jnt_bodyid[leader] in self._moving and not any(curve):
                shift += dof.qpos0[0] - factor * model.joint(leader).qpos0[0]
                terms = {"multiplier": _text([factor]), "offset": _text([shift])}
                SubElement(element, "mimic", terms, joint=self._selection.name("joint", leader))

    def _new_link(self, name: str) -> str:
        return SubElement(self.robot, "link", name=unused(name, self._link_names)).attrib["name"]

    def _fix(self, parent: str, child: str, pose: Pose) -> None:
        self._joint(unused(f"{child}_joint", self._joint_names), "fixed", parent, child, pose)

    def _joint(self, name: str, kind: str, parent: str, child: str, pose: Pose) -> Element:
        joint = SubElement(self.robot, "joint", name=name, type=kind)
        SubElement(joint, "parent", link=parent)
        SubElement(joint, "child", link=child)
        _origin(joint, pose)
        return joint


def _effort(model: mujoco.MjModel, joint: int) -> float:
    if model.jnt_actfrclimited[joint]:
        return float(np.abs(model.jnt_actfrcrange[joint]).max())
    for motor in map(model.actuator, range(model.nactuator)):
        if motor.trntype[0] != mujoco.mjtTrn.mjTRN_JOINT or motor.trnid[0] != joint:
            continue
        forces = [np.abs(motor.forcerange).max()] if motor.forcelimited[0] else []
        # Without dynamics or a bias, the force is the control times a fixed gain.
        plain = not (motor.dyntype[0] or motor.gaintype[0] or motor.biastype[0])
        if plain and motor.ctrllimited[0]:
            forces.append(np.abs(motor.ctrlrange * motor.gainprm[0]).max())
        if forces:
            return float(min(forces) * abs(motor.gear.flat[0]))
    return _ANY_EFFORT


def _origin(element: Element, pose: Pose) -> None:
    with warnings.catch_warnings(action="ignore"):  # In gimbal lock, any of the solutions will do.
        rpy = Rotation.from_matrix(pose.matrix).as_euler("xyz")
    SubElement(element, "origin", xyz=_text(pose.position), rpy=_text(rpy))


def _text(values: Iterable[float]) -> str:
    return " ".join(f"{round(float(value), 12) + 0.0:.12g}" for value in values)
