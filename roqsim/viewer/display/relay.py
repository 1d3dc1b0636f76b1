"""Passes a browser's requests and WebSockets on to the server of another pane, on loopback."""

import asyncio
import contextlib
import http.client

from websockets.asyncio import client, connection
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed, InvalidHandshake
from websockets.frames import EXTERNAL_CLOSE_CODES, CloseCode
from websockets.http11 import Response
from websockets.typing import Origin

_HOST = "127.0.0.1"
_TIMEOUT = 60.0
_FIRST_OWN_CODE = 3000  # Close codes from here on are an application's.


async def fetch(port: int, path: str) -> Response:
    def get() -> Response:
        with contextlib.closing(http.client.HTTPConnection(_HOST, port, _TIMEOUT)) as server:
            server.request("GET", path)
            reply = server.getresponse()
            return Response(reply.status, reply.reason, Headers(reply.getheaders()), reply.read())

    try:
        return await asyncio.to_thread(get)
    except (OSError, http.client.HTTPException):
        return Response(502, "Bad Gateway", Headers(), b"The pane does not answer.\n")


async def converse(browser: connection.Connection, port: int, path: str) -> None:
    """Returns when either end has closed."""
    with contextlib.suppress(OSError, InvalidHandshake):
        async with client.connect(
            f"ws://{_HOST}:{port}{path}",
            origin=Origin(f"http://{_HOST}"),
            proxy=None,
            compression=None,
            max_size=None,
            ping_interval=None,
            open_timeout=_TIMEOUT,
        ) as pane:
            await asyncio.gather(_copy(browser, pane), _copy(pane, browser))


async def _copy(source: connection.Connection, target: connection.Connection) -> None:
    """The close code is passed on too, because it tells Studio's client that it only watches."""
    with contextlib.suppress(ConnectionClosed):
        async for message in source:
            await target.send(message)
    code = source.close_code or 0
    sendable = code in EXTERNAL_CLOSE_CODES or code >= _FIRST_OWN_CODE
    await target.close(code if sendable else CloseCode.GOING_AWAY, source.close_reason or "")
