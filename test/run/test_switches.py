"""Settings that are on or off."""

import pytest

from roqsim.errors import InputError
from scenario_execution_roqsim.adapter import MujocoSim


@pytest.mark.parametrize("name", ["ROS", "SIM_CONTROL", "SIM_POSES", "RECORD"])
def test_an_unknown_value_is_refused_with_the_choices(monkeypatch, name):
    monkeypatch.setenv(f"ROQSIM_{name}", "disabled")
    with pytest.raises(InputError, match=rf"ROQSIM_{name}.*1, true.*0, false.*not 'disabled'"):
        MujocoSim("box").reset()


def test_a_scenarios_headless_is_a_switch_too():
    with pytest.raises(InputError, match=r"headless: must be on .* not 'flase'"):
        MujocoSim("box").reset(headless="flase")


def test_case_and_spaces_do_not_matter(monkeypatch, tmp_path):
    monkeypatch.setenv("ROQSIM_RECORD", " On")
    monkeypatch.setenv("ROQSIM_SIM_POSES", "FALSE ")
    adapter = MujocoSim("box")
    adapter.setup(output_dir=tmp_path)
    adapter.reset()
    adapter.shutdown()
    assert (tmp_path / "run.npz").exists()
    assert not list(tmp_path.glob("*poses*"))
