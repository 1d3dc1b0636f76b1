"""A browser tab, served on loopback by Studio's WebViewer."""

import contextlib
import io
import logging

import mujoco
import numpy as np
from mujoco.studio import launch_thread, messages, ux, viewer_protocol, web_viewer
from mujoco.studio.web import web_server
from numpy.typing import NDArray

from roqsim.errors import InputError
from roqsim.viewer.display import imgui_contexts
from roqsim.viewer.display.page import Page
from roqsim.viewer.display.screen import Picture
from roqsim.viewer.settings import Preset

# This is above the ports that the TCP stream tries.
FIRST_PORT = 8200
_PORTS = 50
_FLAG = mujoco.mjtRndFlag


class Web:
    """Serves on `port`, or else on the first free port. Raises InputError if the port is taken."""

    preset: Preset = "balanced"
    closed = False

    def __init__(self, port: int | None) -> None:
        logging.getLogger("WebServer").setLevel(logging.WARNING)
        self._page = Page()
        self.page: Page | None = self._page
        web_server.serve = self._page.serve
        ports = [port] if port else range(FIRST_PORT, FIRST_PORT + _PORTS)
        for candidate in ports:
            config = viewer_protocol.ViewerConfig(
                "roqsim", gfx="web", http_port=candidate, private=True
            )
            with contextlib.suppress(RuntimeError), _quiet():
                self._viewer = web_viewer.WebViewer(
                    config, launch_thread.make_thread_endpoints()[0]
                )
                break
        else:
            tried = f"port {port} is" if port else f"the ports from {ports[0]} to {ports[-1]} are"
            raise InputError(f"the viewer cannot be served: {tried} taken or not allowed")
        self._theme = ""
        self.address = f"http://localhost:{self._viewer.port}"

    @property
    def inset(self) -> float:
        return float(self._viewer.status_bar_window[3])

    def begin(self) -> bool:
        return bool(self._viewer.prepare_next_frame())

    def present(self, picture: Picture, *, begun: bool) -> None:
        viewer, settings = self._viewer, picture.settings
        self._page.title = picture.title
        viewer.camera, viewer.vis_options = picture.camera, picture.options
        viewer.perturb, viewer.extra_geoms = picture.perturb, picture.extras
        if settings.theme != self._theme:  # For the status bar, which the browser draws itself.
            self._theme = settings.theme
            viewer.dispatch(
                viewer_protocol.ThemeEvent(ux.GuiTheme.__members__[self._theme.upper()])
            )
        flags = list(viewer.render_flags.flags)
        flags[_FLAG.mjRND_SHADOW], flags[_FLAG.mjRND_SKYBOX] = settings.shadows, settings.sky
        flags[_FLAG.mjRND_REFLECTION], flags[_FLAG.mjRND_HAZE] = settings.reflections, False
        viewer.render_flags.flags = flags
        if picture.model is not viewer.model:
            viewer.model, viewer.data = picture.model, picture.data
            with _quiet():
                viewer.dispatch(
                    messages.PostModelEvent(model=viewer.model, data=viewer.data, path="")
                )
        if begun:
            viewer.sync()
        else:
            viewer.sync_idle()

    def upload(self, texture: int, pixels: NDArray[np.uint8]) -> int:
        height, width, depth = pixels.shape
        return int(self._viewer.upload_image(texture, pixels.tobytes(), width, height, depth))

    def dropped(self) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as refusal:  # Studio only prints its error.
            file = str(self._viewer.get_drop_file())
        if refusal.getvalue():
            raise InputError("a browser can drop only a .urdf or .xml model; type any other path")
        return file

    def toggle_full_screen(self) -> None:
        self._page.full_screen_requests += 1

    def close(self) -> None:
        self._viewer.close()
        imgui_contexts.forget()


def _quiet() -> contextlib.AbstractContextManager[object]:
    """Hide the banner that Studio prints, and its line for each new model."""
    return contextlib.redirect_stdout(io.StringIO())
