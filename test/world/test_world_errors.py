"""Bad worlds: each message has the file, the line, the cause and the nearest valid name."""

import pytest

from support.worlds import prop, robot, world

ROBOT = "components:\n  - spawn_robot: {model: turtlebot4}\n    name: robot\n    components:\n"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("sim:\n  timstep: 0.1\n", 2, "unknown key 'timstep'; did you mean 'timestep'?"),
        ("sim: {}\ncomponets: []\n", 2, "did you mean 'components'?"),
        (
            "sim:\n  view:\n    distanse: 3\n",
            3,
            "sim.view: unknown key 'distanse'; did you mean 'distance'?",
        ),
        ("sim:\n  timestep: fast\n", 2, "sim.timestep: must be a number, not 'fast'"),
        ("sim:\n  timestep: yes\n", 2, "must be a number, not true"),
        ("sim:\n  timestep: 0,002\n", 2, "must be a number, not '0,002'"),
        ("sim:\n  timestep: '0.002'\n", 2, "remove the quotes"),
        ("sim:\n  name:\xa0lab\n  seed: 1\n", 3, "no-break space"),
        ("sim:\n  world: EMPTY_ROOM\n", 2, "did you mean 'empty_room'?"),
        ("sim:\n  timestep: .nan\n", 2, "finite"),
        ("sim:\n  gravity:\n    - 0\n    - 0\n    - down\n", 5, "sim.gravity.2: must be a number"),
        ("sim:\n  gravity: [0, -9.81]\n", 2, "too few items"),
        ("sim:\n  pacing: quick\n", 2, "realtime, asap"),
        ("sim:\n  integrator: implicitfats\n", 2, "did you mean 'implicitfast'?"),
        ("sim:\n  headless: true\n", 2, "belongs to the run"),
        ("sim:\n  sync: {}\n", 2, "'sync' is not supported"),
        ("sim:\n  world: empty_rom\n", 2, "did you mean 'empty_room'?"),
        ("sim: {}\nversion: 2\n", 2, "must be 1"),
        ("sim:\n  seed: 1\n  seed: 2\n", 3, "'seed' appears twice; the first is at"),
        ("sim:\n\tseed: 1\n", 2, "a tab indents this line"),
        ("sim:\n  gravity: [0, 0\ncomponents: []\n", 3, "starts on line 2"),
        ("sim: {}\n---\nsim: {}\n", 2, "a second document"),
        ("sim:\n  name: !!python/name:os.system x\n", 2, "tag"),
        ("sim: {}\nextends: world.yaml\n", 2, "extends itself"),
        ("sim: {}\nextends: wrld.yaml\n", 2, "did you mean 'world.yaml'?"),
        ("sim: {}\nextends: roqsim_mobil:husky_demo\n", 2, "did you mean 'roqsim_mobile'?"),
        ("extends: turtlebot4_demo\ndisable:\n  - barel\n", 3, "did you mean 'barrel'?"),
        ("components: []\nplugins: []\n", 2, "not both"),
        ("components:\n  spawn_robot: {}\n", 1, "must be a list"),
        ("components:\n  - spawn_robot:\n    model: turtlebot4\n", 2, "indented below it"),
        ("components:\n  - spawn_robot: {}\n", 2, "the key 'model' is required"),
        ("components:\n  - spawn_robo: {}\n", 2, "did you mean 'spawn_robot'?"),
        (
            "components:\n  - spawn_robot:\n      model: turtlebot\n",
            3,
            "did you mean 'turtlebot4'?",
        ),
        ("components:\n  - spawn_model:\n      model: a/b.xml\n", 3, "does not exist"),
        (
            "components:\n  - spawn_model: {model: box,\n      pos: [1]}\n",
            3,
            "list of 2 or 3 numbers",
        ),
        (
            "components:\n  - spawn_model: {model: box, friction: high}\n",
            2,
            "a number or a list, not 'high'",
        ),
        ("components:\n  - spawn_model: {model: box}\n    name: a.b\n", 2, "cannot name an entity"),
        (
            "components:\n  - spawn_robot: {model: turtlebot4, namespace: robot-1}\n",
            2,
            "a ROS name",
        ),
        ("components:\n  - diff_drive: {}\n", 2, "belongs to a robot"),
        ("components:\n  - boxes: {}\n", 2, "'boxes' is not supported"),
        (
            "components:\n  - os.path:Nothing: {}\n",
            2,
            "no Component subclass in os.path named 'Nothing'",
        ),
        (
            ROBOT + "      - lidar:\n          rays: 1.5\n",
            6,
            "robot.lidar.rays: must be a whole number",
        ),
        (ROBOT + "      - lidar:\n          rays: 10000000\n", 6, "100000"),
        (ROBOT + "      - lidar: {max_range: 0.1}\n", 5, "`range_min` must be below `max_range`"),
        (ROBOT + "      - lidar:\n          site: lidr\n", 6, "did you mean 'lidar'?"),
        (ROBOT + "      - lidar: {topics: {scna: x}}\n", 5, "did you mean 'scan'?"),
        (ROBOT + "      - lidar: {}\n        name: second\n", 5, "both use the topic /scan"),
        (ROBOT + "      - oakd_camera: {depth_codec: rvl}\n", 5, "must be 'png', not 'rvl'"),
        (ROBOT + "      - oakd_camera: {width: 100000}\n", 5, "4096"),
        (ROBOT + "      - realsense_d435: {}\n", 5, "mount the camera with `body`"),
        (
            ROBOT + "      - diff_drive:\n          left_joint: left_weel_joint\n",
            6,
            "did you mean 'left_wheel_joint'?",
        ),
        (ROBOT + "  - lidar: {robot: robt}\n", 5, "did you mean 'robot'?"),
        (ROBOT + "  - spawn_model: {model: box}\n    name: robot\n", 5, "already declared at"),
        (ROBOT + "  - ros2_bridge:\n      rates: {scna: 5}\n", 6, "did you mean 'scan'?"),
        (ROBOT + "sim:\n  view: {track: robt}\n", 6, "did you mean 'robot'?"),
    ],
)
def test_one_mistake_gives_one_message(problems, tmp_path, text, line, message):
    [problem] = problems(text)
    assert problem.startswith(f"{tmp_path / 'world.yaml'}:{line}: ")
    assert message in problem


