"""The flags of `roqsim render`."""

import argparse
from pathlib import Path
from typing import get_args

from roqsim.cli.flags import options
from roqsim.cli.flags.recording_options import add_state_flags
from roqsim.cli.flags.viewer_options import picture_size
from roqsim.render import encoding
from roqsim.render.renderer import Quality

_MOMENT = "seconds, onset, onset+N or onset-N"


def parse(argv: list[str]) -> argparse.Namespace:
    """Exits with 2 on flags that are malformed or do not go together."""
    parser = _parser()
    arguments = parser.parse_args(argv)
    if "list" in arguments.overlay:
        return arguments
    ranged = arguments.start is not None or arguments.end is not None
    arguments.out = arguments.out or Path("render.mp4" if ranged else "render.png")
    arguments.video = encoding.is_video(arguments.out)
    timed = ranged or arguments.video or arguments.at is not None or arguments.camera_path
    changed = arguments.set or arguments.override
    for wrong, message in (
        (not (arguments.target or arguments.state), "give a TARGET, or a recording as --state"),
        (
            not arguments.state and (timed or arguments.episode is not None),
            "a video, --at, --from, --to, --episode and --camera-path need a recording: add --state",
        ),
        (
            arguments.state and changed,
            "a recording's world cannot be changed by --set or --override",
        ),
        (arguments.at is not None and ranged, "give --at, or --from and --to, not both"),
        (
            arguments.at is not None and arguments.video,
            "--at draws a picture, and --out is a video",
        ),
        (
            ranged and not arguments.video,
            "--from and --to make a video: end --out in .mp4 or .webm",
        ),
        (
            arguments.camera and (arguments.view or arguments.focus or arguments.camera_path),
            "--camera has its own pose, so --view, --focus and --camera-path cannot go with it",
        ),
    ):
        if wrong:
            parser.error(message)
    return arguments


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="roqsim render",
        usage="%(prog)s [TARGET] [--state FILE] [--out FILE] [options]",
        description="Draw a world, a model, a mesh or a recording, without a window.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("target", nargs="?", metavar="TARGET", help=f"{options.TARGET_HELP}; or a mesh")
    add("--out", type=Path, metavar="FILE", help=".png, .jpg, .mp4 or .webm (default render.png)")
    add(
        "--size", type=picture_size, metavar="WxH", help="default: 1280x720, or 960x540 for a video"
    )
    add("--quality", choices=get_args(Quality), help="default: best for a picture")
    add("--show", action="store_true", help="open the result")
    add("--check", action="store_true", help="print what would be drawn, and draw nothing")
    add_state_flags(parser, required=False)
    add("--at", metavar="T", help=f"the moment to draw: {_MOMENT} (default: the last)")
    add("--from", dest="start", metavar="T", help="a video's first moment")
    add("--to", dest="end", metavar="T", help="a video's last moment")
    add(
        "--view",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="keys of sim.view: lookat, distance, azimuth, elevation, track, follow_heading",
    )
    add("--focus", metavar="NAME", help="find a clear view of an entity, body or geom")
    add("--camera", metavar="NAME", help="look through one of the world's cameras")
    add("--camera-path", metavar="PATH", help="keyframes: a YAML file, or JSON")
    add("--no-ceiling", action="store_true", help="leave out the ceiling")
    add(
        "--overlay",
        action="append",
        default=[],
        metavar="NAME",
        help="an inset by name, or as JSON with options; `list` shows those installed",
    )
    options.add_world_flags(parser)
    return parser
