"""Robots and props among concave meshes."""

import json

import numpy as np
import pytest
from pytest import approx
from trimesh import creation

import roqsim
from roqsim.export.occupancy import occupancy_grid
from roqsim.geometry import Pose
from roqsim.world.maps.grid import FREE, OCCUPIED

from support import concave, urdf
from support.concave import block, doorway, quad, terrain, turned
from support.motion import drive, tilt
from support.worlds import prop, robot, world

# The radius of a TurtleBot 4, and the height of its root above the floor, m.
RADIUS, ROOT = 0.164, -0.0046


@pytest.fixture
def among(load, tmp_path):
    """A world with a fixed mesh, whose entity is `it` and whose link is `walls`."""

    def among(corners, *entries, keys=(), **options):
        model = concave.model(tmp_path, "walls", corners)
        fixed = prop(model, "it", (0, 0, 0), motion="static", **dict(keys))
        return load(world(fixed, *entries, world="empty_floor"), **options)

    return among


def position(sim, name="robot"):
    return np.array(sim.state(name).pose.position)


def ahead(sim):
    """A TurtleBot 4's lidar is turned a quarter to the left."""
    scan = sim.read("robot/scan")
    return scan.ranges[round((-np.pi / 2 - scan.angle_min) % (2 * np.pi) / scan.angle_increment)]


def go(sim, seconds, speed=0.3):
    for _ in range(round(seconds * 10)):
        sim.drive("robot", speed, 0)
        sim.run(0.1)


@pytest.mark.parametrize("thickness", [0.1, 0])
def test_the_lidar_the_wheels_and_the_map_agree_on_a_doorway(among, thickness):
    sim = among(doorway(thickness), robot(at=(1, 0)))
    grid, ys = occupancy_grid(sim._simulation), np.arange(-2.975, 3, 0.05)
    blocked = (grid.at(np.array([[1.975], [2.025]]), ys) == OCCUPIED).any(axis=0)
    assert (blocked == (np.abs(ys) > 0.3)).all()
    assert ahead(sim) == np.inf
    go(sim, 6)
    assert position(sim)[0] > 2.6
    sim.set_state("robot", Pose.at(1, 1))
    assert ahead(sim) == approx(1, abs=0.06)
    go(sim, 4)
    assert position(sim)[0] == approx(2 - RADIUS, abs=0.005)


def test_they_agree_on_a_slanted_wall(among):
    yaw = 0.5
    x, y = turned(np.array((1.0, 1, 0)), yaw)[:2].tolist()
    sim = among(turned(doorway(), yaw), robot(at=(x, y, None, yaw)))
    along = turned(np.array([(1.9, 1, 0), (2.0, 1, 0), (2.05, 0, 0)]), yaw)
    assert list(occupancy_grid(sim._simulation).at(*along.T[:2])) == [FREE, OCCUPIED, FREE]
    assert ahead(sim) == approx(1, abs=0.06)
    go(sim, 4)
    assert turned(position(sim), -yaw)[0] == approx(2 - RADIUS, abs=0.005)


def test_the_inside_of_a_hollow_wall_is_not_free_on_the_map(among):
    crate = block((1, -0.5, 0), (2, 0.5, 1))[:-1]
    for robots in ([robot()], []):
        grid = occupancy_grid(among(crate * (0.8, 1, 1), *robots)._simulation)
        assert grid.at(np.array(1.2), np.array(0.0)) != FREE
        assert grid.at(np.array(3.0), np.array(0.0)) == FREE


@pytest.mark.parametrize("solid", [True, False], ids=["tiles", "sheets"])
def test_a_robot_drives_over_seams_without_bumps_or_collisions(among, solid):
    tiles = [
        block((x, -1 - n % 2, 0), (x + 0.2, 1, 0.1))
        if solid
        else quad((x, -1 - n % 2, 0.1), (x + 0.2, -1 - n % 2, 0.1), (x + 0.2, 1, 0.1), (x, 1, 0.1))
        for n, x in enumerate(np.arange(-0.6, 2, 0.2))
    ]
    sim = among(np.concatenate(tiles), robot(contact_monitor={}))
    go(sim, 1.5, 0.25)
    heights = []
    trace = drive(sim, 3, 0.25, each_tick=lambda: heights.append(position(sim)[2]))
    assert heights == approx([0.1 + ROOT] * len(heights), abs=3e-4)
    assert trace.centre[:, 0] == approx(0.25, abs=0.005)
    assert not sim.read("robot/collision")


