"""A robot as a URDF whose links have the frames of the model's bodies."""

import logging
import math
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Comment, Element, SubElement

import mujoco
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from roqsim.core.plan import FRAME_GROUP, ORIGIN_LINK
from roqsim.description.model import unused
from roqsim.export import solids
from roqsim.export.limits import Limits
from roqsim.export.linkages import Merged
from roqsim.export.solids import Selection
from roqsim.geometry import Pose, quat, vec3
from roqsim.optics.imaging import VISIBLE_GROUPS
from roqsim.outputs import file_kinds
from roqsim.outputs.files import Output, write_together

_JOINT = mujoco.mjtJoint
# URDF requires a number for each limit, and this is the one by which SDF says that there is none.
# An effort or a velocity of 0 would stop the joint in Gazebo, and MoveIt reads -1 as 1.
NO_LIMIT = 1e16
_MESH_HEADER = file_kinds.mark("mesh of a URDF").encode().ljust(80)

_log = logging.getLogger("roqsim")


def export_urdf(
    selection: Selection, name: str, path: Path, mesh_uri: str = "", commanded: Collection[str] = ()
) -> dict[str, Any]:
    """Write the URDF, and its meshes into `STEM_meshes` beside it. Returns the summary.

    `mesh_uri` is how the URDF refers to that folder; by default, by its relative path.
    """
    folder = path.with_name(f"{path.stem}_meshes")
    urdf = Urdf(selection, name, mesh_uri.rstrip("/") or folder.name, commanded=commanded)
    write_together(urdf.outputs(path, folder))
    return {
        "format_version": 1,
        "out": str(path),
        "robot": name,
        "root": urdf.root,
        "links": len(urdf.robot.findall("link")),
        "joints": len(urdf.robot.findall("joint")),
        "meshes": [str(folder / file) for file in urdf.meshes],
        "unlimited": urdf.unlimited,
    }


def sealed_xml(kind: str, robot: Element) -> bytes:
    ElementTree.indent(robot)
    return file_kinds.sealed(kind, _serialised(robot), "<!-- {} -->", line=1)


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


