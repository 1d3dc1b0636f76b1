"""The generated interface packages are the standard's, and generating them fails helpfully."""

import importlib
import json
import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from roqsim.errors import InputError, RoqsimError
from roqsim_ros_bridge.wheel_support.build import generate, wheel_release
from roqsim_ros_bridge.wheel_support.command import main
from roqsim_ros_bridge.wheel_support.install import locate, missing_packages, site_packages
from roqsim_ros_bridge.wheel_support.layouts import CONTROL_PACKAGES, PACKAGES, definitions

from support.interfaces import environment

pytestmark = pytest.mark.ros

HASHES: dict[str, str] = json.loads(Path(__file__).with_name("interface-hashes.json").read_text())

# The hashes that differ in simulation_interfaces 2.1.0, computed from the standard's definitions.
HASHES_IN_2 = {
    "msg/Spawnable": "RIHS01_8675aa686f0df1ed7874a6ec210fdce1ac1c07f4e49fc26ec7fb6fe729f6772e",
    "srv/GetSpawnables": "RIHS01_3e25fd827d8bcbd9db5e36ccb190efa22d6f6313897861268ab923bf091a992a",
    "srv/LoadWorld": "RIHS01_87d0ded1bfddb40a74d0bedb963fdd592fbedb14d0057d597850404b73c338af",
    "srv/SetEntityState": "RIHS01_fba636c91d38832dbd4f6896ffce54ff98fd9929962b0533546b56ce00f988ac",
    "srv/SpawnEntity": "RIHS01_66860313e11009faddbfc8568e5d410d1a11607fe75eeb1308671dc0406fe3a7",
}

# HASHES has Kilted's control_msgs 6.8.0 and controller_manager_msgs 5.16.0. These differ in Jazzy's
# 5.8.0 and 4.46.0. All were computed from those projects' definitions.
HASHES_IN_JAZZY = {
    "control_msgs/action/FollowJointTrajectory": (
        "RIHS01_738ebcb7a2d7cfa42f9f1001cc99ce3a4383d1cfe508015d9be8485e4b1c66f6"
    ),
    "control_msgs/msg/SteeringControllerStatus": (
        "RIHS01_151ec2fabdfdf10cabe982ceab9fec8882c9efff0effc8d07ba7a1d404cf8143"
    ),
    "controller_manager_msgs/msg/HardwareComponentState": (
        "RIHS01_8723f76b60e3ea54920065e3e777d93c68b76fc12839ad6a6ca4e0a6439b384c"
    ),
    "controller_manager_msgs/srv/ListHardwareComponents": (
        "RIHS01_2ff105e609928671af16413362c0fdd089e1dd50c5a49d830db603ba8e4439c8"
    ),
}

