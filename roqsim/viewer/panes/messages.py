"""What the panes and their host tell each other, besides the texts of requests and warnings."""

from typing import Any, NamedTuple

from roqsim.viewer.options import Options
from roqsim.viewer.settings import Settings


class Start(NamedTuple):
    """The first message to a pane. It connects to `server`, if there is one."""

    options: Options
    settings: Settings
    server: str | None


class Changed(NamedTuple):
    """Settings that one pane changed for all."""

    settings: dict[str, Any]


class Showing(NamedTuple):
    """A pane has opened something else. `server` is None for anything but a server."""

    server: str | None


class Moved(NamedTuple):
    """The user has dragged a divider."""

    divider: int
    ratio: float


class Closable(NamedTuple):
    """Whether the pane that gets this may be closed."""

    closable: bool


class Ended(NamedTuple):
    """A pane's pipe has closed."""