def test_a_robot_climbs_a_ramp_and_a_step_stops_it(among):
    def height(x, y):
        return 0.02 + 0.1 * np.clip(x - 0.5, 0, 1)

    step = block((2.25, -3, 0), (3, 3, 0.2))
    sim = among(np.concatenate((terrain(height), step)), robot(contact_monitor={}))
    go(sim, 3.6)
    assert tilt(sim) == approx(np.arctan(0.1), abs=0.005)
    assert not sim.read("robot/collision")
    go(sim, 5)
    assert position(sim) == approx((2.25 - RADIUS, 0, 0.12 + ROOT), abs=0.01)
    assert sim.read("robot/collision_with") == "it"


def hills(x, y):
    return 0.25 + 0.1 * np.sin(2 * x) * np.cos(y)


def test_a_robot_starts_at_rest_on_uneven_ground_and_follows_it(among):
    sim = among(terrain(hills), robot("husky_a200", at=(-1, 0.3)))
    start = position(sim)
    sim.run(0.5)
    assert position(sim) == approx(start, abs=0.03), "it only leans onto its four wheels"
    go(sim, 4, 0.5)
    x, y, z = position(sim)
    assert x > 0.7
    assert z == approx(hills(x, y) + 0.145, abs=0.03)


def test_a_fixed_prop_stands_on_a_solid_hill_but_not_on_a_wall(among):
    top = terrain(lambda x, y: hills(x, y) + 1.5, 12)
    edges = np.concatenate([top[:, [k, (k + 1) % 3]] for k in range(3)])
    rim = edges[(np.abs(edges.mean(axis=1)[:, :2]) == 3).any(axis=1)]
    sides = [quad(b, a, a * (1, 1, 0), b * (1, 1, 0)) for a, b in rim]
    hill = np.concatenate((top, top[:, ::-1] * (1, 1, 0), *sides))
    sim = among(hill, prop("traffic_cone", "cone", (0.3, 0.2), motion="static"))
    assert position(sim, "cone")[2] == approx(hills(0.3, 0.2) + 1.5, abs=0.03)
    sim = among(doorway(0.4), prop("traffic_cone", "cone", (2.2, 2), motion="static"))
    assert position(sim, "cone")[2] == approx(0, abs=1e-3)


def test_a_robot_stands_on_the_floor_of_a_room_and_under_its_table(among):
    shell = block((-2.2, -2.2, -0.2), (2.2, 2.2, 2.2)), block((-2, -2, 0), (2, 2, 2))[:, ::-1]
    sim = among(np.concatenate((*shell, concave.table())) + np.array((0, 0, 0.2)), robot())
    assert position(sim) == approx((0, 0, 0.2 + ROOT), abs=1e-3)
    sim.run(1)
    assert position(sim) == approx((0, 0, 0.2 + ROOT), abs=1e-3)


def test_a_ball_lies_in_a_free_bowl_that_keeps_its_mass(load, tmp_path, write):
    write(
        "ball.urdf",
        urdf.robot(urdf.link("ball", '<sphere radius="0.03"/>', urdf.inertial(0.1, 4e-5))),
    )
    bowl = prop(concave.model(tmp_path, "bowl", concave.bowl(), mass=2), "bowl")
    sim = load(world(bowl, prop("ball.urdf", "ball", (0, 0, 0.08))))
    sim.run(1)
    assert position(sim, "ball") == approx((0, 0, 0.035), abs=0.008)
    assert position(sim, "bowl") == approx((0, 0, 0), abs=0.002)
    body = sim._simulation.state.model.body("bowl/bowl")
    assert (body.mass[0], *body.inertia) == approx((2, 0.018, 0.018, 0.018))


def cart(folder, chassis):
    """It has two mesh wheels with hollow rims, and a caster."""
    ring = concave.mesh(folder, "ring", creation.annulus(0.04, 0.05, 0.02).triangles)
    parts = [
        urdf.link(
            "base", concave.mesh(folder, "base", chassis), urdf.inertial(5, 0.05, at="-0.05 0 0")
        )
    ]
    for name, y in (("left_wheel", 0.2), ("right_wheel", -0.2)):
        parts.append(urdf.link(name, ring, urdf.inertial(0.3, 4e-4), rpy="1.5707963 0 0"))
        parts.append(urdf.joint("base", name, "continuous", f"0 {y} 0"))
    parts.append(urdf.link("caster", '<sphere radius="0.02"/>'))
    parts.append(urdf.joint("base", "caster", at="-0.15 0 -0.03"))
    (folder / "cart.urdf").write_text(urdf.robot(*parts))
    return "cart.urdf"


