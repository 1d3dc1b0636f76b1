"""Selects entities by name, category, tags and region."""

import itertools
import math
from collections.abc import Callable, Mapping

import mujoco
import numpy as np

from roqsim.core import shapes
from roqsim.core.catalog import Box, EntityFilter, Hull, Region, Sphere
from roqsim.core.scene import Scene
from roqsim.errors import InputError
from roqsim.geometry import MAX_COORDINATE, Pose, vec3
from roqsim.physics.state import State

MAX_PATTERN = 1000
MAX_HULL_POINTS = 10_000
# Metres of thickness given to points, planes and polygons, which MuJoCo has no shape for.
_THIN = 1e-4


def select(scene: Scene, state: State, where: EntityFilter) -> list[str]:
    matches = name_matcher(where.pattern)
    names = [
        name
        for name in scene.entities
        if matches(name)
        and where.tags.matches((info := scene.assembly(name).info).tags)
        and (not where.categories or info.category in where.categories)
    ]
    if where.region is None:
        return names
    boxes = {n: (entity_bounds(scene, state, n), state.pose(scene.frame(n))) for n in names}
    return overlapping(boxes, where.region)


def entity_bounds(scene: Scene, state: State, name: str) -> Box | None:
    """The box around all of the entity's geoms as they are now, in the frame of its root."""
    root = scene.frame(scene.entity(name).name).body
    state.update_poses()
    return shapes.tree_bounds(state.model, state.data, root)


def name_matcher(pattern: str) -> Callable[[str], bool]:
    """A test for names. It uses RE2, so that no pattern can take more than linear time."""
    if not pattern:
        return lambda _: True
    if len(pattern) > MAX_PATTERN:
        raise InputError(f"a filter has at most {MAX_PATTERN} characters")
    import re2

    options = re2.Options()
    options.posix_syntax = options.perl_classes = options.word_boundary = True
    options.log_errors = False
    options.max_mem = 2**20
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise InputError(
            f"the filter is not a POSIX extended regular expression: {cause}"
        ) from None
    return lambda name: compiled.search(name) is not None


def overlapping(boxes: Mapping[str, tuple[Box | None, Pose]], region: Region) -> list[str]:
    """The names whose boxes touch `region`, as MuJoCo measures it in a temporary model."""
    spec = mujoco.MjSpec()
    _add_region(spec, region)
    for bounds, frame in boxes.values():
        _add_box(spec, bounds or Box((0.0,) * 3, (0.0,) * 3), frame)
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return [
        name
        for geom, name in enumerate(boxes, start=1)
        if mujoco.mj_geomDistance(model, data, 0, geom, 1.0, None) <= _THIN
    ]


def _add_region(spec: mujoco.MjSpec, region: Region) -> None:
    numbers = np.hstack([np.ravel(part) for part in region])
    if not (np.abs(numbers) <= MAX_COORDINATE).all():
        raise InputError(f"bounds must be finite and within {MAX_COORDINATE:g} m")
    match region:
        case Box():
            _add_box(spec, region, Pose())
        case Sphere(centre, radius):
            if radius < 0:
                raise InputError("a sphere's radius cannot be negative")
            spec.worldbody.add_geom(pos=centre, size=(max(radius, _THIN), 0, 0))
        case Hull(points):
            if not 3 <= len(points) <= MAX_HULL_POINTS:
                raise InputError(f"a convex hull has 3 to {MAX_HULL_POINTS} points")
            centre = vec3(np.mean(points, axis=0))
            local = np.array(points) - centre
            thickness = max(_THIN, 1e-5 * math.hypot(*np.ptp(local, axis=0)))
            corners = thickness * np.array(list(itertools.product((-1, 1), repeat=3)))
            spec.add_mesh(name="hull", uservert=(local[:, None] + corners).ravel())
            spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="hull", pos=centre)


def _add_box(spec: mujoco.MjSpec, box: Box, frame: Pose) -> None:
    low, high = np.array(box.low), np.array(box.high)
    pose = frame @ Pose(vec3((low + high) / 2))
    size = np.maximum(np.abs(high - low) / 2, _THIN)
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX, pos=pose.position, quat=pose.orientation, size=size
    )
