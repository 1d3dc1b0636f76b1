"""Generate, compile and install interface packages, using every core."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from roqsim.errors import InputError, RoqsimError
from roqsim_ros_bridge.wheel_support.install import install, locate, site_packages
from roqsim_ros_bridge.wheel_support.layouts import definitions
from roqsim_ros_bridge.wheel_support.toolchain import GENERATORS, Toolchain, library_name

INSTALL_WHEELS = (
    'Run `pip install "roqsim_ros_bridge[ros]"` (from a checkout: `pip install ".[ros]"`)'
)

_CODEGEN = Path(__file__).with_name("codegen.py")
_RELEASES = {"7.1": "jazzy", "9.1": "kilted"}  # By the version of rclpy.
_HASHER = "rosidl_generator_type_description"
# What the code generated for services and actions refers to, whatever their fields are.
_IMPLIED = {
    "msg": (),
    "srv": ("builtin_interfaces", "service_msgs"),
    "action": ("builtin_interfaces", "service_msgs", "action_msgs", "unique_identifier_msgs"),
}


def generate(
    prefix: Path, packages: Sequence[str], *, layout: int = 1, progress: Callable[[str], None]
) -> None:
    """Build `packages` against this interpreter's ROS wheels and install them under `prefix`.

    `layout` is the major version of `simulation_interfaces`; the other packages follow the wheels'
    release. `progress` gets one line as each stage starts. Raises `InputError` if the machine lacks
    something, and `RoqsimError` with the tool's output if a step fails.
    """
    release = wheel_release()
    sources = {package: definitions(package, layout, release) for package in packages}
    dependencies = {package: _dependencies(package, files) for package, files in sources.items()}
    _require_wheels({_HASHER, *GENERATORS}.union(*dependencies.values()))
    toolchain = Toolchain.find()
    _require_writable(prefix)
    for package, files in sources.items():
        try:
            with tempfile.TemporaryDirectory(prefix="roqsim-interfaces-") as directory:
                work = Path(directory)
                progress(f"{package}: generating sources")
                _generate_sources(work, package, files)
                progress(f"{package}: compiling")
                _run_parallel(work, [toolchain.compile(work, name) for name in GENERATORS])
                for command in toolchain.link(package, dependencies[package]):
                    _run(work, command)
                _check_loads(work, package)
                progress(f"{package}: installing")
                install(work, package, prefix)
        except OSError as error:
            raise RoqsimError(f"Could not generate {package}: {error}") from error


def wheel_release() -> str:
    """The ROS release of this environment's wheels. They do not set `ROS_DISTRO`, so rclpy tells."""
    _require_wheels(["rclpy"])
    version = ElementTree.parse(Path(sys.prefix, "share/rclpy/package.xml")).findtext("version", "")
    return _RELEASES.get(version.rpartition(".")[0], f"rclpy {version}")


def _dependencies(package: str, files: Mapping[str, str]) -> list[str]:
    names: set[str] = set()
    for path, text in files.items():
        names.update(_IMPLIED[path.partition("/")[0]], re.findall(r"^(\w+)/", text, re.MULTILINE))
    return sorted(names - {package})


def _require_wheels(modules: Iterable[str]) -> None:
    absent = sorted(
        name for name in modules if not (locate(name) and Path(sys.prefix, "share", name).is_dir())
    )
    if absent:
        raise InputError(f"{sys.prefix} lacks ROS wheels: {', '.join(absent)}. {INSTALL_WHEELS}.")


def _require_writable(prefix: Path) -> None:
    for directory in (site_packages(prefix), prefix / "lib", prefix / "share"):
        try:
            directory.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=directory).close()
        except OSError as error:
            raise InputError(
                f"Cannot write to {directory}: {error.strerror}. "
                "Run this as its owner, or use a virtual environment of your own."
            ) from error


def _generate_sources(work: Path, package: str, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        path = work / "share" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def step(name: str, paths: Sequence[str]) -> list[str]:
        return [sys.executable, str(_CODEGEN), name, str(work), package, *paths]

    names = list(files)
    shards = min(_cores(), len(names))
    _run_parallel(work, [step("parse", names[start::shards]) for start in range(shards)])
    _run(work, step(_HASHER, names))
    _run_parallel(work, [step(generator, names) for generator in GENERATORS])


def _check_loads(work: Path, package: str) -> None:
    """Linking a Python extension cannot report unresolved symbols; loading it does."""
    load = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
    _run(work, [sys.executable, "-c", load, str(work / library_name(package))])


def _cores() -> int:
    return len(os.sched_getaffinity(0))


def _run_parallel(work: Path, commands: Sequence[Sequence[str]]) -> None:
    pool = ThreadPoolExecutor(_cores())
    try:
        for job in [pool.submit(_run, work, command) for command in commands]:
            job.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _run(work: Path, command: Sequence[str]) -> None:
    done = subprocess.run(
        command,
        cwd=work,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )
    if done.returncode != 0:
        raise RoqsimError(
            f"Generating type support failed: {command[0]} exited with status {done.returncode}.\n"
            f"{done.stdout.rstrip()}"
        )
