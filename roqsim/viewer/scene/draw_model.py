"""The model that is drawn: a copy of the scene's model with the viewer's lights and render options.

Its bodies, geoms and state layout are those of the original.
"""

import math
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.errors import InputError
from roqsim.geometry import Pose, Vec3, quat, vec3
from roqsim.optics.imaging import VISIBLE_GROUPS
from roqsim.physics.snapshot import INTEGRATION
from roqsim.render import framing
from roqsim.render.look import Look
from roqsim.viewer.looks import look_of
from roqsim.viewer.scene import lighting
from roqsim.viewer.scene.camera import Viewport
from roqsim.viewer.scene.objects import Item, ObjectList, Points, SceneView
from roqsim.viewer.settings import RENDERING, Settings

_SKIN = 0.03  # A point this many metres behind a surface counts as on it.
_SKY_DISTANCE = 4000.0
# Geoms are put into new groups, so that each switch of the View tab shows or hides whole groups.
_SOLID, _VISUAL_ONLY, _COLLISION_ONLY, _NEITHER, _CEILING = 0, 1, 3, 4, 5
# The rest of the rendering settings take effect without a new model.
_COMPILED = set(RENDERING) - {"quality", "shadows", "reflections", "sky"}


class Hit(NamedTuple):
    geom: int
    body: int
    point: Vec3
    floor: bool


class DrawModel:
    """`model` and `data` are replaced when the object list or a compiled setting changes."""

    def __init__(self) -> None:
        self.model = mujoco.MjSpec().compile()
        self.data = mujoco.MjData(self.model)
        self.options = mujoco.MjvOption()
        self.options.sitegroup[:] = 0
        for flag in (mujoco.mjtVisFlag.mjVIS_RANGEFINDER, mujoco.mjtVisFlag.mjVIS_SELECT):
            self.options.flags[flag] = False
        self.own_fovy = float(self.model.vis.global_.fovy)
        self.ceiling_height = math.inf
        self._made_of: tuple[ObjectList | None, object] = (None, None)

    def compile(self, scene: SceneView | None, settings: Settings, *, settled: bool = True) -> None:
        """Recompile if necessary. Changed settings wait until `settled`, when no slider is held."""
        objects, compiled = scene.objects if scene else None, settings.model_dump(include=_COMPILED)
        if objects is self._made_of[0] and (compiled == self._made_of[1] or not settled):
            return
        self._made_of = objects, compiled
        spec = objects.spec.copy() if objects else mujoco.MjSpec()
        look = look_of(settings, scene.state.model if scene else None)
        lighting.apply(spec, look)
        _configure(spec, settings, look)
        try:
            model = spec.compile()
        except ValueError as error:
            raise InputError(f"the scene cannot be drawn: {error}") from None
        visible = VISIBLE_GROUPS.take(model.geom_group, mode="clip").astype(bool)
        collides = (model.geom_contype | model.geom_conaffinity) != 0
        collides[np.concatenate((model.pair_geom1, model.pair_geom2))] = True
        groups = np.select(
            [visible & collides, visible, collides],
            [_SOLID, _VISUAL_ONLY, _COLLISION_ONLY],
            _NEITHER,
        )
        self.ceiling_height = math.inf
        if scene and len(ceiling := framing.ceiling(scene.state)):
            self.ceiling_height = framing.ceiling_height(scene.state)
            groups[ceiling[visible[ceiling]]] = _CEILING
        if scene and look.weather:
            look.weather.cover_ground(model, scene.state)
        model.geom_group[:] = groups
        self.model, self.data, self.own_fovy = model, mujoco.MjData(model), model.vis.global_.fovy
        mujoco.mj_forward(model, self.data)

    def show(self, *, collisions: bool, ceiling: bool, x_ray: bool) -> None:
        groups = self.options.geomgroup
        groups[:] = False
        groups[[_SOLID, _COLLISION_ONLY if collisions else _VISUAL_ONLY]] = True
        groups[_CEILING] = ceiling
        self.options.flags[mujoco.mjtVisFlag.mjVIS_TRANSPARENT] = x_ray

    def pose(self, scene: SceneView, moved: tuple[Item, Pose] | None) -> None:
        """Copy the state of `scene`. `moved` is an object to draw at another pose, and that pose."""
        model, data = self.model, self.data
        vector = np.empty(mujoco.mj_stateSize(scene.state.model, INTEGRATION))
        if len(vector) != mujoco.mj_stateSize(model, INTEGRATION):
            return  # The scene's model did not compile.
        mujoco.mj_getState(scene.state.model, scene.state.data, vector, INTEGRATION)
        if not np.isfinite(vector).all():
            return  # Keep showing the last finite state.
        mujoco.mj_setState(model, data, vector, INTEGRATION)
        if moved:
            item, target = moved
            shift = target @ Pose().relative_to(scene.pose(item))
            for body in range(item.root, item.root + len(item.links)):
                self._shift(body, shift)
        mujoco.mj_forward(model, data)

    def _shift(self, body: int, shift: Pose) -> None:
        model, data = self.model, self.data
        joint = model.body_jntadr[body]
        if (mocap := model.body_mocapid[body]) >= 0:
            position, turn = data.mocap_pos[mocap], data.mocap_quat[mocap]
        elif joint >= 0 and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE:
            position, turn = np.split(data.qpos[model.jnt_qposadr[joint] :][:7], [3])
        else:
            return
        position[:], turn[:] = shift @ Pose(vec3(position), quat(turn))

    def set_lens(self, fovy: float, near: float, far: float) -> None:
        """`fovy` is in degrees, and `near` and `far` in metres."""
        visual, extent = self.model.vis, self.model.stat.extent
        visual.global_.orthographic = False  # The MjvCamera chooses the projection.
        visual.global_.fovy = fovy
        visual.map.znear, visual.map.zfar = near / extent, far / extent

    def pick(self, origin: Vec3, direction: Vec3) -> Hit | None:
        """The first geom that is drawn along a ray."""
        geom = np.empty(1, np.int32)
        distance = mujoco.mj_ray(
            self.model, self.data, np.array(origin), np.array(direction),
            self.options.geomgroup, True, -1, geom, None,
        )  # fmt: skip
        if not 0 <= distance < math.inf:
            return None
        point = vec3(np.add(origin, distance * np.array(direction)))
        floor = self.model.geom_type[geom[0]] == mujoco.mjtGeom.mjGEOM_PLANE
        return Hit(int(geom[0]), int(self.model.geom_bodyid[geom[0]]), point, bool(floor))

    def in_sight(self, viewport: Viewport, points: Points) -> NDArray[np.bool_]:
        """Whether each point has nothing drawn between it and the eye. X-ray shows every point."""
        if not len(points) or self.options.flags[mujoco.mjtVisFlag.mjVIS_TRANSPARENT]:
            return np.ones(len(points), bool)
        # The rays all start at one point, so for an orthographic view that point is far away.
        eye = viewport.eye - 100 * viewport.standoff * viewport.axes[2]
        ranges = np.maximum(np.linalg.norm(points - eye, axis=1), 1e-9)
        geoms, distances = np.empty(len(points), np.int32), np.empty(len(points))
        mujoco.mj_multiRay(
            self.model, self.data, eye, ((points - eye) / ranges[:, None]).ravel(),
            self.options.geomgroup, True, -1, geoms, distances, None, len(points), ranges.max(),
        )  # fmt: skip
        return np.asarray((geoms < 0) | (distances > ranges - _SKIN))


