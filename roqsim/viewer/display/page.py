"""What the viewer changes in Studio's web server: who may connect, and the page's title."""

import html
import re
from collections.abc import Callable
from typing import Any

from websockets.asyncio import server
from websockets.http11 import Request, Response

# Any port is allowed, because a tunnel may change it.
_OWN_PAGES = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_TITLE = re.compile(rb"<title>.*?</title>")
# Studio's client sets a title of its own, and the world may change while the page is open.
_KEEP_TITLE = b"""<script>{
  const element = document.querySelector("title");
  let wanted = element.textContent;
  const apply = () => { if (element.textContent !== wanted) element.textContent = wanted; };
  new MutationObserver(apply).observe(element, {childList: true});
  const timer = setInterval(async () => {
    try { wanted = await (await fetch("title")).text(); apply(); } catch { clearInterval(timer); }
  }, 1000);
}</script>"""


class Page:
    """`serve` replaces the `websockets` function that Studio calls. Any thread may set `title`."""

    def __init__(self) -> None:
        self.title = "roqsim"

    def serve(
        self, *arguments: Any, process_request: Callable[..., Response | None], **keys: Any
    ) -> Any:
        def answer(connection: server.ServerConnection, request: Request) -> Response | None:
            title = "".join(filter(str.isprintable, self.title))
            if request.path == "/title":
                return connection.respond(200, title)
            response = process_request(connection, request)
            if response and response.headers.get("Content-Type", "").startswith("text/html"):
                element = f"<title>{html.escape(title)}</title>".encode() + _KEEP_TITLE
                response.body = _TITLE.sub(lambda _: element, response.body, count=1)
                del response.headers["Content-Length"]
                response.headers["Content-Length"] = str(len(response.body))
            return response

        # Without `origins`, any site that is open in the browser could operate the panels.
        return server.serve(*arguments, process_request=answer, origins=[_OWN_PAGES], **keys)
