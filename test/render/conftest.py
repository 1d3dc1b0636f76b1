"""Running `roqsim render`, and a recording to draw."""

import json
import math

import pytest

import roqsim
from roqsim import Twist

from support.pictures import HEIGHT, ROOF, WIDTH, pictures, write_world


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def glide(tmp_path_factory):
    """Under a roof, the puck rests for 1 s. Then for 2 s it moves along x at 1 m/s and turns 45°/s."""
    folder = tmp_path_factory.mktemp("glide")
    with roqsim.load(write_world(folder, ROOF), record=folder / "run.npz", capture_fps=5) as sim:
        sim.run(0.998)
        sim.set_state("puck", twist=Twist((1, 0, 0), (0, 0, math.pi / 4)))
        sim.run(2.002)
    return folder / "run.npz"


@pytest.fixture
def render(run):
    """The JSON line, with the file's frames as `pictures`. A string is split; a list is not."""

    def render(*flags):
        words = [w for f in flags for w in (f if isinstance(f, list) else str(f).split())]
        code, out, error = run("render", "--size", f"{WIDTH}x{HEIGHT}", "--quality", "fast", *words)
        assert code == 0, error
        report = json.loads(out)
        return report | {"pictures": pictures(report["out"]) if report["out"] else []}

    return render
