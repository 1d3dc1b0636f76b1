"""One still or video: choosing the camera for a request, and drawing its frames."""

import logging
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from roqsim.core.scene import Scene
from roqsim.errors import InputError
from roqsim.physics.state import State
from roqsim.render import encoding, framing, overlays
from roqsim.render.cameras import OrbitCamera, WorldCamera, first_with
from roqsim.render.framing import FieldOfView
from roqsim.render.look import Look
from roqsim.render.overlays import Overlay
from roqsim.render.paths import CameraPath, Motion
from roqsim.render.renderer import FrameRenderer, ModelStyler, Quality
from roqsim.render.views import Moment, Size
from roqsim.render.weather import Weather

STILL_SIZE, VIDEO_SIZE = Size(1280, 720), Size(960, 540)
# The ratio of the picture's size to that of the model or the body in focus.
_MODEL_MARGIN, _FOCUS_MARGIN = 1.3, 1.8

_log = logging.getLogger("roqsim")


class LiveMoment(NamedTuple):
    """A `Moment` of a simulation rather than of a recording."""

    sim_time: float
    state: State
    scene: Scene


@dataclass(frozen=True)
class Request:
    """`view` holds only the keys that were stated. `camera` excludes `view`, `focus` and `path`."""

    video: bool = False
    size: Size | None = None
    quality: Quality | None = None
    view: Mapping[str, Any] = field(default_factory=dict)
    focus: str | None = None
    camera: str | None = None
    path: Motion | None = None
    no_ceiling: bool = False
    weather: Weather | None = None
    overlays: Sequence[Overlay[Any]] = ()

    @property
    def places_camera(self) -> bool:
        """Whether the request places the camera by other means than a path."""
        return bool(self.view or self.focus or self.camera)

    @property
    def subject(self) -> str | None:
        """The name of what the camera is to look at."""
        return self.focus or self.view.get("track")


class RenderJob:
    """Raises InputError for a request that the world cannot meet. Only drawing needs OpenGL.

    `moments` are those to keep in view, the most important first. `own_view` is the world's `sim.view`,
    which the request's keys override. `model` names the entity if a single model is drawn.
    """

    def __init__(
        self,
        request: Request,
        moments: Sequence[Moment],
        own_view: Mapping[str, Any],
        model: str | None = None,
    ) -> None:
        for overlay in request.overlays:
            overlay.check_source(moments[0])
        self._request = request
        self._drawn_with: dict[str, str] = {}
        self.camera: OrbitCamera | WorldCamera
        self.size = request.size or (VIDEO_SIZE if request.video else STILL_SIZE)
        styler = ModelStyler(no_ceiling=request.no_ceiling)
        moments = [LiveMoment(m.sim_time, styler.apply(m.state), m.scene) for m in moments]
        self._ceiling_geoms = styler.removed
        self._subject = framing.Target.named(moments[0], model).geoms.tolist() if model else []
        if request.camera:
            self.camera = WorldCamera(request.camera)
            own = self.camera.own_size(moments[0])
            if own and request.video:
                own = Size(*(side + side % 2 for side in own))
            self.size = request.size or own or self.size
        else:
            self.camera = self._orbiting(moments, own_view, model)
        if request.video and (self.size.width % 2 or self.size.height % 2):
            raise InputError("a video's width and height must be even")

    def _orbiting(
        self, moments: Sequence[Moment], own_view: Mapping[str, Any], model: str | None
    ) -> OrbitCamera:
        request, base = self._request, dict(own_view)
        field = FieldOfView(
            moments[0].state.model.vis.global_.fovy, self.size.width / self.size.height
        )
        if name := request.focus or (None if base else model):
            moment, subject = first_with(name, moments)
            margin = _FOCUS_MARGIN if request.focus else _MODEL_MARGIN
            orbit = framing.focus(moment.state, subject, field, margin)
            azimuth, elevation = (
                getattr(orbit, key) if request.view.get(key) is None else request.view[key]
                for key in ("azimuth", "elevation")
            )
            if (azimuth, elevation) != (orbit.azimuth, orbit.elevation):
                orbit = field.fit(subject.points, azimuth, elevation, margin)
            base = orbit._asdict()
            if request.video and subject.trackable:
                base["track"] = name
        keys = base | dict(request.view)
        if keys.get("track") and request.view.get("lookat") and "track" not in request.view:
            _log.warning(
                "`lookat` has no effect while %r is tracked; add track=null", keys["track"]
            )
        if request.view.get("follow_heading") and not keys.get("track"):
            raise InputError("follow_heading=true needs something to follow: add track=NAME")
        if request.view.get("follow_heading") and not base.get("follow_heading"):
            keys["azimuth"] = request.view.get("azimuth")  # The world's azimuth is absolute.
        return OrbitCamera(keys, moments, field, request.path)

    def summary(self, moment: Moment) -> dict[str, Any]:
        """The size and camera of the picture of `moment`, and its renderer once it has been drawn."""
        path = self._request.path
        return {
            **self.size._asdict(),
            "camera": self.camera.keys(moment),
            "ceiling_removed": bool(self._ceiling_geoms),
            **({"keyframes": path.keyframes} if isinstance(path, CameraPath) else {}),
            **self._drawn_with,
        }

    def still(self, moment: Moment, path: Path) -> None:
        (frame,) = self.frames([moment])
        encoding.write_still(frame, path)

    def frames(self, moments: Iterable[Moment]) -> Generator[Image.Image, None, None]:
        """Draw a frame for each moment. Close the iterator to release the GL context early."""
        request = self._request
        renderer = FrameRenderer(
            request.quality,
            video=request.video,
            no_ceiling=request.no_ceiling,
            subject=self._subject,
        )
        self._drawn_with = {"renderer": renderer.backend_name, "quality": renderer.quality}
        look = Look.of(request.weather)
        with closing(renderer):
            for moment in moments:
                view = self.camera.view(moment, self.size)
                frame = renderer.draw(moment.state, view, look, moment.sim_time)
                for overlay in request.overlays:
                    overlays.paint(overlay, moment, frame)
                yield frame
