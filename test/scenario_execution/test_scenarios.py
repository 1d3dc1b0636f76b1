"""The adapter and the actions, under the real scenario_execution command."""

import json

import pytest
from pytest import approx

from roqsim.recording import open_recording
from roqsim.scenario_adapter import MujocoSim

from support import scenarios
from support.scenarios import FOLDER, execute
from support.worlds import prop, robot, world

WORLD = FOLDER / "world.yaml"
IMPORTS = "import osc.helpers\nimport osc.roqsim\n"


def test_the_shared_scenarios_pass_each_with_files_of_its_own(tmp_path):
    variables = {"RECORD": "run.npz", "SCENE_EXPORT_DIR": "scene", "CAPTURE_EXPORT_DIR": "capture"}
    code, verdicts, _ = execute(
        FOLDER / "passing.osc", tmp_path, WORLD=WORLD, STEPS_PER_TICK=5, **variables
    )
    assert (code, verdicts) == (0, scenarios.PASSING)
    places = []
    for suffix in ("", "-2", "-3"):
        assert json.loads((tmp_path / f"scene{suffix}/scene.json").read_text())["bodies"]
        assert json.loads((tmp_path / f"capture{suffix}/capture.json").read_text())["complete"]
        with open_recording(tmp_path / f"run{suffix}.npz") as recording:
            last = recording.at(recording.times[-1])
            assert recording.times[0] == 0
            places.append((last.data.body("robot/base_link").xpos[1], sorted(last.scene.entities)))
    # Neither the first one's teleport nor the second one's spawn reaches the next scenario.
    assert places == [
        (approx(-2, abs=0.05), ["crate", "robot"]),
        (approx(0, abs=0.001), ["crate", "late_ball", "robot"]),
        (approx(0, abs=0.001), ["crate", "robot"]),
    ]


def test_the_shared_scenarios_fail_and_say_why(tmp_path):
    code, verdicts, _ = execute(FOLDER / "failing.osc", tmp_path, WORLD=WORLD, STEPS_PER_TICK=5)
    assert code == 1
    scenarios.assert_fails_as_expected(verdicts)


CASES = {
    # The robot gains 0.3 m/s in 1/3 s, so it is x metres out at x / 0.3 + 1/6 s.
    "planar": ("entity_moved(['robot'], 0.3, mode: displacement_mode!planar)", 1 + 1 / 6),
    "dwell": ("entity_moved(['robot'], 0.3, dwell: 0.5)", 1.5 + 1 / 6),
    "signed": ("entity_moved(['robot'], -0.3, mode: displacement_mode!y)", 1 + 1 / 6),
    "wrong_sign": ("entity_moved(['robot'], 0.3, mode: displacement_mode!y)", 3),
    "other_axis": ("entity_moved(['robot'], 0.1, mode: displacement_mode!x)", 3),
    "all_of_them": ("entity_moved(entities: ['robot', 'ball'], threshold: 0.3)", 1 + 1 / 6),
    "any_of_them": (
        "entity_moved(['robot', 'ball'], 0.3, require: entity_quantifier!any)",
        (0.6 / 9.81) ** 0.5,
    ),
    "broken_dwell": ("entity_near(entity: 'robot', distance: 0.1, dwell: 1.0)", 3),
    "near_another": ("entity_near(entity: 'robot', other: 'ball', distance: 1.4)", 2 + 1 / 6),
    "timed_drive": ("entity_drive(entity: 'robot', angular: 1.0, duration: 0.75)", 0.75),
    "turned": ("entity_rotated(entities: ['robot'], angle: 0.2)", 3),
}


def test_each_condition_is_met_when_the_physics_says(tmp_path, write):
    entries = (
        robot(at=(0, 0, None, -1.5707963), diff_drive={"test_cmd": [0.3, 0]}),
        prop("ball", "ball", (0, -2, 1)),
    )
    text = "".join(
        f"scenario {name}:\n    do one_of:\n        {action}\n        wait elapsed(3s)\n"
        for name, (action, _) in CASES.items()
    )
    target, out = write("world.yaml", world(*entries)), tmp_path / "out"
    code, _, _ = execute(
        write("cases.osc", IMPORTS + text),
        out,
        WORLD=target,
        STEPS_PER_TICK=2,
        RECORD="r.npz",
        CAPTURE_FPS=250,
    )
    assert code == 0
    for number, (name, (_, seconds)) in enumerate(CASES.items(), 1):
        with open_recording(out / ("r.npz" if number == 1 else f"r-{number}.npz")) as recording:
            assert recording.times[-1] == approx(seconds, abs=0.02), name


def test_parameters_choose_the_world_and_divergence_fails_only_its_scenario(tmp_path, write):
    write("drop.yaml", world(prop("ball", "ball", (0, 0, 3))))
    scenario = write(
        "worlds.osc",
        IMPORTS
        + """
struct physics:
    seed: int = 4
struct changes:
    sim: physics = physics(seed: 4)
scenario blows_up:
    world: string = 'drop.yaml'
    world_overrides: string = 'sim: {gravity: [0, 0, -1e30]}'
    do wait elapsed(1s)
scenario falls:
    world: string = 'drop.yaml'
    world_overrides: changes = changes(sim: physics(seed: 5))
    headless: string = 'True'
    timeout(1s)
    do entity_moved(entities: ['ball'], threshold: 1.0)
scenario floats:
    world: string = 'drop.yaml'
    world_overrides: string = 'sim.gravity: [0, 0, 0]'
    seed: int = 3
    timeout(1s)
    do entity_moved(entities: ['ball'], threshold: 1.0)
""",
    )
    code, verdicts, output = execute(scenario, tmp_path / "out")
    assert (code, [text is None for text in verdicts.values()]) == (1, [False, True, False])
    assert "diverged" in output


