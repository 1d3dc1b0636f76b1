"""Reading a URDF into a description. Everything that is malformed is refused here."""

import math
from xml.etree.ElementTree import Element

import numpy as np

from roqsim.description import ros2_control, topology
from roqsim.description.gazebo import read_gazebo
from roqsim.description.mesh_formats.patches import check_triangles
from roqsim.description.meshes import MAX_LENGTH, Appearance, Mesh, load_mesh, load_texture
from roqsim.description.model import UNLIMITED, Description, Inertial, Joint, Link, Mimic, Shape
from roqsim.description.tags import Tag, color_of, naming, numbers
from roqsim.errors import suggest
from roqsim.errors.refusals import MissingAssetError, ModelError, UnsupportedAssetError
from roqsim.geometry import ZERO, Pose, from_rpy, normalized, vec3
from roqsim.inputs.resources import Resolver

_JOINT_KINDS = ("revolute", "continuous", "prismatic", "fixed", "planar", "floating")
_THINNEST = 1e-5


def read_urdf(element: Element, resolver: Resolver) -> Description:
    """The tree is checked before any mesh is read. Raises InputError."""
    robot = Tag(element)
    links, joint_tags = _by_name(robot, "link"), _by_name(robot, "joint")
    if not links:
        raise ModelError("the robot has no link")
    shapes = element.findall("link/visual") + element.findall("link/collision")
    topology.check_size("the robot", shapes=len(shapes))
    joints = {}
    for name, tag in joint_tags.items():
        with naming(f"joint {name!r}"):
            joints[name] = _joint(name, tag, links)
    topology.check_size("the robot", moving_joints=sum(j.kind != "fixed" for j in joints.values()))
    root, joints = topology.tree(list(links), joints)
    ros2_control.read_interfaces(robot.loosely(), joints)
    topology.resolve_mimics(joints)
    reader = _LinkReader(robot, resolver)
    order = (root, *(joint.child for joint in joints.values()))
    description = Description(robot.name, {n: reader.link(n, links[n]) for n in order}, joints)
    read_gazebo(robot.loosely(), description)
    description.unread = robot.unread()
    topology.remove_world_link(description)
    return description


def _values(
    tag: Tag, name: str, default: tuple[float, ...] | int, most: float = math.inf
) -> tuple[float, ...]:
    """The numbers in an attribute. If `default` is a count and not a tuple, the attribute is required."""
    text = tag.attribute(name)
    if isinstance(default, tuple) and not text:
        return default
    count = len(default) if isinstance(default, tuple) else default
    return numbers(text, count, f"<{tag.element.tag} {name}>", most)


def _value(tag: Tag, name: str, default: float = 0.0) -> float:
    return _values(tag, name, (default,))[0]


def _origin(parent: Tag) -> Pose:
    origin = parent.first("origin")
    position = vec3(_values(origin, "xyz", ZERO, MAX_LENGTH))
    if not origin.attribute("quat_xyzw"):
        return Pose(position, from_rpy(*_values(origin, "rpy", ZERO)))
    if any(_values(origin, "rpy", ZERO)):
        raise ModelError("<origin> has both rpy and quat_xyzw; give one of them")
    x, y, z, w = _values(origin, "quat_xyzw", 4)
    if math.hypot(x, y, z, w) < 1e-9:
        raise ModelError("<origin quat_xyzw> is zero")
    return Pose(position, normalized((w, x, y, z)))


def _by_name(robot: Tag, kind: str) -> dict[str, Tag]:
    tags: dict[str, Tag] = {}
    for tag in robot.all(kind):
        tag.note()
        if not tag.name:
            raise ModelError(f"{kind} number {len(tags) + 1} has no name")
        if tags.setdefault(tag.name, tag) is not tag:
            raise ModelError(f"two {kind}s are named {tag.name!r}")
    if len(tags) > topology.MAX_LINKS:
        raise ModelError(f"the robot has more than the limit of {topology.MAX_LINKS} {kind}s")
    return tags


def _joint(name: str, tag: Tag, links: dict[str, Tag]) -> Joint:
    kind = tag.attribute("type")
    if kind not in _JOINT_KINDS:
        raise ModelError(f"{kind!r} is not a joint type{suggest(kind, _JOINT_KINDS)}")
    ends = [tag.first(end).attribute("link") for end in ("parent", "child")]
    for end, link in zip(("parent", "child"), ends, strict=True):
        if link not in links:
            raise ModelError(f"its {end} {link!r} is not a link{suggest(link, links)}")
    joint = Joint(name, kind, ends[0], ends[1], _origin(tag))
    if kind in ("fixed", "floating"):
        tag.first("axis").note_all()  # Exporters write one for every joint.
        return joint
    axis = _values(tag.first("axis"), "xyz", joint.axis)
    if (length := math.hypot(*axis)) < 1e-9:
        raise ModelError("its axis is zero")
    joint.axis = vec3(value / length for value in axis)
    limit, dynamics = tag.first("limit"), tag.first("dynamics")
    if kind in ("revolute", "prismatic"):
        stated = _bound(limit, "lower"), _bound(limit, "upper")
        lower, upper = (bound or 0.0 for bound in stated)
        if lower > upper:
            raise ModelError(f"its lower limit {lower:g} is above its upper limit {upper:g}")
        if upper - lower < 2 * UNLIMITED and stated != (None, None):
            joint.limits = lower, upper
    # A negative effort or velocity is SDF's way to say that there is no limit.
    joint.effort, joint.velocity = (
        bound if bound is not None and 0 <= bound < UNLIMITED else None
        for bound in (_bound(limit, "effort"), _bound(limit, "velocity"))
    )
    joint.damping = max(_value(dynamics, "damping"), 0.0)
    joint.friction = max(_value(dynamics, "friction"), 0.0)
    if (mimic := tag.first("mimic")) and kind != "planar":
        leader = mimic.attribute("joint")
        joint.mimic = Mimic(leader, _value(mimic, "multiplier", 1.0), _value(mimic, "offset"))
    return joint


