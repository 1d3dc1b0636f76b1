"""One pane's side of the conversation with the host."""

from collections.abc import Callable

from roqsim.viewer.app import App
from roqsim.viewer.panes.messages import Changed, Closable, Ended, Showing
from roqsim.viewer.sources.servers import Connection


class Member:
    """Passes on what the user asks for in `app`. Use it on the app's thread.

    With `showing` False, the host hears of the source only once it has changed.
    """

    def __init__(self, app: App, send: Callable[[object], None], *, showing: bool) -> None:
        self._app, self._send = app, send
        self._source = None if showing else app.source
        app.has_panes = True
        app.preferences.on_change = lambda changes: send(Changed(changes))

    def update(self) -> None:
        app = self._app
        if (source := app.source) is not self._source:
            self._source = source
            self._send(Showing(source.name if isinstance(source, Connection) else None))
        while app.requests:
            self._send(app.requests.popleft())

    def handle(self, message: object) -> None:
        match message:
            case Changed(settings):
                self._app.preferences.adopt(settings)
            case Closable(closable):
                self._app.closable = closable
            case Ended():
                self._app.quit()
            case str():
                self._app.notices.warn(message)
