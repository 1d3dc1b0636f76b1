"""Exports, read back by trimesh, yourdfpy and numpy."""

import json
import math
import zipfile
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
import trimesh
import yourdfpy
from PIL import Image
from pytest import approx

from support.worlds import prop, robot, world

# A red 0.4 x 0.2 x 0.1 m box; a blue ball of 0.05 m, 0.3 m above it; a collision shape around both.
CART = """
<mujoco model="cart"><worldbody><body name="base_link">
  <freejoint/>
  <geom name="deck" type="box" size="0.2 0.1 0.05" rgba="1 0 0 1"/>
  <geom name="hull" type="box" size="0.5 0.5 0.5" group="3"/>
  <body name="head" pos="0.1 0 0.3" euler="0 0 90">
    <joint name="pan"/>
    <geom size="0.05" rgba="0 0 1 1"/>
  </body>
</body></worldbody></mujoco>
"""
CART_BOUNDS = np.array([[-0.2, -0.1, -0.05], [0.2, 0.1, 0.35]])
# What URDF has no word for: an anchor off the origin, a reference angle, two joints on one body.
AWKWARD = """
<mujoco model="awkward"><worldbody><body name="base_link">
  <geom size="0.1"/>
  <body name="upper" pos="0 0 0.3" euler="10 90 30">
    <joint name="swing" pos="0.1 0 0.05" axis="0 1 0" ref="20" range="-90 90"/>
    <geom type="capsule" size="0.02 0.1"/>
    <body name="lower" pos="0.2 0 0">
      <joint name="reach" type="slide" axis="1 0 0" ref="0.1" range="0 1"/>
      <joint name="twist" axis="0 0 1"/>
      <geom type="ellipsoid" size="0.02 0.03 0.04"/>
    </body>
  </body>
</body></worldbody></mujoco>
"""


@pytest.fixture
def export(run, write, tmp_path, monkeypatch):
    """Run an export in the test's folder, which holds cart.xml, and return its summary."""
    monkeypatch.chdir(tmp_path)
    write("cart.xml", CART)

    def export(command):
        code, out, errors = run("export", *command.split())
        assert code == 0, errors
        return json.loads(out)

    return export


@pytest.mark.parametrize("out", ["a.stl", "a.obj", "a.ply", "a.3mf", "a.stl --format stl-ascii"])
def test_every_format_holds_the_visible_solids(export, out):
    summary = export(f"mesh --model cart.xml --units mm --sidecar a.json --out {out}")
    mesh = trimesh.load_mesh(out.split()[0])
    assert mesh.bounds == approx(1000 * CART_BOUNDS)
    assert mesh.volume == approx(400 * 200 * 100 + 4 / 3 * math.pi * 50**3, rel=1e-3)
    assert (summary["units"], summary["frame"]) == ("mm", "base_link")
    assert summary["triangles"] == len(mesh.faces)
    with open("a.json") as sidecar:
        assert json.load(sidecar) == summary


def test_colours_names_and_units_go_where_a_format_has_room(export, tmp_path):
    for out in ("a.obj", "a.ply", "a.3mf", "a.stl"):
        export(f"mesh --model cart.xml --units mm --out {out}")
    red_and_blue = {(255, 0, 0, 255), (0, 0, 255, 255)}
    parts = trimesh.load_scene("a.obj").geometry.values()
    assert {tuple(part.visual.material.main_color) for part in parts} == red_and_blue
    assert set(map(tuple, trimesh.load_mesh("a.ply").visual.vertex_colors)) == red_and_blue
    model = ElementTree.fromstring(zipfile.ZipFile("a.3mf").read("3D/3dmodel.model"))
    assert model.get("unit") == "millimeter"
    colors = {base.get("name"): base.get("displaycolor") for base in model.iterfind(".//{*}base")}
    assert colors == {"deck": "#FF0000FF", "head_sphere": "#0000FFFF"}
    assert len(model.findall(".//{*}item")) == 1
    for name in ("a.obj", "a.ply", "a.stl"):
        assert b"units=mm" in (tmp_path / name).read_bytes()[:200]


