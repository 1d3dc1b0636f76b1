"""Depth, segmentation and lidar agree on what is solid, on OpenGL and on the ray caster.

The sensors are at the origin and look along x, at a wall that is 5 m away.
"""

import json

import numpy as np
import pytest
import trimesh
from pytest import approx

from roqsim.recording import open_recording

from support.worlds import prop, world

pytestmark = pytest.mark.usefixtures("backend")

WALL = '<geom type="box" size="0.1 20 20" pos="5.1 0 0" rgba="0 0 1 1"/>'
CAMERA = {"width": 41, "height": 31, "fx": 40, "depth": True, "points": True, "segmentation": True}
MIDDLE = 15, 20
PANEL = 'name="panel" type="box" size="0.05 1 1" pos="2.05 0 0"'
RED = 'rgba="1 0 0 1"'


def mesh(shape, faces=None):
    numbers = shape.vertices, shape.faces if faces is None else faces
    vertex, face = (" ".join(map(str, np.ravel(array))) for array in numbers)
    return f'<mesh name="shape" inertia="shell" vertex="{vertex}" face="{face}"/>'


def cube(x, side=1.0):
    return trimesh.creation.box((side,) * 3).apply_translation((x, 0, 0))


OPEN = mesh(cube(2), cube(2).faces[cube(2).face_normals[:, 0] > -0.5])
INSIDE_OUT = mesh(cube(2.5), cube(2.5).faces[:, ::-1])
_SMALL = cube(2.25, 0.5)
_SMALL.invert()
PARTLY_INSIDE_OUT = mesh(cube(3.5) + _SMALL)
MESH = f'<geom type="mesh" mesh="shape" {RED}/>'
HILL = '<hfield name="hill" nrow="2" ncol="2" size="2 2 1 1" elevation="0 1 0 1"/>'


@pytest.fixture
def scene(load, write):
    """`thing` becomes an entity of that name, and `carrier` is the body of the sensors' own."""

    def scene(thing="", assets="", extra="", carrier=None, **keys):
        def model(name, body, extra=""):
            return write(
                f"{name}.xml",
                f"<mujoco><asset>{assets}</asset><worldbody>"
                f'<body name="{name}">{body}</body></worldbody>{extra}</mujoco>',
            )

        room = write("room.xml", f"<mujoco><worldbody>{WALL}</worldbody></mujoco>")
        sensors = [{"camera": CAMERA | keys}, {"lidar": {"site": None, "range_min": 0}}]
        if carrier:
            robot = prop(model("robot", carrier), "robot", (0, 0, 0), motion="static")
            sensors = [robot | {"components": sensors}]
        entity = prop(model("thing", thing, extra), "thing", (0, 0, 0), motion="static")
        return load(world(*sensors, *[entity] * bool(thing), world=str(room)))

    return scene


def ahead(sim):
    """The depth in the middle, and whose it is."""
    names = json.loads(sim.read("labels")) | {"0": None}
    depth = sim.read("depth").pixels
    assert sim.read("points").points[..., 2] == approx(
        np.where(np.isinf(depth), np.nan, depth), nan_ok=True
    )
    return depth[MIDDLE], names[str(sim.read("segmentation").pixels[MIDDLE])]


def expect(sim, distance, tolerance=0.002):
    assert sim.read("scan").ranges[0] == approx(distance, abs=1e-4)
    assert ahead(sim) == (approx(distance, abs=tolerance), "scene" if distance == 5 else "thing")


@pytest.mark.parametrize(
    ("own", "material", "distance"),
    [
        *((alpha, None, 2) for alpha in (0.995, 0.95, 0.01)),
        (0, None, 5),
        (None, 0.3, 2),
        (None, 0, 5),
        (0, 1, 5),
        (0.4, 0, 2),
    ],
)
def test_any_alpha_but_zero_is_solid(scene, own, material, distance):
    """A geom's own colour wins over its material's."""
    look = f'rgba="1 0 0 {own}" ' * (own is not None) + 'material="m"' * (material is not None)
    assets = f'<material name="m" rgba="1 0 0 {material or 0}"/>'
    expect(scene(f"<geom {PANEL} {look}/>", assets), distance)


def test_a_geom_with_a_material_is_hidden_by_an_edit_of_its_alpha(scene):
    sim = scene(f'<geom {PANEL} material="m"/>', '<material name="m"/>')
    sim.edit_geom("panel", color=(1, 0, 0, 0))
    expect(sim, 5)
    sim.edit_geom("panel", color=(0.5, 0.5, 0.5))
    expect(sim, 2)


