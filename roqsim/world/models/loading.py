"""Loading a model file and its manifest."""

import logging
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import mujoco

from roqsim import geometry
from roqsim.core.assembly import compiled
from roqsim.core.catalog import EntityInfo
from roqsim.core.config import Config, key
from roqsim.core.plan import FRAME_GROUP, FrameEdge
from roqsim.errors import NotFoundError, Origin, Problem, WorldError
from roqsim.errors.refusals import ModelError, UnsupportedFormatError
from roqsim.geometry import Vec3
from roqsim.inputs import checkouts, xmltext
from roqsim.inputs.resources import Resolver
from roqsim.inputs.suffixes import MANIFEST_SUFFIX, MODEL_SUFFIXES, PERSON_SUFFIX, stem
from roqsim.physics.options import attach, inherit
from roqsim.world.config.dialect import modernize
from roqsim.world.config.entries import Entry, read_entries
from roqsim.world.models import mjcf, reshape
from roqsim.world.models.model import Model, ModelOptions
from roqsim.world.parsing.nodes import Table, located
from roqsim.world.parsing.validation import validate
from roqsim.world.parsing.yaml_reader import read_yaml

_AS_IT_IS = ModelOptions()

_log = logging.getLogger("roqsim")


class FrameConfig(Config):
    name: str = key(..., "Name of the new frame.", min_length=1)
    parent: str | None = key(None, "A body or an earlier frame; the root by default.")
    pos: Vec3 = key(geometry.ZERO, "Position in the parent, m.")
    rpy: Vec3 = key(geometry.ZERO, "Roll, pitch and yaw in the parent, rad.")


class Manifest(Config):
    """`MODEL.manifest.yaml`, beside a model."""

    version: Literal[1] = key(1, "Version of the manifest format.")
    description: str = key("", "What the model is.")
    tags: tuple[str, ...] = key((), "Tags for every entity that is made from the model.")
    components: Any = key(None, "Entries that every spawn gets. `plugins` in the older dialect.")
    assets: tuple[str, ...] = key((), "Further packages to search for meshes and textures.")
    frames: tuple[FrameConfig, ...] = key((), "Further TF frames, which sensors can mount on.")
    home: dict[str, float] = key({}, "Start position by joint name.")


def load_model(reference: str, resolver: Resolver, options: ModelOptions = _AS_IT_IS) -> Model:
    """Raises InputError. Each call returns a new spec, which the caller may edit."""
    path = resolver.find(reference, "model", MODEL_SUFFIXES)
    if path.name.endswith(PERSON_SUFFIX):
        from roqsim.world.models.people import load_person

        return load_person(path, resolver.at(path.parent))
    if not path.name.lower().endswith(MODEL_SUFFIXES):
        raise UnsupportedFormatError(
            f"{path} is not a model: those end in {', '.join(MODEL_SUFFIXES)}"
        )
    here = resolver.at(path.parent)
    manifest, entries = read_manifest(path, here)
    packages = [folder for name in manifest.assets for folder in here.package_folders(name)]
    text = xmltext.read_xml(path)
    if xmltext.root_tag(text, str(path)) == "sdf":
        from roqsim.world.models.sdf_models import import_sdf

        model = import_sdf(path, str(path), resolver, options)
    else:
        if path.suffix == ".xacro" or xmltext.uses_xacro(text, str(path)):
            from roqsim.description.expansion import expand

            text = expand(path, options.xacro_args, resolver)
        model = parse_model(text, str(path), here, packages, options)
    model.name = model.name or stem(path)
    model.info = EntityInfo(description=manifest.description, tags=manifest.tags)
    model.entries += entries
    model.foreign = checkouts.holds(path) and any(e.match_by_ref for e in entries)
    model.home |= manifest.home
    for frame in manifest.frames:
        _add_frame(model, frame)
    return model


