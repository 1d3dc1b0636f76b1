"""The process behind --simulate and --inspect. It ends when the viewer's end of its pipe closes."""

import logging
from pathlib import Path

from roqsim.core.commands import RunState
from roqsim.core.pacing import Pacer
from roqsim.errors import RoqsimError
from roqsim.inputs.resources import Resolver
from roqsim.session import runner
from roqsim.session.session import Session
from roqsim.viewer.process.feed import TakeSettings, ViewerFeed
from roqsim.viewer.process.pipe import Job, Pipe, Problem
from roqsim.world.loader import load_world


def serve(pipe: Pipe, job: Job) -> None:
    world = load_world(job.target, [], Resolver(folders=tuple(map(Path, job.folders))))
    with Session(world, confine=True) as session, runner.quitting_on_signals(session):
        if job.inspects:
            session.run_state = RunState.PAUSED
        session.attach(ViewerFeed(session, pipe, TakeSettings()))
        runner.run(session, Pacer(world.settings.pacing), resilient=True)


def main() -> None:
    logging.basicConfig(format="roqsim: %(message)s")
    pipe = Pipe.inherited()
    try:
        if job := pipe.receive():
            serve(pipe, job)
    except RoqsimError as error:
        pipe.send(Problem(str(error)))
    finally:
        pipe.close()


if __name__ == "__main__":
    main()
