"""A link's <collision> and <visual> elements as shapes."""

import math

import mujoco
import numpy as np

from roqsim.description.gazebo.links import read_friction
from roqsim.description.meshes import MAX_LENGTH, Appearance, Mesh, Selection, load_mesh, mesh_of
from roqsim.description.model import Shape
from roqsim.description.sdf import heightmaps, solids
from roqsim.description.sdf.files import Files
from roqsim.description.sdf.materials import read_look
from roqsim.description.tags import Tag, numbers
from roqsim.errors.refusals import ModelError, UnsupportedAssetError
from roqsim.geometry import Pose, Vec3, quat, vec3
from roqsim.inputs.resources import Resolver

_THINNEST = 1e-5
_FAINTEST = 0.01  # A lidar would not see a shape that has no opacity at all.
_UNSCALED = (1.0, 1.0, 1.0)


def read_shape(tag: Tag, pose: Pose, scale: Vec3, files: Files, resolver: Resolver) -> Shape | None:
    """`pose` is the element's in its link. `scale` is that of its model, from the world's <state>."""
    files.count("shapes")
    form = next((t for t in tag.first("geometry").children() if t.element.tag != "pose"), None)
    if not form or form.element.tag == "empty" or not _collides(tag):
        tag.note_all()
        return None
    form.note()
    with files.at(form), files.asset(form, resolver):
        look = read_look(tag, files, resolver) if tag.element.tag == "visual" else None
        shape = _shape(form, np.array(scale), look, files, resolver)
        if shape and shape.mesh and shape.mesh not in files.meshes:
            files.meshes.add(shape.mesh)
            files.count("triangles", shape.mesh.triangles)
        if shape:
            shape.pose, shape.look = pose @ shape.pose, shape.look or look
            if shape.mesh and shape.look:  # A mesh has texture coordinates of its own.
                shape.look = shape.look._replace(repeats=(1.0, 1.0))
            shape.recolors = True
            shape.opacity = min(max(1 - (tag.usable("transparency") or 0), _FAINTEST), 1.0)
            _read_surface(tag.first("surface"), shape)
        return shape
    tag.note_all()
    return None


def _collides(tag: Tag) -> bool:
    contact = tag.first("surface/contact")
    mask = contact.first("collide_bitmask").peek
    return not (contact.flag("collide_without_contact") or mask in ("0", "0x0", "0x00"))


def _read_surface(surface: Tag, shape: Shape) -> None:
    read_friction(surface.first("friction/ode"), shape)
    surface.expect("contact/collide_bitmask", 1, 65535, "0xFFFF")
    surface.first("bounce/threshold").note()
    for setting in surface.all("contact/ode", "contact/bullet", "contact/poissons_ratio"):
        setting.note_all()
    for setting in surface.all(
        "contact/elastic_modulus", "contact/collide_without_contact_bitmask"
    ):
        setting.note_all()


def _lengths(form: Tag, name: str, *default: float) -> np.ndarray:
    values = form.vector(len(default), name) or default
    if min(values) < 0 or max(values) > MAX_LENGTH:
        raise ModelError(
            f"<{name}> must be from 0 to {MAX_LENGTH:g} m, not {form.text(name)[:80]!r}"
        )
    return np.maximum(values, _THINNEST)


def _shape(
    form: Tag, scale: np.ndarray, look: Appearance | None, files: Files, resolver: Resolver
) -> Shape | None:
    kind = form.element.tag
    if kind == "box":
        halves = _lengths(form, "size", 1, 1, 1) * scale / 2
        if look and look.texture:  # MuJoCo would only project the image from above.
            corners, uv = solids.textured_box(halves)
            return _of_mesh(mesh_of(corners, "a box", uv * look.repeats))
        return Shape("box", Pose(), vec3(halves))
    if kind == "sphere":
        return Shape("sphere", Pose(), (_lengths(form, "radius", 1).item() * scale.max(), 0.0, 0.0))
    if kind == "ellipsoid":
        return Shape("ellipsoid", Pose(), vec3(_lengths(form, "radii", 1, 1, 1) * scale))
    if kind in ("cylinder", "capsule", "cone"):
        radius = _lengths(form, "radius", 1 if kind == "cylinder" else 0.5).item() * scale[:2].max()
        half = _lengths(form, "length", 1).item() * scale[2] / 2
        if kind == "cone":
            return _of_mesh(mesh_of(solids.cone(radius, half), "a cone"))
        return Shape("capsule" if kind == "capsule" else "cylinder", Pose(), (radius, half, 0.0))
    if kind == "plane":
        return _plane(form)
    if kind == "heightmap":
        return heightmaps.read_heightmap(form, files, resolver)
    if kind == "polyline":
        return _of_mesh(mesh_of(solids.extrusion(form.siblings()) * scale, "a polyline"))
    if kind == "mesh":
        return _mesh(form, scale, look, resolver)
    raise UnsupportedAssetError(f"the geometry <{kind}> is not supported")


def _plane(form: Tag) -> Shape:
    normal, turn = form.vector(3, "normal") or (0.0, 0.0, 1.0), np.empty(4)
    if math.hypot(*normal) < 1e-9:
        raise ModelError("the <normal> of a <plane> is zero")
    mujoco.mju_quatZ2Vec(turn, np.array(normal))
    sides = " ".join(form.text("size").split()[:2]) or "1 1"  # Files often give it a thickness too.
    x, y = np.clip(numbers(sides, 2, "<size>"), _THINNEST, 2 * MAX_LENGTH) / 2
    return Shape("plane", Pose(orientation=quat(turn)), (x, y, 1.0))


def _mesh(
    form: Tag, scale: np.ndarray, look: Appearance | None, resolver: Resolver
) -> Shape | None:
    if not (uri := form.text("uri", "filename")):
        raise ModelError("a <mesh> has no <uri>")
    form.attribute("optimization")  # Every mesh collides as it looks.
    form.first("convex_decomposition").note_all()
    part = form.text("submesh/name").replace("__default__", "")
    selection = Selection(part, form.flag("submesh/center"), look.texture if look else None)
    factors = vec3(scale * (form.vector(3, "scale") or _UNSCALED))
    return _of_mesh(load_mesh(uri, factors, resolver, selection))


def _of_mesh(mesh: Mesh | None) -> Shape | None:
    return Shape("mesh", Pose(), mesh=mesh) if mesh else None
