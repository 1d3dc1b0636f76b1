"""A scene that grows by spawns is the one that composing it afresh gives."""

import mujoco
import numpy as np
import pytest
import trimesh

import roqsim
from roqsim import Pose
from roqsim.core.scene import Scene
from roqsim.physics import options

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
