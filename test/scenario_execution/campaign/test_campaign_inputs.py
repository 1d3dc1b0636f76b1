"""A campaign knows every file that its runs read, and never mixes results of different ones."""

import json
import os
import shutil

import pytest

from roqsim import WorldError
from scenario_execution_roqsim.campaign import inputs, provenance
from scenario_execution_roqsim.campaign.plan import read_campaign
from scenario_execution_roqsim.campaign.trial import Trials

from support import sdf
from support.campaigns import campaign, local_cluster, rows, started, statuses, until
from support.urdf import binary_stl, box, cuboid, link, robot

WAIT = "import osc.types\nscenario trial:\n    do wait elapsed(0.1s)\n"
# It holds a run until the test lets it go.
GATE = """
import os, time
from roqsim.plugin import Component, Config

class GateConfig(Config):
    shut: bool = False

class Gate(Component):
    config_type = GateConfig
    control_rate_hz = 1

    def control(self, state, dt):
        open("waiting", "w").close()
        while self.config.shut and not os.path.exists("../../.open"):
            time.sleep(0.01)
"""
# No level names a model by itself, so only a run shows which one it reads.
SPAWNING = """
import osc.roqsim
scenario trial:
    folder: string = 'a/'
    name: string = 'one.urdf'
    do entity_spawn(entity: 'thing', model: folder + name)
"""
CROSSING = """
import osc.helpers
import osc.roqsim
scenario trial:
    timeout(5s)
    do one_of:
        entity_drive(entity: 'robot', linear: 0.5)
        entity_moved(entities: ['robot'], threshold: 1.0)
"""


def found(path):
    folder = path.parent
    names = provenance.names_of(inputs.check(Trials(read_campaign(path))), folder)
    return [name for name in names if not name.startswith("package://roqsim_")]


def mesh_model(write, name):
    path = write(name, robot(link("thing", f'<mesh filename="{os.path.basename(name)}.stl"/>')))
    path.with_name(f"{path.name}.stl").write_bytes(binary_stl(cuboid(0.1, 0.1, 0.1)))


def test_every_file_that_a_run_reads_is_an_input(write, tmp_path, monkeypatch):
    write("prefix/share/ament_index/resource_index/packages/acme", "")
    write("prefix/share/acme/part.xacro", robot(link("base", box())))
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "prefix"))
    include = (
        '<xacro:include filename="$(find acme)/part.xacro"/><xacro:include filename="more.xacro"/>'
    )
    write("work/bot.xacro", robot(include))
    write("work/more.xacro", robot('<xacro:property name="p" value="$(optenv LASER 0)"/>'))
    mesh_model(write, "props/crate.urdf")
    write("work/changes.yaml", "sim: {seed: 4}")
    write("work/gains.txt", "3")
    write("work/helper_of_tuned.py", "GAIN = 2")
    write(
        "work/tuned.py",
        """
        import pathlib, sys
        sys.path.append(str(here := pathlib.Path(__file__).parent))
        import helper_of_tuned
        sys.path.pop()
        from roqsim.plugin import Component

        class Tuned(Component):
            def bind(self, scope):
                (here / "last.txt").write_text((here / "gains.txt").read_text())
        """,
    )
    entries = "[{spawn_model: {model: bot.xacro}}, {tuned.py:Tuned: {}, name: tuned}]"
    write("world.yaml", "sim: {world: empty_floor}")
    write("work/world.yaml", f"extends: ../world.yaml\ncomponents: {entries}")
    write("work/lib/a.osc", 'import "b.osc"\n')
    write("work/lib/b.osc", 'import "a.osc"\nimport osc.helpers\nimport osc.roqsim\n')
    write("work/judge.py", "")
    write("work/unused.yaml", "")
    write(
        "work/s.osc",
        f"""
        import "lib/a.osc"
        scenario trial:
            world_overrides: string = 'changes.yaml'
            do serial:
                entity_spawn(entity: 'crate', model: '../props/crate.urdf')
                run_process('python3 {tmp_path}/work/judge.py --fast')
        """,
    )
    own = "bot.xacro c.yaml changes.yaml gains.txt helper_of_tuned.py judge.py lib/a.osc lib/b.osc"
    expected = f"$LASER ../props/crate.urdf ../props/crate.urdf.stl ../world.yaml {own} more.xacro"
    expected += " package://acme/part.xacro s.osc tuned.py world.yaml"
    assert found(write("work/c.yaml", "scenario: s.osc\nworld: world.yaml")) == expected.split()


