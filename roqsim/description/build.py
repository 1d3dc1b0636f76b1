"""Building a MuJoCo spec from a repaired description. This stage makes no guesses."""

import itertools
from typing import Any

import mujoco
import numpy as np

from roqsim.control import motors
from roqsim.core.assembly import compiled
from roqsim.core.pieces import frame_name, piece_name
from roqsim.core.plan import FRAME_GROUP
from roqsim.description.bodies import Body, fuse
from roqsim.description.convex.pieces import HULL_VERTICES
from roqsim.description.inertia import body_inertia, principal
from roqsim.description.meshes import Appearance, Asset
from roqsim.description.model import Description, Friction, Joint, Link, Shape, unused
from roqsim.description.wheels import across, find_wheels
from roqsim.geometry import Pose, rotate
from roqsim.physics import contacts, custom_data

_VISUAL_GROUP, _COLLISION_GROUP = 2, 3
_PLAIN = Appearance((0.7, 0.7, 0.72, 1.0))
_HINGE, _SLIDE = mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE


def build(description: Description) -> mujoco.MjSpec:
    """The wheels get no motors here; the drive component adds those."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    bodies = fuse(description)
    made: dict[Body | None, Any] = {None: spec.worldbody}
    for body in bodies:
        made[body] = element = made[body.parent].add_body(name=body.name, **_at(body.pose))
        _set_inertia(element, body)
        if body.joint:
            _add_joint(spec, element, body.joint)
    places = {k.name: (made[body], pose) for body in bodies for k, pose in body.links.items()}
    geoms = _Geoms(spec, places)
    for body in bodies:
        for link, pose in body.links.items():
            if link.name != body.name:
                made[body].add_site(name=link.name, group=FRAME_GROUP, **_at(pose))
            for index, shape in enumerate(link.collisions):
                geoms.add_collision(link, shape, first=not index)
            for shape in link.visuals:
                geoms.add_visual(link, shape)
    _exclude_contacts(spec, bodies)
    _add_servos(spec, bodies, description)
    for joint in description.joints.values():
        _add_mimic(spec, joint, description)
    if not (description.anchored or description.bolted):
        made[bodies[0]].add_freejoint()
    return spec


def start_positions(description: Description) -> dict[str, float]:
    """The start position of each joint that does not start at zero."""
    joints = [joint for joint in description.joints.values() if joint.scalar]
    start = {joint.name: joint.initial or 0.0 for joint in joints}
    for joint in joints:
        if mimic := joint.mimic:
            start[joint.name] = mimic.multiplier * start[mimic.leader] + mimic.offset
    return {name: position for name, position in start.items() if position}


def _at(pose: Pose) -> dict[str, Any]:
    return {"pos": pose.position, "quat": pose.orientation}


def _set_inertia(element: Any, body: Body) -> None:
    inertial = body_inertia(body)
    moments, axes = principal(inertial.tensor)
    turn = np.empty(4)
    mujoco.mju_mat2Quat(turn, axes.ravel())
    element.explicitinertial = True
    element.mass, element.ipos = inertial.mass, inertial.centre
    element.iquat, element.inertia = turn, moments
    if weightless := [k.inertial.mass for k in body.links if k.inertial and not k.has_weight]:
        element.gravcomp = sum(weightless) / (inertial.mass or 1.0)


def _add_joint(spec: mujoco.MjSpec, body: Any, joint: Joint) -> None:
    axes = {joint.name: (_SLIDE if joint.kind == "prismatic" else _HINGE, joint.axis)}
    if joint.kind == "planar":
        x, y = across(joint.axis)
        named = {"x": (_SLIDE, x), "y": (_SLIDE, y), "theta": (_HINGE, joint.axis)}
        axes = {f"{joint.name}_{name}": motion for name, motion in named.items()}
    for name, (kind, axis) in axes.items():
        element = body.add_joint(name=name, type=kind, axis=axis, frictionloss=joint.friction)
        # With MuJoCo's default softness, a joint creeps under a load that its friction should hold.
        element.solref_friction, element.solimp_friction[:2] = (0.005, 1.0), 0.9999
        element.damping[0] = joint.damping
        element.stiffness[0], element.springref = joint.stiffness, joint.spring_reference
        if joint.effort:
            element.actfrcrange = -joint.effort, joint.effort
        if joint.velocity:
            custom_data.write(spec, name, "speed_limit", [joint.velocity])
        if joint.limits:
            element.range = joint.limits[0], max(joint.limits[1], joint.limits[0] + 1e-6)
            element.solref_limit = 0.005, 1.0


def _exclude_contacts(spec: mujoco.MjSpec, bodies: list[Body]) -> None:
    """As in Gazebo, two bodies collide if either asks for it, unless one is the other's parent."""
    solid = [body for body in bodies if any(link.collisions for link in body.links)]
    asking = {body for body in solid if any(link.self_collides for link in body.links)}
    for first, second in itertools.combinations(solid, 2):
        if second.parent is first or asking.isdisjoint((first, second)):
            spec.add_exclude(bodyname1=first.name, bodyname2=second.name)


