"""Start the simulator: `ros2 launch roqsim_ros_bridge sim.launch.py world:=my_world.yaml`."""

import shlex

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

# An argument that is left empty keeps the world's value, or the node's default.
ARGUMENTS = {
    "world": "A YAML or SDF world, an MJCF scene, a model, or package:name",
    "pacing": "realtime, asap, or a factor",
    "seed": "Seed of all noise",
    "headless": "Open no window: true or false",
    "paused": "Start paused: true or false",
    "resource_dir": "A folder of models and packages, which services may read too",
    "params_file": "A YAML file of ROS parameters, like config/bridge.yaml",
    "args": "Further flags, such as '--set components.robot.lidar.rays=720'",
}


def bridge(context: LaunchContext) -> list[Node]:
    given = {name: value for name in ARGUMENTS if (value := context.launch_configurations[name])}
    flags = [
        f"--{name.replace('_', '-')}={given[name]}"
        for name in ("world", "pacing", "seed", "resource_dir")
        if name in given
    ]
    # Node's `parameters` would come last and win, and a file that is missing would only cause a warning.
    ros_flags = ["--params-file", given["params_file"]] if "params_file" in given else []
    for name in ("headless", "paused"):
        if name in given:
            ros_flags += ["-p", f"{name}:={given[name].lower()}"]
    return [
        Node(
            package="roqsim_ros_bridge",
            executable="roqsim_bridge",
            arguments=flags + shlex.split(given.get("args", "")),
            ros_arguments=ros_flags,
            output="screen",
            # A second shutdown is an error in launch_ros, once it has loaded a component.
            on_exit=lambda _, context: None if context.is_shutdown else Shutdown(),
        )
    ]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=bridge)])
