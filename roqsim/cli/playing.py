"""Running a session as the run flags say. `roqsim sim` and the ROS node both end up here."""

import argparse
import signal
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from roqsim.cli.flags.viewer_options import window_options
from roqsim.cli.run_video import RunVideo
from roqsim.core.commands import RunState
from roqsim.core.pacing import Pacer
from roqsim.core.profile import Profile
from roqsim.errors import InputError
from roqsim.recording.request import start_recording
from roqsim.session import runner
from roqsim.session.session import Attachment, Session
from roqsim.world.loader import World

if TYPE_CHECKING:
    from roqsim.recording.write.recorder import Recorder


def play(
    world: World,
    arguments: argparse.Namespace,
    connect: Callable[[Session, Pacer], Attachment] | None = None,
) -> int:
    """`connect` puts the session in touch with other processes, which can then reset it too."""
    video = RunVideo(arguments.video) if arguments.video else None
    profile = Profile() if arguments.profile else None
    pacer = Pacer(arguments.pacing or world.settings.pacing)
    session = Session(world, seed=arguments.seed, profile=profile, confine=True)
    with runner.quitting_on_signals(session), session:
        if arguments.paused:
            session.run_state = RunState.PAUSED
        path = arguments.record or (video.recording if video else None)
        recorder = start_recording(session, path=path, fps=arguments.capture_fps)
        _serve(session, arguments)
        if connect:
            session.attach(connect(session, pacer))
        if arguments.viewer:
            _show(session, arguments, recorder)
        timestep = session.simulation.dt
        steps = (
            arguments.steps if arguments.seconds is None else round(arguments.seconds / timestep)
        )
        wall, cpu = time.perf_counter(), time.process_time()
        taken = runner.run(session, pacer, steps=steps, resilient=bool(connect or arguments.viewer))
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    simulated = taken * timestep
    speed = f" ({pacer.simulated / pacer.wall:.3g}x real time while playing)" if pacer.wall else ""
    print(f"{taken} steps, {simulated:g} s simulated in {wall:.3g} s{speed}")
    if profile:
        print(_table(profile, cpu, taken))
    if video and recorder:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # Drawing can take long.
        video.draw(recorder.path)
    return 0


def _serve(session: Session, arguments: argparse.Namespace) -> None:
    if arguments.serve is not None:
        from roqsim.stream import Server
        from roqsim.stream.protocol import discovery, profile

        host, wire = arguments.bind or discovery.LOOPBACK, profile.parse_profile(arguments.wire)
        session.attach(Server(session, arguments.serve, host, wire))
    elif arguments.bind or arguments.wire:
        raise InputError("--bind and --wire need --serve")


def _show(session: Session, arguments: argparse.Namespace, recorder: "Recorder | None") -> None:
    from roqsim.viewer.process import feed, launch

    if arguments.manual_control:
        session.simulation.hand_over_controls()
    takes = feed.TakeSettings(arguments.record, arguments.capture_fps, recorder)
    launch.attach_any(session, window_options(arguments), takes)


def _table(profile: Profile, cpu: float, steps: int) -> str:
    lines = [f"{'':<36}{'calls':>10}{'total ms':>12}{'µs a step':>12}"]
    rows = [(name, str(profile.calls[name]), spent) for name, spent in profile.seconds.items()]
    rows.sort(key=lambda row: -row[2])
    for name, calls, spent in [*rows, ("CPU of the whole process", "", cpu)]:
        lines.append(
            f"{name:<36}{calls:>10}{spent * 1e3:>12.1f}{spent * 1e6 / max(steps, 1):>12.2f}"
        )
    lines.append("A sensor that nobody reads is not computed, and is not listed.")
    return "\n".join(lines)
