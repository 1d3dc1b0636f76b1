"""Running a world to its end, as its RunOptions say. `roqsim sim` and the ROS node both do this."""

import signal
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from roqsim.core.commands import RunState
from roqsim.core.pacing import ASAP, Pacer
from roqsim.core.profile import Profile
from roqsim.errors import InputError
from roqsim.run.options import RunOptions, ViewerOptions
from roqsim.run.recording import start_recording
from roqsim.run.video import RunVideo
from roqsim.session import runner
from roqsim.session.session import Attachment, Session
from roqsim.viewer.options import Options, has_display
from roqsim.world.loader import World

if TYPE_CHECKING:
    from roqsim.recording.write.recorder import Recorder


def play(
    world: World, options: RunOptions, connect: Callable[[Session, Pacer], Attachment] | None = None
) -> int:
    """Returns the exit code. `connect` makes the attachment that puts the session on ROS."""
    video = RunVideo(options.video) if options.video else None
    profile = Profile() if options.profile else None
    unpaced = options.lockstep and "pacing" not in world.settings.model_fields_set
    pacer = Pacer(options.pacing or (ASAP if unpaced else world.settings.pacing))
    session = Session(world, seed=options.seed, profile=profile, confine=True)
    with runner.quitting_on_signals(session), session:
        if options.paused:
            session.run_state = RunState.PAUSED
        file = options.record if isinstance(options.record, str) else None
        recording = replace(options, record=video.recording) if video and not file else options
        recorder = start_recording(session, recording)
        _serve(session, options)
        if connect:
            session.attach(connect(session, pacer))
        if not options.headless:
            _open_viewer(session, options, file, recorder)
        timestep = session.simulation.dt
        steps = options.steps if options.seconds is None else round(options.seconds / timestep)
        can_be_reset = bool(connect) or not options.headless
        wall, cpu = time.perf_counter(), time.process_time()
        taken = runner.run(session, pacer, steps=steps, resilient=can_be_reset)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    speed = f" ({pacer.simulated / pacer.wall:.3g}x real time while playing)" if pacer.wall else ""
    print(f"{taken} steps, {taken * timestep:g} s simulated in {wall:.3g} s{speed}")
    if profile:
        print(_profile_table(profile, cpu, taken))
    if video and recorder:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # Drawing can take long.
        video.draw(recorder.path)
    return 0


def viewer_options(options: ViewerOptions, **more: Any) -> Options:
    """The viewer's own settings. `more` are further fields, where None keeps the default."""
    given = {
        "web": options.web or options.web_port is not None or not has_display(),
        "web_port": options.web_port,
        "size": options.window_size,
        "full_screen": options.fullscreen,
        "left_ui": options.left_ui,
        "right_ui": options.right_ui,
        "save_settings": not options.no_save_settings,
        "folder": options.screenshot_dir,
        **more,
    }
    return Options(**{name: value for name, value in given.items() if value is not None})


def _serve(session: Session, options: RunOptions) -> None:
    if options.serve is not None:
        from roqsim.stream import Server
        from roqsim.stream.protocol import discovery, profile

        host, wire = options.bind or discovery.LOOPBACK, profile.parse_profile(options.wire)
        session.attach(Server(session, options.serve, host, wire))
    elif options.bind or options.wire:
        raise InputError("--bind and --wire need --serve")


def _open_viewer(
    session: Session, options: RunOptions, file: str | None, recorder: "Recorder | None"
) -> None:
    from roqsim.viewer.process import feed, launch

    if options.manual_control:
        session.simulation.use_manual_control()
    inspector = options.right_ui or options.manual_control
    settings = viewer_options(options, right_ui=inspector, resource_dirs=options.resource_dirs)
    launch.attach_any(session, settings, feed.TakeSettings(file, options.capture_fps, recorder))


def _profile_table(profile: Profile, cpu: float, steps: int) -> str:
    lines = [f"{'':<36}{'calls':>10}{'total ms':>12}{'µs a step':>12}"]
    rows = [(name, str(profile.calls[name]), spent) for name, spent in profile.seconds.items()]
    rows.sort(key=lambda row: -row[2])
    for name, calls, spent in [*rows, ("CPU of the whole process", "", cpu)]:
        per_step = spent * 1e6 / max(steps, 1)
        lines.append(f"{name:<36}{calls:>10}{spent * 1e3:>12.1f}{per_step:>12.2f}")
    lines.append("A sensor that has no subscriber is not computed, and is not listed.")
    return "\n".join(lines)
