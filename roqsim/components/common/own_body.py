"""What a lidar sees of the robot that carries it.

The geoms of its own rigid body never move in its view, so their ranges are found once. As in Gazebo,
it looks through those within its least range, and out of any geom that surrounds it.
"""

import copy
import functools
import hashlib
from collections import OrderedDict

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.scope import Scope
from roqsim.geometry import Pose, conjugate, quat, rotate, vec3
from roqsim.optics.imaging import HIDDEN_GROUP
from roqsim.optics.visibility import visible
from roqsim.physics.state import Frame

Array = NDArray[np.float64]

_MESH = mujoco.mjtGeom.mjGEOM_MESH
# A geom this near the lidar surrounds it, m.
_TOUCHING = 1e-3
# A mesh around the lidar is its housing if it stops this share of the beams, or if it is on another
# link and reaches no farther than this from its centre, m. A larger one on another link must stop
# them within the least range.
_MOST_BEAMS, _LARGEST_HOUSING = 0.9, 0.15
_MOST_FACES_PASSED = 8
_SAMPLED_BEAMS = 36
_REMEMBERED = 16

_known: OrderedDict[bytes, Array | None] = OrderedDict()


class OwnBody:
    """`directions` are in the lidar's body."""

    def __init__(self, scope: Scope, frame: Frame, directions: Array, nearest: float) -> None:
        model = self._model = scope.model
        self._frame, self._directions, self._nearest = frame, directions, nearest
        own = np.flatnonzero(model.body_rootid[model.geom_bodyid] == model.body_rootid[frame.body])
        own = own[visible(model)[own]]
        self._geoms = own[model.geom_bodyid[own] == frame.body]
        lidar = scope.rest_pose(frame.body) @ frame.offset
        self._housing = [
            geom
            for geom in own[model.geom_bodyid[own] != frame.body]
            if self._houses(geom, lidar.relative_to(scope.rest_pose(model.geom_bodyid[geom])))
        ]

    def _houses(self, geom: int, lidar: Pose) -> bool:
        """For a geom of another link, with the lidar's pose in that link."""
        model = self._model
        if not self._surrounds(geom, lidar):
            return False
        if model.geom_type[geom] != _MESH or model.geom_aabb[geom, 3:].max() < _LARGEST_HOUSING:
            return True
        inside, data = self._in_geom(geom, lidar), self._unposed
        some = self._directions[:: max(len(self._directions) // _SAMPLED_BEAMS, 1)]
        beams = some @ self._frame.offset.matrix @ inside.matrix.T
        ranges = [mujoco.mj_rayMesh(model, data, geom, inside.position, beam) for beam in beams]
        return bool(np.mean([0 <= found < self._nearest for found in ranges]) > _MOST_BEAMS)

    @functools.cached_property
    def without_housing(self) -> mujoco.MjModel | None:
        """The model less the geoms of other links that surround the lidar, if there are any."""
        if not self._housing:
            return None
        model = copy.copy(self._model)
        model.geom_group[self._housing] = HIDDEN_GROUP
        return model

    @functools.cached_property
    def ranges(self) -> Array | None:
        """Infinity for a beam that gets out, and None if all do. Robots of one kind share them."""
        model, geoms = self._model, self._geoms
        arrays = (model.geom_type, model.geom_size, model.geom_pos, model.geom_quat)
        digest = hashlib.blake2b(self._directions.tobytes())
        digest.update(np.array((*self._frame.offset.position, self._nearest)).tobytes())
        for array in arrays:
            digest.update(array[geoms].tobytes())
        for mesh in model.geom_dataid[geoms[model.geom_type[geoms] == _MESH]]:
            digest.update(model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]])
        key = digest.digest()
        ranges = _known[key] = _known.pop(key) if key in _known else self._cast()
        if len(_known) > _REMEMBERED:
            _known.popitem(last=False)
        return ranges

    def _in_geom(self, geom: int, lidar: Pose) -> Pose:
        """The pose of something in the geom's body, in the geom."""
        model = self._model
        return lidar.relative_to(Pose(vec3(model.geom_pos[geom]), quat(model.geom_quat[geom])))

    def _surrounds(self, geom: int, lidar: Pose) -> bool:
        box = self._model.geom_aabb[geom]
        return bool(
            (abs(self._in_geom(geom, lidar).position - box[:3]) < box[3:] + _TOUCHING).all()
        )

    def _cast(self) -> Array | None:
        model, ranges = self._model, np.full(len(self._directions), np.inf)
        for geom in self._geoms:
            around = self._surrounds(geom, self._frame.offset)
            if around and model.geom_type[geom] != _MESH:
                continue
            inward = conjugate(quat(model.geom_quat[geom]))
            directions = self._directions @ [rotate(inward, vec3(axis)) for axis in np.eye(3)]
            starts = self._in_geom(geom, self._frame.offset).position + self._nearest * directions
            found = np.full(len(ranges), np.inf)
            for beam in _through_box(model.geom_aabb[geom], starts, directions):
                found[beam] = self._range(geom, starts[beam], directions[beam], around=around)
            if not (around and np.isfinite(found).mean() > _MOST_BEAMS):
                np.minimum(ranges, found, out=ranges)
        return ranges if np.isfinite(ranges).any() else None

    @functools.cached_property
    def _unposed(self) -> mujoco.MjData:
        """Data in which each geom is at the origin."""
        data = mujoco.MjData(self._model)
        data.geom_xpos[:], data.geom_xmat[:] = 0.0, np.eye(3).ravel()
        return data

    def _range(self, geom: int, start: Array, direction: Array, *, around: bool) -> float:
        model, normal, travelled = self._model, np.empty(3), 0.0
        for _ in range(_MOST_FACES_PASSED):
            point = start + travelled * direction
            if (kind := model.geom_type[geom]) == _MESH:
                distance = mujoco.mj_rayMesh(model, self._unposed, geom, point, direction, normal)
            else:
                at_origin = np.zeros(3), np.eye(3).ravel(), model.geom_size[geom]
                distance = mujoco.mju_rayGeom(*at_origin, point, direction, kind, normal)
            if distance < 0:
                break
            if normal @ direction < 0:
                return float(self._nearest + travelled + distance)
            if not around:  # The beam is inside by the time that it reaches the least range.
                return 0.0
            travelled += distance + 1e-6
        return np.inf


def without_fixed_parts(model: mujoco.MjModel, body: int) -> mujoco.MjModel | None:
    """The model less the geoms of the bodies that are fixed below `body`, if there are any."""
    fixed = np.arange(model.nbody) == body
    for child in np.flatnonzero(model.body_rootid == model.body_rootid[body]):
        fixed[child] |= fixed[model.body_parentid[child]] and not model.body_jntnum[child]
    fixed[body] = False
    hidden = fixed[model.geom_bodyid] & visible(model)[: model.ngeom]
    if not hidden.any():
        return None
    model = copy.copy(model)
    model.geom_group[hidden] = HIDDEN_GROUP
    return model


def _through_box(box: Array, starts: Array, directions: Array) -> NDArray[np.intp]:
    """The rays that meet a box, which is given as its centre and its half sides."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ends = [(box[:3] + side * (box[3:] + 1e-9) - starts) / directions for side in (-1, 1)]
    entering, leaving = np.fmin(*ends).max(axis=1), np.fmax(*ends).min(axis=1)
    return np.flatnonzero(leaving >= np.maximum(entering, 0))
