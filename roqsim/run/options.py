"""Every option of a run, declared once.

A flag wins over a ROS parameter, which wins over an environment variable. An option that is None
leaves the choice to the world file.
"""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from roqsim.errors import InputError, Origin
from roqsim.inputs.resources import Resolver
from roqsim.run import values
from roqsim.run.command_line import TARGET_HELP
from roqsim.run.declaration import Options, option
from roqsim.world.config import overrides
from roqsim.world.config.overrides import Override
from roqsim.world.loader import World, load_world

DEFAULT_RECORDING = "run.npz"
DEFAULT_FPS = 25
DEFAULT_PORT = 8080

LockStepStart = Literal["connected", "command"]

_FLAGS_THAT_OPEN_THE_VIEWER = ("viewer", "web", "web_port", "left_ui", "right_ui", "manual_control")


# fmt: off
@dataclass(frozen=True)
class WorldOptions(Options):
    TITLE = "changes to the world"

    set: tuple[str, ...] = option(
        (), "Change one key of the world, as in sim.timestep=0.001 or components.robot.lidar.rays=720.",
        "--set KEY=VALUE", parameter=True)
    override: tuple[str, ...] = option(
        (), "Merge a YAML file of such keys over the world. A key that `set` changes wins.",
        "--override FILE", parameter=True)
    resource_dirs: tuple[str, ...] = option(
        (), "Look for models, meshes and packages in this folder, which clients may also read.",
        "--resource-dir DIR", values.folder, parameter=True)
    controllers: tuple[str, ...] = option(
        (), "Move the robot with the ros2_control controllers in this YAML file.",
        "--controllers FILE", parameter=True)
    start_controllers: bool = option(
        True, "Start robots' ros2_control controllers without waiting for a spawner.", parameter=True)

    @property
    def resolver(self) -> Resolver:
        return Resolver(folders=tuple(map(Path, self.resource_dirs)))

    def overrides(self) -> list[Override]:
        stated: dict[str, Any] = {} if self.start_controllers else {"sim.start_controllers": False}
        if self.controllers:
            stated["components.spawn_robot.controllers"] = [*map(os.path.abspath, self.controllers)]
        return [
            *overrides.from_mapping(stated, Origin("--controllers")),
            *(change for path in self.override for change in overrides.from_file(Path(path))),
            *(change for text in self.set for change in overrides.from_assignment(text)),
        ]

    def load(self, target: str, seed: int | None = None) -> World:
        return load_world(target, self.overrides() + overrides.for_seed(seed), self.resolver)


@dataclass(frozen=True)
class RecordingOptions(Options):
    TITLE = "recording"

    record: str | bool | None = option(
        None, f"Record the run to this file, or to {DEFAULT_RECORDING} if no file is named.",
        "--record FILE.npz", values.file_or_switch, variable="ROQSIM_RECORD",
        nargs="?", const=DEFAULT_RECORDING)
    capture_fps: str | float | None = option(
        None, f"Samples per simulated second, as in 10 or 500/17. The default is {DEFAULT_FPS}.",
        "--capture-fps FPS", variable="ROQSIM_CAPTURE_FPS")
    video: str | None = option(
        None, "Record the run, and afterwards draw it as this .mp4 or .webm file.", "--video FILE")
    sim_poses: bool = option(
        False, "Record the run, and also write sim_poses.csv and entities.json.",
        parse=values.switch, variable="ROQSIM_SIM_POSES")
    capture_export_dir: str | None = option(
        None, "Record the run, and afterwards write its motion for a browser to this folder.",
        variable="ROQSIM_CAPTURE_EXPORT_DIR")


@dataclass(frozen=True)
class LockStepOptions(Options):
    TITLE = "lock-step, on ROS (any of these flags turns it on)"

    lockstep: bool = option(
        False, "Wait for a command on cmd_vel in each control period. Pacing then defaults to asap.",
        "--lockstep", parameter=True)
    lockstep_rate_hz: float = option(
        20.0, "Control periods per simulated second.",
        "--lockstep-rate HZ", values.number(float, 0.001, 100_000), parameter=True)
    lockstep_start: LockStepStart = option(
        "connected", "Hold time until the controller is `connected`, or run until its first `command`.",
        "--lockstep-start", parameter=True, choices=get_args(LockStepStart))
    lockstep_timeout: float = option(
        10.0, "Wall seconds to wait for a command, after which time runs on without it.",
        "--lockstep-timeout S", values.number(float, 0.001), parameter=True)
    lockstep_robots: tuple[str, ...] = option(
        (), "A robot whose commands are waited for. The default is every mobile robot.",
        "--lockstep-robot NAME", parameter=True)


