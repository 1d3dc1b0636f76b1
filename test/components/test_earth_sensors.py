"""The GNSS receiver and the magnetometer, and where a world is on the Earth."""

import math

import numpy as np
import pytest
from pytest import approx

from roqsim import Pose

from support import sdf
from support.urdf import gazebo, joint, link, plugin, robot, tags
from support.worlds import robot as spawned
from support.worlds import world

MUNICH = {"latitude_deg": 48.137, "longitude_deg": 11.575, "elevation": 520}
# PROJ 9.5's inverse `topocentric` of 3000 m east, 4000 m north and 1 m up from there.
NORTH_EAST = 48.17296335680323, 11.61533252903017, 522.9597713844851


@pytest.fixture
def post(load, write):
    """A sensor 1 m above a post's foot."""

    def post(kind, inner="", at=(0, 0, 0), **sim):
        sensor = gazebo(f'<sensor name="it" type="{kind}">{inner}</sensor>', "top")
        text = robot(link("world"), link("top"), joint("world", "top", at="0 0 1"), sensor)
        return load(world(spawned(str(write("post.urdf", text)), at=at), **sim))

    return post


def place(fix):
    return fix.latitude, fix.longitude, fix.altitude


def gaussian(**values):
    return f'<noise type="gaussian">{tags(**values)}</noise>'


@pytest.mark.parametrize(
    ("origin", "at", "by_proj"),
    [
        ((48.137, 11.575, 520, 0), (3000, 4000), NORTH_EAST),
        ((48.137, 11.575, 520, 90), (4000, -3000), NORTH_EAST),
        ((-33.857, 151.215, 10, 0), (-4000, 3000), (-33.829945851242, 151.17178882826, 12.9610576)),
        ((64.8, 179.99, 0, 0), (3000, 4000), (64.8358642578, -179.946795288005, 2.9559664)),
    ],
)
def test_a_fix_agrees_with_proj(post, origin, at, by_proj):
    keys = dict(zip((*MUNICH, "heading_deg"), origin, strict=True))
    fix = post("navsat", at=(*at, 0), spherical_coordinates=keys).read("fix")
    assert place(fix)[:2] == approx(by_proj[:2], abs=1e-10)
    assert (fix.altitude, fix.frame) == (approx(by_proj[2], abs=1e-6), "top")


@pytest.mark.parametrize(
    ("version", "heading", "overruled", "at"),
    [
        ("1.9", 90, {}, (4000, -3000)),
        ("1.9", 90, {"heading_deg": 0}, (3000, 4000)),
        ("1.6", 0, {}, (3000, 4000)),
        ("1.6", 180, {}, (3000, 4000)),  # What makes x east in Gazebo Classic.
    ],
)
def test_an_sdf_world_says_where_it_is(post, write, version, heading, overruled, at):
    keys = tags(surface_model="EARTH_WGS84", **MUNICH, heading_deg=heading)
    scene = write("site.sdf", sdf.world(tags(spherical_coordinates=keys), version=version))
    sim = post("gps", at=(*at, 0), world=str(scene), spherical_coordinates=overruled)
    assert place(sim.read("fix")) == approx(NORTH_EAST, abs=1e-6)


def test_a_place_that_is_not_on_the_earth_is_reported(load, problems, write, caplog):
    load(write("moon.sdf", sdf.world(tags(spherical_coordinates=tags(surface_model="MOON_SCS")))))
    assert "<surface_model>" in caplog.text
    swapped = sdf.world(tags(spherical_coordinates=tags(latitude_deg=151, longitude_deg=-33)))
    (problem,) = problems(write("swapped.sdf", swapped))
    assert "swapped.sdf:4" in problem
    assert "-90 to 90" in problem


@pytest.mark.parametrize(
    ("kind", "stddev", "more"),
    [
        ("navsat", 2, ""),
        ("navsat", 2 / 111_319.5, ""),  # In degrees, as gz takes it.
        ("gps", 2, plugin("libgazebo_ros_gps_sensor.so")),
    ],
)
def test_noise_is_in_metres_and_repeats_by_seed(post, kind, stddev, more):
    noise = tags(horizontal=gaussian(stddev=stddev), vertical=gaussian(stddev=5, mean=10))
    inner = tags(update_rate=500, **{kind: tags(position_sensing=noise)}) + more
    sim, fixes = post(kind, inner, seed=1), []
    sim.subscribe("fix", fixes.append)
    sim.run(3)
    metres = np.array(list(map(place, fixes))) * (110_574, 111_319, 1)  # At the equator.
    assert metres.std(axis=0) == approx((2, 2, 5), rel=0.06)
    assert metres.mean(axis=0) == approx((0, 0, 11), abs=0.4)
    assert abs(np.corrcoef(metres.T)[0, 1]) < 0.1
    assert fixes[0].variance == approx((4, 4, 25), rel=1e-5)
    assert post(kind, inner, seed=1).read("fix") == fixes[0] != post(kind, inner).read("fix")


def test_the_velocity_is_east_north_and_up(load):
    sim = load(world(spawned(gnss={"velocity": True}), spherical_coordinates={"heading_deg": 90}))
    sim.drive("robot", 0.2)
    sim.run(1)
    assert sim.read("fix_velocity").vector == approx((0, 0.2, 0), abs=0.005)


def test_classics_topics_are_remapped(post):
    rules = tags(namespace="/gps") + tags(remapping="~/out:=data") + tags(remapping="~/vel:=speed")
    sim = post("gps", plugin("libgazebo_ros_gps_sensor.so", tags(ros=rules)))
    topics = {port.full_topic for port in sim._simulation.scene.ports.values()}
    assert {"/gps/data", "/gps/speed"} <= topics


def test_a_magnetometer_turns_in_the_worlds_field(post, write):
    sim = post("magnetometer")
    east, north, up = 5.5645e-6, 22.8758e-6, -42.3884e-6  # The default in SDFormat's world.sdf.
    assert sim.read("magnetic_field").magnetic_field == approx((east, north, up))
    sim.set_state("robot", Pose.at(0, 0, yaw=math.pi / 2))
    assert sim.read("magnetic_field").magnetic_field == approx((north, -east, up))
    scene = write("site.sdf", sdf.world(tags(magnetic_field="0 2e-5 -4e-5")))
    upside_down = tags(pose=f"0 0 0 {math.pi} 0 0", magnetometer=tags(z=gaussian(mean=1e-6)))
    sim = post("magnetometer", upside_down, world=str(scene))
    assert sim.read("magnetic_field").magnetic_field == approx((0, -2e-5, 4.1e-5))
    x_is_north = {"spherical_coordinates": {"heading_deg": 90}, "magnetic_field": [0, 3e-5, 0]}
    sim = post("magnetometer", world=str(scene), **x_is_north)
    assert sim.read("magnetic_field").magnetic_field == approx((3e-5, 0, 0))
