"""`roqsim render`"""

import argparse
import json
import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from roqsim.cli import recordings, viewing
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError
from roqsim.render import encoding, overlays, weather
from roqsim.render.job import LiveMoment, RenderJob, Request
from roqsim.render.paths import CameraPath
from roqsim.render.renderer import Quality
from roqsim.render.views import parse_view
from roqsim.render.worker import RenderWorker
from roqsim.run import drawing
from roqsim.run.command_line import TARGET_HELP, Parser
from roqsim.run.options import WorldOptions
from roqsim.world.still_scene import load_still_scene

_log = logging.getLogger("roqsim")


def build_parser() -> Parser:
    parser = Parser(
        "roqsim render",
        "Draw a world, a model, a mesh or a recording, without a window.",
        usage="%(prog)s [TARGET] [--state FILE] [--out FILE] [options]",
    )
    add = parser.flag
    add("target TARGET", f"{TARGET_HELP}; or a mesh file.", nargs="?")
    add(
        "--out FILE",
        "A .png, .jpg, .mp4 or .webm file. The default is render.png, or render.mp4 with --from or --to.",
        type=Path,
    )
    add("--size WxH", "The default size is 1280x720, or 960x540 for a video.", type=viewing.size)
    add(
        "--quality",
        "The default is best for a picture. For a video it is good on a GPU, and otherwise fast.",
        choices=get_args(Quality),
    )
    add("--show", "Open the result in the desktop's viewer.")
    add("--check", "Print what would be drawn, and draw nothing.")
    recordings.add_state_flags(parser, required=False)
    add("--at T", f"The moment to draw: {recordings.MOMENT_HELP}. The default is the last sample.")
    add(
        "--view KEY=VALUE",
        "Change keys of sim.view: lookat, distance, azimuth, elevation, track or follow_heading.",
        nargs="+",
        action="extend",
    )
    add("--focus NAME", "Find an unobstructed view of this entity, body or geom.")
    add("--camera NAME", "Look through this camera of the world.")
    add("--camera-path PATH", "Move the camera through keyframes, given as a YAML file or as JSON.")
    add("--no-ceiling", "Leave out the ceiling.")
    add(
        "--weather",
        "Draw this weather, in place of the world's own sky and lights.",
        choices=get_args(weather.Kind),
    )
    add(
        "--time-of-day HH:MM",
        "Place the sun. The default is 14:00. Without --weather, the sky is clear.",
        type=_hour,
    )
    add(
        "--overlay NAME",
        "Draw an inset, given by name or as JSON with options. `list` prints the installed ones.",
        action="append",
    )
    WorldOptions.add_flags(parser)
    return parser


def _hour(text: str) -> float:
    try:
        return weather.parse_hour(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{error}, not {text!r}") from None


def _weather(kind: weather.Kind | None, hour: float | None) -> weather.Weather | None:
    if hour is None:
        return weather.Weather.at(kind) if kind else None
    return weather.Weather.at(kind or "clear", hour)


def main(argv: Sequence[str]) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    if "list" in arguments.overlay:
        print("\n".join(overlays.available()))
        return 0
    ranged = arguments.start is not None or arguments.end is not None
    file = arguments.out or Path("render.mp4" if ranged else "render.png")
    video = encoding.is_video(file)
    parser.refuse(_conflicts(arguments, ranged=ranged, video=video))
    request = Request(
        video=video,
        size=arguments.size,
        quality=arguments.quality,
        view=parse_view(arguments.view),
        focus=arguments.focus,
        camera=arguments.camera,
        no_ceiling=arguments.no_ceiling,
        weather=_weather(arguments.weather, arguments.time_of_day),
        overlays=list(map(overlays.create, arguments.overlay)),
    )
    out = None if arguments.check else file
    summary = (_draw_recording if arguments.state else _draw_world)(arguments, request, out)
    print(json.dumps({"format_version": 1, "out": out and str(out), **summary}))
    if out and arguments.show:
        _show(out)
    return 0


def _conflicts(arguments: argparse.Namespace, *, ranged: bool, video: bool) -> dict[str, object]:
    state, at = arguments.state, arguments.at is not None
    timed = ranged or video or at or arguments.camera_path or arguments.episode is not None
    changed = WorldOptions.flags_in(arguments).keys() & {"set", "override"}
    return {
        "give a TARGET, or a recording as --state": not (arguments.target or state),
        "a video, --at, --from, --to, --episode and --camera-path need a recording: add --state": (
            timed and not state
        ),
        "a recording's world cannot be changed by --set or --override": state and changed,
        "give --at, or --from and --to, not both": at and ranged,
        "--at draws a picture, and --out is a video": at and video,
        "--from and --to make a video: end --out in .mp4 or .webm": ranged and not video,
        "--weather night is a clear midnight: for another time, give --time-of-day without it": (
            arguments.weather == "night" and arguments.time_of_day is not None
        ),
        "--camera has its own pose, so --view, --focus and --camera-path cannot go with it": (
            arguments.camera and (arguments.view or arguments.focus or arguments.camera_path)
        ),
    }


def _draw_world(
    arguments: argparse.Namespace, request: Request, out: Path | None
) -> dict[str, Any]:
    if arguments.target.endswith((".npz", ".npz.part")):
        raise InputError(f"to draw a recording, give it as --state {arguments.target}")
    options = WorldOptions.from_flags(arguments)
    world, model = load_still_scene(arguments.target, options.overrides(), options.resolver)
    with closing(Simulation(world.plan, RenderWorker())) as simulation:
        start = LiveMoment(0.0, simulation.state, simulation.scene)
        own_view = world.settings.view.model_dump(exclude_defaults=True)
        job = RenderJob(request, [start], own_view, model.name if model else None)
        if out:
            job.still(start, out)
        return {"target": arguments.target, **job.summary(start)}


def _draw_recording(
    arguments: argparse.Namespace, request: Request, out: Path | None
) -> dict[str, Any]:
    with recordings.open_from(arguments) as recording:
        if arguments.target:
            world, _ = load_still_scene(
                arguments.target, (), WorldOptions.from_flags(arguments).resolver
            )
            drawing.confirm_world(recording, world)
        if arguments.camera_path:
            path = CameraPath(arguments.camera_path, lambda: recording.moment("onset"))
            request = replace(request, path=path)
        if request.video:
            return drawing.video(recording, request, out, arguments.start, arguments.end)
        return drawing.still(recording, request, out, arguments.at)


def _show(path: Path) -> None:
    opener = shutil.which("open" if sys.platform == "darwin" else "xdg-open")
    desktop = sys.platform == "darwin" or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")
    if opener and desktop:
        quiet = subprocess.DEVNULL
        command = [opener, str(path.absolute())]
        subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    else:
        _log.warning("%s is written, but --show needs a display and xdg-open", path)