def _bound(limit: Tag, name: str) -> float | None:
    """A limit, which may be infinite."""
    if not (text := limit.attribute(name).lower()):
        return None
    value = float(text) if text in ("inf", "+inf", "-inf") else _value(limit, name)
    return max(-UNLIMITED, min(value, UNLIMITED))


class _LinkReader:
    def __init__(self, robot: Tag, resolver: Resolver) -> None:
        self._resolver = resolver
        self._meshes: set[Mesh] = set()
        self._looks: dict[Element, Appearance | None] = {}
        shared = list(robot.all("material"))
        defined = (*shared, *robot.all("link/visual/material"))
        self._materials = {tag.name: tag for tag in reversed(defined) if len(tag.element)}
        for material in shared:  # An unused material is not worth a warning.
            material.first("color").note("rgba")
            material.first("texture").note("filename")

    def link(self, name: str, tag: Tag) -> Link:
        with naming(f"link {name!r}"):
            visuals, collisions = self._shapes(tag, "visual"), self._shapes(tag, "collision")
            return Link(name, _inertial(tag.first("inertial")), visuals, collisions)

    def _shapes(self, link: Tag, kind: str) -> list[Shape]:
        shapes = []
        for tag in link.all(kind):
            try:
                if shape := self._shape(tag):
                    shapes.append(shape)
                    shape.name = tag.name
                    shape.look = self._look(tag.first("material"))
            except (MissingAssetError, UnsupportedAssetError) as error:
                self._resolver.skip(error)
        return shapes

    def _shape(self, tag: Tag) -> Shape | None:
        forms, pose = tag.first("geometry").children(), _origin(tag)
        if not forms:
            return None
        form, kind = forms[0], forms[0].element.tag
        if kind == "mesh":
            uniform = len(form.attribute("scale").split()) == 1
            scale = _values(form, "scale", 1) * 3 if uniform else _values(form, "scale", (1, 1, 1))
            if not form.attribute("filename"):
                raise ModelError("a <mesh> has no filename")
            mesh = load_mesh(form.attribute("filename"), vec3(scale), self._resolver)
            if mesh and mesh not in self._meshes:
                self._meshes.add(mesh)
                check_triangles(sum(mesh.triangles for mesh in self._meshes), "the robot")
            return Shape("mesh", pose, mesh=mesh) if mesh else None
        if kind == "box":
            return Shape("box", pose, vec3(side / 2 for side in _lengths(form, "size", 3)))
        if kind == "sphere":
            return Shape("sphere", pose, (_lengths(form, "radius")[0], 0.0, 0.0))
        if kind in ("cylinder", "capsule"):
            size = _lengths(form, "radius")[0], _lengths(form, "length")[0] / 2, 0.0
            return Shape("capsule" if kind == "capsule" else "cylinder", pose, size)
        raise ModelError(f"<{kind}> is not a box, cylinder, capsule, sphere or mesh")

    def _look(self, material: Tag) -> Appearance | None:
        material.note()
        if material and not len(material.element):
            material = self._materials.get(material.name, material)
        if material.element not in self._looks:
            rgba = material.first("color").attribute("rgba")
            look = Appearance(color_of(rgba, "<color rgba>")) if rgba else None
            if file := material.first("texture").attribute("filename"):
                look = Appearance(texture=load_texture(file, self._resolver))
            self._looks[material.element] = look
        return self._looks[material.element]


def _lengths(form: Tag, name: str, count: int = 1) -> list[float]:
    lengths = _values(form, name, count, MAX_LENGTH)
    if min(lengths) < 0:
        raise ModelError(f"<{form.element.tag} {name}> is negative")
    return [max(length, _THINNEST) for length in lengths]


def _inertial(tag: Tag) -> Inertial | None:
    if not tag:
        return None
    tag.note()
    pose, moments = _origin(tag), tag.first("inertia")
    names = "ixx", "ixy", "ixz", "iyy", "iyz", "izz"
    xx, xy, xz, yy, yz, zz = (_value(moments, name) for name in names)
    given = np.clip([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]], -1e30, 1e30)
    tensor = pose.matrix @ given @ pose.matrix.T
    return Inertial(_value(tag.first("mass"), "value"), np.array(pose.position), tensor)
