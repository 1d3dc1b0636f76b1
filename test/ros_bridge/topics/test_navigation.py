"""Nav2's costmaps, plans and estimates in a recording, with a test's publishers in its place."""

import array
import json
import math

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid, Path
from PIL import Image
from pytest import approx
from rclpy.serialization import serialize_message
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from simulation_interfaces.msg import SimulationState

from roqsim.errors import RoqsimError
from roqsim.recording import open_recording
from roqsim.render import overlays
from roqsim_ros_bridge.topics.navigation_messages import Costmap
from roqsim_ros_bridge.topics.paths import path_points

from support.ros import LATCHED
from support.worlds import robot, world


def grid(frame, cells, origin=(0.0, 0.0), second=0):
    message = OccupancyGrid(data=array.array("b", cells.astype(np.int8).tobytes()))
    message.header.frame_id, message.header.stamp.sec = frame, second
    message.info.resolution = 0.125
    message.info.height, message.info.width = cells.shape
    message.info.origin.position.x, message.info.origin.position.y = origin
    return message


def path(points, frames=lambda _: "map"):
    message = Path()
    message.header.frame_id = "map"
    for number, point in enumerate(points):
        pose = PoseStamped()
        pose.header.frame_id = frames(number)
        pose.pose.position.x, pose.pose.position.y = map(float, point)
        message.poses.append(pose)
    return message


@pytest.mark.parametrize("frames", [lambda _: "map", lambda _: "", lambda n: "x" * (n % 11)])
@pytest.mark.parametrize("count", [0, 1, 2, 30])
def test_a_paths_points_are_read_from_its_bytes(frames, count):
    points = [[n + 0.5, -2.0 * n] for n in range(count)]
    raw = serialize_message(path(points, frames))
    assert path_points(raw).tolist() == points
    with pytest.raises(ValueError, match="cut off"):
        path_points(raw[:-5])


def test_an_update_changes_its_rectangle_of_the_costmap():
    name, types = "map_msgs/msg/OccupancyGridUpdate", get_typestore(Stores.ROS2_JAZZY)
    fields = "std_msgs/Header header\nint32 x\nint32 y\nuint32 width\nuint32 height\nint8[] data"
    types.register(get_types_from_msg(fields, name))

    def update(second, x):
        stamp = types.types["builtin_interfaces/msg/Time"](second, 0)
        header = types.types["std_msgs/msg/Header"](stamp, "map")
        message = types.types[name](header, x, 1, 2, 1, np.array([100, -1], np.int8))
        return bytes(types.serialize_cdr(message, name))

    costmap = Costmap()
    assert costmap.updated(update(6, 2)) is None
    whole = costmap.replaced(serialize_message(grid("map", np.zeros((2, 4)), second=5)))
    assert costmap.updated(update(4, 0)) is None
    assert costmap.updated(update(6, 2)).cells.tolist() == [[0, 0, 0, 0], [0, 0, 100, -1]]
    assert not whole.cells.any()
    with pytest.raises(ValueError, match="outside"):
        costmap.updated(update(6, 3))


def centre_of(picture, colour):
    rows, columns = np.nonzero(np.abs(np.array(picture, int) - colour).max(axis=2) < 12)
    return np.array([columns.mean(), rows.mean()])


def test_a_recording_keeps_what_nav2_saw_and_where_it_believed_the_robot(bridge, run, tmp_path):
    robots = robot(name="a", at=(-3, -3)), robot(name="b", at=(1, 2, None, math.pi / 2))
    sim = bridge(world(*robots), "--paused", "--record", "run.npz")
    file = tmp_path / "run.npz"

    def recorded(look):
        """The time of the last sample, once `look` finds something in the growing file."""

        def found():
            try:
                with open_recording(file) as recording:
                    time = float(recording.times[-1])
                    return look(recording, time) and time
            except RoqsimError:
                return None

        return sim.step_until(found, steps=20)

    sim.step(100)
    assert not [topic for topic in sim.topics() if "costmap" in topic]
    cells = np.zeros((48, 64))
    cells[:4, :4] = -1
    publisher = sim.publisher("/b/global_costmap/costmap", OccupancyGrid, LATCHED)
    publisher.publish(grid("map", np.zeros((0, 0))))
    publisher.publish(grid("map", cells, (-2.0, -1.0)))
    first = recorded(lambda r, t: r.navigation.grid("b", "global", t))
    assert "/b/global_costmap/costmap is not recorded: it has 0 x 0 cells" in sim.logs("is not rec")

    # A block about (4, 0) appears. The localiser is 0.5 m off in x, and the plan leads 1 m ahead.
    changed = cells.copy()
    changed[6:10, 46:50] = 100
    publisher.publish(grid("map", changed, (-2.0, -1.0)))
    estimate = PoseWithCovarianceStamped()
    estimate.header.stamp.nanosec = 150_000_000
    pose = estimate.pose.pose
    pose.position.x, pose.position.y = 1.5, 2.0
    pose.orientation.z = pose.orientation.w = math.sqrt(0.5)
    sim.publisher("/b/amcl_pose", PoseWithCovarianceStamped).publish(estimate)
    sim.publisher("/b/plan", Path).publish(path([(1.5, 2), (1.5, 3)]))
    local = grid("odom", np.zeros((24, 24)), (-1.5, -1.5))
    sim.publisher("/b/local_costmap/costmap", OccupancyGrid).publish(local)
    last = recorded(
        lambda r, t: (
            r.navigation.plan("b", t)
            and r.navigation.estimate("b", t)
            and r.navigation.grid("b", "local", t)
            and r.navigation.grid("b", "global", t).cells.max() == 100
        )
    )
    sim.ok("ResetSimulation")
    sim.set_state(SimulationState.STATE_PAUSED)
    sim.step(40)
    sim.process.terminate()
    assert sim.process.wait() == 0

    with open_recording(file, 1) as recording:  # Nav2 does not send a costmap again after a reset.
        assert (recording.navigation.grid("b", "global", math.inf).cells == changed).all()
    with open_recording(file, 0) as recording:
        navigation = recording.navigation
        assert navigation.costmaps == {"b": ["global", "local"]}
        seen = navigation.belief("b", "local", last)
        # Odometry starts where the robot does, with x ahead.
        assert seen.plan == approx(np.array([[0, 0], [1, 0]]), abs=5e-3)
        assert seen.believed.heading[0] == approx([0, 0], abs=5e-3)
        assert navigation.belief("b", "global", last).true.heading[0] == approx([1, 2], abs=5e-3)
        early = navigation.belief("b", "global", first)
        assert (early.grid.cells == cells).all()
        assert (early.believed, len(early.plan)) == (None, 0)
        assert navigation.belief("b", "global", 0.1) is None

        frame = Image.new("RGB", (1000, 800), "magenta")
        overlays.paint(overlays.create('{"costmap": {"width": 804}}'), recording.at(last), frame)
    # The grid's 8 m are 800 pixels, and y points up. The legend below has the robot's colour too.
    picture = frame.crop((186, 60, 986, 650))
    block, believed = centre_of(picture, (20, 20, 20)), centre_of(picture, (21, 101, 224))
    assert block[0] == approx(600, abs=2)
    assert believed - block == approx([-250, -200], abs=3)

    other = json.dumps({"costmap": {"robot": "a"}})
    code, _, error = run("render", "--state", file, "--overlay", other)
    assert (code, "no costmap of 'a' was recorded, only of b" in error) == (2, True), error
