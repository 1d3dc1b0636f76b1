"""Things that public worlds do and the specification does not lead one to expect."""

import struct

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from roqsim.description.sdf.world import read_sdf
from roqsim.inputs.resources import Resolver
from roqsim.render import framing

from support.sdf import (
    include,
    inertial,
    link,
    model,
    pose,
    probe,
    ranges,
    rover,
    sdf,
    shape,
    solid,
    static,
    world,
)
from support.urdf import tags

STATIC = tags(static=1)


def read(write, *parts):
    found = read_sdf(write("w.world", world(*parts, ground=False)), Resolver(), {})
    assert not found.problems
    return found


@pytest.mark.parametrize("written", ["wood.png", "C:\\Users\\artist\\wood.png"])
@pytest.mark.parametrize("folder", ["meshes", "materials/textures"])
def test_a_mesh_finds_its_texture_where_gazebo_would(write, written, folder):
    corners = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\n"
    write("desk/meshes/top.obj", f"mtllib top.mtl\n{corners}usemtl wood\nf 1/1 2/2 3/3")
    write("desk/meshes/top.mtl", f"newmtl wood\nmap_Kd {written}")
    Image.new("RGB", (4, 4), "brown").save(write(f"desk/{folder}/wood.png", ""))
    (desk,) = read(write, static("desk", form=shape("mesh", uri="desk/meshes/top.obj"))).members
    mesh = desk.description.links["link"].visuals[0].mesh
    assert mesh.parts[0][1].texture
    assert not mesh.lacking


def test_a_static_wall_may_have_an_inertia_that_is_no_number(load, write, problems):
    wall = link("wall", inertial(0, "nan"), solid())
    sim = load(write("w.world", world(model("wall", STATIC, wall), probe(x=-2, z=0.2))))
    assert ranges(sim)[2] == approx(1.5)
    assert "<ixx> must be a finite" in problems(write("w.world", world(model("wall", wall))))[0]


def test_repeats_that_gazebo_ignores_are_not_reported(write):
    looks = tags(material=tags(diffuse="1 0 0 1")) + tags(material=tags(diffuse="0 1 0 1"))
    found = read(write, model("post", STATIC, STATIC, link("link", solid(look=looks))))
    assert found.members[0].description.links["link"].visuals[0].look.rgba == (1, 0, 0, 1)
    assert not found.unread


def test_a_saved_wall_of_bricks_is_not_white(write):
    look = tags(material=tags(script=tags(name="Gazebo/Bricks"), diffuse="1 1 1 1"))
    (wall,) = read(write, static("wall", look=look)).members
    red, green, blue, _ = wall.description.links["link"].visuals[0].look.rgba
    assert red > 1.5 * max(green, blue)


def test_a_model_that_was_saved_far_away_is_not_framed(load, write):
    books = [static(f"book{x}", (x, 0, z)) for x, z in enumerate((0, 0, 0, 343582))]
    points = framing.scene_points(load(write("w.world", world(*books)))._simulation.state)
    assert np.ptp(points, axis=0) == approx([3, 1, 1])


@pytest.mark.parametrize("fixed", [STATIC, ""])
def test_the_saved_pose_of_a_link_wins_over_that_of_its_model(load, write, fixed):
    stand = model("stand", fixed, link("a", pose(1, 0, 0.5), solid()))
    saved = model("stand", pose(7, 7), link("a", pose(2, 3, 0.5, 0, 0, np.pi / 2)))
    sim = load(write("w.world", world(stand, tags(state=saved), version="1.6")))
    assert sim.state("stand/a").pose.position == approx((2, 3, 0.5))
    assert sim.state("stand").pose.position == approx((2, 2, 0))


def test_a_model_makes_the_links_that_it_merges_collide_with_each_other(write):
    write("part.sdf", sdf(model("part", link("link", solid()))))
    merged = include("part.sdf").replace("<include>", '<include merge="true">')
    found = read(write, model("whole", tags(self_collide="true"), merged))
    assert found.members[0].description.links["link"].self_collides


def test_a_static_vehicle_has_no_drive(write):
    found = read(write, rover("parked", STATIC))
    assert found.members[0].description.drive is None
    assert "diff-drive" in found.unread[0]


def test_classics_own_skid_steering_names_its_wheels(write):
    text = rover().replace("gz-sim-diff-drive-system", "libSkidSteerDrivePlugin.so")
    for side in ("left", "right"):
        text = text.replace(f"{side}_joint>", f"{side}_front>").replace(f"{side}_joint", side[0])
    drive = read(write, text).members[0].description.drive
    assert (drive.left, drive.right) == (["l"], ["r"])


def test_an_elevation_model_may_hold_64_bit_floats(write):
    pixels = np.array([[0.0, 1.0], [2.0, 4.0]], "<f8").tobytes()
    fields = {256: 2, 257: 2, 258: 64, 259: 1, 262: 1, 273: 8, 277: 1, 278: 2, 279: 32, 339: 3}
    entries = b"".join(struct.pack("<HHII", key, 3, 1, value) for key, value in fields.items())
    directory = struct.pack("<H", len(fields)) + entries + bytes(4)
    write("dem.tif", "").write_bytes(b"II*\0" + struct.pack("<I", 40) + pixels + directory)
    terrain = static("terrain", form=shape("heightmap", uri="dem.tif", size="10 10 4"))
    (ground,) = read(write, terrain).members[0].description.links["link"].collisions
    assert np.frombuffer(ground.heights.content[8:], "<f4").tolist() == [2, 4, 0, 1]


@pytest.mark.parametrize(("version", "y", "x"), [("1.6", 3, -1), ("1.6", 0, 0.2), ("1.9", 3, 0.2)])
def test_an_upright_plane_is_only_as_large_as_its_size_in_classic(load, write, version, y, x):
    """The ball starts at x = 1, and gravity pulls it towards the plane at x = 0."""
    picture = static("picture", (0, 0, 0, 0, 1.5708), shape("plane", normal="0 0 1", size="1 1"))
    ball = model("ball", pose(1, y), link("link", solid(shape("sphere", radius=0.2))))
    text = world(tags(gravity="-1 0 0"), picture, ball, version=version, ground=False)
    sim = load(write("w.world", text))
    sim.run(2)
    assert sim.state("ball").pose.position[0] == approx(x, abs=0.01)


def test_a_roof_that_is_a_model_counts_as_the_ceiling(load, write):
    cover = static("cover", (0, 0, 3), shape("box", size="8 8 0.1"))
    state = load(write("w.world", world(static("crate", (0, 0, 0.5)), cover)))._simulation.state
    names = {state.model.geom(geom).name for geom in framing.ceiling(state)}
    assert {name.partition("/")[0] for name in names} == {"cover"}
