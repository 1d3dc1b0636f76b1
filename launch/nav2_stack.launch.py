"""Nav2 alone, from the folder that roqsim_nav2 wrote: `nav2_stack.launch.py settings:=FOLDER`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from ament_index_python import get_package_share_path
from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch_ros.actions import PushRosNamespace, SetParameter


def robot_stack(folder: Path, stack: Mapping[str, Any], robot: Mapping[str, str]) -> GroupAction:
    arguments = {
        # Jazzy needs `use_namespace` and Kilted the zones; each ignores the other's.
        "namespace": robot["namespace"],
        "use_namespace": bool(robot["namespace"]),
        "use_sim_time": True,
        "map": folder / stack["map"],
        "params_file": folder / robot["params"],
        "use_localization": stack["localization"] == "amcl",
        "use_keepout_zones": False,
        "use_speed_zones": False,
    }
    bringup = get_package_share_path("nav2_bringup") / "launch/bringup_launch.py"
    pairs = [(name, str(value)) for name, value in arguments.items()]
    return GroupAction(
        [
            # nav2_bringup finds its parameters by `namespace`, so no other namespace may be pushed.
            PushRosNamespace("/"),
            SetParameter("use_sim_time", True),
            # A reliable listener that misses one transform holds back all later ones until it is resent.
            SetParameter("qos_overrides./tf.subscription.reliability", "best_effort"),
            # Heartbeats run on wall time, so on a busy machine they take a healthy stack down.
            SetParameter("bond_timeout", 0.0),
            SetParameter("bond_heartbeat_period", 0.0),
            IncludeLaunchDescription(str(bringup), launch_arguments=pairs),
        ]
    )


def start(context: LaunchContext) -> list[GroupAction]:
    folder = Path(context.launch_configurations["settings"]).absolute()
    if not (folder / "stack.yaml").is_file():
        raise RuntimeError(
            f"{folder} has no stack.yaml; write it with `roqsim_nav2 --out {folder}`"
        )
    stack = yaml.safe_load((folder / "stack.yaml").read_bytes())
    return [robot_stack(folder, stack, robot) for robot in stack["robots"]]


def generate_launch_description() -> LaunchDescription:
    settings = DeclareLaunchArgument("settings", description="The folder that roqsim_nav2 wrote")
    return LaunchDescription([settings, OpaqueFunction(function=start)])
