"""Rendering with OpenGL."""

from collections.abc import Collection

import mujoco
import numpy as np

from roqsim.optics import visibility
from roqsim.optics.imaging import Channel, Lens, Picture, View
from roqsim.physics.state import State
from roqsim.render import horizon
from roqsim.render.gl import Context
from roqsim.render.gl_scene import GlScene
from roqsim.render.surroundings import Surroundings
from roqsim.render.two_sided import MESH_TYPES, TwoSidedMeshes
from roqsim.render.weather import Lighting

# MuJoCo blends a geom whose alpha is below this, and writes no depth for it.
_OPAQUE = 0.995


class _Solids:
    """The visible solids of a model, grouped by how OpenGL has to draw them."""

    def __init__(self, gl: GlScene, two_sided: TwoSidedMeshes) -> None:
        model = gl.source
        visible = visibility.visible(model)
        self.opaque = visibility.solid_colors(model)[:, 3].astype(np.float64) >= _OPAQUE
        self.all = np.flatnonzero(visible)
        self.translucent = np.flatnonzero(visible & ~self.opaque)
        self.geoms = np.flatnonzero(visible[: model.ngeom])
        self.flexes = model.ngeom + np.flatnonzero(visible[model.ngeom :])
        types = model.geom_type[self.geoms]
        self.meshes = set(self.geoms[np.isin(types, MESH_TYPES)].tolist())
        self.open_meshes = two_sided.prepare(model, gl.buffers, self.geoms)
        self.planes = self.geoms[types == mujoco.mjtGeom.mjGEOM_PLANE].tolist()
        self.infinite_planes = [p for p in self.planes if model.geom_size[p, :2].min() <= 0]


class Rasterizer:
    """Draws for every camera with one context and one buffer. Use it on the context's thread.

    It lowers the quality to suit sensors, unless `as_modelled` is set. A sensor's depth and geom ids
    show what a ray would hit. Solids for which MuJoCo's ordinary pass does not give that are drawn
    again. Set `lighting` to replace the model's lights, and `reflections` to overrule its quality.
    """

    def __init__(self, context: Context, *, as_modelled: bool = False) -> None:
        self.lighting: Lighting | None = None
        self.reflections: bool | None = None
        self._context = context
        self._as_modelled = as_modelled
        self._gl: GlScene | None = None
        self._solids: _Solids | None = None
        self._two_sided = TwoSidedMeshes()

    @staticmethod
    def draws(lens: Lens) -> bool:
        """Whether this back end supports the lens. `resampling.render` handles the others."""
        return not (lens.fisheye or lens.distortion)

    def close(self) -> None:
        if self._gl:
            self._gl.close()
        self._context.handle.free()

    def render(
        self, state: State, view: View, channels: Channel, shadow_reach: float | None = None
    ) -> Picture:
        """With a `shadow_reach`, the whole shadow map covers only that many metres around the camera."""
        gl = self._prepare(state.model, view.lens)
        gl.look(state, view)
        if self.reflections is not None:
            gl.scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = self.reflections
        if view.sensor:
            return self._sense(gl, state, view, channels, shadow_reach)
        gl.fill()
        self._light(gl, shadow_reach)
        picture = gl.draw(channels)
        if Channel.GEOMS in channels:
            picture.geoms = gl.draw_solids(Channel.GEOMS).geoms
        return picture

    def _light(self, gl: GlScene, shadow_reach: float | None) -> None:
        if self.lighting:
            gl.relight(self.lighting)
        gl.aim_shadows(shadow_reach)

    def _prepare(self, model: mujoco.MjModel, lens: Lens) -> GlScene:
        size = lens.width, lens.height
        if old := self._gl:
            size = max(old.size[0], lens.width), max(old.size[1], lens.height)
            if old.source is model and old.size == size:
                return old
            old.close()
        self._gl = self._solids = None
        self._gl = GlScene(
            model, size, as_modelled=self._as_modelled, software=self._context.software
        )
        return self._gl

    def _sense(
        self, gl: GlScene, state: State, view: View, channels: Channel, shadow_reach: float | None
    ) -> Picture:
        solids = self._solids = self._solids or _Solids(gl, self._two_sided)
        around = Surroundings(state, view, solids.geoms)
        enclosing = set(around.enclosing(solids.flexes).tolist())
        two_sided = (solids.open_meshes | enclosing & solids.meshes) - set(around.housing.tolist())
        enclosing -= solids.meshes
        if enclosing or Channel.GEOMS in channels:
            channels |= Channel.DEPTH  # Passes are merged by their depth.
        # What is out of view shows only in shadows and reflections.
        drawn = solids.all if gl.has_shadows else around.in_view(solids.all)
        gl.fill(drawn)
        self._light(gl, shadow_reach)
        self._two_sided.apply(gl.scene, two_sided)
        # Tendons and skins are in the colour picture, but no ray hits them. A flex with several
        # materials also counts more than once, and some of those may be translucent.
        only_solids = gl.scene.ngeom == len(drawn)
        if Channel.GEOMS in channels or (Channel.DEPTH in channels and not only_solids):
            picture = gl.draw_solids(channels, around.seen_from_behind(solids.planes))
            picture.color = gl.draw(channels & Channel.COLOR).color
        else:
            picture = gl.draw(channels)
            if Channel.DEPTH in channels and len(blended := around.in_view(solids.translucent)):
                gl.fill(blended)
                self._two_sided.apply(gl.scene, two_sided)
                depth = gl.draw_solids(Channel.DEPTH, around.seen_from_behind(solids.planes)).depth
                np.minimum(picture.depth, depth, out=picture.depth)
        if enclosing:
            _add_insides(picture, gl, enclosing, solids, channels)
        for plane in solids.infinite_planes if Channel.DEPTH in channels else ():
            horizon.extend_plane(picture, state, view.lens, around, plane)
        return picture


def _add_insides(
    picture: Picture, gl: GlScene, enclosing: Collection[int], solids: _Solids, channels: Channel
) -> None:
    """Draw the `enclosing` solids with their back faces, and keep the pixels that are nearer."""
    gl.fill(np.array(list(enclosing)))
    gl.add_bases()
    gl.scene.flags[mujoco.mjtRndFlag.mjRND_CULL_FACE] = False
    insides = gl.draw_solids(Channel.DEPTH | Channel.GEOMS)
    insides.color = gl.draw(channels & Channel.COLOR).color
    gl.scene.flags[mujoco.mjtRndFlag.mjRND_CULL_FACE] = True
    nearer = insides.depth < picture.depth
    picture.depth[nearer] = insides.depth[nearer]
    if Channel.GEOMS in channels:
        picture.geoms[nearer] = insides.geoms[nearer]
    if Channel.COLOR in channels:
        nearer &= solids.opaque[insides.geoms]
        picture.color[nearer] = insides.color[nearer]
