"""Shapes, ceilings, fixed sensors and markers."""

import math

import numpy as np
import pytest
from pytest import approx

from support.worlds import placed, robot, world

UP = {"site": None, "pos": [0, 0, 1], "rpy": [0, -math.pi / 2, 0], "rays": 1}
HALL = """<mujoco><worldbody><geom name="floor" type="plane" size="9 9 1"/>
  <body pos="0 0 3"><geom name="roof" type="box" size="4 4 0.1"/></body>
  <geom name="brace" type="capsule" size="0.1" fromto="2 0 2.65 4 0 4"/></worldbody></mujoco>"""
POD = """<mujoco><worldbody><body name="mount"><geom size="0.03"/>
  <site name="lidar"/></body></worldbody></mujoco>"""


def sensor(ref, name, **keys):
    return {ref: {"site": None, "robot": None, "namespace": name, **keys}, "name": name}


def test_shapes_stand_on_the_floor_and_have_their_whole_sizes(load):
    sim = load(
        "plugins:\n"
        "  - box: {name: wall, pos: [2, 0], size: [0.4, 1, 0.8], yaw: 1.5707963}\n"
        "  - cylinder: {pos: [0, 2], radius: 0.3, height: 1}\n"
        "  - box: {name: loose, pos: [-2, 0, 1], size: [0.2, 0.2, 0.2], free: true}\n"
        "  - box: {name: mist, pos: [-2, 0], size: [1, 1, 0.6], collide: false}\n"
        "  - lidar: {site: null, pos: [0, 0, 0.5], rays: 4}\n"
    )
    sim.run(1)
    heights = [sim.state(name).pose.position[2] for name in ("wall", "cylinder", "loose")]
    assert heights == approx([0.4, 0.5, 0.1], abs=1e-3)
    assert sim.read("scan").ranges == approx([1.5, 1.7, 1.5, 5], abs=1e-5)


def test_an_open_ceiling_loses_only_what_is_wholly_above_the_cut(load, write):
    text = world(
        {"ceiling": {"above_z": 2.6, "enabled": True}},
        {"box": {"size": [1, 1, 0.2], "pose": placed(-2, 0, 2.75)}, "name": "lamp"},
        {"box": {"size": [1, 1, 0.2], "pose": placed(0, 2, 2.65)}, "name": "duct"},
        sensor("lidar", "roof", **UP),
        sensor("lidar", "brace", **UP | {"pos": [2, 0, 1]}),
        world=str(write("hall.xml", HALL)),
    )
    roofed, opened = load(text), load(text, overrides={"components.ceiling.enabled": False})
    assert (roofed.entities, opened.entities) == (["duct", "lamp"], ["duct"])
    assert roofed.read("roof/scan").ranges[0] == approx(1.9)
    assert opened.read("roof/scan").ranges[0] == math.inf
    assert opened.read("brace/scan").ranges[0] == approx(1.55)


@pytest.mark.parametrize(
    ("ref", "around", "up"), [("livox_mid360", 179, (-7, 52)), ("seyond_robin_w1g", 60, (-35, 35))]
)
def test_a_fixed_sensor_brings_the_lidar_of_its_manifest(load, write, ref, around, up):
    pod = write("pod.xml", POD)
    write("pod.manifest.yaml", f"plugins:\n  - {ref}: {{}}\nfov: {{near: 0.1, far: 40}}\n")
    sim = load(
        "plugins:\n"
        f"  - spawn_sensor: {{model: {pod}, pos: [1, 0, 1]}}\n"
        "  - box: {pos: [0, 0, 2.1], size: [10, 10, 0.2]}\n"
    )
    sim.run(0.2)
    x, y, z = sim.read("pod/points").points.reshape(-1, 3).T
    assert (x.max(), z.max()) == approx((4, 1), abs=1e-4)
    elevations = np.degrees(np.arctan2(z, np.hypot(x, y)))
    assert (elevations.min(), elevations.max()) == approx(up, abs=0.01)
    assert np.degrees(np.arctan2(y, x)).max() == approx(around, abs=1.01)


# As OpenCV's generateImageMarker draws them, within the black border. 1 is white.
@pytest.mark.parametrize(
    ("family", "pattern"),
    [("aruco_4x4_50", "1011 0101 0011 0010"), ("apriltag_16h5", "1101 1000 1100 0100")],
)
@pytest.mark.parametrize("carried", [False, True])
def test_a_camera_sees_a_markers_pattern_at_its_size(load, family, pattern, carried):
    marker = {"family": family, "size": 0.6, "pose": [0, 0, 1], "rpy": [math.pi / 2, 0, 0]}
    if carried:
        marker |= {"attach_to": "base_link", "pose": [-2, 0, 1]}
    lens = {"pos": [0, -1, 1], "rpy": [0, 0, math.pi / 2], "width": 80, "height": 80, "fx": 100}
    entries = robot(at=(2, 0, 0)), {"fiducial_marker": marker}, sensor("camera", "eye", **lens)
    cells = load(world(*entries)).read("eye/image").pixels[5::10, 5::10, 0]
    code = [[int(bit) for bit in row] for row in pattern.split()]
    assert (cells > 50).tolist() == np.pad(np.pad(code, 1), 1, constant_values=1).tolist()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("fiducial_marker: {family: aruco_4x4_50, id: 50}", "below 50"),
        ("fiducial_marker: {family: apriltag_36h12}", "apriltag_36h11"),
        ("fiducial_marker: {attach_to: wrist}", "no body named 'wrist'"),
        ("box: {size: [1, 1, 1], free: true, collide: false}", "fall through"),
        ("box: {size: [1, 1, 1], color: [255, 0, 0]}", "less than or equal to 1, not 255"),
        ("box: {size: [1, 1, 1], color: [0, 0, 0, 255]}", "less than or equal to 1, not 255"),
        ("box: {size: [1, 1, 1], model: ball}", "unknown key 'model'"),
        ("spawn_sensor: {model: ball, show_fov: true}", "'show_fov' is not supported"),
        ("walker: {walker: pedestrian, avoidance: true}", "not supported"),
        ("walker: {walker: Nobody}", "no model named 'Nobody'"),
        ("ceiling: {enabled: false}", "'above_z' is required"),
    ],
)
def test_mistakes_are_refused(problems, entry, message):
    [problem] = problems(f"plugins:\n  - {entry}\n")
    assert message in problem


@pytest.mark.parametrize("nested", [False, True])
def test_a_marker_rides_on_a_link_that_is_named_with_its_entity(load, nested):
    marker = {"fiducial_marker": {"attach_to": "crate/base_link", "pose": [0, 0, 1]}}
    crate = {"box": {"size": [1, 1, 0.2], "pose": placed(2, 0, 0.5)}, "name": "crate"}
    entries = [crate | {"components": [marker]}] if nested else [crate, marker]
    sim = load(world(robot(), *entries, sensor("lidar", "eye", **UP | {"pos": [2, 0, 1]})))
    assert sim.read("eye/scan").ranges[0] == approx(0.5, abs=1e-3)