def test_frame_and_groups_choose_what_is_written(export):
    export("mesh --model cart.xml --frame head --out head.stl")
    turned = [[-0.1, -0.1, -0.35], [0.1, 0.3, 0.05]]
    assert trimesh.load_mesh("head.stl").bounds == approx(np.array(turned))
    export("mesh --model cart.xml --groups 3 --out hull.stl")
    assert trimesh.load_mesh("hull.stl").volume == approx(1)


def test_a_robot_gives_the_same_file_wherever_a_world_puts_it(export, write, tmp_path):
    odd = robot(at=(1.234, -2.1, 0.7, 2.5))
    odd["spawn_robot"]["prefix"] = "tb_"
    write("w.yaml", world(prop("box", "box"), odd))
    export("mesh --model turtlebot4 --out bare.ply")
    for prefix in ("tb_", "robot"):
        export(f"mesh --world w.yaml --prefix {prefix} --out placed.ply")
        assert (tmp_path / "placed.ply").read_bytes() == (tmp_path / "bare.ply").read_bytes()


def test_open_edges_are_counted_after_welding(export, write):
    corners = "0 0 0  1 0 0  0 1 0  0 0 1  0 0 1"  # A tetrahedron whose tip is there twice.
    write(
        "torn.xml",
        f"""<mujoco><asset><mesh name="m" vertex="{corners}" face="0 2 1 0 1 3 0 3 2 1 2 4"/></asset>
        <worldbody><body><geom type="mesh" mesh="m"/></body></worldbody></mujoco>""",
    )
    assert export("mesh --model torn.xml --weld 0 --out a.stl")["geoms"][0]["boundary_edges"] == 4
    assert export("mesh --model torn.xml --out a.stl")["boundary_edges"] == 0


@pytest.mark.parametrize("model", ["awkward.xml", "arm6", "turtlebot4"])
def test_a_urdf_moves_and_weighs_as_the_model_does(export, write, load, model):
    write("awkward.xml", AWKWARD)
    write("w.yaml", world({"spawn_robot": {"model": model}, "name": "robot"}))
    summary = export("urdf --world w.yaml --out out/robot.urdf")
    urdf = yourdfpy.URDF.load("out/robot.urdf")
    assert urdf.validate()
    compiled = load("w.yaml")._simulation.state.model
    data = mujoco.MjData(compiled)
    urdf.update_cfg({name: 0.02 + 0.1 * n for n, name in enumerate(urdf.actuated_joint_names)})
    for name, joint in urdf.joint_map.items():
        if joint.type != "fixed":
            leader = joint.mimic.joint if joint.mimic else name
            data.joint(f"robot/{name}").qpos = urdf.cfg[urdf.actuated_joint_names.index(leader)]
    mujoco.mj_kinematics(compiled, data)
    root = data.body(f"robot/{summary['root']}")
    axes = root.xmat.reshape(3, 3).T
    for body in map(data.body, range(1, compiled.nbody)):
        pose = urdf.get_transform(body.name.removeprefix("robot/"))
        assert pose[:3, 3] == approx(axes @ (body.xpos - root.xpos), abs=1e-9)
        assert pose[:3, :3] == approx(axes @ body.xmat.reshape(3, 3), abs=1e-9)
    masses = [link.inertial.mass for link in urdf.robot.links if link.inertial]
    assert sum(masses) == approx(compiled.body_mass.sum())
    assert len(urdf.scene.geometry) == (compiled.geom_group[compiled.geom_bodyid > 0] < 3).sum()


def test_a_web_scene_has_the_start_poses_and_its_arrays(export, write, tmp_path):
    trimesh.creation.box((1, 2, 3)).export("block.stl")
    write(
        "block.xml",
        """<mujoco><asset><mesh file="block.stl"/></asset>
        <worldbody><body name="b"><geom type="mesh" mesh="block"/></body></worldbody></mujoco>""",
    )
    write("w.yaml", world(prop("cart.xml", "cart", (1, 2, 3)), prop("block.xml", "block", (-2, 0))))
    export("web --world w.yaml --out site")
    scene = json.loads((tmp_path / "site/scene.json").read_text())
    names = [body["name"] for body in scene["bodies"]]
    base, head = (scene["bodies"][names.index(f"cart/{name}")] for name in ("base_link", "head"))
    assert (base["pos"], base["parent"]) == (approx([1, 2, 3]), 0)
    assert (head["pos"], names[head["parent"]]) == (approx([0.1, 0, 0.3]), "cart/base_link")
    assert scene["initialJoints"] == {"cart/pan": 0}
    assert sorted(g["type"] for g in scene["geoms"] if g["body"]) == ["box", "mesh", "sphere"]
    arrays = {
        name: np.fromfile("site/scene.bin", kind, place["count"], offset=place["off"]).reshape(
            -1, 3
        )
        for (name, place), kind in zip(scene["meshes"][0].items(), ("<f4", "<u4"), strict=True)
    }
    assert trimesh.Trimesh(arrays["vert"], arrays["index"]).volume == approx(6)
    assert Image.open(tmp_path / "site" / scene["textures"][0]["file"]).size == (256, 256)


