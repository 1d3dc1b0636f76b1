"""What a recording says about where it came from."""

import platform
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

import mujoco
import numpy as np

from roqsim.inputs.packages import contents, registered_packages
from roqsim.inputs.suffixes import MODEL_SUFFIXES, WORLD_SUFFIXES
from roqsim.recording.format import store
from roqsim.recording.write.actuators import actuator_table
from roqsim.recording.write.templates import MANY_MOCAP_BODIES
from roqsim.version import __version__
from roqsim.world.loader import World

if TYPE_CHECKING:
    from roqsim.session.session import Session


def metadata(
    session: "Session", every: int, start_epoch: float, side_files: dict[str, str]
) -> dict[str, Any]:
    world, simulation = session.world, session.simulation
    tables = {a.entity.name: actuator_table(a) for a in simulation.scene.assemblies if a.entity}
    templates = simulation.scene.model.nmocap >= MANY_MOCAP_BODIES
    return {
        "format": store.FORMAT,
        "format_version": store.VERSION if templates else 1,
        "world": world.listing.name,
        "overrides": overrides_of(world),
        "seed": world.plan.seed,
        "packages": {
            "roqsim_ros_bridge": __version__,
            "mujoco": mujoco.__version__,
            "numpy": np.__version__,
            "python": platform.python_version(),
        },
        "timestep": simulation.dt,
        "capture_fps": (1 / (every * simulation.timestep)).as_integer_ratio(),
        "capture_every_steps": every,
        "wall_clock_origin": "the start of the recording",
        "wall_start_epoch": start_epoch,
        "actuators": {name: table for name, table in tables.items() if table},
        "side_files": side_files,
    }


def overrides_of(world: World) -> dict[str, Any]:
    return {".".join(change.path): change.value for change in world.overrides}


def target_of(world: World) -> str:
    """What loads the world again: `package:name`, or else its path. Empty if it has no file."""
    if not world.listing.uri:
        return ""
    path = Path(unquote(urlsplit(world.listing.uri).path))
    for package, folder in registered_packages().items():
        if path.is_relative_to(folder.resolve()):
            for name, offered in contents(folder, WORLD_SUFFIXES + MODEL_SUFFIXES).items():
                if offered.resolve() == path:
                    return f"{package}:{name}"
    return str(path)
