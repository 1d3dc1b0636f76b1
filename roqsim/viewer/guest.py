"""The process of a pane other than the first. It ends when the host's end of its pipe closes."""

import logging
import os
import queue
import threading
from contextlib import closing

from roqsim.errors import RoqsimError
from roqsim.viewer import loop
from roqsim.viewer.app import App
from roqsim.viewer.panes.member import Member
from roqsim.viewer.panes.messages import Ended, Start
from roqsim.viewer.process.pipe import Pipe, Problem, Ready


def serve(pipe: Pipe, start: Start) -> None:
    inbox: queue.SimpleQueue[object] = queue.SimpleQueue()

    def listen() -> None:
        while (message := pipe.receive()) is not None:
            inbox.put(message)
        inbox.put(Ended())

    with closing(App(start.options)) as app, closing(loop.open_screen(start.options)) as screen:
        app.preferences.values = start.settings
        member = Member(app, pipe.send, showing=False)
        if start.server:
            app.notices.attempt(app.opener.connect, start.server)

        def converse() -> None:
            member.update()
            while not inbox.empty():
                member.handle(inbox.get())

        app.after_update = converse
        threading.Thread(target=listen, name="pane pipe", daemon=True).start()
        pipe.send(Ready(screen.address))
        loop.run(app, screen)
        pipe.send("quit")


def main() -> None:
    os.dup2(2, 1)  # The host's stdout is for its own results.
    logging.basicConfig(format="roqsim: %(message)s")
    logging.getLogger("roqsim").setLevel(logging.INFO)
    with closing(Pipe.inherited()) as pipe:
        try:
            if start := pipe.receive():
                serve(pipe, start)
        except RoqsimError as error:
            pipe.send(Problem(str(error)))


if __name__ == "__main__":
    main()
