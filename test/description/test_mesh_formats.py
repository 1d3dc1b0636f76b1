"""STL, OBJ, PLY and glTF files load whole, or are refused with the cause."""

import base64
import json
import struct

import numpy as np
import pytest
import trimesh
from PIL import Image
from pytest import approx

from roqsim.description.mesh_formats import DECODERS
from roqsim.description.mesh_formats.polygons import MAX_CONCAVE_CORNERS, polygons
from roqsim.errors.refusals import ForbiddenPathError, MissingAssetError, UnsupportedAssetError
from roqsim.inputs.resources import Resolver

from support.meshes import ELL, SQUARE, Loaded, words
from support.urdf import binary_stl, cuboid


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Loaded.of(tmp_path / name)

    return read


def star(corners):
    """An outline whose corners are 2 and 1 from the origin in turn, and its area."""
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    radii = np.resize([2, 1], corners)[:, None]
    points = radii * np.column_stack((np.cos(angles), np.sin(angles), 0 * angles))
    return points, corners * np.sin(angles[1])


@pytest.mark.parametrize(
    ("outline", "area"),
    [(ELL, 3), ([(0, 0, 0), (2, 1, 0), (0, 2, 0), (1, 1, 0)], 1), star(40), (SQUARE, 1)],
    ids=["L", "dart", "star", "square"],
)
def test_a_polygon_is_covered_once_from_any_corner_and_in_any_plane(outline, area):
    for seed in range(12):
        turn = trimesh.transformations.random_rotation_matrix(np.random.default_rng(seed).random(3))
        ring = np.roll(outline, seed, axis=0) @ turn[:3, :3].T
        points = np.vstack((ring[:2], ring + 100, ring))
        a, b, c = points[polygons(np.array([2, len(ring), len(ring)]), points)].transpose(1, 0, 2)
        facing = np.cross(b - a, c - a) @ turn[:3, 2] / 2
        assert (facing.sum(), np.abs(facing).sum()) == approx((2 * area, 2 * area))


def test_a_concave_face_has_a_limit_of_corners():
    points, _ = star(MAX_CONCAVE_CORNERS + 2)
    with pytest.raises(ValueError, match="limit of 20000 corners"):
        polygons(np.array([len(points)]), points)


def text_stl(faces, name="part"):
    loops = ("".join(f"  vertex {words(corner)}\n" for corner in face) for face in faces)
    facets = (f"facet normal 0 0 0\n outer loop\n{loop} endloop\nendfacet\n" for loop in loops)
    return f"solid {name}\n{''.join(facets)}endsolid {name}\n"


def counted(stl, count):
    return stl[:80] + struct.pack("<I", count) + stl[84:]


BOX = cuboid(0.5, 2, 3)
TEXT, BINARY = text_stl(BOX), binary_stl(BOX)


@pytest.mark.parametrize(
    "content",
    [
        text_stl(BOX[:5], "vertex 1 2 3") + text_stl([], "") + text_stl(BOX[5:], "a loop"),
        TEXT.upper().replace("\n", "\r"),
        TEXT.replace("\n", " "),
        TEXT.replace(".", ","),
        TEXT.encode("utf-16"),
        TEXT.removesuffix("endsolid part\n"),
        counted(BINARY, 0),
        counted(BINARY, 5),
        BINARY + bytes(100),
        BINARY + b"Exported by a program that signs its files, at some length.\n",
        BINARY + bytes(range(1, 200)),
    ],
    ids=range(11),
)
def test_an_stl_has_all_its_facets(read, content):
    assert read("a.stl", content).corners == approx(BOX)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT[: TEXT.rindex("facet normal")], "cut short"),
        (TEXT[: TEXT.rindex(" endloop") - 3], "cut short"),
        (TEXT + "solid second\n", "cut short"),
        (TEXT.replace("  vertex 0.0 0.0 0.0\n", "", 3), "facet 1 has fewer than three"),
        (TEXT.replace("0.5", "half"), "'half'"),
        (BINARY[:-50], "counts 12 triangles, and it has 11"),
        (counted(BINARY, 5)[:-10], "counts 5 triangles, but its size is that of 11"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=range(8),
)
def test_an_stl_with_facets_missing_is_refused(read, content, cause):
    with pytest.raises(UnsupportedAssetError, match=f"a.stl.*{cause}"):
        read("a.stl", content)


def vertices(points):
    return "".join(f"v {words(point)}\n" for point in points)


OBJ = f"{vertices(ELL)}f 1 2 3 4 5 6\n"


