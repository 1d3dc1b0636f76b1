"""`roqsim doctor`: what this machine has of ROS and GL, and how to get what it lacks."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from roqsim.inputs.packages import sourced_prefixes
from roqsim.run.command_line import Parser
from roqsim_ros_bridge.wheel_support.install import apt_command, locate
from roqsim_ros_bridge.wheel_support.layouts import CONTROL_PACKAGES, PACKAGES

_TIMEOUT = 60.0
_FAILED_VERDICT = 5

_SIMULATE = """
import mujoco, roqsim
with roqsim.load("roqsim_ros_bridge:turtlebot_ros2") as sim:
    sim.run(0.1)
print(f"roqsim {roqsim.__version__} on MuJoCo {mujoco.__version__}")
"""
_RENDER = """
from roqsim.render import gl
context = gl.open_context()
print(f"{context.backend} on {context.renderer}" if context else "")
"""
_RUNNER = """
try:
    from scenario_execution_roqsim.runner_version import require_runner
except Exception as error:
    raise SystemExit(str(error))
print(require_runner())
"""
_SCHEDULER = """
from roqsim_ros_bridge.virtual_time import library
library.load()
print("its library loads")
"""
_ECHO = """
import os, time, rclpy
from std_msgs.msg import Empty
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"  # It talks only to itself.
rclpy.init()
node, received = rclpy.create_node("roqsim_doctor"), []
topic = f"roqsim_doctor_{os.getpid()}"
node.create_subscription(Empty, topic, received.append, 1)
publisher, end = node.create_publisher(Empty, topic, 1), time.monotonic() + 10
while not received and time.monotonic() < end:
    publisher.publish(Empty())
    rclpy.spin_once(node, timeout_sec=0.1)
assert received, "a published message did not come back"
print(f"{rclpy.get_rmw_implementation_identifier()}, domain {node.context.get_domain_id()}")
"""
_TYPE_SUPPORT = """
from rclpy.type_support import check_for_type_support
from {0} import msg
check_for_type_support(next(value for value in vars(msg).values() if isinstance(value, type)))
print("its type support loads")
"""


class Finding(NamedTuple):
    """With the status `limited`, only the feature that `detail` names is unavailable."""

    subject: str
    status: Literal["ok", "limited", "broken"]
    detail: str
    fix: str = ""


def build_parser() -> Parser:
    return Parser("roqsim doctor", "Check this machine's ROS and OpenGL, and say how to fix them.")


def main(argv: Sequence[str]) -> int:
    build_parser().parse_args(argv)
    broken = False
    for check in (_simulator, _graphics, _ros):
        for subject, status, detail, fix in check():
            print(f"{status:<9}{subject:<25}{detail}", flush=True)
            if fix:
                print(f"{'':<9}fix: {fix}")
            broken |= status == "broken"
    return _FAILED_VERDICT if broken else 0


def _probe(code: str) -> tuple[bool, str]:
    """Whether `code` ran, and its last line. It runs in a child, which a bad driver may crash."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", code], capture_output=True, text=True, timeout=_TIMEOUT
        )
    except subprocess.TimeoutExpired:
        return False, f"no answer in {_TIMEOUT:g} s"
    if done.returncode < 0:
        return False, f"it crashed with signal {-done.returncode}"
    lines = (done.stderr if done.returncode else done.stdout).strip().splitlines()
    return not done.returncode, lines[-1] if lines else ""


def _check(subject: str, code: str, fix: str) -> Finding:
    worked, line = _probe(code)
    return Finding(subject, "ok", line) if worked else Finding(subject, "broken", line, fix)


def _simulator() -> Iterator[Finding]:
    yield _check("simulator", _SIMULATE, "unset MUJOCO_GL, or run `pip install .` in the checkout")
    yield _check("scenario-execution", _RUNNER, "")
    yield _check("virtual time", _SCHEDULER, "run `pip install .` in the checkout")


def _graphics() -> Iterator[Finding]:
    asked = "MUJOCO_GL" in os.environ
    fix = "unset MUJOCO_GL" if asked else "sudo apt install libosmesa6, or your GPU's EGL driver"
    found = _check("OpenGL", _RENDER, fix)
    yield (
        found
        if found.detail
        else Finding("OpenGL", "limited", "none, so cameras use the ray caster", fix)
    )
    if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        yield Finding("display", "ok", "the viewer opens a window")
    else:
        yield Finding("display", "ok", "none: the viewer runs in a browser")


def _ros() -> Iterator[Finding]:
    rclpy = locate("rclpy")
    if rclpy is None:
        fix = 'source a ROS 2 installation, or `pip install ".[ros]"` in the checkout'
        yield Finding("ROS 2", "broken", "rclpy cannot be imported", fix)
        return
    wheels = rclpy.resolve().is_relative_to(Path(sys.prefix).resolve())
    yield Finding("ROS 2", "ok", "wheels" if wheels else f"the installation at {rclpy.parent}")
    yield _check("DDS", _ECHO, "check RMW_IMPLEMENTATION, ROS_DOMAIN_ID and the DDS profile")
    for package in PACKAGES:
        fix = "roqsim ros setup" if wheels else apt_command([package])
        if locate(package):
            yield _check(
                package, _TYPE_SUPPORT.format(package), f"{fix} --force" if wheels else fix
            )
        elif package in CONTROL_PACKAGES:
            yield Finding(
                package, "limited", "not installed: only ros2_control and MoveIt need it", fix
            )
        else:
            yield Finding(package, "broken", "not installed", fix)
    yield _launch()


def _launch() -> Finding:
    if locate("launch_ros") is None:
        fix = "source a ROS 2 installation, or start the node with `roqsim sim WORLD --ros`"
        return Finding("ros2 launch", "limited", "not installed", fix)
    index = "share/ament_index/resource_index/packages/roqsim_ros_bridge"
    for prefix in sourced_prefixes():
        if (prefix / index).exists():
            return Finding("ros2 launch", "ok", f"finds the package in {prefix}")
    fix = "build it with colcon and source install/setup.bash"
    return Finding("ros2 launch", "limited", "the package is not in the ament index", fix)
