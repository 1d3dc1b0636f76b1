"""Worlds to Nav2 maps, and back."""

import json
import math

import numpy as np
import pytest
import yaml
from PIL import Image
from pytest import approx

import roqsim
from roqsim.inputs.resources import Resolver
from roqsim.world.loader import load_world
from roqsim.world.maps.files import read_map
from roqsim.world.maps.walls import cover

from support.maps import FREE, OCCUPIED, UNKNOWN, Map
from support.worlds import prop, robot, world

WAREHOUSE = "roqsim_ros_bridge:warehouse"
ROOM = """
  <geom type="box" size="3.2 0.1 1" pos="0 3.1 1"/><geom type="box" size="3.2 0.1 1" pos="0 -3.1 1"/>
  <geom type="box" size="0.1 3 1" pos="3.1 0 1"/><geom type="box" size="0.1 3 1" pos="-3.1 0 1"/>"""


@pytest.fixture
def export(run, tmp_path):
    def export(target, *flags, name="out.yaml"):
        code, out, err = run("export", "map", target, "--out", tmp_path / name, *flags)
        assert code == 0, err
        return Map.read(tmp_path / json.loads(out)["map"])

    return export


@pytest.fixture
def scene(write):
    return lambda geoms, assets="": write(
        "scene.xml",
        f'<mujoco><asset>{assets}</asset><worldbody><geom type="plane" size="9 9 1"/>{geoms}'
        "</worldbody></mujoco>",
    )


@pytest.fixture
def draw(tmp_path):
    """Save pixels as a map of 0.1 m cells. Keywords replace its keys; None removes one."""

    def draw(pixels, image="plan.png", **keys):
        if pixels is not None:
            Image.fromarray(pixels).save(tmp_path / image)
        meta = {"image": image, "resolution": 0.1, "origin": [-2.0, -1.0, 0.0], "negate": 0}
        meta |= {"occupied_thresh": 0.65, "free_thresh": 0.196} | keys
        path = tmp_path / "plan.yaml"
        path.write_text(yaml.safe_dump({k: v for k, v in meta.items() if v is not None}))
        return path

    return draw


def hall(wall=0, floor=254, dtype=np.uint8):
    """Its floor spans x from 0.1 to 4.9 m and y from 0.1 to 3.5 m. The top wall is the thick one."""
    pixels = np.full((40, 50, *np.shape(wall)), wall, dtype)
    pixels[5:-1, 1:-1] = floor
    return pixels


def ranges(simulator):
    """Of a TurtleBot 4 from its centre: ahead, left, behind and right."""
    left, behind, right, ahead = simulator.read("scan").ranges[::90]
    return [ahead - 0.04, left, behind + 0.04, right]


def test_a_room_is_free_inside_occupied_at_its_faces_and_unknown_beyond(export, scene):
    grid = export(scene(ROOM + '<geom type="box" size="0.5 0.25 1" pos="1 2 1"/>'))
    assert [grid.at(x, 0) for x in (0, 2.98, 3.02, 3.1, 3.4)] == [0, 0, 100, -1, -1]
    assert [grid.at(1, y) for y in (1.73, 1.77, 2, -2)] == [FREE, OCCUPIED, UNKNOWN, FREE]
    assert (grid.cells == FREE).sum() == 120 * 120 - 20 * 10


@pytest.mark.parametrize(
    ("geom", "area", "outline"),
    [
        ('type="cylinder" size="1 1" pos="0 0 1"', math.pi, 8),
        # The band ends half a radius below the centre.
        ('type="sphere" size="1" pos="0 0 1"', 0.75 * math.pi, 8 * 0.75**0.5),
        ('type="box" size="1 0.5 1" pos="0 0 1" euler="0 0 30"', 2, 6 * 1.366),
        ('type="capsule" size="0.2" fromto="-1 0 0.3 1 0 0.3"', 0.8 + 0.04 * math.pi, 5.6),
        # A pyramid 1 m high is widest at the band's lower end.
        ('type="mesh" mesh="pyramid"', 1.9**2, 7.6),
        ('type="box" size="1 1 0.1" pos="0 0 0.7"', 0, 0),
        ('type="box" size="1 1 0.02" pos="0 0 0.02"', 0, 0),
        ('type="box" size="1 1 1" contype="0" conaffinity="0"', 0, 0),
    ],
)
def test_a_solid_takes_the_floor_under_its_part_within_the_heights(
    export, scene, geom, area, outline
):
    pyramid = '<mesh name="pyramid" vertex="1 1 0 1 -1 0 -1 1 0 -1 -1 0 0 0 1"/>'
    grid = export(scene(f"{ROOM}<geom {geom}/>", pyramid), "--resolution", 0.02)
    taken = 36 - (grid.cells == FREE).sum() * 0.02**2
    assert 0.99 * area - 1e-9 <= taken <= area + outline * 0.02 + 1e-9