def _add_servos(spec: mujoco.MjSpec, bodies: list[Body], description: Description) -> None:
    if not (held := [body for body in bodies if body.joint and body.joint.servo]):
        return
    model = compiled(spec)
    driven = dict.fromkeys(description.drive.joints if description.drive else (), 0.0)
    carrying = {body: w for w in find_wheels(bodies, driven) for body in w.body.lineage()}
    for body in held:
        assert body.joint
        carried = 0.0
        if wheel := carrying.get(body):  # Steering and suspension bear the whole robot.
            lever = 1.0 if body.joint.kind == "prismatic" else 2 * wheel.radius
            carried = model.body_mass.sum() * lever**2
        own = float(model.joint(body.joint.name).M0[0])
        motors.add_position_motor(spec, spec.joint(body.joint.name), own, carried)


def _add_mimic(spec: mujoco.MjSpec, joint: Joint, description: Description) -> None:
    if not (mimic := joint.mimic):
        return
    coupling = spec.add_equality(
        name=joint.name, type=mujoco.mjtEq.mjEQ_JOINT, name1=joint.name, name2=mimic.leader
    )
    coupling.data[:5] = mimic.offset, mimic.multiplier, 0, 0, 0
    coupling.solref, coupling.solimp[:3] = (0.004, 1.0), (0.99, 0.999, 0.001)
    if description.joints[mimic.leader].servo:
        motors.add_rotor(spec.joint(joint.name))


class _Geoms:
    """A link's first collision geom has the link's name. Others are `LINK_collision` and `LINK_visual`."""

    def __init__(self, spec: mujoco.MjSpec, places: dict[str, tuple[Any, Pose]]) -> None:
        """`places` has each link's body, and its pose there."""
        self._spec = spec
        self._places = places
        self._names = set(places)
        self._files: set[str] = set()

    def add_collision(self, link: Link, shape: Shape, *, first: bool) -> None:
        name = link.name if first else unused(f"{link.name}_collision", self._names)
        whole = shape.mesh.whole if shape.mesh else None
        for geom in self._add_pieces(link, name, shape) or [self._add(link, name, shape, whole)]:
            geom.group = _COLLISION_GROUP
            self._set_friction(geom, link, shape.friction)

    def _add_pieces(self, link: Link, name: str, shape: Shape) -> list[Any]:
        body, pose = self._places[link.name]
        pose, geoms = pose @ shape.pose, []
        if shape.pieces:
            body.add_site(name=frame_name(name), group=5, **_at(pose))
        for index, piece in enumerate(shape.pieces):
            # Setting attributes takes a third of the time of passing them as keywords.
            geoms.append(geom := body.add_geom())
            geom.name, geom.mass = piece_name(name, index), 0
            geom.pos, geom.quat = pose @ piece.pose
            if mesh := piece.mesh:
                geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, mesh.name
                if self._store(mesh):
                    added = self._spec.add_mesh(name=mesh.name, file=mesh.name)
                    added.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            else:
                geom.type, geom.size = mujoco.mjtGeom.mjGEOM_BOX, piece.size
        return geoms

    def _set_friction(self, geom: Any, link: Link, friction: Friction) -> None:
        along, across = (1.0 if mu is None else mu for mu in (friction.along, friction.across))
        if not (along or across):
            geom.condim, geom.priority = 1, 1  # It slides freely however friction is mixed.
        elif friction.direction is None or along == across:
            geom.friction[0] = along
        else:
            body, pose = self._places[friction.frame or link.name]
            geom.friction[0] = max(along, across)
            direction = rotate(pose.orientation, friction.direction)
            contacts.direct_friction(self._spec, geom.name, body, direction, along, across)

    def add_visual(self, link: Link, shape: Shape) -> None:
        """A mesh's own colours take precedence over the URDF's, as in RViz."""
        for asset, own in shape.mesh.parts if shape.mesh else [(None, None)]:
            geom = self._add(link, unused(f"{link.name}_visual", self._names), shape, asset)
            geom.group, geom.contype, geom.conaffinity = _VISUAL_GROUP, 0, 0
            rgba, texture = own or shape.look or _PLAIN
            if texture:
                geom.material = self._material(texture)
            else:
                geom.rgba = rgba

    def _add(self, link: Link, name: str, shape: Shape, mesh: Asset | None) -> Any:
        body, pose = self._places[link.name]
        kind = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
        geom = body.add_geom(
            name=name, type=kind, size=shape.size, mass=0, **_at(pose @ shape.pose)
        )
        if mesh:
            geom.meshname = mesh.name
            if self._store(mesh):
                added = self._spec.add_mesh(name=mesh.name, file=mesh.name)
                added.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # It needs no volume.
                added.maxhullvert = HULL_VERTICES
        return geom

    def _material(self, texture: Asset) -> str:
        name = texture.name
        if self._store(texture):
            self._spec.add_texture(name=name, file=name, type=mujoco.mjtTexture.mjTEXTURE_2D)
            self._spec.add_material(name=name).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
        return name

    def _store(self, asset: Asset) -> bool:
        """Add the asset's file to the spec. Returns False if it is there already."""
        if asset.name in self._files:
            return False
        self._files.add(asset.name)
        self._spec.assets[asset.name] = asset.content
        return True
