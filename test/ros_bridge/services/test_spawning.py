"""Spawning and deleting."""

import math

from pytest import approx
from simulation_interfaces import msg
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from support.lab import (
    BALL,
    FAILED,
    MESHED,
    OK,
)
from support.ros import LATCHED, xyz
from support.standard import spawn_request

URDF = """<robot name="lamp"><link name="foot">
<visual><geometry><box size="0.2 0.2 0.2"/></geometry></visual>
<collision><geometry><box size="0.2 0.2 0.2"/></geometry></collision></link>
<link name="shade"/><link name="bulb"><visual><geometry><sphere radius="0.05"/></geometry></visual></link>
<joint name="pole" type="fixed"><parent link="foot"/><child link="shade"/><origin xyz="0 0 1"/></joint>
<joint name="tilt" type="revolute"><parent link="shade"/><child link="bulb"/>
<limit lower="-1" upper="1" effort="5" velocity="1"/></joint></robot>"""


def test_spawning_by_name_uri_and_string(sim, folders):
    marble = folders[1] / "marble.xml"
    requests = [
        spawn_request("roqsim_assets:pallet"),
        spawn_request(marble.as_uri(), text="ignored, since there is a uri"),
        spawn_request(text=BALL, allow_renaming=True, at=(1.0, 0.0, 2.0), frame="drum_1"),
        spawn_request(text=BALL.replace(' model="marble"', ""), allow_renaming=True),
    ]
    assert [sim.ok("SpawnEntity", r).entity_name for r in requests] == [
        "pallet",
        "marble",
        "marble_1",
        "entity",
    ]
    assert xyz(sim.truth("marble_1").pose.position) == approx((-1, 2, 2))


def test_every_spawn_failure_has_its_code_and_leaves_the_world_alone(sim, folders):
    home, _, secret = folders
    before = sim.ok("GetEntitiesStates")
    cases = [
        (spawn_request("box", name="crate"), 101, "exists"),
        (spawn_request("box", name="a/b"), 102, "'/'"),
        (spawn_request(text=BALL.replace(' model="marble"', "")), 102, "no name"),
        (spawn_request(text="<city/>"), 103, "SDF"),
        (spawn_request(home / "notes.txt"), 103, ".urdf"),
        (
            spawn_request(
                text='<robot xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:m/></robot>'
            ),
            103,
            "xacro",
        ),
        (spawn_request(), 104, "give a model"),
        (spawn_request("barel"), 104, "did you mean 'barrel'"),
        (spawn_request("box", entity_namespace="1 bad"), 105, "namespace"),
        (spawn_request(text="<mujoco><worldbody>"), 106, "not valid XML"),
        (spawn_request(text=BALL.replace("0.1", "-1")), 106, "size"),
        (
            spawn_request(
                text=BALL.replace("<body>", '<body><replicate count="99999999"><site/></replicate>')
            ),
            106,
            "limit",
        ),
        (spawn_request(text=MESHED.format("gone.stl")), 107, "gone.stl"),
        (spawn_request(text=MESHED.format("notes.txt")), 108, "notes.txt"),
        (spawn_request("box", at=(math.nan, 0.0, 0.0)), 109, "finite"),
        (spawn_request("box", frame="nowhere"), 109, "nowhere"),
        (spawn_request(secret / "marble.xml"), FAILED, "--resource-dir"),
        (spawn_request(f"../{secret.name}/marble.xml"), FAILED, "--resource-dir"),
        (spawn_request("link.xml"), FAILED, "--resource-dir"),
        (
            spawn_request(text=f'<mujoco><include file="{secret}/marble.xml"/></mujoco>'),
            FAILED,
            "--resource-dir",
        ),
        (spawn_request(text=MESHED.format(secret / "m.stl")), FAILED, "--resource-dir"),
    ]
    for request, code, cause in cases:
        result = sim.call("SpawnEntity", request).result
        assert (result.result, cause in result.error_message) == (code, True), result
    assert sim.ok("GetEntitiesStates") == before


def test_a_namespace_whose_topics_are_taken_is_refused_as_such(sim):
    requests = (spawn_request("omni_base", name=name, entity_namespace="twin") for name in "ab")
    assert [sim.code("SpawnEntity", request) for request in requests] == [OK, 105]


def test_a_batch_is_answered_item_by_item(sim):
    def batch(*names):
        items = [spawn_request("ball", name=name, kind=msg.SpawnEntity) for name in names]
        response = sim.call("SpawnEntities", spawn_requests=items)
        return response.result.result, [(r.result.result, r.entity_name) for r in response.results]

    assert batch("a", "b") == (OK, [(OK, "a"), (OK, "b")])
    assert batch("c", "a", "d") == (150, [(OK, "c"), (101, ""), (OK, "d")])


def test_a_spawned_robot_has_its_own_topics_with_plain_frames_until_it_is_deleted(sim):
    sim.ok(
        "SpawnEntity", spawn_request("turtlebot3_waffle", name="second", entity_namespace="/tb3")
    )
    moving, static = (
        sim.listen("/tb3/tf", TFMessage),
        sim.listen("/tb3/tf_static", TFMessage, LATCHED),
    )

    def edges():
        return {
            (t.header.frame_id, t.child_frame_id) for m in moving + static for t in m.transforms
        }

    sim.step_until(lambda: {("odom", "base_footprint"), ("base_footprint", "base_scan")} <= edges())
    sim.until(
        lambda: (
            sim.node.count_subscribers("/tb3/cmd_vel") and sim.node.count_publishers("/tb3/scan")
        )
    )
    sim.ok("DeleteEntity", entity="second")
    sim.until(
        lambda: (
            not (
                sim.node.count_subscribers("/tb3/cmd_vel") or sim.node.count_publishers("/tb3/scan")
            )
        )
    )


def test_a_urdf_from_a_string_keeps_its_links_and_publishes_its_description(sim):
    assert (
        sim.ok("SpawnEntity", spawn_request(text=URDF, entity_namespace="lamp")).entity_name
        == "lamp"
    )
    height = sim.truth("lamp/shade").pose.position.z - sim.truth("lamp").pose.position.z
    assert height == approx(1)
    descriptions = sim.listen("/lamp/robot_description", String, LATCHED)
    assert '<link name="shade"' in sim.until(lambda: descriptions)[0].data


def test_every_spawnable_spawns_within_its_bounds(sim):
    response = sim.ok("GetSpawnables", sources=["no_such_package"])
    assert "no_such_package" in response.result.error_message
    uris = {getattr(s, "entity_resource", s).uri: s for s in response.spawnables}
    assert "roqsim_mobile:turtlebot4" in uris
    assert any(uri.endswith("/marble.xml") for uri in uris)
    assert not any("link.xml" in uri for uri in uris)
    for uri, spawnable in uris.items():
        name = sim.ok("SpawnEntity", spawn_request(uri, name="sample")).entity_name
        actual, promised = sim.ok("GetEntityBounds", entity=name).bounds, spawnable.spawn_bounds
        assert all(xyz(actual.points[0]) <= xyz(promised.points[0]) + 1e-6), uri
        assert all(xyz(actual.points[1]) >= xyz(promised.points[1]) - 1e-6), uri
        sim.ok("DeleteEntity", entity=name)
