"""A COLLADA file loads whole, or is refused with the cause."""

import io

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from roqsim.errors.refusals import UnsupportedAssetError

from support.meshes import ELL, SQUARE, Loaded, words

VERTEX = '<input semantic="VERTEX" source="#v" offset="0"/>'
QUAD = f'<triangles count="2" material="m">{VERTEX}<p>0 1 2 0 2 3</p></triangles>'
PLACED = '<instance_geometry url="#g"/>'
BOUND = """<instance_geometry url="#g"><bind_material><technique_common>
  <instance_material symbol="m" target="#paint"/></technique_common></bind_material>
  </instance_geometry>"""
MATERIAL = '<library_materials><material id="paint"><instance_effect url="#fx"/></material>\
</library_materials>'
SCENE = '<scene><instance_visual_scene url="#s"/></scene>'


def geometry(faces=QUAD, points=SQUARE, name="g"):
    return f"""<library_geometries><geometry id="{name}"><mesh><source id="p">
      <float_array id="a" count="{np.size(points)}">{words(points)}</float_array><technique_common>
      <accessor source="#a" count="{len(points)}" stride="3"><param name="X"/><param name="Y"/>
      <param name="Z"/></accessor></technique_common></source>
      <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>{faces}
      </mesh></geometry></library_geometries>"""


def effect(diffuse, params=""):
    return f"""{MATERIAL}<library_effects><effect id="fx"><profile_COMMON>{params}<technique><lambert>
      <diffuse>{diffuse}</diffuse></lambert></technique></profile_COMMON></effect></library_effects>"""


def visual_scene(nodes):
    return f"""<library_visual_scenes><visual_scene id="s"><node>{nodes}</node></visual_scene>
      </library_visual_scenes>"""


