"""Drawing stills and videos, with shadows and smooth edges, on the back ends that sensors use."""

import copy
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import mujoco
import numpy as np
from PIL import Image

from roqsim.optics.imaging import HIDDEN_GROUP, Channel, Lens, Picture, View
from roqsim.physics.snapshot import Snapshot
from roqsim.physics.state import State
from roqsim.render import air, framing, gl, resampling
from roqsim.render.look import Look
from roqsim.render.rasterizer import Rasterizer
from roqsim.render.raycaster import Raycaster
from roqsim.render.views import FlatView

Quality = Literal["fast", "good", "best"]

# For each quality: the side of the shadow map, the samples per pixel, and the slices of a round shape.
_SETTINGS = {"fast": (0, 0, 24), "good": (4096, 4, 40), "best": (4096, 4, 64)}
# `best` draws twice as large and scales down, up to this many pixels of output.
_MOST_OVERSAMPLED = 1920 * 1200

# The colours that MuJoCo and the URDF reader give a geom that has none, and a replacement that stands
# out.
_UNCOLORED = (0.5, 0.5, 0.5, 1.0), (0.7, 0.7, 0.72, 1.0)
_PAINT = 0.93, 0.55, 0.2, 1.0

_PLAIN = Look()

_log = logging.getLogger("roqsim")


class ModelStyler:
    """Copies a state onto a copy of its model that has the quality, lighting and ceiling to draw.

    The geoms in `subject` get a colour if none of them has one.
    """

    def __init__(
        self, *, no_ceiling: bool, quality: Quality = "fast", subject: Sequence[int] = ()
    ) -> None:
        self.removed = 0
        self._subject = list(subject)
        self._no_ceiling, self._quality = no_ceiling, quality
        self._source: mujoco.MjModel | None = None
        self._style: object = None

    def apply(self, state: State, reuse: State | None = None, look: Look = _PLAIN) -> State:
        style = look.weather, look.shadow_size, look.sky, look.background
        if state.model is not self._source or style != self._style:
            self._source, self._style, self._model = state.model, style, self._styled(state, look)
        snapshot = replace(Snapshot.take(state, 0, 0, {}), model=self._model)
        return snapshot.restore(reuse)

    def _styled(self, state: State, look: Look) -> mujoco.MjModel:
        model = copy.copy(state.model)
        if self._no_ceiling:
            ceiling = framing.ceiling(state)
            model.geom_group[ceiling], self.removed = HIDDEN_GROUP, len(ceiling)
        colors = model.geom_rgba[self._subject].astype(float).round(3).tolist()
        plain = all(tuple(color) in _UNCOLORED for color in colors)
        if plain and (model.geom_matid[self._subject] < 0).all():
            model.geom_rgba[self._subject] = _PAINT
        quality = model.vis.quality
        quality.shadowsize, quality.offsamples, quality.numslices = _SETTINGS[self._quality]
        quality.numstacks, quality.numquads = quality.numslices // 2, 1
        if look.shadow_size is not None:
            quality.shadowsize = look.shadow_size
        if look.weather:
            look.weather.cover_ground(model, state)
        # The sky is painted over later, but its colour stays in smooth edges and in reflections.
        if color := (look.weather and look.weather.horizon) if look.sky else look.background:
            for sky in np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX):
                model.tex(sky).data[..., :3] = np.multiply(color, 255)
        if not model.nlight:  # MuJoCo's headlight alone is gloomy.
            headlight = model.vis.headlight
            headlight.ambient = np.maximum(headlight.ambient, 0.4)
            headlight.diffuse = np.maximum(headlight.diffuse, 0.55)
        return model


class FrameRenderer:
    """Holds a GL context until it is closed, so use it on one thread. Without GL it casts rays.

    By default a still gets the best quality, and a video a quality that this machine draws quickly.
    """

    def __init__(
        self, quality: Quality | None, *, video: bool, no_ceiling: bool, subject: Sequence[int] = ()
    ) -> None:
        context = gl.open_context()
        self._backend: Rasterizer | Raycaster
        if context:
            self._backend = Rasterizer(context, as_modelled=True)
        else:
            _log.warning(
                "no OpenGL is available, so the picture is ray-cast, without textures or shadows. "
                "For full pictures install OSMesa or EGL (apt install libosmesa6)."
            )
            self._backend = Raycaster()
        slow = context is None or context.software
        self.backend_name = context.backend if context else "raycast"
        self.quality: Quality = quality or ("best" if not video else "fast" if slow else "good")
        self._styler = ModelStyler(no_ceiling=no_ceiling, quality=self.quality, subject=subject)
        self._state: State | None = None

    def close(self) -> None:
        self._backend.close()

    def draw(self, state: State, view: View, look: Look = _PLAIN, time: float = 0.0) -> Image.Image:
        """`time` is the simulated seconds, which place the rain and the snow."""
        state = self._state = self._styler.apply(state, self._state, look)
        backend, lens = self._backend, view.lens
        best = self.quality == "best"
        factor = 2 if best and lens.width * lens.height <= _MOST_OVERSAMPLED else 1
        view = replace(view, lens=lens.resized(factor * lens.width, factor * lens.height))
        if isinstance(view, FlatView) and isinstance(backend, Raycaster):
            view = (
                view.through_long_lens()
            )  # The rays of a ray-cast picture all start at one point.
        sharp = best and backend.draws(lens) and not isinstance(view, FlatView)
        has_sky = bool((state.model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX).any())
        styled = _StyledBackend(backend, look, time, sharp and look.shadow_size != 0, has_sky)
        picture = resampling.render(styled, state, view, Channel.COLOR)
        return look.grade(Image.fromarray(picture.color).reduce(factor))


@dataclass(frozen=True)
class _StyledBackend:
    """Draws with a look's light and air."""

    backend: Rasterizer | Raycaster
    look: Look
    time: float
    sharp_shadows: bool
    has_sky: bool

    def draws(self, lens: Lens) -> bool:
        if air.changes(self.look, has_sky=self.has_sky):
            return Rasterizer.draws(lens)
        return self.backend.draws(lens)

    def render(self, state: State, view: View, channels: Channel) -> Picture:
        backend, look = self.backend, self.look
        if painted := air.changes(look, has_sky=self.has_sky):
            channels |= Channel.DEPTH
        backend.lighting = look.lighting
        if isinstance(backend, Rasterizer):
            backend.reflections = None if look.shadow_size is None else look.reflections
        if self.sharp_shadows and isinstance(backend, Rasterizer):
            picture = _with_sharp_shadows(backend, state, view)
        else:
            picture = backend.render(state, view, channels)
        if painted:
            air.paint(picture, look, state, view, self.time, has_sky=self.has_sky)
        return picture


def _with_sharp_shadows(rasterizer: Rasterizer, state: State, view: View) -> Picture:
    """Draw what is near a second time, because one shadow map for a whole hall is coarse up close."""
    lens, eye = view.lens, state.pose(view.frame).position
    everything = float(np.linalg.norm(framing.scene_points(state) - eye, axis=1).max())
    usual = state.model.stat.extent * state.model.vis.map.shadowclip
    first = everything if everything < usual else None
    picture = rasterizer.render(state, view, Channel.COLOR | Channel.DEPTH, first)
    reach = 3 * float(np.median(picture.depth[::8, ::8]))
    if reach < min(everything, usual):
        near = picture.depth < reach / lens.slant
        picture.color[near] = rasterizer.render(state, view, Channel.COLOR, reach).color[near]
    return picture
