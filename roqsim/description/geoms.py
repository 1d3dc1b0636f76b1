"""The geoms and the lights of a description's links, with the assets that they need."""

from collections.abc import Iterable
from typing import Any

import mujoco

from roqsim.core.pieces import frame_name, piece_name
from roqsim.description.convex.pieces import HULL_VERTICES
from roqsim.description.meshes import Appearance, Asset
from roqsim.description.model import Friction, Light, Link, Shape, unused
from roqsim.geometry import Pose, Vec3, rotate
from roqsim.physics import contacts

_VISUAL_GROUP, _COLLISION_GROUP = 2, 3
_TERRAIN_BASE = 1.0  # How far a height field is solid below its lowest point, m.
_PLAIN = Appearance((0.7, 0.7, 0.72, 1.0))


def at(pose: Pose) -> dict[str, Any]:
    return {"pos": pose.position, "quat": pose.orientation}


def add_light(body: Any, light: Light, pose: Pose = Pose()) -> None:
    """`pose` is that of the light's frame in the body. Only sunlight casts shadows, which are slow."""
    added = body.add_light(diffuse=light.diffuse, specular=light.specular, exponent=0)
    added.pos = (pose @ Pose(light.position)).position
    added.dir = rotate(pose.orientation, light.direction)
    added.castshadow = light.shadows and light.kind == "directional"
    if light.kind == "directional":
        added.type = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
    else:  # To OpenGL, a spot light with a cutoff of 180 degrees shines in every direction.
        added.cutoff = light.cutoff if light.kind == "spot" else 180
        added.attenuation = light.attenuation if any(light.attenuation) else (1, 0, 0)


def collision_names(link: Link, links: Iterable[str]) -> list[str]:
    """The geom of each collision shape. The first has the link's name, and others `LINK_collision`."""
    stem = f"{link.name}_collision"
    taken = {name for name in links if name.startswith(stem)} if link.collisions[1:] else set()
    return [unused(stem, taken) if n else link.name for n in range(len(link.collisions))]


class Geoms:
    """A link's visual geoms are named `LINK_visual`."""

    def __init__(self, spec: mujoco.MjSpec, places: dict[str, tuple[Any, Pose]]) -> None:
        """`places` has each link's body, and its pose there."""
        self._spec = spec
        self._places = places
        self._names = set(places)
        self._files: set[str] = set()

    def add_collision(self, link: Link, shape: Shape, name: str) -> None:
        whole = shape.mesh.whole if shape.mesh else None
        for geom in self._add_pieces(link, name, shape) or [self._add(link, name, shape, whole)]:
            geom.group = _COLLISION_GROUP
            self._set_friction(geom, link, shape.friction)

    def _add_pieces(self, link: Link, name: str, shape: Shape) -> list[Any]:
        body, pose = self._places[link.name]
        pose, geoms = pose @ shape.pose, []
        if shape.pieces:
            body.add_site(name=frame_name(name), group=5, **at(pose))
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
                kinds = mujoco.mjtGeom
                geom.type = kinds.mjGEOM_BOX if piece.size[2] else kinds.mjGEOM_CYLINDER
                geom.size = piece.size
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
            look = own or shape.look or _PLAIN
            if shape.recolors and shape.look and not (look.texture or shape.look.texture):
                look = shape.look
            if look.texture:
                geom.material = self._material(look.texture, look.repeats)
            if not look.texture or shape.opacity < 1:
                geom.rgba = *look.rgba[:3], look.rgba[3] * shape.opacity

    def _add(self, link: Link, name: str, shape: Shape, mesh: Asset | None) -> Any:
        body, pose = self._places[link.name]
        kind = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
        geom = body.add_geom(name=name, type=kind, size=shape.size, mass=0, **at(pose @ shape.pose))
        if mesh:
            geom.meshname = mesh.name
            if self._store(mesh):
                added = self._spec.add_mesh(name=mesh.name, file=mesh.name)
                added.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # It needs no volume.
                added.maxhullvert = HULL_VERTICES
        elif shape.heights:
            geom.hfieldname = self._height_field(shape.heights, shape.size)
        return geom

    def _height_field(self, heights: Asset, size: Vec3) -> str:
        name = Asset.of(f"{heights.name} {size}".encode(), "").name
        self._store(heights)
        if self._spec.hfield(name) is None:
            self._spec.add_hfield(name=name, file=heights.name, size=(*size, _TERRAIN_BASE))
        return name

    def _material(self, texture: Asset, repeats: tuple[float, float]) -> str:
        file = texture.name
        name = file if repeats == (1, 1) else "{}_{:g}_{:g}".format(file, *repeats)
        if self._store(texture):
            self._spec.add_texture(name=file, file=file, type=mujoco.mjtTexture.mjTEXTURE_2D)
        if self._spec.material(name) is None:
            material = self._spec.add_material(name=name, texrepeat=repeats)
            material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = file
        return name

    def _store(self, asset: Asset) -> bool:
        """Add the asset's file to the spec. Returns False if it is there already."""
        if asset.name in self._files:
            return False
        self._files.add(asset.name)
        self._spec.assets[asset.name] = asset.content
        return True
