"""Finding entities and named poses, and reading and setting their state."""

import math

import pytest
from geometry_msgs.msg import Quaternion, Vector3
from pytest import approx
from simulation_interfaces import msg
from simulation_interfaces.msg import (
    Bounds,
    EntityCategory,
    EntityFilters,
    TagsFilter,
)

from support.lab import (
    EVERYONE,
    FAILED,
    NOT_FOUND,
    UNSUPPORTED,
    entities,
)
from support.ros import xyz, yaw
from support.standard import move_request, spawn_request


def bounds(kind, *points):
    return Bounds(
        type=kind, points=[Vector3(x=float(x), y=float(y), z=float(z)) for x, y, z in points]
    )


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


def test_a_request_with_no_flag_sets_the_pose_as_in_1x(sim):
    request = move_request("crate", (1.0, 3.0, 1.0))
    if hasattr(request, "set_pose"):
        request.set_pose = request.set_twist = False
        assert sim.code("SetEntityState", request) == 0, "an acceleration alone is not supported"
        request.set_acceleration = False
    sim.ok("SetEntityState", request)
    assert sim.truth("crate").pose.position == request.state.pose.position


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
