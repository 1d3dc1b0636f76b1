"""`roqsim viewer`"""

import argparse
import logging
import re
import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from roqsim.cli.flags import options, viewer_options
from roqsim.cli.flags.viewer_options import between, points
from roqsim.errors import DisplayError, InputError
from roqsim.viewer.options import Options

if TYPE_CHECKING:
    from roqsim.viewer.app import App
    from roqsim.viewer.display.screen import Screen

# Scripts written for RaiSim's viewer pass these, which have nothing to do here.
_IDLE = ("--keep-overlay-open", "--no-pre-warm", "--warm-at-startup")


def main(argv: Sequence[str]) -> int:
    parser = _parser()
    arguments = parser.parse_args(argv)
    if arguments.install_launcher or arguments.uninstall_launcher:
        from roqsim.viewer import desktop

        print(
            f"wrote {desktop.install()}"
            if arguments.install_launcher
            else f"removed {desktop.uninstall()}"
        )
        return 0
    from roqsim.viewer.opening import Opener

    local = arguments.file or arguments.simulate or arguments.inspect or arguments.replay_session
    address = arguments.connect or _address(arguments)
    if local and (address or arguments.record_session):
        parser.error("--host, --port and --record-session are for a server, not for a file")
    if arguments.record_session and arguments.auto_connect is False:
        parser.error(
            "--record-session logs the first connection, which --no-auto-connect leaves out"
        )
    if arguments.connect and _address(arguments):
        parser.error("give --connect, or --host and --port, not both")
    replays = arguments.replay_session or Opener.replays(arguments.file or "")
    for name in () if replays else ("at", "episode"):
        if getattr(arguments, name) is not None:
            parser.error(f"only a replay takes --{name}")
    chosen = viewer_options.window_options(
        arguments,
        left_ui=arguments.left_ui or not (arguments.minimize_panels or arguments.inspect),
        update_rate=arguments.update_rate,
        endpoints=_endpoints(arguments.server_list),
        network=arguments.network,
        wire=tuple(arguments.wire),
        auto_frame=arguments.auto_frame,
        lookat=arguments.camera_lookat,
        force_lookat=arguments.force_camera_lookat,
        follow_offset=arguments.camera_offset and arguments.camera_offset[0],
        screenshot=arguments.screenshot,
        export_scene=arguments.export_scene,
        trajectory=arguments.trajectory_csv,
        wait_for_server=arguments.wait_for_server,
        exit_after=arguments.exit_after,
    )
    return show(chosen, lambda app: _open(app, arguments, address))


def _open(app: "App", arguments: argparse.Namespace, address: str | None) -> None:
    opener, file = app.opener, arguments.file
    if arguments.simulate or arguments.inspect:
        opener.run(arguments.simulate or arguments.inspect, inspects=bool(arguments.inspect))
    elif arguments.replay_session:
        opener.replay_log(Path(arguments.replay_session), arguments.at)
    elif file and opener.replays(file):
        opener.replay(Path(file), arguments.episode, arguments.at)
    elif file:
        opener.open(file)
    elif arguments.auto_connect is False:
        opener.address = address or opener.address
    elif address or arguments.auto_connect or arguments.record_session or app.settings.auto_connect:
        opener.connect(address or opener.address, arguments.record_session)


def show(chosen: Options, open_source: "Callable[[App], None]") -> int:
    """Run a viewer in this process. One that only takes a screenshot needs no screen."""
    from roqsim.viewer import loop
    from roqsim.viewer.app import App
    from roqsim.viewer.batch import Batch
    from roqsim.viewer.process import launch

    with ExitStack() as held:
        app = held.enter_context(closing(App(chosen)))
        open_source(app)
        batch = held.enter_context(closing(Batch(app)))
        app.after_update = batch.update
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                held.callback(signal.signal, number, signal.signal(number, lambda *_: app.quit()))
        screen = None if chosen.screenshot else held.enter_context(closing(_any_screen(app)))
        if screen and screen.address:
            launch.announce(screen.address)
        loop.run(app, screen)
    batch.finish()
    return 0


