"""Each of Studio's modules has a copy of ImGui, with a current context of its own."""

import functools

from mujoco.studio import ux
from mujoco.studio.dear_imgui import dear_imgui as imgui
from mujoco.studio.implot import implot


@functools.cache
def wrap_by_words() -> None:
    """Call it before a screen is opened.

    The copy that draws our panels takes every character for the end of a word until it has started
    a frame, and Studio starts its frames in another. The context is kept, since destroying it would
    write imgui.ini into the working folder.
    """
    imgui.SetCurrentContext(imgui.CreateContext())
    io = imgui.GetIO()
    io.BackendFlags, io.DisplaySize = int(imgui.BackendFlags.RendererHasTextures), imgui.Vec2(1, 1)
    imgui.NewFrame()
    imgui.EndFrame()
    forget()


def forget() -> None:
    """Call it when a screen's context is gone. ImGui counts each allocation in the current one."""
    imgui.SetCurrentContext(0)
    for module in (ux, implot):
        module.set_imgui_context(0)
        module.set_implot_context(0)
