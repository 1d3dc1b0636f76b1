"""Depth in the far distance, where OpenGL draws the sky and cuts off infinite planes."""

import functools

import numpy as np
from numpy.typing import NDArray

from roqsim.optics.imaging import FAR_PLANE_MARGIN, Lens, Picture
from roqsim.physics.state import State
from roqsim.render.surroundings import Surroundings

# The least distance to which an infinite plane is drawn, m. MuJoCo draws it to the model's far plane,
# which in a small scene is well within a depth camera's range.
PLANE_REACH = 150.0
# The sky is a many-sided cylinder whose radius is 0.7 of the distance to the far plane.
_SKY_RANGE = 0.68


@functools.lru_cache(maxsize=8)
def sky_depth(lens: Lens) -> NDArray[np.float32] | float:
    """For each pixel, the least depth that the sky can have.

    It is one number if the sky is beyond the camera's range even in the corners.
    """
    if (in_corners := _SKY_RANGE * lens.far / lens.slant) >= lens.far / FAR_PLANE_MARGIN:
        return in_corners
    x, y = _slopes(lens)
    return (_SKY_RANGE * lens.far / np.sqrt(1 + x**2 + y[:, None] ** 2)).astype(np.float32)


def extend_plane(
    picture: Picture, state: State, lens: Lens, around: Surroundings, plane: int
) -> None:
    """Add the part of an infinite plane that is beyond PLANE_REACH to the depth and the geoms."""
    height = around.height_over(plane)
    if height <= 0:
        return
    rotation = state.data.geom_xmat[plane].reshape(3, 3)
    axes = rotation.T @ around.axes
    # The inverse of the plane's depth is a term of the column plus a term of the row.
    x, y = _slopes(lens)
    across, down = -axes[2, 0] * x / height, -(axes[2, 1] * y + axes[2, 2]) / height
    drawn = lens.slant / (0.9 * PLANE_REACH)
    rows = np.flatnonzero((down + across.max() > 0) & (down + across.min() < drawn))
    inverse = down[rows, None] + across
    missing = (inverse > 1 / lens.far) & (inverse < drawn)
    missing &= 1 / picture.depth[rows] < 0.999 * inverse
    eye = (around.origin - state.data.geom_xpos[plane]) @ rotation
    for axis, half in enumerate(state.model.geom_size[plane, :2]):
        if half > 0:  # It is infinite along the other axis only.
            heading = axes[axis, 0] * x + axes[axis, 1] * y[rows, None] + axes[axis, 2]
            missing &= np.abs(eye[axis] * inverse + heading) <= half * inverse
    among, columns = np.nonzero(missing)
    picture.depth[rows[among], columns] = 1 / inverse[missing]
    if picture.geoms.size:
        picture.geoms[rows[among], columns] = plane


def _slopes(lens: Lens) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The x over z of each column, and the y over z of each row."""
    x = (np.arange(lens.width, dtype=np.float64) - lens.cx) / lens.fx
    return x, (np.arange(lens.height, dtype=np.float64) - lens.cy) / lens.fy
