"""Taking the roof off a world."""

from collections.abc import Iterator
from dataclasses import replace

import mujoco
import numpy as np

from roqsim.core.assembly import compiled
from roqsim.core.config import Config, key
from roqsim.core.plan import EntityPlan
from roqsim.geometry import Pose

_TYPE = mujoco.mjtGeom


class Ceiling(Config):
    """Removes what is overhead, for physics and sensors alike, if `enabled` is false.

    That is each fixed geom of the scene, or of a static prop without components, that lies wholly
    above `above_z`.
    """

    above_z: float = key(..., "The height above which a geom is part of the ceiling, m.")
    enabled: bool = key(True, "Whether the world keeps its ceiling.")

    def apply(self, scene: mujoco.MjSpec, entities: list[EntityPlan]) -> list[EntityPlan]:
        """Edit the scene, and return the entities that remain. Raises ModelError."""
        if self.enabled:
            return entities
        self._cut(scene, Pose())
        return list(self._remaining(entities))

    def _remaining(self, entities: list[EntityPlan]) -> Iterator[EntityPlan]:
        for entity in entities:
            scenery = entity.kind == "prop" and entity.motion == "static" and not entity.components
            if not (scenery and self._cut(spec := entity.spec.copy(), entity.pose)):
                yield entity
            elif spec.geoms:
                yield replace(entity, spec=spec)

    def _cut(self, spec: mujoco.MjSpec, pose: Pose) -> bool:
        """`pose` is where the model stands. Returns whether anything was removed."""
        model = compiled(spec)
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        up = pose.matrix[2]
        doomed = []
        # A compiled model lists its geoms body by body, in the order of the spec.
        for index, geom in enumerate(geom for body in spec.bodies for geom in body.geoms):
            centre = pose.position[2] + up @ data.geom_xpos[index]
            below = _reach(model, index, -up @ data.geom_xmat[index].reshape(3, 3))
            fixed = model.body_treeid[model.geom_bodyid[index]] < 0
            if fixed and centre - below > self.above_z:
                doomed.append(geom)
        for geom in doomed:
            spec.delete(geom)
        return bool(doomed)


def _reach(model: mujoco.MjModel, geom: int, direction: np.ndarray) -> float:
    """How far a geom extends from its origin along a unit vector of its own frame."""
    size, (x, y, z) = model.geom_size[geom], direction
    match model.geom_type[geom]:
        case _TYPE.mjGEOM_MESH:
            mesh = model.geom_dataid[geom]
            vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            return float((vertices @ direction).max())
        case _TYPE.mjGEOM_PLANE:
            return 0.0 if np.hypot(x, y) < 1e-9 else np.inf
        case _TYPE.mjGEOM_SPHERE:
            return float(size[0])
        case _TYPE.mjGEOM_ELLIPSOID:
            return float(np.linalg.norm(size * direction))
        case _TYPE.mjGEOM_CAPSULE:
            return float(size[0] + size[1] * abs(z))
        case _TYPE.mjGEOM_CYLINDER:
            return float(size[0] * np.hypot(x, y) + size[1] * abs(z))
    centre, half = model.geom_aabb[geom].reshape(2, 3)
    return float(centre @ direction + half @ abs(direction))
