"""Finding and reading the YAML of ros2_control, and what a world can say about it."""

import pytest
from pytest import approx

from roqsim.errors import InputError
from roqsim.session.controllers import manager_of
from roqsim.session.lockstep import LockStep, LockStepSettings

from support.controlled import (
    ARM,
    BROADCASTER,
    DIFFERENTIAL,
    MECANUM,
    WHEELS,
    arm,
    cart,
    files,
    four_wheels,
    managed,
    parameters,
)
from support.urdf import gazebo, plugin, tags

SLOW = WHEELS | {"linear.x.max_velocity": 0.2}
KEYS = """
    left_wheel_names: [left_joint]
    right_wheel_names: ["right_joint"]
    wheel_separation: 0.4
    wheel_radius: 1e-1
    linear: {x: {max_velocity: 0.2, max_jerk: .NAN}}
"""


def top_speed(sim):
    sim.drive("robot", 1.0)
    sim.run(0.45)
    return sim.state("robot").twist.linear[0]


TYPED = f"    type: {DIFFERENTIAL}{KEYS}"
MANAGER = f"controller_manager:\n  ros__parameters:\n    wheels.type: {DIFFERENTIAL}\n"


@pytest.mark.parametrize(
    "text",
    [
        f"wheels:\n  ros__parameters:\n{TYPED}",
        f"/wheels:\n  ros__parameters:\n{TYPED}",
        f"/**/wheels:\n  ros__parameters:\n{TYPED}",
        f"/**:\n wheels:\n  ros__parameters:\n{TYPED}",
        f"{MANAGER}/**:\n  ros__parameters:\n    for_another_node: 1{KEYS}",
        f"{MANAGER}{MANAGER}wheels:\n  ros__parameters:\n    wheel_radius: 7{KEYS}",
        f"wheels:\n  ros__parameters:\n{TYPED}/r2/wheels:\n  ros__parameters: {{wheel_radius: 7}}",
    ],
)
def test_each_layout_that_ros_reads_gives_the_same(load, write, text, caplog):
    world = files(write, cart())
    write("controllers.yaml", text)
    assert top_speed(load(world)) == approx(0.2, abs=0.005)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_the_plugins_namespace_selects_the_keys_and_prefixes_the_frames(load, write):
    world = files(write, cart("<ros><namespace>/r1</namespace></ros>"))
    write("controllers.yaml", f"r1:\n wheels:\n  ros__parameters:\n{TYPED}")
    sim = load(world)
    ports = sim._simulation.scene.ports
    assert [ports[f"robot.wheels/{n}"].full_topic for n in ("odom", "tf")] == [
        "/r1/wheels/odom",
        "/tf",
    ]
    odom = sim.read("robot/odom")
    assert (odom.frame, odom.child_frame) == ("r1/odom", "r1/base_link")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"type": "swerve/SwerveController"}, "no controller of the type swerve/SwerveController"),
        ({"wheel_radius": 0.0}, "`wheel_radius` is needed"),
        ({"wheel_radius": 1e300}, "`wheel_radius` must be positive and below"),
        ({"wheel_radius": "0,1"}, "`wheel_radius` must be a number, not '0,1'"),
        ({"left_wheel_names": "left_joint"}, "`left_wheel_names` must be a list of names"),
        ({"left_wheel_names": ["left_jiont"]}, "did you mean 'left_joint'"),
        ({"linear.x.max_velocity": -1}, "`linear.x.max_velocity` must be positive"),
        ({"linear.x.max_velocity": None}, "`linear.x.max_velocity` has no value"),
        ({"open_loop": "no way"}, "`open_loop` must be true or false"),
        ({"pose_covariance_diagonal": [1, 2]}, "must be a list of 6 numbers"),
        (
            {"type": ARM["type"], "joints": ["left_joint"], "command_interfaces": ["position"]},
            "takes velocity, not position",
        ),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(problems, write, tmp_path, change, cause):
    [message] = problems(files(write, cart(), wheels=WHEELS | change))
    assert cause in message
    file, line, _ = message.split(":", 2)
    key = "joints" if "joints" in change else next(iter(change))
    assert key in (tmp_path / file).read_text().splitlines()[int(line) - 1]