# Hashes ignore constants, so these repeat the standard's figures.
CONSTANTS = {
    "msg/Bounds": "TYPE_EMPTY 0, TYPE_BOX 1, TYPE_CONVEX_HULL 2, TYPE_SPHERE 3",
    "msg/EntityCategory": """CATEGORY_OBJECT 0, CATEGORY_ROBOT 1, CATEGORY_HUMAN 2,
        CATEGORY_DYNAMIC_OBJECT 4, CATEGORY_STATIC_OBJECT 5""",
    "msg/Result": """RESULT_FEATURE_UNSUPPORTED 0, RESULT_OK 1, RESULT_NOT_FOUND 2,
        RESULT_INCORRECT_STATE 3, RESULT_OPERATION_FAILED 4""",
    "msg/SimulationState": """STATE_STOPPED 0, STATE_PLAYING 1, STATE_PAUSED 2, STATE_QUITTING 3,
        STATE_NO_WORLD 4, STATE_LOADING_WORLD 5""",
    "msg/SimulatorFeatures": """SPAWNING 0, DELETING 1, NAMED_POSES 2, POSE_BOUNDS 3, ENTITY_TAGS 4,
        ENTITY_BOUNDS 5, ENTITY_BOUNDS_BOX 6, ENTITY_BOUNDS_CONVEX 7, ENTITY_CATEGORIES 8,
        SPAWNING_RESOURCE_STRING 9, ENTITY_STATE_GETTING 10, ENTITY_STATE_SETTING 11,
        ENTITY_INFO_GETTING 12, ENTITY_INFO_SETTING 13, SPAWNABLES 14, SIMULATION_RESET 20,
        SIMULATION_RESET_TIME 21, SIMULATION_RESET_STATE 22, SIMULATION_RESET_SPAWNED 23,
        SIMULATION_STATE_GETTING 24, SIMULATION_STATE_SETTING 25, SIMULATION_STATE_PAUSE 26,
        STEP_SIMULATION_SINGLE 31, STEP_SIMULATION_MULTIPLE 32, STEP_SIMULATION_ACTION 33,
        WORLD_LOADING 40, WORLD_RESOURCE_STRING 41, WORLD_TAGS 42, WORLD_UNLOADING 43,
        WORLD_INFO_GETTING 44, AVAILABLE_WORLDS 45, SPAWNING_ENTITIES 50""",
    "msg/SpawnResult": """NAME_NOT_UNIQUE 101, NAME_INVALID 102, UNSUPPORTED_FORMAT 103,
        NO_RESOURCE 104, NAMESPACE_INVALID 105, RESOURCE_PARSE_ERROR 106, MISSING_ASSETS 107,
        UNSUPPORTED_ASSETS 108, INVALID_POSE 109""",
    "msg/TagsFilter": "FILTER_MODE_ANY 0, FILTER_MODE_ALL 1",
    "srv/GetAvailableWorlds.Response": "DEFAULT_SOURCES_FAILED 101",
    "srv/GetCurrentWorld.Response": "NO_WORLD_LOADED 101",
    "srv/LoadWorld.Response": """UNSUPPORTED_FORMAT 101, NO_RESOURCE 102, RESOURCE_PARSE_ERROR 103,
        MISSING_ASSETS 104, UNSUPPORTED_ASSETS 105, UNSUPPORTED_ELEMENTS 106""",
    "srv/ResetSimulation.Request": """SCOPE_DEFAULT 0, SCOPE_TIME 1, SCOPE_STATE 2, SCOPE_SPAWNED 4,
        SCOPE_ALL 255""",
    "srv/SetEntityState.Response": "INVALID_POSE 101",
    "srv/SetSimulationState.Response": """ALREADY_IN_TARGET_STATE 101, STATE_TRANSITION_ERROR 102,
        INCORRECT_TRANSITION 103""",
    "srv/SpawnEntities.Response": "ENTITIES_SPAWN_FAILED 150",
    "srv/SpawnEntity.Response": """NAME_NOT_UNIQUE 101, NAME_INVALID 102, UNSUPPORTED_FORMAT 103,
        NO_RESOURCE 104, NAMESPACE_INVALID 105, RESOURCE_PARSE_ERROR 106, MISSING_ASSETS 107,
        UNSUPPORTED_ASSETS 108, INVALID_POSE 109""",
    "srv/UnloadWorld.Response": "NO_WORLD_LOADED 101",
    "msg/JointComponentTolerance": "X_AXIS 1, Y_AXIS 2, Z_AXIS 3, TRANSLATION 4, ROTATION 5",
    "action/FollowJointTrajectory.Result": """SUCCESSFUL 0, INVALID_GOAL -1, INVALID_JOINTS -2,
        OLD_HEADER_TIMESTAMP -3, PATH_TOLERANCE_VIOLATED -4, GOAL_TOLERANCE_VIOLATED -5""",
    "srv/SwitchController.Request": "BEST_EFFORT 1, STRICT 2, AUTO 3, FORCE_AUTO 4",
}

_RCLPY = locate("rclpy")
needs_wheels = pytest.mark.skipif(
    _RCLPY is None or not _RCLPY.is_relative_to(sys.prefix),
    reason="packages are generated only for the ROS wheels",
)


def load(name: str) -> Any:
    package, kind, short = name.split("/")
    return getattr(importlib.import_module(f"{package}.{kind}"), short)


def simulation(name: str) -> Any:
    return load(f"simulation_interfaces/{name}")


