"""Pictures through OpenGL."""

import copy

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.geometry import Pose, rotate
from roqsim.core.imaging import VISIBLE_GROUPS, Channel, Picture, View
from roqsim.core.state import State
from roqsim.render.gl import Context
from roqsim.render.views import FlatView

_FLAG = mujoco.mjtRndFlag
_SOLIDS = int(mujoco.mjtCatBit.mjCAT_STATIC) | int(mujoco.mjtCatBit.mjCAT_DYNAMIC)
# Metres to which a sensor sees an infinite plane, at least. MuJoCo draws it out to the model's own
# far plane, which in a small scene is well within a depth camera's range.
_PLANE_REACH = 150.0


class Rasterizer:
    """Serves every camera from one context and one buffer. Use it on the context's thread.

    It sets the quality that suits sensors, unless told to draw `as_modelled`.
    """

    def __init__(self, context: Context, *, as_modelled: bool = False) -> None:
        self._context = context
        self._as_modelled = as_modelled
        self._source: mujoco.MjModel | None = None
        self._size = (0, 0)
        self._buffers: mujoco.MjrContext | None = None
        self._options = mujoco.MjvOption()
        self._options.geomgroup[:] = VISIBLE_GROUPS
        self._options.sitegroup[:] = 0
        self._options.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False

    def close(self) -> None:
        if self._buffers:
            self._buffers.free()
        self._context.handle.free()

    def render(
        self, state: State, view: View, channels: Channel, shadow_reach: float | None = None
    ) -> Picture:
        """`shadow_reach` spends the whole shadow map within so many metres of the camera."""
        lens = view.lens
        self._prepare(state.model, lens.width, lens.height)
        self._pose_scene(state, view)
        self._aim_shadows(shadow_reach)
        viewport = mujoco.MjrRect(0, 0, lens.width, lens.height)
        picture, shape = Picture.empty(), (lens.height, lens.width)
        if Channel.GEOMS in channels:
            picture.geoms = self._segment(viewport, shape)
        if channels == Channel.GEOMS:
            return picture
        mujoco.mjr_render(viewport, self._scene, self._buffers)
        color = np.empty((*shape, 3), np.uint8) if Channel.COLOR in channels else None
        depth = np.empty(shape, np.float32) if Channel.DEPTH in channels else None
        mujoco.mjr_readPixels(color, depth, viewport, self._buffers)
        if color is not None:
            picture.color = color[::-1].copy()  # OpenGL's first row is the bottom one.
        if depth is not None:
            # The buffer holds reversed depth: linear in 1/z, 1 at `near` and 0 at `far`.
            depth = depth[::-1]
            inverse = depth * np.float32(1 / lens.near - 1 / lens.far) + np.float32(1 / lens.far)
            picture.depth = np.reciprocal(inverse)
            picture.depth[depth == 0] = np.inf
        return picture

    def _aim_shadows(self, reach: float | None) -> None:
        assert self._buffers
        model, scene = self._model, self._scene
        self._buffers.shadowClip = reach or model.stat.extent * model.vis.map.shadowclip
        for light in scene.lights[: scene.nlight] if reach else ():
            if light.castshadow and light.type == mujoco.mjtLightType.mjLIGHT_DIRECTIONAL:
                offset = scene.camera[0].pos - light.pos
                light.pos += offset - light.dir * (offset @ light.dir)

    def _segment(self, viewport: mujoco.MjrRect, shape: tuple[int, int]) -> NDArray[np.int32]:
        """Draw each shape in a colour that spells its number, and look the numbers up."""
        scene, flags = self._scene, [int(_FLAG.mjRND_SEGMENT), int(_FLAG.mjRND_IDCOLOR)]
        scene.flags[flags] = True
        mujoco.mjr_render(viewport, scene, self._buffers)
        scene.flags[flags] = False
        codes = np.empty((*shape, 3), np.uint8)
        mujoco.mjr_readPixels(codes, None, viewport, self._buffers)
        geoms = np.full(scene.ngeom + 1, -1, np.int32)
        for drawn in scene.geoms[: scene.ngeom]:
            if drawn.segid >= 0 and drawn.objtype == mujoco.mjtObj.mjOBJ_GEOM:
                geoms[drawn.segid + 1] = drawn.objid
        return geoms.take(codes[::-1] @ np.array([1, 2**8, 2**16], np.int32), mode="clip")

    def _prepare(self, source: mujoco.MjModel, width: int, height: int) -> None:
        size = max(self._size[0], width), max(self._size[1], height)
        if source is self._source and size == self._size:
            return
        self._source, self._size = source, size
        self._model = model = copy.copy(source)
        model.vis.global_.offwidth, model.vis.global_.offheight = size
        quality = model.vis.quality
        if not self._as_modelled:
            model.vis.map.zfar = max(model.vis.map.zfar, _PLANE_REACH / model.stat.extent)
            quality.offsamples = 0  # Multisampling would take depth off the pixel's centre.
            if self._context.software:
                quality.shadowsize = 0
                quality.numslices, quality.numstacks, quality.numquads = 16, 6, 1
        if self._buffers:
            self._buffers.free()
        self._buffers = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._buffers)
        self._buffers.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        self._scene = mujoco.MjvScene(model, model.ngeom + model.nwrap + 1000)
        flags = self._scene.flags
        flags[_FLAG.mjRND_SHADOW] = flags[_FLAG.mjRND_REFLECTION] = quality.shadowsize > 0
        flags[_FLAG.mjRND_HAZE] = False  # Haze is geometry, and would show up in the depth.

    def _pose_scene(self, state: State, view: View) -> None:
        model, data, lens = self._model, state.data, view.lens
        state.update_velocities()
        for update in (mujoco.mj_camlight, mujoco.mj_flex, mujoco.mj_tendon):
            update(model, data)
        mount = state.pose(view.frame)
        pose = mount @ Pose(orientation=view.turn)
        forward = rotate(pose.orientation, (0.0, 0.0, 1.0))
        flat = isinstance(view, FlatView)
        reach = 1.0 if flat else lens.near
        for eye in self._scene.camera:
            eye.orthographic = flat
            eye.pos, eye.forward = pose.position, forward
            eye.up = rotate(pose.orientation, (0.0, -1.0, 0.0))
            eye.frustum_near, eye.frustum_far = lens.near, lens.far
            eye.frustum_top = reach * (lens.cy + 0.5) / lens.fy
            eye.frustum_bottom = reach * (lens.cy + 0.5 - lens.height) / lens.fy
            eye.frustum_width = reach * 0.5 * lens.width / lens.fx
            eye.frustum_center = reach * (0.5 * lens.width - lens.cx - 0.5) / lens.fx
        camera = mujoco.MjvCamera()
        camera.type = mujoco.mjtCamera.mjCAMERA_USER
        mujoco.mjv_updateScene(model, data, self._options, None, camera, _SOLIDS, self._scene)
        if model.vis.headlight.active:
            self._scene.lights[0].dir = rotate(mount.orientation, (0.0, 0.0, 1.0))
