"""Starts a viewer for a session.

The viewer is a separate process, so it takes no time from the stepping thread, and a crash of the
graphics driver cannot lose the run's recording.
"""

import functools
import logging
from dataclasses import replace

from roqsim.errors import DisplayError, InputError
from roqsim.session.session import Session
from roqsim.viewer.options import Options, has_display
from roqsim.viewer.process.feed import TakeSettings, ViewerFeed
from roqsim.viewer.process.pipe import Problem, Ready, reap, reap_when_idle, spawn

# A closing viewer may have a long video to finish. It is killed after writing nothing for this long.
_EXIT_TIMEOUT = 600.0

_log = logging.getLogger("roqsim")


def attach(session: Session, options: Options, takes: TakeSettings) -> str:
    """Start a viewer and wait until it is ready. Returns its URL if it is served to a browser.

    Closing the viewer quits the session. Raises DisplayError if no window opens.
    """
    if not (options.web or has_display()):
        raise DisplayError("a window needs a display, and DISPLAY names none that answers")
    process, pipe = spawn("roqsim.viewer.attached")
    pipe.send(options)
    first_message = pipe.receive()
    if isinstance(first_message, Ready):
        wait_for_exit = functools.partial(reap_when_idle, process, _EXIT_TIMEOUT)
        session.attach(ViewerFeed(session, pipe, takes, wait_for_exit))
        return first_message.address
    pipe.close()
    reap(process, 5.0)
    cause = (
        first_message.text
        if isinstance(first_message, Problem)
        else f"exit code {process.returncode}"
    )
    if options.web:
        raise InputError(f"the viewer did not start: {cause}")
    raise DisplayError(f"the viewer's window did not open ({cause})")


def attach_any(session: Session, options: Options, takes: TakeSettings) -> None:
    """Open a window if possible, and otherwise serve the viewer to a browser."""
    if not options.web:
        try:
            attach(session, options, takes)
            return
        except DisplayError as error:
            _log.warning("%s, so the viewer is served to a browser", error)
    announce(attach(session, replace(options, web=True), takes))


def announce(address: str) -> None:
    print(f"Open the viewer at {address}", flush=True)
