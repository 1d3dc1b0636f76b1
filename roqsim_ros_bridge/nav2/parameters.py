"""The Nav2 parameters that follow from a robot's frames, topics, size and limits."""

import itertools
from collections.abc import Sequence
from typing import Any

from roqsim.world.parsing.nodes import Table
from roqsim_ros_bridge.nav2 import cars
from roqsim_ros_bridge.nav2.controllers import controller
from roqsim_ros_bridge.nav2.costmaps import costmap, lidar_sources, shape_of
from roqsim_ros_bridge.nav2.layers import Entry, block, names_in, parameters_for
from roqsim_ros_bridge.nav2.robots import Limits, Motion, Robot

# Nav2's stock tuning holds up to these, so a faster robot is driven no faster.
_TUNED_SPEED = Motion(0.5, 0.5, 1.9)
_TUNED_ACCELERATION = Motion(2.5, 2.5, 3.2)


def parameters_of(robot: Robot, stock: Sequence[Entry], own: Sequence[Entry]) -> dict[str, Any]:
    """The content of the parameter file that goes between `stock` and the user's `own`.

    It has keys only for the layers, sources and controllers that those list. Raises InputError.
    """

    def read(node: str, *layers: Sequence[Entry]) -> Table:
        return parameters_for(node, itertools.chain(*layers), robot.namespace)

    tuned = _TUNED_SPEED, _TUNED_SPEED, _TUNED_ACCELERATION, _TUNED_ACCELERATION
    limits = Limits(*(Motion(*map(min, *pair)) for pair in zip(robot.limits, tuned, strict=True)))
    speed, reverse, acceleration, deceleration = limits
    holonomic = speed.sideways > 0
    base = {"robot_base_frame": robot.base_frame}
    frames = {"base_frame_id": robot.footprint_frame, "odom_frame_id": robot.odom_frame}
    x, y, _ = robot.footprint_pose.position
    approach = {
        "base_frame": robot.base_frame,
        "fixed_frame": robot.odom_frame,
        "odom_topic": robot.odom,
    }
    shapes, costmaps = {}, {}
    for name in ("local_costmap", "global_costmap"):
        node = f"/{name}/{name}"
        shapes[name] = shape_of(robot, read(node, own))
        costmaps[name] = costmap(robot, shapes[name], read(node, stock), read(node, stock, own))
    costmaps["local_costmap"]["global_frame"] = robot.odom_frame
    server = read("/controller_server", stock, own)
    polygon = shapes["local_costmap"].is_polygon
    controllers = {
        name: controller(block(server, name), limits, robot.turning_radius, polygon=polygon)
        for name in names_in(server, "controller_plugins") or ["FollowPath"]
    }
    nodes: dict[str, dict[str, Any]] = {
        "amcl": {
            **frames,
            "scan_topic": robot.lidars[0].topic,
            "initial_pose": {"x": x, "y": y, "z": 0.0, "yaw": robot.footprint_pose.yaw},
            "robot_model_type": f"nav2_amcl::{'Omni' if holonomic else 'Differential'}MotionModel",
        },
        "bt_navigator": {**base, "odom_topic": robot.odom},
        "controller_server": {
            "odom_topic": robot.odom,
            "min_y_velocity_threshold": 0.001 if holonomic else 0.5,
            **{name: keys for name, keys in controllers.items() if keys},
        },
        "smoother_server": base,
        "route_server": {"base_frame": robot.base_frame},
        "behavior_server": {**base, "local_frame": robot.odom_frame},
        "velocity_smoother": {
            "odom_topic": robot.odom,
            "max_velocity": speed,
            "min_velocity": [0.0 - limit for limit in reverse],
            "max_accel": acceleration,
            "max_decel": [0.0 - limit for limit in deceleration],
        },
        "collision_monitor": {
            **frames,
            "cmd_vel_out_topic": robot.cmd_vel,
            **_monitor(robot, read("/collision_monitor", stock)),
        },
        "docking_server": approach,
        "following_server": approach,
    }
    if robot.turning_radius:
        # Limiting speed and turning apart would change the arc.
        nodes["velocity_smoother"]["scale_velocities"] = True
        planning = read("/planner_server", stock, own), read("/planner_server", own)
        if planners := cars.planners(robot, *planning):
            nodes["planner_server"] = planners
    return {name: {"ros__parameters": keys} for name, keys in nodes.items()} | {
        name: {name: {"ros__parameters": keys}} for name, keys in costmaps.items()
    }


def _monitor(robot: Robot, stock: Table) -> dict[str, Any]:
    """The collision monitor's sources, and its zones that follow the robot's footprint."""
    keys: dict[str, Any] = {
        name: {"footprint_topic": "local_costmap/published_footprint"}
        for name in names_in(stock, "polygons")
        if "footprint_topic" in block(stock, name)
    }
    names, sources = lidar_sources(robot, stock, "type", "scan")
    if sources:
        keys["observation_sources"] = names
    return keys | {name: source for name, (source, _) in sources.items()}