class Urdf:
    """`bodies` and `joints` have the model's id by the name of each link and joint that has one.

    `unlimited` has, by joint, the limits that the model lacks. The `merged` bodies give their shapes
    and their mass to their host. One with a `commanded` joint on the host also stays, as a bare link.
    """

    def __init__(
        self,
        selection: Selection,
        name: str,
        mesh_uri: str,
        merged: Mapping[int, Merged] = {},
        commanded: Collection[str] = (),
    ) -> None:
        self.robot = Element("robot", name=name)
        self.meshes: dict[str, bytes] = {}
        self.bodies: dict[str, int] = {}
        self.joints: dict[str, int] = {}
        self.unlimited: dict[str, list[str]] = {}
        self._selection, self._mesh_uri, self._merged = selection, mesh_uri, merged
        self._model = model = selection.model
        self._files: dict[tuple[str, int], str] = {}
        self._materials: dict[tuple[float, ...], str] = {}
        self._frames: dict[int, str] = {}
        root = selection.root
        self.root = selection.name("body", root)
        self._link_names = {selection.name("body", body) for body in (root, *selection.bodies)}
        self._joint_names = {selection.name("joint", joint) for joint in range(model.njnt)}
        bodies = set(selection.bodies)
        for body in selection.bodies:  # Add the bodies between them and the root.
            while body != root:
                bodies.add(body := int(model.body_parentid[body]))
        for body, (host, _) in merged.items():
            joints = np.flatnonzero(model.jnt_bodyid == body).tolist()
            named = any(selection.name("joint", joint) in commanded for joint in joints)
            if not (named and model.body_parentid[body] == host):
                bodies.remove(body)
        self._moving = bodies - {root}
        guided = (model.jnt_bodyid == root) & (model.jnt_type != _JOINT.mjJNT_FREE)
        if model.body_parentid[root] == 0 and guided.any():  # Such as an arm on a rail.
            self.root = self._new_link(ORIGIN_LINK)
            self._moving.add(root)
        self._mimics = self._couplings(commanded)
        for body in sorted(bodies):
            link = SubElement(self.robot, "link", name=selection.name("body", body))
            self.bodies[link.attrib["name"]] = body
            if body in self._moving:
                self._connect(body)
            if body in selection.bodies and body not in merged:
                parts = {body: Pose()} | {b: m.pose for b, m in merged.items() if m.host == body}
                self._weigh(link, parts)
                for part, pose in parts.items():
                    self._fill(link, part, pose)

    def outputs(self, path: Path, mesh_folder: Path) -> list[Output]:
        mesh = file_kinds.Kind("mesh of a URDF", lambda file: _is_mesh(file, path))
        meshes = (Output(mesh_folder / file, stl, mesh) for file, stl in self.meshes.items())
        return [*meshes, Output(path, sealed_xml(_URDF.name, self.robot), _URDF)]

    @property
    def frames(self) -> dict[str, int]:
        """The site of each link that stands for one."""
        return {name: site for site, name in self._frames.items()}

    def frame(self, site: int) -> str:
        """The link at a site. It is added if there is none yet."""
        if site not in self._frames:
            name, body = self._selection.name, int(self._model.site_bodyid[site])
            host, pose = self._merged.get(body, (body, Pose()))
            link = self._frames[site] = self._new_link(name("site", site))
            self._fix(name("body", host), link, pose @ solids.offset(self._model, "site", site))
        return self._frames[site]

    def _weigh(self, link: Element, parts: Mapping[int, Pose]) -> None:
        model = self._model
        masses = model.body_mass[list(parts)]
        if not masses.any():
            return
        frames = [
            pose @ Pose(vec3(model.body_ipos[body]), quat(model.body_iquat[body]))
            for body, pose in parts.items()
        ]
        centre = np.average([frame.position for frame in frames], axis=0, weights=masses)
        tensor = np.zeros((3, 3))
        for body, mass, frame in zip(parts, masses, frames, strict=True):
            lever = (frame.position - centre).round(15)
            tensor += frame.matrix @ np.diag(model.body_inertia[body]) @ frame.matrix.T
            tensor += mass * (lever @ lever * np.eye(3) - np.outer(lever, lever))
        inertial = SubElement(link, "inertial")
        _origin(inertial, Pose(vec3(centre)))
        SubElement(inertial, "mass", value=f"{masses.sum():.10g}")
        upper = zip(*np.triu_indices(3), strict=True)
        moments = {f"i{'xyz'[i]}{'xyz'[j]}": f"{tensor[i, j]:.10g}" for i, j in upper}
        SubElement(inertial, "inertia", moments)

    def _fill(self, link: Element, body: int, pose: Pose) -> None:
        """Add the shapes and the frames of a body, which has that pose in the link."""
        model = self._model
        for geom in np.flatnonzero(model.geom_bodyid == body).tolist():
            if solids.type_name(model, geom) == "plane":
                continue
            if VISIBLE_GROUPS.take(model.geom_group[geom], mode="clip"):
                rgba = solids.color(model, geom)
                look = self._materials.setdefault(rgba, f"color_{len(self._materials)}")
                material = SubElement(
                    self._shape(link, "visual", geom, pose), "material", name=look
                )
                SubElement(material, "color", rgba=numbers(rgba))
            if model.geom_contype[geom] or model.geom_conaffinity[geom]:
                self._shape(link, "collision", geom, pose)
        frames = (model.site_bodyid == body) & (model.site_group == FRAME_GROUP)
        for site in np.flatnonzero(frames).tolist():
            frame = self._selection.name("site", site)
            if model.site(site).name and frame not in self._link_names:
                self.frame(site)

    def _shape(self, link: Element, tag: str, geom: int, pose: Pose) -> Element:
        model, shape = self._model, SubElement(link, tag)
        _origin(shape, pose @ solids.offset(model, "geom", geom))
        geometry = SubElement(shape, "geometry")
        kind, size = solids.type_name(model, geom), model.geom_size[geom]
        if kind == "box":
            SubElement(geometry, kind, size=numbers(2 * size))
        elif kind == "sphere":
            SubElement(geometry, kind, radius=numbers(size[:1]))
        elif kind == "cylinder":
            SubElement(geometry, kind, radius=numbers(size[:1]), length=numbers(2 * size[1:2]))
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
        if body == self._selection.root:
            parent, pose = self.root, Pose()
        joints = list(self._urdf_joints(body))
        for joint in joints:
            last = joint is joints[-1] and not any(joint.anchor.position)
            link = child if last else self._new_link(f"{joint.name}_link")
            origin = pose @ joint.anchor @ self._to_zero(joint.source)
            element = self._joint(joint.name, joint.kind, parent, link, origin)
            SubElement(element, "axis", xyz=numbers(joint.axis))
            if joint.source is not None:
                self.joints[joint.name] = joint.source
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
        limits = Limits.of(model, joint)._asdict()
        if element.get("type") == "continuous":
            del limits["lower"], limits["upper"]
        if lacking := [name for name, value in limits.items() if math.isinf(value)]:
            self.unlimited[element.attrib["name"]] = lacking
            element.append(Comment(f" The model has no limit for: {', '.join(lacking)}. "))
        if element.get("type") != "continuous" or len(lacking) < len(limits):
            stated = {k: numbers([min(max(v, -NO_LIMIT), NO_LIMIT)]) for k, v in limits.items()}
            SubElement(element, "limit", stated)
        dof = model.joint(joint)
        if dof.damping[0] or dof.frictionloss[0]:
            damping, friction = numbers(dof.damping[:1]), numbers(dof.frictionloss)
            SubElement(element, "dynamics", damping=damping, friction=friction)
        if joint in self._mimics:
            leader, factor, shift = self._mimics[joint]
            terms = {"multiplier": numbers([factor]), "offset": numbers([shift])}
            SubElement(element, "mimic", terms, joint=self._selection.name("joint", leader))

    def _couplings(self, commanded: Collection[str]) -> dict[int, tuple[int, float, float]]:
        """By joint: its leader, multiplier and offset. Of two, the one that is commanded leads."""
        model, found = self._model, dict[int, tuple[int, float, float]]()
        rest = model.qpos0[model.jnt_qposadr]
        for equality in np.flatnonzero(
            (model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & model.eq_active0
        ):
            pair = joint, leader = int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])
            shift, factor, *curve = model.eq_data[equality, :5].tolist()
            if leader < 0 or any(curve) or not self._moving.issuperset(model.jnt_bodyid[[*pair]]):
                continue
            shift += rest[joint] - factor * rest[leader]
            first, second = (self._selection.name("joint", each) in commanded for each in pair)
            if factor and leader not in found and not second and (first or joint in found):
                joint, leader, factor, shift = leader, joint, 1 / factor, -shift / factor
            found.setdefault(joint, (leader, factor, shift))
        return found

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


def _origin(element: Element, pose: Pose) -> None:
    with warnings.catch_warnings(action="ignore"):  # In gimbal lock, any of the solutions will do.
        rpy = Rotation.from_matrix(pose.matrix).as_euler("xyz")
    SubElement(element, "origin", xyz=numbers(pose.position), rpy=numbers(rpy))


def numbers(values: Iterable[float]) -> str:
    return " ".join(f"{round(float(value), 12) + 0.0:.12g}" for value in values)
