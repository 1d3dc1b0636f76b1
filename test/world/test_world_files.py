"""Reading worlds: both dialects, inheritance, manifests and overrides."""

import math

import pytest
from pytest import approx

from roqsim.inputs.packages import own_share
from roqsim.inputs.resources import Resolver
from roqsim.world.config import overrides
from roqsim.world.loader import load_world

from docs import world_reference
from support.worlds import robot, world

MODERN = """
components:
  - spawn_robot:
      model: turtlebot4
      pose: {position: {x: 1, y: 2}, orientation: {yaw: 0.5}}
    name: rover
    components:
      - lidar: {rays: 90}
      - diff_drive: {test_cmd: [0.2, 0.1]}
  - spawn_model:
      model: box
      pose: {position: {x: -1, y: 0, z: 1}, orientation: {x: 0, y: 0, z: 1, w: 0}}
      motion: static
    name: box
"""
LEGACY = """
plugins:
  - ros2_bridge: {}
  - lidar: {robot: rover, rays: 90, site: r_lidar}
  - spawn_model: {model: "roqsim_assets:box", pos: [-1, 0, 1], rpy: [0, 0, 3.141592653589793]}
  - spawn_robot: {model: turtlebot4, name: rover, prefix: r_, pos: [1, 2], yaw: 0.5}
    name: base
  - diff_drive:
      test_cmd: [0.2, 0.1]
  - sim_interfaces:
"""


def outcome(sim):
    sim.run(1)
    poses = [sim.state(name).pose for name in sim.entities]
    return (
        sim.entities,
        [v for pose in poses for part in pose for v in part],
        len(sim.read("scan").ranges),
    )


def test_both_dialects_describe_the_same_world(load):
    names, values, rays = outcome(load(MODERN))
    assert (names, rays, values[:3]) == (["box", "rover"], 90, [-1, 0, 1])
    assert outcome(load(LEGACY)) == (names, approx(values, abs=1e-12), rays)


def test_a_prop_is_free_by_default_only_in_the_newer_dialect(load):
    for text, falls in (
        ("components:\n- spawn_model: {model: box, pos: [0, 0, 1]}\n  name: box", True),
        ("plugins:\n- spawn_model: {model: box, pos: [0, 0, 1]}", False),
        ("plugins:\n- spawn_model: {model: box, pos: [0, 0, 1], free: true}", True),
    ):
        sim = load(text)
        sim.run(0.2)
        assert (sim.state("box").pose.position[2] < 1) == falls


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: f"---\n{text}\n...\n".encode(),
        lambda text: text.replace("0.001", "1e-3").encode(),
        lambda text: text.replace("0.001", ".1E-2").replace("20.0", "020").encode(),
    ],
    ids=["bom", "utf-16", "crlf", "markers", "exponent", "odd numbers"],
)
def test_yaml_as_people_save_it(load, write, tmp_path, encode):
    write("données/tête.xml", '<mujoco><worldbody><geom size="0.1"/></worldbody></mujoco>')
    text = """
sim: {timestep: 0.001}
components:
  - spawn_robot: {model: turtlebot4}
    name: robot
    components: [{lidar: {rate_hz: 20.0, max_range: 9}}]
  - spawn_model: {model: données/tête.xml}
    name: caisse_é
"""
    path = tmp_path / "entrepôt.yaml"
    path.write_bytes(encode(text))
    sim = load(path)
    assert (sim.timestep, sim.entities) == (0.001, ["caisse_é", "robot"])
    assert (sim.read("scan").scan_time, sim.read("scan").range_max) == (0.05, 9.0)


def test_anchors_and_merge_keys(load):
    sim = load("""
        components:
          - spawn_model: &crate {model: box, motion: static, pos: [1, 0]}
            name: a
          - spawn_model: {<<: *crate, pos: [2, 0]}
            name: b
    """)
    assert [sim.state(name).pose.position[0] for name in "ab"] == [1, 2]