def _configure(spec: mujoco.MjSpec, settings: Settings, look: Look) -> None:
    """Add the render settings to `spec`, except those that the world sets itself."""
    stated = {custom.name for custom in (*spec.numerics, *spec.texts)}
    options: dict[str, str | float | tuple[float, ...]] = {
        "shadows.type": settings.shadow_type,
        "shadows.map_size": settings.shadow_resolution,
        "ao.enabled": settings.ambient_occlusion,
        "bloom.enabled": settings.bloom > 0,
        "bloom.strength": settings.bloom,
        "cg.tone_mapping": settings.tone_mapping,
        "cg.exposure": settings.exposure,
        "cg.contrast": settings.contrast,
        "cg.saturation": settings.saturation,
        "fog.enabled": look.extinction > 0,
        "fog.density": look.extinction,
        "fog.height_falloff": 0.0,
        "fog.color": lighting.fog_color(look) or settings.background,
        "vignette.enabled": settings.vignette,
        "vignette.midpoint": 0.8,
        "clear_color": (*settings.background, 1.0),
    }
    if look.weather:  # Its sky already has the colour of its air.
        options["fog.cut_off_distance"] = _SKY_DISTANCE
    for option, value in options.items():
        if (name := f"filament.{option}") in stated:
            continue
        if isinstance(value, str):
            spec.add_text(name=name, data=value)
        else:
            numbers = np.atleast_1d(value).astype(float)
            spec.add_numeric(name=name, data=numbers, size=len(numbers))
