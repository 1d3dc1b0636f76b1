"""A mirrored scene, seen by the simulator's own sensors."""

import math
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from PIL import Image
from pytest import approx

from roqsim import Pose
from roqsim.core import commands
from roqsim.optics.imaging import Channel, Exposure
from roqsim.render.views import Orbit, Size
from roqsim.stream import Frame, Mirror, Onboard, ProtocolError
from roqsim.stream.protocol.frame import (
    Instances,
    Kind,
    Mask,
    Mesh,
    Optics,
    Part,
    SceneObject,
    Sensor,
    SensorKind,
    Shape,
    Sweep,
)

from support.stream import SOFT, pack, receive, sized, stepped, text, update
from support.worlds import distance_to_walls, prop, robot, world

EXACT = {"range_stddev": 0.0, "dropout_percent": 0.0}
EYE = {"width": 64, "height": 48, "depth": True, "pos": [0.3, 0, 0.5]}
WALL = """
<mujoco><worldbody><geom type="box" size="0.1 9 9" pos="2.4 0 0" rgba="1 0 0 1"/>
<geom type="plane" size="0 0 1"/></worldbody></mujoco>
"""


def look(client, mirror, name="robot"):
    tag = client.update().find(name).tag
    mirror.update(client.update(select=tag), tag)


@pytest.mark.parametrize("model", ["turtlebot4", "turtlebot3_waffle", "husky_a200", "omni_base"])
def test_the_mirrors_scan_is_the_simulators(load, serve, connect, mirror, tmp_path, model):
    trimesh.creation.annulus(0.2, 0.6, 3).export(tmp_path / "pipe.stl")
    Image.fromarray(np.array([[0, 90, 0]] * 3, np.uint8)).save(tmp_path / "ridge.png")
    room = world(
        robot(model, at=(0.5, -1, None, 0.3), lidar=EXACT),
        prop("industrial_table", "table", at=(2, 1, None, 0.4)),
        prop("barrel", "barrel", at=(-1, 1)),
        prop("traffic_cone", "cone", at=(1.5, -2)),
        {"pedestrian": {"waypoints": [[-2, 0], [-2, 3]]}, "name": "walker"},
    )
    served = serve(room)
    client, _ = connect(served)
    look(client, mirror)
    config = next(p for p in served.session.simulation.scene.parts if p.address == "robot.lidar")
    angles = config.plan.config.angle_min, config.plan.config.angle_max
    onboard = Onboard(mirror, "robot", angles=angles)
    served.call(commands.SpawnShape("mesh", pose=Pose.at(3, -3), motion="static", file="pipe.stl"))
    served.call(commands.SpawnShape("height_map", (-3, -3, 2, 2, 0.02, -0.1), file="ridge.png"))
    served.call(commands.SpawnShape("capsule", (0.2, 2), pose=Pose.at(0, 3, 1.2)))
    served.sim.drive("robot", 0.2, 0.8)
    stepped(client, 400)
    look(client, mirror)
    mirrored, true = onboard.read("scan"), served.sim.read("scan")
    assert (mirrored.stamp, mirrored.angle_increment) == (true.stamp, true.angle_increment)
    assert np.isfinite(true.ranges).sum() > 50
    assert np.isclose(mirrored.ranges, true.ranges, rtol=0, atol=0.001).all()


def test_a_mirrored_scan_measures_the_room(serve, connect, mirror):
    client, _ = connect(serve(world(robot(at=(1, -2, None, 0.7)))))
    look(client, mirror)
    onboard = Onboard(mirror, "robot")
    scan, transforms = onboard.read("scan"), onboard.read("tf").transforms
    lidar = transforms[0].pose @ next(t.pose for t in transforms if t.child == scan.frame)
    headings = lidar.yaw + scan.angle_increment * np.arange(360)
    walls = [distance_to_walls(*lidar.position[:2], heading) for heading in headings]
    assert scan.ranges == approx(walls, abs=1e-3)


def test_odometry_joints_and_a_3d_lidar_follow_the_robot(serve, connect, mirror):
    beams = {"rays": 90, "channels": 4, "pos": [0, 0, 0.5]}
    served = serve(
        world(robot(diff_drive={"test_cmd": [0.2, 0.0]}, at=(0, 0, None, 1), lidar_3d=beams))
    )
    client, _ = connect(served)
    stepped(client, 500)
    look(client, mirror)
    onboard = Onboard(mirror, "robot")
    odometry, joints = onboard.read("odom"), onboard.read("joint_states")
    assert odometry.twist.linear == approx((0.2, 0, 0), abs=0.005)
    assert odometry.pose.yaw == approx(1, abs=0.01)
    assert joints.names == ["left_wheel_joint", "right_wheel_joint"]
    assert joints.velocities == approx([0.2 / 0.03575] * 2, rel=0.02)
    assert onboard.read("imu/data").linear_acceleration == approx((0, 0, 9.81), abs=0.1)
    np.testing.assert_allclose(
        onboard.read("points").points, served.sim.read("robot.lidar_3d/points").points, atol=1e-3
    )


