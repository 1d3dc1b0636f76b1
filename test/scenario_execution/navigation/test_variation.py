"""Shortest ways, drawn trials and generated floor plans, against geometry."""

import itertools
import math

import numpy as np
import pytest
from pytest import approx
from scipy import ndimage

from roqsim.errors import InputError
from roqsim.geometry import Pose
from roqsim.world.maps.grid import FREE, OCCUPIED, Grid
from scenario_execution_roqsim.navigation.floor import Disc, Floor, length_of
from scenario_execution_roqsim.navigation.floor_plans import floor_plan
from scenario_execution_roqsim.navigation.variation import Draws, Route, Size

SIZE = Size(0.2, 0.3)


def hall(*walls):
    """10 m square from the origin. A wall is its x from and to, and then its y."""
    cells = np.full((200, 200), FREE, np.int8)
    for x0, x1, y0, y1 in (np.round(np.array(wall) * 20).astype(int) for wall in walls):
        cells[y0:y1, x0:x1] = OCCUPIED
    return Grid(cells, 0.05, Pose())


def test_the_shortest_way_is_straight_in_the_open_and_tangent_to_a_disc():
    floor = Floor.of(hall())
    assert length_of(floor.shortest_way((1, 1), (8.3, 4.1), 0.2)) == approx(math.hypot(7.3, 3.1))
    around = floor.with_discs([Disc(5, 5, 1.8)]).shortest_way((1, 5), (9, 5), 0.2)
    # Two tangents to a circle of 2 m from 4 m away, and the 60 degrees between them.
    assert length_of(around) == approx(2 * 12**0.5 + 2 * math.pi / 3, rel=0.005)


def test_a_gap_is_a_way_only_for_what_fits():
    floor = Floor.of(hall((5, 5.1, 0, 4.75), (5, 5.1, 5.25, 10)))
    assert length_of(floor.shortest_way((1, 5), (9, 5), 0.2)) == approx(8)
    assert floor.shortest_way((1, 5), (9, 5), 0.3) is None


def test_starts_and_goals_are_reachable_roomy_and_the_same_each_time():
    floor = Floor.of(
        hall((6, 6.1, 0, 4.8), (6, 6.1, 5.2, 10))
    )  # Too narrow a gap to pass with room.
    routes = [Draws(floor, SIZE, 0, trial).route((1, 1), 3, 5) for trial in range(40)]
    assert (
        routes[7]
        == Draws(floor, SIZE, 0, 7).route((1, 1), 3, 5)
        != Draws(floor, SIZE, 1, 7).route((1, 1), 3, 5)
    )
    places = np.array([end[:2] for route in routes for end in route])
    assert (places > 0.5).all()
    assert (places < (5.6, 9.5)).all()
    assert (np.ptp(places, axis=0) > (4, 8)).all()
    assert all(3 <= math.dist(route.start[:2], route.goal[:2]) <= 5.001 for route in routes)
    with pytest.raises(InputError, match="no two places 12 m or more apart"):
        Draws(floor, SIZE, 0, 0).route((1, 1), 12, 20)


@pytest.mark.parametrize("trial", range(5))
def test_obstacles_never_close_the_door_and_people_keep_off_the_walls(trial):
    grid = hall((5, 5.1, 0, 4.5), (5, 5.1, 5.5, 10))
    floor, route = Floor.of(grid), Route((3, 5, 0), (7, 5, 0))
    draws = Draws(floor, SIZE, 0, trial)
    discs = draws.obstacles(route, 4, 0.5)
    assert discs[:2] == draws.obstacles(route, 2, 0.5)
    assert floor.with_discs(discs).shortest_way(route.start, route.goal, 0.3) is not None
    assert all(math.dist(a[:2], b[:2]) >= 0.49 for a, b in itertools.combinations(discs, 2))
    for first, second in draws.pedestrians(route, discs, 3):
        line = np.linspace(first, second, 200)
        assert (grid.at(*line.T) == FREE).all()
        assert min(np.linalg.norm(line - disc[:2], axis=1).min() for disc in discs) > 0.5


@pytest.mark.parametrize("number", range(10))
def test_a_floor_plan_has_its_rooms_and_all_are_connected_by_its_doors(number):
    grid = floor_plan((14, 10), 7, 1.0, 0, number)
    assert np.ptp(grid.corners(), axis=0) == approx((14.2, 10.2))
    room = ndimage.distance_transform_edt(grid.cells == FREE) * grid.resolution
    assert ndimage.label(room >= 0.45)[1] == 1
    assert ndimage.label(room >= 0.85)[1] == 7
    assert not np.array_equal(grid.cells, floor_plan((14, 10), 7, 1.0, 0, number + 1).cells)


def test_too_many_rooms_are_refused():
    with pytest.raises(InputError, match="do not fit into 4 x 4 m"):
        floor_plan((4, 4), 6, 1.0, 0, 0)
