"""A world as the occupancy grid that a robot navigates by."""

from collections.abc import Iterator, Sequence

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core import shapes
from roqsim.core.pieces import is_piece
from roqsim.core.scene import Scene
from roqsim.core.simulation import Simulation
from roqsim.core.standing import floor_level
from roqsim.export.outlines import Band, Outline, outline, under_surface
from roqsim.geometry import Pose
from roqsim.physics.state import State
from roqsim.world.maps.grid import FREE, OCCUPIED, UNKNOWN, Grid, Mask, check_size, enclosed

RESOLUTION = 0.05
BAND_WITHOUT_ROBOT = Band(0.05, 0.5)

# The margins around the map, m: unknown cells around walls, or free cells in an open world.
_RIM = 0.5
_OPEN_FLOOR = 10.0
_NARROWEST_ROOM = 1.0
_SURFACES = (int(mujoco.mjtGeom.mjGEOM_PLANE), int(mujoco.mjtGeom.mjGEOM_HFIELD))


def mobile_robots(scene: Scene) -> list[str]:
    """The entities that take a velocity command."""
    return sorted({port.entity for port in scene.velocity_inputs() if port.entity})


def height_band(simulation: Simulation, robots: Sequence[str]) -> Band:
    """The heights to map: from the highest step that wheels climb to the top of the tallest robot."""
    state, scene = simulation.state, simulation.scene
    state.update_poses()
    roots = [scene.frame(robot).body for robot in robots]
    geoms = np.flatnonzero(np.isin(state.model.body_rootid[state.model.geom_bodyid], roots))
    if not len(geoms):
        floor = round(floor_level(scene, state), 6)
        return Band(floor + BAND_WITHOUT_ROBOT.low, floor + BAND_WITHOUT_ROBOT.high)
    return band_of(state, geoms)


def band_of(state: State, geoms: NDArray[np.intp]) -> Band:
    """The heights at which something is in the way of a robot that has these geoms."""
    bottom, top = shapes.bounding_box(state.model, state.data, geoms, np.eye(3)[2:])
    step = min(BAND_WITHOUT_ROBOT.low, (top[0] - bottom[0]) / 2)
    return Band(float(bottom[0] + step), float(top[0]))


def occupancy_grid(
    simulation: Simulation,
    source: Grid | None = None,
    *,
    band: Band | None = None,
    resolution: float | None = None,
    loose_props: bool = True,
    robots_are_placed: bool = True,
    goals: Sequence[tuple[float, float]] = (),
) -> Grid:
    """Map the present state, leaving out mobile robots and whatever moves by itself.

    Floor is free if it is enclosed or a robot stands on it, and solids are occupied where they border
    on free floor. The rest is unknown. If the scene was built from a `source` map, that map says which
    floor is known, since the walls of a measured map have gaps. The map of an open world reaches out to
    the `goals`. The result never has a yaw.
    """
    from scipy import ndimage

    state, robots = simulation.state, mobile_robots(simulation.scene)
    state.update_poses()
    band = band or height_band(simulation, robots)
    resolution = resolution or (source.resolution if source else RESOLUTION)
    geoms = list(_obstacles(simulation, robots, loose_props=loose_props))
    surfaces = [geom for geom in geoms if state.model.geom_type[geom] in _SURFACES]
    bounded = ((geom, outline(state, geom, band)) for geom in geoms if geom not in surfaces)
    outlines = {geom: found for geom, found in bounded if found}
    stands = [state.pose(simulation.scene.frame(robot)).position[:2] for robot in robots]
    stands = stands if robots_are_placed else []

    def draw(grid: Grid) -> Mask:
        solid, pieces = np.zeros((2, *grid.cells.shape), np.bool_)
        for geom, polygon in outlines.items():
            polygon.stamp(pieces if is_piece(state.model, geom) else solid, grid)
        for geom in surfaces:
            solid |= under_surface(state, geom, band, *_centres(grid))
        return np.asarray(solid | _filled(pieces, grid, stands))

    if source:
        grid = _blank(source.corners(), resolution, source.origin.position[:2])
        solid, known = draw(grid), source.at(*_centres(grid))
        free, walls = ~solid & (known == FREE), known != UNKNOWN
    else:
        extent = _extent(simulation, list(outlines.values()), surfaces, stands)
        grid = _blank(np.concatenate((extent - _RIM, extent + _RIM)), resolution)
        solid = draw(grid)
        free, walls = enclosed(~solid), np.zeros_like(solid)
        if not free.any() or not all((free | solid)[_cell(grid, at)] for at in stands):
            extent = np.array([*extent, *goals])
            grid = _blank(np.concatenate((extent - _OPEN_FLOOR, extent + _OPEN_FLOOR)), resolution)
            solid = draw(grid)
            free, walls = ~solid, np.zeros_like(solid)
    grid.cells[free] = FREE
    grid.cells[solid & (walls | ndimage.maximum_filter(free, 3))] = OCCUPIED
    return grid


