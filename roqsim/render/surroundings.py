"""Which solids are a camera's housing, which enclose the camera, and which are in its view."""

import math

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.geometry import Pose
from roqsim.optics.imaging import View
from roqsim.physics.state import State

Ids = NDArray[np.intp]

_PLANE, _HEIGHT_FIELD = int(mujoco.mjtGeom.mjGEOM_PLANE), int(mujoco.mjtGeom.mjGEOM_HFIELD)


class Surroundings:
    """The visible `geoms` around one view of one state.

    `axes` has the optical frame's axes in the world, as columns. The `housing` is the geoms of the
    camera's own robot that reach up to its near plane. The camera looks through their back faces,
    and sees those of everything else. A camera that is fixed in the scene has no housing.
    """

    def __init__(self, state: State, view: View, geoms: Ids) -> None:
        self._model, self._data, self._lens = state.model, state.data, view.lens
        pose = state.pose(view.frame) @ Pose(orientation=view.turn)
        self.origin, self.axes = np.array(pose.position), pose.matrix
        model = state.model
        close = self._touching(geoms, self.origin, view.lens.near * view.lens.slant)
        root = model.body_rootid[view.frame.body]
        own = (model.body_rootid[model.geom_bodyid[close]] == root) & (root != 0)
        own &= model.geom_type[close] != _HEIGHT_FIELD
        self.housing: Ids = close[own]
        self._others: Ids = close[~own]

    def enclosing(self, flexes: Ids) -> Ids:
        """The solids, other than the housing, that the near plane may cut into.

        `flexes` are the solid ids of the visible ones.
        """
        if not len(self._others) and not len(flexes):
            return self._others
        model, near = self._model, self._lens.near
        left, right, top, bottom = self._lens.edges
        centre = self.origin + near * self.axes @ ((left + right) / 2, (top + bottom) / 2, 1)
        radius = near * math.hypot(right - left, bottom - top) / 2
        geoms = [
            geom
            for geom in self._touching(self._others, centre, radius)
            if model.geom_type[geom] != _HEIGHT_FIELD or self._under_ground(geom, centre, radius)
        ]
        soft = [solid for solid in flexes if self._in_flex(solid - model.ngeom, centre, radius)]
        return np.array(geoms + soft, np.intp)

    def in_view(self, solids: Ids) -> Ids:
        """`solids` without the geoms whose bounding spheres are outside the view."""
        if not len(solids):
            return solids
        model, (left, right, top, bottom) = self._model, self._lens.edges
        geoms = solids[solids < model.ngeom]
        sides = np.array([(1, 0, -left), (-1, 0, right), (0, 1, -top), (0, -1, bottom)])
        inward = self.axes @ (sides / np.linalg.norm(sides, axis=1, keepdims=True)).T
        margins = ((self._data.geom_xpos[geoms] - self.origin) @ inward).min(axis=1)
        seen = (margins >= -model.geom_rbound[geoms]) | (model.geom_type[geoms] == _PLANE)
        return np.concatenate((geoms[seen], solids[solids >= model.ngeom]))

    def seen_from_behind(self, planes: list[int]) -> list[int]:
        """The planes that the camera is behind. Rays pass through a plane from that side."""
        return [plane for plane in planes if self.height_over(plane) < 0]

    def height_over(self, plane: int) -> float:
        data = self._data
        return float((self.origin - data.geom_xpos[plane]) @ data.geom_xmat[plane, 2::3])

    def _touching(self, geoms: Ids, centre: NDArray[np.float64], radius: float) -> Ids:
        """The geoms whose bounding boxes touch a sphere. A plane has no inside, and is left out."""
        model, data = self._model, self._data
        offsets = centre - data.geom_xpos
        squares = np.einsum("ij,ij->i", offsets, offsets)
        close = (squares <= np.square(model.geom_rbound + radius)) & (model.geom_type != _PLANE)
        geoms = geoms[close[geoms]]
        boxes = model.geom_aabb[geoms]
        local = np.einsum("nij,ni->nj", data.geom_xmat[geoms].reshape(-1, 3, 3), offsets[geoms])
        gaps = np.maximum(np.abs(local - boxes[:, :3]) - boxes[:, 3:], 0)
        return np.asarray(geoms[np.square(gaps).sum(axis=1) <= radius**2])

    def _under_ground(self, geom: int, centre: NDArray[np.float64], radius: float) -> bool:
        """Whether a sphere reaches below the highest corner of the height field's cells under it."""
        model, data = self._model, self._data
        field = model.hfield(model.geom_dataid[geom])
        size, heights = field.size, field.data
        local = (centre - data.geom_xpos[geom]) @ data.geom_xmat[geom].reshape(3, 3)
        last = np.array(heights.shape[::-1]) - 1
        ends = (local[:2] + np.array([[-radius], [radius]]) + size[:2]) / (2 * size[:2]) * last
        (x0, y0), (x1, y1) = np.clip([np.floor(ends[0]), np.ceil(ends[1])], 0, last).astype(int)
        return bool(local[2] - radius <= size[2] * heights[y0 : y1 + 1, x0 : x1 + 1].max())

    def _in_flex(self, flex: int, centre: NDArray[np.float64], radius: float) -> bool:
        """Whether a sphere touches the box around a flex."""
        model = self._model
        vertices = self._data.flexvert_xpos[model.flex_vertadr[flex] :][: model.flex_vertnum[flex]]
        gaps = np.maximum(vertices.min(axis=0) - centre, centre - vertices.max(axis=0))
        return bool(gaps.max() <= radius + model.flex_radius[flex])
