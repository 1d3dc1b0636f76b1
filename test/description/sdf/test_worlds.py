"""What is in an SDF world, and the places that take one."""

import math

import numpy as np
import pytest
import yaml
from PIL import Image
from pytest import approx

from roqsim.core.commands import SaveWorld
from roqsim.geometry import Pose

from support import sdf, worlds
from support.maps import FREE, OCCUPIED, Map
from support.motion import drive
from support.sdf import (
    include,
    inertial,
    link,
    model,
    named,
    pose,
    probe,
    ranges,
    shape,
    solid,
    static,
    world,
)
from support.urdf import binary_stl, cuboid, tags

BALL = shape("sphere", radius=0.1)


def ball(name="ball", *at, more=""):
    return model(name, pose(*at), link("link", inertial(1, 0.004), solid(BALL), more))


def outline(*corners):
    points = "".join(tags(point=f"{x} {y}") for x, y in corners)
    return f"<polyline>{points}<height>2</height></polyline>"


def square(half):
    return outline((-half, -half), (half, -half), (half, half), (-half, half))


def test_models_are_entities_by_their_names_and_only_free_ones_fall(load, write):
    sim = load(write("yard.sdf", world(static("shelf", (2, 0, 3)), ball("Red ball", 0, 0, 3))))
    assert sorted(sim.entities) == ["Red ball", "ground_plane", "shelf"]
    sim.run(0.5)
    assert sim.state("Red ball").twist.linear[2] == approx(-9.8 * 0.5, rel=1e-6)
    sim.run(2)
    assert sim.state("Red ball").pose.position == approx((0, 0, 0.1), abs=2e-3)
    assert sim.state("shelf").pose.position == (2, 0, 3)


def test_a_static_model_can_be_moved_and_deleted(load, write):
    sim = load(write("yard.sdf", world(static("crate", (2, 0, 0.5)), probe())))
    sim.set_state("crate", Pose.at(0, 4, 0.5))
    assert ranges(sim) == approx([math.inf, math.inf, math.inf, 3.5])
    sim.delete("crate")
    assert ranges(sim) == [math.inf] * 4


def test_names_that_an_entity_cannot_have_are_changed(load, write, caplog):
    names = "a.b", "a_b", "map", "twin", "twin"
    sim = load(write("w.sdf", world(*(static(n, (x,)) for x, n in enumerate(names)), ground=False)))
    places = {name: sim.state(name).pose.position[0] for name in sim.entities}
    assert places == {"a_b_2": 0, "a_b": 1, "map_2": 2, "twin": 3, "twin_2": 4}
    assert "w.sdf:8: the model 'twin' is named 'twin_2' here" in caplog.text


@pytest.mark.parametrize(
    ("gravity", "version"),
    [(tags(gravity="1 0 -1.6"), "1.9"), (tags(physics=tags(gravity="1 0 -1.6")), "1.4")],
)
def test_gravity_is_the_worlds_and_a_link_may_be_free_of_it(load, write, gravity, version):
    balloon = ball("balloon", 2, 0, 9, more=tags(gravity="false"))
    sim = load(write("moon.world", world(gravity, ball("ball", 0, 0, 9), balloon, version=version)))
    sim.run(1)
    assert sim.state("ball").twist.linear == approx((1, 0, -1.6))
    assert sim.state("balloon").twist.linear == approx((0, 0, 0), abs=1e-9)


