"""MuJoCo's OpenGL scene and offscreen buffer for one model, and the passes that draw it."""

import copy
import importlib
from collections.abc import Collection

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.geometry import Pose, rotate
from roqsim.optics.imaging import HIDDEN_GROUP, VISIBLE_GROUPS, Channel, Picture, View
from roqsim.physics.state import State
from roqsim.render import horizon
from roqsim.render.views import FlatView
from roqsim.render.weather import Lighting

_FLAG = mujoco.mjtRndFlag
_CATEGORIES = int(mujoco.mjtCatBit.mjCAT_STATIC) | int(mujoco.mjtCatBit.mjCAT_DYNAMIC)
_GEOM, _FLEX = int(mujoco.mjtObj.mjOBJ_GEOM), int(mujoco.mjtObj.mjOBJ_FLEX)
# A few steps of the shadow map's depth, towards the light.
_SHADOW_BIAS = 4e-7
# What a clear noon gives in MuJoCo's units: the sun, the light on every face, and the sky's light
# from above and from two sides, which keeps the faces of a shape apart without a sun.
_SUN, _EVEN = 0.46, 0.45
_SKY_LIGHTS = ((0.0, 0.0, -1.0), 0.13), ((-0.8, -0.48, -0.36), 0.14), ((0.48, 0.8, -0.36), 0.08)


def _align_shadow_map(side: int) -> None:
    """Correct for the border of one texel that MuJoCo draws in its shadow map and then ignores.

    Without this, lit surfaces get speckles of shadow near the map's edges. The correction goes into the
    texture matrix, which MuJoCo does not touch.
    """
    gl = importlib.import_module("OpenGL.GL")  # Only now is its platform chosen.
    gl.glActiveTexture(gl.GL_TEXTURE1)
    gl.glMatrixMode(gl.GL_TEXTURE)
    gl.glLoadIdentity()
    gl.glTranslated(1 / side, 1 / side, _SHADOW_BIAS)
    gl.glScaled(1 - 2 / side, 1 - 2 / side, 1)
    gl.glMatrixMode(gl.GL_MODELVIEW)
    gl.glActiveTexture(gl.GL_TEXTURE0)