def message_types(name: str) -> dict[str, Any]:
    """The messages that make up an interface, by the suffix used in `CONSTANTS`."""
    interface = load(name)
    parts = {"srv": ("Request", "Response"), "action": ("Goal", "Result", "Feedback")}
    if (kind := name.split("/")[1]) == "msg":
        return {"": interface}
    return {f".{part}": getattr(interface, part) for part in parts[kind]}


def expected_hash(name: str) -> str:
    if name in HASHES_IN_JAZZY and hasattr(
        load("control_msgs/msg/SteeringControllerStatus"), "linear_velocity_command"
    ):
        return HASHES_IN_JAZZY[name]
    if hasattr(simulation("msg/Spawnable"), "entity_resource"):
        return HASHES_IN_2.get(name.partition("/")[2], HASHES[name])
    return HASHES[name]


def run_python(code: str, variables: dict[str, str]) -> str:
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=variables, text=True, timeout=60).strip()


@pytest.fixture(scope="module")
def call_type_description() -> Iterator[Any]:
    """Ask a node that uses every type for a description, which it looks up by hash."""
    import rclpy
    from rclpy.action.client import ActionClient
    from rclpy.executors import SingleThreadedExecutor

    context = rclpy.Context()
    rclpy.init(context=context)
    node = rclpy.create_node(f"interfaces_{os.getpid()}", context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    actions: list[Any] = []
    for name in HASHES:
        if "/msg/" in name:
            node.create_publisher(load(name), f"~/{name}", 1)
        elif "/srv/" in name:
            node.create_client(load(name), f"~/{name}")
        else:
            actions.append(ActionClient(node, load(name), f"~/{name}"))
    service = load("type_description_interfaces/srv/GetTypeDescription")
    client: Any = node.create_client(service, "~/get_type_description")
    assert client.wait_for_service(timeout_sec=20)

    def call(name: str, type_hash: str) -> Any:
        future = client.call_async(service.Request(type_name=name, type_hash=type_hash))
        executor.spin_until_future_complete(future, timeout_sec=20)
        return future.result()

    yield call
    for action in actions:
        action.destroy()
    executor.shutdown()
    node.destroy_node()
    context.shutdown()


@pytest.mark.parametrize("name", HASHES)
def test_running_type_has_the_standard_hash(call_type_description: Any, name: str) -> None:
    response = call_type_description(name, expected_hash(name))
    assert response.successful, response.failure_reason
    assert response.type_description.type_description.type_name == name


def test_another_hash_is_not_accepted(call_type_description: Any) -> None:
    assert not call_type_description("tf2_msgs/msg/TFMessage", "RIHS01_" + "0" * 64).successful


@pytest.mark.parametrize("layout", [1, 2])
def test_every_declared_type_has_a_reference_hash(layout: int) -> None:
    declared = {
        f"{package}/{path.partition('.')[0]}"
        for package in PACKAGES
        for path in definitions(package, layout)
    }
    assert declared == set(HASHES)


def test_layout_2_changes_four_definitions() -> None:
    one, two = (definitions("simulation_interfaces", layout) for layout in (1, 2))
    changed = {Path(path).stem for path in one if one[path] != two[path]}
    assert changed == {"LoadWorld", "SetEntityState", "SpawnEntity", "Spawnable"}


@pytest.mark.parametrize("package", CONTROL_PACKAGES)
def test_jazzy_and_kilted_differ_only_in_these_fields(package: str) -> None:
    jazzy, kilted = (
        {
            f"{Path(path).stem}: {line}"
            for path, text in definitions(package, release=release).items()
            for line in text.splitlines()
        }
        for release in ("jazzy", "kilted")
    )
    assert (jazzy - kilted, kilted - jazzy) == {
        "control_msgs": (
            {"SteeringControllerStatus: float64[] linear_velocity_command"},
            {
                "SteeringControllerStatus: float64[] traction_command",
                "FollowJointTrajectory: int32 index",
                "FollowJointTrajectory: int32 multi_dof_index",
            },
        ),
        "controller_manager_msgs": ({"HardwareComponentState: string class_type"}, set()),
    }[package]


@needs_wheels
@pytest.mark.parametrize(
    ("version", "release"), [("7.1.5", "jazzy"), ("9.1.2", "kilted"), ("10.0.3", "rclpy 10.0.3")]
)
def test_the_release_is_that_of_the_wheels(monkeypatch, write, tmp_path, version, release) -> None:
    write("share/rclpy/package.xml", f"<package><version>{version}</version></package>")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setenv("ROS_DISTRO", "humble")
    assert wheel_release() == release


def test_another_release_gets_no_guess_at_the_layouts_of_ros2_control() -> None:
    assert definitions("tf2_msgs", release="rclpy 10.0.3")
    with pytest.raises(InputError, match=r"control_msgs .* jazzy or kilted, .* rclpy 10\.0\.3"):
        definitions("control_msgs", release="rclpy 10.0.3")


def test_constants() -> None:
    found = {}
    for name in HASHES:
        for suffix, message in message_types(name).items():
            values = {
                key: getattr(message, key)
                for key in dir(message)
                if key.isupper() and not key.startswith(("_", "SLOT_")) and "__" not in key
            }
            if values:
                found[name.partition("/")[2] + suffix] = values
    assert found == {
        name: {key: int(value) for key, value in map(str.split, text.split(","))}
        for name, text in CONSTANTS.items()
    }


def test_only_step_simulation_has_a_default() -> None:
    defaults = {
        (name + suffix, key): getattr(message, key)
        for name in HASHES
        for suffix, message in message_types(name).items()
        for key in dir(message)
        if key.endswith("__DEFAULT")
    }
    assert defaults == {("simulation_interfaces/srv/StepSimulation.Request", "STEPS__DEFAULT"): 1}
    assert simulation("srv/StepSimulation").Request().steps == 1


def test_messages_survive_serialisation() -> None:
    from rclpy.serialization import deserialize_message, serialize_message

    item = simulation("msg/SpawnEntity")(name="röver", allow_renaming=True)
    item.entity_resource.uri = "file:///rover.xml"
    item.initial_pose.pose.position.x = 1.5
    transform = load("geometry_msgs/msg/TransformStamped")(child_frame_id="base_link")
    transform.transform.translation.z = -0.25
    filled = [
        simulation("srv/SpawnEntities").Request(spawn_requests=[item, item]),
        simulation("msg/SimulatorFeatures")(features=[0, 50, 65535], spawn_formats=["mjcf"]),
        simulation("action/SimulateSteps").Feedback(completed_steps=2**63, remaining_steps=3),
        load("tf2_msgs/msg/TFMessage")(transforms=[transform]),
    ]
    empty = [message() for name in HASHES for message in message_types(name).values()]
    for message in filled + empty:
        assert deserialize_message(serialize_message(message), type(message)) == message


@needs_wheels
def test_a_separate_prefix_is_repaired_and_wins_over_the_library_path(tmp_path: Path) -> None:
    remains = [site_packages(tmp_path) / ".tf2_msgs.new" / "msg", tmp_path / "share/tf2_msgs/old"]
    for directory in remains:
        directory.mkdir(parents=True)
    (tmp_path / "lib" / "libtf2_msgs__rosidl_generator_c.so").symlink_to("gone")

    generate(tmp_path, ["tf2_msgs"], progress=print)

    assert not any(directory.exists() for directory in remains)
    variables = environment(tmp_path)
    variables["LD_LIBRARY_PATH"] = f"{sys.prefix}/lib:{variables['LD_LIBRARY_PATH']}"
    code = """
from ament_index_python import get_resource
from rclpy.serialization import serialize_message
from tf2_msgs.msg import TFMessage
serialize_message(TFMessage())
print(*{line.split(maxsplit=5)[5] for line in open("/proc/self/maps") if "tf2_msgs" in line})
print(*get_resource("rosidl_interfaces", "tf2_msgs"))
"""
    assert run_python(code, variables).split() == [
        str(site_packages(tmp_path) / "tf2_msgs" / "tf2_msgs_s__rosidl_typesupport_c.so"),
        "msg/TFMessage.idl",
        "msg/TFMessage.msg",
        str(tmp_path),
    ]


@needs_wheels
def test_a_failed_reinstallation_leaves_nothing_importable(tmp_path: Path) -> None:
    earlier = site_packages(tmp_path) / "tf2_msgs"
    earlier.mkdir(parents=True)
    (tmp_path / "share").mkdir()
    (tmp_path / "share" / "ament_index").write_text("in the way")
    with pytest.raises(RoqsimError, match=r"Could not generate tf2_msgs: .*ament_index"):
        generate(tmp_path, ["tf2_msgs"], progress=print)
    assert not earlier.exists()


def test_setup_with_nothing_missing_says_so(capsys: pytest.CaptureFixture[str]) -> None:
    assert missing_packages(PACKAGES) == []
    assert main(["setup"]) == 0
    assert capsys.readouterr().out == (
        "Nothing to do: simulation_interfaces, tf2_msgs, control_msgs, controller_manager_msgs "
        "are installed.\n"
    )


def test_setup_without_rclpy_names_the_extra(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "rclpy", None)
    with pytest.raises(InputError, match=r'pip install "roqsim_ros_bridge\[ros\]".*"\.\[ros\]"'):
        main(["setup"])


def test_setup_leaves_a_ros_installation_alone(
    monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    monkeypatch.setitem(sys.modules, "simulation_interfaces", None)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    with pytest.raises(InputError, match="`sudo apt install ros-jazzy-simulation-interfaces`"):
        main(["setup"])
    assert not list(tmp_path.iterdir())


def test_setup_accepts_a_ros_installation_without_ros2_control(
    monkeypatch, tmp_path, capsys
) -> None:
    monkeypatch.setitem(sys.modules, "control_msgs", None)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    assert main(["setup"]) == 0
    assert "`sudo apt install ros-jazzy-control-msgs`" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())
    assert missing_packages() == []


@needs_wheels
def test_setup_needs_a_virtual_environment(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(sys, "base_prefix", sys.prefix)
    with pytest.raises(InputError, match=r"not a virtual environment.*python3 -m venv"):
        main(["setup", "--force"])


@needs_wheels
@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"PATH": "", "CC": ""}, r"No C compiler found.*apt install build-essential"),
        ({"CXX": "no-such-compiler -g"}, r"CXX names 'no-such-compiler'.*C\+\+ compiler"),
    ],
)
def test_a_missing_compiler_is_named(
    monkeypatch: pytest.MonkeyPatch, tmp_path: Path, variables: dict[str, str], message: str
) -> None:
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message):
        generate(tmp_path, ["tf2_msgs"], progress=print)