def parse_model(
    text: str,
    source: str,
    resolver: Resolver,
    packages: Sequence[Path] = (),
    options: ModelOptions = _AS_IT_IS,
) -> Model:
    """A model from its text. Its name is empty if the text gives none."""
    tag = xmltext.root_tag(text, source)
    if tag not in ("robot", "sdf", "mujoco"):
        what = f"starts with <{tag}>"
        if not tag:
            what = f"is not XML: {xmltext.stray_start(text, source)}"
        raise UnsupportedFormatError(f"{source} {what}; a model is URDF, SDF or MJCF")
    if xmltext.uses_xacro(text, source):
        raise UnsupportedFormatError(f"{source} needs xacro, which is read only from a file")
    if tag == "robot":
        from roqsim.world.models.robot_files import import_urdf

        return import_urdf(text, source, resolver, options)
    if tag == "sdf":
        from roqsim.world.models.sdf_models import import_sdf

        return import_sdf(text, source, resolver, options)
    if options.joint_modes:
        raise ModelError(f"{source} is MJCF, which states its own actuators; drop `joint_modes`")
    spec = mjcf.read_mjcf(text, source, resolver, packages)
    name = "" if spec.modelname == mujoco.MjSpec().modelname else spec.modelname
    return from_spec(name, spec, source)


def read_manifest(model: Path, resolver: Resolver) -> tuple[Manifest, list[Entry]]:
    path = model.with_name(stem(model) + MANIFEST_SUFFIX)
    node = read_yaml(resolver.permit(path)) if os.path.isfile(path) else None
    origin = Origin(str(path))
    table = node if isinstance(node, Table) else Table(origin)
    if node is not table:  # The file is a bare list of entries, or is empty.
        table.put("components", node, origin)
    problems: list[Problem] = []
    if "plugins" in table:  # `fov` serves only `show_fov`, which is refused.
        table = table.without("fov")
        if isinstance(table.get("assets"), str):
            table.put("assets", located([table["assets"]], table.at("assets")), table.at("assets"))
    table = modernize(table, problems)
    manifest = validate(Manifest, table, "", problems)
    entries = read_entries(table, problems)
    for entry in entries:
        if entry.spawns:
            problems.append(Problem("config", entry.origin, f"a manifest cannot hold {entry.ref}"))
    if problems or manifest is None:
        raise WorldError(*problems)
    return manifest, entries


def from_spec(name: str, spec: mujoco.MjSpec, source: str) -> Model:
    """Extract a model from an MJCF spec, without the floor, sky and lights around it."""
    home = _home_keyframe(spec)
    world = spec.worldbody
    floors = [geom for geom in world.geoms if geom.type == mujoco.mjtGeom.mjGEOM_PLANE]
    if floors:
        _log.warning("%s: its floor is left out; the world has its own", source)
    _keep_floor_contacts(spec, {floor.name for floor in floors})
    skies = [t for t in spec.textures if t.type == mujoco.mjtTexture.mjTEXTURE_SKYBOX]
    for element in (*floors, *skies, *world.lights, *spec.keys):
        spec.delete(element)
    spec.memory = -1
    roots = list(world.bodies)
    free = [body for body in roots if any(_is_free(joint) for joint in body.joints)]
    shaped = world.first_geom() is not None
    if not (roots or shaped):
        raise ModelError(f"{source} has no body or geom")
    if free and (len(roots) > 1 or shaped):
        raise ModelError(f"{source} has a free body among other things; load it as `sim.world`")
    if free and (fixtures := [*world.sites, *world.cameras]):
        _log.warning("%s: the sites and cameras of its world body are left out", source)
        for element in fixtures:
            spec.delete(element)
    alone = len(roots) == 1 and not (shaped or world.sites or world.cameras)
    if not (free or (alone and not roots[0].joints)):
        spec = _under_one_root(spec)
    elif _remove_placement(spec):
        joints = [joint.name for joint in roots[0].joints]
        for joint in list(roots[0].joints):
            spec.delete(joint)
        spec = _under_one_root(spec)
        for joint in joints:
            spec.worldbody.first_body().add_freejoint(name=joint)
    for index, body in enumerate(spec.bodies[1:]):
        body.name = body.name or (f"body_{index}" if index else "base_link")
    return Model(name, spec, _links(spec), home=home)


