"""Put a served simulation on ROS: `ros2 launch roqsim_ros_bridge tcp_bridge.launch.py`."""

import shlex

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

# An argument that is left empty keeps the value in `params_file`, or the node's default.
FLAGS = {
    "connect": "The server, as HOST:PORT",
    "robot": "The object to follow; by default the first robot",
    "resource_dir": "A folder with the mesh files that the server names",
}
OTHERS = {
    "params_file": "A YAML file of ROS parameters",
    "args": "Further flags, such as '--wire version=10022'",
}


def tcp_bridge(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    flags = [f"--{name.replace('_', '-')}={given[name]}" for name in FLAGS if given[name]]
    node = Node(
        package="roqsim_ros_bridge",
        executable="roqsim_tcp_bridge",
        arguments=flags + shlex.split(given["args"]),
        # As Node's `parameters`, a file that is missing would only cause a warning.
        ros_arguments=["--params-file", given["params_file"]] if given["params_file"] else [],
        output="screen",
        on_exit=lambda _, context: None if context.is_shutdown else Shutdown(),
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in (FLAGS | OTHERS).items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=tcp_bridge)])