def test_a_recording_keeps_a_geom_invisible_whose_material_comes_from_a_default(load, write):
    room = write(
        "room.xml",
        '<mujoco><default><geom material="m"/></default><asset>'
        '<texture name="t" type="2d" builtin="flat" width="2" height="2"/>'
        '<material name="m" texture="t"/></asset>'
        f'<worldbody>{WALL}<geom {PANEL} rgba="1 0 0 0"/></worldbody></mujoco>',
    )
    with load(
        world({"lidar": {"site": None}}, world=str(room)), record=room.with_name("a.npz")
    ) as sim:
        sim.run(0.1)
    with open_recording(room.with_name("a.npz")) as recording:
        assert recording.at(0).read("scan").ranges[0] == approx(5)


def test_a_translucent_geom_hides_only_what_is_behind_it(scene):
    post = '<geom type="box" size="0.05 0.05 1" pos="1.05 0.25 0"/>'
    depth = scene(f'<geom {PANEL} rgba="1 0 0 0.5"/>{post}').read("depth").pixels
    assert depth[15, [10, 20]] == approx([1, 2], abs=0.001)


@pytest.mark.parametrize(
    ("assets", "distance"),
    [(OPEN, 2.5), (INSIDE_OUT, 2), (PARTLY_INSIDE_OUT, 2), (mesh(cube(0, 3)), 1.5)],
    ids=["open", "inside-out", "partly inside-out", "around the sensors"],
)
def test_the_back_faces_of_a_mesh_are_seen(scene, assets, distance):
    sim = scene(MESH, assets)
    expect(sim, distance)
    assert sim.read("image").pixels[MIDDLE].argmax() == 0
    expect(scene(MESH.replace("0 0 1", "0 0 0.5"), assets), distance)


@pytest.mark.parametrize(
    ("geom", "distance"),
    [
        ('type="box" size="1 2 2"', 1),
        ('type="sphere" size="1"', 1),
        ('type="cylinder" size="2 1" zaxis="1 0 0"', 1),
        ('type="hfield" hfield="hill" pos="0 0 -0.25" euler="0 0 180"', 1),
    ],
)
@pytest.mark.parametrize("alpha", [1, 0.2])
def test_sensors_inside_another_entitys_geom_see_its_inside(scene, geom, distance, alpha):
    """The hill falls by 0.25 m a metre, and is 0.25 m above the sensors."""
    sim = scene(f'<geom {geom} rgba="1 0 0 {alpha}"/>', HILL, carrier='<geom size="0.05"/>')
    expect(sim, distance, tolerance=0.03)
    assert alpha < 1 or sim.read("image").pixels[MIDDLE].argmax() == 0


def test_sensors_inside_a_height_field_see_the_top_of_its_base(scene):
    geom = '<geom type="hfield" hfield="hill" pos="0.2 0 0" zaxis="-1 0 0"/>'
    expect(scene(geom, HILL), 0.2)


def test_a_camera_against_a_wall_does_not_look_through_it(scene):
    sim = scene('<geom type="box" size="0.2 1 1" pos="0.21 0 0"/>')
    assert ahead(sim) == (approx(0.41, abs=0.001), "thing")


@pytest.mark.parametrize(
    "housing",
    [
        '<geom type="box" size="0.2 0.2 0.2"/>',
        '<geom type="box" size="0.2 0.2 0.2" rgba="1 1 1 0.5"/>',
        '<body><geom type="sphere" size="0.2"/></body>',
        '<geom type="box" size="0.1 0.2 0.2" pos="0.11 0 0"/>',
        MESH,
    ],
    ids=["box", "translucent", "on another link", "within the near plane", "mesh"],
)
def test_a_camera_looks_out_of_its_housing_and_sees_the_rest_of_its_robot(scene, housing):
    bumper = '<geom type="box" size="0.05 0.1 0.1" pos="1.05 0.3 0"/>'
    sim = scene(assets=mesh(cube(0, 0.4)), carrier=housing + bumper)
    assert ahead(sim) == (approx(5, abs=0.002), "scene")
    assert sim.read("depth").pixels[15, 8] == approx(1, abs=0.001)


def test_a_camera_sees_a_part_of_the_mesh_that_houses_it(scene):
    sim = scene(assets=mesh(cube(0, 0.4) + cube(1.1, 0.2)), carrier=MESH)
    assert ahead(sim) == (approx(1, abs=0.001), "robot")
    assert sim.read("depth").pixels[0, 0] == approx(5, abs=0.002)


def test_a_tendon_is_not_solid(scene):
    sites = '<site name="a" pos="1 0 -1"/><site name="b" pos="1 0 1"/>'
    tendon = '<tendon><spatial width="0.1"><site site="a"/><site site="b"/></spatial></tendon>'
    expect(scene(f'{sites}<geom {PANEL} rgba="1 0 0 0.5"/>', extra=tendon), 2)


