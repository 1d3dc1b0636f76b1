"""The process that `launch.attach` starts."""

import logging
import os
from contextlib import closing

from roqsim.errors import RoqsimError
from roqsim.viewer import loop
from roqsim.viewer.app import App
from roqsim.viewer.process.pipe import Pipe, Problem, Ready
from roqsim.viewer.sources.live import Live


def main() -> None:
    os.dup2(2, 1)  # The run's stdout is for its own results.
    logging.basicConfig(format="roqsim: %(message)s")
    logging.getLogger("roqsim").setLevel(logging.INFO)
    with closing(Pipe.inherited()) as pipe:
        if (options := pipe.receive()) is None:
            return
        try:
            screen = loop.open_screen(options)
        except RoqsimError as error:
            pipe.send(Problem(str(error)))
            return
        pipe.send(Ready(screen.address))
        with closing(App(options, Live(pipe), attached=True)) as app, closing(screen):
            loop.run(app, screen)


if __name__ == "__main__":
    main()
