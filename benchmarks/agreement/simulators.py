"""One trial in each simulator."""

import json
import math
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import yaml
from numpy.typing import ArrayLike

import roqsim
from benchmarks.agreement.trials import GRAVITY, TIMESTEP, Track, Trial, urdf

_LANE = 10.0  # m


class GazeboError(Exception):
    """Gazebo ran, and logged no poses."""


class MissingBindingsError(GazeboError):
    """Gazebo is installed without the Python modules that the trials need."""


def _links(base: str) -> list[str]:
    return ["base_link", "drawbar"] if base == "trailer" else ["base_link"]


def _track(poses: ArrayLike, slope: float) -> Track:
    """From positions and quaternions in the world, by step and by link."""
    x, y, z, qw, qx, qy, qz = np.moveaxis(np.asarray(poses), 2, 0)
    cos, sin = math.cos(slope), math.sin(slope)
    ahead = 1 - 2 * (qy**2 + qz**2), 2 * (qx * qy + qw * qz), 2 * (qx * qz - qw * qy)
    headings = np.arctan2(ahead[1], ahead[0] * cos + ahead[2] * sin)
    return Track(np.column_stack(((x * cos + z * sin)[:, 0], y[:, 0], headings)))


def in_roqsim(base: str, trial: Trial, *, skid_track: bool = False) -> Track:
    pose = {"position": {"x": 0, "y": 0, "z": 0}, "orientation": {"pitch": -trial.slope}}
    spawn = {"model": "base.urdf", "pose": pose, "repairs": {"skid_track": skid_track}}
    world = {
        "sim": {"world": "floor.xml", "timestep": TIMESTEP},
        "components": [{"spawn_robot": spawn, "name": "robot"}],
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "base.urdf").write_text(urdf(base, trial.tyre))
        (folder / "world.yaml").write_text(yaml.safe_dump(world))
        (folder / "floor.xml").write_text(
            f'<mujoco><worldbody><geom type="plane" size="0 0 1" '
            f'euler="0 {-math.degrees(trial.slope)} 0"/></worldbody></mujoco>'
        )
        poses = []
        with roqsim.load(folder / "world.yaml") as sim:
            for step in range(trial.steps + 1):
                now = [sim.state(f"robot/{link}").pose for link in _links(base)]
                poses.append([(*pose.position, *pose.orientation) for pose in now])
                forward, left, turn = trial.command_at(step)
                sim.drive("robot", forward, turn, lateral=left)
                sim.step()
    return _track(poses, trial.slope)


def _world(trial: Trial, folder: Path) -> str:
    """Each base has a lane. Every file is local, so Gazebo has nothing to fetch."""
    models = "".join(
        f"<include><uri>{folder / base}.urdf</uri><name>{base}</name>"
        f"<pose>0 {lane * _LANE} 0 0 {-trial.slope} 0</pose></include>"
        for lane, base in enumerate(trial.bases)
    )
    return f"""<sdf version="1.9"><world name="agreement">
      <physics name="unpaced" type="ignored">
        <max_step_size>{TIMESTEP}</max_step_size><real_time_factor>0</real_time_factor>
      </physics>
      <gravity>0 0 {-GRAVITY}</gravity>
      <plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
      <plugin filename="gz-sim-python-system-loader-system"
              name="gz::sim::systems::PythonSystemLoader">
        <module_name>gazebo_system</module_name>
      </plugin>
      <model name="floor"><static>true</static><pose>0 0 0 0 {-trial.slope} 0</pose>
        <link name="floor"><collision name="floor">
          <geometry><plane><normal>0 0 1</normal><size>500 500</size></plane></geometry>
        </collision></link>
      </model>{models}
    </world></sdf>"""


def _environment(home: Path) -> dict[str, str]:
    """It keeps Gazebo on loopback, and apart from any other that is running."""
    programs = Path(shutil.which("gz") or "gz").parent
    return {key: value for key, value in os.environ.items() if key != "GZ_RELAY"} | {
        "GZ_IP": "127.0.0.1",
        "GZ_PARTITION": f"roqsim_agreement_{os.getpid()}",
        "GZ_TRANSPORT_IMPLEMENTATION": "zeromq",  # The one that GZ_IP applies to.
        "GZ_SIM_SYSTEM_PLUGIN_PATH": str(Path(__file__).parent),
        # Its Python takes its modules from the first interpreter on the path.
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(home),  # It writes its logs there.
    }


def in_gazebo(trial: Trial) -> dict[str, Track]:
    """All the bases share one run, since Gazebo takes seconds to start."""
    plan = {
        "links": {base: _links(base) for base in trial.bases},
        # Its drives act on a command in the step after the one in which it arrives.
        "commands": [trial.command_at(step + 1) for step in range(trial.steps)],
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for base in trial.bases:
            (folder / f"{base}.urdf").write_text(urdf(base, trial.tyre))
        (folder / "plan.json").write_text(json.dumps(plan))
        (folder / "world.sdf").write_text(_world(trial, folder))
        run = subprocess.run(
            ["gz", "sim", "-s", "-r", "--iterations", str(trial.steps + 1), "world.sdf"],
            cwd=folder,
            env=_environment(folder),
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        if not (folder / "poses.json").exists():
            output = (run.stdout + run.stderr).strip()
            if missing := re.search(r"No module named '[\w.]+'", output):
                raise MissingBindingsError(missing.group())
            raise GazeboError(output[-2000:])
        poses = json.loads((folder / "poses.json").read_text())
    return {base: _track(poses[base], trial.slope) for base in trial.bases}