def test_a_key_that_has_no_effect_is_named(load, write, caplog):
    load(
        files(
            write, cart(), wheels=WHEELS | {"linear.x.max_velocty": 0.2, "use_stamped_vel": False}
        )
    )
    assert "wheels: not read: linear.x.max_velocty\n" in caplog.text


def test_a_file_that_is_missing_or_is_something_else_is_refused(problems, write, tmp_path):
    world = files(write, cart())
    write("controllers.yaml", "wheels:\n  wheel_radius: 0.1\n")
    assert "controllers.yaml:2: 'wheel_radius' must be indented below" in problems(world)[0]
    (tmp_path / "controllers.yaml").unlink()
    assert "controllers.yaml' does not exist" in problems(world)[0]


def test_the_world_chooses_which_start_and_changes_their_parameters(load, write):
    world = files(write, cart(), wheels=SLOW, odd={"type": "ur_controllers/GPIOController"})
    robot = {
        "start_controllers": ["wheels"],
        "controller_parameters.wheels.linear.x.max_velocity": 0.3,
    }
    sim = load(world, overrides={"components.robot": robot})
    assert sim.controllers("robot") == {"wheels": "active"}
    assert top_speed(sim) == approx(0.3, abs=0.005)
    sim = load(world, overrides={"sim.start_controllers": False})
    assert sim.controllers("robot") == {}
    with pytest.raises(InputError, match="ur_controllers/GPIOController"):
        sim.switch_controllers("robot", activate=["wheels", "odd"])
    assert sim.controllers("robot") == {}
    sim.switch_controllers("robot", activate=["wheels"])
    assert top_speed(sim) == approx(0.2, abs=0.005)


def test_a_misspelt_controller_in_the_world_is_refused(problems, write):
    overrides = {"components.robot.controller_parameters.wheel.open_loop": True}
    assert (
        "did you mean 'wheels'"
        in problems(files(write, cart(), wheels=SLOW), overrides=overrides)[0]
    )


@pytest.mark.parametrize(
    ("key", "hint"),
    [
        ("wheels.linear.x.max_velocty", "did you mean 'linear.x.max_velocity'?"),
        ("wheels.angular.z.max_velocity", "as it is configured"),
        ("wheels.use_stamped_vel", "as it is configured"),
        ("controller_manager.updaterate", "did you mean 'update_rate'?"),
    ],
)
def test_a_parameter_that_the_world_changes_in_vain_is_refused(problems, write, key, hint):
    world = files(write, cart(), wheels=SLOW | {"angular.z.has_velocity_limits": False})
    [message] = problems(world, overrides={f"components.robot.controller_parameters.{key}": 0.3})
    assert "has no effect" in message
    assert message.endswith(hint)


def test_the_managers_own_parameters_remap_or_are_named(load, write, caplog):
    world = files(write, cart())
    own = "    wheels.node_options_args: [-r, '~/odom:=odom']\n    wheels.params_file: other.yaml\n"
    write("controllers.yaml", f"{MANAGER}{own}wheels:\n  ros__parameters:{KEYS}")
    assert load(world)._simulation.scene.port("robot/odom").topic == "odom"
    assert "controller_manager: not read: wheels.params_file\n" in caplog.text


@pytest.mark.parametrize(
    ("kind", "meant"), [(DIFFERENTIAL[:-1], True), ("ur_controllers/GPIOController", False)]
)
def test_only_a_misspelt_type_gets_a_suggestion(problems, write, kind, meant):
    assert ("did you mean" in problems(files(write, cart(), odd={"type": kind}))[0]) == meant