class GlScene:
    """Call `look`, `fill` and then a draw method, on the context's thread.

    `size` is the largest picture.
    """

    def __init__(
        self, source: mujoco.MjModel, size: tuple[int, int], *, as_modelled: bool, software: bool
    ) -> None:
        self.source, self.size = source, size
        self._model = model = copy.copy(source)
        model.vis.global_.offwidth, model.vis.global_.offheight = size
        quality = model.vis.quality
        if not as_modelled:
            model.vis.map.zfar = max(model.vis.map.zfar, horizon.PLANE_REACH / model.stat.extent)
            quality.offsamples = 0  # Multisampling would take depth off the pixel's centre.
            if software:
                quality.shadowsize = 0
                quality.numslices, quality.numstacks, quality.numquads = 16, 6, 1
        self.buffers = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self.buffers)
        self.buffers.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        self.scene = mujoco.MjvScene(model, model.ngeom + model.nwrap + 1000)
        flags = self.scene.flags
        self.has_shadows = bool(quality.shadowsize > 0)
        if self.has_shadows:
            _align_shadow_map(quality.shadowsize)
        flags[_FLAG.mjRND_SHADOW] = flags[_FLAG.mjRND_REFLECTION] = self.has_shadows
        self._flat = False
        flags[_FLAG.mjRND_HAZE] = False  # Haze is geometry, and would show up in the depth.
        self._has_sky = bool((model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX).any())
        self._options = mujoco.MjvOption()
        self._options.geomgroup[:] = VISIBLE_GROUPS
        self._options.sitegroup[:] = 0
        self._options.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False
        self._options.flags[mujoco.mjtVisFlag.mjVIS_FLEXVERT] = True  # It closes a rope's bends.
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_USER
        self._partial = False
        # Pixels are read back into these, which saves mapping fresh memory for every picture.
        self._colors = np.empty((size[0] * size[1], 3), np.uint8)
        self._depths = np.empty(size[0] * size[1], np.float32)

    def close(self) -> None:
        self.buffers.free()

    def look(self, state: State, view: View) -> None:
        self._data, lens = state.data, view.lens
        self._lens = lens
        state.update_velocities()
        for update in (mujoco.mj_camlight, mujoco.mj_flex, mujoco.mj_tendon):
            update(self._model, state.data)
        mount = state.pose(view.frame)
        self._headlight = rotate(mount.orientation, (0.0, 0.0, 1.0))
        pose = mount @ Pose(orientation=view.turn)
        forward = rotate(pose.orientation, (0.0, 0.0, 1.0))
        up = rotate(pose.orientation, (0.0, -1.0, 0.0))
        flat = self._flat = isinstance(view, FlatView)
        left, right, top, bottom = (edge * (1.0 if flat else lens.near) for edge in lens.edges)
        for eye in self.scene.camera:
            eye.orthographic = flat
            eye.pos, eye.forward, eye.up = pose.position, forward, up
            eye.frustum_near, eye.frustum_far = lens.near, lens.far
            eye.frustum_top, eye.frustum_bottom = -top, -bottom
            eye.frustum_width, eye.frustum_center = (right - left) / 2, (right + left) / 2

    def fill(self, only: NDArray[np.intp] | None = None) -> None:
        """Put every visible solid into the scene, or `only` those with these solid ids."""
        model, scene = self._model, self.scene
        if only is not None or self._partial:
            groups = np.concatenate((self.source.geom_group, self.source.flex_group))
            if only is not None:
                groups[:] = HIDDEN_GROUP
                groups[only] = 0
            model.geom_group[:] = groups[: model.ngeom]
            model.flex_group[:] = groups[model.ngeom :]
        self._partial = only is not None
        mujoco.mjv_updateScene(
            model, self._data, self._options, None, self._camera, _CATEGORIES, scene
        )
        if model.vis.headlight.active:
            scene.lights[0].dir = self._headlight

    def relight(self, lighting: Lighting) -> None:
        """Replace the lights that `fill` put into the scene."""
        stat, sun = self._model.stat, np.multiply(lighting.direct, _SUN)
        lights = [(lighting.direction, sun)]
        lights += [(way, np.multiply(lighting.ambient, share)) for way, share in _SKY_LIGHTS]
        self.scene.nlight = len(lights)
        for light, (direction, color) in zip(self.scene.lights, lights, strict=False):
            light.type, light.headlight = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, False
            light.pos, light.dir = (
                stat.center - np.multiply(direction, 1.5 * stat.extent),
                direction,
            )
            light.diffuse, light.specular, light.ambient = color, 0.3 * color, np.zeros(3)
            light.castshadow = color is sun and bool(sun.any())
        self.scene.lights[1].ambient = np.multiply(lighting.ambient, _EVEN)

    def add_bases(self) -> None:
        """Add the box under each height field of the scene. Rays from within meet its top."""
        scene = self.scene
        for field in scene.geoms[: scene.ngeom]:
            if field.type == mujoco.mjtGeom.mjGEOM_HFIELD and scene.ngeom < scene.maxgeom:
                x, y, _, thickness = self._model.hfield_size[field.dataid]
                axes, base = field.mat.astype(np.float64), scene.geoms[scene.ngeom]
                size = np.array((x, y, thickness / 2))
                centre = field.pos - axes[:, 2] * thickness / 2
                box = mujoco.mjtGeom.mjGEOM_BOX
                mujoco.mjv_initGeom(base, box, size, centre, axes.ravel(), field.rgba)
                base.objtype, base.objid = _GEOM, field.objid
                scene.ngeom += 1

    def aim_shadows(self, reach: float | None) -> None:
        """With a `reach`, the whole shadow map covers only that many metres around the camera."""
        model, scene = self._model, self.scene
        self.buffers.shadowClip = reach or model.stat.extent * model.vis.map.shadowclip
        for light in scene.lights[: scene.nlight] if reach else ():
            if light.castshadow and light.type == mujoco.mjtLightType.mjLIGHT_DIRECTIONAL:
                offset = scene.camera[0].pos - light.pos
                light.pos += offset - light.dir * (offset @ light.dir)

    def draw(self, channels: Channel) -> Picture:
        """MuJoCo's ordinary pass, which gives the colour, and the depth of what is opaque."""
        picture, lens = Picture.empty(), self._lens
        shape, count = (lens.height, lens.width), lens.height * lens.width
        color = self._colors[:count].reshape(*shape, 3) if Channel.COLOR in channels else None
        depth = self._depths[:count].reshape(shape) if Channel.DEPTH in channels else None
        if color is None and depth is None:
            return picture
        viewport = mujoco.MjrRect(0, 0, lens.width, lens.height)
        mujoco.mjr_render(viewport, self.scene, self.buffers)
        mujoco.mjr_readPixels(color, depth, viewport, self.buffers)
        if color is not None:
            picture.color = color[::-1].copy()  # OpenGL's first row is the bottom one.
        if depth is not None:
            picture.depth = self._metres(depth[::-1])
        return picture

    def _metres(self, buffer: NDArray[np.float32]) -> NDArray[np.float32]:
        """The buffer holds reversed depth: linear in 1/z, 1 at `near` and 0 at `far`."""
        lens = self._lens
        if self._flat:  # Here it is linear in z.
            metres = np.float32(lens.far) - buffer * np.float32(lens.far - lens.near)
            metres[metres > 0.6 * lens.far] = np.inf
            return metres
        metres = buffer * np.float32(1 / lens.near - 1 / lens.far)
        metres += np.float32(1 / lens.far)
        np.reciprocal(metres, out=metres)
        metres[metres > horizon.sky_depth(lens) if self._has_sky else buffer == 0] = np.inf
        return metres

    def draw_solids(self, channels: Channel, passed: Collection[int] = ()) -> Picture:
        """Draw the depth and geom ids of all solids as if opaque, except for those in `passed`.

        Each solid is drawn in a colour that encodes its number.
        """
        scene, flags = self.scene, [int(_FLAG.mjRND_SEGMENT), int(_FLAG.mjRND_IDCOLOR)]
        first_ids = {_GEOM: 0, _FLEX: self._model.ngeom}
        solids = np.full(scene.ngeom + 1, -1, np.int32)
        for number, drawn in enumerate(scene.geoms[: scene.ngeom]):
            first = first_ids.get(drawn.objtype)
            if first is None or first + drawn.objid in passed:
                drawn.segid = -1
            else:
                drawn.segid, solids[number + 1] = number, first + drawn.objid
        numbers = Channel.COLOR if Channel.GEOMS in channels else Channel.NONE
        scene.flags[flags] = True
        picture = self.draw(numbers | (channels & Channel.DEPTH))
        scene.flags[flags] = False
        if numbers:
            codes = picture.color @ np.array([1, 2**8, 2**16], np.int32)
            picture.color, picture.geoms = Picture.empty().color, solids.take(codes, mode="clip")
        return picture
