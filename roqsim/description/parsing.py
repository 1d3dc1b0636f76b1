"""From URDF elements to a description. Everything that is malformed is refused here."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree.ElementTree import Element

import numpy as np

from roqsim.core.geometry import ZERO, Pose, from_rpy, vec3
from roqsim.description.mesh_formats import check_triangles
from roqsim.description.meshes import MAX_LENGTH, Look, Mesh, load_mesh, load_texture
from roqsim.description.model import (
    UNLIMITED,
    Description,
    Inertial,
    Joint,
    Link,
    Mimic,
    Shape,
    rotation,
)
from roqsim.errors import InputError, suggest
from roqsim.inputs.resources import Resolver
from roqsim.refusals import MissingAssetError, ModelError, UnsupportedAssetError

MAX_LINKS = 2000
MAX_MOVING_JOINTS = 200
MAX_SHAPES = 10_000
_JOINT_KINDS = ("revolute", "continuous", "prismatic", "fixed", "planar", "floating")
_THINNEST = 1e-5


def numbers(text: str, count: int, what: str, most: float = math.inf) -> tuple[float, ...]:
    try:
        values = tuple(map(float, text.split()))
    except ValueError:
        values = ()
    if len(values) != count or not all(map(math.isfinite, values)):
        wanted = "a finite number" if count == 1 else f"{count} finite numbers"
        raise ModelError(f"{what} must be {wanted}, not {text[:80]!r}")
    if max(map(abs, values)) > most:
        raise ModelError(f"{what} is {text[:80]!r}, beyond the limit of {most:g}")
    return values


def _values(
    element: Element | None, name: str, default: tuple[float, ...] | int, most: float = math.inf
) -> tuple[float, ...]:
    """An attribute's numbers. A count in place of a default makes it required."""
    text = "" if element is None else element.get(name, "").strip()
    if isinstance(default, tuple) and not text:
        return default
    count = len(default) if isinstance(default, tuple) else default
    return numbers(text, count, f"<{getattr(element, 'tag', '')} {name}>", most)


def _value(element: Element | None, name: str, default: float = 0.0) -> float:
    return _values(element, name, (default,))[0]