def test_a_bad_world_fails_the_run_with_its_cause(tmp_path, write):
    _, verdicts, _ = execute(
        FOLDER / "passing.osc", tmp_path, WORLD=write("bad.yaml", "sim: {timstep: 1}")
    )
    assert "did you mean 'timestep'" in "".join(verdicts.values())


def test_a_tick_is_one_step_unless_told_otherwise(monkeypatch):
    monkeypatch.setenv("ROQSIM_WORLD", "turtlebot4")
    monkeypatch.setenv("ROQSIM_WORLD_OVERRIDES", '{"sim": {"timestep": 0.004}}')
    assert MujocoSim().dt == 0.004
    monkeypatch.setenv("ROQSIM_STEPS_PER_TICK", "25")
    adapter = MujocoSim()
    assert adapter.dt == 0.1
    adapter.setup()
    adapter.reset(world_overrides={"sim": {"timestep": 0.001}}, seed=9)
    adapter.step()
    assert (adapter.session.simulation.state.step, adapter.session.world.plan.seed) == (100, 9)
    with pytest.raises(Exception, match="does not divide"):
        adapter.reset(world_overrides={"sim": {"timestep": 0.003}})
    adapter.shutdown()


BRICK = """
<mujoco><worldbody><body name="brick"><freejoint/>
  <geom type="box" size="0.1 0.4 0.05"/>
</body></worldbody></mujoco>
"""


def test_brief_knocks_own_models_tilted_teleports_and_senseless_numbers(tmp_path, write):
    write("scenario/brick.xml", BRICK)
    entries = (
        robot(contact_monitor={"latch": False}),
        prop("ball", "ball", (0.1, 0, 0.6)),
    )
    scenario = write(
        "scenario/s.osc",
        IMPORTS
        + """
scenario tilted:
    do serial:
        entity_spawn('brick', 'brick.xml', pose_3d(position: position_3d(x: 2m)))
        entity_teleport('brick', pose_3d(position_3d(x: 3m), orientation_3d(roll: 90deg)))
        wait elapsed(1s)
scenario knock:
    do one_of:
        fail_on_collision('robot')
        wait elapsed(5s)
scenario backwards:
    do entity_moved(['robot'], -1.0)
scenario timeless:
    timeout(5s)
    do entity_drive('robot', duration: -1.0)
""",
    )
    target, out = write("worlds/world.yaml", world(*entries)), tmp_path / "out"
    _, verdicts, _ = execute(scenario, out, WORLD=target, STEPS_PER_TICK=1000, RECORD="r.npz")
    assert verdicts["tilted"] is None
    with open_recording(out / "r.npz") as recording:
        brick = recording.at(2.04).data.body("brick/brick")  # Just after the first tick.
        assert brick.xpos == approx([3, 0, 0.4], abs=0.001)
    assert "robot hit ball" in (verdicts["knock"] or "")
    assert "`threshold` cannot be negative" in (verdicts["backwards"] or "")
    assert "`duration` cannot be negative" in verdicts["timeless"]


def test_a_component_that_raises_fails_its_scenario_and_costs_no_result(tmp_path, write):
    write(
        "broken.py",
        """
        from roqsim.plugin import Component

        class Broken(Component):
            control_rate_hz = 1

            def control(self, state, dt):
                1 / state.step
        """,
    )
    write("broken.yaml", "components: [{broken.py:Broken: {}, name: broken}]")
    text = "scenario {0}:\n    world: string = '{1}'\n    do wait elapsed(0.01s)\n"
    scenario = write("s.osc", IMPORTS + text.format("a", "broken.yaml") + text.format("b", "box"))
    code, verdicts, output = execute(scenario, tmp_path / "out")
    assert (code, [text is None for text in verdicts.values()]) == (1, [False, True])
    assert "ZeroDivisionError" in output


def test_an_entry_is_brought_in_at_the_pose_that_is_given_even_the_origin(tmp_path, write):
    entry = prop("box", "late", (2, 1), present=False)
    steps = {
        "declared": ("", "2m, y: 1m"),
        "origin": (", pose: pose_3d(position: position_3d(x: 0m, y: 0m))", "0m"),
        "unnamed": (", '', pose_3d()", "0m"),
    }
    text = "".join(
        f"scenario {name}:\n    timeout(1s)\n    do serial:\n        entity_spawn('late'{more})\n"
        f"        entity_near('late', 0.01, pose: pose_3d(position: position_3d(x: {place})))\n"
        for name, (more, place) in steps.items()
    )
    target = write("world.yaml", world(entry))
    assert execute(write("s.osc", IMPORTS + text), tmp_path / "out", WORLD=target)[0] == 0


def test_a_fault_that_turns_out_to_have_no_effect_fails_the_scenario_then(tmp_path, write):
    def fault(name, to):
        change = {"field": "geom_friction", "select": ["left_wheel"], "to": to}
        return {"model_override": {"overrides": [change]}, "name": name}

    target = write(
        "world.yaml", world(robot(at=(0, 0, 0.01)), fault("grip", 5), fault("slip", 0.1))
    )
    steps = {"grips": "'grip'", "slips": "'slip'", "any": "'grip', require_landed: false"}
    text = "".join(
        f"scenario {name}:\n    do serial:\n        set_model_override({arguments})\n"
        "        wait elapsed(1s)\n"
        for name, arguments in steps.items()
    )
    _, verdicts, output = execute(write("s.osc", IMPORTS + text), tmp_path / "out", WORLD=target)
    assert [name for name, failure in verdicts.items() if failure] == ["grips"]
    assert "switching 'grip' on: no_effect" in output