def test_a_skin_is_not_solid(scene):
    skin = (
        '<deformable><skin vertex="1 -1 -1 1 0 1 1 1 -1" face="0 1 2"><bone body="thing" '
        'bindpos="0 0 0" bindquat="1 0 0 0" vertid="0 1 2" vertweight="1 1 1"/></skin></deformable>'
    )
    expect(scene(f"<geom {PANEL}/>", extra=skin), 2)


@pytest.fixture
def room(load, write):
    def room(geoms, assets="", **keys):
        text = f"<mujoco><asset>{assets}</asset><worldbody>{geoms}</worldbody></mujoco>"
        sensors = {"camera": CAMERA | keys}, {"lidar": {"site": None}}
        return load(world(*sensors, world=str(write("room.xml", text))))

    return room


@pytest.mark.parametrize("alpha", [1, 0.5])
@pytest.mark.parametrize(("normal", "distance"), [(-1, 2), (1, np.inf)])
def test_a_plane_is_solid_from_the_front_only(room, alpha, normal, distance):
    plane = (
        f'<geom type="plane" size="1 1 1" pos="2 0 0" zaxis="{normal} 0 0" rgba="1 0 0 {alpha}"/>'
    )
    sim = room(plane)
    assert sim.read("scan").ranges[0] == approx(distance)
    assert ahead(sim) == (approx(distance, abs=0.001), "scene" if distance == 2 else None)


@pytest.mark.parametrize("half_width", [0, 50])
def test_an_infinite_plane_reaches_as_far_as_the_camera_sees(room, half_width):
    """From 10 m up, the row that is n pixels below the horizon meets it at 10 * 40 / n metres."""
    sim = room(f'<geom type="plane" size="0 {half_width} 1" pos="0 0 -10"/>', clip_far=500)
    depth, labels = sim.read("depth").pixels, sim.read("segmentation").pixels
    assert depth[16:, 20] == approx(400 / np.arange(1, 16), rel=0.002)
    assert (labels[15, 20], labels[16, 20], depth[15, 20]) == (0, 1, np.inf)
    assert depth[16, 0] == approx(np.inf if half_width else 400, rel=0.002), "200 m to the side"


def test_the_sky_has_no_depth_at_the_rim_of_a_fisheye(room):
    sky = '<texture type="skybox" builtin="flat" width="8" height="8"/>'
    sim = room('<geom size="0.1" pos="-1 0 0"/>', sky, lens="fisheye", fx=12)
    assert not np.isfinite(sim.read("depth").pixels).any()


def flex(dimensions, count, keys=""):
    """Its nearest vertices are 2 m ahead, and its radius is 0.05 m."""
    pos = 2.2 if dimensions == 3 else 2
    return (
        f'<flexcomp name="soft" type="grid" dim="{dimensions}" count="{count}" radius="0.05" '
        f'spacing="0.2 0.2 0.2" pos="{pos} 0 0" euler="0 90 0" {keys}>'
        '<edge equality="true"/></flexcomp>'
    )


@pytest.mark.parametrize(("dimensions", "count"), [(1, "6 1 1"), (2, "5 5 1"), (3, "5 5 3")])
@pytest.mark.parametrize("alpha", [1, 0.5])
def test_a_camera_sees_a_flex_with_its_radius(scene, dimensions, count, alpha):
    sim = scene(flex(dimensions, count, f'rgba="1 0 0 {alpha}"'))
    assert ahead(sim) == (approx(1.95, abs=0.002), "thing")
    assert sim.read("image").pixels[MIDDLE].argmax() == 0
    assert sim.read("depth").pixels[0, 0] == approx(5, abs=0.002)


@pytest.mark.parametrize("keys", ['rgba="1 0 0 0"', 'group="3"'])
def test_an_invisible_flex_is_not_seen(scene, keys):
    assert ahead(scene(flex(2, "5 5 1", keys))) == (approx(5, abs=0.002), "scene")


def test_a_camera_inside_a_flex_sees_its_inside(scene):
    sim = scene(flex(3, "5 5 3").replace('pos="2.2', 'pos="0'))
    assert ahead(sim) == (approx(0.25, abs=0.002), "thing")


@pytest.mark.parametrize("elevation", ["0 0 0 1", "0 0 1 0"])
def test_a_height_field_has_the_same_triangles_as_the_lidar_meets(room, elevation):
    """One corner of a single cell is raised, so the two ways to split it differ by half its height."""
    field = f'<hfield name="cell" nrow="2" ncol="2" size="1 1 1 0.1" elevation="{elevation}"/>'
    sim = room('<geom type="hfield" hfield="cell" pos="3 0 0" zaxis="-1 0 0"/>', field)
    distance = sim.read("scan").ranges[0]
    assert distance in (approx(2.5), approx(3))
    assert ahead(sim) == (approx(distance, abs=0.002), "scene")
