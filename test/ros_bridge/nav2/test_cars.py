"""Nav2's settings for a base that cannot turn on the spot."""

import math
from xml.etree import ElementTree

import pytest
import yaml
from pytest import approx

from roqsim_ros_bridge.nav2.command import main

from support.worlds import robot, world

RADIUS = 0.32 / math.tan(0.6)  # From the bundled car's wheelbase and steering limit.
STOCK = """
controller_server:
  ros__parameters:
    controller_plugins: [FollowPath, Lyrical, Pursuit]
    FollowPath: {plugin: "nav2_mppi_controller::MPPIController", critics: [PathAlignCritic]}
    Lyrical:
      plugin: nav2_mppi_controller::MPPIController
      diff: {plugin: "mppi::DiffDriveMotionModel"}
    Pursuit: {plugin: "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController"}
planner_server:
  ros__parameters:
    planner_plugins: [GridBased]
    GridBased: {plugin: "nav2_navfn_planner::NavfnPlanner"}
"""
TREE = """
<!-- A tree -->
<root BTCPP_format="4"><BehaviorTree ID="Main"><RoundRobin>
  <Spin spin_dist="1.57"/><Wait wait_duration="5.0"/><BackUp error_code_id="{code}"/>
</RoundRobin></BehaviorTree></root>
"""


@pytest.fixture
def install(write, tmp_path, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "ros"))
    return lambda name: write(f"ros/share/ament_index/resource_index/packages/{name}", "")


@pytest.fixture
def prepare(write, tmp_path, install):
    """The parameters of the car's nodes, or None after a refusal."""

    def prepare(*flags, others=(), **keys):
        car = robot("ackermann_car", "car", ackermann_drive=keys)
        target, stock = write("world.yaml", world(car, *others)), write("stock.yaml", STOCK)
        arguments = "--world", target, "--out", tmp_path, "--stock", stock, *flags
        if main(list(map(str, arguments))):
            return None
        nodes = yaml.safe_load((tmp_path / "car.params.yaml").read_text())
        return {name: node.get("ros__parameters") for name, node in nodes.items()}

    return prepare


def test_a_car_gets_its_radius_and_nothing_that_spins(prepare, install, write, tmp_path):
    install("nav2_smac_planner")
    install("nav2_bt_navigator")
    for name in ("to_pose", "through_poses"):
        file = f"navigate_{name}_w_replanning_and_recovery.xml"
        write(f"ros/share/nav2_bt_navigator/behavior_trees/{file}", TREE)
    assert prepare(), "the second run replaces its files"
    nodes = prepare(others=[robot(name="round", at=(2, 2))])
    mppi, lyrical, pursuit = map(
        nodes["controller_server"].get, ("FollowPath", "Lyrical", "Pursuit")
    )
    assert mppi["motion_model"] == "Ackermann"
    assert mppi["AckermannConstraints"]["min_turning_r"] == approx(RADIUS, abs=1e-3)
    assert mppi["wz_max"] > 0.5 / RADIUS
    model = lyrical[lyrical["motion_model"]]
    assert model == {"plugin": "mppi::AckermannMotionModel", **mppi["AckermannConstraints"]}
    assert (pursuit["use_rotate_to_heading"], pursuit["allow_reversing"]) == (False, True)
    planner = nodes["planner_server"]["GridBased"]
    assert planner["plugin"] == "nav2_smac_planner::SmacPlannerHybrid"
    assert planner["motion_model_for_search"] == "REEDS_SHEPP"
    assert RADIUS < planner["minimum_turning_radius"] < 1.5 * RADIUS
    for name in ("to_pose", "through_poses"):
        tree = ElementTree.parse(nodes["bt_navigator"][f"default_nav_{name}_bt_xml"])
        assert [action.tag for action in tree.find(".//RoundRobin")] == ["Wait", "BackUp"]
    other = (tmp_path / "round.params.yaml").read_text()
    assert not any(word in other for word in ("Smac", "Ackermann", "without_spin"))


def test_without_smac_the_planner_stays_and_a_warning_says_so(prepare, capsys, caplog):
    assert "Navfn" in prepare()["planner_server"]["GridBased"]["plugin"]
    assert "nav2-smac-planner" in capsys.readouterr().err + caplog.text


def test_the_users_own_planner_is_kept(prepare, install, write):
    install("nav2_smac_planner")
    own = write("own.yaml", "planner_server: {ros__parameters: {GridBased: {plugin: my::Own}}}")
    assert prepare("--params", own)["planner_server"]["GridBased"] == {"plugin": "my::Own"}


def test_a_drive_that_takes_a_steering_angle_is_refused(prepare, capsys):
    assert prepare(angular_command="steering_angle") is None
    assert "`angular_command` to `yaw_rate`" in capsys.readouterr().err
