"""Run `parameter_bridge`, with the arguments of ros_gz_bridge's launch file of this name."""

from launch import LaunchDescription
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node


def generate_launch_description() -> LaunchDescription:
    node = Node(
        package="roqsim_ros_bridge",
        executable="parameter_bridge",
        name=LaunchConfiguration("bridge_name", default="ros_gz_bridge"),
        namespace=LaunchConfiguration("namespace", default=""),
        parameters=[{"config_file": LaunchConfiguration("config_file")}],
        output="screen",
    )
    return LaunchDescription([node])
