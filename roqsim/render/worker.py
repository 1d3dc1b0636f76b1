"""The thread that renders for camera sensors. It starts with the first request for a picture."""

import logging
import os
import threading
from collections.abc import Hashable

from roqsim.optics.imaging import Exposure, Picture
from roqsim.physics.state import State
from roqsim.render import gl, resampling
from roqsim.render.rasterizer import Rasterizer
from roqsim.render.raycaster import Raycaster

_log = logging.getLogger("roqsim")


class RenderWorker:
    """Keeps only each camera's latest request, and serves the cameras in turn.

    A failure on the render thread is raised by the next `request` or `wait`.
    """

    def __init__(self) -> None:
        self.dropped = 0
        self._changed = threading.Condition()
        self._pending: dict[Hashable, Exposure] = {}
        self._busy = False
        self._closed = False
        self._error: Exception | None = None
        self._thread: threading.Thread | None = None
        self._backend: Rasterizer | Raycaster | None = None
        self._state: State | None = None
        self._cores = os.sched_getaffinity(0)

    def request(self, camera: Hashable, exposure: Exposure) -> None:
        with self._changed:
            self._raise_failure()
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="render", daemon=True)
                self._thread.start()
            self.dropped += camera in self._pending
            self._pending[camera] = exposure
            self._changed.notify_all()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not (self._pending or self._busy))
            self._raise_failure()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._pending.clear()
            self._changed.notify_all()
        if self._thread:
            self._thread.join()

    def _raise_failure(self) -> None:
        error, self._error = self._error, None
        if error:
            raise error

    def _run(self) -> None:
        os.sched_setaffinity(0, self._cores)  # Virtual time keeps the stepping thread on one core.
        while exposure := self._next():
            try:
                exposure.deliver(self._take(exposure))
            except Exception as error:
                self._error = error
        if self._backend:
            self._backend.close()

    def _next(self) -> Exposure | None:
        with self._changed:
            self._busy = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._pending or self._closed)
            if self._closed:
                return None
            self._busy = True
            return self._pending.pop(next(iter(self._pending)))

    def _take(self, exposure: Exposure) -> Picture:
        if not exposure.channels:
            return Picture.empty()
        self._backend = self._backend or _open_backend()
        self._state = exposure.snapshot.restore(self._state)
        return resampling.render(self._backend, self._state, exposure.view, exposure.channels)


def _open_backend() -> Rasterizer | Raycaster:
    if context := gl.open_context():
        _log.info("cameras render through %s on %s", context.backend, context.renderer)
        return Rasterizer(context)
    _log.warning(
        "no OpenGL is available, so cameras ray-cast: depth is exact, colour has no textures. "
        "For full images install OSMesa or EGL (apt install libosmesa6)."
    )
    return Raycaster()