def test_a_mistake_in_an_inherited_file_is_placed_there(problems, write):
    base = write("base.yaml", "sim:\n  cone: round\n")
    [problem] = problems("extends: base.yaml\nsim: {seed: 1}\n")
    assert problem.startswith(f"{base}:2: ")


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("component.robot.model", "did you mean 'components'?"),
        ("components.robt.model", "did you mean 'robot'?"),
        ("components.robot.lidr.rays", "did you mean 'lidar'?"),
        ("components.robot", "a key must follow"),
        ("components.spawn_model.scale", "ambiguous"),
    ],
)
def test_a_bad_override(problems, path, message):
    [problem] = problems(world(robot(), prop("box", "a"), prop("box", "b")), overrides={path: 1})
    assert message in problem


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "a world is a mapping"),
        (b"- a\n", "a world is a mapping"),
        (b"sim: {}\n# caf\xe9\n", ":2: is not UTF-8"),
        (b"\x00\x01\x02", "not valid YAML"),
        (b"[" * 100_000, "nest"),
        (b"#" * (9 * 2**20), "larger than"),
        (
            b"a0: &a0 [x, x, x, x, x, x, x, x]\n"
            + b"".join(b"a%d: &a%d [%s]\n" % (n, n, b"*a%d, " % (n - 1) * 8) for n in range(1, 20)),
            "expands to more",
        ),
        (b"a: &a [*a]\n", "alias"),
    ],
    ids=["empty", "list", "latin-1", "binary", "deep", "large", "alias bomb", "cycle"],
)
def test_a_file_that_is_no_world(problems, tmp_path, content, message):
    (path := tmp_path / "odd.yaml").write_bytes(content)
    [problem] = problems(path)
    assert message in problem


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        ("<mujoco><worldbody><geom size='1'></worldbody></mujoco>", "not valid XML"),
        ("<mujoco><worldbody><gem/></worldbody></mujoco>", "gem"),
        ("<!DOCTYPE m [<!ENTITY a 'aaaa'>]><mujoco/>", "entities"),
        ("<mujoco><include file='scene.xml'/></mujoco>", "levels deep"),
        ("<mujoco><worldbody><body><freejoint/></body></worldbody></mujoco>", "mass"),
    ],
)
def test_a_broken_scene(problems, write, xml, message):
    write("scene.xml", xml)
    [problem] = problems(world(world="scene.xml"))
    assert message in problem


def test_components_are_closed_when_a_later_one_fails(problems, write, tmp_path):
    write(
        "held.py",
        f"""
        from roqsim.plugin import Component

        class Held(Component):
            def close(self):
                open({str(tmp_path / "closed")!r}, "w").close()
        """,
    )
    assert problems(world({"held.py:Held": {}}, robot(lidar={"site": "nowhere"})))
    assert (tmp_path / "closed").exists()


def test_too_many_entities_are_refused_at_the_first_one_too_many(problems):
    entries = "".join(f"  - {{spawn_model: {{model: ball}}, name: b{n}}}\n" for n in range(2001))
    (problem,) = problems("components:\n" + entries)
    assert problem.endswith(":2002: a world holds at most 2000 entities")


@pytest.mark.parametrize(
    ("entry", "line", "message"),
    [
        ("spawn_model:\n      model: box\n      yaw: north", 5, "must be a number, not 'north'"),
        ("spawn_model:\n      model: box\n      free: maybe", 5, "spawn_model.free: must be true"),
        ("spawn_model: {model: box, name: 1.5}", 3, "a name must be text, not 1.5"),
        ("spawn_model: box", 3, "spawn_model: must be a mapping of keys"),
        ("lidar:\n      arm: robt", 3, "did you mean 'robot'?"),
        ("lidar:\n      robot: robot\n      rays: many", 5, "robot.lidar.rays: must be a whole"),
    ],
)
def test_a_mistake_in_the_older_dialect_is_placed_where_it_is_written(
    problems, tmp_path, entry, line, message
):
    [problem] = problems(f"plugins:\n  - spawn_robot: {{model: turtlebot4}}\n  - {entry}\n")
    assert problem.startswith(f"{tmp_path / 'world.yaml'}:{line}: ")
    assert message in problem
