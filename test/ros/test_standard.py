"""Conformance to simulation_interfaces, as a client sees it. It runs on either field layout."""

import contextlib
import math
import os

import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Quaternion, Twist, Vector3
from nav_msgs.msg import Odometry
from pytest import approx
from rclpy.action import ActionClient
from simulation_interfaces import msg, srv
from simulation_interfaces.action import SimulateSteps
from simulation_interfaces.msg import (
    Bounds,
    EntityCategory,
    EntityFilters,
    SimulationState,
    TagsFilter,
)
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from support.ros import BRIDGE, LATCHED, RELIABLE, Remote, snake, xyz, yaw
from support.standard import load_request, move_request, spawn_request
from support.worlds import prop, robot, world

UNSUPPORTED, OK, NOT_FOUND, WRONG_STATE, FAILED = range(5)
STOPPED, PLAYING, PAUSED, QUITTING, NO_WORLD, LOADING = range(6)

WORLD = (
    world(
        robot(),
        prop(
            "box",
            "crate",
            (2, 0, None, math.pi / 4),
            tags=["cargo", "heavy"],
            description="A crate",
        ),
        prop("barrel", "drum_1", (-2, 2), motion="static", tags=["cargo"]),
        {"pedestrian": {"waypoints": [[4, -4]]}, "name": "person"},
        prop("ball", "drone", (0, 3, 1), motion="driven"),
        name="lab",
    )
    + """
description: A test lab
tags: [indoor, lab]
poses:
  dock: {position: {x: 1, y: 2}, orientation: {yaw: 1}, tags: [spawn, charge], size: [2, 4, 1]}
  door: {position: {x: 4, z: 1}, tags: [goal], radius: 0.5, description: The way out}
  corner: {position: {x: -4, y: -4}, tags: [spawn]}
"""
)
EVERYONE = ["crate", "drone", "drum_1", "person", "robot"]
BALL = '<mujoco model="marble"><worldbody><body><geom size="0.1"/></body></worldbody></mujoco>'
MESHED = """<mujoco><asset><mesh name="m" file="{}"/></asset>
<worldbody><geom type="mesh" mesh="m"/><geom size="1"/></worldbody></mujoco>"""
URDF = """<robot name="lamp"><link name="foot">
<visual><geometry><box size="0.2 0.2 0.2"/></geometry></visual>
<collision><geometry><box size="0.2 0.2 0.2"/></geometry></collision></link>
<link name="shade"/><link name="bulb"><visual><geometry><sphere radius="0.05"/></geometry></visual></link>
<joint name="pole" type="fixed"><parent link="foot"/><child link="shade"/><origin xyz="0 0 1"/></joint>
<joint name="tilt" type="revolute"><parent link="shade"/><child link="bulb"/>
<limit lower="-1" upper="1" effort="5" velocity="1"/></joint></robot>"""


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """The world's folder, a --resource-dir, and one that requests may not read."""
    home, allowed, secret = (
        tmp_path_factory.mktemp(name) for name in ("home", "allowed", "secret")
    )
    (home / "lab.yaml").write_text(WORLD)
    (home / "notes.txt").write_text("not a model")
    (home / "city.sdf").write_text("<sdf/>")
    (allowed / "yard.yaml").write_text("tags: [outdoor]\nsim: {world: empty_floor}")
    for folder in (allowed, secret):
        (folder / "marble.xml").write_text(BALL)
    (home / "link.xml").symlink_to(secret / "marble.xml")
    return home, allowed, secret


@pytest.fixture(scope="module")
def node(folders):
    command = [*BRIDGE, "--world", folders[0] / "lab.yaml", "--resource-dir", folders[1]]
    with contextlib.closing(Remote(command)) as remote:
        yield remote


@pytest.fixture
def sim(node, folders):
    """The lab, newly loaded and paused."""
    node.ok("LoadWorld", load_request(uri=str(folders[0] / "lab.yaml")))
    assert node.set_state(PAUSED) == OK
    return node


def bounds(kind, *points):
    return Bounds(
        type=kind, points=[Vector3(x=float(x), y=float(y), z=float(z)) for x, y, z in points]
    )


def entities(sim, **filters):
    return sorted(sim.ok("GetEntities", filters=EntityFilters(**filters)).entities)


def state(sim):
    return sim.ok("GetSimulationState").state.state