def _origin(parent: Element) -> Pose:
    origin = parent.find("origin")
    position = vec3(_values(origin, "xyz", ZERO, MAX_LENGTH))
    return Pose(position, from_rpy(*_values(origin, "rpy", ZERO)))


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Put `subject` before the message of a refusal."""
    try:
        yield
    except InputError as error:
        error.args = (f"{subject}: {error}",)
        raise


def read_description(robot: Element, resolver: Resolver) -> Description:
    """The tree is checked before any mesh is read."""
    links, joint_elements = _by_name(robot, "link"), _by_name(robot, "joint")
    if not links:
        raise ModelError("the robot has no link")
    if len(robot.findall("link/visual")) + len(robot.findall("link/collision")) > MAX_SHAPES:
        raise ModelError(f"the robot has more than the limit of {MAX_SHAPES} shapes")
    joints = {}
    for name, element in joint_elements.items():
        with naming(f"joint {name!r}"):
            joints[name] = _joint(name, element, links)
    if sum(joint.kind != "fixed" for joint in joints.values()) > MAX_MOVING_JOINTS:
        raise ModelError(f"the robot has more than the limit of {MAX_MOVING_JOINTS} moving joints")
    root, joints = _tree(list(links), joints)
    _resolve_mimics(joints)
    _read_control(robot, joints)
    reader = _LinkReader(robot, resolver)
    order = (root, *(joint.child for joint in joints.values()))
    read = {name: reader.link(name, links[name]) for name in order}
    return Description(robot.get("name", "").strip(), read, joints, robot.findall("gazebo"))


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    elements: dict[str, Element] = {}
    for element in robot.findall(tag):
        name = element.get("name", "").strip()
        if not name:
            raise ModelError(f"{tag} number {len(elements) + 1} has no name")
        if elements.setdefault(name, element) is not element:
            raise ModelError(f"two {tag}s are named {name!r}")
    if len(elements) > MAX_LINKS:
        raise ModelError(f"the robot has more than the limit of {MAX_LINKS} {tag}s")
    return elements


def _joint(name: str, element: Element, links: dict[str, Element]) -> Joint:
    kind = element.get("type", "").strip()
    if kind not in _JOINT_KINDS:
        raise ModelError(f"{kind!r} is not a joint type{suggest(kind, _JOINT_KINDS)}")
    ends = []
    for end in ("parent", "child"):
        tag = element.find(end)
        ends.append("" if tag is None else tag.get("link", "").strip())
        if ends[-1] not in links:
            raise ModelError(f"its {end} {ends[-1]!r} is not a link{suggest(ends[-1], links)}")
    joint = Joint(name, kind, ends[0], ends[1], _origin(element))
    if kind in ("fixed", "floating"):
        return joint
    axis = _values(element.find("axis"), "xyz", joint.axis)
    if (length := math.hypot(*axis)) < 1e-9:
        raise ModelError("its axis is zero")
    joint.axis = vec3(value / length for value in axis)
    limit, dynamics = element.find("limit"), element.find("dynamics")
    if limit is not None and kind in ("revolute", "prismatic"):
        lower, upper = _bound(limit, "lower"), _bound(limit, "upper")
        if lower > upper:
            raise ModelError(f"its lower limit {lower:g} is above its upper limit {upper:g}")
        if upper - lower < 2 * UNLIMITED and (limit.get("lower") or limit.get("upper")):
            joint.limits = lower, upper
    joint.effort = max(_bound(limit, "effort"), 0.0)
    joint.damping = max(_value(dynamics, "damping"), 0.0)
    joint.friction = max(_value(dynamics, "friction"), 0.0)
    if (mimic := element.find("mimic")) is not None and kind != "planar":
        leader = mimic.get("joint", "").strip()
        joint.mimic = Mimic(leader, _value(mimic, "multiplier", 1.0), _value(mimic, "offset"))
    return joint


def _bound(limit: Element | None, name: str) -> float:
    """A limit, which may be infinite."""
    text = "" if limit is None else limit.get(name, "").strip().lower()
    value = float(text) if text in ("inf", "+inf", "-inf") else _value(limit, name)
    return max(-UNLIMITED, min(value, UNLIMITED))


def _tree(links: list[str], joints: dict[str, Joint]) -> tuple[str, dict[str, Joint]]:
    """The root link, and the joints depth first."""
    above: dict[str, Joint] = {}
    below: dict[str, list[Joint]] = {link: [] for link in links}
    for joint in joints.values():
        if (other := above.setdefault(joint.child, joint)) is not joint:
            raise ModelError(
                f"link {joint.child!r} is the child of both {other.name!r} and {joint.name!r}"
            )
        below[joint.parent].append(joint)
    roots = [link for link in links if link not in above]
    if len(roots) > 1:
        raise ModelError(f"the robot has several root links: {', '.join(map(repr, roots[:8]))}")
    ordered, pending = {}, below[roots[0]][::-1] if roots else []
    while pending:
        joint = pending.pop()
        ordered[joint.name] = joint
        pending += below[joint.child][::-1]
    if cyclic := [name for name in joints if name not in ordered]:
        raise ModelError(f"joints form a cycle, among {', '.join(map(repr, cyclic[:8]))}")
    return roots[0], ordered


def _resolve_mimics(joints: dict[str, Joint]) -> None:
    """Make each follow a joint that itself follows none."""
    for joint in joints.values():
        seen = {joint.name}
        while joint.mimic:
            name, multiplier, offset = joint.mimic
            if name in seen:
                raise ModelError(f"joint {joint.name!r} mimics {name!r} in a cycle")
            if name not in joints or joints[name].kind not in _JOINT_KINDS[:3]:
                raise ModelError(
                    f"joint {joint.name!r} mimics {name!r}, which is not a revolute, continuous "
                    f"or prismatic joint{suggest(name, joints.keys() - {name}, most=0)}"
                )
            if not (above := joints[name].mimic):
                break
            seen.add(name)
            offset += multiplier * above.offset
            joint.mimic = Mimic(above.leader, multiplier * above.multiplier, offset)


def _read_control(robot: Element, joints: dict[str, Joint]) -> None:
    for element in (*robot.findall("ros2_control/joint"), *robot.findall("transmission/joint")):
        if not (joint := joints.get(element.get("name", ""))):
            continue
        joint.commands |= {tag.get("name", "") for tag in element.findall("command_interface")}
        for tag in element.findall("hardwareInterface"):
            interface = (tag.text or "").strip().rpartition("/")[2]
            joint.commands.add(interface.removesuffix("JointInterface").lower())
        path = "state_interface[@name='position']/param[@name='initial_value']"
        if text := element.findtext(path, "").strip():
            joint.initial = numbers(text, 1, f"joint {joint.name!r}: initial_value")[0]


class _LinkReader:
    def __init__(self, robot: Element, resolver: Resolver) -> None:
        self._resolver = resolver
        self._meshes: set[Mesh] = set()
        self._looks: dict[Element, Look | None] = {}
        defined = (*robot.findall("material"), *robot.findall("link/visual/material"))
        self._materials = {tag.get("name"): tag for tag in reversed(defined) if len(tag)}

    def link(self, name: str, element: Element) -> Link:
        with naming(f"link {name!r}"):
            visuals, collisions = (
                self._shapes(element, "visual"),
                self._shapes(element, "collision"),
            )
            return Link(name, _inertial(element.find("inertial")), visuals, collisions)

    def _shapes(self, link: Element, tag: str) -> list[Shape]:
        shapes = []
        for element in link.findall(tag):
            try:
                if shape := self._shape(element):
                    shapes.append(shape)
                    shape.look = self._look(element.find("material"))
            except (MissingAssetError, UnsupportedAssetError) as error:
                self._resolver.skip(error)
        return shapes

    def _shape(self, element: Element) -> Shape | None:
        form, pose = element.find("geometry/*"), _origin(element)
        if form is None:
            return None
        if form.tag == "mesh":
            uniform = len(form.get("scale", "").split()) == 1
            scale = _values(form, "scale", 1) * 3 if uniform else _values(form, "scale", (1, 1, 1))
            if not form.get("filename", "").strip():
                raise ModelError("a <mesh> has no filename")
            mesh = load_mesh(form.get("filename", ""), vec3(scale), self._resolver)
            if mesh and mesh not in self._meshes:
                self._meshes.add(mesh)
                check_triangles(sum(mesh.triangles for mesh in self._meshes), "the robot")
            return Shape("mesh", pose, mesh=mesh) if mesh else None
        if form.tag == "box":
            return Shape("box", pose, vec3(side / 2 for side in _lengths(form, "size", 3)))
        if form.tag == "sphere":
            return Shape("sphere", pose, (_lengths(form, "radius")[0], 0.0, 0.0))
        if form.tag in ("cylinder", "capsule"):
            size = _lengths(form, "radius")[0], _lengths(form, "length")[0] / 2, 0.0
            return Shape("capsule" if form.tag == "capsule" else "cylinder", pose, size)
        raise ModelError(f"<{form.tag}> is not a box, cylinder, capsule, sphere or mesh")

    def _look(self, material: Element | None) -> Look | None:
        if material is not None and not len(material):
            material = self._materials.get(material.get("name"))
        if material is None:
            return None
        if material not in self._looks:
            color, texture = material.find("color[@rgba]"), material.find("texture[@filename]")
            look = None if color is None else Look(color_of(color.get("rgba", ""), "<color rgba>"))
            if texture is not None and (file := texture.get("filename")):
                look = Look(texture=load_texture(file, self._resolver))
            self._looks[material] = look
        return self._looks[material]


def color_of(text: str, what: str) -> tuple[float, float, float, float]:
    """Red, green, blue and an optional alpha, up to 1 or up to 255."""
    red, green, blue, alpha = numbers(text + " 1" * (len(text.split()) == 3), 4, what)
    full = 255 if max(red, green, blue) > 2 else 1
    return red / full, green / full, blue / full, min(alpha, 1.0)


def _lengths(form: Element, name: str, count: int = 1) -> list[float]:
    lengths = _values(form, name, count, MAX_LENGTH)
    if min(lengths) < 0:
        raise ModelError(f"<{form.tag} {name}> is negative")
    return [max(length, _THINNEST) for length in lengths]


def _inertial(element: Element | None) -> Inertial | None:
    if element is None:
        return None
    pose, moments = _origin(element), element.find("inertia")
    xx, xy, xz, yy, yz, zz = (
        _value(moments, f"i{k}") for k in ("xx", "xy", "xz", "yy", "yz", "zz")
    )
    given = np.clip([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]], -1e30, 1e30)
    tensor = rotation(pose) @ given @ rotation(pose).T
    return Inertial(_value(element.find("mass"), "value"), np.array(pose.position), tensor)
