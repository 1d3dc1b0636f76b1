"""Recording a run, and reading it back. See docs/recordings.md."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roqsim.recording.read.reader import Recording, open_recording
    from roqsim.recording.read.sample import Sample

__all__ = ["Recording", "Sample", "open_recording"]


def __getattr__(name: str) -> Any:
    # `roqsim health` is polled, so it must start without MuJoCo.
    if name in __all__:
        from roqsim.recording.read import reader

        return getattr(reader, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