def test_the_layout_is_the_one_that_was_asked_for():
    layout = "2" if hasattr(srv.SetEntityState.Request(), "set_pose") else "1"
    assert layout == os.environ.get("ROQSIM_TEST_LAYOUT", layout)


def test_all_22_services_are_served_and_every_feature_is_listed(sim):
    names = {f"/{snake(name)}" for name in dir(srv) if name[0].isupper() and "_" not in name}
    assert len(names) == 22
    sim.until(lambda: names <= dict(sim.node.get_service_names_and_types()).keys())
    features = sim.call("GetSimulatorFeatures").features
    constants = {
        getattr(msg.SimulatorFeatures, n)
        for n in dir(msg.SimulatorFeatures)
        if n.isupper() and n != "SLOT_TYPES" and n[0] != "_"
    }
    assert set(features.features) == constants
    assert set(features.spawn_formats) == {"urdf", "xacro", "mjcf"}


def test_state_transitions(sim):
    assert [sim.set_state(s) for s in (PAUSED, PLAYING, PLAYING, STOPPED, STOPPED)] == [
        101,
        OK,
        101,
        OK,
        101,
    ]
    assert (state(sim), sim.now()) == (STOPPED, 0)
    assert sim.code("StepSimulation", steps=1) == FAILED
    assert [sim.set_state(s) for s in (NO_WORLD, LOADING, 77, PAUSED, PLAYING)] == [
        103,
        103,
        103,
        OK,
        OK,
    ]
    assert sim.code("StepSimulation", steps=1) == FAILED


def test_a_step_takes_one_step_by_default(sim):
    sim.ok("StepSimulation")
    assert sim.now() == 0.002


@pytest.mark.parametrize("scope", [0, 1, 2, 3, 4, 5, 6, 7, 255])
def test_each_reset_scope(sim, scope):
    sim.ok("SpawnEntity", spawn_request("box"))
    sim.ok("DeleteEntity", entity="robot")
    sim.ok("SetEntityState", move_request("drum_1"))
    sim.step(5)
    sim.ok("ResetSimulation", scope=scope)
    time, poses, spawned = ((scope or 7) & bit != 0 for bit in (1, 2, 4))
    assert sim.now() == (0 if time else 0.01)
    assert sim.truth("drum_1").pose.position.x == (-2 if poses else 0)
    assert entities(sim) == (EVERYONE if spawned else ["box", *EVERYONE[:-1]])
    assert state(sim) == PAUSED


def test_an_undefined_reset_scope_is_unsupported(sim):
    assert sim.code("ResetSimulation", scope=8) == UNSUPPORTED


def test_the_start_up_robot_still_drives_after_a_full_reset(sim):
    sim.ok("ResetSimulation")
    publisher, odometry = sim.publisher("/cmd_vel", Twist), sim.listen("/odom", Odometry)
    sim.until(
        lambda: odometry and odometry[-1].twist.twist.linear.x > 0.1,
        lambda: (publisher.publish(Twist(linear=Vector3(x=0.2))), sim.step(50)),
    )
    sim.node.destroy_publisher(publisher)


@pytest.fixture
def steps(sim):
    client = ActionClient(
        sim.node, SimulateSteps, "/simulate_steps", feedback_sub_qos_profile=RELIABLE
    )
    sim.until(client.server_is_ready)
    feedback = []

    def send(count):
        goal = SimulateSteps.Goal(steps=count)
        return sim.result(client.send_goal_async(goal, lambda m: sim.collect(feedback, m.feedback)))

    # Until feedback is known to get through.
    sim.until(lambda: feedback, lambda: sim.result(send(10).get_result_async()))
    sim.ok("ResetSimulation")
    return send, feedback


def test_the_action_gives_feedback_after_each_step(sim, steps):
    send, feedback = steps
    goal = send(20)
    sim.until(lambda: (feedback[-1].completed_steps, feedback[-1].remaining_steps) == (20, 0))
    outcome = sim.result(goal.get_result_async())
    assert (outcome.status, outcome.result.result.result, sim.now()) == (
        GoalStatus.STATUS_SUCCEEDED,
        OK,
        0.04,
    )
    # rclpy drops feedback that overtakes the goal's acceptance.
    heard = [f.completed_steps for f in feedback if f.completed_steps + f.remaining_steps == 20]
    assert heard == list(range(heard[0], 21))


