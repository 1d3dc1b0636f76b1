"""Pictures through OpenGL."""

import copy
from collections.abc import Collection

import mujoco
import numpy as np

from roqsim.core import visibility
from roqsim.core.geometry import Pose, rotate
from roqsim.core.imaging import HIDDEN_GROUP, VISIBLE_GROUPS, Channel, Lens, Picture, View
from roqsim.core.state import State
from roqsim.render import horizon
from roqsim.render.gl import Context
from roqsim.render.surroundings import Ids, Surroundings
from roqsim.render.two_sided import MESH_TYPES, TwoSidedMeshes
from roqsim.render.views import FlatView

_FLAG = mujoco.mjtRndFlag
_CATEGORIES = int(mujoco.mjtCatBit.mjCAT_STATIC) | int(mujoco.mjtCatBit.mjCAT_DYNAMIC)
_GEOM, _FLEX = int(mujoco.mjtObj.mjOBJ_GEOM), int(mujoco.mjtObj.mjOBJ_FLEX)
# MuJoCo blends a geom whose alpha is below this, and writes no depth for it.
_OPAQUE = 0.995


class _Solids:
    """The visible solids of a model, sorted by what OpenGL needs for them."""

    def __init__(self, model: mujoco.MjModel) -> None:
        visible = visibility.visible(model)
        self.opaque = visibility.solid_colors(model)[:, 3].astype(np.float64) >= _OPAQUE
        self.count = np.count_nonzero(visible)
        self.translucent = np.flatnonzero(visible & ~self.opaque)
        self.geoms = np.flatnonzero(visible[: model.ngeom])
        self.flexes = model.ngeom + np.flatnonzero(visible[model.ngeom :])
        types = model.geom_type[self.geoms]
        self.meshes = set(self.geoms[np.isin(types, MESH_TYPES)].tolist())
        self.planes = self.geoms[types == mujoco.mjtGeom.mjGEOM_PLANE].tolist()
        self.infinite_planes = [p for p in self.planes if model.geom_size[p, :2].min() <= 0]


