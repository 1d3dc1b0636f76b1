"""Meshes, packages and xacro."""

import io
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from roqsim.core.assembly import compiled
from roqsim.description import expansion
from roqsim.description.mesh_formats import patches
from roqsim.errors.refusals import (
    ForbiddenPathError,
    MissingAssetError,
    ModelError,
    UnsupportedAssetError,
)
from roqsim.inputs.cache import FileCache
from roqsim.inputs.resources import Resolver
from roqsim.world.models.loading import load_model
from roqsim.world.models.model import ModelOptions

from support.urdf import binary_stl, box, cuboid, extent, gazebo, link, parse, robot

CUBOID = np.array([(0, 0, 0), (1, 2, 3)])


def ascii_stl(triangles):
    facets = ("".join(f"vertex {x} {y} {z}\r\n" for x, y, z in corners) for corners in triangles)
    body = "".join(f"facet normal 0 0 0\nouter loop\n{v}endloop\nendfacet\n" for v in facets)
    return f"solid vertex a\n{body}endsolid a".encode()


def obj(triangles, head=""):
    vertices = "".join(f"v {x} {y} {z}\n" for x, y, z in triangles.reshape(-1, 3))
    faces = "".join(f"f {n + 1}/1 {n + 2}/1 {n + 3}/1\n" for n in range(0, 3 * len(triangles), 3))
    return f"{head}\n{vertices}vt 0.5 0.5\n{faces}".encode()


def glb(triangles):
    import trimesh

    return trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles)).export(file_type="glb")


