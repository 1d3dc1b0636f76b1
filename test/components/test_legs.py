"""Spot on its own gait, and both legged robots on policies that the tests write."""

import math

import mujoco
import numpy as np
import pytest
from pytest import approx

import roqsim
from roqsim import Pose, Twist
from roqsim.core import commands
from roqsim.geometry import conjugate, from_rpy, to_rpy
from roqsim.recording import open_recording

from support import policies
from support.worlds import distance_to_walls, prop, robot, world

LASTING = {"cmd_vel_timeout": 0}
BIAS = np.linspace(-0.3, 0.3, 12)
TORQUES = np.tile([45, 45, 115], 4)


@pytest.fixture(autouse=True)
def _no_policy_of_the_users(monkeypatch):
    monkeypatch.delenv("SPOT_POLICY_PATH", raising=False)


@pytest.fixture(scope="module")
def _shared():
    overrides = {"components.robot.spot_locomotion": LASTING}
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SPOT_POLICY_PATH", raising=False)
        with roqsim.load("spot", overrides=overrides) as sim:
            yield sim


@pytest.fixture
def spot(_shared):
    _shared.reset()
    return _shared


def pose(sim):
    return sim.state("robot").pose


def data(sim):
    return sim._simulation.state.data


@pytest.mark.parametrize(
    "command", [(0.5, 0, 0), (0, 0, 0.5), (-0.5, 0, 0), (0, 0.3, 0), (0.05, 0, 0), (1, 0, -1)]
)
def test_spot_holds_a_velocity_with_its_motors_alone(spot, command):
    spot.drive("robot", command[0], command[2], lateral=command[1])
    spot.run(1.5)
    seen = []
    for _ in range(26):
        spot.run(0.04)
        state = spot.state("robot")
        own = state.twist.rotated(conjugate(state.pose.orientation))
        seen.append((*own.linear[:2], own.angular[2]))
        assert (np.abs(spot.read("joint_states").efforts) < TORQUES).all()
        assert not np.append(data(spot).xfrc_applied, data(spot).qfrc_applied).any()
    assert np.mean(seen, axis=0) == approx(command, abs=0.05 * max(0.1, *map(abs, command)))
    odometry, true = spot.read("odom").pose, pose(spot)
    assert odometry.position[:2] == approx(true.position[:2], abs=0.002)
    assert odometry.orientation == approx(true.orientation, abs=0.001)


def test_spot_cannot_walk_with_motors_too_weak_to_carry_it(load):
    sim = load("spot", overrides={"components.robot.actuators.effort_limit": 5})
    sim.drive("robot", 0.5)
    sim.run(1)
    assert pose(sim).position[2] < 0.3


def test_spot_stands_still_before_a_command_and_after_it_times_out(load):
    sim = load("spot")
    sim.run(2)
    assert pose(sim).position == approx((0, 0, 0.52), abs=0.02)
    assert sim.read("imu").linear_acceleration == approx((0, 0, 9.81), abs=0.1)
    scan = sim.read("scan")
    angles = scan.angle_min + scan.angle_increment * np.arange(360)
    assert list(scan.ranges) == approx([distance_to_walls(0, 0, a) for a in angles], abs=0.05)
    sim.drive("robot", 0.5, 0.3)
    sim.run(4.5)
    stopped = pose(sim).position
    sim.run(2)
    assert stopped[0] == approx(0.5 * 1.5, abs=0.08)
    assert pose(sim).position == approx(stopped, abs=0.002)
    assert np.abs(sim.read("joint_states").velocities).max() < 0.01


def test_spot_climbs_a_ramp_which_is_no_collision_and_stops_at_a_wall_which_is(load, write):
    slope = math.radians(10)
    scene = write(
        "ramp.xml",
        """<mujoco><worldbody><geom type="plane" size="0 0 1"/>
          <body pos="0.7 0 0" euler="0 -10 0"><geom type="box" size="2 1 0.1" pos="2 0 -0.1"/></body>
          <geom name="wall" type="box" size="0.1 1 1" pos="3.1 0 1"/></worldbody></mujoco>""",
    )
    sim = load(world(robot("spot", spot_locomotion=LASTING, contact_monitor={}), world=str(scene)))
    sim.drive("robot", 0.5)
    sim.run(4.5)
    x, y, z = pose(sim).position
    assert (x, y) == approx((0.5 * 4.5, 0), abs=0.2)
    assert z - (x - 0.7) * math.tan(slope) == approx(0.52, abs=0.03)
    assert to_rpy(pose(sim).orientation)[1] == approx(-slope, abs=0.03)
    assert not sim.read("collision")
    sim.run(1.5)
    assert sim.read("collision_with") == "wall"