def test_the_action_can_be_cancelled_and_fails_while_playing(sim, steps):
    send, feedback = steps
    goal = send(2**62)
    sim.until(lambda: feedback[-1].remaining_steps > 10)
    assert sim.result(goal.cancel_goal_async()).goals_canceling
    assert sim.result(goal.get_result_async()).status == GoalStatus.STATUS_CANCELED
    sim.step(0)
    assert (sim.now(), state(sim)) == (sim.now(), PAUSED)
    sim.set_state(PLAYING)
    outcome = sim.result(send(5).get_result_async())
    assert (outcome.status, outcome.result.result.result) == (GoalStatus.STATUS_ABORTED, FAILED)


def test_filters_by_name_category_and_tags_combine(sim):
    def categories(*codes):
        return [EntityCategory(category=code) for code in codes]

    assert entities(sim) == EVERYONE
    assert entities(sim, filter="^dr(one|um_[[:digit:]]+)$") == ["drone", "drum_1"]
    by_category = [entities(sim, categories=categories(code)) for code in (0, 1, 2, 4, 5)]
    assert by_category == [["crate"], ["robot"], ["person"], ["drone"], ["drum_1"]]
    assert entities(sim, categories=categories(1, 2), filter="o.$") == ["person", "robot"]
    assert entities(sim, tags=TagsFilter(tags=["cargo", "heavy"])) == ["crate", "drum_1"]
    assert entities(sim, tags=TagsFilter(tags=["cargo", "heavy"], filter_mode=1)) == ["crate"]


def test_filters_by_overlap(sim):
    # The crate is turned by 45°, so a corner is 0.2 * √2 = 0.283 m from its centre at (2, 0).
    assert entities(sim, bounds=bounds(Bounds.TYPE_SPHERE, (3, 0, 0.2), (0.73, 0, 0))) == ["crate"]
    assert entities(sim, bounds=bounds(Bounds.TYPE_SPHERE, (3, 0, 0.2), (0.70, 0, 0))) == []
    assert entities(sim, bounds=bounds(Bounds.TYPE_SPHERE, (2, 0, 0.2), (0, 0, 0))) == ["crate"]
    assert entities(sim, bounds=bounds(Bounds.TYPE_BOX, (1, 5, 0.5), (-5, -1, 0))) == [
        "drum_1",
        "robot",
    ]
    assert entities(sim, bounds=bounds(Bounds.TYPE_BOX, (2.5, 0.5, 1), (2.2, 0.2, 0))) == []
    triangle = bounds(Bounds.TYPE_CONVEX_HULL, (1, 1, 0.1), (5, 1, 0.1), (4.2, -5, 0.1))
    assert entities(sim, bounds=triangle) == ["crate", "person"]


@pytest.mark.parametrize(
    ("filters", "code"),
    [
        ({"filter": "(unclosed"}, FAILED),
        ({"filter": "((a{999}){999}){999}"}, FAILED),
        ({"filter": "a" * 5000}, FAILED),
        ({"bounds": bounds(9)}, UNSUPPORTED),
        ({"bounds": bounds(Bounds.TYPE_SPHERE, (0, 0, 0))}, FAILED),
        ({"bounds": bounds(Bounds.TYPE_BOX, (math.nan, 0, 0), (0, 0, 0))}, FAILED),
        ({"categories": [EntityCategory(category=3)]}, UNSUPPORTED),
        ({"tags": TagsFilter(filter_mode=2)}, UNSUPPORTED),
    ],
)
def test_a_bad_filter_is_refused(sim, filters, code):
    for service in ("GetEntities", "GetEntitiesStates"):
        assert sim.code(service, filters=EntityFilters(**filters)) == code


def test_a_pattern_that_makes_backtracking_explode_is_answered(sim):
    sim.ok("SpawnEntity", spawn_request("box", name="a" * 100 + "!"))
    assert entities(sim, filter="^(a+)+$") == []


def test_states_are_ground_truth_in_the_world(sim):
    sim.step(1)
    response = sim.ok("GetEntitiesStates", filters=EntityFilters(filter="crate|drone"))
    states = dict(zip(response.entities, response.states, strict=True))
    assert xyz(states["drone"].pose.position) == approx((0, 3, 1))
    assert yaw(states["crate"].pose.orientation) == approx(math.pi / 4)
    assert states["crate"] == sim.truth("crate")
    assert states["crate"].header.frame_id == "world"


