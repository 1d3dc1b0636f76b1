"""Recording under the bridge, and the bag that stands in for it afterwards."""

import os

from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import Reader
from sensor_msgs.msg import Imu, JointState, LaserScan
from simulation_interfaces.msg import SimulationState

from roqsim.recording import open_recording

from support.ros import BEST_EFFORT, BRIDGE, seconds
from support.worlds import robot, world

TOPICS = {
    "/odom": Odometry,
    "/joint_states": JointState,
    "/scan": LaserScan,
    "/imu/data": Imu,
}


def test_a_bag_repeats_what_the_bridge_published(remote, write, run, tmp_path):
    noisy = robot(
        diff_drive={"test_cmd": [0.2, 0.3]}, lidar={"range_stddev": 0.01}, imu={"gyro_stddev": 0.1}
    )
    variables = {"ROQSIM_RECORD": "run.npz", "ROQSIM_SIM_POSES": "1", "ROQSIM_CAPTURE_FPS": "10"}
    target = write("world.yaml", world(noisy))
    sim = remote(*BRIDGE, "--world", target, "--paused", env=os.environ | variables)
    sim.step(100)
    sim.ok("ResetSimulation")
    sim.set_state(SimulationState.STATE_PAUSED)
    inboxes = {name: sim.listen(name, kind, BEST_EFFORT) for name, kind in TOPICS.items()}

    def heard_on_all():
        stamps = [{round(seconds(m.header.stamp), 6) for m in box} for box in inboxes.values()]
        return set.intersection(*stamps) - {0}

    time = min(sim.step_until(heard_on_all))
    live = {name: sim.at(inbox, time) for name, inbox in inboxes.items()}
    sim.process.terminate()
    assert sim.process.wait() == 0
    assert (tmp_path / "sim_poses.csv").exists()
    with open_recording(tmp_path / "run.npz") as recording:
        assert (recording.episodes, recording.fps, recording.partial) == (2, 10, False)
    flags = "--from", time, "--to", time, "--sensor", "lidar", "imu", "--out", tmp_path / "bag"
    assert run("export", "bag", "--state", tmp_path / "run.npz", *flags)[0] == 0
    with Reader(tmp_path / "bag") as bag:
        again = {
            connection.topic: deserialize_message(bytes(data), TOPICS[connection.topic])
            for connection, _, data in bag.messages()
            if connection.topic in TOPICS
        }
    assert again == live
