"""Which back end a fresh process picks, with libraries really made unusable."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys, roqsim
from roqsim.run.program import run_program

def look(_):
    with roqsim.load("turtlebot4") as sim:
        print([round(float(sim.read("depth").pixels[119, 160]), 2) for _ in range(3)])
    return 0

sys.exit(run_program(look, []))
"""


def look(tmp_path, broken=(), **variables):
    for library in broken:
        (tmp_path / library).write_text("not a library")
    env = {k: v for k, v in os.environ.items() if k not in ("MUJOCO_GL", "PYOPENGL_PLATFORM")}
    env["LD_LIBRARY_PATH"] = os.pathsep.join([str(tmp_path), env.get("LD_LIBRARY_PATH", "")])
    command = [sys.executable, "-c", PROGRAM]
    return subprocess.run(command, env=env | variables, capture_output=True, text=True)


@pytest.mark.gl
@pytest.mark.parametrize(("broken", "backend"), [((), "egl"), (["libEGL.so.1"], "osmesa")])
def test_egl_comes_first_and_osmesa_second(tmp_path, broken, backend):
    import ctypes.util

    if not os.environ.get("CI") and not all(map(ctypes.util.find_library, ("EGL", "OSMesa"))):
        pytest.skip("needs both EGL and OSMesa")
    run = look(tmp_path, broken)
    assert run.stdout == "[5.06, 5.06, 5.06]\n"
    assert f"render through {backend}" in run.stderr


def test_with_no_gl_it_ray_casts_and_says_so_once(tmp_path):
    run = look(tmp_path, ["libEGL.so.1", "libOSMesa.so.8", "libOSMesa.so.6", "libGL.so.1"])
    assert run.stdout == "[5.06, 5.06, 5.06]\n"
    assert run.stderr.count("ray-cast") == 1


@pytest.mark.parametrize("backend", ["egl", "osmesa", "misspelt"])
def test_a_back_end_that_was_asked_for_must_work(tmp_path, backend):
    broken = ["libOSMesa.so", "libOSMesa.so.8", "libOSMesa.so.6"]
    run = look(tmp_path, broken, MUJOCO_GL=backend, MUJOCO_EGL_DEVICE_ID="99")
    assert run.returncode == 3
    assert f"MUJOCO_GL={backend} does not work" in run.stderr
    assert "Traceback" not in run.stderr