def test_terrain_and_upright_planes_are_obstacles_and_open_floor_is_free(export, scene):
    ramp = '<hfield name="ramp" nrow="2" ncol="2" size="1 1 0.1 0.1" elevation="0 1 0 1"/>'
    geoms = '<geom type="hfield" hfield="ramp"/>'
    geoms += '<geom type="plane" size="1 1 1" pos="4 0 0" zaxis="-1 0 0"/>'
    grid = export(scene(geoms, ramp))
    assert [grid.at(x, 0) for x in (-0.1, 0.02, 0.5, 1.1)] == [FREE, OCCUPIED, UNKNOWN, FREE]
    assert [grid.at(x, 8) for x in (3.98, 4.02, 5)] == [FREE, OCCUPIED, UNKNOWN]


def test_the_robots_height_decides_what_is_in_the_way(export, scene, write):
    scene(ROOM + '<geom type="box" size="0.3 0.3 0.02" pos="2 0 0.3"/>')
    robots = robot("turtlebot3_waffle", "low"), robot("turtlebot4", "tall", at=(0, 2))
    target = write("w.yaml", world(*robots, world="scene.xml"))
    both = export(target)
    assert (both.at(2, 0), both.at(0, 0), both.at(0, 2)) == (UNKNOWN, FREE, FREE)
    assert export(target, "--robot", "low").at(2, 0) == FREE
    assert export(target, "--heights", 0.4, 0.9, "--image", "png").at(2, 0) == FREE


def test_props_are_mapped_and_people_are_not(export, write, load):
    target = write(
        "w.yaml",
        world(prop("box", "fixed", (2, 0), motion="static"), prop("box", "loose", (-2, 0))),
    )
    grid, static = export(target), export(target, "--static-only")
    assert FREE not in (grid.at(2, 0), grid.at(-2, 0), static.at(2, 0))
    assert static.at(-2, 0) == FREE
    people = "roqsim_people:pedestrians_demo"
    grid, simulator = export(people), load(people)
    assert len(simulator.entities) > 1
    for name in simulator.entities:
        assert grid.at(*simulator.state(name).pose.position[:2]) == FREE


def test_scans_overlay_the_warehouses_map_within_a_cell(export, load):
    grid = export(WAREHOUSE)
    simulator = load(WAREHOUSE, overrides={"components.robot.lidar.range_stddev": 0})
    for x, y in [(0, 0), (-8, 0), (8, 6), (10.5, -5.6), (-4.6, -4)]:
        simulator.set_state("robot", roqsim.Pose.at(x, y))
        scan, lidar = simulator.read("scan"), simulator.state("robot/rplidar_link").pose
        hit = np.flatnonzero(np.isfinite(scan.ranges))
        angles = lidar.yaw + scan.angle_min + scan.angle_increment * hit
        ends = lidar.position[:2] + scan.ranges[hit, None] * np.c_[np.cos(angles), np.sin(angles)]
        assert len(hit) > 200
        assert grid.near_occupied(*ends.T).all()


def test_map_to_world_to_map_keeps_its_cells_from_the_geometry_alone(export, write, tmp_path):
    first = export(WAREHOUSE)
    built = load_world(str(tmp_path / "out.yaml"), (), Resolver()).plan.scene
    second = export(write("walls.xml", built.to_xml()), name="again.yaml")
    row, column = np.nonzero(first.cells != UNKNOWN)
    assert (second.at(*first.centre(row, column).T) == first.cells[row, column]).mean() >= 0.99
    for kind in (FREE, OCCUPIED):
        assert (second.cells == kind).sum() == approx((first.cells == kind).sum(), rel=0.01)
    assert len(built.geoms) < (first.cells == OCCUPIED).sum() / 20


def test_a_measured_map_with_gaps_and_specks_comes_back_whole(export, draw):
    pixels = hall()
    pixels[10:20, -1] = pixels[12:14, 30:] = 205
    pixels[np.random.default_rng(0).random(pixels.shape) < 0.02] = 0
    grid = export(draw(pixels))
    assert (grid.resolution, grid.origin) == (0.1, [-2, -1, 0])
    expected = np.select([pixels == 0, pixels == 254], [OCCUPIED, FREE], UNKNOWN)[::-1]
    assert (grid.cells == expected).all()