@needs_wheels
def test_missing_python_headers_are_named(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    with pytest.raises(InputError, match=r"no Python\.h.*apt install python3\.\d+-dev"):
        generate(tmp_path, ["tf2_msgs"], progress=print)


@needs_wheels
def test_a_missing_wheel_is_named(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setitem(sys.modules, "geometry_msgs", None)
    with pytest.raises(InputError, match=r"lacks ROS wheels: geometry_msgs\. Run `pip install"):
        generate(tmp_path, ["tf2_msgs"], progress=print)


@needs_wheels
def test_an_unwritable_prefix_is_named(tmp_path: Path) -> None:
    (tmp_path / "file").touch()  # Permission bits would not stop root.
    with pytest.raises(InputError, match=r"Cannot write to .*file/lib"):
        generate(tmp_path / "file", ["tf2_msgs"], progress=print)


@needs_wheels
def test_a_failed_compile_shows_the_output(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("CC", f"{os.environ.get('CC') or 'cc'} -include no-such-header.h")
    with pytest.raises(RoqsimError, match=r"no-such-header\.h") as failure:
        generate(tmp_path, ["tf2_msgs"], progress=print)
    assert not isinstance(failure.value, InputError)
    assert not list(site_packages(tmp_path).iterdir())


def test_unknown_choices_list_the_known_ones(tmp_path: Path) -> None:
    with pytest.raises(InputError, match=r"'nav_msgs'.*simulation_interfaces, tf2_msgs"):
        generate(tmp_path, ["nav_msgs"], progress=print)
    with pytest.raises(InputError, match=r"layout 3.*1, 2"):
        generate(tmp_path, ["tf2_msgs"], layout=3, progress=print)
