"""The pairs of links that MoveIt need not check against each other.

The shapes are the URDF's, with each mesh as its convex hull. The simulator's contact exclusions play no
part. Random poses can show that two links collide, but not that they never do. For that, the space of
their joints is cut into cells, until each is too small for the links to close the gap at its centre.
"""

import heapq
import itertools
import math
from collections.abc import Collection
from typing import NamedTuple

import mujoco
import numpy as np

from roqsim.export.moveit.tree import Array, Tree

_RANDOM_POSES = 1000
# A pair that needs more cells than this stays checked, which costs MoveIt only a little time.
_MOST_CELLS = 2000
_TOUCH = 1e-6  # Links that overlap by less only touch, m.
_MEETING = 1e-3  # Neighbours that are nearer meet at their joint, m.
_FAR = 10.0  # m

Links = tuple[str, str]


class Matrix(NamedTuple):
    """`disabled` has the reason for each pair. The others stay checked, though MoveIt may trip on them."""

    disabled: dict[Links, str]
    checked: int
    colliding_at_home: list[Links]
    colliding_neighbours: list[Links]


def collision_matrix(tree: Tree, home: Array, gripper_joints: Collection[str]) -> Matrix:
    model, poses = tree.model, tree.random_poses(_RANDOM_POSES)
    solid = [model.body(body).name for body in np.unique(model.geom_bodyid).tolist()]
    disabled, at_home, neighbours = {}, [], []
    for links in itertools.combinations(solid, 2):
        pair = _Pair(tree, links)
        gap = pair.gap(home)
        overlaps = (pair.gap(pose) < -_TOUCH for pose in poses)
        if pair.adjacent and gap < _MEETING:
            disabled[links] = "Adjacent"
        elif gap < -_TOUCH and all(overlaps):
            disabled[links] = "Always"
        elif gap >= -_TOUCH and pair.stays_apart():
            disabled[links] = "Adjacent" if pair.adjacent else "Never"
        elif {tree.free[index] for index in pair.variables} <= set(gripper_joints):
            disabled[links] = "Gripper"  # Or else MoveIt could not plan while it is closed.
        elif gap < -_TOUCH:
            at_home.append(links)
        elif pair.adjacent and any(overlaps):
            neighbours.append(links)
    return Matrix(disabled, math.comb(len(solid), 2) - len(disabled), at_home, neighbours)


class _Pair:
    """`variables` index the free joints that move one link against the other."""

    def __init__(self, tree: Tree, links: Links) -> None:
        self._tree, model = tree, tree.model
        first, second = map(tree.lineage, links)
        path = [j for j in first[::-1] if j not in second] + [j for j in second if j not in first]
        geoms = [np.flatnonzero(model.geom_bodyid == model.body(link).id) for link in links]
        self._joints = np.array([model.joint(joint.name).id for joint in path], int)
        self._slides = model.jnt_type[self._joints] == mujoco.mjtJoint.mjJNT_SLIDE
        # The links between the axes of one joint have no shapes, and do not separate neighbours.
        between = {tree.carrier(link) for joint in path for link in (joint.parent, joint.child)}
        solid = {tree.carrier(model.body(body).name) for body in set(model.geom_bodyid.tolist())}
        self.adjacent = between & solid <= set(map(tree.carrier, links))
        self._coupling = np.abs(tree.coupling[self._joints])
        self.variables = np.flatnonzero(self._coupling.any(axis=0))
        self._geoms, self._count = np.concatenate(geoms), len(geoms[0])
        self._radii = model.geom_rbound[self._geoms]
        self._pairs = np.array(list(itertools.product(*geoms)))
        self._reach = model.geom_rbound[self._pairs].sum(axis=1)

    def gap(self, pose: Array) -> float:
        """The distance between the links, which is negative if they overlap."""
        tree, gap = self._tree, _FAR
        tree.place(pose)
        centres = tree.data.geom_xpos[self._pairs]
        least = np.sqrt(np.square(centres[:, 0] - centres[:, 1]).sum(axis=1)) - self._reach
        for bound, geoms in sorted(zip(least.tolist(), self._pairs.tolist(), strict=True)):
            if bound >= gap:
                break
            gap = min(gap, mujoco.mj_geomDistance(tree.model, tree.data, *geoms, _FAR, None))
        return gap

    def stays_apart(self) -> bool:
        """Whether they are shown to overlap in no pose at all."""
        if not (whole := self._whole_range()):
            return False
        cells, order = [(0.0, 0, *whole)], itertools.count(1)
        for _ in range(_MOST_CELLS):
            _, _, centre, half = heapq.heappop(cells)
            if (gap := self.gap(centre)) < -_TOUCH:
                return False
            travel = self._travel(half)
            if gap - travel.sum() < -_TOUCH:
                step, widest = np.zeros_like(half), travel.argmax()
                step[widest] = half[widest] / 2
                for side in (centre - step, centre + step):
                    heapq.heappush(cells, (gap, next(order), side, half - step))
            if not cells:
                return True
        return False

    def _whole_range(self) -> tuple[Array, Array] | None:
        """The centre and the half widths of the cell that has every pose, if there is such a cell."""
        centre, half = np.zeros((2, len(self._tree.free)))
        for index in self.variables:
            lower, upper = self._tree.lower[index], self._tree.upper[index]
            factors = self._coupling[:, index]
            repeats = not (factors[self._slides].any() or (factors % 1).any())
            if repeats and upper - lower > math.tau:
                lower, upper = -math.pi, math.pi
            if math.isinf(upper - lower):
                return None
            centre[index], half[index] = (lower + upper) / 2, (upper - lower) / 2
        return centre, half

    def _travel(self, half: Array) -> Array:
        """By free joint, the most that it changes the gap within a cell around the present pose.

        A hinge moves a link by no more than its angle times the link's reach from the axis. Up to any
        place on the path, the hinges can be taken to move the first link, and from there on the second.
        """
        data = self._tree.data
        offsets = data.geom_xpos[self._geoms] - data.xanchor[self._joints, None]
        along = (offsets * data.xaxis[self._joints, None]).sum(axis=2)
        reach = np.sqrt(np.abs(np.square(offsets).sum(axis=2) - along**2)) + self._radii
        reach[self._slides] = 1.0
        first, second = reach[:, : self._count].max(axis=1), reach[:, self._count :].max(axis=1)
        savings = np.cumsum((second - first) * (self._coupling @ half))
        place = np.concatenate(([0.0], savings)).argmax()
        return np.asarray(np.concatenate((first[:place], second[place:])) @ self._coupling * half)
