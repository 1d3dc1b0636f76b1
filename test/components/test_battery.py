"""A battery's charge and voltage, and a robot whose battery is empty."""

import math

import pytest
from pytest import approx

from roqsim.messages import BatteryState

from support import sdf
from support.urdf import box, gazebo, inertial, joint, link, plugin, tags
from support.urdf import robot as urdf
from support.worlds import robot, world

AH = 3600  # Coulombs.


def test_the_charge_and_the_voltage_follow_ohms_law(load):
    """20 W is 2 A at 10 V, which is what 1 Ω leaves of 12 V."""
    sim = load(world(robot(battery={"capacity": 1, "resistance": 1, "power_load": 20})))
    sim.run(0.45)
    battery = sim.read("battery_state")
    assert (battery.voltage, battery.current) == approx((10, -2))
    assert (1 - battery.charge, 1 - battery.percentage) == approx((0.9 / AH, 0.9 / AH))
    assert battery.power_supply_status == BatteryState.DISCHARGING


def test_it_lasts_as_long_as_its_energy(load):
    """2 C at a mean of 10 V are 20 J, which is 2 s at 10 W."""
    keys = {"capacity": 2 / AH, "voltage": 12, "voltage_drop": 4, "power_load": 10}
    sim, states = load(world(robot(battery=keys | {"rate_hz": 100}))), []
    sim.subscribe("battery_state", states.append)
    sim.run(2.2)
    empty = next(state for state in states if state.charge == 0)
    assert (empty.time, empty.voltage, empty.current) == approx((2, 8, 0), abs=0.025)


def test_an_empty_base_stops_until_it_is_charged_or_reset(load):
    keys = {"capacity": 1, "initial_charge": 0.3 / AH, "power_load": 12, "charging_time": 0.5}
    sim = load(world(robot(battery=keys)))
    for restore in (lambda: sim.call("charge", True), None):
        sim.drive("robot", 0.2)
        sim.run(0.3)
        assert sim.state("robot").twist.linear[0] > 0.1
        sim.run(0.3)
        assert sim.state("robot").twist.linear[0] == approx(0, abs=0.005)
        if restore:
            restore()
            sim.run(0.8)
            assert sim.state("robot").twist.linear[0] == approx(0.2, abs=0.01)
            battery = sim.read("battery_state")
            assert (battery.current, battery.charge * AH) == approx((1, 0.8))
            assert battery.power_supply_status == BatteryState.CHARGING
            sim.reset()
            assert sim.read("battery_state").charge * AH == approx(0.3)


def test_an_empty_arm_sinks_and_an_empty_base_without_wheels_stops(load, write):
    empty = {"battery": {"capacity": 1, "initial_charge": 0}}
    limit = '<limit lower="-3" upper="3" effort="50" velocity="2"/>'
    arm = link("arm", "", inertial(1, 0.01, at="1 0 0")) + joint(
        "world", "arm", "revolute", more=limit
    )
    sim = load(world(robot(str(write("a.urdf", urdf(link("world"), arm))), at=(0, 0, 2), **empty)))
    angles = []
    for _ in range(3):
        sim.run(0.5)
        angles += sim.read("joint_states").positions
    assert angles[2] - angles[1] == approx(angles[1] - angles[0], rel=0.05)
    assert angles[2] > 0.03
    slab = urdf(
        link("slab", box("1 1 0.1"), inertial(5, 0.5)),
        gazebo(plugin("libgazebo_ros_planar_move.so")),
    )
    sim = load(
        world(robot(str(write("s.urdf", slab)), battery={"capacity": 1 / AH, "power_load": 24}))
    )
    sim.drive("robot", 0.3)
    for speed in (0.3, 0):
        sim.run(0.45)
        assert sim.state("robot").twist.linear[0] == approx(speed, abs=0.01)


@pytest.mark.parametrize(
    ("more", "sign", "full"),
    [({}, 1, 1), ({"invert_current_sign": 1, "fix_issue_225": 1}, -1, 100)],
)
def test_gzs_plugin_drains_from_the_first_command(load, write, caplog, more, sign, full):
    keys = tags(
        battery_name="main", voltage=13, capacity=10, initial_charge=5, power_load=24, **more
    )
    keys += tags(open_circuit_voltage_constant_coef=13, open_circuit_voltage_linear_coef=-2)
    keys += tags(smooth_current_tau=0.5)
    battery = plugin("gz-sim-linearbatteryplugin-system", keys)
    sim = load(write("rover.sdf", sdf.sdf(sdf.rover("rover", battery))))
    assert not caplog.messages
    sim.run(0.5)
    idle = sim.read("battery_state")
    assert (idle.voltage, idle.current, idle.charge, idle.percentage) == (12, 0, 5, full / 2)
    assert idle.power_supply_status == BatteryState.NOT_CHARGING
    sim.drive("robot", 0.1)
    sim.run(1.1)
    assert sim.read("battery_state").current == approx(sign * 2 * (1 - math.exp(-2)), abs=0.06)


def test_charging_stops_at_its_limit(load):
    keys = {"capacity": 1, "initial_charge": 0.8, "charging_time": 2 / AH, "charge_limit": 0.9}
    sim = load(world(robot(battery=keys | {"power_load": 5})))
    sim.call("charge", True)
    sim.run(0.55)
    battery = sim.read("battery_state")
    assert (battery.charge, battery.current, battery.power_supply_status) == (
        0.9,
        0,
        BatteryState.FULL,
    )