def dae(second="<color>0 0 1 1</color>"):
    """Two cuboids in centimetres, the second moved 10 cm along y. The first is red."""
    points = " ".join(map(str, cuboid().ravel()))
    order = " ".join(f"{n} 0" for n in range(36))
    picture = """<newparam sid="surface"><surface type="2D"><init_from>picture</init_from></surface>
      </newparam><newparam sid="sampler"><sampler2D><source>surface</source></sampler2D></newparam>"""

    def effect(name, diffuse, params=""):
        return f"""<effect id="{name}-fx"><profile_COMMON>{params}<technique sid="common"><phong>
          <diffuse>{diffuse}</diffuse></phong></technique></profile_COMMON></effect>"""

    def node(name, transform):
        return f"""<node id="<{name}>">{transform}<instance_geometry url="#g"><bind_material>
          <technique_common><instance_material symbol="m" target="#{name}"/></technique_common>
          </bind_material></instance_geometry></node>"""

    def source(name, values, count, params):
        return f"""<source id="{name}"><float_array id="{name}-a" count="{count * len(params)}">{values}
          </float_array><technique_common><accessor source="#{name}-a" count="{count}"
          stride="{len(params)}">{"".join(f'<param name="{p}" type="float"/>' for p in params)}
          </accessor></technique_common></source>"""

    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
      <asset><unit meter="0.01"/><up_axis>Y_UP</up_axis></asset>
      <library_images><image id="picture"><init_from>my%20skin.png</init_from></image></library_images>
      <library_effects>{effect("a", "<color>1 0 0 1</color>")}{effect("b", second, picture)}
      </library_effects><library_materials>
        <material id="a"><instance_effect url="#a-fx"/></material>
        <material id="b"><instance_effect url="#b-fx"/></material></library_materials>
      <library_geometries><geometry id="g"><mesh>
        {source("p", points, 36, "XYZ")}{source("uv", "0.5 0.9", 1, "ST")}
        <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
        <triangles count="12" material="m"><input semantic="VERTEX" source="#v" offset="0"/>
        <input semantic="TEXCOORD" source="#uv" offset="1" set="0"/><p>{order}</p></triangles>
      </mesh></geometry></library_geometries>
      <library_visual_scenes><visual_scene id="s">{node("a", "")}
        {node("b", "<translate>0 10 0</translate>")}</visual_scene></library_visual_scenes>
      <scene><instance_visual_scene url="#s"/></scene></COLLADA>""".encode()


def png(color):
    image = io.BytesIO()
    Image.new("RGB", (4, 4), color).save(image, "PNG")
    return image.getvalue()


def part(reference, scale="1 1 1"):
    return robot(link("part", f'<mesh filename="{reference}" scale="{scale}"/>'))


@pytest.fixture
def meshed(tmp_path):
    """The model of one link with that mesh file."""

    def meshed(name, content, scale="1 1 1", **options):
        (tmp_path / name).write_bytes(content)
        return parse(part(name, scale), Resolver(tmp_path, **options))

    return meshed


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("a.STL", binary_stl),
        ("a.stl", lambda triangles: binary_stl(triangles, b"solid binary") + b"\0\0"),
        ("a.stl", ascii_stl),
        ("a.obj", obj),
        ("a.glb", glb),
    ],
)
def test_each_mesh_format_loads_to_size(meshed, name, encode):
    model = meshed(name, encode(cuboid()), "0.1 0.1 0.2")
    for geom in ("part", "part_visual"):
        assert extent(model, geom) == pytest.approx(CUBOID * (0.1, 0.1, 0.2), abs=1e-6)
    built = compiled(model.spec)
    assert (built.geom("part").group, built.geom("part_visual").group) == (3, 2)
    assert built.geom("part_visual").rgba == pytest.approx((0.7, 0.7, 0.72, 1))


def test_a_dae_has_its_unit_its_node_transforms_and_its_colours_but_no_up_axis(meshed):
    model = meshed("a.dae", dae())
    assert extent(model, "part_visual") == pytest.approx(CUBOID / 100, abs=1e-6)
    assert extent(model, "part_visual_2") == pytest.approx(CUBOID / 100 + (0, 0.1, 0), abs=1e-6)
    built = compiled(model.spec)
    assert built.geom_rgba[built.geom_group == 2] == pytest.approx(
        np.array([(1, 0, 0, 1), (0, 0, 1, 1)])
    )


def test_a_texture_loads_and_a_missing_one_is_named(meshed, tmp_path):
    textured = dae('<texture texture="sampler" texcoord="uv"/>')
    assert "my skin.png" in str(meshed("a.dae", textured).notes)
    (tmp_path / "my skin.png").write_bytes(png((0, 200, 0)))
    built = compiled(parse(part("a.dae"), Resolver(tmp_path)).spec)
    assert built.tex_data[:3].tolist() == [0, 200, 0]
    assert built.mesh_texcoord[0] == pytest.approx((0.5, 0.1))  # MuJoCo counts from the top.


def test_an_obj_has_the_colour_or_texture_of_its_material(meshed, write, tmp_path):
    write("a.mtl", "newmtl green\nKd 0 1 0\nnewmtl skin\nmap_Kd skin.png\n")
    (tmp_path / "skin.png").write_bytes(png((9, 8, 7)))
    plain = meshed("a.obj", obj(cuboid(), "mtllib a.mtl\nusemtl green"))
    assert compiled(plain.spec).geom("part_visual").rgba == pytest.approx((0, 1, 0, 1))
    textured = meshed("b.obj", obj(cuboid(), "mtllib a.mtl\nusemtl skin"))
    assert compiled(textured.spec).tex_data[:3].tolist() == [9, 8, 7]


def test_a_material_is_known_by_name_wherever_it_is_defined():
    def visual(material):
        return f"<visual><geometry>{box()}</geometry>{material}</visual>"

    defined = visual('<material name="m"><color rgba="0 1 1 0.5"/></material>')
    built = compiled(parse(robot(link("a", more=visual('<material name="m"/>') + defined))).spec)
    assert built.geom("a_visual").rgba == pytest.approx((0, 1, 1, 0.5))


def test_a_link_with_only_collision_shapes_is_seen():
    only = link("a", more=f"<collision><geometry>{box()}</geometry></collision>")
    assert compiled(parse(robot(only)).spec).geom_group.tolist() == [3, 2]


def test_a_mirrored_mesh_still_faces_outwards(meshed):
    model = meshed("a.stl", binary_stl(cuboid()), "1 -1 1")
    assert extent(model, "part") == pytest.approx(np.array([(0, -2, 0), (1, 0, 3)]), abs=1e-5)
    built = compiled(model.spec)
    assert np.linalg.det(built.mesh_vert[built.mesh_face]).sum() / 6 == pytest.approx(6)


@pytest.mark.parametrize(
    ("triangles", "scale", "bounds"),
    [
        # A flat mesh becomes 0.1 mm thick, half to each side of its plane, which is x = 0 here.
        (cuboid()[:1], 1, [(-5e-5, 0, 0), (5e-5, 2, 3)]),
        (cuboid()[:2], 100, [(-5e-5, 0, 0), (5e-5, 200, 300)]),
        (cuboid(), 1e-5, [(-5e-5, 0, 0), (6e-5, 2e-5, 3e-5)]),
    ],
    ids=["triangle", "sheet", "tiny"],
)
def test_flat_and_tiny_meshes_compile(meshed, triangles, scale, bounds):
    model = meshed("a.stl", binary_stl(triangles), f"{scale} {scale} {scale}")
    for geom in ("part", "part_visual"):
        found = extent(model, geom)
        assert found[:, 0] == pytest.approx(np.array(bounds)[:, 0], abs=1e-6)
        assert found == pytest.approx(np.array(bounds), abs=1e-6 * max(scale, 1))


@pytest.mark.parametrize(
    ("triangles", "scale"), [(cuboid(), 1e-9), (cuboid(1, 0, 0), 1)], ids=["speck", "line"]
)
def test_a_mesh_with_no_area_is_left_out_with_a_warning(meshed, caplog, triangles, scale):
    model = meshed("a.stl", binary_stl(triangles), f"{scale} {scale} {scale}")
    assert compiled(model.spec).ngeom == 0
    assert "a.stl is left out" in caplog.text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.stl", b""),
        ("a.stl", binary_stl(cuboid())[:-30]),
        ("a.stl", binary_stl(cuboid() * np.nan)),
        ("a.dae", dae()[:500]),
        ("a.obj", b"hello"),
        ("a.glb", b"glTF"),
        ("a.step", b"ISO-10303-21;"),
    ],
    ids=range(7),
)
def test_a_bad_mesh_is_named_or_skipped(meshed, name, content):
    with pytest.raises(UnsupportedAssetError, match=f"link 'part'.*{name}"):
        meshed(name, content)
    skipped = []
    assert not meshed(name, content, skipped=skipped).spec.geoms
    assert name in skipped[0]


def test_too_many_triangles_are_refused(meshed, monkeypatch):
    monkeypatch.setattr(patches, "MAX_TRIANGLES", 11)
    with pytest.raises(ModelError, match="limit of 11 triangles"):
        meshed("a.stl", binary_stl(cuboid()))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.obj", b"\nf ?" * 12), ("a.ply", b"ply\nelement face 12\n"), ("a.stl", b"vertex ?\n" * 36)],
)
def test_too_many_triangles_are_refused_before_they_are_decoded(meshed, monkeypatch, name, content):
    monkeypatch.setattr(patches, "MAX_TRIANGLES", 11)
    with pytest.raises(ModelError, match="limit of 11 triangles"):
        meshed(name, content)


def test_a_changed_mesh_is_read_again(meshed):
    meshed("a.stl", binary_stl(cuboid()))
    model = meshed("a.stl", binary_stl(2 * cuboid(), b"again") + b"\0")
    assert extent(model, "part") == pytest.approx(2 * CUBOID, abs=1e-5)


def test_the_cache_drops_what_was_used_longest_ago():
    cache, resolver = FileCache(10), Resolver()
    for key in "abac":
        cache.put(key, key, 4, {})
    assert [cache.get(key, resolver) for key in "abc"] == ["a", None, "c"]


@pytest.fixture
def workspace(write, tmp_path):
    """Two packages that are not built, in folders that do not have their names."""
    write("src/one/robot/package.xml", "<package><name>bot_description</name></package>")
    write("src/two/pieces/package.xml", "<package><name>bot_parts</name></package>")
    (tmp_path / "src/two/pieces/a.stl").write_bytes(binary_stl(cuboid()))
    return tmp_path / "src"


@pytest.mark.parametrize(
    "start",
    ["package://bot_parts", "model://bot_parts", "file://$(find bot_parts)", "../../two/pieces",
     "file://WORKSPACE/two/pieces"],
)  # fmt: skip
def test_meshes_are_found_in_a_source_workspace(workspace, start):
    text = part(f"{start}/a.stl".replace("WORKSPACE", str(workspace)))
    model = parse(text, Resolver(workspace / "one/robot"))
    assert extent(model, "part") == pytest.approx(CUBOID, abs=1e-5)


@pytest.mark.parametrize("reference", ["package://bot_parts/b.stl", "package://absent/a.stl"])
def test_a_missing_mesh_is_named(workspace, reference):
    with pytest.raises(MissingAssetError, match=f"link 'part': {reference}"):
        parse(part(reference), Resolver(workspace / "one/robot"))


def test_xacro_expands_with_includes_yaml_arguments_and_packages(workspace, write, load):
    write("src/two/pieces/sizes.yaml", "height: 0.1\nturn: !degrees 90\n")
    mesh = '<mesh filename="file://$(find bot_parts)/a.stl" scale="1 1 ${h * $(arg tall)}"/>'
    macro = f'<xacro:macro name="part" params="h">{link("part", mesh, at="0 0 -1")}</xacro:macro>'
    include = write("src/two/pieces/part.xacro", "\n<!-- a -- b -->" + robot(macro))
    body = """<xacro:arg name="name" default="rover"/>
        <xacro:include filename="$(find bot_parts)/part.xacro"/>
        <xacro:include filename="$(find absent)/more.xacro" optional="true"/>
        <xacro:property name="sizes" value="$(find bot_parts)/sizes.yaml"/>
        <xacro:part h="${xacro.load_yaml(sizes).height}"/>"""
    text = robot(body, gazebo("<parameters>$(find absent)/a.yaml</parameters>"))
    path = write("src/one/robot/bot.urdf", text.replace('"bot"', '"$(arg name)"'))

    model = load_model(str(path), Resolver(), ModelOptions({"tall": 2}))
    assert model.name == "rover"
    assert "xacro" not in model.urdf.replace(str(workspace), "")
    assert np.ptp(extent(model, "part")[:, 2]) == pytest.approx(0.6)
    include.write_text(robot(macro.replace("h * ", "2 * h * ")))
    changed = load_model(str(path), Resolver(), ModelOptions({"tall": 2}))
    assert np.ptp(extent(changed, "part")[:, 2]) == pytest.approx(1.2)
    sim = load(path, overrides={"components.robot.xacro_args": {"tall": 1}})
    assert sim.state("robot").pose.position[2] == pytest.approx(1)


@pytest.mark.parametrize(
    ("body", "refusal", "words"),
    [
        ('<xacro:include filename="gone.xacro"/>', MissingAssetError, "gone.xacro"),
        (
            '<xacro:include filename="$(find gone)/a.xacro"/>',
            MissingAssetError,
            "package named 'gone'",
        ),
        ('<link name="$(arg kind)"/>', ModelError, "'kind' has no value.*xacro_args"),
        ('<link name="${nope}"/>', ModelError, "'nope' is not defined"),
        ("<link>", ModelError, "not valid XML"),
        ('<xacro:include filename="bot.xacro"/>', ModelError, "deeper than the limit"),
        (
            '<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>',
            ModelError,
            "limit.*macro 'm'",
        ),
        ("<link name=\"${'a' * 2**31}\"/>", ModelError, "limit of 1024 MiB"),
    ],
)
def test_bad_xacro_is_refused_with_its_cause(write, body, refusal, words):
    with pytest.raises(refusal, match=f"bot.xacro.*{words}"):
        load_model(str(write("bot.xacro", robot(body))), Resolver())


def test_xacro_that_never_ends_is_stopped(write, monkeypatch):
    monkeypatch.setattr(expansion, "MAX_SECONDS", 0.5)
    with pytest.raises(ModelError, match=r"longer than the limit of 0\.5 s of CPU time"):
        load_model(str(write("bot.xacro", robot(link("${9**9**9}")))), Resolver())


def worker_that_first(monkeypatch, statement):
    """Have the xacro worker run a statement once its limits are set."""
    script = f"""import os, signal, time
