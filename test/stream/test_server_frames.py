"""What the server's frames show, through a real socket."""

import math

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from roqsim.core import commands
from roqsim.stream import requests
from roqsim.stream.protocol.frame import (
    JointKind,
    Kind,
    Mask,
    Prompt,
    PromptKind,
    SensorKind,
    Shape,
)
from roqsim.stream.requests import SpawnKind

from support.stream import (
    SOFT,
    pack,
    receive,
    sized,
    stepped,
    text,
    update,
)
from support.worlds import robot, world

ONE_BOX = """
<mujoco><worldbody><body name="crate" pos="1 2 3"><freejoint/>
  <geom type="box" size="0.5 1 1.5" rgba="1 0 0 1"/></body></worldbody></mujoco>
"""


def test_the_bytes_of_a_reply_are_as_specified(serve, write):
    with serve(write("box.xml", ONE_BOX)).dial() as peer:
        head = pack("iQiiid", 10021, 0b0101, 0, 0, 0, 0.0) + text("") + pack("II", 1, 1)
        part = text("1, 0, 0, 1") + pack("4f7fi", 1, 2, 3, 0, 1, 2, 3, 1, 0, 0, 0, 0)
        peer.sendall(sized(update(features=0b0101)))
        first = pack("I?i?i", 30, False, 1, False, 1) + text("crate") + pack("3i", 0, 2, 0)
        assert receive(peer) == head + first + part + pack("6i", 0, 0, 0, 0, -1, 0)
        for byte in sized(update(features=0b0101, selected=30)):
            peer.sendall(bytes([byte]))
        detail = pack("5i13f", 0, 7, 6, 1, 0, 1, 2, 3, 1, *[0] * 9) + text("ROOT")
        detail += pack("i6f", 4, 1, 2, 3, 0, 0, 0) + pack("i3f", 0, 1, 2, 3)
        later = pack("I?i?i", 30, True, 1, False, 1)
        assert receive(peer) == head + later + part + pack("4i", 0, 0, 0, 0) + detail + pack("i", 0)


def test_a_robot_comes_with_its_links_sensors_and_joints(serve, connect):
    client, frame = connect(serve(world(robot(at=(1, 2, None, 0.5)))))
    bot = frame.find("robot")
    masks = [part.mask for part in bot.parts]
    assert bot.kind is Kind.ARTICULATED
    assert masks == sorted(masks)
    assert set(masks) == {Mask.LINK_VISUAL, Mask.LINK_COLLISION}
    frame = stepped(client, 300, select=bot.tag)
    sensors = {sensor.kind: sensor for sensor in frame.find("robot").sensors}
    assert sensors[SensorKind.LIDAR].spec == approx((360, 1, 0, 0, 0.164, 12, 10 * math.tau))
    assert sensors[SensorKind.IMU].reading == approx((0, 0, 9.81, 0, 0, 0), abs=0.05)
    assert sensors[SensorKind.RGB].pose.yaw == approx(0.5, abs=1e-3)
    kinds = [joint.kind for joint in frame.detail.joints]
    assert kinds == [JointKind.FLOATING, JointKind.REVOLUTE, JointKind.REVOLUTE]
    assert frame.detail.pose.position[:2] == approx((1, 2), abs=1e-3)
    assert frame.detail.joints[1].axis == approx((-math.sin(0.5), math.cos(0.5), 0), abs=2e-3)
    assert "rplidar_link" in dict(frame.detail.frames)


@pytest.mark.parametrize("cone", ["pyramidal", "elliptic"])
def test_contacts_carry_the_weight_and_the_friction_with_both_tags(serve, connect, write, cone):
    slope = f"""
    <mujoco><option cone="{cone}" gravity="2 0 -9"/>
    <worldbody><geom name="floor" type="plane" size="0 0 1"/>
    <body name="crate" pos="0 0 0.1"><freejoint/><geom type="box" size="0.2 0.2 0.1" mass="3"/></body>
    </worldbody></mujoco>"""
    client, _ = connect(serve(write("slope.xml", slope)))
    frame = stepped(client, 500)
    assert frame.contacts[:, 3:].sum(axis=0) == approx((-2 * 3, 0, 9 * 3), abs=0.02)
    assert frame.contact_tags.tolist() == [[frame.find("floor").tag, frame.find("crate").tag]] * 4


def test_a_cloth_sends_its_triangles_once_and_a_tendon_is_a_polyline(serve, connect, write):
    client, first = connect(serve(write("soft.xml", SOFT)))
    size = client.reply_size
    frame = stepped(client, 100)
    before, after = (each.find("cloth").parts[0].mesh for each in (first, frame))
    assert (after.vertices.shape, after.triangles.shape) == ((12, 3), (12, 3))
    assert after.triangles is before.triangles
    assert client.reply_size < size
    assert after.vertices[:, 2] == approx(5 - 9.81 * 0.2**2 / 2, abs=0.005)
    rope = frame.find("rope").instances
    assert rope.shape is Shape.POLYLINE
    assert rope.rows.tolist() == [approx((0, 0.02, 0.02, 1, 2, 0, 1.5, 1, 0, 0, 0), abs=2e-3)]


def test_an_edited_mesh_or_height_map_keeps_its_tag(serve, connect, tmp_path):
    Image.fromarray(np.array([[0, 1], [2, 3]], np.uint8)).save(tmp_path / "map.png")
    served = serve(world())
    client, _ = connect(served)
    spawned = requests.Spawn(SpawnKind.HEIGHT_MAP, "hill", (0, 0, 2, 2, 1, 0), file="map.png")
    before = client.update(spawned).find("hill")
    served.call(commands.EditGeom("hill/shape", heights=[[0, 5], [1, 2]]))
    after = client.update().find("hill")
    assert after.tag == before.tag
    assert after.parts[0].grid.heights == approx(np.array([[0, 5], [1, 2]]), abs=1e-5)


def test_prompts_reach_the_client_once(serve, connect):
    served = serve(world(robot()))
    client, frame = connect(served)
    server = served.server
    server.set_camera((1, 2, 3), (0, 0, 0.5))
    server.focus("robot")
    server.focus("nobody")
    server.start_video("run.mp4")
    server.request_screenshot()
    server.stop_video()
    assert client.update().prompts == (
        Prompt(PromptKind.CAMERA, (1, 2, 3, 0, 0, 0.5)),
        Prompt(PromptKind.FOCUS, (frame.find("robot").tag,)),
        Prompt(PromptKind.START_VIDEO, ("run.mp4",)),
        Prompt(PromptKind.SCREENSHOT),
        Prompt(PromptKind.STOP_VIDEO),
    )
    assert client.update().prompts == ()
