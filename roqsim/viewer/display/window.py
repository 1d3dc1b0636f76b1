"""A desktop window, from Studio's parts.

Studio 4.2's own NativeViewer does not import on Python 3.11, and its renderer cannot draw straight
into a window, so this asks Filament for the two views itself.
"""

import ctypes
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import mujoco
import numpy as np
from mujoco import mjrf
from mujoco.studio import native_viewer_cc, ux, window
from mujoco.studio.dear_imgui import dear_imgui as imgui
from mujoco.studio.implot import implot
from numpy.typing import NDArray

from roqsim.errors import DisplayError, GraphicsError
from roqsim.render import gl
from roqsim.viewer.display import full_screen, imgui_contexts
from roqsim.viewer.display.page import Page
from roqsim.viewer.display.screen import Picture
from roqsim.viewer.options import has_display
from roqsim.viewer.settings import Preset

TITLE = "roqsim"
_LENS = (
    *("pos", "forward", "up", "orthographic", "frustum_bottom", "frustum_top"),
    *("frustum_near", "frustum_far", "frustum_center", "frustum_width"),
)


class Window:
    address = ""
    page: Page | None = None
    inset = 0.0

    def __init__(self, size: tuple[int, int]) -> None:
        if not has_display("GLX"):
            raise DisplayError("the display has no OpenGL")
        # Filament crashes unless it gets an OpenGL 4.6 context, although 4.5 is enough for it.
        os.environ.setdefault("MESA_GL_VERSION_OVERRIDE", "4.6COMPAT")
        os.environ.setdefault("SDL_VIDEO_X11_WMCLASS", TITLE)
        os.environ.setdefault("SDL_VIDEODRIVER", "x11")
        os.environ.pop("WAYLAND_DISPLAY", None)
        os.environ["XDG_SESSION_TYPE"] = "x11"
        self.closed = False
        with ThreadPoolExecutor(1) as elsewhere:  # Keep the probe's GL context off this thread.
            self.preset: Preset = elsewhere.submit(_preset).result()
        try:
            self._window = window.Window(TITLE, *size, "opengl")
        except (mujoco.FatalError, RuntimeError) as error:
            raise DisplayError(f"no window can be opened: {error}") from None
        config = mjrf.ContextConfig(
            mjrf.GraphicsApi.GRAPHICS_API_OPENGL, native_window=self._window.GetNativeWindowHandle()
        )
        with _silence():
            self._context = mjrf.Context(config)
        self._panels = self._context.create_scene(mjrf.SceneParams())
        self._bridge = native_viewer_cc.ImguiBridge(self._context, self._panels)
        self._model: mujoco.MjModel | None = None
        self._world: Any = None
        self._scene: Any = None
        imgui.SetCurrentContext(window.GetImGuiContext())
        for module in (ux, implot):
            module.set_imgui_context(window.GetImGuiContext())
            module.set_implot_context(window.GetImPlotContext())

    def begin(self) -> bool:
        self.closed = not self._window.NewFrame()
        return not self.closed

    def present(self, picture: Picture, *, begun: bool) -> None:
        if not begun:
            return
        model, data, camera, options, perturb, extras, settings, _ = picture
        if model is not self._model:
            self._world = None
            self._model, self._scene = model, self._context.create_scene(mjrf.SceneParams())
            self._world = native_viewer_cc.BatchedModelScene(
                self._context, self._scene, model, True
            )
            self._context.set_clear_color(settings.background)
        width = max(self._window.GetDrawableWidth(), 1)
        height = max(self._window.GetDrawableHeight(), 1)
        self._world.sync(width, height, model, data, perturb, camera, options, extras)
        self._bridge.update()
        lens, whole = ux.view_camera(model, data, camera, width / height), mjrf.Rect()
        whole.width, whole.height = width, height
        scene = mjrf.RenderRequest(
            self._scene,
            mjrf.Camera(**{name: getattr(lens, name) for name in _LENS}),
            whole,
            post_processing=True,
            shadows=settings.shadows,
            reflections=settings.reflections,
            skybox=settings.sky,
            haze=False,
            headlight=bool(model.vis.headlight.active),
            headlight_color=model.vis.headlight.diffuse,
            headlight_intensity=self._world.get_headlight_intensity(),
        )
        flat = mjrf.Camera(
            orthographic=True, pos=(0, 0, 1), forward=(0, 0, -1), up=(0, 1, 0),
            frustum_top=0, frustum_bottom=height, frustum_near=0, frustum_far=1,
            frustum_center=width / 2, frustum_width=width / 2,
        )  # fmt: skip
        plain = dict.fromkeys(
            ("post_processing", "shadows", "reflections", "skybox", "haze"), False
        )
        panels = mjrf.RenderRequest(self._panels, flat, whole, **plain)
        self._context.wait_for_frame(self._context.render([scene, panels], []))
        self._window.Present(None)

    def upload(self, texture: int, pixels: NDArray[np.uint8]) -> int:
        height, width, depth = pixels.shape
        return int(self._bridge.upload_image(texture, pixels.tobytes(), width, height, depth))

    def dropped(self) -> str:
        return str(self._window.GetDropFile())

    def toggle_full_screen(self) -> None:
        full_screen.toggle(int(self._window.GetNativeWindowHandle()))

    def close(self) -> None:
        """Filament's objects must be destroyed in this order, by the thread that made them."""
        del self._world, self._bridge, self._scene, self._panels, self._context, self._window
        imgui_contexts.forget()


@contextmanager
def _silence() -> Iterator[None]:
    """Hide the driver details that Filament prints on stdout. Its errors still reach stderr."""
    usual = os.dup(1)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(usual, 1)
        os.close(usual)


def _preset() -> Preset:
    try:
        context = gl.open_context()
    except GraphicsError:
        context = None
    if context is None:
        return "balanced"
    context.handle.free()
    return "fast" if context.software else "high"