@dataclass(frozen=True)
class ViewerOptions(Options):
    TITLE = "viewer"

    web: bool = option(False, "Serve the viewer to a browser on this machine.", "--web")
    web_port: int | None = option(
        None, "The port of the browser viewer. The default is the first free one from 8200.",
        "--web-port PORT", values.number(int, 1, 65535))
    window_size: tuple[int, int] | None = option(
        None, "The size of the window in pixels. The default is 1280x800.",
        "--window-size WxH", values.window_size)
    fullscreen: bool = option(False, "Open the window in full screen.", "--fullscreen")
    left_ui: bool = option(False, "Open the left panel at the start.", "--left-ui")
    right_ui: bool = option(False, "Open the inspector at the start.", "--right-ui")
    no_save_settings: bool = option(
        False, "Do not write the viewer's settings file.", "--no-save-settings")
    screenshot_dir: Path | None = option(
        None, "The folder for every file that the viewer writes. The default is the working folder.",
        "--screenshot-dir DIR", Path)


@dataclass(frozen=True)
class RunOptions(WorldOptions, RecordingOptions, LockStepOptions, ViewerOptions):
    TITLE = "the run"

    # `roqsim sim` always states `world` and `headless`, so these two defaults are the node's.
    world: str = option("roqsim_ros_bridge:turtlebot_ros2", f"{TARGET_HELP}.", parameter=True)
    headless: bool = option(True, "Do not open the viewer.", "--headless", parameter=True)
    pacing: float | None = option(
        None, "The speed: realtime, asap, or a factor such as 4. The default is the world's "
        "sim.pacing. The ROS parameter can be set while the world runs.",
        "--pacing P", values.pacing, parameter=True)
    paused: bool = option(
        False, "Start paused, and wait for a request to play or step.", "--paused", parameter=True)
    seed: int | None = option(
        None, "The seed of all noise. The default is the world's sim.seed.",
        "--seed N", values.count, parameter=True)
    steps: int | None = option(None, "Stop after this many physics steps.", "--steps N", values.count)
    seconds: float | None = option(
        None, "Stop after this many simulated seconds.", "--seconds S", values.seconds)
    profile: bool = option(False, "At the end, print the time that each part took.", "--profile")
    manual_control: bool = option(
        False, "Turn the controllers off, and show sliders for the actuators.", "--manual-control")
    serve: int | None = option(
        None, f"Stream the scene over TCP, on this port ({DEFAULT_PORT} if none is named) or the next "
        "free one. With 0, the system picks the port.",
        "--serve PORT", values.count, nargs="?", const=DEFAULT_PORT)
    bind: str | None = option(
        None, "The address on which --serve listens. Anyone who can reach it controls the "
        "simulation. The default is 127.0.0.1.",
        "--bind ADDRESS")
    wire: tuple[str, ...] = option(
        (), "Change the TCP stream's version, the bit of a feature, or the discovery_port.",
        "--wire KEY=N")
    # fmt: on

    @classmethod
    def flags_in(cls, arguments: argparse.Namespace) -> dict[str, Any]:
        """Includes what the flags imply. Raises InputError for flags that do not go together."""
        flags = super().flags_in(arguments)
        if "steps" in flags and "seconds" in flags:
            raise InputError("give --steps or --seconds, not both")
        for name in _FLAGS_THAT_OPEN_THE_VIEWER:
            if getattr(arguments, name, None) and flags.setdefault("headless", False):
                flag = name.replace("_", "-")
                raise InputError(f"--{flag} needs the viewer, which --headless turns off")
        if flags.keys() & LockStepOptions.declared():
            flags["lockstep"] = True
        return flags