def test_a_state_is_set_at_once_in_any_known_frame(sim):
    sim.ok("SetEntityState", move_request("robot", (1.0, 0.0, 1.0), 2.0, frame="crate"))
    moved = sim.truth()
    assert xyz(moved.pose.position) == approx((2 + math.sqrt(0.5), math.sqrt(0.5), 1))
    assert xyz(moved.twist.linear) == approx((math.sqrt(2), math.sqrt(2), 0))
    assert xyz(moved.acceleration.linear) == approx((0, 0, -9.81), abs=1e-6)


def test_setting_a_state_refuses_what_the_standard_says(sim):
    unnormalised, pushed = move_request("crate"), move_request("drum_1")
    unnormalised.state.pose.orientation = Quaternion(w=0.0)
    pushed.state.acceleration.linear.z = 1.0
    requests = [
        (unnormalised, 101),
        (move_request("crate", (math.inf, 0.0, 0.0)), 101),
        (move_request("drum_1", velocity=1.0), FAILED),
        (pushed, FAILED),
        (move_request("crate", velocity=math.nan), FAILED),
        (move_request("crate", frame="nowhere"), NOT_FOUND),
    ]
    assert [sim.code("SetEntityState", request) for request, _ in requests] == [
        code for _, code in requests
    ]
    assert [sim.truth(name).pose.position.x for name in ("crate", "drum_1")] == [2, -2]


def test_the_flags_of_2x_choose_what_is_set(sim):
    request = move_request("crate", velocity=1.0)
    flagged = hasattr(request, "set_pose")
    if flagged:
        request.set_pose = False
    sim.ok("SetEntityState", request)
    crate = sim.truth("crate")
    assert (crate.pose.position.x, crate.twist.linear.x) == (2 if flagged else 0, 1)


@pytest.mark.parametrize(
    "service",
    [
        "DeleteEntity",
        "GetEntityState",
        "SetEntityState",
        "GetEntityInfo",
        "SetEntityInfo",
        "GetEntityBounds",
    ],
)
def test_an_unknown_entity_is_not_found(sim, service):
    result = sim.call(service, entity="crat").result
    assert (result.result, "did you mean 'crate'" in result.error_message) == (NOT_FOUND, True)


def test_info_is_read_and_overwritten(sim):
    info = sim.ok("GetEntityInfo", entity="crate").info
    assert (info.category.category, info.description, info.tags) == (
        0,
        "A crate",
        ["prop", "cargo", "heavy"],
    )
    new = msg.EntityInfo(category=EntityCategory(category=4), tags=["fragile"])
    sim.ok("SetEntityInfo", entity="crate", info=new)
    assert sim.ok("GetEntityInfo", entity="crate").info == new
    assert entities(sim, tags=TagsFilter(tags=["fragile", "heavy"], filter_mode=1)) == []


def test_bounds_are_in_the_roots_frame_with_the_upper_corner_first(sim):
    box = sim.ok("GetEntityBounds", entity="crate").bounds
    assert box.type == Bounds.TYPE_BOX
    assert [*xyz(box.points[0]), *xyz(box.points[1])] == approx(
        [0.2, 0.2, 0.4, -0.2, -0.2, 0], abs=0.003
    )


def test_named_poses_and_their_bounds(sim):
    assert [p.name for p in sim.ok("GetNamedPoses", tags=TagsFilter(tags=["spawn"])).poses] == [
        "dock",
        "corner",
    ]
    dock, door, _ = sim.ok("GetNamedPoses").poses
    assert (*xyz(dock.pose.position), yaw(dock.pose.orientation)) == approx((1, 2, 0, 1))
    assert (door.description, door.tags) == ("The way out", ["goal"])
    assert [
        sim.ok("GetNamedPoseBounds", name=name).bounds for name in ("dock", "door", "corner")
    ] == [
        bounds(Bounds.TYPE_BOX, (2, 4, 1), (0, 0, 0)),
        bounds(Bounds.TYPE_SPHERE, (4, 0, 1), (0.5, 0, 0)),
        bounds(Bounds.TYPE_EMPTY),
    ]
    assert sim.code("GetNamedPoseBounds", name="roof") == NOT_FOUND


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
        (spawn_request(text="<sdf version='1.9'/>"), 103, "SDF"),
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