def test_a_mirrored_camera_sees_the_wall_where_it_is(serve, connect, mirror, write):
    client, _ = connect(serve(world(robot(camera=EYE), world=str(write("wall.xml", WALL)))))
    look(client, mirror)
    onboard = Onboard(mirror, "robot")
    red, green, blue = onboard.read("camera/image_raw").pixels[10, 32]
    assert red > 80 > max(green, blue)
    assert onboard.read("camera/depth/image_raw").pixels[:24] == approx(2.0, abs=2e-3)
    assert onboard.read("camera/camera_info").fy == approx(24 / math.tan(math.pi / 8))


@pytest.mark.parametrize(
    ("keys", "degrees", "exact"),
    [
        ({"cx": 32, "cy": 24, "encoding": "mono16"}, 90, True),
        ({"cx": 20}, 90, False),
        ({"fy": 40}, 90, False),
        ({"distortion": [0.1, 0, 0, 0, 0]}, 90, False),
        ({"lens": "fisheye", "fx": 20}, 120, False),
    ],
)
def test_a_lens_goes_as_the_nearest_pinhole_and_the_server_says_if_that_differs(
    serve, connect, mirror, caplog, keys, degrees, exact
):
    client, _ = connect(serve(world(robot(camera=EYE | {"fx": 32, "depth_bias": 0.1} | keys))))
    look(client, mirror)
    optics = {sensor.name: sensor.spec for sensor in mirror.find("robot").sensors}
    assert optics["camera:color"].view == approx(math.radians(degrees))
    assert optics["camera:depth"].noise_mean == 0.1
    assert caplog.text.count("the lens of robot.camera") == (not exact)


def test_a_manual_camera_publishes_the_clients_picture_in_its_encoding(
    serve, connect, mirror, write
):
    eye = EYE | {"source": "manual", "encoding": "bgra8"}
    served = serve(world(robot(camera=eye), world=str(write("wall.xml", WALL))))
    client, _ = connect(served, photographer=mirror.photograph)
    stepped(client, 50)
    blue, green, red, alpha = served.sim.read("robot.camera/image").pixels[10, 32]
    assert alpha == 255 > red > 80 > max(green, blue)


def test_the_sky_has_no_depth(serve, connect, mirror):
    client, _ = connect(serve(world(robot(camera=EYE), world="empty_floor")))
    look(client, mirror)
    assert (Onboard(mirror, "robot").read("camera/depth/image_raw").pixels[:23] == np.inf).all()


def test_a_manual_camera_is_drawn_by_the_client_once_a_period(serve, connect, mirror, write):
    eye = EYE | {"source": "manual"}
    served = serve(world(robot(camera=eye), world=str(write("wall.xml", WALL))))
    assert not served.sim.read("robot.camera/image").pixels.any()
    client, frame = connect(served, photographer=mirror.photograph)
    assert len(frame.due_cameras) == 2
    assert not stepped(client, 49).due_cameras
    assert served.sim.read("robot.camera/image").time == 0
    stepped(client, 1)
    image, depth = (served.sim.read(f"robot.camera/{name}") for name in ("image", "depth"))
    red, green, blue = image.pixels[10, 32]
    assert red > 80 > max(green, blue)
    assert depth.time == 0.1
    assert depth.pixels[10] == approx(2.0, abs=0.01)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [("right", ""), ("update", "sensor update was due"), ("small", "2 x 1"), ("short", "no room")],
)
def test_the_bytes_of_a_sensor_update(serve, caplog, answer, reason):
    served = serve(world(robot(camera={"source": "manual", "width": 2, "height": 1})))
    with served.dial() as peer:
        peer.sendall(sized(update()))
        reply = receive(peer)
        tag = reply[reply.index(text("robot")) - 14 :][:4]
        entry = pack("iQii", 10021, 15, 1, 1) + tag + pack("i", 1) + text("camera:color")
        bgra = bytes([1, 2, 3, 255, 4, 5, 6, 255])
        frames = {
            "right": entry + pack("ii", 2, 1) + bgra,
            "update": update(),
            "small": entry + pack("ii", 1, 1) + bgra[:4],
            "short": entry + pack("ii", 2, 1) + bgra[:4],
        }
        peer.sendall(sized(frames[answer]))
        assert receive(peer) == (None if reason else pack("iQ", 10021, 15))
    assert reason in caplog.text
    pixels = served.sim.read("robot.camera/image").pixels.tolist()
    assert pixels == ([[[0, 0, 0]] * 2] if reason else [[[3, 2, 1], [6, 5, 4]]])


def depth_from(mirror, eye, target):
    view, pictures = Orbit.between(eye, target).view(Size(33, 33), 10), []
    mirror.renderer.request(0, Exposure(mirror.snapshot(), view, Channel.DEPTH, pictures.append))
    mirror.renderer.wait()
    return pictures[0].depth[16, 16]


