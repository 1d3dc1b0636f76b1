"""Recording a run, and reading it back. See docs/recordings.md."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roqsim.recording.reader import Recording, open_recording
    from roqsim.recording.recorder import Recorder
    from roqsim.recording.request import attach
    from roqsim.recording.sample import Sample

__all__ = ["Recorder", "Recording", "Sample", "attach", "open_recording"]

_HOMES = {
    "Recorder": "recorder",
    "Recording": "reader",
    "Sample": "sample",
    "attach": "request",
    "open_recording": "reader",
}


def __getattr__(name: str) -> Any:
    # `roqsim health` is polled, so it must start without MuJoCo.
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