@pytest.mark.parametrize(
    "text",
    [
        OBJ,
        OBJ.replace("3 4 5", "3 \\\r\n 4 5"),
        OBJ.replace(" ", "\t").replace("\n", " # A remark\r  "),
        OBJ.replace("f 1 2 3", "vn 0 0 1\nvt 0\ng a b\ns 1\nf 1//1 2/1 3/1/1").rstrip(),
        vertices(np.array(ELL) * 0.5).replace("\n", " 0.5\n").replace(".", ",") + "f 1 2 3 4 5 6\n",
        f"v not a vertex\n{vertices(ELL)}f 2 3 4 5 6 7\n",
    ],
    ids=["plain", "continued", "spacing", "corners", "commas and weights", "unused"],
)
def test_an_obj_is_read_in_each_spelling(read, text):
    assert read("a.OBJ", text).areas == approx((3, 3))


def test_negative_indices_count_from_the_vertices_so_far(read):
    parts = (f"o {z}\n{vertices(np.add(SQUARE, (0, 0, z)))}f -4 -3 -2 -1\n" for z in (1, 2, 3))
    assert read("a.obj", "".join(parts)).corners[:, 0, 2].tolist() == [1, 1, 2, 2, 3, 3]


def test_an_obj_has_the_materials_of_all_its_libraries_and_names_the_others(read, write, tmp_path):
    write("my first.mtl", "newmtl dark red\nKd 0,5 0 0\n")
    write("b.mtl", "newmtl skin\nmap_Kd -s 1 1 1 -clamp on maps\\my skin.png\n")
    (tmp_path / "maps").mkdir()
    Image.new("RGB", (2, 2)).save(tmp_path / "maps/my skin.png")
    faces = "".join(f"usemtl {name}\nf 1/1 2/1 3/1\n" for name in ("dark red", "skin", "gone"))
    text = f"mtllib my first.mtl b.mtl\n{vertices(SQUARE)}vt 0 0\n{faces}l 1 3\n"
    mesh = read("a.obj", text)
    red, skin, gone = mesh.looks
    assert (red.rgba, bool(skin.texture), gone) == ((0.5, 0, 0, 1), True, None)
    assert mesh.lacking == ("the lines and points of a.obj", "the material 'gone' of a.obj")
    assert read("b.obj", f"mtllib c.mtl\nusemtl gone\n{OBJ}").lacking == ("c.mtl",)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("f 1 2 7\n", "uses vertex 7"),
        ("f 0 1 2\n", "uses vertex 0"),
        ("f 1 2 -7\n", "uses vertex 0"),
        ("f 1 2 x\n", "line 8.*'x'"),
        ("v 1 2\nf 1 2 7\n", "vertex 7 is not three numbers"),
        ("surf 0 1 0 1 1 2 3 4\n", "`surf` is not supported"),
        ("f 1 2", "cut short"),
        ("o second\nv 1 2 3\nv 4 5", "cut short"),
    ],
)
def test_an_obj_with_a_face_that_cannot_be_read_is_refused(read, more, cause):
    with pytest.raises(UnsupportedAssetError, match=f"a.obj.*{cause}"):
        read("a.obj", OBJ + more)


def ply(encoding, faces, element="face"):
    head = (
        f"ply\nformat {encoding} 1.0\nelement vertex 6\nproperty float x\nproperty float y\n"
        f"property float z\nelement {element} {len(faces)}\nproperty list uchar int vertex_indices\n"
        "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n"
    )
    rows = [("3f", point) for point in ELL]
    rows += [(f"B{len(face)}i3B", (len(face), *face, 255, 0, 0)) for face in faces]
    if encoding == "ascii":
        return (head + "".join(f"{words(row)}\n" for _, row in rows)).encode()
    order = ">" if "big" in encoding else "<"
    return head.encode() + b"".join(struct.pack(order + form, *row) for form, row in rows)


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_a_ply_has_faces_of_any_size_and_all_of_its_rows(read, encoding):
    content = ply(encoding, [(0, 1, 5), range(6), (0, 1, 5)])
    mesh = read("a.ply", content)
    assert (mesh.areas, mesh.colors) == (approx((4, 4)), [(1, 0, 0, 1)])
    assert read("b.ply", ply(encoding, [range(6)] * 2)).areas == approx((6, 6))
    strip = ply(encoding, [(0, 1, 5, 4, -1, 1, 2, 3)], "tristrips")
    assert read("c.ply", strip).areas == approx((2, 2))
    for damaged, cause in [
        (content[:-16], "cut short within the 3 rows of 'face'"),
        (content.replace(b"face 3", b"face 2"), "more data than its header counts"),
        (ply(encoding, [(0, 1, 6)]), "uses vertex 6"),
    ]:
        with pytest.raises(UnsupportedAssetError, match=cause):
            read("d.ply", damaged)