@pytest.mark.gl
def test_a_cloth_and_a_tendon_move_without_a_new_model(serve, connect, mirror, write):
    client, frame = connect(serve(write("soft.xml", SOFT)))
    mirror.update(frame)
    generation = mirror.generation
    mirror.update(stepped(client, 100))
    assert mirror.generation == generation
    assert depth_from(mirror, (0.01, 0, 6), (0, 0, 0)) == approx(1 + 9.81 * 0.2**2 / 2, abs=0.01)
    assert depth_from(mirror, (1, 0, 1.5), (2, 0, 1.5)) == approx(0.99, abs=0.002)


def single(tag, shape, size, name="", appearance="red", **keys):
    part = Part(shape, Mask.SINGLE_BODY, 0, appearance, (*size, 0, 0, 0, 0)[:4], **keys)
    return SceneObject(tag, name, Kind.COMPOUND, (part,))


def in_a_row(*objects):
    poses = [(10 * index, 0, 0, 1, 0, 0, 0) for index, item in enumerate(objects) if item.parts]
    return Frame(0, time=0.0, objects=objects, poses=np.array(poses, np.float32))


def test_what_only_other_servers_send_is_mirrored_too(stack, tmp_path):
    (tmp_path / "shared/meshes").mkdir(parents=True)
    for folder in ("shared/meshes", "."):
        trimesh.creation.box((1, 1, 1)).export(tmp_path / folder / f"{len(folder)}.stl")
    private = str(tmp_path / "1.stl")
    triangle = Mesh(
        np.array([(-1, -1, 1), (1, -1, 1), (0, 2, 1)], np.float32), np.array([(0, 1, 2)])
    )
    grains = np.array([(0, 0.5, 0, 0, 50, 0, 1, 1, 0, 0, 0)], np.float32)
    colors = np.ones((2, 4), np.float32)
    mirror = stack.enter_context(Mirror([tmp_path / "shared"]))
    mirror.update(
        in_a_row(
            single(1, Shape.CONE, (1, 4), "a/b"),
            single(2, Shape.MESH, (1, 1, 6), "a/b", mesh=Mesh(file="C:\\robot\\meshes\\13.stl")),
            single(3, Shape.MESH, (1, 1, 1), mesh=triangle),
            single(4, Shape.MESH, (1, 1, 1), mesh=Mesh(file=private)),
            single(5, Shape.BOX, (1, 1, 1), appearance="Invisible"),
            SceneObject(
                6,
                "sand",
                Kind.GRANULAR,
                instances=Instances(Shape.SPHERE, Mask.VISUAL, colors, grains),
            ),
            single(7, Shape.MESH, (0, 0, 0), mesh=triangle),
            single(8, Shape.GROUND, (-5,)),
        )
    )
    tops = [
        9 - depth_from(mirror, (10 * index + 1e-4, 0, 9), (10 * index, 0, 0)) for index in range(7)
    ]
    assert tops == approx([2, 3, 1, -5, -5, 1.5, -5], abs=0.02)
    assert mirror.unresolved == [private]
    assert (mirror.tags["a_b"], mirror.tags["a_b_2"]) == (1, 2)


@pytest.mark.filterwarnings("error")
def test_sensors_with_absurd_numbers_are_bounded_or_left_out(mirror, caplog):
    outside = Pose((-3, 0, 0))
    sensors = (
        Sensor(SensorKind.DEPTH, "eye", Optics(3, 3, 0.1, 1e300, 0.1), pose=outside),
        Sensor(SensorKind.LIDAR, "far", Sweep(4, 1, 0, 0, 0.1, 1e300, 60), pose=outside),
        Sensor(SensorKind.LIDAR, "dense", Sweep(2**31 - 1, 1, 0, 0, 0.1, 9, 60)),
    )
    item = single(1, Shape.BOX, (2, 2, 2), "bot")
    mirror.update(in_a_row(replace(item, kind=Kind.ARTICULATED, sensors=sensors)))
    onboard = Onboard(mirror, "bot")
    assert onboard.read("eye/depth/image_raw").pixels[1, 1] == approx(2, abs=0.01)
    assert onboard.read("scan").range_max == 1e6
    assert "'dense' is left out" in caplog.text


def test_a_scene_too_large_to_mirror_is_refused(mirror, monkeypatch):
    monkeypatch.setattr("roqsim.stream.mirror.mirror_model.MAX_BODIES", 100)
    item = single(1, Shape.BOX, (1, 1, 1))
    far_link = replace(item, kind=Kind.ARTICULATED, parts=(item.parts[0]._replace(body=2**31 - 1),))
    with pytest.raises(ProtocolError, match="cannot be mirrored"):
        mirror.update(in_a_row(far_link))
    mirror.update(in_a_row(item))
    assert mirror.entities == ["object"]


def test_an_ellipsoid_is_sent_as_a_closed_mesh(serve, connect, write):
    egg = '<body name="egg"><freejoint/><geom type="ellipsoid" size=".1 .2 .3"/></body>'
    write("egg.xml", f"<mujoco><worldbody>{egg}</worldbody></mujoco>")
    mesh = connect(serve(world(world="egg.xml")))[1].find("egg").parts[0].mesh
    solid = trimesh.Trimesh(mesh.vertices, mesh.triangles)
    assert solid.is_volume
    assert solid.volume == pytest.approx(4 / 3 * math.pi * 0.006, rel=0.02)
