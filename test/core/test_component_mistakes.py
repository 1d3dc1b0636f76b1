"""A mistake in how a component declares itself is named when its world loads."""

import pytest

from roqsim import InputError, WorldError
from roqsim.plugin import ComponentInfo, MotionLimits

WORLD = "components:\n  - own.py:Own: {}\n"
HEAD = "from roqsim.plugin import *\nclass Own(Component):\n"
OUTPUT = "Output('x', float, 'x', 10, len)"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (OUTPUT, "must `yield` each endpoint"),
        (f"return {OUTPUT}", "must `yield` each endpoint"),
        (f"yield [{OUTPUT}]", "yielded a list"),
        (f"yield {OUTPUT}; yield {OUTPUT}", "two endpoints have the name 'x'"),
        ("yield Output('x', 'std_msgs/msg/Bool', 'x', 10, len)", "`kind` of 'x' must be a class"),
        ("yield Output('x', float, 'x', 0, len)", "`rate_hz` of 'x' must be a positive"),
        ("yield Output('x', float, 'x', len, 10)", "`rate_hz` of 'x' must be a positive"),
        ("yield Action('x', float, 'x', len, rate_hz=None)", "`rate_hz` of 'x' must be a positive"),
    ],
)
def test_a_wrong_endpoint_is_refused(load, write, body, cause):
    write("own.py", f"{HEAD}  def endpoints(self): {body}\n")
    with pytest.raises(WorldError, match=cause):
        load(WORLD)


@pytest.mark.parametrize("rate", ["", "control_rate_hz = None", "control_rate_hz = 10"])
def test_a_control_that_was_given_no_rate_is_pointed_out(load, write, caplog, rate):
    write("own.py", f"{HEAD}  {rate}\n  def control(self, state, dt): pass\n")
    load(WORLD)
    assert ("its `control` never runs" in caplog.text) == (not rate)


def test_a_mount_is_a_frame_and_not_a_name():
    with pytest.raises(InputError, match="must be a Frame"):
        ComponentInfo(mount="base_link")


def test_the_documented_limits_of_a_drive_are_enough_to_cut_a_command():
    limits = MotionLimits((1, 0, 2), (0.3, 0, 2), (1, 1, 1), (1, 1, 1))
    assert limits.limited((0.5, 0, -1)) == (0.5, 0, -1)
    assert limits.limited((-0.5, 0.1, 3)) == (-0.3, 0, 2)
