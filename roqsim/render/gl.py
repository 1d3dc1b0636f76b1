"""Finding an offscreen OpenGL context: EGL, else OSMesa. `MUJOCO_GL` overrides the choice."""

import ctypes
import importlib
import os
from dataclasses import dataclass
from typing import Any

from roqsim.errors import GraphicsError

_OFF = ("disable", "disabled", "off", "false", "0")
_SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "swrast", "swiftshader", "software")
_EGL_PLATFORM_DEVICE = 0x313F


@dataclass(frozen=True)
class Context:
    """An OpenGL context. It is current on the thread that opened it."""

    backend: str
    renderer: str
    handle: Any

    @property
    def software(self) -> bool:
        return any(name in self.renderer.lower() for name in _SOFTWARE_RENDERERS)


def open_context() -> Context | None:
    """None if GL is missing or switched off. Raises GraphicsError if a chosen back end fails."""
    asked = os.environ.get("MUJOCO_GL", "").strip().lower()
    if asked in _OFF:
        return None
    explicit = asked in ("egl", "osmesa", "glfw")
    backend = asked if explicit else _available()
    if backend is None:
        return None
    try:
        handle = importlib.import_module(f"mujoco.{backend}").GLContext(1, 1)
        handle.make_current()
        gl = importlib.import_module("OpenGL.GL")
        return Context(backend, gl.glGetString(gl.GL_RENDERER).decode(), handle)
    except Exception as error:  # Drivers and PyOpenGL fail in many ways.
        if explicit:
            raise refusal(error) from None
        return None


def refusal(cause: Exception) -> GraphicsError:
    """The error for a back end that `MUJOCO_GL` chooses and that does not work."""
    asked = os.environ["MUJOCO_GL"]
    return GraphicsError(
        f"MUJOCO_GL={asked} does not work here ({cause}); unset it to let roqsim choose"
    )


def _available() -> str | None:
    # PyOpenGL binds to one platform for the life of the process, so the libraries are probed without it.
    if (bound := os.environ.get("PYOPENGL_PLATFORM")) in ("egl", "osmesa"):
        return bound
    if _egl_has_a_device():
        return "egl"
    return "osmesa" if _load("libOSMesa.so.8") or _load("libOSMesa.so.6") else None


def _load(library: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(library)
    except OSError:
        return None


def _egl_has_a_device() -> bool:
    egl = _load("libEGL.so.1")
    if egl is None or not (_load("libOpenGL.so.0") or _load("libGL.so.1")):
        return False
    pointer, integer = ctypes.c_void_p, ctypes.c_int
    egl.eglGetProcAddress.restype = pointer
    addresses = [
        egl.eglGetProcAddress(name) for name in (b"eglQueryDevicesEXT", b"eglGetPlatformDisplayEXT")
    ]
    if not all(addresses):
        return False
    query = ctypes.CFUNCTYPE(integer, integer, pointer, pointer)(addresses[0])
    display_of = ctypes.CFUNCTYPE(pointer, integer, pointer, pointer)(addresses[1])
    devices, count = (pointer * 32)(), integer()
    query(len(devices), devices, ctypes.byref(count))
    displays = (display_of(_EGL_PLATFORM_DEVICE, device, None) for device in devices[: count.value])
    return any(display and egl.eglInitialize(pointer(display), None, None) for display in displays)