def ground_cells(simulation: Simulation, grid: Grid, height: float) -> Mask | None:
    """The cells that have ground at most a step below `height`. None if the world has terrain."""
    state = simulation.state
    geoms = np.array(
        list(_obstacles(simulation, mobile_robots(simulation.scene), loose_props=True)), int
    )
    kinds, band = state.model.geom_type[geoms], Band(height - BAND_WITHOUT_ROBOT.low, height + 0.01)
    if (kinds == _SURFACES[1]).any():
        return None
    ground = np.zeros(grid.cells.shape, np.bool_)
    for geom in geoms[kinds == _SURFACES[0]].tolist():
        ground |= under_surface(state, geom, band, *_centres(grid))
    for geom in [] if ground.all() else geoms[kinds != _SURFACES[0]].tolist():
        if found := outline(state, geom, band):
            found.stamp(ground, grid)
    return ground


def _filled(pieces: Mask, grid: Grid, stands: Sequence[tuple[float, float]]) -> Mask:
    """The cells of meshes, with the spaces that they seal. Those may be the inside of a wall.

    A space stays open if a robot stands in it or, when there is no robot, if it is as wide as a room.
    """
    from scipy import ndimage

    if not pieces.any():
        return pieces
    rooms = np.zeros_like(pieces)
    for row, column in (_cell(grid, at) for at in stands):
        if 0 <= row < rooms.shape[0] and 0 <= column < rooms.shape[1]:
            rooms[row, column] = True
    if not stands:
        rooms = ndimage.minimum_filter(~pieces, int(_NARROWEST_ROOM / grid.resolution) + 1)
    return pieces | enclosed(~pieces, away_from=rooms)


def _obstacles(
    simulation: Simulation, robots: Sequence[str], *, loose_props: bool
) -> Iterator[int]:
    model, scene = simulation.state.model, simulation.scene
    left_out = [
        scene.frame(name).body
        for name, entity in scene.entities.items()
        if name in robots or entity.kind == "human" or entity.motion == "driven"
    ]
    roots = model.body_rootid[model.geom_bodyid]
    wanted = ((model.geom_contype | model.geom_conaffinity) != 0) & ~np.isin(roots, left_out)
    if not loose_props:
        wanted &= model.body_treeid[model.geom_bodyid] < 0
    yield from np.flatnonzero(wanted).tolist()


def _extent(
    simulation: Simulation,
    outlines: Sequence[Outline],
    surfaces: Sequence[int],
    stands: Sequence[tuple[float, float]],
) -> NDArray[np.float64]:
    """Points that must lie within the map."""
    model, data = simulation.state.model, simulation.state.data
    points = [*map(np.array, stands), *(corner for o in outlines for corner in (o.low, o.high))]
    for geom in surfaces:
        if model.geom_type[geom] != _SURFACES[0]:
            points += shapes.bounding_box(model, data, [geom], np.eye(3)[:2])
        elif abs(data.geom_xmat[geom, 8]) < 0.5:  # A plane that serves as a wall.
            points.append(data.geom_xpos[geom, :2])
    return np.array(points or [np.zeros(2)])


def _blank(
    points: NDArray[np.float64], resolution: float, anchor: tuple[float, float] = (0.0, 0.0)
) -> Grid:
    """An unknown grid around `points`, with a cell's corner on `anchor`."""
    first = np.floor((points.min(0) - anchor) / resolution + 1e-6)
    columns, rows = map(int, np.ceil((points.max(0) - anchor) / resolution - 1e-6) - first)
    check_size(rows, columns, resolution)
    x, y = (anchor + first * resolution).tolist()
    return Grid(np.full((rows, columns), UNKNOWN, np.int8), resolution, Pose.at(x, y))


def _centres(grid: Grid) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    (rows, columns), (x, y, _) = grid.cells.shape, grid.origin.position
    return (
        x + (np.arange(columns, dtype=np.float64) + 0.5) * grid.resolution,
        y + (np.arange(rows, dtype=np.float64)[:, None] + 0.5) * grid.resolution,
    )


def _cell(grid: Grid, point: tuple[float, float]) -> tuple[int, int]:
    x, y, _ = grid.origin.position
    return int((point[1] - y) / grid.resolution), int((point[0] - x) / grid.resolution)
