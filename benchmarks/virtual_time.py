"""`roqsim run`, with a trivial controller and with the real Nav2. The figures are from its summary."""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import Figure
from roqsim.inputs.packages import installed_package

BIN = Path(sys.executable).parent
CONTROLLER = """
import contextlib, rclpy
from geometry_msgs.msg import Twist
rclpy.init()
node = rclpy.create_node("controller")
commands, command = node.create_publisher(Twist, "cmd_vel", 1), Twist()
command.linear.x, command.angular.z = 0.2, 0.3
node.create_timer(0.05, lambda: commands.publish(command))
with contextlib.suppress(KeyboardInterrupt):
    rclpy.spin(node)
"""


class Cost(NamedTuple):
    """Milliseconds for each simulated second, after the first."""

    stack: float
    simulator: float
    wall: float


def _run(*arguments: str) -> Cost:
    done = subprocess.run([BIN / "roqsim", "run", *arguments], capture_output=True, text=True)
    found = re.search(r"then (\S+) ms .*simulator: (\S+) ms.* at (\S+)x", done.stdout)
    if done.returncode or not found or "\nrepeatable" not in done.stdout:
        raise RuntimeError(done.stdout[-2000:] + done.stderr[-2000:])
    return Cost(float(found[1]), float(found[2]), 1000 / float(found[3]))


def trivial() -> Iterator[Figure]:
    arguments = "roqsim_ros_bridge:turtlebot_ros2", "--seconds=200", "--", sys.executable, "-c"
    wall = statistics.median(_run(*arguments, CONTROLLER).wall for _ in range(5))
    yield Figure(
        "Virtual time with a 20 Hz wall-timer controller", 1000 / wall, "x real", at_least=40
    )


def nav2() -> Iterator[Figure]:
    if not (shutil.which("ros2") and installed_package("nav2_bringup")):
        print("Nav2 is not installed, so it is not measured")
        return
    world = "roqsim_ros_bridge:warehouse"
    with tempfile.TemporaryDirectory() as folder:
        generate = [str(BIN / "roqsim_nav2"), "--world", world, "--out", folder]
        subprocess.run(generate, check=True, capture_output=True)
        flags = "--ros-args", "--params-file", f"{folder}/simulator.yaml"
        trial = sys.executable, "-m", "benchmarks.nav2_trial", "8", "6", f"settings:={folder}"
        costs = [_run(world, *flags, "--", *trial) for _ in range(5)]
    share = statistics.median(100 * cost.simulator / cost.stack for cost in costs)
    idle = statistics.median(100 * (c.wall / (c.stack + c.simulator) - 1) for c in costs)
    yield Figure("Nav2 with MPPI on virtual time", 1000 / min(c.wall for c in costs), "x real")
    yield Figure("  Nav2's CPU for a simulated second", min(c.stack for c in costs), "ms")
    yield Figure("  the simulator's CPU, of Nav2's", share, "%", at_most=20)
    yield Figure("  wall time beyond the sum of the two", idle, "%", at_most=10)