BODY = block((-0.2, -0.15, 0), (0.1, 0.15, 0.1))


def test_a_robots_forks_pass_on_both_sides_of_a_post(among, tmp_path):
    forks = [block((0.1, y, 0), (0.5, y + 0.04, 0.04)) for y in (-0.15, 0.11)]
    model = cart(tmp_path, np.concatenate((BODY, *forks)))
    sim = among(block((1, -0.05, 0), (1.1, 0.05, 1)), robot(model))
    go(sim, 4)
    assert position(sim)[0] == approx(0.9, abs=0.01)


def test_nearly_convex_links_and_wheels_stay_whole(load, tmp_path):
    entry = robot(cart(tmp_path, np.concatenate((BODY, block((0, 0, 0.1), (0.05, 0.05, 0.11))))))
    entry["spawn_robot"]["repairs"] = {"wheel_contact": False}
    assert "concave_meshes" not in load(world(entry))._simulation.scene.entity("robot").repairs


def test_check_says_when_a_moving_mesh_reaches_its_limit(run, write, tmp_path):
    pins = [
        block((x, y, 0.1), (x + 0.01, y + 0.01, 0.3))
        for x in np.arange(-0.2, 0.3, 0.09)
        for y in np.arange(-0.25, 0.3, 0.09)
    ]
    path = write("pins.yaml", world(robot(cart(tmp_path, np.concatenate((BODY, *pins))))))
    (entity,) = json.loads(run("check", path, "--json")[1])["entities"]
    (change,) = entity["repairs"]["concave_meshes"]
    assert change.startswith("base has 32 convex pieces, which is the limit")


def test_the_name_of_a_mesh_stands_for_all_its_pieces(among):
    ghost = {
        "overrides": [
            {"field": f"geom_{mask}", "select": [name], "to": 0}
            for mask, name in (("contype", "it/walls"), ("conaffinity", "*alls"))
        ]
    }
    sim = among(
        doorway(),
        robot(contact_monitor={"ignore": ["floor", "it/walls"]}),
        {"model_override": ghost, "name": "ghost"},
        keys={"friction": 0.3},
    )
    model = sim._simulation.state.model
    pieces = [model.geom(f"it/walls{suffix}").id for suffix in ("", ":piece2", ":piece3")]
    assert list(model.geom_friction[pieces, 0]) == [0.3] * 3
    sim.edit_geom("walls", color=(1, 0, 0))
    assert (sim._simulation.state.model.geom_rgba[pieces] == (1, 0, 0, 1)).all()
    with pytest.raises(roqsim.InputError, match="not a primitive"):
        sim.edit_geom("walls", size=(1, 1, 1))
    for solid in (True, False):
        for y in (-1, 1):
            sim.set_state("robot", Pose.at(1.7, y))
            go(sim, 1.5)
            assert (position(sim)[0] < 1.85) == solid
            assert not sim.read("robot/collision")
        sim.call("ghost/override", True)


def test_a_new_mesh_replaces_all_the_pieces_in_the_frame_of_the_old_one(among):
    sim = among(doorway(), robot(at=(1.5, 1)))
    wall = creation.box(bounds=[(2.5, -3, 0), (2.6, 3, 1)])
    sim.edit_geom("walls", mesh=(wall.vertices, wall.faces))
    go(sim, 4)
    assert position(sim)[0] == approx(2.5 - RADIUS, abs=0.005)


def test_a_recording_and_an_exported_urdf_have_the_pieces(among, load, run, tmp_path):
    leaning = doorway() + doorway()[..., 2:] * (0.1, 0.1, 0)
    sim = among(leaning, robot(at=(1.5, 1.5)), record=tmp_path / "run.npz")
    go(sim, 2)
    sim.close()
    code, out, err = run("state", "--state", tmp_path / "run.npz", "--contacts", "--at", 1.9)
    assert code == 0, err
    assert "it/walls" in out
    code, _, err = run(
        "export",
        "urdf",
        "--world",
        tmp_path / "world.yaml",
        "--prefix",
        "it",
        "--out",
        tmp_path / "again.urdf",
    )
    assert code == 0, err
    assert (tmp_path / "again.urdf").read_text().count("<collision") == 3
