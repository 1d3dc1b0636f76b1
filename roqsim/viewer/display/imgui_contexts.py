"""Each of Studio's modules has a copy of ImGui, with a current context of its own."""

import functools

from mujoco.studio import ux
from mujoco.studio.dear_imgui import dear_imgui as imgui
from mujoco.studio.implot import implot


@functools.cache
def wrap_by_words() -> None:
    """Make ImGui wrap text between words. Call this before a screen is opened.

    The copy of ImGui that draws our panels breaks lines at any character until it has started a
    frame, and Studio starts its frames in another copy. The context made here is kept, because
    destroying it would write imgui.ini into the working folder.
    """
    imgui.SetCurrentContext(imgui.CreateContext())
    io = imgui.GetIO()
    io.BackendFlags, io.DisplaySize = int(imgui.BackendFlags.RendererHasTextures), imgui.Vec2(1, 1)
    imgui.NewFrame()
    imgui.EndFrame()
    forget()


def forget() -> None:
    """Call this after a screen's context is destroyed, or ImGui's allocator would still write to it."""
    imgui.SetCurrentContext(0)
    for module in (ux, implot):
        module.set_imgui_context(0)
        module.set_implot_context(0)