from roqsim.description import xacro_worker
run = xacro_worker.Expansion.run
def later(*arguments):
    {statement}
    return run(*arguments)
xacro_worker.Expansion.run = later
xacro_worker.main()"""
    monkeypatch.setattr(expansion, "_WORKER", (sys.executable, "-c", script))


def test_time_in_which_xacro_has_no_cpu_does_not_count(write, monkeypatch):
    monkeypatch.setattr(expansion, "MAX_SECONDS", 0.3)
    worker_that_first(monkeypatch, "time.sleep(0.7)")
    assert load_model(str(write("bot.xacro", robot(link("a", box())))), Resolver()).name == "bot"


def test_xacro_that_is_working_is_not_taken_for_blocked(write, monkeypatch):
    monkeypatch.setattr(expansion, "MAX_BLOCKED_SECONDS", 0.5)
    worker_that_first(monkeypatch, "while time.process_time() < 1: pass")
    assert load_model(str(write("bot.xacro", robot(link("a", box())))), Resolver()).name == "bot"


@pytest.mark.parametrize("statement", ["signal.pause()", "os.kill(os.getpid(), signal.SIGSTOP)"])
def test_xacro_that_stays_blocked_is_stopped(write, monkeypatch, statement):
    monkeypatch.setattr(expansion, "MAX_BLOCKED_SECONDS", 0.5)
    worker_that_first(monkeypatch, statement)
    with pytest.raises(ModelError, match=r"blocked for the limit of 0\.5 s"):
        load_model(str(write("bot.xacro", robot(link("a")))), Resolver())


@pytest.mark.parametrize(
    "text",
    [
        part("../a.stl"),
        part("a.obj"),
        robot('<xacro:include filename="../a.xacro"/>'),
        robot(link("${xacro.load_yaml('../a.yaml').name}")),
    ],
    ids=["mesh", "material", "include", "yaml"],
)
def test_a_request_reads_nothing_outside_its_folders_even_from_the_cache(write, tmp_path, text):
    (tmp_path / "a.stl").write_bytes(binary_stl(cuboid()))
    write("a.mtl", "newmtl m\nKd 0 1 0\n")
    write("a.xacro", robot(link("a")))
    write("a.yaml", "name: a\n")
    write("inside/a.obj", obj(cuboid(), "mtllib ../a.mtl\nusemtl m").decode())
    path = str(write("inside/bot.urdf", text))
    confined = Resolver(folders=(Path(path).parent,), confined=True)
    with pytest.raises(ForbiddenPathError, match="--resource-dir"):
        load_model(path, confined)
    load_model(path, Resolver())
    with pytest.raises(ForbiddenPathError, match="--resource-dir"):
        load_model(path, confined)
