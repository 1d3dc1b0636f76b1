"""Where generated packages live under a prefix, and putting them there safely."""

import fcntl
import importlib
import importlib.util
import os
import shutil
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from roqsim_ros_bridge.wheel_support.layouts import REQUIRED_PACKAGES
from roqsim_ros_bridge.wheel_support.toolchain import GENERATORS, library_alias, library_name


def locate(package: str) -> Path | None:
    """The file that importing a top-level package would run. A namespace package has none."""
    spec = importlib.util.find_spec(package)
    return Path(spec.origin) if spec and spec.origin else None


def missing_packages(packages: Iterable[str] = REQUIRED_PACKAGES) -> list[str]:
    """Those that this interpreter cannot import. The default is what every ROS run needs."""
    return [package for package in packages if locate(package) is None]


def apt_command(packages: Iterable[str]) -> str:
    """The command that adds packages to a ROS installation."""
    distro = os.environ.get("ROS_DISTRO") or "$ROS_DISTRO"
    names = (f"ros-{distro}-{package.replace('_', '-')}" for package in packages)
    return f"sudo apt install {' '.join(names)}"


def site_packages(prefix: Path) -> Path:
    return prefix / "lib" / f"python{sysconfig.get_python_version()}" / "site-packages"


def install(work: Path, package: str, prefix: Path) -> None:
    """Install a built package, replacing any earlier one.

    The Python package disappears first and appears last, each by one rename. If it imports, the
    installation is whole; otherwise it counts as missing, and the next run overwrites the remains.
    """
    site = site_packages(prefix)
    target = site / package
    staged, retired = site / f".{package}.new", site / f".{package}.old"
    lock = os.open(site, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _remove(staged)
        _remove(retired)
        _stage_python_package(work, package, staged)
        if target.exists():
            target.rename(retired)
        _install_share(work / "share", package, prefix / "share")
        for generator in GENERATORS:
            alias = prefix / "lib" / library_alias(package, generator)
            alias.unlink(missing_ok=True)
            alias.symlink_to(target.relative_to(prefix / "lib") / library_name(package))
        staged.rename(target)
        _remove(retired)
    finally:
        os.close(lock)
    importlib.invalidate_caches()


def _stage_python_package(work: Path, package: str, staged: Path) -> None:
    import compileall

    generated = work / "rosidl_generator_py" / package
    shutil.copytree(generated, staged, ignore=shutil.ignore_patterns("*.c"))
    (staged / "__init__.py").touch()
    compileall.compile_dir(staged, quiet=1)  # As pip does, since not every process may cache this.
    shutil.copy(work / library_name(package), staged)
    for generator in GENERATORS:
        (staged / library_alias(package, generator)).symlink_to(library_name(package))


def _install_share(built: Path, package: str, share: Path) -> None:
    _remove(share / package)
    shutil.copytree(built, share / package)
    files = sorted(path.relative_to(built) for path in built.glob("*/*") if path.suffix != ".json")
    for resource, content in (("packages", ""), ("rosidl_interfaces", "\n".join(map(str, files)))):
        index = share / "ament_index" / "resource_index" / resource
        index.mkdir(parents=True, exist_ok=True)
        (index / package).write_text(content)


def _remove(directory: Path) -> None:
    if directory.exists():
        shutil.rmtree(directory)
