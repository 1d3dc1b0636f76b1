"""What a server may ask of its viewer."""

import math
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING

from roqsim.geometry import MAX_COORDINATE, vec3
from roqsim.render.views import Orbit
from roqsim.stream.protocol.frame import Prompt, PromptKind

if TYPE_CHECKING:
    from roqsim.viewer.app import App


def handle(app: "App", prompt: Prompt) -> None:
    """A server chooses a video's name, but never its folder, and replaces no file."""
    match prompt:
        case Prompt(PromptKind.SCREENSHOT):
            app.screenshot()
        case Prompt(PromptKind.START_VIDEO, (path,)):
            name = "".join(filter(str.isprintable, PureWindowsPath(path).name))
            app.capture.start_video(app.viewport, name[-100:].lstrip(".~"))
        case Prompt(PromptKind.STOP_VIDEO):
            app.capture.stop_video()
        case Prompt(PromptKind.CAMERA, numbers):
            eye, target = vec3(numbers[:3]), vec3(numbers[3:])
            if eye != target and math.hypot(*numbers) < MAX_COORDINATE / 2:
                app.camera.place(Orbit.between(eye, target))
        case Prompt(PromptKind.FOCUS, (tag,)) if app.scene:
            for item in app.scene.objects.items:
                if item.tag == tag:
                    app.select(item)
                    app.frame_selection()