def _any_screen(app: "App") -> "Screen":
    """A window where one can be had, and otherwise the browser's viewer."""
    from roqsim.viewer import loop

    try:
        return loop.open_screen(app.options)
    except DisplayError as error:
        logging.getLogger("roqsim").warning("%s, so the viewer is served to a browser", error)
        app.options = replace(app.options, web=True)
        return loop.open_screen(app.options)


def _address(arguments: argparse.Namespace) -> str | None:
    if arguments.host is None and arguments.port is None:
        return None
    host = arguments.host or "127.0.0.1"
    return f"{f'[{host}]' if ':' in host else host}:{arguments.port or 8080}"


def _endpoints(path: Path | None) -> tuple[str, ...]:
    """One a line. `#` starts a comment."""
    from roqsim.stream.client.client import split_address
    from roqsim.world.parsing.yaml_reader import read_text

    found = []
    for number, line in enumerate(read_text(path).splitlines() if path else (), 1):
        if address := line.partition("#")[0].strip():
            try:
                split_address(address)
            except InputError as error:
                raise InputError(f"{path}:{number}: {error}") from None
            found.append(address)
    return tuple(found)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="roqsim viewer",
        description="Watch and control a server, a world, a model or a recording.",
        allow_abbrev=False,
    )
    parser._negative_number_matcher = re.compile(r"-\.?\d")  # "-1,2,3" is no flag.
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "file", nargs="?", metavar="FILE", help="a world, a model, a recording or a session log"
    )
    what.add_argument(
        "--connect", metavar="HOST:PORT", help="default: the last server, or 127.0.0.1:8080"
    )
    what.add_argument("--simulate", metavar="TARGET", help="run a world in a child process")
    what.add_argument("--inspect", metavar="MODEL", help="pose a URDF or MJCF model with sliders")
    what.add_argument("--replay-session", metavar="FILE.rrtcs", help="replay a session log")
    what.add_argument(
        "--install-launcher",
        action="store_true",
        help="add the viewer to the desktop's applications",
    )
    what.add_argument("--uninstall-launcher", action="store_true", help="take it out again")
    options.add_resource_flag(parser)
    options.add_wire_flag(parser)
    add = parser.add_argument_group("server").add_argument
    add("--host", help="with --port, in place of --connect")
    add("--port")
    add(
        "--auto-connect", action=argparse.BooleanOptionalAction, help="whether to dial at the start"
    )
    add("--network", action="store_true", help="list the servers of the local network too")
    add(
        "--server-list", type=Path, metavar="FILE", help="more addresses to choose from, one a line"
    )
    add("--update-rate", type=between(15, 120), metavar="HZ", help="default 60")
    add("--record-session", type=Path, metavar="FILE.rrtcs", help="log the server's updates")
    viewer_options.add_window_flags(parser, of_a_run=False)
    viewer_options.add_replay_flags(parser)
    add = parser.add_argument_group("camera").add_argument
    add("--minimize-panels", action="store_true", help="open with no panel")
    add("--auto-frame", action="store_true", help="frame the whole scene, whatever sim.view says")
    add("--camera-lookat", type=points(2), metavar="X,Y,Z,X,Y,Z", help="the eye, then the target")
    add("--force-camera-lookat", action="store_true", help="keep it there")
    add("--camera-offset", type=points(1), metavar="X,Y,Z", help="from what is tracked to the eye")
    add = parser.add_argument_group("batch").add_argument
    add(
        "--screenshot",
        type=Path,
        metavar="FILE.png",
        help="draw the first scene and exit, with no window",
    )
    add("--export-scene", type=Path, metavar="FILE.json", help="write the first scene")
    add("--trajectory-csv", type=Path, metavar="FILE", help="log the objects' poses")
    add(
        "--wait-for-server",
        type=options.seconds,
        metavar="S",
        help="fail if no scene has come by then",
    )
    add("--exit-after", type=options.seconds, metavar="S", help="in wall seconds")
    for flag in _IDLE:
        add(flag, action="store_true", help=argparse.SUPPRESS)
    return parser
