"""A robot simulator on MuJoCo.

The public interface is this module, `roqsim.messages`, `roqsim.plugin` and `roqsim.recording`.
The rest is private.
"""

from typing import TYPE_CHECKING, Any

from roqsim.errors import (
    DiskError,
    DisplayError,
    DivergenceError,
    GraphicsError,
    InputError,
    NotFoundError,
    RecordingError,
    RoqsimError,
    StateError,
    WorldError,
)
from roqsim.version import __version__

if TYPE_CHECKING:
    from roqsim.api import Simulator, load
    from roqsim.geometry import Pose, Twist

__all__ = [
    "DiskError",
    "DisplayError",
    "DivergenceError",
    "GraphicsError",
    "InputError",
    "NotFoundError",
    "Pose",
    "RecordingError",
    "RoqsimError",
    "Simulator",
    "StateError",
    "Twist",
    "WorldError",
    "__version__",
    "load",
]


def __getattr__(name: str) -> Any:
    # MuJoCo is imported on first use, so that commands which do not simulate start at once.
    if name in __all__:
        from roqsim import api

        return getattr(api, name)
    raise AttributeError(f"module 'roqsim' has no attribute {name!r}")