@pytest.mark.parametrize(
    ("form", "half_width", "top"),
    [
        (shape("box", size="1 2 0.6"), 0.5, 0.3),
        (shape("sphere", radius=0.7), 0.7, 0.7),
        (shape("cylinder", radius=0.4, length=1.2), 0.4, 0.6),
        (shape("capsule", radius=0.3, length=1), 0.3, 0.8),
        (shape("ellipsoid", radii="0.9 0.5 0.4"), 0.9, 0.4),
        (shape("cone", radius=0.8, length=1), 0.4, 0.5),
        (shape("mesh", uri="block.stl", scale="0.2 1 0.5"), 0.2, 0.5),
    ],
    ids=lambda value: value[1:4] if isinstance(value, str) else "",
)
def test_each_shape_is_seen_and_touched_at_its_size(load, write, tmp_path, form, half_width, top):
    (tmp_path / "block.stl").write_bytes(binary_stl(cuboid(2, 2, 2) - 1))
    sim = load(write("w.sdf", world(static("it", (3, 0, 2), form), probe(z=2))))
    assert ranges(sim)[2] == approx(3 - half_width, abs=1e-5)
    crate = sim.spawn(write("b.sdf", sdf.sdf(ball())), pose=Pose.at(3, 0))
    assert sim.state(crate).pose.position[2] == approx(0.1, abs=1e-3)  # It fits below.
    sim.set_state(crate, Pose.at(3, 0, 2.11 + top))
    sim.run(0.1)
    assert sim.state(crate).pose.position[2] == approx(2.1 + top, abs=3e-3)


def test_a_polyline_within_another_is_a_hole(load, write):
    walls = static("walls", (), square(3) + square(2))
    sim = load(write("w.sdf", world(walls, probe(0.5), ball("ball", 1, 1, 0.1))))
    assert ranges(sim) == approx([2.5, 2, 1.5, 2])
    sim.run(0.5)
    assert sim.state("ball").pose.position == approx((1, 1, 0.1), abs=2e-3)


def test_a_submesh_is_one_named_part_of_a_file(load, write):
    text, count = "", 0
    for name, shift in (("near", 1), ("far", 5)):
        corners = np.add(cuboid(1, 2, 2), (shift, -1, -1)).reshape(-1, 3)
        text += f"o {name}\n" + "".join("v {} {} {}\n".format(*corner) for corner in corners)
        text += "".join(f"f {n} {n + 1} {n + 2}\n" for n in range(count + 1, count + 37, 3))
        count += 36
    write("two.obj", text)
    parts = [
        static(name, at, shape("mesh", uri="two.obj", submesh=tags(name="far", center=centre)))
        for name, at, centre in (("kept", (), "false"), ("centred", (-3,), "true"))
    ]
    assert ranges(load(write("w.sdf", world(*parts, probe()))))[::2] == approx([2.5, 5])


def test_a_height_map_has_its_top_row_at_the_greatest_y(load, write, tmp_path):
    """A slope that rises by 2 m over 8 m of y, and starts 1 m below the origin."""
    rows = np.linspace(200, 0, 9)
    Image.fromarray(np.tile(rows[:, None], 9).astype(np.uint8)).save(tmp_path / "hill.png")
    hill = static("hill", (), shape("heightmap", uri="hill.png", size="8 8 2", pos="0 0 -1"))
    sim = load(write("w.sdf", world(hill, probe(0.3, 0, 0.5), ground=False)))
    assert ranges(sim) == approx([math.inf, math.inf, math.inf, 2], abs=1e-4)
    name = sim.spawn(write("b.sdf", sdf.sdf(ball())), pose=Pose.at(2, 3))
    assert sim.state(name).pose.position[2] == approx(0.75 + 0.1 * math.hypot(1, 0.25), abs=5e-3)


@pytest.mark.parametrize("mu", [0.1, 0.3, 0.8])
def test_a_box_slides_down_a_slope_as_its_surface_says(load, write, mu):
    angle = 0.4
    normal = f"{math.sin(angle)} 0 {math.cos(angle)}"
    slope = static("slope", (), shape("plane", normal=normal, size="9 9"), surface=sdf.friction(mu))
    block = link("link", pose(0, 0, 0.05), inertial(1, 0.02), solid(shape("box", size=".4 .4 .1")))
    sim = load(
        write("w.sdf", world(slope, model("box", pose(0, 0, 0, 0, angle), block), ground=False))
    )
    sim.run(1)
    expected = max(9.8 * (math.sin(angle) - mu * math.cos(angle)), 0)
    assert math.hypot(*sim.state("box").twist.linear) == approx(expected, abs=0.03)