class Rasterizer:
    """Serves every camera from one context and one buffer. Use it on the context's thread.

    It sets the quality that suits sensors, unless told to draw `as_modelled`. A sensor's depth and
    geoms show what a ray would hit. Where MuJoCo's ordinary pass does not give that, the solids
    concerned are drawn again.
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
        self._options.flags[mujoco.mjtVisFlag.mjVIS_FLEXVERT] = True  # It closes a rope's bends.
        self._two_sided = TwoSidedMeshes()

    @staticmethod
    def draws(lens: Lens) -> bool:
        """Whether it can draw through the lens. Other pictures must be resampled."""
        return not (lens.fisheye or lens.distortion)

    def close(self) -> None:
        if self._buffers:
            self._buffers.free()
        self._context.handle.free()

    def render(
        self, state: State, view: View, channels: Channel, shadow_reach: float | None = None
    ) -> Picture:
        """`shadow_reach` spends the whole shadow map within so many metres of the camera."""
        self._prepare(state.model, view.lens.width, view.lens.height)
        self._pose_camera(state, view)
        if view.sensor:
            return self._sense(state, view, channels, shadow_reach)
        self._fill_scene(state, view)
        self._aim_shadows(shadow_reach)
        picture = self._draw(view.lens, channels)
        if Channel.GEOMS in channels:
            picture.geoms = self._draw_solids(view.lens, Channel.GEOMS, ()).geoms
        return picture

    def _sense(
        self, state: State, view: View, channels: Channel, shadow_reach: float | None
    ) -> Picture:
        lens, solids = view.lens, self._solids
        around = Surroundings(state, view, solids.geoms)
        enclosing = around.enclosing(solids.flexes).tolist()
        two_sided = self._open_meshes.union(solids.meshes.intersection(enclosing))
        two_sided.difference_update(around.housing.tolist())
        enclosing = [solid for solid in enclosing if solid not in solids.meshes]
        passed = [plane for plane in solids.planes if around.height_over(plane) < 0]
        if enclosing or Channel.GEOMS in channels:
            channels |= Channel.DEPTH  # Passes are merged by their depth.

        def fill(only: Ids | None = None) -> None:
            self._fill_scene(state, view, only)
            self._two_sided.apply(self._scene, two_sided)

        fill()
        self._aim_shadows(shadow_reach)
        # Tendons and skins are in the colour picture, but no ray hits them. A flex with several
        # materials also counts more than once, and some of those may be translucent.
        only_solids = self._scene.ngeom == solids.count
        if Channel.GEOMS in channels or (Channel.DEPTH in channels and not only_solids):
            picture = self._draw_solids(lens, channels, passed)
            picture.color = self._draw(lens, channels & Channel.COLOR).color
        else:
            picture = self._draw(lens, channels)
            if Channel.DEPTH in channels and len(blended := around.in_view(solids.translucent)):
                fill(blended)
                depth = self._draw_solids(lens, Channel.DEPTH, passed).depth
                np.minimum(picture.depth, depth, out=picture.depth)
        if enclosing:
            fill(np.array(enclosing))
            self._add_insides(picture, lens, channels)
        for plane in solids.infinite_planes if Channel.DEPTH in channels else ():
            horizon.extend_plane(picture, state, lens, around, plane)
        return picture

    def _add_insides(self, picture: Picture, lens: Lens, channels: Channel) -> None:
        """Draw the scene with its back faces, and keep the pixels that are nearer than the picture's."""
        self._scene.flags[_FLAG.mjRND_CULL_FACE] = False
        insides = self._draw_solids(lens, Channel.DEPTH | Channel.GEOMS, ())
        insides.color = self._draw(lens, channels & Channel.COLOR).color
        self._scene.flags[_FLAG.mjRND_CULL_FACE] = True
        nearer = insides.depth < picture.depth
        picture.depth[nearer] = insides.depth[nearer]
        if Channel.GEOMS in channels:
            picture.geoms[nearer] = insides.geoms[nearer]
        if Channel.COLOR in channels:
            nearer &= self._solids.opaque[insides.geoms]
            picture.color[nearer] = insides.color[nearer]

    def _draw(self, lens: Lens, channels: Channel) -> Picture:
        """Render the scene as it is set up, and read back its colour and depth."""
        picture, shape = Picture.empty(), (lens.height, lens.width)
        color = np.empty((*shape, 3), np.uint8) if Channel.COLOR in channels else None
        depth = np.empty(shape, np.float32) if Channel.DEPTH in channels else None
        if color is None and depth is None:
            return picture
        viewport = mujoco.MjrRect(0, 0, lens.width, lens.height)
        mujoco.mjr_render(viewport, self._scene, self._buffers)
        mujoco.mjr_readPixels(color, depth, viewport, self._buffers)
        if color is not None:
            picture.color = color[::-1].copy()  # OpenGL's first row is the bottom one.
        if depth is not None:
            # The buffer holds reversed depth: linear in 1/z, 1 at `near` and 0 at `far`.
            depth = depth[::-1]
            metres = picture.depth = depth * np.float32(1 / lens.near - 1 / lens.far)
            metres += np.float32(1 / lens.far)
            np.reciprocal(metres, out=metres)
            metres[metres > horizon.sky_depth(lens) if self._has_sky else depth == 0] = np.inf
        return picture

    def _draw_solids(self, lens: Lens, channels: Channel, passed: Collection[int]) -> Picture:
        """The depth and geoms of the scene's solids, all drawn opaque, less those that are `passed`.

        Each is drawn in a colour that spells its number, and the numbers are looked up.
        """
        scene, flags = self._scene, [int(_FLAG.mjRND_SEGMENT), int(_FLAG.mjRND_IDCOLOR)]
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
        picture = self._draw(lens, numbers | channels & Channel.DEPTH)
        scene.flags[flags] = False
        if numbers:
            codes = picture.color @ np.array([1, 2**8, 2**16], np.int32)
            picture.geoms = solids.take(codes, mode="clip")
        return picture

    def _aim_shadows(self, reach: float | None) -> None:
        assert self._buffers
        model, scene = self._model, self._scene
        self._buffers.shadowClip = reach or model.stat.extent * model.vis.map.shadowclip
        for light in scene.lights[: scene.nlight] if reach else ():
            if light.castshadow and light.type == mujoco.mjtLightType.mjLIGHT_DIRECTIONAL:
                offset = scene.camera[0].pos - light.pos
                light.pos += offset - light.dir * (offset @ light.dir)

    def _prepare(self, source: mujoco.MjModel, width: int, height: int) -> None:
        size = max(self._size[0], width), max(self._size[1], height)
        if source is self._source and size == self._size:
            return
        self._source, self._size = source, size
        self._model = model = copy.copy(source)
        model.vis.global_.offwidth, model.vis.global_.offheight = size
        quality = model.vis.quality
        if not self._as_modelled:
            model.vis.map.zfar = max(model.vis.map.zfar, horizon.PLANE_REACH / model.stat.extent)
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
        self._has_sky = bool((model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX).any())
        self._solids = _Solids(model)
        self._open_meshes = self._two_sided.prepare(model, self._buffers, self._solids.geoms)

    def _pose_camera(self, state: State, view: View) -> None:
        model, data, lens = self._model, state.data, view.lens
        state.update_velocities()
        for update in (mujoco.mj_camlight, mujoco.mj_flex, mujoco.mj_tendon):
            update(model, data)
        pose = state.pose(view.frame) @ Pose(orientation=view.turn)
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

    def _fill_scene(self, state: State, view: View, only: Ids | None = None) -> None:
        """Put every visible solid into the scene, or `only` some."""
        model, source = self._model, state.model
        groups = np.concatenate((source.geom_group, source.flex_group))
        if only is not None:
            groups[:] = HIDDEN_GROUP
            groups[only] = 0
        model.geom_group[:], model.flex_group[:] = groups[: model.ngeom], groups[model.ngeom :]
        camera = mujoco.MjvCamera()
        camera.type = mujoco.mjtCamera.mjCAMERA_USER
        scene = self._scene
        mujoco.mjv_updateScene(model, state.data, self._options, None, camera, _CATEGORIES, scene)
        if model.vis.headlight.active:
            scene.lights[0].dir = rotate(state.pose(view.frame).orientation, (0.0, 0.0, 1.0))