def test_extends_merges_settings_appends_entries_and_resolves_paths_where_written(load, write):
    write("base/marble.xml", '<mujoco><worldbody><geom size="0.1"/></worldbody></mujoco>')
    write(
        "base/base.yaml",
        """
        extends: roqsim_mobile:turtlebot4_demo
        sim: {timestep: 0.004, gravity: [0, 0, -1]}
        components:
          - spawn_model: {model: marble.xml, pos: [3, 3, 2]}
            name: marble
        """,
    )
    sim = load("""
        extends: base/base.yaml
        disable: [cone, barrel, robot.imu]
        sim: {timestep: 0.001}
        components:
          - contact_monitor: {}
    """)
    assert (sim.timestep, sim.entities) == (0.001, ["box", "marble", "robot"])
    assert sim.state("marble").acceleration.linear == approx((0, 0, -1))
    assert "robot.contact_monitor/collision" in sim.endpoints
    assert "robot.imu/imu" not in sim.endpoints


def test_a_world_entry_wins_over_the_manifest_key_by_key(load):
    scan = load(world(robot(lidar={"rays": 90}))).read("scan")
    assert (len(scan.ranges), scan.range_max, scan.frame) == (90, 12, "rplidar_link")


def test_in_the_older_dialect_an_entry_of_any_name_wins_over_the_manifest(load):
    sim = load("plugins:\n- spawn_robot: {model: turtlebot4}\n- {lidar: {rays: 9}, name: front}")
    assert "robot.lidar/scan" not in sim.endpoints
    assert sim.read("robot.front/scan").frame == "rplidar_link"


def test_manifest_entries_can_be_dropped_or_joined(load):
    sim = load("""
        components:
          - spawn_robot: {model: turtlebot4}
            name: robot
            components:
              - oakd_camera: {}
                enabled: false
              - lidar: {rays: 5, pos: [0, 0, 0.3], topics: {scan: high_scan}}
                name: high
          - spawn_robot: {model: turtlebot4, default_plugins: false, namespace: bare, pos: [2, 0]}
            name: bare
    """)
    components = {name.partition("/")[0] for name in sim.endpoints}
    assert components == {
        "bare.link_frames",
        *(f"robot.{c}" for c in ("diff_drive", "imu", "lidar", "high", "link_frames")),
    }
    assert sim.read("robot.high/scan").frame == "high_link"


def test_a_manifest_adds_frames_and_borrows_meshes(load, write, tmp_path):
    write(
        "parts/meshes/wedge.obj",
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n",
    )
    write(
        "bots/tower.xml",
        """<mujoco><asset><mesh file="wedge.obj"/></asset>
        <worldbody><body name="foot"><geom type="mesh" mesh="wedge"/></body></worldbody></mujoco>""",
    )
    write(
        "bots/tower.manifest.yaml",
        """
        assets: [parts]
        frames:
          - {name: mast, pos: [1, 0, 1.5], rpy: [0, 0, 1.5707963267948966]}
          - {name: tip, parent: mast, pos: [1, 0, 0]}
        plugins:
          - lidar: {site: tip, rays: 4}
        """,
    )
    sim = load(tmp_path / "bots/tower.xml")
    assert sim.read("scan").ranges == approx([4, 6, 6, 4], abs=1e-5)
    edges = [(t.parent, t.child) for t in sim.read("link_tf_static").transforms]
    assert edges == [("foot", "mast"), ("mast", "tip")]


@pytest.mark.parametrize(
    ("text", "assignment"),
    [
        (MODERN, "components.rover.lidar.rays=7"),
        (MODERN, "components.lidar.rays=7"),
        (MODERN, "components.rover.lidar={rays: 7}"),
        (LEGACY, "plugins.lidar.rays=7"),
        (LEGACY, "plugins.1.rays=7"),
        (LEGACY, "plugins.base.lidar.rays=7"),
        ("components:\n- spawn_robot: {model: turtlebot4}", "components.spawn_robot.lidar.rays=7"),
    ],
)
def test_set_finds_an_entry_by_address_name_ref_or_index(write, text, assignment):
    loaded = load_world(
        str(write("w.yaml", text)), overrides.from_assignment(assignment), Resolver()
    )
    configs = {c.label: c.config for e in loaded.plan.entities for c in e.components}
    assert (configs["lidar"].rays, configs["lidar"].max_range) == (7, 12)