def test_a_static_visual_without_a_collision_is_seen_and_not_touched(load, write):
    fog = link("link", named("visual", "it", tags(geometry=sdf.CUBE, transparency=1)))
    parts = model("fog", tags(static=1), pose(2, 0, 0.5), fog), ball("ball", 2, 0, 2), probe()
    sim = load(write("w.sdf", world(*parts)))
    sim.run(2)
    assert ranges(sim)[2] == approx(1.5)
    assert sim.state("ball").pose.position[2] == approx(0.1, abs=2e-3)


def test_links_that_no_joint_connects_move_apart(load, write):
    links = [link(name, pose(x, 0, z), solid(BALL)) for name, x, z in (("a", 0, 1), ("b", 1, 3))]
    sim = load(write("w.sdf", world(model("pair", *links))))
    sim.run(2)
    assert sim.state("pair::b").pose.position == approx((1, 0, 0.1), abs=2e-3)
    assert sim.state("pair").pose.position == approx((0, 0, -0.9), abs=2e-3)


def test_links_that_overlap_are_not_thrown_apart(load, write):
    links = [link(name, pose(x, 0, 0.5), solid()) for name, x in (("a", 0), ("b", 0.3))]
    sim = load(write("w.sdf", world(model("pair", *links), probe(-2))))
    sim.run(2)
    assert sim.state("pair").pose.position == approx((0, 0, 0), abs=2e-3)
    assert ranges(sim)[2] == approx(1.5, abs=2e-3)


def test_a_free_model_that_is_buried_starts_on_the_ground(load, write):
    crate = model("crate", pose(0, 0, -1), link("link", inertial(1, 0.2), solid()))
    sim = load(
        write(
            "w.sdf", world(sdf.include("model://ground_plane", pose(0, 0, -1)), crate, ground=False)
        )
    )
    for _ in range(10):
        sim.run(0.1)
        assert sim.state("crate").pose.position == approx((0, 0, -0.5), abs=2e-3)


def test_numbers_and_names_may_be_as_loose_as_gazebo_takes_them(load, write):
    floor = static("floor", (), shape("plane", size="9 9 0.1"), surface=sdf.friction("inf"))
    lid = link("lid", solid(pose(5) + sdf.CUBE, look=tags(transparency="true")))
    parts = tags(static="True", pose="3, 0, 0.5, 0, 0, 0"), link("a"), lid
    crate = model("crate", *parts, sdf.joint("j", "Fixed", "a", "lid"))
    assert ranges(load(write("w.sdf", world(floor, crate, probe(), ground=False))))[2] == approx(
        2.5
    )


def test_a_static_model_can_be_turned_and_set_free_by_overrides(load, write):
    changes = {"components.crate": {"pose.orientation.yaw": 0.3, "motion": "physics"}}
    sim = load(write("w.sdf", world(static("crate", (2, 0, 1)))), overrides=changes)
    sim.run(2)
    at = sim.state("crate").pose
    assert (*at.position, at.yaw) == approx((2, 0, 0.5, 0.3), abs=2e-3)


def walk(*waypoints, **values):
    steps = "".join(f"<waypoint>{tags(time=t)}{pose(*at)}</waypoint>" for t, *at in waypoints)
    path = f'<trajectory id="0" type="walk" tension="1">{steps}</trajectory>'
    return f"<script>{tags(**values)}{path}</script>"


def test_an_actor_with_a_skin_is_a_person_who_keeps_to_the_times(load, write):
    script = walk((0, 2, 0, 1), (2, 4, 0, 1), (3, 4, 2, 1, 0, 0, 1.5), delay_start=1)
    actor = named("actor", "walker", tags(skin=tags(filename="walk.dae")), script)
    sim = load(write("w.sdf", world(actor, probe(z=1.2))))
    assert ranges(sim)[2] == approx(2 - 0.12, abs=0.01)
    for seconds, x, y, yaw in (
        (1, 2, 0, 0),
        (1, 3, 0, 0),
        (1, 4, 0, 0),
        (0.5, 4, 1, 0.75),
        (1, 2, 0, 0),
    ):
        sim.run(seconds)
        at = sim.state("walker").pose
        assert (*at.position, at.yaw) == approx((x, y, 0, yaw), abs=0.035)


