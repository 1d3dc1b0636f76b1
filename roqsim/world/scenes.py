"""The surroundings that `sim.world` names: an MJCF scene, an SDF file or a Nav2 map."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import mujoco

from roqsim.errors import InputError, Problem
from roqsim.errors.refusals import UnsupportedFormatError
from roqsim.inputs import gazebo, xmltext
from roqsim.inputs.resources import Resolver
from roqsim.inputs.suffixes import MODEL_SUFFIXES, WORLD_SUFFIXES
from roqsim.world.config.entries import Entry
from roqsim.world.config.settings import SimSettings
from roqsim.world.maps import walls
from roqsim.world.maps.files import read_map
from roqsim.world.maps.grid import Grid
from roqsim.world.models import mjcf
from roqsim.world.parsing.nodes import Table
from roqsim.world.planning.planner import input_problems

FLOOR = "roqsim_scenes:empty_floor"


class Surroundings(NamedTuple):
    """`entries` are for the models of an SDF file. `grid` is the map that the scene was built from."""

    scene: mujoco.MjSpec
    entries: list[Entry]
    grid: Grid | None = None


def from_settings(
    sim: Table, settings: SimSettings, resolver: Resolver, problems: list[Problem]
) -> Surroundings:
    reference, at = sim.get("world"), sim.at("world")
    if not isinstance(reference, str):
        reference = "roqsim_scenes:empty_room"
    try:
        path = resolver.beside(at).find(reference, "scene", MODEL_SUFFIXES)
        if path.suffix.lower() in WORLD_SUFFIXES:
            grid = read_map(path, resolver)
            return Surroundings(walls.scene(grid, settings.wall_height), [], grid)
        text = xmltext.read_xml(path)
        if xmltext.root_tag(text, str(path)) == "sdf":
            return _from_sdf(path, str(path), settings.xacro_args, resolver, problems)
        return Surroundings(mjcf.read_mjcf(text, str(path), resolver.at(path.parent)), [])
    except InputError as error:
        problems += input_problems(at, "sim.world", error)
        return Surroundings(mujoco.MjSpec(), [])


def from_text(text: str, name: str, resolver: Resolver, problems: list[Problem]) -> Surroundings:
    """From SDF or MJCF, which messages call `name`. Raises InputError."""
    if xmltext.root_tag(text, name) != "sdf":
        return Surroundings(mjcf.read_mjcf(text, name, resolver), [])
    if xmltext.uses_xacro(text, name):
        raise UnsupportedFormatError(f"{name} needs xacro, which is read only from a file")
    return _from_sdf(text, name, {}, resolver, problems)


def is_sdf_scene(path: Path, resolver: Resolver) -> bool:
    """Whether an SDF file is a world, or a model that would not go into the empty room as one entity.

    A building would not, since the room's walls would cut through it.
    """
    from roqsim.description.sdf.world import read_sdf
    from roqsim.world.models.sdf_models import is_robot

    if gazebo.holds_world(path):
        return True
    try:
        members = read_sdf(path, resolver, {}).members
    except InputError:  # Loading it as a model reports that.
        return False
    fixed = (
        m.description.anchored and not is_robot(m.description) for m in members if m.description
    )
    return len(members) > 1 or any(fixed) or any(m.script or not m.description for m in members)


def _from_sdf(
    source: Path | str,
    name: str,
    xacro_args: Mapping[str, object],
    resolver: Resolver,
    problems: list[Problem],
) -> Surroundings:
    """A file that has a model and no world gets an open floor."""
    from roqsim.description.sdf.world import read_sdf
    from roqsim.world import sdf_worlds

    sdf = read_sdf(source, resolver, xacro_args, name)
    entries = sdf_worlds.entries(sdf, resolver, problems)
    if sdf.is_world:
        return Surroundings(sdf_worlds.scene(sdf), entries)
    floor = resolver.find(FLOOR, "scene", MODEL_SUFFIXES)
    return Surroundings(mjcf.read_mjcf(xmltext.read_xml(floor), str(floor), resolver), entries)
