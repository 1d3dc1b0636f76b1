"""`roqsim viewer`"""

import argparse
import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from roqsim.cli import viewing
from roqsim.errors import DisplayError, InputError
from roqsim.play import viewer_options
from roqsim.run.command_line import Parser
from roqsim.run.options import RunOptions, ViewerOptions
from roqsim.run.signals import on_termination
from roqsim.viewer.options import Options

if TYPE_CHECKING:
    from roqsim.viewer.app import App
    from roqsim.viewer.display.screen import Screen

# Scripts written for RaiSim's viewer pass these flags, which have no effect here.
_IGNORED_FLAGS = ("--keep-overlay-open", "--no-pre-warm", "--warm-at-startup")


def build_parser() -> Parser:
    parser = Parser("roqsim viewer", "Watch and control a server, a world, a model or a recording.")
    add = parser.exclusive()
    add("file FILE", "A world, a model, a recording or a session log.", nargs="?")
    add("--connect HOST:PORT", "The server. The default is the last one used, or 127.0.0.1:8080.")
    add("--simulate TARGET", "Run this world in a child process.")
    add("--inspect MODEL", "Pose this URDF, SDF or MJCF model with sliders.")
    add("--replay-session FILE.rrtcs", "Replay this session log.")
    add("--install-launcher", "Add the viewer to the desktop's applications.")
    add("--uninstall-launcher", "Remove the viewer from the desktop's applications.")
    RunOptions.add_plain_flags(parser, "resource_dirs", "wire")
    add = parser.group("server")
    add("--host HOST", "The server's host, in place of --connect. The default is 127.0.0.1.")
    add("--port PORT", "The server's port, in place of --connect. The default is 8080.")
    add(
        "--auto-connect",
        "Connect at the start. The default is the choice in the viewer's settings.",
        action=argparse.BooleanOptionalAction,
    )
    add("--network", "Also list the servers of other machines.")
    add("--server-list FILE", "A file of further addresses to offer, one on each line.", type=Path)
    add("--update-rate HZ", "Frames per second. The default is 60.", type=viewing.update_rate)
    ViewerOptions.add_flags(parser)
    viewing.add_replay_flags(parser)
    viewing.add_camera_flags(parser)("--minimize-panels", "Start with every panel closed.")
    add = viewing.add_batch_flags(parser)
    for flag in _IGNORED_FLAGS:
        add(flag, argparse.SUPPRESS)
    return parser


def main(argv: Sequence[str]) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    if arguments.install_launcher or arguments.uninstall_launcher:
        from roqsim.viewer import desktop

        installing = arguments.install_launcher
        print(f"wrote {desktop.install()}" if installing else f"removed {desktop.uninstall()}")
        return 0
    from roqsim.viewer.opening import Opener

    local = arguments.file or arguments.simulate or arguments.inspect or arguments.replay_session
    address = arguments.connect or _address(arguments)
    replays = arguments.replay_session or Opener.replays(arguments.file or "")
    parser.refuse(
        {
            "--host, --port and --record-session are for a server, not for a file": (
                local and (address or arguments.record_session)
            ),
            "--record-session logs the first connection, which --no-auto-connect prevents": (
                arguments.record_session and arguments.auto_connect is False
            ),
            "give --connect, or --host and --port, not both": (
                arguments.connect and _address(arguments)
            ),
            "only a replay takes --at": arguments.at is not None and not replays,
            "only a replay takes --episode": arguments.episode is not None and not replays,
        }
    )
    window = ViewerOptions.from_flags(arguments)
    settings = viewer_options(
        window,
        **viewing.replay_settings(arguments),
        resource_dirs=tuple(arguments.resource_dirs),
        left_ui=window.left_ui or not (arguments.minimize_panels or arguments.inspect),
        update_rate=arguments.update_rate,
        auto_connect=arguments.auto_connect,
        endpoints=_read_server_list(arguments.server_list),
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
    return show(settings, lambda app: _open(app, arguments, address))


def _open(app: "App", arguments: argparse.Namespace, address: str | None) -> None:
    opener, file, idle = app.opener, arguments.file, False
    if app.options.web and (panes := app.settings.panes) and not address:
        first = panes.servers[0]  # The last server that was used may be another pane's.
        opener.address = first or opener.address
        idle = not (first or arguments.record_session or app.options.screenshot)
    if arguments.simulate or arguments.inspect:
        opener.run(arguments.simulate or arguments.inspect, inspects=bool(arguments.inspect))
    elif arguments.replay_session:
        opener.replay_log(Path(arguments.replay_session), arguments.at)
    elif file and opener.replays(file):
        opener.replay(Path(file), arguments.episode, arguments.at)
    elif file:
        opener.open(file)
    elif arguments.auto_connect is False or idle:
        opener.address = address or opener.address
    elif address or arguments.auto_connect or arguments.record_session or app.settings.auto_connect:
        opener.connect(address or opener.address, arguments.record_session)


def show(settings: Options, open_source: "Callable[[App], None]") -> int:
    """Run a viewer in this process. For --screenshot it opens no window."""
    from roqsim.viewer import loop
    from roqsim.viewer.app import App
    from roqsim.viewer.batch import Batch
    from roqsim.viewer.process import launch

    with ExitStack() as stack:
        app = stack.enter_context(closing(App(settings)))
        open_source(app)
        batch = stack.enter_context(closing(Batch(app)))
        app.after_update = batch.update
        stack.enter_context(on_termination(lambda *_: app.quit()))
        screen = None if settings.screenshot else stack.enter_context(closing(_any_screen(app)))
        if screen and screen.address:
            launch.announce(screen.address)
        loop.run(app, screen)
    batch.finish()
    return 0


def _any_screen(app: "App") -> "Screen":
    """Open a window if that is possible, and otherwise serve the viewer to a browser."""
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


def _read_server_list(path: Path | None) -> tuple[str, ...]:
    """The addresses in a file, which has one on each line. `#` starts a comment."""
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
