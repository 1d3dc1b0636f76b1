"""What `roqsim_nav2` prepares for the launch file. It needs neither Nav2 nor ROS."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import yaml
from pytest import approx

from roqsim_ros_bridge.nav2.command import main

from support import controlled
from support.maps import FREE, OCCUPIED, Map
from support.paths import DATA
from support.worlds import robot, world

ROVER = DATA / "urdf/rover.urdf"
STOCK = """
amcl: {ros__parameters: {max_beams: 60, pf_err: 1.0e-10, set_initial_pose: false}}
controller_server:
  ros__parameters:
    controller_plugins: [FollowPath]
    FollowPath: {plugin: "nav2_mppi_controller::MPPIController", critics: [CostCritic]}
local_costmap:
  local_costmap:
    ros__parameters:
      rolling_window: true
      width: 3
      plugins: [voxel_layer, inflation_layer]
      voxel_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        observation_sources: scan
        scan: {topic: /scan, marking: true, data_type: LaserScan}
global_costmap:
  global_costmap:
    ros__parameters:
      plugins: [static_layer, obstacle_layer, inflation_layer]
      obstacle_layer: {observation_sources: scan, scan: {topic: /scan, data_type: LaserScan}}
collision_monitor:
  ros__parameters: {observation_sources: [scan], scan: {type: scan, topic: scan}}
"""


@pytest.fixture
def prepare(write, tmp_path, capsys):
    """The map, and by namespace each node's parameters. Or the message of a refusal."""

    def prepare(text, *flags, stock=STOCK):
        target = write("world.yaml", text) if "\n" in text else text
        stock = write("stock.yaml", stock)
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
    text = world(robot(name="tb"), robot("omni_base", "omni", (2, 0)), prefixed)
    lyrical = STOCK.replace("critics:", 'diff: {plugin: "mppi::DiffDriveMotionModel"}, critics:')
    assert "Omni" not in prepare(text)[1]["omni"]["controller_server"]["FollowPath"]
    stacks = prepare(text, stock=lyrical)[1]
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


def cart(body='<box size="1.2 0.5 0.2"/>', base="", lidars=(("scan", 360, 3.14, "0 0 0"),)):
    """A URDF whose root is on its axle. Each lidar is a topic, beams, half a view, and an rpy."""
    mass = """<inertial><mass value="2"/>
    <inertia ixx=".1" iyy=".1" izz=".1" ixy="0" ixz="0" iyz="0"/></inertial>"""

    def link(name, xyz, rpy="0 0 0", inside="", kind="fixed"):
        return f"""<link name="{name}">{inside}</link><joint name="{name}_joint" type="{kind}">
        <parent link="chassis"/><child link="{name}"/><origin xyz="{xyz}" rpy="{rpy}"/>
        <axis xyz="0 1 0"/></joint>"""

    wheel = f"""{mass}<collision><origin rpy="1.5707963 0 0"/>
    <geometry><cylinder radius="0.12" length="0.04"/></geometry></collision>"""
    parts = [
        f'<link name="chassis">{mass}<collision><geometry>{body}</geometry></collision></link>',
        link("left", "0 0.2 0", inside=wheel, kind="continuous"),
        link("right", "0 -0.2 0", inside=wheel, kind="continuous"),
        link("base_link", *base) if base else "",
        """<gazebo><plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">
        <left_joint>left_joint</left_joint><right_joint>right_joint</right_joint>
        <child_frame_id>chassis</child_frame_id></plugin></gazebo>""",
    ]
    for name, beams, half, rpy in lidars:
        parts.append(f"""{link(name, "0 0 0.15", rpy)}<gazebo reference="{name}">
        <sensor name="{name}" type="gpu_lidar"><topic>{name}</topic><lidar><scan><horizontal>
        <samples>{beams}</samples><min_angle>{-half}</min_angle><max_angle>{half}</max_angle>
        </horizontal></scan><range><min>0.1</min><max>9</max></range></lidar></sensor></gazebo>""")
    return f'<robot name="cart">{"".join(parts)}</robot>'


@pytest.fixture
def fit(prepare, write):
    """The nodes' parameters for a cart at (1, 2) that is turned by 0.7 rad."""

    def fit(own="{}", stock=STOCK, **shape):
        text = world(robot(str(write("cart.urdf", cart(**shape))), at=(1, 2, None, 0.7)))
        result = prepare(text, "--params", write("own.yaml", own), stock=stock)
        return result if isinstance(result, str) else result[1][""]

    return fit


