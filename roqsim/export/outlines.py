"""The outline of a geom on the floor, for the part of it between two heights."""

from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.export import solids
from roqsim.physics.state import State
from roqsim.world.maps.grid import Grid

Points = NDArray[np.float64]

# The share of a cell by which a solid must enter it, so that a face on a cell's edge marks one side.
_GRAZE = 0.01
_TYPE = mujoco.mjtGeom
_SQUARE = np.array([(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)])


class Band(NamedTuple):
    """A range of heights in the world, in metres."""

    low: float
    high: float


class Outline(NamedTuple):
    """A convex polygon: its bounds, its sides, its least width and its corners.

    The sides are rows (a, b, c) with ax + by + c <= 0 inside. The corners run anticlockwise.
    """

    low: Points
    high: Points
    sides: Points
    width: float
    corners: Points

    def stamp(self, solid: NDArray[np.bool_], grid: Grid) -> None:
        """Mark every cell that the polygon enters. `grid` must have no yaw."""
        origin, side = np.array(grid.origin.position[:2]), grid.resolution
        limit = solid.shape[::-1]
        graze = min(_GRAZE, self.width / side / 4)  # A thin wall on a cell's edge must not vanish.
        low = np.floor((self.low - origin) / side + graze)
        high = np.maximum(np.ceil((self.high - origin) / side - graze), low + 1)
        first, end = np.clip((low, high), 0, limit).astype(int)
        x, y = (origin[i] + (np.arange(first[i], end[i]) + 0.5) * side for i in (0, 1))
        inside = np.ones((len(y), len(x)), np.bool_)
        for a, b, c in self.sides.tolist():
            if min(abs(a), abs(b)) > 1e-9:  # The bounds already cover sides along the axes.
                inside &= a * x + b * y[:, None] + c < (abs(a) + abs(b)) * side * (0.5 - graze)
        solid[first[1] : end[1], first[0] : end[0]] |= inside


def outline(state: State, geom: int, band: Band) -> Outline | None:
    """The outline of a bounded geom. A mesh geom counts as its convex hull, as in collisions."""
    model, data = state.model, state.data
    centre, axes = data.geom_xpos[geom], data.geom_xmat[geom].reshape(3, 3)
    kind, size = int(model.geom_type[geom]), model.geom_size[geom]
    if kind == _TYPE.mjGEOM_BOX and abs(axes[2, 2]) > 1 - 1e-12:
        if centre[2] + size[2] <= band.low or centre[2] - size[2] >= band.high:
            return None
        normals, reach = axes[:2, :2].T, np.abs(axes[:2, :2]) @ size[:2]
        along = normals @ centre[:2]
        sides = np.empty((4, 3))
        sides[:2, :2], sides[2:, :2] = normals, -normals
        sides[:2, 2], sides[2:, 2] = -along - size[:2], along - size[:2]
        corners = centre[:2] + (_SQUARE[:: 1 if axes[2, 2] > 0 else -1] * size[:2]) @ normals
        return Outline(centre[:2] - reach, centre[:2] + reach, sides, 2 * size[:2].min(), corners)
    if not band.low - model.geom_rbound[geom] < centre[2] < band.high + model.geom_rbound[geom]:
        return None
    from scipy.spatial import ConvexHull

    vertices = solids.triangles(model, geom).vertices @ axes.T + centre
    # QJ shakes the points by a rounding error, so that flat sets have a hull too.
    points = _clip(vertices, ConvexHull(vertices, qhull_options="QJ").simplices, band)[:, :2]
    if len(points) < 3:
        return None
    hull = ConvexHull(points, qhull_options="QJ")
    width = np.ptp(points[hull.vertices] @ hull.equations[:, :2].T, axis=0).min()
    return Outline(
        points.min(0), points.max(0), hull.equations, float(width), points[hull.vertices]
    )


def _clip(vertices: Points, faces: NDArray[np.int32], band: Band) -> Points:
    """The corners of a convex solid's part within the band."""
    start, end = vertices[faces.ravel()], vertices[np.roll(faces, 1, axis=1).ravel()]
    kept = [vertices[(vertices[:, 2] > band.low) & (vertices[:, 2] < band.high)]]
    if vertices[:, 2].max() > band.low and vertices[:, 2].min() < band.high:
        sloping = start[:, 2] != end[:, 2]
        for level in band:
            crossing = sloping & ((start[:, 2] - level) * (end[:, 2] - level) <= 0)
            a, b = start[crossing], end[crossing]
            kept.append(a + (b - a) * ((level - a[:, 2]) / (b[:, 2] - a[:, 2]))[:, None])
    return np.concatenate(kept)


def under_surface(state: State, geom: int, band: Band, x: Points, y: Points) -> NDArray[np.bool_]:
    """For each point, whether a plane or a height field reaches into the band there."""
    model, data = state.model, state.data
    centre, axes = data.geom_xpos[geom], data.geom_xmat[geom].reshape(3, 3)

    def local(axis: int, z: float) -> Points:
        a, b, c = axes[:, axis]
        return np.asarray(a * (x - centre[0]) + b * (y - centre[1]) + c * (z - centre[2]))

    if int(model.geom_type[geom]) == _TYPE.mjGEOM_PLANE:
        return local(2, band.low if axes[2, 2] > 0 else band.high) < 0
    from scipy import ndimage

    field = model.hfield(model.geom_dataid[geom])
    (rows, columns), (half_x, half_y, top, base) = field.data.shape, field.size
    row = (local(1, band.low) / half_y + 1) / 2 * (rows - 1)
    column = (local(0, band.low) / half_x + 1) / 2 * (columns - 1)
    surface = top * ndimage.map_coordinates(field.data, (row, column), order=1, cval=np.nan)
    return np.asarray((local(2, band.low) < surface) & (local(2, band.high) > -base))
