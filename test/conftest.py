import ctypes.util
import logging
import os
import signal
import textwrap

import pytest

import roqsim
from roqsim.cli.main import main
from roqsim_ros_bridge.wheel_support.install import locate, missing_packages

from support import domains
from support.recordings import record_drive

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
DOMAIN, _claim = domains.claim()
os.environ["ROS_DOMAIN_ID"] = str(DOMAIN)
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ.pop("ROS_STATIC_PEERS", None)
for variable in ("ROQSIM_RECORD", "ROQSIM_SIM_POSES", "RUN_OUTPUT_DIR", "OUTPUT_DIR"):
    os.environ.pop(variable, None)
os.environ.pop("DISPLAY", None)  # No test opens a window on the desktop.
# `nohup` and a shell's `&` leave these ignored, and the processes that tests signal would inherit that.
for number, handler in (
    (signal.SIGHUP, signal.SIG_DFL),
    (signal.SIGINT, signal.default_int_handler),
):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, handler)

HAS_ROS = locate("rclpy") is not None and not missing_packages()
HAS_GL = any(map(ctypes.util.find_library, ("EGL", "OSMesa")))
IN_CI = bool(os.environ.get("CI"))

# These modules import ROS at the top. In CI they are collected regardless, and so fail.
collect_ignore = [] if HAS_ROS or IN_CI else ["ros_bridge"]


def pytest_report_header():
    return None if HAS_ROS else "ROS is missing, so test/ros_bridge cannot run: try `make setup`"


def pytest_collection_modifyitems(items):
    """Start with the folders whose files take longest, so that all workers finish together."""
    slow = (
        "test/ros_bridge/",
        "test/scenario_execution/",
        "test/docs/",
        "test/recording/",
        "test/viewer/",
    )
    items.sort(key=lambda item: not item.nodeid.startswith(slow))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gl") and not HAS_GL:
        (pytest.fail if IN_CI else pytest.skip)("needs EGL or OSMesa")


@pytest.fixture(params=[pytest.param("", marks=pytest.mark.gl, id="gl"), "disable"])
def backend(request, monkeypatch, caplog):
    """Runs a test on OpenGL and on the ray caster."""
    monkeypatch.setenv("MUJOCO_GL", request.param)
    yield
    if not request.param:
        assert "ray-cast" not in "".join(record.message for record in caplog.get_records("call"))


@pytest.fixture
def write(tmp_path):
    """Write a file, less its common indent, into the test's folder."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return write


@pytest.fixture
def load(write):
    """Load a target, or a world given as text. It is closed when the test ends."""
    opened = []

    def load(world, **options):
        target = write("world.yaml", world) if "\n" in str(world) else world
        opened.append(roqsim.load(target, **options))
        return opened[-1]

    yield load
    for simulator in opened:
        simulator.close()


@pytest.fixture
def problems(load):
    """The messages with which a world is refused."""

    def problems(world, **options):
        with pytest.raises(roqsim.WorldError) as refusal:
            load(world, **options)
        return [str(problem) for problem in refusal.value.problems]

    return problems


@pytest.fixture
def run(capsys):
    """Run the `roqsim` command. Gives its exit code, stdout and stderr."""

    def run(*arguments):
        try:
            code = main(list(map(str, arguments)))
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


@pytest.fixture(autouse=True)
def _log_settings():
    """A command sets the level, and a handler that writes to the stderr of its own test."""
    log = logging.getLogger("roqsim")
    log.handlers.clear()
    yield
    log.handlers.clear()
    log.setLevel(logging.NOTSET)


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def drive(tmp_path_factory):
    """The path of the recording that `record_drive` makes. Tests only read it."""
    return record_drive(tmp_path_factory.mktemp("drive"))