def corners(costmap):
    return np.array(sorted(json.loads(costmap["footprint"])))


def considers_footprint(nodes):
    return nodes["controller_server"]["FollowPath"]["CostCritic"]["consider_footprint"]


def test_a_long_robot_gets_its_rectangle_and_a_round_one_its_radius(fit):
    nodes = fit()
    for costmap in (nodes["local_costmap"], nodes["global_costmap"]):
        padded = [[-0.63, -0.28], [-0.63, 0.28], [0.63, -0.28], [0.63, 0.28]]
        assert corners(costmap) == approx(np.array(padded), abs=2e-3)
        assert costmap["inflation_layer"]["inflation_radius"] > math.hypot(0.63, 0.28)
    assert considers_footprint(nodes)
    assert nodes["local_costmap"]["width"] == 4
    nodes = fit(body='<cylinder radius="0.3" length="0.2"/>')
    assert nodes["local_costmap"]["footprint"] == "[]"
    assert nodes["local_costmap"]["robot_radius"] == approx(0.36, abs=2e-3)
    assert nodes["local_costmap"]["width"] == 3
    assert not considers_footprint(nodes)


def test_the_footprint_and_the_start_are_about_a_base_link_that_is_moved_and_turned(fit):
    nodes = fit(base=("0.4 0 0", f"0 0 {math.pi / 2}"))
    # Its y points backwards: the nose is 0.2 m from it, and the tail 1 m.
    padded = [[-0.28, -0.23], [-0.28, 1.03], [0.28, -0.23], [0.28, 1.03]]
    assert corners(nodes["local_costmap"]) == approx(np.array(padded), abs=2e-3)
    amcl = nodes["amcl"]
    assert amcl["base_frame_id"] == "chassis"
    assert amcl["initial_pose"] == approx({"x": 1, "y": 2, "z": 0, "yaw": 0.7})


def test_a_disc_about_a_point_near_its_rim_gets_a_tight_polygon_of_few_corners(fit):
    nodes = fit(body='<cylinder radius="0.3" length="0.2"/>', base=("0.2 0 0",))
    points = np.array(json.loads(nodes["local_costmap"]["footprint"])) - (-0.2, 0)
    (x, y), (dx, dy) = points.T, (np.roll(points, -1, axis=0) - points).T
    assert len(points) <= 8
    assert (x * dy - y * dx) / np.hypot(dx, dy) == approx(0.33, abs=2e-3)
    assert np.hypot(x, y).max() < 0.38


def test_the_users_radius_or_footprint_wins(fit):
    nodes = fit("/**: {ros__parameters: {robot_radius: 1.5}}")
    local = nodes["local_costmap"]
    assert (local["footprint"], local["robot_radius"]) == ("[]", 1.5)
    assert local["inflation_layer"]["inflation_radius"] > 1.5
    assert not considers_footprint(nodes)

    own = "/local_costmap/local_costmap: {ros__parameters: {footprint: '%s'}}"
    triangle = "[[2, 0], [-1, 1], [-1, -1]]"
    nodes = fit(own % triangle, body='<cylinder radius="0.3" length="0.2"/>')
    assert [nodes[f"{c}_costmap"]["footprint"] for c in ("local", "global")] == [triangle, "[]"]
    assert nodes["local_costmap"]["inflation_layer"]["inflation_radius"] > 2
    assert considers_footprint(nodes)
    assert not considers_footprint(fit(own % "[]"))
    assert "own.yaml:1: `footprint` must be" in fit(own % "[[1, 2], [3]]")
    assert "`robot_radius` must be" in fit("/**: {ros__parameters: {robot_radius: big}}")


RANGERS = ("tof", 1, 0.01, "0 0 0"), ("sonar", 15, 0.1, "0 0 0")
TILTED = ("up", 360, 3.14, "0 -0.4 0"), ("down", 90, 1, "0 0.3 0")


