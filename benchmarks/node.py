"""The ROS node in a process of its own, with this one as its subscriber."""

import signal
import struct
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, LaserScan
from tf2_msgs.msg import TFMessage

from benchmarks.measure import Figure, memory, ratio, reference

NAVIGATION = {"/clock": Clock, "/odom": Odometry, "/tf": TFMessage, "/scan": LaserScan}


class Watched:
    """A running bridge with reliable subscribers on `topics`."""

    def __init__(self, process: subprocess.Popen[bytes], topics: Mapping[str, Any]) -> None:
        self.process = process
        self.time = 0.0
        self.received: Counter[str] = Counter()
        self.node = rclpy.create_node("benchmark")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.listen(topics)

    def listen(self, topics: Mapping[str, Any]) -> None:
        """Returns once each has delivered."""
        for topic, kind in topics.items():
            depth = 1 if topic == "/clock" else 10
            self.node.create_subscription(kind, topic, self._counter(topic), depth, raw=True)
        while len(self.received) < len(topics):
            self._spin()

    def _counter(self, topic: str) -> Any:
        def count(data: bytes) -> None:
            self.received[topic] += 1
            if topic == "/clock":
                seconds, nanoseconds = struct.unpack_from("<iI", data, 4)
                self.time = seconds + nanoseconds / 1e9

        return count

    def _spin(self) -> None:
        if self.process.poll() is not None:
            raise RuntimeError("the bridge ended")
        self._executor.spin_once(1.0)

    def watch(self, seconds: float) -> tuple[float, float]:
        """CPU seconds of all of its threads, and wall seconds, for each simulated second."""
        for _ in range(20):  # Past what queued up meanwhile.
            self._spin()
        start, cpu, wall = self.time, self._cpu(), time.perf_counter()
        while self.time < start + seconds:
            self._spin()
        simulated = self.time - start
        return (self._cpu() - cpu) / simulated, (time.perf_counter() - wall) / simulated

    def _cpu(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Keeps it off the processor while something else is timed."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


@contextmanager
def bridge(world: str, topics: Mapping[str, Any], *flags: str) -> Iterator[Watched]:
    command = [
        sys.executable,
        "-m",
        "roqsim_ros_bridge.run_bridge",
        "--world",
        f"roqsim_ros_bridge:{world}",
    ]
    command += ["--set", "components.robot.diff_drive.test_cmd=[0.2, 0.3]", *flags]
    rclpy.init()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield Watched(process, topics)
        finally:
            process.terminate()
            rclpy.shutdown()


def topics() -> Iterator[Figure]:
    bare = reference()
    with bridge("turtlebot_ros2", NAVIGATION, "--pacing", "asap") as node:

        def yardstick() -> float:
            with node.frozen():
                return bare()

        cost = ratio(lambda: node.watch(150)[0], yardstick)
        yield Figure("ROS node with /clock, /odom, /tf and /scan subscribed", cost, "x bare", 2.5)
        yield Figure("  peak memory", memory(node.process.pid), "MiB", 200)
    with bridge("turtlebot_ros2", NAVIGATION) as node:
        yield Figure("  the same at real-time pacing", 100 * node.watch(10)[0], "% core")


def camera() -> Iterator[Figure]:
    images = {"/rgbd_camera/image_raw": Image, "/rgbd_camera/depth/image_raw": Image}
    keys = "components.robot.oakd_camera={width: 640, height: 480, rate_hz: 30}"
    with bridge("warehouse", NAVIGATION | images, "--set", keys) as node:
        node.received.clear()
        _, wall = node.watch(20)
        what = "640x480 RGB-D at 30 Hz in the warehouse, at real-time pacing"
        yield Figure(what, 1 / wall, "x real", at_least=0.99)
        yield Figure("  images delivered", node.received["/rgbd_camera/image_raw"] / 20, "Hz")
