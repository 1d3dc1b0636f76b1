"""Programs to run on virtual time, and a way to run them with `roqsim run`."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from support import domains

HERE = Path(__file__).parent
RUN = [sys.executable, "-c", "import sys, roqsim.cli.main as m; sys.exit(m.main())", "run"]
WORLD = "roqsim_ros_bridge:turtlebot_ros2"


class Outcome:
    def __init__(self, code, output):
        self.code, self.output = code, output
        self.results = {}
        for line in output.splitlines():
            if line.startswith("{"):
                self.results |= json.loads(line)
        digest = re.search(r"^repeatable, with the digest (\w+)", output, re.MULTILINE)
        self.digest = digest and digest[1]
        self.findings = output.partition("\nnot repeatable:\n")[2]
        seconds = re.search(r"steps, (\S+) s simulated", output)
        self.seconds = seconds and float(seconds[1])


def run(*command, flags=(), world=WORLD, env=None):
    domain, claim = domains.claim()
    with claim:
        done = subprocess.run(
            [*RUN, world, *map(str, flags), "--", *map(str, command)],
            env=os.environ | {"ROS_DOMAIN_ID": str(domain)} | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=150,
        )
    return Outcome(done.returncode, done.stdout)


def compile_program(source, folder, *flags, optimised=False):
    """Build a C++ program. It may use rcl and geometry_msgs, from the wheels or from a sourced ROS."""
    prefixes = [sys.prefix, *filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(":"))]
    program = folder / Path(source).stem
    command = ["g++", "-std=c++17", "-pthread", HERE / source, "-o", program, *flags]
    command += ["-O2", "-D_FORTIFY_SOURCE=2"] * optimised  # As Ubuntu builds.
    for prefix in map(Path, prefixes):
        command += (f"-I{package}" for package in prefix.glob("include/*") if package.is_dir())
        command.append(f"-L{prefix}/lib")
    if flags:  # The wheels' libraries refer to Python's.
        python = sysconfig.get_config_vars("LIBDIR", "LDLIBRARY")
        command += "-Wl,--no-as-needed", Path(*python), f"-Wl,-rpath,{python[0]}"
    subprocess.run([*command, "-Wl,--allow-shlib-undefined"], check=True)
    return program
