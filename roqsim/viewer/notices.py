"""What the user is told, on the screen and in the terminal."""

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

import mujoco

from roqsim.errors import RoqsimError

_log = logging.getLogger("roqsim")


class Notice(NamedTuple):
    time: float
    text: str
    bad: bool


class Notices:
    def __init__(self) -> None:
        self.all: deque[Notice] = deque(maxlen=200)
        self._watched: list[tuple[Future[Any], Callable[[Any], object] | None]] = []
        self._jobs: list[tuple[Future[Any], Callable[[], str]]] = []

    def hint(self, text: str) -> None:
        """Show `text` on the screen, without logging it."""
        self.all.append(Notice(time.monotonic(), text, False))

    def say(self, text: str) -> None:
        self.hint(text)
        _log.info("%s", text)

    def warn(self, text: str) -> None:
        """Show and log a warning, unless the same one is still on the screen."""
        if not any(notice.text == text for notice in self.fresh()):
            self.all.append(Notice(time.monotonic(), text, True))
            _log.warning("%s", text)

    def fresh(self) -> list[Notice]:
        now = time.monotonic()
        return [n for n in list(self.all)[-5:] if now - n.time < (12 if n.bad else 4)]

    def attempt(self, action: Callable[..., object], *arguments: Any, **keys: Any) -> None:
        """Run an action of the user's. If it fails, show the error as a warning."""
        try:
            action(*arguments, **keys)
        except (RoqsimError, mujoco.FatalError) as error:
            self.warn(str(error))

    def watch(self, future: "Future[Any]", then: Callable[[Any], object] | None = None) -> None:
        """Warn if `future` fails. Otherwise call `then` with its result, on the viewer's thread."""
        self._watched.append((future, then))

    def expect(self, future: "Future[Any]", progress: Callable[[], str]) -> None:
        """Show the text of `progress` until `future` is done."""
        self._jobs.append((future, progress))

    def progress(self) -> list[str]:
        return [progress() for _, progress in self._jobs[-5:]]

    def update(self) -> None:
        self._jobs = [job for job in self._jobs if not job[0].done()]
        watched, self._watched = self._watched, []
        for future, then in watched:
            if not future.done():
                self._watched.append((future, then))
            elif future.cancelled():
                continue
            elif error := future.exception():
                self.warn(str(error))
            elif then:
                then(future.result())
