"""A bounding volume hierarchy over geoms that seldom move, in the form that MuJoCo's midphase reads."""

import mujoco
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# Added to each half side, so that rounding never makes a box too small, m.
_PADDING = 1e-6
# The leaves are sorted again once moves have made the boxes this many times larger.
_MOST_GROWTH = 2.0


class BoundingTree:
    """A complete binary tree of boxes along the world's axes. It has `2 * len(geoms) - 1` nodes.

    Node i has the children 2i + 1 and 2i + 2, and the last nodes are the leaves. The tree is written
    to the model's nodes from `start` on. `base` is the node from which the model counts children.
    """

    def __init__(
        self, model: mujoco.MjModel, geoms: NDArray[np.intp], start: int, base: int
    ) -> None:
        count = len(geoms)
        self._geoms = geoms
        self._geom_boxes = model.geom_aabb
        self._boxes = model.bvh_aabb[start : start + 2 * count - 1]
        self._ids = model.bvh_nodeid[start : start + 2 * count - 1]
        self._ids[:] = -1
        children = model.bvh_child[start : start + 2 * count - 1]
        children[: count - 1] = np.arange(1, 2 * count - 1).reshape(-1, 2) + start - base
        children[count - 1 :] = -1
        # A row holds the least corner and the negated greatest, so that one minimum joins two boxes.
        bounds = self._bounds = np.empty((2 * count - 1, 6))
        self._leaves = bounds[count - 1 :]
        self._levels = []
        for depth in reversed(range((count - 1).bit_length())):
            first, end = 2**depth - 1, min(2 ** (depth + 1), count) - 1
            below = bounds[2 * first + 1 : 2 * end + 1]
            self._levels.append((below[::2], below[1::2], bounds[first:end]))
        self._sizes, self._size_when_sorted = np.zeros(len(bounds)), 0.0

    def fit(self, data: mujoco.MjData, moved: NDArray[np.bool_]) -> None:
        """Fit the boxes to the poses of the geoms that have `moved`. At first, all must have."""
        leaves = np.flatnonzero(moved[self._geoms])
        geoms = self._geoms[leaves]
        local, axes = self._geom_boxes[geoms], data.geom_xmat[geoms].reshape(-1, 3, 3)
        centres = data.geom_xpos[geoms] + np.einsum("nij,nj->ni", axes, local[:, :3])
        halves = np.einsum("nij,nj->ni", np.abs(axes), local[:, 3:]) + _PADDING
        self._leaves[leaves] = np.hstack((centres - halves, -centres - halves))
        self._join()
        # In a heap that counts from 1, dropping a node's last bits gives its ancestors.
        numbers = (leaves + len(self._geoms))[:, None] >> np.arange(len(self._levels) + 1)
        self._write(numbers[numbers > 0] - 1 if numbers.size < len(self._bounds) else slice(None))
        if self._sizes.sum() > _MOST_GROWTH * self._size_when_sorted:
            order = _nearby_together(self._leaves[:, :3] - self._leaves[:, 3:])
            self._geoms, self._leaves[:] = self._geoms[order], self._leaves[order]
            self._ids[-len(order) :] = self._geoms
            self._join()
            self._write(slice(None))
            self._size_when_sorted = self._sizes.sum()

    def _join(self) -> None:
        for left, right, parents in self._levels:
            np.minimum(left, right, out=parents)

    def _write(self, nodes: slice | NDArray[np.intp]) -> None:
        bounds = self._bounds[nodes]
        halves = -0.5 * (bounds[:, :3] + bounds[:, 3:])
        self._boxes[nodes] = np.hstack((bounds[:, :3] + halves, halves))
        self._sizes[nodes] = halves.sum(axis=1)


def _nearby_together(points: Array) -> NDArray[np.intp]:
    """The point for each leaf, such that every node splits its points along their widest axis."""
    count = len(points)
    depth = (count - 1).bit_length()
    # The leaves from left to right, each as the number of its leftmost place in the deepest level.
    numbers = np.arange(count, 2 * count)
    places = np.where(numbers < 2**depth, 2 * numbers, numbers)
    leaves = np.argsort(places)
    places, order = places[leaves], np.arange(count)
    for level in range(depth):
        groups = (places >> (depth - level)) - 2**level
        starts, ordered = np.searchsorted(groups, np.arange(2**level)), points[order]
        spans = np.maximum.reduceat(ordered, starts) - np.minimum.reduceat(ordered, starts)
        along = ordered[np.arange(count), spans.argmax(axis=1)[groups]]
        order = order[np.lexsort((along, groups))]
    return order[np.argsort(leaves)]
