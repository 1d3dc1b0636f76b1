"""The simulator and Nav2: `ros2 launch roqsim_ros_bridge nav2.launch.py world:=my_world.yaml`."""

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
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnShutdown
from launch.logging import get_logger
from launch_ros.actions import PushRosNamespace, SetParameter

PACKAGE = "roqsim_ros_bridge"
SWITCH = ["true", "false", "True", "False"]

# Name: default, choices, description. Those of sim.launch.py and nav2_bringup pass through.
ARGUMENTS = {
    "world": (f"{PACKAGE}:warehouse", None, "A world YAML, a Nav2 map, a model, or package:name"),
    "localization": ("amcl", ["amcl", "ground_truth"], "The source of the robot's pose in the map"),
    "params_file": ("", None, "Nav2 parameters of your own, merged over the generated ones"),
    "lockstep": ("false", SWITCH, "Let time wait for Nav2's commands while it drives"),
    "rviz": ("false", SWITCH, "Open RViz for each robot"),
    "resource_dir": ("", None, "A folder of models and packages"),
    "args": ("", None, "Further flags of the simulator, such as '--set sim.wall_height=1'"),
}


def generate_nav2_files(given: Mapping[str, str], folder: str) -> Any:
    """Runs roqsim_nav2 as a process, because launch may use another Python than the simulator."""
    flags = {
        "--world": given["world"],
        "--out": folder,
        "--params": given["params_file"],
        "--resource-dir": given["resource_dir"],
        "--namespace": given.get("ros_namespace", "").strip("/"),  # From PushRosNamespace.
    }
    command = [
        str(Path(get_package_prefix(PACKAGE), "lib", PACKAGE, "roqsim_nav2")),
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


def simulator(given: Mapping[str, str]) -> GroupAction:
    # With /clock at the odometry's rate, every clock value has a transform, and nodes wake less often.
    parameters = ["clock_rate_hz:=50.0"]
    if given["localization"] == "ground_truth":
        parameters += ["publish_map:=true", "publish_map_to_odom:=true"]
    else:
        parameters += ["publish_initial_pose:=true"]
    if given["lockstep"].lower() == "true":
        # Nav2 needs a clock to start, and sends no commands between goals.
        parameters += ["lockstep:=true", "lockstep_start:=command", "lockstep_timeout:=1.0"]
    flags = shlex.join(["--ros-args", *(part for p in parameters for part in ("-p", p)), "--"])
    return include(PACKAGE, "sim.launch.py", params_file="", args=f"{flags} {given['args']}")


def nav2_stack(given: Mapping[str, str], robot: Mapping[str, str], map_file: str) -> GroupAction:
    # Jazzy needs `use_namespace` and Kilted the zones; each ignores the other's.
    namespace = robot["namespace"]
    common = {"namespace": namespace, "use_namespace": bool(namespace), "use_sim_time": True}
    actions = [
        # nav2_bringup finds its parameters by `namespace`, so no other namespace may be pushed.
        PushRosNamespace("/"),
        SetParameter("use_sim_time", True),
        # A reliable listener that misses one transform holds back all later ones until it is resent.
        SetParameter("qos_overrides./tf.subscription.reliability", "best_effort"),
        # Heartbeats run on wall time, so on a busy machine they take a healthy stack down.
        SetParameter("bond_timeout", 0.0),
        SetParameter("bond_heartbeat_period", 0.0),
        include(
            "nav2_bringup",
            "bringup_launch.py",
            **common,
            map=map_file,
            params_file=robot["params"],
            use_localization=given["localization"] == "amcl",
            use_keepout_zones=False,
            use_speed_zones=False,
        ),
    ]
    if given["rviz"].lower() == "true":
        view = get_package_share_path("nav2_bringup") / "rviz/nav2_namespaced_view.rviz"
        chosen = {"rviz_config": view} if namespace and view.is_file() else {}
        actions.append(include("nav2_bringup", "rviz_launch.py", **common, **chosen))
    return GroupAction(actions)


def start(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    folder = tempfile.TemporaryDirectory(prefix="roqsim-nav2-")
    generated = generate_nav2_files(given, folder.name)
    if (domain := generated["domain_id"]) not in (None, int(os.environ.get("ROS_DOMAIN_ID") or 0)):
        raise RuntimeError(
            f"the world's `domain_id` would hide the simulator from Nav2; set ROS_DOMAIN_ID={domain}"
        )
    cleanup = OnShutdown(on_shutdown=lambda *_: folder.cleanup())
    stacks = [nav2_stack(given, robot, generated["map"]) for robot in generated["robots"]]
    return [RegisterEventHandler(cleanup), simulator(given), *stacks]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, choices=choices, description=text)
        for name, (default, choices, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
