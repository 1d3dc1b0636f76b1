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
from typing import Any

from roqsim.cli import replaying
from roqsim.cli.flags import options, render_options
from roqsim.cli.flags.recording_options import open_from
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError
from roqsim.render import overlays
from roqsim.render.job import LiveMoment, RenderJob, Request
from roqsim.render.paths import CameraPath
from roqsim.render.views import parse_view
from roqsim.render.worker import RenderWorker
from roqsim.world.still_scene import load_still_scene

_log = logging.getLogger("roqsim")


def main(argv: Sequence[str]) -> int:
    arguments = render_options.parse(list(argv))
    if "list" in arguments.overlay:
        print("\n".join(overlays.available()))
        return 0
    request = Request(
        video=arguments.video,
        size=arguments.size,
        quality=arguments.quality,
        view=parse_view(arguments.view),
        focus=arguments.focus,
        camera=arguments.camera,
        no_ceiling=arguments.no_ceiling,
        overlays=list(map(overlays.create, arguments.overlay)),
    )
    out = None if arguments.check else arguments.out
    summary = (_recording if arguments.state else _world)(arguments, request, out)
    print(json.dumps({"format_version": 1, "out": out and str(out), **summary}))
    if out and arguments.show:
        _show(out)
    return 0


def _world(arguments: argparse.Namespace, request: Request, out: Path | None) -> dict[str, Any]:
    if arguments.target.endswith((".npz", ".npz.part")):
        raise InputError(f"a recording is given as --state {arguments.target}")
    world, model = load_still_scene(
        arguments.target, options.world_overrides(arguments), options.resolver(arguments)
    )
    with closing(Simulation(world.plan, RenderWorker())) as simulation:
        start = LiveMoment(0.0, simulation.state, simulation.scene)
        own_view = world.settings.view.model_dump(exclude_defaults=True)
        job = RenderJob(request, [start], own_view, model.name if model else None)
        if out:
            job.still(start, out)
        return {"target": arguments.target, **job.summary(start)}


def _recording(arguments: argparse.Namespace, request: Request, out: Path | None) -> dict[str, Any]:
    with open_from(arguments) as recording:
        if arguments.target:
            world, _ = load_still_scene(arguments.target, (), options.resolver(arguments))
            replaying.confirm_world(recording, world)
        if arguments.camera_path:
            path = CameraPath(arguments.camera_path, lambda: recording.moment("onset"))
            request = replace(request, path=path)
        if request.video:
            return replaying.video(recording, request, out, arguments.start, arguments.end)
        return replaying.still(recording, request, out, arguments.at)


def _show(path: Path) -> None:
    opener = shutil.which("open" if sys.platform == "darwin" else "xdg-open")
    desktop = sys.platform == "darwin" or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")
    if opener and desktop:
        quiet = subprocess.DEVNULL
        command = [opener, str(path.absolute())]
        subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    else:
        _log.warning("%s is written, but --show needs a display and xdg-open", path)