@pytest.mark.parametrize(("speed", "push"), [(0, (0, 1)), (0, (-1, 0)), (0.5, (0, -1))])
def test_spot_survives_a_shove_of_30_newton_seconds(spot, speed, push):
    spot.drive("robot", speed)
    spot.run(0.7)
    data(spot).xfrc_applied[1, :2] = np.multiply(push, 300)
    spot.run(0.1)
    data(spot).xfrc_applied[:] = 0
    assert np.dot(spot.state("robot").twist.linear[:2], push) > 0.6
    spot.run(2.5)
    assert pose(spot).position[2] == approx(0.52, abs=0.02)
    assert spot.state("robot").twist.linear == approx((speed, 0, 0), abs=0.12)


def test_a_teleport_disturbs_neither_the_gait_nor_the_odometry(spot):
    spot.drive("robot", 0.5)
    spot.run(1.1)
    spot.set_state("robot", Pose.at(-2, 1, 0.53, yaw=math.pi / 2))
    spot.run(2)
    assert pose(spot).position == approx((-2, 2, 0.52), abs=0.15)
    walked = 0.5 * 1.1 - 0.5**2 / (2 * 1.5) + pose(spot).position[1] - 1
    assert spot.read("odom").pose.position[0] == approx(walked, abs=0.05)


def test_a_fall_is_reported_once_and_the_legs_come_to_rest(spot, caplog):
    spot.set_state("robot", Pose((0, 0, 0.3), from_rpy(math.pi / 2, 0, 0)))
    spot.drive("robot", 0.5)
    spot.run(1.5)
    assert [r.message for r in caplog.records] == ["robot has fallen over at 0.00 s"]
    assert np.abs(spot.read("joint_states").velocities).max() < 0.5


def summing(tmp_path):
    """A network for the G1 whose action grows with its memory."""
    nodes = [policies.node("Add", "before step", "y"), policies.node("Identity", "y", "after")]
    content = policies.onnx(nodes, {"step": 0.01}, {"x": 47, "before": 12}, {"y": 12, "after": 12})
    (tmp_path / "sum.onnx").write_bytes(content)
    return robot("unitree_g1", g1_locomotion={"policy": "sum.onnx", "odom_noise": 0.05})


@pytest.fixture(params=["spot", "unitree_g1"])
def walker(request, tmp_path):
    spot = robot("spot", spot_locomotion={"odom_noise": 0.05})
    return spot if request.param == "spot" else summing(tmp_path)


def test_a_run_repeats_after_a_reset_whatever_is_read(load, walker):
    sim, ends = load(world(walker)), []
    for _ in range(2):
        sim.drive("robot", 0.4, 0.3)
        sim.run(0.61)
        ends.append((data(sim).qpos.tobytes(), sim.read("odom")))
        sim.reset()
        for output in ("odom", "joint_states", "imu", "scan"):
            sim.subscribe(output, lambda _: None)
    assert ends[0] == ends[1]


def test_a_spawn_does_not_disturb_the_walk(load, walker):
    ends = []
    for spawns in (False, True):
        sim = load(world(walker, prop("box", "box", (3, 3))))
        sim.drive("robot", 0.4)
        sim.run(0.306)
        if spawns:
            sim.spawn("ball", name="a", pose=Pose.at(-3, 3))
        sim.run(0.2)
        ends.append(sim.read("joint_states").positions)
    assert ends[0] == approx(ends[1], abs=1e-4)


def test_a_recording_gives_the_same_messages_without_the_policy(load, walker, tmp_path):
    outputs = "odom", "tf", "joint_states", "link_tf"
    sim = load(world(walker), record=tmp_path / "run.npz")
    sim.drive("robot", 0.4, 0.3)
    sim.run(0.6)
    live = [sim.read(f"robot/{output}") for output in outputs]
    sim.run(0.1)
    sim.close()
    (tmp_path / "sum.onnx").unlink(missing_ok=True)
    with open_recording(tmp_path / "run.npz") as recording:
        assert [recording.at(0.6).read(f"robot/{output}") for output in outputs] == live


