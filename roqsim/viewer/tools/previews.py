"""Pictures through the selected object's cameras, drawn by the cameras' own renderer."""

import functools
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roqsim.optics.imaging import Channel, Exposure, Picture
from roqsim.physics.snapshot import Snapshot
from roqsim.render.worker import RenderWorker
from roqsim.viewer.scene.objects import Item, SceneView, Sensor

_WIDEST = 320
_PERIOD = 0.2  # Wall seconds.


class Preview(NamedTuple):
    """`span` is the lowest and highest valid depth in metres. `seconds` is the rendering delay."""

    pixels: NDArray[np.uint8]
    seconds: float
    span: tuple[float, float] | None = None


def shade(depth: NDArray[np.float32], near: float, far: float) -> NDArray[np.uint8]:
    """Depths as RGB, from black at `near` to white at `far` on a log scale. Out of range is dark blue."""
    valid = (depth >= near) & (depth <= far)
    grey = 255 * np.log(np.clip(np.nan_to_num(depth), near, far) / near) / np.log(far / near)
    return np.where(valid[..., None], grey[..., None], (10, 20, 70)).astype(np.uint8)


class Previews:
    """A camera is rendered only while `get` is being called for it."""

    def __init__(self) -> None:
        self._worker = RenderWorker()
        self._latest: dict[tuple[int, Sensor], Preview] = {}
        self._asked: dict[tuple[int, Sensor], tuple[float, object]] = {}

    def get(self, scene: SceneView, item: Item, sensor: Sensor) -> Preview | None:
        """Return the newest picture, and start a newer one if it is due. Raises GraphicsError."""
        camera, now = (item.tag, sensor), time.monotonic()
        asked, seen = self._asked.get(camera, (0.0, None))
        if now - asked > _PERIOD:
            snapshot = Snapshot.take(scene.state, 0, 0, {})
            if (moment := (snapshot.model, snapshot.vector.tobytes())) != seen:
                self._asked[camera] = now, moment
                view = scene.camera(item, sensor)
                scale = min(1.0, _WIDEST / max(view.lens.width, view.lens.height))
                size = (max(1, round(side * scale)) for side in (view.lens.width, view.lens.height))
                view = replace(view, lens=view.lens.resized(*size))
                channel = Channel.DEPTH if sensor.kind == "depth" else Channel.COLOR
                deliver = functools.partial(self._deliver, camera, now)
                self._worker.request(camera, Exposure(snapshot, view, channel, deliver))
        return self._latest.get(camera)

    def _deliver(self, camera: tuple[int, Sensor], asked: float, picture: Picture) -> None:
        seconds, (near, far) = time.monotonic() - asked, camera[1].reach
        if camera[1].kind == "color":
            self._latest[camera] = Preview(picture.color, seconds)
            return
        valid = picture.depth[(picture.depth >= near) & (picture.depth <= far)]
        span = (float(valid.min()), float(valid.max())) if len(valid) else None
        self._latest[camera] = Preview(shade(picture.depth, near, far), seconds, span)

    def close(self) -> None:
        self._worker.close()
