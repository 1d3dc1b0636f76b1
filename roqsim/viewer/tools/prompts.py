"""What a server may ask of its viewer."""

import math
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING

from roqsim.geometry import MAX_COORDINATE, vec3
from roqsim.render.views import Orbit
from roqsim.stream.protocol.frame import Ask, Prompt

if TYPE_CHECKING:
    from roqsim.viewer.app import App


def obey(app: "App", prompt: Prompt) -> None:
    """A server chooses a video's name, but never its folder, and replaces no file."""
    match prompt:
        case Prompt(Ask.SCREENSHOT):
            app.screenshot()
        case Prompt(Ask.START_VIDEO, (path,)):
            name = "".join(filter(str.isprintable, PureWindowsPath(path).name))
            app.capture.start_video(app.viewport, name[-100:].lstrip(".~"))
        case Prompt(Ask.STOP_VIDEO):
            app.capture.stop_video()
        case Prompt(Ask.CAMERA, numbers):
            eye, target = vec3(numbers[:3]), vec3(numbers[3:])
            if eye != target and math.hypot(*numbers) < MAX_COORDINATE / 2:
                app.camera.place(Orbit.between(eye, target))
        case Prompt(Ask.FOCUS, (tag,)) if app.sight:
            for item in app.sight.cast.items:
                if item.tag == tag:
                    app.select(item)
                    app.frame_selection()
