"""What `roqsim_nav2` prepares for the launch file. It needs neither Nav2 nor ROS."""

import json
import math
from pathlib import Path

import pytest
import yaml
from pytest import approx

from roqsim_ros_bridge.nav2.command import main

from support.maps import FREE, OCCUPIED, Map
from support.paths import DATA
from support.worlds import robot, world

ROVER = DATA / "urdf/rover.urdf"
STOCK = """
amcl: {ros__parameters: {max_beams: 60, pf_err: 1.0e-10, set_initial_pose: false}}
local_costmap: {local_costmap: {ros__parameters: {voxel_layer: {scan: {topic: /scan, marking: true}}}}}
"""


@pytest.fixture
def prepare(write, tmp_path, capsys):
    """The map, and by namespace each node's parameters. Or the message of a refusal."""

    def prepare(text, *flags):
        target = write("world.yaml", text) if "\n" in text else text
        stock = write("stock.yaml", STOCK)
        code = main(
            list(map(str, ("--world", target, "--out", tmp_path, "--stock", stock, *flags)))
        )
        out, err = capsys.readouterr()
        if code:
            assert code == 2
            return err
        listed = json.loads(out)
        files = {r["namespace"]: Path(r["params"]).read_text() for r in listed["robots"]}
        return Map.read(Path(listed["map"])), {
            namespace: {
                name: node.get(name, node).get("ros__parameters")
                for name, node in yaml.safe_load(text).items()
            }
            for namespace, text in files.items()
        }

    return prepare


def test_each_robot_gets_its_own_topics_size_limits_and_start(prepare):
    robots = (
        robot("turtlebot3_waffle", "small", at=(1, -2, None, 0.5), lidar={"topics": {"scan": "s"}}),
        robot("husky_a200", "large", at=(-2, 2)),
        robot("omni_base", "omni"),
    )
    grid, stacks = prepare(world(*robots))
    small, large, omni = stacks["small"], stacks["large"], stacks["omni"]
    assert [grid.at(x, -2) for x in (1, 5.02)] == [FREE, OCCUPIED]
    assert small["amcl"]["initial_pose"] == approx({"x": 1, "y": -2, "z": 0, "yaw": 0.5})
    assert small["amcl"]["set_initial_pose"] is True
    scan = small["local_costmap"]["voxel_layer"]["scan"]
    assert (scan["topic"], scan["marking"], small["amcl"]["scan_topic"]) == (
        "/small/s",
        True,
        "/small/s",
    )
    assert small["collision_monitor"]["cmd_vel_out_topic"] == "/small/cmd_vel"
    assert small["velocity_smoother"]["max_velocity"] == [0.26, 0, 1.82]
    assert large["controller_server"]["FollowPath"]["wz_max"] == 1
    # A Husky is 0.99 x 0.67 m.
    assert 0.99 / 2 < large["global_costmap"]["robot_radius"] < math.hypot(0.99, 0.67) / 2 + 0.07
    assert omni["controller_server"]["FollowPath"]["motion_model"] == "Omni"
    assert omni["velocity_smoother"]["min_velocity"][1] < 0
    # ROS refuses a whole number where it declared a float.
    assert {type(v) for v in small["velocity_smoother"]["max_decel"]} == {float}


def test_frames_follow_the_model_and_the_worlds_prefix(prepare, write):
    settings = {"ros2_bridge": {"namespace": "lab", "frame_prefix": "{entity}_"}}
    _, stacks = prepare(world(robot(str(ROVER), "r"), settings))
    nodes = stacks["lab"]
    assert nodes["bt_navigator"]["robot_base_frame"] == "r_base_link"
    assert nodes["bt_navigator"]["odom_topic"] == "/lab/odom"
    assert nodes["local_costmap"]["global_frame"] == nodes["amcl"]["odom_frame_id"] == "r_odom"


def test_lyricals_motion_model_and_following_server_are_set(prepare):
    prefixed = {"ros2_bridge": {"frame_prefix": "{entity}_"}}
    stacks = prepare(world(robot(name="tb"), robot("omni_base", "omni", (2, 0)), prefixed))[1]
    for name, plugin in (("tb", "DiffDriveMotionModel"), ("omni", "OmniMotionModel")):
        mppi = stacks[name]["controller_server"]["FollowPath"]
        assert mppi[mppi["motion_model"]] == {"plugin": f"mppi::{plugin}"}
        assert stacks[name]["following_server"] == {
            "base_frame": f"{name}_base_link",
            "fixed_frame": f"{name}_odom",
            "odom_topic": f"/{name}/odom",
        }


