"""What an attached viewer costs the run. The viewer does all its work but the drawing."""

import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

import numpy as np

from benchmarks.core import CIRCLING
from benchmarks.measure import ROUNDS, Figure
from roqsim.core.pacing import ASAP, Pacer
from roqsim.inputs.resources import Resolver
from roqsim.session import runner
from roqsim.session.session import Session
from roqsim.viewer import loop
from roqsim.viewer.app import App
from roqsim.viewer.options import Options
from roqsim.viewer.process.feed import TakeSettings, ViewerFeed
from roqsim.viewer.process.pipe import Pipe
from roqsim.viewer.sources.live import Live
from roqsim.world.config.overrides import from_mapping
from roqsim.world.loader import load_world


def _play(session: Session, factor: float, seconds: float) -> tuple[float, float]:
    """The wall seconds and the stepping thread's CPU seconds, for each simulated second."""
    wall, cpu = time.perf_counter(), time.thread_time()
    runner.run(session, Pacer(factor), steps=round(seconds / session.simulation.dt))
    return (time.perf_counter() - wall) / seconds, (time.thread_time() - cpu) / seconds


def overhead() -> Iterator[Figure]:
    """Rounds alternate between two equal sessions. The viewer is stopped during the other's."""
    world = load_world("roqsim_ros_bridge:turtlebot_ros2", from_mapping(CIRCLING), Resolver())
    ours, theirs = socket.socketpair()
    command = [sys.executable, "-m", "benchmarks.viewer", str(theirs.fileno())]
    with ExitStack() as held:
        viewer = held.enter_context(
            subprocess.Popen(command, pass_fds=[theirs.fileno()], stdout=subprocess.PIPE, text=True)
        )
        theirs.close()
        alone, watched = (held.enter_context(Session(world)) for _ in range(2))
        watched.attach(ViewerFeed(watched, Pipe(ours), TakeSettings()))
        _play(watched, 1.0, 5)  # While the viewer starts.

        def rounds(factor: float, seconds: float) -> Iterator[tuple[float, float, float]]:
            for _ in range(ROUNDS):
                viewer.send_signal(signal.SIGSTOP)
                try:
                    wall, cpu = _play(alone, factor, seconds)
                finally:
                    viewer.send_signal(signal.SIGCONT)
                watched_wall, watched_cpu = _play(watched, factor, seconds)
                yield watched_cpu - cpu, watched_cpu / cpu - 1, 1 - wall / watched_wall

        share, _, _ = 100 * np.median(list(rounds(1.0, 1)), axis=0)
        _, work, loss = 100 * np.median(list(rounds(ASAP, 100)), axis=0)
        watched.close()
        rate = float(viewer.communicate()[0])
    yield Figure("A viewer on the TurtleBot world, of the physics thread's time", share, "%", 5)
    yield Figure("  at top speed, more CPU for each step on that thread", work, "%", 5)
    yield Figure("  top speed lost, with a core free for the viewer", loss, "%", 5)
    yield Figure("  updates that it got", rate, "Hz")


def _watch() -> None:
    """With the robot selected, so that its lidar and its signals are computed too."""
    source = Live(Pipe.inherited())
    with closing(App(Options(save_settings=False, update_rate=60.0), source)) as app:
        app.after_update = lambda: app.select(app.drivable)
        loop.run(app, None)
    print(1 / np.median(np.diff([packet.arrival for packet in source.packets])))


if __name__ == "__main__":
    _watch()