def test_a_world_is_sought_at_the_campaign_and_not_in_the_working_folder(
    write, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write("room.yaml", "components: []")
    write("sub/s.osc", WAIT)
    with pytest.raises(WorldError, match=r"sub/room\.yaml' does not exist"):
        found(write("sub/c.yaml", "scenario: s.osc\nworld: room.yaml"))


def spawning(write, names="[one.urdf, two.urdf]"):
    for name in ("a/one.urdf", "a/two.urdf", "b/one.urdf", "b/two.urdf"):
        mesh_model(write, name)
    write("s.osc", SPAWNING)
    levels = f"{{folder: [a/, b/], name: {names}}}"
    return write(
        "c.yaml", f"scenario: s.osc\nworld: empty_floor\nparameters: {levels}\nfiles: ['**/*.yaml']"
    )


def test_a_change_to_what_only_a_run_read_is_refused_and_results_are_no_inputs(
    write, tmp_path, capsys
):
    path, out = spawning(write), tmp_path / "out"
    assert campaign(path, out, "--jobs", 1) == 0
    assert campaign(path, out) == 0
    assert "4 of 4 runs are already finished" in capsys.readouterr().err
    (tmp_path / "a/two.urdf.stl").write_bytes(binary_stl(cuboid(9, 9, 9)))
    assert campaign(path, out) == 2
    assert "a/two.urdf.stl changed" in capsys.readouterr().err


def test_a_change_to_a_variable_that_xacro_reads_is_refused(write, tmp_path, capsys, monkeypatch):
    write("thing.xacro", robot(link("thing", box("$(optenv SIDE 1) 1 1"))))
    write("s.osc", WAIT)
    path = write("c.yaml", "scenario: s.osc\nworld: thing.xacro")
    assert campaign(path, tmp_path / "out") == 0
    monkeypatch.setenv("SIDE", "2")
    assert campaign(path, tmp_path / "out") == 2
    assert "$SIDE changed" in capsys.readouterr().err


def with_gazebo_models(write, tmp_path, monkeypatch):
    """A campaign whose meshes are found only through Gazebo's variables."""
    cached = "cache/fuel.gazebosim.org/me/models/desk/1"
    write(f"{cached}/model.config", "")
    for folder in (cached, "one/chair", "two/chair"):
        write(f"{folder}/a.stl", "").write_bytes(binary_stl(cuboid(1, 1, len(folder))))
    monkeypatch.setenv("GZ_SIM_RESOURCE_PATH", str(tmp_path / "one"))
    monkeypatch.setenv("GZ_FUEL_CACHE_PATH", str(tmp_path / "cache"))
    desk = '<mesh filename="https://fuel.gazebosim.org/1.0/me/models/Desk/1/files/a.stl"/>'
    visual = f"<visual><geometry>{desk}</geometry></visual>"
    write("study/t.urdf", robot(link("thing", '<mesh filename="model://chair/a.stl"/>', visual)))
    write("study/s.osc", WAIT)
    return write("study/c.yaml", "scenario: s.osc\nworld: t.urdf")


def test_a_variable_that_leads_to_another_model_is_refused(write, tmp_path, capsys, monkeypatch):
    path = with_gazebo_models(write, tmp_path, monkeypatch)
    assert campaign(path, tmp_path / "out") == 0
    monkeypatch.setenv("GZ_SIM_RESOURCE_PATH", f"{tmp_path}/one:{tmp_path}/two")
    assert campaign(path, tmp_path / "out") == 0, "the same files are read"
    monkeypatch.setenv("GZ_SIM_RESOURCE_PATH", f"{tmp_path}/two:{tmp_path}/one")
    assert campaign(path, tmp_path / "out") == 2
    assert "chair/a.stl" in capsys.readouterr().err


def test_a_campaign_sweeps_sdf_worlds_and_reads_their_models(write, tmp_path):
    write("models/rover/model.sdf", sdf.sdf(sdf.rover("robot")))
    for name, x in (("open", -2), ("blocked", 1)):
        crate = sdf.static("crate", (x, 0, 0.5))
        write(f"{name}.world", sdf.world(sdf.include("model://rover"), crate))
    write("s.osc", CROSSING)
    path = write("c.yaml", "scenario: s.osc\nworld: [open.world, blocked.world]")
    assert {"blocked.world", "models/rover/model.sdf"} <= set(found(path))
    campaign(path, tmp_path / "out")
    assert statuses(tmp_path / "out") == ["passed", "failed"]


def test_a_worker_finds_the_gazebo_models_that_it_is_sent(write, tmp_path, monkeypatch):
    path = with_gazebo_models(write, tmp_path, monkeypatch)
    names = provenance.names_of(inputs.check(Trials(read_campaign(path))), path.parent)
    packed, worker = inputs.pack(path, dict.fromkeys(names, "")), tmp_path / "far/away/worker"
    for folder in ("one", "cache"):
        shutil.rmtree(tmp_path / folder)
    copy = packed.unpack(worker)
    for name, value in packed.environment(worker).items():
        monkeypatch.setenv(name, value)
    assert provenance.names_of(inputs.check(Trials(read_campaign(copy))), copy.parent) == names


@pytest.mark.parametrize("undone", [False, True])
def test_a_change_midway_reaches_no_result(write, tmp_path, undone):
    write("gate.py", GATE)
    write("s.osc", WAIT)
    world = write("world.yaml", text := "components: [{gate.py:Gate: {}, name: gate}]\n")
    levels = "overrides: {components.gate.shut: [false, true]}"
    path, out = write("c.yaml", f"scenario: s.osc\nworld: world.yaml\n{levels}"), tmp_path / "out"
    process = started(path, out, "--jobs", "1")
    first = until(lambda: [p.stat().st_mtime_ns for p in out.glob("runs/0001/waiting")])
    world.write_text(text + "sim: {gravity: [0, 0, -1]}")
    if undone:
        world.write_text(text)
    (out / ".open").touch()
    output = process.communicate()[0]
    if undone:
        assert (process.returncode, statuses(out)) == (0, ["passed", "passed"])
        assert (out / "runs/0001/waiting").stat().st_mtime_ns > first[0], "it was done again"
    else:
        assert (process.returncode, statuses(out)) == (2, ["passed"])
        assert "world.yaml changed while the campaign ran" in output


def test_results_of_other_software_are_not_continued(write, tmp_path, capsys):
    write("s.osc", WAIT)
    write("world.yaml", "components: []")
    path = write("sub/c.yaml", "scenario: ../s.osc\nworld: ../world.yaml\nseeds: 2")
    out = tmp_path / "out"
    assert campaign(path, out, "--jobs", 1) == 0
    marker = json.loads((out / "campaign.json").read_text())

    marker["software"]["MuJoCo"] = "3.0.0"
    (out / "campaign.json").write_text(json.dumps(marker))
    assert campaign(path, out) == 0, "nothing is left to run"
    shutil.rmtree(out / "runs/0001")
    assert campaign(path, out) == 2
    assert "results from MuJoCo 3.0.0" in capsys.readouterr().err

    # As the first release wrote it.
    del marker["software"]
    names = {"sub/c.yaml": "c.yaml", "s.osc": "../s.osc", "world.yaml": "../world.yaml"}
    marker["inputs"] = {old: marker["inputs"][new] for old, new in names.items()}
    (out / "campaign.json").write_text(json.dumps(marker))
    result = (out / "runs/0000/result.json").read_bytes()
    assert campaign(path, out, "--jobs", 1) == 0
    assert statuses(out) == ["passed", "passed"]
    assert (out / "earlier_runs/0000/result.json").read_bytes() == result


def test_a_cluster_is_sent_what_runs_need_and_a_worker_that_differs_is_refused(write, tmp_path):
    path = spawning(write, "[one.urdf]")  # Each file that is found late restarts the fork server.
    with local_cluster(1) as (cluster, client):
        address = cluster.scheduler_address
        (worker,) = client.run(
            exec, "import mujoco as m; m.true, m.__version__ = m.__version__, '3.0.0'", {}
        )
        refused = started(path, tmp_path / "out", "--scheduler", address)
        output = refused.communicate()[0]
        assert refused.returncode == 2
        assert f"the worker {worker}" in output
        assert "MuJoCo 3.0.0" in output
        assert not rows(tmp_path / "out")

        client.run(exec, "import mujoco as m; m.__version__ = m.true", {})
        process = started(path, tmp_path / "out", "--scheduler", address)
        assert (process.wait(), statuses(tmp_path / "out")) == (0, ["passed"] * 2)
    assert "b/one.urdf.stl" in json.loads((tmp_path / "out/campaign.json").read_text())["inputs"]
