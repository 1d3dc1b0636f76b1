"""The Nav2 parameters that follow from a robot's frames, topics, size and limits."""

from typing import Any

from roqsim_ros_bridge.nav2.robots import Motion, Robot

# Nav2's stock tuning holds up to these, so a faster robot is driven no faster.
_TUNED_SPEED = Motion(0.5, 0.5, 1.9)
_TUNED_ACCELERATION = Motion(2.5, 2.5, 3.2)
_TUNED_REVERSE = 0.35
# Metres: the margin that is kept clear around the robot, and the inflated zone beyond it.
_CLEARANCE = 0.06
_INFLATION = 0.48
_VOXELS = 16
# Metres: the stock distances up to which a scan clears cells, and marks them.
_CLEARING = 3.0
_MARKING = 2.5


def parameters_of(robot: Robot) -> dict[str, Any]:
    """Returns the content of a parameter file, with the stock names of nodes and plugins."""
    tuned = _TUNED_SPEED, _TUNED_SPEED, _TUNED_ACCELERATION, _TUNED_ACCELERATION
    speed, reverse, acceleration, deceleration = (
        Motion(*map(min, own, stock)) for own, stock in zip(robot.limits, tuned, strict=True)
    )
    holonomic = speed.sideways > 0
    radius = round(robot.radius + _CLEARANCE, 3)
    base = {"robot_base_frame": robot.base_frame}
    frames = {"base_frame_id": robot.footprint_frame, "odom_frame_id": robot.odom_frame}
    x, y, _ = robot.pose.position
    # Heights count from the base, and a lidar may be lower than that.
    floor = min(round(robot.floor, 3), 0.0)
    source = {
        # Kilted resolves a relative topic in the robot's namespace, and Jazzy in the costmap's.
        "topic": robot.scan,
        "min_obstacle_height": floor,
        "raytrace_max_range": min(_CLEARING, robot.scan_range),
        # Nav2 takes a beam that hits nothing for a hit at the end of its range.
        "obstacle_max_range": min(_MARKING, 0.9 * robot.scan_range),
    }
    scan = {"scan": source, "min_obstacle_height": floor}
    approach = {
        "base_frame": robot.base_frame,
        "fixed_frame": robot.odom_frame,
        "odom_topic": robot.odom,
    }
    costmap = {
        **base,
        "robot_radius": radius,
        "inflation_layer": {"inflation_radius": round(radius + _INFLATION, 3)},
    }
    nodes = {
        "amcl": {
            **frames,
            "scan_topic": robot.scan,
            "initial_pose": {"x": x, "y": y, "z": 0.0, "yaw": robot.pose.yaw},
            "robot_model_type": f"nav2_amcl::{'Omni' if holonomic else 'Differential'}MotionModel",
        },
        "bt_navigator": {**base, "odom_topic": robot.odom},
        "controller_server": {
            "odom_topic": robot.odom,
            "min_y_velocity_threshold": 0.001 if holonomic else 0.5,
            "FollowPath": _controller(speed, reverse),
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
            "FootprintApproach": {"footprint_topic": "local_costmap/published_footprint"},
            "scan": {"topic": robot.scan},
        },
        "docking_server": approach,
        "following_server": approach,
    }
    costmaps = {
        "global_costmap": {**costmap, "obstacle_layer": scan},
        "local_costmap": {
            **costmap,
            "global_frame": robot.odom_frame,
            "voxel_layer": {
                **scan,
                "origin_z": floor,
                "z_resolution": max(0.05, 1.25 * robot.height / _VOXELS),
            },
        },
    }
    return {name: {"ros__parameters": keys} for name, keys in nodes.items()} | {
        name: {name: {"ros__parameters": keys}} for name, keys in costmaps.items()
    }


def _controller(speed: Motion, reverse: Motion) -> dict[str, Any]:
    """MPPI's parameters. It keeps its stock accelerations; the velocity smoother has the robot's."""
    model = "Omni" if speed.sideways else "DiffDrive"
    return {
        "motion_model": model,
        # From Lyrical on, `motion_model` names a block with a plugin. Earlier releases ignore it.
        model: {"plugin": f"mppi::{model}MotionModel"},
        "vx_max": speed.forward,
        "vx_min": 0.0 - min(reverse.forward, _TUNED_REVERSE),
        "vy_max": speed.sideways or _TUNED_SPEED.sideways,
        "wz_max": speed.turning,
    }
