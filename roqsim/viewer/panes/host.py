"""The first pane's process starts and ends the others, and keeps their layout."""

import itertools
import queue
import threading
from collections.abc import Callable
from urllib.parse import urlsplit

from roqsim.viewer import pane_tree as tree
from roqsim.viewer.app import App
from roqsim.viewer.display.page import FIRST_PANE, Page
from roqsim.viewer.options import Options
from roqsim.viewer.panes.member import Member
from roqsim.viewer.panes.messages import Changed, Closable, Ended, Moved, Showing, Start
from roqsim.viewer.process.pipe import Problem, Ready, reap_when_idle, spawn
from roqsim.viewer.sources.servers import Connection
from roqsim.viewer.sources.source import Source

# A closing pane may have a long video to finish. It is killed after writing nothing for this long.
_EXIT_TIMEOUT = 60.0


class _Guest:
    """A pane's process. Its thread gives each message to `hear`, and then waits for the process."""

    def __init__(self, start: Start, hear: Callable[[object], None]) -> None:
        self._process, self.pipe = spawn("roqsim.viewer.guest")
        self.pipe.send(start)
        self.thread = threading.Thread(target=self._listen, args=(hear,), name="pane", daemon=True)
        self.thread.start()

    def _listen(self, hear: Callable[[object], None]) -> None:
        while (message := self.pipe.receive()) is not None:
            hear(message)
        hear(Ended())
        reap_when_idle(self._process, _EXIT_TIMEOUT)


class Host:
    """Call `update` in each frame. `app` is the first pane.

    The viewer of a run starts with one pane and saves no layout, and its first pane stays open.
    """

    def __init__(self, app: App, page: Page) -> None:
        self._app, self._page = app, page
        self._inbox: queue.SimpleQueue[tuple[int, object]] = queue.SimpleQueue()
        self._guests: dict[int, _Guest] = {}
        self._threads: list[threading.Thread] = []
        self._numbers = itertools.count(FIRST_PANE)
        layout = (None if app.attached else app.settings.panes) or tree.Saved()
        self._tree = tree.restored(layout, self._numbers)
        self._servers = dict(zip(tree.panes(self._tree), layout.servers, strict=True))
        self._member = Member(app, self._hearing(FIRST_PANE), showing=bool(app.source.name))
        page.on_move = lambda divider, ratio: self._inbox.put((0, Moved(divider, ratio)))
        connects = app.options.auto_connect
        connects = app.settings.auto_connect if connects is None else connects
        taken = app.source.name if isinstance(app.source, Connection) else None
        for pane, server in list(self._servers.items())[1:]:
            self._servers[pane] = None if server == taken else server  # It takes one client.
            self._start(pane, self._servers[pane] if connects else None)
        self._publish()

    def _hearing(self, pane: int) -> Callable[[object], None]:
        return lambda message: self._inbox.put((pane, message))

    def _start(self, pane: int, server: str | None) -> None:
        app, own = self._app, self._app.options
        options = Options(
            web=True,
            guest=True,
            save_settings=False,
            folder=app.capture.place,
            resource_dirs=own.resource_dirs,
            render_size=own.render_size,
            update_rate=own.update_rate,
            endpoints=own.endpoints,
            wire=own.wire,
            network=own.network,
        )
        self._guests[pane] = guest = _Guest(
            Start(options, app.settings, server), self._hearing(pane)
        )
        self._threads.append(guest.thread)

    def _tell(self, pane: int, message: object) -> None:
        if pane == FIRST_PANE:
            self._member.handle(message)
        else:
            self._guests[pane].pipe.send(message)

    def update(self) -> None:
        self._member.update()
        before = self._tree, dict(self._servers)
        while not self._inbox.empty():
            pane, message = self._inbox.get()
            if pane in self._servers or isinstance(message, Moved):
                self._handle(pane, message)
        if (self._tree, self._servers) != before:
            self._publish()
            if not self._app.attached:
                layout = tree.saved(self._tree, self._servers.__getitem__)
                kept = layout if layout.split else None
                if kept != self._app.settings.panes:
                    self._app.preferences.adopt({"panes": kept})

    def _handle(self, pane: int, message: object) -> None:
        match message:
            case Ready(address):
                self._page.ports = self._page.ports | {pane: urlsplit(address).port or 0}
            case Showing(server):
                self._servers[pane] = server
            case Changed():
                for other in {FIRST_PANE, *self._guests} - {pane}:
                    self._tell(other, message)
            case Moved(divider, ratio):
                self._tree = tree.rewritten(
                    self._tree,
                    lambda node: (
                        node._replace(ratio=tree.clamped(ratio))
                        if isinstance(node, tree.Split) and node.number == divider
                        else node
                    ),
                )
            case "split right":
                self._split(pane, "right")
            case "split down":
                self._split(pane, "down")
            case "close" if self._closable(pane):
                self._close(pane)
            case "full screen":
                self._page.full_screen_requests += 1
            case "quit":
                self._app.quit()
            case Problem() | Ended():
                self._close(pane)
                cause = message.text if isinstance(message, Problem) else "its process has ended"
                self._tell(tree.panes(self._tree)[0], f"a pane was closed: {cause}")

    def _closable(self, pane: int) -> bool:
        return len(self._servers) > 1 and not (pane == FIRST_PANE and self._app.attached)

    def _split(self, pane: int, side: tree.Side) -> None:
        if len(self._servers) >= tree.MOST_PANES:
            self._tell(pane, f"there can be {tree.MOST_PANES} panes at most")
            return
        new = next(self._numbers)
        split = tree.Split(next(self._numbers), side, 0.5, pane, new)
        self._tree = tree.rewritten(self._tree, lambda node: split if node == pane else node)
        self._servers[new] = None
        self._start(new, None)

    def _close(self, pane: int) -> None:
        """The first pane's process goes on serving the others, with nothing open."""
        del self._servers[pane]
        self._tree = tree.without(self._tree, pane)
        if pane == FIRST_PANE:
            self._app.capture.stop_video()
            self._app.capture.stop_sequence()
            self._app.show(Source())
        else:
            self._guests.pop(pane).pipe.close()
            self._page.ports = {n: port for n, port in self._page.ports.items() if n != pane}
        if not self._servers:
            self._tree, self._servers = FIRST_PANE, {FIRST_PANE: None}

    def _publish(self) -> None:
        self._page.layout = tree.as_json(self._tree)
        for pane in self._servers:
            self._tell(pane, Closable(self._closable(pane)))

    def close(self) -> None:
        """Waits until the process of every pane has ended."""
        for guest in self._guests.values():
            guest.pipe.close()
        for thread in self._threads:
            thread.join()
