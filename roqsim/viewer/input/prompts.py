"""Carries out a server's prompts, such as a request for a screenshot."""

import math
from pathlib import PureWindowsPath

from roqsim.geometry import MAX_COORDINATE, vec3
from roqsim.render.views import Orbit
from roqsim.stream.protocol.frame import Prompt, PromptKind
from roqsim.viewer.state import ViewerState


def handle(viewer: ViewerState, prompt: Prompt) -> None:
    """A server may choose a video's name, but cannot choose its folder or replace a file."""
    match prompt:
        case Prompt(PromptKind.SCREENSHOT):
            viewer.screenshot()
        case Prompt(PromptKind.START_VIDEO, (path,)):
            name = "".join(filter(str.isprintable, PureWindowsPath(path).name))
            viewer.capture.start_video(viewer.viewport, name[-100:].lstrip(".~"))
        case Prompt(PromptKind.STOP_VIDEO):
            viewer.capture.stop_video()
        case Prompt(PromptKind.CAMERA, numbers):
            eye, target = vec3(numbers[:3]), vec3(numbers[3:])
            if eye != target and math.hypot(*numbers) < MAX_COORDINATE / 2:
                viewer.camera.place(Orbit.between(eye, target))
        case Prompt(PromptKind.FOCUS, (tag,)) if viewer.scene:
            for item in viewer.scene.objects.items:
                if item.tag == tag:
                    viewer.select(item)
                    viewer.frame_selection()
