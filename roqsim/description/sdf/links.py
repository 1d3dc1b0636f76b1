"""A <link> with its inertia, its shapes and its lights."""

import mujoco
import numpy as np

from roqsim.core.assembly import compiled
from roqsim.description.model import Inertial, Link, Shape
from roqsim.description.sdf.files import Files
from roqsim.description.sdf.frames import Frame, Frames
from roqsim.description.sdf.lights import read_light
from roqsim.description.sdf.models import Model
from roqsim.description.sdf.shapes import read_shape
from roqsim.description.tags import Tag
from roqsim.geometry import Pose, Vec3, quat

_WATER = 1000.0  # The format's default density, kg/m³.


def read_link(frame: Frame, name: str, scale: Vec3, frames: Frames, files: Files) -> Link:
    model, tag = frame
    assert tag
    files.count("links")
    own = frames.pose(frame)

    def pose_of(part: Tag) -> Pose:
        return frames.placed(model, part, frame).relative_to(own) if part.first("pose") else Pose()

    link, densities = Link(name), []
    link.has_weight = tag.flag("gravity", default=True)
    link.self_collides = tag.flag("self_collide") | _self_collides(model)
    for kind, shapes in (("collision", link.collisions), ("visual", link.visuals)):
        for part in tag.all(kind):
            with files.at(part):
                if shape := read_shape(part, pose_of(part), scale, files, model.resolver):
                    shapes.append(shape)
                    shape.name = part.name
                    densities.append(part.optional("density"))
    for part in tag.all("light"):
        with files.at(part):
            link.lights += filter(None, [read_light(part, pose_of(part))])
    inertial = tag.first("inertial")
    with files.at(inertial or tag):
        if inertial.attribute("auto").lower() in ("true", "1") and link.collisions:
            link.inertial = _computed(inertial, link.collisions, densities)
        elif model.static and "nan" in "".join(inertial.element.itertext()).lower():
            inertial.note_all()  # Gazebo Classic's building editor saves this, and never uses it.
            link.inertial = _stated(Tag(), Pose())
        else:
            link.inertial = _stated(inertial, pose_of(inertial))
    return link


def _self_collides(model: Model) -> bool:
    own = model.tag.flag("self_collide")
    return _self_collides(model.parent) or own if model.merged and model.parent else own


def _stated(tag: Tag, pose: Pose) -> Inertial:
    """What the file leaves out has the format's defaults, which are 1 kg and 1 kg m²."""
    names = "ixx", "ixy", "ixz", "iyy", "iyz", "izz"
    moments = tag.first("inertia")
    xx, xy, xz, yy, yz, zz = (moments.number(n, default=float(n[1] == n[2])) for n in names)
    given = np.clip([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]], -1e30, 1e30)
    axes = pose.matrix
    return Inertial(tag.number("mass", default=1.0), np.array(pose.position), axes @ given @ axes.T)


def _computed(tag: Tag, shapes: list[Shape], densities: list[float | None]) -> Inertial:
    """From the collision shapes, each of one density. A mesh counts as its convex hull."""
    spec, usual = mujoco.MjSpec(), tag.number("density", default=_WATER)
    body = spec.worldbody.add_body()
    for number, (shape, density) in enumerate(zip(shapes, densities, strict=False)):
        if shape.kind not in ("plane", "hfield"):
            kind = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
            geom = body.add_geom(type=kind, size=shape.size, density=density or usual)
            geom.pos, geom.quat = shape.pose
            if shape.mesh:
                geom.meshname = spec.add_mesh(
                    name=str(number), uservert=shape.mesh.points.ravel()
                ).name
    built = compiled(spec).body(1)
    found, axes = built.mass.item(), Pose(orientation=quat(built.iquat)).matrix
    mass = tag.number("mass", default=found)  # A stated mass scales the result.
    tag.note_all()
    moments = built.inertia * mass / (found or 1.0)
    return Inertial(mass, built.ipos.copy(), axes @ np.diag(moments) @ axes.T)
