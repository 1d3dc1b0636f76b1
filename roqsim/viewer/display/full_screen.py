"""Asks an X11 window manager for full screen, because Studio's window has no call for it."""

import ctypes

_CLIENT_MESSAGE, _TOGGLE, _FROM_APPLICATION = 33, 2, 1
_TO_WINDOW_MANAGER = 1 << 19 | 1 << 20  # SubstructureNotifyMask and SubstructureRedirectMask.


def toggle(window: int) -> None:
    """Send the _NET_WM_STATE message of the Extended Window Manager Hints."""
    x11, long = ctypes.CDLL("libX11.so.6"), ctypes.c_long
    x11.XOpenDisplay.restype = ctypes.c_void_p
    x11.XInternAtom.restype = x11.XDefaultRootWindow.restype = long
    if not (display := ctypes.c_void_p(x11.XOpenDisplay(None))):
        return
    state, full = (
        x11.XInternAtom(display, name, 0)
        for name in (b"_NET_WM_STATE", b"_NET_WM_STATE_FULLSCREEN")
    )
    event = (long * 24)(
        _CLIENT_MESSAGE, 0, 1, 0, window, state, 32, _TOGGLE, full, 0, _FROM_APPLICATION
    )
    root = long(x11.XDefaultRootWindow(display))
    x11.XSendEvent(display, root, 0, long(_TO_WINDOW_MANAGER), event)
    x11.XCloseDisplay(display)
