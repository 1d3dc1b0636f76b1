"""The simulator and Nav2: `ros2 launch roqsim_ros_bridge nav2.launch.py world:=my_world.yaml`."""

import atexit
import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ament_index_python import get_package_prefix, get_package_share_path
from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
)
from launch.logging import get_logger
from launch_ros.actions import PushRosNamespace, SetParameter

PACKAGE = "roqsim_ros_bridge"
SWITCH = ["true", "false", "True", "False"]

# Name: default, choices, description. Those of sim.launch.py and nav2_bringup pass through.
ARGUMENTS = {
    "world": (f"{PACKAGE}:warehouse", None, "A world YAML, a Nav2 map, a model, or package:name"),
    "localization": ("amcl", ["amcl", "ground_truth"], "The source of the robot's pose in the map"),
    "params_file": ("", None, "Nav2 parameters of your own, merged over the generated ones"),
    "virtual_time": (
        "auto",
        ["auto", *SWITCH],
        "Run Nav2 on the simulation's clock. With auto, any pacing but realtime does",
    ),
    "lockstep": (
        "false",
        SWITCH,
        "Keep Nav2 on real time, and let the world wait for its commands",
    ),
    "rviz": ("false", SWITCH, "Open RViz for each robot"),
    "resource_dir": ("", None, "A folder of models and packages"),
    "args": ("", None, "Further flags of the simulator, such as '--set sim.wall_height=1'"),
}


def executable(name: str) -> str:
    return str(Path(get_package_prefix(PACKAGE), "lib", PACKAGE, name))


def generate_nav2_files(given: Mapping[str, str], folder: str) -> Any:
    """Runs roqsim_nav2 as a process, because launch may use another Python than the simulator."""
    flags = {
        "--world": given["world"],
        "--out": folder,
        "--localization": given["localization"],
        "--pacing": given.get("pacing", ""),
        "--params": given["params_file"],
        "--resource-dir": given["resource_dir"],
        "--namespace": given.get("ros_namespace", "").strip("/"),  # From PushRosNamespace.
    }
    command = [
        executable("roqsim_nav2"),
        *(f"{flag}={value}" for flag, value in flags.items() if value),
        *shlex.split(given["args"]),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr.strip())
    for line in done.stderr.splitlines():
        get_logger("roqsim_nav2").warning(line)
    return json.loads(done.stdout.splitlines()[-1])


def include(package: str, file: str, **arguments: object) -> GroupAction:
    """Include a launch file in its own scope, since the files use the same names for different things."""
    path = get_package_share_path(package) / "launch" / file
    pairs = [(name, str(value)) for name, value in arguments.items()]
    return GroupAction([IncludeLaunchDescription(str(path), launch_arguments=pairs)])


def simulator_flags(given: Mapping[str, str], folder: str) -> list[str]:
    ros_flags = ["--params-file", f"{folder}/simulator.yaml"]
    if given["lockstep"].lower() == "true":
        # Nav2 needs a clock to start, and sends no commands between goals.
        for parameter in ("lockstep:=true", "lockstep_start:=command", "lockstep_timeout:=1.0"):
            ros_flags += ["-p", parameter]
    return ["--ros-args", *ros_flags, "--", *shlex.split(given["args"])]


def on_real_time(given: Mapping[str, str], folder: str) -> list[Any]:
    flags = shlex.join(simulator_flags(given, folder))
    return [
        include(PACKAGE, "sim.launch.py", params_file="", args=flags),
        include(PACKAGE, "nav2_stack.launch.py", settings=folder),
    ]


def on_virtual_time(given: Mapping[str, str], folder: str, pacing: str) -> list[Any]:
    """`roqsim run` starts a second launch, since only its own descendants share its clock."""
    flags = [f"--pacing={pacing}"]
    flags += (
        f"--{n.replace('_', '-')}={given[n]}" for n in ("seed", "resource_dir") if given.get(n)
    )
    flags += ["--ros-args", "-r", f"__ns:=/{given.get('ros_namespace', '').strip('/')}"]
    for name in ("headless", "paused"):
        flags += ["-p", f"{name}:={given[name].lower()}"] if given.get(name) else []
    passed = {
        name: value
        for name, value in given.items()
        if isinstance(value, str) and value and name not in (*ARGUMENTS, "ros_namespace")
    }
    stack = ["ros2", "launch", PACKAGE, "nav2_stack.launch.py"]
    stack += (f"{name}:={value}" for name, value in (passed | {"settings": folder}).items())
    command = [executable("roqsim"), "run", given["world"], *flags, "--"]
    return [
        ExecuteProcess(
            cmd=[*command, *simulator_flags(given, folder), "--", *stack],
            output="screen",
            output_format="{line}",
            sigterm_timeout="15",  # `roqsim run` gives the stack 10 s to end.
            on_exit=lambda _, context: None if context.is_shutdown else Shutdown(),
        )
    ]


def rviz(namespace: str) -> GroupAction:
    view = get_package_share_path("nav2_bringup") / "rviz/nav2_namespaced_view.rviz"
    chosen = {"rviz_config": view} if namespace and view.is_file() else {}
    common = {"namespace": namespace, "use_namespace": bool(namespace), "use_sim_time": True}
    window = include("nav2_bringup", "rviz_launch.py", **common, **chosen)
    return GroupAction([PushRosNamespace("/"), SetParameter("use_sim_time", True), window])


def uses_virtual_time(given: Mapping[str, str], pacing: str) -> bool:
    """At any speed but real time, Nav2's wall-clock loops would steer at another rate."""
    choice, lockstep = given["virtual_time"].lower(), given["lockstep"].lower() == "true"
    if choice == "true" and lockstep:
        raise RuntimeError("choose one of virtual_time:=true and lockstep:=true")
    return choice == "true" or (choice == "auto" and not lockstep and pacing != "realtime")


def start(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    folder = tempfile.TemporaryDirectory(prefix="roqsim-nav2-")
    atexit.register(folder.cleanup)
    generated = generate_nav2_files(given, folder.name)
    if (domain := generated["domain_id"]) not in (None, int(os.environ.get("ROS_DOMAIN_ID") or 0)):
        raise RuntimeError(
            f"the world's `domain_id` would hide the simulator from Nav2; set ROS_DOMAIN_ID={domain}"
        )
    if uses_virtual_time(given, generated["pacing"] or "realtime"):
        actions = on_virtual_time(given, folder.name, generated["pacing"] or "asap")
    else:
        actions = on_real_time(given, folder.name)
    if given["rviz"].lower() == "true":
        actions += (rviz(robot["namespace"]) for robot in generated["robots"])
    return actions


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, choices=choices, description=text)
        for name, (default, choices, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