def test_props_are_added_to_a_measured_map_if_they_are_on_it(export, draw, write):
    pixels = hall()
    pixels[5:-1, 0] = 254
    plain = export(draw(pixels))
    props = prop("box", "inside", (1, 1)), prop("box", "beyond", (-4, 1))
    grid = export(write("w.yaml", world(*props, world="plan.yaml")))
    changed = grid.centre(*np.nonzero(grid.cells != plain.cells))
    assert changed.mean(axis=0) == approx((1, 1))
    assert np.abs(changed - 1).max() < 0.5


@pytest.mark.parametrize(
    ("pixels", "keys"),
    [
        (hall(), {"image": "plan.pgm"}),
        (hall(), {"image": "plan.bmp", "negate": None, "comment": "not Nav2's"}),
        (hall(255, 0), {"negate": 1}),
        (hall(255, 0), {"negate": True, "mode": "Scale"}),
        (hall(80, 128), {"mode": "scale"}),
        (hall(100, 0), {"mode": "raw"}),
        (hall(100, 255), {"mode": "raw"}),
        (hall(140, 254), {"occupied_thresh": 0.4}),
        (hall((10, 20, 30), (250, 255, 240)), {}),
        (hall((0, 0, 0, 255), (0, 0, 0, 0)), {}),
        (hall(5000, 65000, np.uint16), {}),
        (hall(5000, 65000, np.uint16), {"image": "plan.pgm"}),
        (hall(False, True, bool), {}),
        *((hall(), {"image": f"plan.{kind}"}) for kind in ("jpg", "tif", "gif", "webp", "tga")),
        (hall(5000, 65000, np.uint16), {"image": "plan.tif"}),
        (hall(), {"resolution": "0.1", "origin": ["-2", "-1e0", "0"], "free_thresh": ".2"}),
        (hall(), {"negate": "n", "occupied_thresh": "0.5", "free_thresh": 0.5}),
        *((hall(255, 0), {"negate": flag}) for flag in ("1", "true", "Y", 2, "0x1")),
    ],
)
def test_every_kind_of_map_gives_the_same_walls(draw, load, pixels, keys):
    draw(pixels, **keys)
    assert ranges(load(world(robot(), world="plan.yaml"))) == approx(
        [2.9, 2.5, 1.9, 0.9], abs=0.005
    )


def test_a_map_may_start_as_opencv_writes_it(draw):
    path = draw(hall())
    plain = read_map(path, Resolver()).cells
    path.write_text("%YAML:1.0\n---\n" + path.read_text())
    assert (read_map(path, Resolver()).cells == plain).all()


# The cells are those of map_server's arithmetic on the greys of GraphicsMagick 1.3.40 (Q16).
@pytest.mark.parametrize(
    ("pixels", "keys", "cells"),
    [
        # The lumas are 89.9 and 90.4, and only greys up to 89 reach 0.65.
        (np.uint8([[(90, 90, 89), (90, 91, 88)]]), {}, [OCCUPIED, UNKNOWN]),
        (np.uint16([[90 * 257 - 1, 90 * 257]]), {}, [OCCUPIED, UNKNOWN]),
        # In single precision, 1 - 204 / 255 is just below 0.2.
        (np.uint8([[203, 204]]), {"occupied_thresh": 0.2}, [OCCUPIED, UNKNOWN]),
        (np.uint8([[(0, 0, 0, 255), (0, 0, 0, 9)]]), {"image": "a.bmp"}, [OCCUPIED, UNKNOWN]),
    ],
)
def test_a_cell_at_a_threshold_is_as_map_server_has_it(draw, pixels, keys, cells):
    assert read_map(draw(pixels, **keys), Resolver()).cells.tolist() == [cells]


def test_sixteen_bits_keep_their_transparency_and_their_polarity(draw, tmp_path):
    image = Image.fromarray(np.uint16([[0, 7, 65535]]))
    image.save(tmp_path / "a.png", transparency=7)
    assert read_map(draw(None, "a.png"), Resolver()).cells.tolist() == [[OCCUPIED, UNKNOWN, FREE]]
    image.save(tmp_path / "a.tif", tiffinfo={262: 0})  # Zero is white.
    assert read_map(draw(None, "a.tif"), Resolver()).cells.tolist() == [[FREE, FREE, OCCUPIED]]


@pytest.mark.parametrize(
    ("pixels", "tags", "cause"),
    [
        (hall(), {274: 3}, "orientation tag"),
        (hall(0, 1, np.float32), {}, "up to 16 bits"),
        (hall(0, 2**30, np.int32), {}, "up to 16 bits"),
    ],
)
def test_a_tiff_that_would_give_other_cells_is_refused(draw, tmp_path, pixels, tags, cause):
    Image.fromarray(pixels).save(tmp_path / "a.tif", tiffinfo=tags)
    with pytest.raises(roqsim.WorldError, match=cause):
        read_map(draw(None, "a.tif"), Resolver())