def test_a_mesh_has_a_limit_of_triangles(export, run, monkeypatch):
    monkeypatch.setattr("roqsim.export.mesh._MOST_TRIANGLES", 12)
    assert export("mesh --model cart.xml --groups 3 --out box.stl")["triangles"] == 12
    code, _, errors = run("export", "mesh", "--model", "cart.xml", "--out", "all.stl")
    assert (code, "over the limit of 12 triangles" in errors) == (2, True)


def test_a_motors_control_range_is_the_joints_effort(export, write):
    motor = '<actuator><motor joint="pan" gear="3" ctrlrange="-2 2"/></actuator></mujoco>'
    write("cart.xml", CART.replace("</mujoco>", motor))
    export("urdf --model cart.xml --out cart.urdf")
    assert yourdfpy.URDF.load("cart.urdf").joint_map["pan"].limit.effort == 3 * 2


def test_an_export_never_replaces_its_source(export, run, tmp_path):
    export("urdf --model cart.xml --out cart.urdf")
    export("mesh --model cart.xml --out cart.stl")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for command in (
        "urdf --model cart.urdf --out cart.urdf",
        "mesh --model cart.stl --units mm --out cart.stl",
        "mesh --model cart.xml --out a.stl --sidecar cart.xml",
    ):
        code, _, errors = run("export", *command.split())
        assert (code, "it is one of the inputs" in errors) == (2, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("srdf --model arm6 --out a.srdf --base-joint planar", "base is not free"),
        ("moveit --model cart.xml --out a", "has no arm to plan for"),
        ("moveit --model arm6 --out a --tip-site tpc", "did you mean 'tcp'"),
        ("moveit --model arm6 --out a --max-velocity 0", "must be a positive number"),
        ("mseh", "did you mean 'mesh'"),
        ("mesh --model cart.xml --out a.step", "must end in .stl"),
        ("mesh --model cart.xml --out a.stl --frame haed", "did you mean 'head'"),
        ("mesh --model cart.xml --out a.stl --groups 5", "the selection uses [0, 3]"),
        ("mesh --model cart.xml --out a.stl --weld 1", "nothing is left after welding"),
        ("mesh --model cart.xml --out . --format obj", "--out names a file"),
        ("mesh --model cart.xml --out a.stl --sidecar a.stl", "two of the outputs"),
        ("mesh --model cart.xml --out a.stl --weld nan", "is not 0, or a length"),
        ("mesh --model cart.xml --out cart.xml/a.stl", "cannot write"),
        ("mesh --world turtlebot4_demo --prefix robto --out a.stl", "did you mean 'robot'"),
        ("urdf --world empty_room --out a.urdf", "has 0 robots"),
    ],
)
def test_a_bad_request_is_explained_and_writes_nothing(export, run, tmp_path, command, message):
    code, _, errors = run("export", *command.split())
    assert code == 2
    assert message in errors
    assert [path.name for path in tmp_path.iterdir()] == ["cart.xml"]


def test_a_robot_that_lacks_its_policy_can_be_exported(run, tmp_path, monkeypatch):
    monkeypatch.delenv("G1_POLICY_PATH", raising=False)
    assert run("export", "urdf", "--model", "unitree_g1", "--out", tmp_path / "g1.urdf")[0] == 0
    assert (tmp_path / "g1.urdf").read_text().count('type="revolute"') == 12
    code, _, error = run("export", "map", "unitree_g1_demo", "--out", tmp_path / "map.yaml")
    assert (code, "needs a policy" in error) == (2, True)