def test_an_actor_with_links_follows_its_trajectory_once_and_again_after_a_reset(load, write):
    script = walk((0, 0, 0, 1), (1, 0, 2, 3, 0.5), loop="false")
    sim = load(write("w.sdf", world(named("actor", "drone", link("link", solid()), script))))
    for _ in range(2):
        sim.run(0.5)
        assert sim.state("drone").twist.angular == approx((0.5, 0, 0), abs=1e-6)
        sim.run(2)
        assert sim.state("drone").pose.position == approx((0, 2, 3))
        assert sim.state("drone").twist.linear == (0, 0, 0)
        sim.reset()


def test_a_trajectory_without_tension_keeps_its_speed_through_a_waypoint(load):
    path = {"trajectory": {"waypoints": [[t, t, 0, 0] for t in range(4)]}}
    sim = load(worlds.world(worlds.prop("box", "it", motion="driven") | {"components": [path]}))
    height = sim.state("it").pose.position[2]
    sim.run(1.05)
    for _ in range(9):
        sim.run(0.1)
        assert sim.state("it").twist.linear == approx((1, 0, 0))
        assert sim.state("it").pose.position == approx((sim.time, 0, height), abs=0.011)


def test_a_world_file_adds_a_robot_to_an_sdf_world_and_changes_its_models(load, write):
    write("yard.sdf", world(*(static(n, (x, 0, 0.5)) for n, x in (("a", 2), ("b", 4), ("c", 6)))))
    content = yaml.safe_load(worlds.world(worlds.robot(), world="yard.sdf")) | {"disable": ["a"]}
    sim = load(yaml.safe_dump(content), overrides={"components.b.pose.position.y": 5})
    assert sorted(sim.entities) == ["b", "c", "ground_plane", "robot"]
    drive(sim, 2, 0.3)
    assert sim.state("robot").twist.linear == approx((0.3, 0, 0), abs=0.01)
    assert sim.state("b").pose.position == (4, 5, 0.5)


def test_a_xacro_world_takes_arguments(load, write):
    text = world('<xacro:arg name="x" default="2"/>', static("crate", ("$(arg x)",)))
    path = write(
        "w.sdf.xacro", text.replace("<sdf", '<sdf xmlns:xacro="http://ros.org/wiki/xacro"')
    )
    assert load(path).state("crate").pose.position[0] == 2
    assert load(path, overrides={"sim.xacro_args.x": 7}).state("crate").pose.position[0] == 7


def test_a_building_as_a_target_stands_on_an_open_floor(load, write):
    write("hall/model.config", tags(model=tags(name="hall", sdf="hall.sdf")))
    folder = write("hall/hall.sdf", sdf.sdf(static("hall", (), square(9) + square(8)))).parent
    sim = load(folder)
    sim.spawn(write("probe.sdf", sdf.sdf(probe())))
    assert ranges(sim) == approx([8] * 4)


def test_a_static_model_is_spawned_at_the_height_in_its_file(load, write):
    sign = write("sign.sdf", sdf.sdf(static("sign", (1, 1, 1.5))))
    sim = load(worlds.world({"spawn_model": {"model": str(sign)}, "name": "listed"}))
    sim.spawn(sign, pose=Pose.at(3, 0))
    sim.run(0.5)
    assert sim.state("listed").pose.position == (1, 1, 1.5)
    assert sim.state("sign").pose.position == (3, 0, 1.5)


@pytest.mark.parametrize(
    ("floor", "level"),
    [
        (include("model://ground_plane"), 0),
        (include("model://ground_plane", pose(0, 0, -3)), -3),
        (static("slab", (0, 0, 2.9), shape("box", size="20 20 0.2")), 3),
        (include("model://ground_plane") + static("slab", (), shape("box", size="6 6 0.2")), 0.1),
    ],
    ids=["plane", "low plane", "high slab", "slab on a plane"],
)
def test_the_map_of_a_world_is_taken_above_its_floor(run, write, tmp_path, floor, level):
    parts = static("walls", (0, 0, level), square(3) + square(2.8)), static("crate", (1, 1, level))
    path = write("w.sdf", world(floor, *parts, ground=False))
    assert run("export", "map", "--world", path, "--out", tmp_path / "m.yaml")[0] == 0
    grid = Map.read(tmp_path / "m.yaml")
    assert [grid.at(*at) for at in ((0.52, 1), (2.82, 0), (-1, -1))] == [OCCUPIED, OCCUPIED, FREE]


