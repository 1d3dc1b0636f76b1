"""Running a child process on interface packages that were generated into another prefix."""

import os
import sys
from pathlib import Path

from roqsim_ros_bridge.wheel_support.install import site_packages


def environment(prefix: Path) -> dict[str, str]:
    """This process's whole environment, changed so that a child prefers the packages in `prefix`.

    The child must run in this virtual environment, which supplies the rest of ROS.
    """
    prefix = prefix.absolute()
    variables = dict(os.environ)
    variables.setdefault("AMENT_PREFIX_PATH", sys.prefix)
    for name, first in (
        ("PYTHONPATH", site_packages(prefix)),
        ("LD_LIBRARY_PATH", prefix / "lib"),
        ("AMENT_PREFIX_PATH", prefix),
    ):
        variables[name] = os.pathsep.join(filter(None, (str(first), variables.get(name))))
    return variables