def collada(libraries=None, nodes=PLACED):
    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
      {libraries or geometry()}{visual_scene(nodes)}{SCENE}</COLLADA>"""


@pytest.fixture
def read(write):
    return lambda text: Loaded.of(write("a.DAE", text))


@pytest.mark.parametrize(
    ("libraries", "lacking"),
    [
        ("", "the material 'paint' of a.DAE"),
        (MATERIAL, "the material 'paint' of a.DAE"),
        (effect("<color>1 0</color>"), "the material 'paint' of a.DAE"),
        (effect('<texture texture="gone"/>'), "the material 'paint' of a.DAE"),
        (
            effect(
                '<texture texture="a"/>',
                '<newparam sid="a"><sampler2D><source>a</source></sampler2D></newparam>',
            ),
            "the material 'paint' of a.DAE",
        ),
        (
            effect('<texture texture="i"/>', '<image id="i"><init_from>i.png</init_from></image>'),
            "i.png",
        ),
    ],
    ids=["material", "effect", "colour", "image", "sampler", "file"],
)
def test_a_broken_appearance_is_named_and_costs_no_geometry(read, libraries, lacking):
    nodes = f"<node>{BOUND}</node><node><translate>2 0 0</translate>{BOUND}</node>"
    mesh = read(collada(geometry() + libraries, nodes))
    assert (mesh.areas, mesh.lacking) == (approx((2, 2)), (lacking,))


def test_a_colour_may_be_a_parameter_and_a_symbol_may_name_its_material(read):
    red = effect('<param ref="c"/>', '<newparam sid="c"><float4>1 0 0 1</float4></newparam>')
    mesh = read(collada(geometry(QUAD.replace('"m"', '"paint"')) + red))
    assert (mesh.colors, mesh.lacking) == ([(1, 0, 0, 1)], ())


@pytest.mark.parametrize("embedded", [False, True])
def test_version_1_5_has_its_textures(read, tmp_path, embedded):
    Image.new("RGB", (2, 2), (1, 2, 3)).save(tmp_path / "i.png")
    content = f"<hex>{(tmp_path / 'i.png').read_bytes().hex()}</hex>"
    image = f'<image id="i"><init_from>{content if embedded else "<ref>i.png</ref>"}</init_from></image>'
    sampler = '<newparam sid="t"><sampler2D><instance_image url="#i"/></sampler2D></newparam>'
    faces = QUAD.replace("<p>", '<input semantic="TEXCOORD" source="#p" offset="0"/><p>')
    libraries = geometry(faces) + effect('<texture texture="t"/>', sampler)
    text = collada(f"{libraries}<library_images>{image}</library_images>", BOUND)
    mesh = read(text.replace("2005/11", "2008/03").replace("1.4.1", "1.5.0"))
    assert Image.open(io.BytesIO(mesh.looks[0].texture.content)).getpixel((0, 0)) == (1, 2, 3)
    assert (mesh.areas, mesh.lacking) == (approx((1, 1)), ())


@pytest.mark.parametrize(
    ("kind", "lists", "points", "area"),
    [
        ("triangles", "<p>0 1 2</p><p>0 2 3</p>", SQUARE, 1),
        ("polylist", "<vcount>6 3</vcount><p>0 1 2 3 4 5 0 1 5</p>", ELL, 3.5),
        ("polygons", "<p>0 1 2 3 4 5</p><p>0 1 5</p>", ELL, 3.5),
        ("tristrips", "<p>0 1 3 2</p><p>0 1 3</p>", SQUARE, 1.5),
        ("trifans", "<p>0 1 2 3</p><p>0 1 3</p>", SQUARE, 1.5),
        (
            "polygons",
            "<ph><p>0 1 2 3</p><h>7 6 5 4</h></ph><p>4 5 6</p>",
            np.vstack((3 * np.array(SQUARE), np.add(SQUARE, (1, 1, 0)))),
            8.5,
        ),
    ],
)
def test_each_kind_of_face_covers_its_area(read, kind, lists, points, area):
    mesh = read(collada(geometry(f'<{kind} count="2">{VERTEX}{lists}</{kind}>', points)))
    assert mesh.areas == approx((area, area))


@pytest.mark.parametrize(
    ("transforms", "bounds"),
    [
        ("<translate>1 0 0</translate><rotate>0 0 2 90</rotate>", [(0, 0, 0), (1, 1, 0)]),
        ("<rotate>0 0 1 90</rotate><translate>1 0 0</translate>", [(-1, 1, 0), (0, 2, 0)]),
        ("<scale>2 3 1</scale><rotate>0 0 0 0</rotate>", [(0, 0, 0), (2, 3, 0)]),
        ("<matrix>1 0 0 0,5 0 1 0 0 0 0 1 2 0 0 0 1</matrix>", [(0.5, 0, 2), (1.5, 1, 2)]),
        # It looks along +x with z up, so its own x is to the right, along -y.
        ("<lookat>1 0 0 5 0 0 0 0 1</lookat>", [(1, -1, 0), (1, 0, 1)]),
        ("<skew>45 0 1 0 1 0 0</skew>", [(0, 0, 0), (2, 1, 0)]),
    ],
)
def test_transforms_apply_in_order_and_down_the_nodes(read, transforms, bounds):
    nodes = f"<translate>0 0 10</translate><node>{PLACED}{transforms}</node>"
    assert read(collada(nodes=nodes)).bounds == approx(np.add(bounds, (0, 0, 10)), abs=1e-6)


def test_library_nodes_are_placed_as_often_as_they_are_named(read):
    library = f"""<library_nodes><node id="pair"><instance_node url="#one"/>
      <node><translate>0 0 1</translate><instance_node url="#one"/></node></node>
      <node id="one"><scale>2 1 1</scale>{PLACED}</node></library_nodes>"""
    pair = '<instance_node url="#pair"/>'
    mesh = read(
        collada(geometry() + library, f"{pair}<node><translate>0 5 0</translate>{pair}</node>")
    )
    assert (mesh.areas, mesh.bounds.tolist()) == (approx((8, 8)), [[0, 0, 0], [2, 6, 1]])


def test_a_skin_is_its_mesh_in_the_bind_pose(read):
    library = """<library_controllers><controller id="m"><morph source="#g"/></controller>
      <controller id="c"><skin source="#m"><bind_shape_matrix>1 0 0 0 0 1 0 0 0 0 1 2 0 0 0 1
      </bind_shape_matrix></skin></controller></library_controllers>"""
    nodes = '<scale>3 3 3</scale><instance_controller url="#c"/>'
    assert read(collada(geometry() + library, nodes)).bounds.tolist() == [[0, 0, 6], [3, 3, 6]]


def test_an_accessor_says_where_the_coordinates_are(read):
    rows = [(9, y, x, z, 9) for x, y, z in np.multiply(SQUARE, (1, 2, 1))]
    text = collada(geometry(points=rows)).replace('stride="3"', 'stride="5" offset="1"')
    text = text.replace('"X"/><param name="Y"', '"Y"/><param name="X"')
    assert read(text).bounds.tolist() == [[0, 0, 0], [1, 2, 0]]


def test_geometries_may_repeat_the_ids_of_their_sources(read):
    both = geometry() + geometry(points=np.add(SQUARE, 4), name="h")
    mesh = read(collada(both, PLACED + PLACED.replace("#g", "#h")))
    assert mesh.bounds.tolist() == [[0, 0, 0], [5, 5, 4]]


def test_decimal_commas_are_read_in_coordinates_and_the_unit(read):
    text = collada('<asset><unit meter="0.1"/></asset>' + geometry(points=np.multiply(SQUARE, 2.5)))
    text = text.replace("0.1", "0,1").replace("2.5", "2,5")
    assert read(text).bounds == approx(np.array([(0, 0, 0), (0.25, 0.25, 0)]))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (SCENE, ""),
        (visual_scene(PLACED) + SCENE, ""),
        (' xmlns="http://www.collada.org/2005/11/COLLADASchema"', ""),
        ("<node>", '<node id="g" name="nuts & <bolts>"><instance_light url="#gone"/>'),
        ("<node>", "<node><extra><max:layer/></extra>"),
        ("</COLLADA>", "</COLLADA>\0\0"),
        ("mesh>", "convex_mesh>"),
        ('count="2"', 'count="6"'),
        ("<p>", '<input semantic="NORMAL" source="#gone" offset="0"/><p>'),
        ("</mesh>", f'<polylist count="0">{VERTEX}<vcount/><p/></polylist></mesh>'),
    ],
)
def test_what_exporters_get_wrong_around_the_faces_is_forgiven(read, old, new):
    assert old in collada()
    assert read(collada().replace(old, new)).areas == approx((1, 1))


def test_lines_are_named_as_left_out(read):
    faces = f'{QUAD.replace("material", "name")}<lines count="1">{VERTEX}<p>0 2</p></lines>'
    assert read(collada(geometry(faces))).lacking == ("the lines and points of a.DAE",)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('url="#h"', 'url="#gone"', "<geometry> '#gone', which it does not define"),
        ('url="#h"', 'url="b.dae#h"', "is in another file"),
        ("<node>", '<node><instance_node url="#gone"/>', "<node> '#gone'"),
        ("<node>", '<node id="n"><instance_node url="#n"/>', "contains itself"),
        ("<node>", "<node><translate>1 2</translate>", "2 numbers in place of 3"),
        ('source="#p"', 'source="#gone"', "<source> '#gone'"),
        ("0 1 2 0 2 3", "0 1 2 0 2 4", "uses vertex 4"),
        ("0 1 2 0 2 3", "0 1 2 0 2 -1", "uses vertex -1"),
        ("0 1 2 0 2 3", "0 1 2 0 2", "no multiple of 3"),
        ("0 1 2 0 2 3", "0 1 2", "counts 2 faces, but has 1"),
        ("0 1 2 0 2 3", "", "counts 2 faces, but has 0"),
        ("5 5 4", "5 five 4", "'five'"),
        ("5 5 4", "5 NaN 4", "not a finite number"),
        ("triangles", "polylist", "<vcount> adds up to 0"),
        ("mesh>", "brep>", "<brep>"),
        ('id="h"', 'id="g"', "2 different geometries have the id 'g'"),
        ("instance_geometry", "instance_light", "places no geometry"),
        (SCENE, visual_scene(PLACED), "2 visual scenes"),
        (SCENE, '<asset><unit meter="mm"/></asset>', "unit of 'mm'"),
        ("</COLLADA>", "", "cut short"),
    ],
)
def test_geometry_that_cannot_be_read_refuses_the_file(read, old, new, cause):
    second = geometry(points=np.add(SQUARE, 4), name="h")
    text = collada(geometry() + second, PLACED + PLACED.replace("#g", "#h"))
    with pytest.raises(UnsupportedAssetError, match=f"a.DAE.*{cause}"):
        read(text.replace(old, new))