def test_overrides_merge_deeply_across_dialects_and_can_swap_the_model(load):
    changes = {
        "plugins": {
            "rover": {"pose.position.y": -3, "model": "turtlebot3_waffle"},
            "lidar.site": "lidar",
        },
        "components.box.enabled": False,
    }
    sim = load(LEGACY, overrides=changes)
    assert (*sim.state("rover").pose.position[:2], sim.state("rover").pose.yaw) == approx(
        (1, -3, 0.5)
    )
    assert (sim.entities, sim.read("scan").frame) == (["rover"], "base_scan")
    assert load(MODERN, overrides={"components.rover.yaw": 2}).state("rover").pose.yaw == approx(2)


def test_physics_options_reach_mujoco(write):
    text = world(
        integrator="rk4", solver="cg", cone="elliptic", iterations=7, impratio=3, pacing={"factor": 4},
        contact_override={"solref": [0.05], "friction": [0.3, 0.6]},
    )  # fmt: skip
    loaded = load_world(str(write("w.yaml", text)), [], Resolver())
    option = loaded.plan.scene.compile().opt
    assert (option.integrator, option.solver, option.cone, option.iterations, option.impratio) == (
        1,
        1,
        1,
        7,
        3,
    )
    assert (*option.o_solref, *option.o_friction[:2], option.enableflags & 1) == (
        0.05,
        1,
        0.3,
        0.6,
        1,
    )
    assert loaded.settings.pacing == 4


def test_an_mjcf_scene_keeps_its_options_and_includes(load, write):
    write(
        "scene/ball.xml",
        """<mujoco><worldbody>
        <body name="ball" pos="0 0 9"><freejoint/><geom size="1"/></body></worldbody></mujoco>""",
    )
    sim = load(
        write(
            "scene/main.xml",
            '<mujoco><option timestep="0.01" integrator="RK4"/><include file="ball.xml"/></mujoco>',
        )
    )
    sim.run(1)
    # RK4 is exact for a parabola; the default integrator would be 5 cm off.
    assert (sim.timestep, sim.state("ball").pose.position[2]) == (0.01, approx(9 - 9.81 / 2))


def test_the_empty_room_is_ten_metres_across(load):
    sim = load(world({"lidar": {"site": None, "pos": [0, 0, 1.99], "rays": 8}}))
    assert sim.read("scan").ranges == approx([5, 5 * math.sqrt(2)] * 4, abs=1e-5)


def test_a_component_of_your_own(load, write):
    write(
        "fan.py",
        """
        from roqsim.plugin import Component, Input, Output, ProducerConfig, key

        class FanConfig(ProducerConfig):
            force: float = key(1.0, "N.")

        class Fan(Component):
            config_type = FanConfig
            control_rate_hz = 50

            def bind(self, scope):
                self.frame = scope.frame()

            def endpoints(self):
                yield Input("on", bool, "fan/on", lambda state, on: setattr(self, "on", on))
                yield Output("height", float, "height", 5, lambda s: s.pose(self.frame).position[2])

            def reset(self, state):
                self.on = False

            def control(self, state, dt):
                state.data.xfrc_applied[self.frame.body, 2] = self.on * self.config.force
        """,
    )
    sim = load("""
        components:
          - spawn_model: {model: box, mass: 1}
            name: box
            components:
              - fan.py:Fan: {force: 11.81}
    """)
    sim.write("box.Fan/on", True)
    sim.run(1)
    assert sim.read("height") == approx(2 / 2, abs=0.03)


def test_the_reference_page_is_current():
    page = own_share() / "docs/world-reference.md"
    assert page.read_text() == world_reference.markdown(), "run `make docs`"
