"""`python -m benchmarks [NAME ...]`. Each runs in a process of its own, so that memory is its own."""

import argparse
import importlib
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.measure import Figure

NAMES = [
    "core.turtlebot",
    "core.fleets",
    "core.spawning",
    "core.churn",
    "core.start",
    "controllers.base",
    "legs.spot",
    "sensors.camera",
    "sensors.cameras",
    "sensors.lidar_3d",
    "recordings.overhead",
    "recordings.spawns",
    "recordings.hour",
    "recordings.frames",
    "scenarios.adapter",
    "scenarios.campaign",
    "scenarios.report",
    "maps.large",
    "forest.cylinders",
    "buildings.offices",
    "buildings.scan",
    "lockstep.trivial",
    "virtual_time.trivial",
    "virtual_time.nav2",
    "stream.boxes",
    "stream.overhead",
    "viewer.overhead",
    "node.topics",
    "node.camera",
    "gazebo.driving",
    "agreement.motion",
]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", help=f"parts of names among: {', '.join(NAMES)}")
    parser.add_argument("--here", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.here:
        module, function = arguments.here.split(".")
        figures: list[Figure] = []
        for figure in getattr(importlib.import_module(f"benchmarks.{module}"), function)():
            print(figure, flush=True)
            figures.append(figure)
        return 0 if all(figure.met for figure in figures) else 5
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{processor.group(1) if processor else platform.machine()}, {os.cpu_count()} cores")
    environment = os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "97"}
    chosen = [name for name in NAMES if any(part in name for part in arguments.names or [""])]
    command = [sys.executable, "-m", "benchmarks", "--here"]
    return max((subprocess.call([*command, name], env=environment) for name in chosen), default=2)


sys.exit(main())