def test_loading_clears_everything_and_stops(sim, folders):
    current = sim.ok("GetCurrentWorld").world
    assert (current.name, current.description, current.tags) == (
        "lab",
        "A test lab",
        ["indoor", "lab"],
    )
    assert current.world_resource.uri == (folders[0] / "lab.yaml").as_uri()
    sim.step(10)
    assert sim.ok("LoadWorld", load_request(folders[1] / "yard.yaml")).world.name == "yard"
    assert (entities(sim), state(sim), sim.now()) == ([], STOPPED, 0)
    sim.until(lambda: not sim.node.count_publishers("/scan"))
    sim.ok("LoadWorld", load_request(text=world(robot(name="solo"))))
    assert entities(sim) == ["solo"]
    sim.ok("LoadWorld", load_request(text=BALL.replace("<body>", '<body name="b" pos="0 0 3">')))
    assert sim.truth("b").pose.position.z == 3


def test_every_load_failure_has_its_code_and_leaves_the_world_alone(sim, folders):
    strict = {"fail_on_unsupported_element": True}
    (folders[0] / "evil.py").write_text(f"open({str(folders[0] / 'ran')!r}, 'w')")
    cases = [
        (load_request(folders[0] / "city.sdf"), 101),
        (load_request(text="<sdf/>"), 101),
        (load_request(), 102),
        (load_request("nowhere.yaml"), 102),
        (load_request(text="sim: ["), 103),
        (load_request(text="sim: {timestep: fast}"), 103),
        (load_request(text=world({"evil.py:Evil": {}})), 103),
        (load_request(text=world(prop("gone.xml", "gone"))), 104),
        (load_request(text=MESHED.format("gone.stl")), 104),
        (load_request(text=MESHED.format("notes.txt")), 105),
        (load_request(text=world({"sonar": {}}), **strict), 106),
        (load_request(text="sim: {weather: rain}", **strict), 106),
        (load_request(folders[2] / "marble.xml"), FAILED),
    ]
    assert [sim.code("LoadWorld", request) for request, _ in cases] == [code for _, code in cases]
    assert (entities(sim), state(sim)) == (EVERYONE, PAUSED)
    assert not (folders[0] / "ran").exists()


def test_unknown_elements_pass_by_default_and_bad_assets_on_request(sim):
    text = world(robot(lidar={"colour": "red"}, sonar={}), prop("gone.xml", "gone"), weather="rain")
    lenient = {"ignore_missing_or_unsupported_assets": True}
    left_out = sim.ok("LoadWorld", load_request(text=text, **lenient)).result.error_message
    assert all(word in left_out for word in ("colour", "sonar", "gone.xml", "weather"))
    assert entities(sim) == ["robot"]
    assert (
        "gone.stl"
        in sim.ok(
            "LoadWorld", load_request(text=MESHED.format("gone.stl"), **lenient)
        ).result.error_message
    )


def test_without_a_world(sim):
    sim.ok("UnloadWorld")
    assert state(sim) == NO_WORLD
    assert [sim.code(service) for service in ("UnloadWorld", "GetCurrentWorld")] == [101, 101]
    assert [sim.set_state(target) for target in (STOPPED, PLAYING, PAUSED)] == [103] * 3
    for service in (
        "GetEntities",
        "StepSimulation",
        "ResetSimulation",
        "GetNamedPoses",
        "SpawnEntity",
    ):
        assert sim.code(service) == WRONG_STATE, service
    assert sim.ok("GetSpawnables").spawnables
    sim.until(lambda: not sim.node.count_publishers("/odom"))


def test_every_available_world_loads(sim):
    def available(**fields):
        return [w.name for w in sim.ok("GetAvailableWorlds", **fields).worlds]

    assert available(filter=TagsFilter(tags=["outdoor", "lab"])) == ["yard", "lab"]
    remote = ["https://worlds.invalid/"]
    assert sim.code("GetAvailableWorlds", additional_sources=remote) == FAILED
    assert available(additional_sources=remote, continue_on_error=True) == available()
    assert available(additional_sources=remote, offline_only=True) == available()
    for offered in sim.ok("GetAvailableWorlds").worlds:
        request = load_request(offered.world_resource.uri, fail_on_unsupported_element=True)
        sim.ok("LoadWorld", request)


def test_a_burst_of_requests_is_answered_in_full(sim):
    futures = [sim.begin("StepSimulation", steps=3) for _ in range(100)]
    assert {sim.result(future).result.result for future in futures} == {OK}
    assert (sim.now(), SimulationState.STATE_PAUSED) == (approx(0.6), state(sim))
