"""A scene that grows by spawns is the one that composing it afresh gives."""

import mujoco
import numpy as np
import pytest
import trimesh
from PIL import Image

import roqsim
from roqsim import Pose
from roqsim.core import composing
from roqsim.core.scene import Scene
from roqsim.physics import options
from roqsim.recording import open_recording

KEYED = """
<mujoco><asset><mesh file="block.stl"/></asset><worldbody><body name="top"><freejoint/>
<geom type="mesh" mesh="block"/><site name="a"/><body name="bob" euler="10 20 30">
<joint name="j"/><geom size="0.05"/><site name="b" pos="0 0 0.1"/></body></body></worldbody>
<tendon><spatial><site site="a"/><site site="b"/></spatial></tendon>
<keyframe><key name="k" qpos="0 0 1 1 0 0 0 0.5"/></keyframe></mujoco>
"""


def content(model):
    buffer = np.empty(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, buffer)
    return buffer.tobytes()


def test_a_spawn_attaches_only_what_is_new_and_changes_no_bit(load, write, tmp_path, monkeypatch):
    trimesh.creation.box((0.1, 0.2, 0.3)).export(tmp_path / "block.stl")
    keyed, sim = write("keyed.xml", KEYED), load("roqsim_mobile:fault_demo")
    simulation = sim._simulation

    def confirm():
        afresh = Scene(simulation.scene.assemblies, simulation.plan.origin)
        assert content(simulation.scene.model) == content(afresh.model)

    for number, model in enumerate(["box", keyed, "turtlebot3_waffle", keyed, "arm6", "ball"]):
        sim.spawn(model, name=f"e{number}", namespace=f"e{number}", pose=Pose.at(number, 9))
        confirm()
    with pytest.raises(roqsim.InputError):
        sim.spawn("turtlebot3_waffle", namespace="e2")
    sim.edit_geom("e0/box", size=(0.1, 0.1, 0.1))
    confirm()
    sim.delete("e1")
    confirm()
    attach, prefixes = options.attach, []
    monkeypatch.setattr(options, "attach", lambda *a: (prefixes.append(a[2]), attach(*a)))
    sim.spawn("box", name="last")
    assert [prefix for prefix in prefixes if prefix] == ["last/"]


def test_attaching_in_groups_changes_no_bit_and_saves_the_same(load, write, tmp_path, monkeypatch):
    trimesh.creation.box((0.1, 0.2, 0.3)).export(tmp_path / "block.stl")
    write("keyed.xml", KEYED)
    kinds = [
        ("model", "box"),
        ("model", "./keyed.xml"),
        ("robot", "turtlebot3_waffle"),
        ("arm", "arm6"),
    ]
    entries = [
        f"- {{spawn_{kind}: {{model: {model}, pose: {{position: {{x: {number}}}}}}}, name: e{number}}}"
        for number, (kind, model) in enumerate(kinds * 2 + kinds[:1] * 30)
    ]
    simulation = load("\n".join(["components:", *entries]))._simulation
    grouped = simulation.scene.compose().to_xml()
    monkeypatch.setattr(composing, "_MOST_UNGROUPED", 100)
    plain = Scene(simulation.scene.assemblies, simulation.plan.origin)
    assert content(simulation.scene.model) == content(plain.model)
    assert grouped == plain.compose().to_xml()


def textured(write, folder, name, colour):
    """A URDF of a box with a texture of one colour."""
    Image.new("RGB", (8, 8), colour).save(folder / f"{name}.png")
    write(f"{name}.mtl", f"newmtl m\nmap_Kd {name}.png\n")
    box = trimesh.creation.box((0.4, 0.4, 0.4))
    lines = [f"mtllib {name}.mtl", "usemtl m", "vt 0.5 0.5"]
    lines += (f"v {x} {y} {z}" for x, y, z in box.vertices)
    lines += (f"f {a}/1 {b}/1 {c}/1" for a, b, c in box.faces + 1)
    write(f"{name}.obj", "\n".join(lines))
    shape = f'<geometry><mesh filename="{name}.obj"/></geometry>'
    link = f'<link name="l"><visual>{shape}</visual><collision>{shape}</collision></link>'
    write(f"{name}.urdf", f'<robot name="{name}">{link}</robot>')


def test_entities_share_equal_assets_and_keep_their_own_looks(load, write, tmp_path):
    colours = {"red": (255, 0, 0), "blue": (0, 0, 255)}
    for name, colour in colours.items():
        textured(write, tmp_path, name, colour)
    entities = {f"{name}{n}": (name, 1 + (n == 19)) for name in colours for n in range(20)}
    entries = [
        f"- {{spawn_model: {{model: ./{model}.urdf, motion: static, scale: {scale}}}, name: {name}}}"
        for name, (model, scale) in entities.items()
    ]
    sim = load(
        "\n".join(["sim: {world: empty_floor}", "components:", *entries]), record=tmp_path / "r.npz"
    )

    def confirm(model, names):
        visuals = [model.geom(f"{name}/l_visual") for name in names]
        for name, geom in zip(names, visuals, strict=True):
            texture = model.mat_texid[geom.matid[0], mujoco.mjtTextureRole.mjTEXROLE_RGB]
            assert tuple(model.tex_data[model.tex_adr[texture] :][:3]) == colours[entities[name][0]]
            assert geom.rbound[0] == pytest.approx(0.2 * 3**0.5 * entities[name][1], rel=1e-5)
        assert len({geom.dataid[0] for geom in visuals}) == 2
        assert len({geom.matid[0] for geom in visuals}) == 2

    confirm(sim._simulation.scene.model, sim.entities)
    sim.delete("blue0")
    confirm(sim._simulation.scene.model, names := sim.entities)
    live = sim._simulation.scene.model
    sim.step(100)
    sim.close()
    with open_recording(tmp_path / "r.npz") as recording:
        replayed = recording.at(0.1).state.model
    confirm(replayed, names)
    assert (replayed.nmat, replayed.ntex, replayed.nmesh) == (live.nmat, live.ntex, live.nmesh)


def test_a_static_entity_that_does_not_compile_is_named(problems, load, write):
    write(
        "flat.xml",
        '<mujoco><worldbody><body><geom size="1" material="none"/></body></worldbody></mujoco>',
    )
    entry = "- {spawn_model: {model: %s, motion: static, pose: {position: {z: 1}}}, name: %s}"
    entries = entry % ("./flat.xml", "one"), entry % ("box", "sound"), entry % ("./flat.xml", "two")
    first, second = problems("\n".join(["components:", *entries]))
    assert "one: " in first
    assert "two: " in second