def test_every_level_lidar_is_a_source_and_amcl_gets_the_widest(fit):
    level = ("front", 400, 1.0, "0 0 0"), ("hanging", 200, 2.3, "3.14159 0 3.14159")
    nodes = fit(lidars=(*RANGERS, *TILTED, *level))
    assert nodes["amcl"]["scan_topic"] == "/hanging"
    layers = nodes["local_costmap"]["voxel_layer"], nodes["global_costmap"]["obstacle_layer"]
    for layer in layers:
        sources = [layer[name] for name in layer["observation_sources"].split()]
        assert [source["topic"] for source in sources] == ["/hanging", "/front"]
        assert all(s["data_type"] == "LaserScan" and s["inf_is_valid"] for s in sources)
    monitor = nodes["collision_monitor"]
    assert [monitor[name] for name in monitor["observation_sources"]] == [
        {"type": "scan", "topic": topic} for topic in ("/hanging", "/front")
    ]


def test_a_robot_without_a_level_lidar_is_refused_with_the_reasons(fit):
    refusal = fit(lidars=(*RANGERS, *TILTED))
    for reason in ("/tof has one beam", "/sonar has only 15", "/up is tilted by 23 degrees"):
        assert reason in refusal


def test_only_the_layers_and_sources_of_the_stock_file_get_keys(fit):
    stock = """
    local_costmap:
      local_costmap:
        ros__parameters:
          plugins: [seen, grown]
          grown: {plugin: "nav2_costmap_2d::InflationLayer"}
          voxel_layer: {observation_sources: scan, scan: {topic: unused}}
          seen:
            plugin: nav2_costmap_2d::ObstacleLayer
            observation_sources: cloud fore aft
            cloud: {topic: points, data_type: PointCloud2}
            fore: {data_type: LaserScan}
            aft: {data_type: LaserScan}
    """
    nodes = fit(stock=stock)
    local = nodes["local_costmap"]
    assert local["seen"]["observation_sources"].split() == ["fore", "cloud"]
    assert local["seen"]["fore"]["topic"] == "/scan"
    assert local["seen"]["cloud"] == {"topic": "points", "data_type": "PointCloud2"}
    assert local["voxel_layer"]["scan"] == {"topic": "unused"}
    assert "inflation_radius" in local["grown"]
    assert not {"scan", "origin_z"} & local["seen"].keys()
    assert not {"inflation_layer", "obstacle_layer"} & {*local, *nodes["global_costmap"]}
    assert "FollowPath" not in nodes["controller_server"]
    assert "scan" not in nodes["collision_monitor"]


PURSUIT = "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController"
SHIM = "nav2_rotation_shim_controller::RotationShimController"


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ({"plugin": PURSUIT}, {"desired_linear_vel": 0.26, "vx_max": None}),
        ({"plugin": PURSUIT, "max_linear_vel": 0.1}, {"desired_linear_vel": None}),
        ({"plugin": "dwb_core::DWBLocalPlanner"}, {"max_vel_x": 0.26, "max_vel_theta": 1.82}),
        ({"plugin": SHIM, "primary_controller": PURSUIT}, {"desired_linear_vel": 0.26}),
    ],
)
def test_the_robots_speeds_apply_to_the_users_controller(prepare, write, own, expected):
    mine = write("own.yaml", json.dumps({"/**": {"ros__parameters": {"FollowPath": own}}}))
    keys = prepare("turtlebot3_waffle", "--params", mine)[1][""]["controller_server"]["FollowPath"]
    assert {key: keys.get(key) for key in expected} == expected


def test_odometry_that_tf_does_not_join_to_the_robot_is_named(prepare, write, caplog):
    def with_lidar(urdf, wheels):
        text = controlled.files(write, urdf, wheels=wheels).read_text()
        return text.replace("robot}", "robot, components: [{lidar: {site: base_link}}]}")

    prefixed = with_lidar(controlled.cart(), controlled.WHEELS | {"tf_frame_prefix": "r1"})
    assert "set `controller_parameters.wheels.tf_frame_prefix_enable` to false" in prepare(prefixed)
    mecanum = with_lidar(controlled.four_wheels(), {"type": controlled.MECANUM})
    rule = "controller_manager.wheels.node_options_args=[-r, '~/tf_odometry:=/tf']"
    prepare(mecanum, "--set", f"components.robot.controller_parameters.{rule}")
    assert "Nav2 reads /tf" not in caplog.text
    prepare(mecanum)
    assert "Nav2 reads /tf, but the transform of its odometry is on /wheels/tf_odom" in caplog.text
