"""Building a scene from a map: its occupied cells become walls on an open floor."""

from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.errors.refusals import ModelError
from roqsim.world.maps.grid import FREE, OCCUPIED, Grid, Mask, enclosed

MAX_BOXES = 100_000

# Metres around a point that must be free for a small robot to start there.
_ROOM = 0.4

_SCENE = """<mujoco model="map">
  <statistic center="{x} {y} 0.5" extent="{extent}"/>
  <visual>
    <headlight ambient="0.5 0.5 0.5" diffuse="0.22 0.22 0.22" specular="0 0 0"/>
    <global azimuth="90" elevation="-55"/>
    <map znear="{near}" zfar="20"/>
  </visual>
  <asset>
    <texture name="sky" type="skybox" builtin="gradient" rgb1="0.42 0.6 0.84" rgb2="0.95 0.96 0.98"
             width="64" height="384"/>
    <texture name="floor" type="2d" builtin="checker" rgb1="0.62 0.64 0.67" rgb2="0.56 0.58 0.62"
             width="256" height="256"/>
    <material name="floor" texture="floor" texuniform="true" specular="0" reflectance="0"/>
    <material name="wall" rgba="0.92 0.9 0.86 1" emission="0.08" specular="0"/>
  </asset>
  <worldbody>
    <light type="directional" pos="{x} {y} {extent}" dir="0.35 0.22 -1" diffuse="0.34 0.33 0.31"/>
    <light type="directional" dir="-0.7 -0.4 -0.6" diffuse="0.22 0.23 0.25" castshadow="false"/>
    <geom name="floor" type="plane" pos="{x} {y} 0" quat="{turn}" size="{half} 1" material="floor"/>
    <frame pos="{corner}" quat="{turn}">{walls}</frame>
  </worldbody>
</mujoco>"""


class Rectangle(NamedTuple):
    row: int
    column: int
    rows: int
    columns: int


def scene(grid: Grid, height: float) -> mujoco.MjSpec:
    """Unknown cells become floor, unless walls enclose them, in which case they are solid."""
    side, (rows, columns) = grid.resolution, grid.cells.shape
    solid = grid.cells == OCCUPIED
    if (grid.cells == FREE).any():
        solid |= enclosed(~solid, away_from=grid.cells == FREE)
    # The walls belong to the world body, whose geoms stay out of collision detection's broad phase.
    walls = []
    for count, box in enumerate(cover(solid)):
        if count == MAX_BOXES:
            raise ModelError(
                f"the map's occupied cells take over {MAX_BOXES} boxes; check `negate` and "
                "`occupied_thresh`, or clean the image of specks"
            )
        half_x, half_y = box.columns * side / 2, box.rows * side / 2
        x, y = box.column * side + half_x, box.row * side + half_y
        walls.append(
            f'<geom type="box" pos="{x} {y} {height / 2}" size="{half_x} {half_y} {height / 2}" '
            'material="wall"/>'
        )
    corner, turn = (" ".join(map(str, part)) for part in grid.origin)
    x, y = grid.position(rows / 2, columns / 2)
    extent = max(rows * side, columns * side, 1.0)
    half = f"{columns * side / 2} {rows * side / 2}"
    text = _SCENE.format(
        x=x, y=y, extent=extent, near=0.02 / extent, corner=corner, turn=turn, half=half,
        walls="".join(walls),
    )  # fmt: skip
    return mujoco.MjSpec.from_string(text)


def cover(solid: Mask) -> Iterator[Rectangle]:
    """A small set of rectangles whose union is exactly `solid`. They may overlap."""
    across, up = _runs(solid.T).T, _runs(solid)
    bare = solid.copy()
    for row in np.flatnonzero(solid.any(axis=1)).tolist():
        for column in np.flatnonzero(bare[row]).tolist():
            if bare[row, column]:
                widths = np.minimum.accumulate(across[row : row + up[row, column], column])
                rows = int((widths * np.arange(1, len(widths) + 1)).argmax()) + 1
                columns = int(widths[rows - 1])
                bare[row : row + rows, column : column + columns] = False
                yield Rectangle(row, column, rows, columns)


def _runs(solid: Mask) -> NDArray[np.int32]:
    """For each cell, the number of consecutive solid cells in its column, starting from that cell."""
    index = np.arange(len(solid), dtype=np.int32)[:, None]
    gaps = np.where(solid, np.int32(len(solid)), index)
    return np.asarray(np.minimum.accumulate(gaps[::-1])[::-1] - index)


def start(grid: Grid) -> tuple[float, float]:
    """Where to put a robot: at (0, 0), where mapping began, or else where there is most room."""
    from scipy import ndimage

    near = np.linspace(-_ROOM, _ROOM, 2 * int(_ROOM / grid.resolution) + 3)
    if (grid.at(near, near[:, None]) == FREE).all():
        return 0.0, 0.0
    room = ndimage.distance_transform_cdt(np.pad(grid.cells == FREE, 1))[1:-1, 1:-1]
    if not room.any():
        raise ModelError("the map has no free cell for a robot; check `negate` and `free_thresh`")
    row, column = divmod(int(room.argmax()), room.shape[1])
    return grid.position(row + 0.5, column + 0.5)