def test_a_saved_world_loads_with_its_meshes_textures_and_height_maps(load, write, tmp_path):
    Image.fromarray(np.full((3, 3), 255, np.uint8)).save(tmp_path / "white.png")
    look = tags(material=tags(pbr=tags(metal=tags(albedo_map="white.png"))))
    mesa = static("mesa", (-4,), shape("heightmap", uri="white.png", size="2 2 1"))
    sim = load(write("w.sdf", world(static("crate", (2, 0, 0.5), look=look), mesa)))
    for _ in range(2):
        sim._session.execute(SaveWorld("out/saved.xml"))
    (tmp_path / "out").rename(tmp_path / "moved")
    again = load(tmp_path / "moved/saved.xml")
    again.spawn(write("probe.sdf", sdf.sdf(probe())))
    assert ranges(again)[::2] == approx([3, 1.5])


def seen(load, write, look, *parts):
    """What a camera sees of the near side of a cube, which fills the picture."""
    lens = tags(horizontal_fov=2 * math.atan(0.5 / 1.5), image=tags(width=32, height=32))
    camera = link("link", named("sensor", "eye", tags(camera=lens), type="camera"))
    eye = model("eye", tags(static=1), pose(0, 0, 1), camera)
    sim = load(
        write("w.sdf", world(eye, static("cube", (2, 0, 1), look=tags(material=look)), *parts))
    )
    return sim.read("eye/image").pixels.astype(int)


@pytest.mark.parametrize(
    "look",
    [
        tags(diffuse="0 1 0 1"),
        tags(ambient="0 1 0 1"),
        tags(diffuse="0 1 0 0"),
        tags(script=tags(name="Gazebo/Green"), diffuse="0 0 0 1"),
    ],
)
def test_a_material_gives_the_colour(load, write, backend, look):
    red, green, blue = seen(load, write, look)[16, 16]
    assert max(red, blue) < 10 < 80 < green


@pytest.mark.gl
@pytest.mark.parametrize(
    "look",
    [
        tags(pbr=tags(metal=tags(albedo_map="textures/sign.png"))),
        tags(script=tags(uri="scripts", name="Signs/Corner")),
    ],
)
def test_a_texture_is_upright_on_the_side_of_a_box(load, write, tmp_path, look):
    script = "material Signs/Corner\n{ technique { pass { texture_unit {\ntexture sign.png\n}}}}"
    write("scripts/signs.material", script)
    picture = np.zeros((16, 16, 3), np.uint8)
    picture[:8, :8, 0] = picture[8:, :8, 2] = 255
    (tmp_path / "textures").mkdir()
    Image.fromarray(picture).save(tmp_path / "textures/sign.png")
    corners = seen(load, write, look)[8::16, 8::16]
    assert (corners > 60).tolist() == [[[1, 0, 0], [0, 0, 0]], [[0, 0, 1], [0, 0, 0]]]


@pytest.mark.gl
@pytest.mark.parametrize("kind", ["point", "spot", "directional"])
def test_a_light_adds_its_colour(load, write, kind):
    settings = tags(diffuse="0.4 0 0 1", direction="1 0 0", spot=tags(outer_angle=1.5))
    lamp = named("light", "lamp", pose(0, 0, 1), settings, type=kind)
    red, green, blue = seen(load, write, tags(diffuse="1 1 1 1"), lamp)[16, 16]
    assert (red - green, green) == approx((0.4 * 255, blue), abs=15)


def test_the_sun_and_the_ground_are_built_in(load, write):
    sim = load(write("w.world", world(include("model://sun"), version="1.5")))
    assert (sim.entities, sim._simulation.state.model.nlight) == (["ground_plane"], 1)