def _keep_floor_contacts(spec: mujoco.MjSpec, floors: set[str]) -> None:
    """Restate contact pairs with the floor on the model's own geoms, since the floor is not its own.

    A model that has no floor may name the world's, which is `floor`.
    """
    floors = floors if spec.geom("floor") else floors | {"floor"}
    for pair in list(spec.pairs):
        own = {pair.geomname1, pair.geomname2} - floors
        if len(own) != 1 or (geom := spec.geom(own.pop())) is None:
            continue
        if not (geom.contype or geom.conaffinity):
            geom.conaffinity = 1
        if pair.condim == 1 or pair.friction[0] != 1:
            geom.condim, geom.friction = pair.condim, pair.friction[[0, 2, 3]]
            geom.priority = max(geom.priority, 1)
        spec.delete(pair)


def _is_free(joint: Any) -> bool:
    return bool(joint.type == mujoco.mjtJoint.mjJNT_FREE)


def _remove_placement(spec: mujoco.MjSpec) -> bool:
    """Remove the position and heading that the file gives the root. Returns whether it is tilted.

    A tilt is kept, because it may be what makes the model stand upright.
    """
    root, plain = spec.worldbody.first_body(), mujoco.mjtOrientation.mjORIENTATION_QUAT
    if not spec.worldbody.frames and root.alt.type == plain and not root.quat[1:].any():
        return False
    turn = geometry.quat(compiled(spec).body_quat[1])
    for placed in (root, *spec.worldbody.frames):
        placed.pos, placed.quat, placed.alt.type = geometry.ZERO, geometry.Pose().orientation, plain
    if tilted := math.hypot(turn[1], turn[2]) > 1e-6:
        root.quat = turn
    return tilted


def _under_one_root(spec: mujoco.MjSpec) -> mujoco.MjSpec:
    for body in spec.worldbody.bodies:
        body.mocap = False  # Only children of the world can be mocap bodies.
    outer = mujoco.MjSpec()
    taken = {body.name for body in spec.bodies}
    root = outer.worldbody.add_body(name="mount" if "base_link" in taken else "base_link")
    inherit(outer, spec)
    attach(outer, spec, "", root.add_frame())
    return outer


def _home_keyframe(spec: mujoco.MjSpec) -> dict[str, float]:
    """The hinge and slide positions of a keyframe named `home`."""
    if spec.key("home") is None:
        return {}
    model = compiled(spec)
    qpos = model.key("home").qpos
    joints = (model.joint(i) for i in range(model.njnt))
    return {j.name: float(qpos[j.qposadr[0]]) for j in joints if j.name and len(j.qpos0) == 1}


def _links(spec: mujoco.MjSpec) -> list[FrameEdge]:
    bodies = spec.bodies[1:]
    names = {body.name for body in bodies}
    sites = [s for s in spec.sites if s.group == FRAME_GROUP and s.name and s.name not in names]
    return [
        *(FrameEdge(body.parent.name, body.name, not body.joints) for body in bodies[1:]),
        *(FrameEdge(site.parent.name, site.name, True) for site in sites),
    ]


def _add_frame(model: Model, frame: FrameConfig) -> None:
    spec, parent = model.spec, frame.parent or model.root.name
    pose = geometry.Pose(frame.pos, geometry.from_rpy(*frame.rpy))
    if spec.body(frame.name) or spec.site(frame.name):
        raise ModelError(f"the manifest's frame {frame.name!r} is already in {model.name}")
    if not (spec.body(parent) or spec.site(parent)):
        raise NotFoundError("parent frame", parent, (link.child for link in model.links))
    body, pose = reshape.in_body(spec, spec.body(parent) or spec.site(parent), pose)
    body.add_site(name=frame.name, pos=pose.position, quat=pose.orientation, group=FRAME_GROUP)
    model.links.append(FrameEdge(parent, frame.name, True))