def test_manual_control_leaves_the_controls_to_the_user(load, walker):
    sim = load(world(walker))
    sim._simulation.use_manual_control()
    sim.run(0.1)
    sim._session.execute(commands.SetControl(0, 0.2))
    controls = data(sim).ctrl.copy()
    sim.drive("robot", 0.5)
    sim.run(0.2)
    assert controls[0] == 0.2
    assert (data(sim).ctrl == controls).all()


def test_a_policy_observes_what_mujoco_measures(load, tmp_path):
    """Each network passes twelve of Isaac Lab's 48 inputs on to the servos."""
    defaults = np.array([0.1, -0.1, 0.1, -0.1, 0.9, 0.9, 1.1, 1.1, -1.5, -1.5, -1.5, -1.5])
    order = [3 * leg + joint for joint in range(3) for leg in range(4)]
    for part in range(4):
        (tmp_path / "a.onnx").write_bytes(
            policies.linear(np.eye(48)[12 * part : 12 * part + 12], BIAS)
        )
        keys = {"policy_path": "a.onnx", "test_cmd": [0.02, -0.01, 0.03]}
        sim = load(world(robot("spot", spot_locomotion=keys)))
        sim.set_state("robot", Pose((0, 0, 2), from_rpy(0.3, -0.2, 2)), Twist((1, 2, 0), (1, 0, 2)))
        sim.run(0.02)
        model, now, velocity = sim._simulation.state.model, data(sim), np.empty(6)
        mujoco.mj_forward(model, now)
        mujoco.mj_objectVelocity(model, now, mujoco.mjtObj.mjOBJ_XBODY, 1, velocity, 1)
        expected = [
            (*velocity[3:], *velocity[:3], *-now.xmat[1, 6:], 0.02, -0.01, 0.03),
            now.qpos[7:][order] - defaults,
            now.qvel[6:][order],
            (now.ctrl[order] - defaults) / 0.2,
        ][part]
        sim.step()
        assert (now.ctrl[order] - defaults) / 0.2 - BIAS == approx(np.array(expected), abs=1e-5)


def test_the_g1s_motors_follow_unitrees_law_at_every_step(load, tmp_path):
    """The network's action is the sine of the gait's phase."""
    matrix = np.zeros((12, 47))
    matrix[:, 45] = 1
    (tmp_path / "a.onnx").write_bytes(policies.linear(matrix))
    sim = load(world(robot("unitree_g1", g1_locomotion={"policy": "a.onnx"})))
    sim.run(0.206)  # The last action was at a quarter of the period of 0.8 s.
    angles, speeds = data(sim).qpos[7:].copy(), data(sim).qvel[6:].copy()
    sim.step()
    targets = np.tile([-0.1, 0, 0, 0.3, -0.2, 0], 2) + 0.25
    kp, kd = np.tile([100, 100, 100, 150, 40, 40], 2), np.tile([2, 2, 2, 4, 2, 2], 2)
    assert data(sim).ctrl == approx(kp * (targets - angles) - kd * speeds, abs=1e-4)


@pytest.mark.parametrize("keeping", [False, True])
def test_station_keeping_commands_the_way_back(load, tmp_path, keeping):
    """The network passes the command on to the first three servos. Without gravity, Spot drifts."""
    (tmp_path / "a.onnx").write_bytes(policies.linear(np.eye(48)[9:21] * (np.arange(48) < 12)))
    keys = {"policy_path": "a.onnx", "station_keeping": keeping}
    sim = load(world(robot("spot", spot_locomotion=keys), gravity=[0, 0, 0]))
    sim.set_state("robot", Pose.at(0, 0, 2, yaw=math.pi / 2), Twist((1, 1, 0)))
    sim.run(0.5)
    assert (data(sim).ctrl[[0, 3]] - (0.1, -0.1)) / 0.2 == approx(keeping * np.array([-0.3, 0.3]))


def test_what_cannot_walk_is_refused(problems):
    assert "walking needs 0.005 s or less" in problems(world(robot("spot"), timestep=0.01))[0]
    assert "no geom named 'fl_foot'" in problems(world(robot("husky_a200", spot_locomotion={})))[0]
    torques = {"components.robot.actuators.control": "effort"}
    assert "needs a position servo" in problems("spot", overrides=torques)[0]