def test_the_stack_follows_a_simulator_that_has_a_namespace(prepare):
    text = world(robot(namespace="tb", lidar={"topics": {"scan": "/laser"}}))
    nodes = prepare(text, "--namespace", "/sim1")[1]["sim1/tb"]
    assert nodes["bt_navigator"]["odom_topic"] == "/sim1/tb/odom"
    assert nodes["amcl"]["scan_topic"] == "/laser"


def test_a_drive_without_limits_gets_the_stock_ones_and_one_with_limits_its_own(prepare):
    stock = prepare(world(robot(str(ROVER))))[1][""]["velocity_smoother"]
    assert (stock["max_velocity"], stock["min_velocity"]) == ([0.5, 0, 1.9], [-0.5, 0, -1.9])
    assert (stock["max_accel"], stock["max_decel"]) == ([2.5, 0, 3.2], [-2.5, 0, -3.2])
    limits = {"min_velocity": -0.1, "max_acceleration": 1.5, "max_deceleration": 0.5}
    nodes = prepare(world(robot(str(ROVER), diff_drive={"linear_limits": limits})))[1][""]
    own = nodes["velocity_smoother"]
    assert [own[key][0] for key in ("min_velocity", "max_accel", "max_decel")] == [-0.1, 1.5, -0.5]
    assert nodes["controller_server"]["FollowPath"]["vx_min"] == -0.1


def test_a_drive_that_publishes_no_transform_is_pointed_out(prepare, caplog):
    prepare(world(robot()))
    assert "publish_tf" not in caplog.text
    prepare(world(robot(diff_drive={"publish_tf": False})))
    assert "set its drive's `publish_tf`" in caplog.text


def test_the_users_parameters_and_flags_win_and_the_stock_ones_stay(prepare, write):
    own = write("own.yaml", "amcl: {ros__parameters: {max_beams: 90, initial_pose: {y: 1e-1}}}")
    flags = "--params", own, "--set", "components.robot.pose.position.x=2", "--seed", 3
    amcl = prepare("roqsim_ros_bridge:warehouse", *flags)[1][""]["amcl"]
    assert (amcl["max_beams"], amcl["pf_err"]) == (90, 1e-10)
    assert amcl["initial_pose"] == approx({"x": 2, "y": 0.1, "z": 0, "yaw": 0})


def test_the_users_parameters_win_however_ros_lets_a_node_be_named(prepare, write):
    own = """
    /**: {ros__parameters: {robot_radius: 0.7}}
    /amcl: {ros__parameters: {max_beams: 90}}
    /b/local_costmap/local_costmap: {ros__parameters: {robot_radius: 0.8}}
    a:
      amcl: {ros__parameters: {pf_err: 0.5}}
      bt_navigator: {ros__parameters: {odom_topic: fused}}
    """
    robots = robot(name="a"), robot(name="b", at=(1, 1))
    a, b = prepare(world(*robots), "--params", write("own.yaml", own))[1].values()
    assert [stack["local_costmap"]["robot_radius"] for stack in (a, b)] == [0.7, 0.8]
    assert [stack["amcl"]["max_beams"] for stack in (a, b)] == [90, 90]
    assert [stack["amcl"]["pf_err"] for stack in (a, b)] == [0.5, 1e-10]
    assert a["bt_navigator"]["odom_topic"] == "fused"
    # nav2_bringup puts the namespace before each name, and ROS refuses `a//**`.
    assert not any(name.startswith("/") for name in a)


def test_a_short_low_lidar_marks_what_it_hits_and_nothing_else(prepare):
    # A Husky's base is 14 cm above the floor, and this lidar 2 cm below that.
    lidar = {"body": "base_link", "site": None, "pos": [0.6, 0, -0.02], "max_range": 2}
    nodes = prepare(world(robot("husky_a200", lidar=lidar)))[1][""]
    voxels = nodes["local_costmap"]["voxel_layer"]
    assert voxels["origin_z"] < -0.02
    for layer in (voxels, nodes["global_costmap"]["obstacle_layer"]):
        assert max(layer["min_obstacle_height"], layer["scan"]["min_obstacle_height"]) < -0.02
        # Nav2 reads a miss as 0.1 mm short of the range.
        assert 1.5 < layer["scan"]["obstacle_max_range"] < 2 - 1e-4


def test_what_nav2_cannot_work_with_is_refused(prepare, write):
    assert "needs a robot with a drive and a `lidar`" in prepare("roqsim_arms:arm_demo")
    assert "(5.1, 0), which is not free floor" in prepare(world(robot(at=(5.1, 0))))
    shared = {"ros2_bridge": {"tf_namespace": "/"}}
    assert "remove `tf_namespace`" in prepare(world(robot(namespace="a"), shared))
    own = write("own.yaml", "amcl: {max_beams: 90}")
    assert "own.yaml:1: amcl has no `ros__parameters`" in prepare("turtlebot4", "--params", own)
