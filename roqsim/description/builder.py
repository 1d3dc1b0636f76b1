"""Bodies, joints and geoms into a MuJoCo spec."""

import itertools
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from roqsim.core.geometry import Pose
from roqsim.description.bodies import Body
from roqsim.description.inertia import principal
from roqsim.description.meshes import Asset, Look
from roqsim.description.model import Contact, Inertial, Joint, Shape, unused
from roqsim.description.wheels import across
from roqsim.world.models import FRAME_GROUP

_VISUAL_GROUP, _COLLISION_GROUP = 2, 3
_PLAIN = Look((0.7, 0.7, 0.72, 1.0))
_HULL_VERTICES = 200
# Files give up to 1e5 to mean "does not slip", which would make MuJoCo's contacts spongy.
_MOST_FRICTION = 2.0
_HINGE, _SLIDE = mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE


def build(bodies: list[Body], inertials: Mapping[Body, Inertial]) -> mujoco.MjSpec:
    """The root has no joint yet. No two of the bodies collide with each other."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    geoms = _Geoms(spec, {link.name for body in bodies for link in body.links})
    made: dict[Body | None, Any] = {None: spec.worldbody}
    for body in bodies:
        made[body] = element = made[body.parent].add_body(name=body.name, **_at(body.pose))
        _set_inertia(element, inertials[body])
        if body.joint:
            _add_joint(element, body.joint)
        for link, pose in body.links.items():
            if link.name != body.name:
                element.add_site(name=link.name, group=FRAME_GROUP, **_at(pose))
            for index, shape in enumerate(link.collisions):
                geoms.add_collision(element, link.name, pose, shape, first=not index)
            for shape in link.visuals:
                geoms.add_visual(element, link.name, pose, shape)
    solid = [body.name for body in bodies if any(link.collisions for link in body.links)]
    for first, second in itertools.combinations(solid, 2):
        spec.add_exclude(bodyname1=first, bodyname2=second)
    return spec


def _at(pose: Pose) -> dict[str, Any]:
    return {"pos": pose.position, "quat": pose.orientation}


def _set_inertia(body: Any, inertial: Inertial) -> None:
    moments, axes = principal(inertial.tensor)
    turn = np.empty(4)
    mujoco.mju_mat2Quat(turn, axes.ravel())
    body.explicitinertial = True
    body.mass, body.ipos, body.iquat, body.inertia = inertial.mass, inertial.centre, turn, moments


def _add_joint(body: Any, joint: Joint) -> None:
    freedoms = {joint.name: (_SLIDE if joint.kind == "prismatic" else _HINGE, joint.axis)}
    if joint.kind == "planar":
        x, y = across(joint.axis)
        named = {"x": (_SLIDE, x), "y": (_SLIDE, y), "theta": (_HINGE, joint.axis)}
        freedoms = {f"{joint.name}_{name}": freedom for name, freedom in named.items()}
    for name, (kind, axis) in freedoms.items():
        element = body.add_joint(name=name, type=kind, axis=axis, frictionloss=joint.friction)
        element.damping[0] = joint.damping
        if joint.limits and not joint.mimic:  # A follower's limits could only fight its leader.
            element.range = joint.limits[0], max(joint.limits[1], joint.limits[0] + 1e-6)
            element.solref_limit = 0.005, 1.0


class _Geoms:
    """A link's first collision geom has its name. The rest are `LINK_collision` and `LINK_visual`."""

    def __init__(self, spec: mujoco.MjSpec, links: set[str]) -> None:
        self._spec = spec
        self._names = links
        self._files: set[str] = set()

    def add_collision(self, body: Any, link: str, pose: Pose, shape: Shape, *, first: bool) -> None:
        name = link if first else unused(f"{link}_collision", self._names)
        geom = self._add(body, name, pose, shape, shape.mesh.whole if shape.mesh else None)
        geom.group = _COLLISION_GROUP
        _set_contact(geom, shape.contact)

    def add_visual(self, body: Any, link: str, pose: Pose, shape: Shape) -> None:
        """A mesh's own colours come before the URDF's, as in RViz."""
        for asset, own in shape.mesh.parts if shape.mesh else [(None, None)]:
            geom = self._add(body, unused(f"{link}_visual", self._names), pose, shape, asset)
            geom.group, geom.contype, geom.conaffinity = _VISUAL_GROUP, 0, 0
            rgba, texture = own or shape.look or _PLAIN
            if texture:
                geom.material = self._material(texture)
            else:
                geom.rgba = rgba

    def _add(self, body: Any, name: str, pose: Pose, shape: Shape, mesh: Asset | None) -> Any:
        kind = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
        geom = body.add_geom(
            name=name, type=kind, size=shape.size, mass=0, **_at(pose @ shape.pose)
        )
        if mesh:
            geom.meshname = mesh.name
            if self._store(mesh):
                added = self._spec.add_mesh(name=mesh.name, file=mesh.name)
                added.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # It needs no volume.
                added.maxhullvert = _HULL_VERTICES
        return geom

    def _material(self, texture: Asset) -> str:
        name = texture.name
        if self._store(texture):
            self._spec.add_texture(name=name, file=name, type=mujoco.mjtTexture.mjTEXTURE_2D)
            self._spec.add_material(name=name).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
        return name

    def _store(self, asset: Asset) -> bool:
        """Whether it is new to the spec."""
        if asset.name in self._files:
            return False
        self._files.add(asset.name)
        self._spec.assets[asset.name] = asset.content
        return True


def even_out(spec: mujoco.MjSpec, model: mujoco.MjModel, tyres: list[str]) -> None:
    """Make these bodies' skidding tyres alike. `model` is `spec` compiled, with its free joint.

    MuJoCo softens a contact with its distance from the centre of mass, which would make an unevenly
    loaded skid steer creep forward as it turns.
    """
    softness = np.array([model.body(name).invweight0[0] for name in tyres])
    for name, factor in zip(tyres, softness / softness.mean(), strict=True):
        spec.geom(name).solref *= factor


def _set_contact(geom: Any, contact: Contact) -> None:
    """Gazebo takes the lower friction of two surfaces. MuJoCo needs a priority for that."""
    if contact.skidding:
        # Lightly damped and with high friction, a skidding tyre turns alike at every heading.
        geom.priority, geom.friction[0] = 1, _MOST_FRICTION
        geom.solref, geom.solimp[:3] = (-7000, -13), (0.9, 0.9, 0.001)
        geom.margin = 1e-3  # As deep as it sinks, so that it rolls on its true radius.
    elif contact.friction is not None:
        geom.friction[0] = min(contact.friction, _MOST_FRICTION)
        geom.priority = int(contact.friction < 1)
        if contact.friction <= 0.01:
            geom.condim = 1
