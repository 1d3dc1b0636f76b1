"""Run `create`, with the arguments of ros_gz_sim's launch file of this name."""

from launch import LaunchDescription
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

# The flag of each argument.
TEXTS = {"file": "file", "model_string": "string", "topic": "topic", "entity_name": "name"}
NUMBERS = {"x": "x", "y": "y", "z": "z", "roll": "R", "pitch": "P", "yaw": "Y"}


def generate_launch_description() -> LaunchDescription:
    flags = [
        [f"-{flag}=", LaunchConfiguration(name, default="" if name in TEXTS else "0")]
        for name, flag in (TEXTS | NUMBERS | {"allow_renaming": "allow_renaming"}).items()
    ]
    node = Node(package="roqsim_ros_bridge", executable="create", arguments=flags, output="screen")
    return LaunchDescription([node])