@pytest.mark.parametrize(
    ("urdf", "wheels", "name", "inner"),
    [
        (cart(), SLOW, "diff-drive", tags(left_joint="left_joint", right_joint="right_joint")),
        (four_wheels(), {"type": MECANUM}, "velocity-control", ""),
    ],
    ids=["DiffDrive", "VelocityControl"],
)
def test_a_drive_plugin_keeps_its_base(load, write, caplog, urdf, wheels, name, inner):
    both = urdf.replace("</robot>", gazebo(plugin(f"gz-sim-{name}-system", inner)) + "</robot>")
    sim = load(files(write, both, wheels=wheels, states={"type": BROADCASTER}))
    assert sim.controllers("robot") == {"states": "active"}
    assert "since a drive plugin moves the base" in caplog.text
    sim.drive("robot", 0.3)
    sim.run(1)
    assert sim.state("robot").twist.linear[0] == approx(0.3, abs=0.005)
    with pytest.raises(InputError, match="since a drive plugin moves the base"):
        sim.switch_controllers("robot", activate=["wheels"])


def test_the_file_can_be_given_for_a_robot_that_has_no_plugin(run, load, write):
    files(write, cart(), wheels=SLOW)
    bare = write("bare.urdf", cart().replace(managed(), ""))
    sim = load(
        bare, overrides={"components.robot.controllers": str(bare.with_name("controllers.yaml"))}
    )
    assert top_speed(sim) == approx(0.2, abs=0.005)
    sides = {f"{side}_wheel_names": [f"{side}_wheel_joint"] for side in ("left", "right")}
    own = write("own.yaml", parameters(base=SLOW | sides | {"wheel_radius": 0.03575}))
    code, report, _ = run("check", "turtlebot4", "--controllers", own)
    assert code == 0
    assert "/base/cmd_vel" in report
    assert " /cmd_vel" not in report


@pytest.mark.parametrize("change", [{"controllers": False}, {"diff_drive.max_linear_vel": 0.6}])
def test_a_world_can_go_without_the_controllers(load, write, change):
    sim = load(files(write, cart(), wheels=SLOW), overrides={"components.robot": change})
    assert "robot.diff_drive/cmd_vel" in sim.endpoints
    assert top_speed(sim) > 0.5


def test_odometry_outlasts_a_deactivation_and_a_reset_repeats_the_run(load, write):
    sim = load(files(write, cart(), wheels=SLOW, states={"type": BROADCASTER}))

    def trial():
        top_speed(sim)
        sim.switch_controllers("robot", deactivate=["wheels"])
        assert "robot.wheels/odom" not in sim.endpoints
        sim.run(0.3)
        sim.switch_controllers("robot", activate=["wheels"])
        top_speed(sim)
        return sim.read("robot/odom").pose, sim.state("robot").pose

    odom, true = trial()
    assert odom.position[0] == approx(true.position[0], abs=0.01) != approx(0.09, abs=0.03)
    sim.reset()
    assert trial() == (odom, true)


def test_two_controllers_cannot_share_a_joint(load, write):
    sim = load(files(write, arm(), first=ARM, second=ARM | {"joints": ["boom_joint"]}))
    sim.switch_controllers("robot", activate=["second"])
    assert sim.controllers("robot") == {"first": "inactive", "second": "active"}
    with pytest.raises(InputError, match="while second commands boom_joint"):
        sim.switch_controllers("robot", activate=["first"])
    with pytest.raises(InputError, match="while second commands boom_joint"):
        manager_of(sim._simulation, "robot").switch(["first"], strict=False)


def test_lock_step_can_wait_for_a_robot_whose_controller_is_yet_to_start(load, write):
    sim = load(files(write, cart(), wheels=SLOW), overrides={"sim.start_controllers": False})
    settings = LockStepSettings(20, "connected", 10, ["robot"])
    assert LockStep(sim._session, settings, bool).status == "holding until the controller connects"
