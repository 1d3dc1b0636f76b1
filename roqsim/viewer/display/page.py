"""What the viewer changes in Studio's web server: who may connect, and the page around the panes.

`/` is that page, and `/panes` its WebSocket. Studio's own page for pane N is under `/pane/N/`. The
first pane is served here and the others are relayed, so the browser needs only one port.
"""

import asyncio
import contextlib
import json
import math
import re
from collections.abc import Awaitable, Callable, Mapping
from importlib import resources
from typing import Any

from websockets.asyncio import server
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from roqsim.viewer.display import relay

FIRST_PANE = 1
# Any port is allowed, because a tunnel may change it.
_OWN_PAGES = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_IN_PANE = re.compile(r"/pane/([0-9]{1,9})(/[!-~]*)")
_PERIOD = 0.05  # Wall seconds between looks for news to send to the page.
_HEADERS = {
    # Studio's client needs these two, in its own page and in the page around it.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
    # Another site may neither frame the panels nor load what is served.
    "Content-Security-Policy": "frame-ancestors 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Access-Control-Allow-Origin": None,
}

Handler = Callable[[server.ServerConnection], Awaitable[None]]


def _file(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


class Page:
    """`serve` replaces the `websockets` function that Studio calls.

    The viewer's thread replaces the attributes, and the server's thread reads them. `ports` has the
    port of each pane that is relayed. `on_move` gets a divider's number and its new ratio.
    """

    def __init__(self) -> None:
        self.title = "roqsim"
        self.layout: Any = FIRST_PANE
        self.ports: dict[int, int] = {}
        self.full_screen_requests = 0
        self.on_move: Callable[[int, float], None] = lambda divider, ratio: None

    def serve(
        self, studio: Handler, *, process_request: Callable[..., Response | None], **keys: Any
    ) -> Any:
        async def answer(connection: server.ServerConnection, request: Request) -> Response | None:
            if request.path == "/panes":
                return None
            if request.path.partition("?")[0] in ("/", "/index.html"):
                response = connection.respond(200, _file("panes.html"))
                _set(response, {"Content-Type": "text/html; charset=utf-8"})
            elif (port := self._route(request)) is None:
                response = connection.respond(404, "There is no such pane.\n")
            elif not port:
                if not (own := process_request(connection, request)):
                    return None
                response = _adapted(own)
            elif "Upgrade" in request.headers:
                return None
            else:
                response = await relay.fetch(port, _in_first_pane(request))
            return response

        async def converse(connection: server.ServerConnection) -> None:
            assert connection.request
            if connection.request.path == "/panes":
                await self._follow(connection)
            elif port := self._route(connection.request):
                await relay.converse(connection, port, _in_first_pane(connection.request))
            elif port == 0:
                await studio(connection)

        keys["process_response"] = lambda _, __, response: _set(response, _HEADERS)
        # Without `origins`, any site that is open in the browser could operate the panels.
        return server.serve(converse, process_request=answer, origins=[_OWN_PAGES], **keys)

    def _route(self, request: Request) -> int | None:
        """The port of the request's pane, or None. For the first it is 0, and the path is Studio's."""
        if not (match := _IN_PANE.fullmatch(request.path)):
            return None if request.path.startswith("/pane/") else 0
        if int(match[1]) != FIRST_PANE:
            return self.ports.get(int(match[1]))
        request.path = match[2]
        return 0

    async def _follow(self, connection: server.ServerConnection) -> None:
        """Tell a page of every change, and hear of the dividers that it moves."""
        told = ""
        with contextlib.suppress(ConnectionClosed):
            while True:
                news = {
                    "title": "".join(filter(str.isprintable, self.title)),
                    "layout": self.layout,
                    "ready": [FIRST_PANE, *self.ports],
                    "fullScreenRequests": self.full_screen_requests,
                }
                if told != (told := json.dumps(news)):
                    await connection.send(told)
                with contextlib.suppress(TimeoutError, ValueError):
                    match json.loads(await asyncio.wait_for(connection.recv(), _PERIOD)):
                        case [int(divider), float(ratio)] if math.isfinite(ratio):
                            self.on_move(divider, ratio)


def _in_first_pane(request: Request) -> str:
    """The same path on the pane's own server, where it is the first pane."""
    return _IN_PANE.sub(rf"/pane/{FIRST_PANE}\2", request.path)


def _set(response: Response, headers: Mapping[str, str | None]) -> Response:
    for name, value in headers.items():
        if name in response.headers:
            del response.headers[name]
        if value:
            response.headers[name] = value
    return response


def _adapted(response: Response) -> Response:
    """Add our script to Studio's page."""
    if response.headers.get("Content-Type", "").startswith("text/html"):
        head = f"<head><script>{_file('pane.js')}</script>".encode()
        response.body = bytes(response.body).replace(b"<head>", head, 1)
        _set(response, {"Content-Length": str(len(response.body))})
    return response