def test_the_origins_yaw_turns_the_building_and_the_export_is_upright(draw, load, export):
    path = draw(hall(), origin=[1.0, -2.0, math.pi / 2])
    assert ranges(load(path)) == approx([0.9, 2.9, 2.5, 1.9], abs=0.005)
    grid = export(path)
    assert [grid.at(x, 0) for x in (-2.55, -2.45, 0.85, 0.95)] == [OCCUPIED, FREE, FREE, OCCUPIED]


def test_a_map_alone_gets_a_robot_on_its_floor(draw, load):
    assert load(draw(hall())).state("robot").pose.position[:2] == approx((0, 0))
    assert min(ranges(load(draw(hall(), origin=[100, 50, 0.3])))) > 1.5


@pytest.mark.parametrize("specks", [False, True], ids=["plain", "thousands of boxes"])
def test_walls_stop_a_robot_and_the_run_repeats(draw, load, specks):
    pixels = np.full((140, 100), 254, np.uint8)
    pixels[100:, :50] = hall()
    pixels[:98:2, ::2] = 0 if specks else 254
    draw(pixels)
    entries = robot(diff_drive={"test_cmd": [0.4, 0]}), prop("box", "box", (0, 2))
    simulator, ends = load(world(*entries, world="plan.yaml", wall_height=0.5)), []
    for _ in range(2):
        simulator.reset()
        simulator.run(9)
        ends.append(simulator.state("robot").pose)
    assert ends[0] == ends[1]
    assert ends[0].position[0] == approx(2.9 - 0.17, abs=0.03)


def test_boxes_cover_exactly_the_solid_cells():
    solid = np.random.default_rng(1).random((60, 70)) < 0.7
    covered = np.zeros_like(solid)
    for row, column, rows, columns in cover(solid):
        covered[row : row + rows, column : column + columns] = True
    assert (covered == solid).all()
    assert len(list(cover(hall() == 0))) == 4


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"image": "plan.pgm"}, "plan.pgm' does not exist"),
        ({"image": "plan.yaml"}, "not a PGM, PNG or BMP"),
        ({"image": "cut.pgm"}, "cannot be read as an image"),
        ({"image": "huge.pgm"}, "over the limit of 67108864 cells"),
        ({"image": "vast.pgm"}, "over the limit of 67108864 cells"),
        ({"resolution": 500}, "over the limit of 10000 m"),
        ({"resolution": 0}, "resolution: must be greater than or equal to 0.001"),
        ({"occupied_thresh": 65}, "occupied_thresh: must be less than or equal to 1"),
        ({"free_thresh": 0.7}, "(0.7) must be below `occupied_thresh` (0.65)"),
        ({"free_thresh": None}, "'free_thresh' is required"),
        ({"origin": [0, 0]}, "origin: has too few items"),
        ({"mode": "trinery"}, "did you mean 'trinary'"),
        ({"negate": "maybe"}, "negate: must be true or false"),
        ({"resolution": "0,1"}, "resolution: must be a number, not '0,1'"),
        ({"origin": [0, 0, "-nan"]}, "origin.2: must be a finite number"),
    ],
)
def test_a_bad_map_is_refused_with_the_cause(draw, write, problems, keys, cause):
    draw(hall())
    for name, side in (("cut", 10), ("huge", 9000), ("vast", 10**6)):
        write(f"{name}.pgm", f"P5 {side} {side} 255 x")
    draw(None, **keys)
    [problem] = problems(world(world="plan.yaml"))
    assert "plan.yaml:" in problem
    assert cause in problem


def test_a_world_is_not_a_map_and_noise_is_not_a_building(draw, write, problems):
    write("other.yaml", world())
    assert "is not a Nav2 map" in problems(world(world="other.yaml"))[0]
    pixels = np.full((700, 700), 254, np.uint8)
    pixels[::2, ::2] = 0
    draw(pixels)
    assert "over 100000 boxes" in problems(world(world="plan.yaml"))[0]


def test_an_export_is_refused_before_it_harms_anything(run, draw, tmp_path):
    path = draw(hall())
    before = path.read_text()
    for flags, cause in [
        (("--out", path), "is one of the inputs"),
        (("--out", tmp_path / "a.pgm"), "names a .yaml file"),
        (("--out", tmp_path / "a.yaml", "--robot", "robt"), "did you mean 'robot'"),
        (("--out", tmp_path / "a.yaml", "--heights", 1, 0), "the lower one first"),
    ]:
        code, _, err = run("export", "map", path, *flags)
        assert (code, cause in err) == (2, True), err
    code, _, err = run("export", "map", WAREHOUSE, "--out", path, "--resolution", 0.001)
    assert (code, "use a coarser resolution" in err) == (2, True)
    assert path.read_text() == before