# A square with a stride of 16 bytes, then four indices, then one more position.
BUFFER = np.pad(np.float32(SQUARE), ((0, 0), (0, 1))).tobytes() + bytes((0, 1, 3, 2))
BUFFER += np.float32((0, 3, 0)).tobytes()
POSITIONS = {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 4}


def gltf(primitive=(), **parts):
    """A square as a fan, unless the arguments replace that."""
    uri = f"data:application/octet-stream;base64,{base64.b64encode(BUFFER).decode()}"
    whole = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": uri, "byteLength": 80}],
        "bufferViews": [
            {"buffer": 0, "byteLength": 64, "byteStride": 16},
            {"buffer": 0, "byteOffset": 64, "byteLength": 16},
        ],
        "accessors": [
            POSITIONS,
            {"bufferView": 1, "componentType": 5121, "type": "SCALAR", "count": 4},
        ],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 6, **dict(primitive)}]}],
        "nodes": [{"mesh": 0}],
        "scenes": [{"nodes": [0]}],
    }
    return json.dumps(whole | parts)


def test_a_gltf_has_its_fans_strips_and_sparse_values(read):
    assert read("a.gltf", gltf()).areas == approx((1, 1))
    assert read("b.gltf", gltf({"mode": 5, "indices": 1})).areas == approx((1, 1))
    sparse = {
        "count": 1,
        "indices": {"bufferView": 1, "byteOffset": 2, "componentType": 5121},
        "values": {"bufferView": 1, "byteOffset": 4},
    }
    assert read("c.gltf", gltf(accessors=[POSITIONS | {"sparse": sparse}])).areas == approx((2, 2))


@pytest.mark.parametrize("scenes", [[{"nodes": [0]}], []])
def test_gltf_nodes_place_their_meshes_even_below_a_camera(read, scenes):
    quarter = [0, 0, 0.5**0.5, 0.5**0.5]
    nodes = [
        {"camera": 0, "children": [1, 2], "translation": [0, 0, 1]},
        {"mesh": 0, "scale": [2, 1, 1], "rotation": quarter},
        {"mesh": 0, "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 5, 0, 0, 1]},
    ]
    mesh = read("a.gltf", gltf(nodes=nodes, scenes=scenes))
    assert mesh.bounds == approx(np.array([(-1, 0, 1), (6, 2, 1)]), abs=1e-6)


def test_a_broken_gltf_material_is_named(read):
    mesh = read("a.gltf", gltf({"material": 3}))
    assert (mesh.areas, mesh.lacking) == (approx((1, 1)), ("the material 3 of a.gltf",))


def test_a_glb_keeps_its_texture_the_right_way_up(read):
    picture = Image.new("RGB", (2, 2), (1, 2, 3))
    visual = trimesh.visual.TextureVisuals([(0.25, 0.125)] * 3, image=picture)
    content = trimesh.Trimesh(SQUARE[:3], [(0, 1, 2)], visual=visual).export(file_type="glb")
    [patch] = DECODERS[".glb"](content, None)
    assert patch.uv == approx(np.full((1, 3, 2), (0.25, 0.125)))
    assert read("a.glb", content).looks[0].texture


def test_a_gltf_buffer_is_required_and_goes_through_the_resolver(write, tmp_path):
    path = write("inside/a.gltf", gltf(buffers=[{"uri": "../my%20data.bin", "byteLength": 80}]))
    with pytest.raises(MissingAssetError, match=r"a\.gltf.*my data\.bin"):
        Loaded.of(path)
    (tmp_path / "my data.bin").write_bytes(BUFFER[:60])
    with pytest.raises(UnsupportedAssetError, match="cut short"):
        Loaded.of(path)
    (tmp_path / "my data.bin").write_bytes(BUFFER)
    assert Loaded.of(path).areas == approx((1, 1))
    with pytest.raises(ForbiddenPathError):
        Loaded.of(path, Resolver(folders=(path.parent,), confined=True))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (gltf(extensionsRequired=["KHR_draco_mesh_compression"]), "KHR_draco_mesh_compression"),
        (gltf(nodes=[{"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {}}}]), "instancing"),
        (gltf(asset={"version": "1.0"}), "export it as glTF 2"),
        (gltf(nodes=[{"mesh": 0, "children": [1]}]), r"nodes\[1\]"),
        (gltf({"mode": 4}), "4 corners is not triangles"),
        (gltf(accessors=[POSITIONS | {"count": 5}]), "reaches beyond"),
    ],
    ids=range(6),
)
def test_a_gltf_with_geometry_that_cannot_be_read_is_refused(read, text, cause):
    with pytest.raises(UnsupportedAssetError, match=f"a.gltf.*{cause}"):
        read("a.gltf", text)
