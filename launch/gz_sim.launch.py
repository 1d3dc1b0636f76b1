"""Start the simulator with the arguments of ros_gz_sim's launch file of this name."""

import os
import shlex

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    LogInfo,
    OpaqueFunction,
    Shutdown,
    TimerAction,
)
from launch_ros.actions import Node

ARGUMENTS = {
    "gz_args": "The arguments of `gz sim`: a world, -r to play, -s for no window, -g for the window",
    "ign_args": "The older name of gz_args",
    "roqsim_args": "Further flags of roqsim_bridge, such as '--headless --pacing 2'",
    "on_exit_shutdown": "End the launch when the simulator ends: true or false",
    **dict.fromkeys(("gz_version", "ign_version", "debugger", "debug_env"), "No effect"),
}


def words(text: str) -> list[str]:
    return [os.path.expanduser(word) for word in shlex.split(os.path.expandvars(text))]


def include(context: LaunchContext) -> list[TimerAction]:
    """A project may include this file twice, for the server and for the window, in either order.

    Here they are one process, so it starts only once the whole launch file has been read.
    """
    given, environment = dict(context.launch_configurations), dict(context.environment)
    arguments = words(given["gz_args"] or given["ign_args"])
    shuts_down = given["on_exit_shutdown"].lower() in ("true", "1")
    shared = context.get_locals_as_dict().get("roqsim_gz_sim", {})
    context.extend_globals({"roqsim_gz_sim": shared})

    def server(context: LaunchContext) -> list[Node]:
        context.launch_configurations.update(given)  # The namespace and remappings are among them.
        shared["started"] = True
        ends = shuts_down or shared.get("window_shuts_down")
        window = ["-g"] if "window_shuts_down" in shared and "-s" in arguments else []
        node = Node(
            package="roqsim_ros_bridge",
            executable="gz_sim",
            arguments=[*arguments, *window, *words(given["roqsim_args"])],
            env=environment,
            output="screen",
            # A second shutdown is an error in launch_ros, once it has loaded a component.
            on_exit=lambda _, context: Shutdown() if ends and not context.is_shutdown else None,
        )
        return [node]

    def window(context: LaunchContext) -> list[LogInfo]:
        if early and shared.get("has_server"):
            return []
        return [LogInfo(msg="-g opens a window only for a simulator that starts at the same time")]

    early = not shared.get("started")
    if "-g" in arguments and "-s" not in arguments:
        shared["window_shuts_down"], start = shuts_down, window
    else:
        shared["has_server"], start = True, server
    return [TimerAction(period=0.0, actions=[GroupAction([OpaqueFunction(function=start)])])]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=include)])
