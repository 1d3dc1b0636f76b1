"""The yardstick, and how figures are taken and shown."""

import contextlib
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import mujoco

from roqsim.physics import timers

ROUNDS = 7


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool:
        too_high = self.at_most is not None and self.value > self.at_most
        return not too_high and not (self.at_least is not None and self.value < self.at_least)

    def __str__(self) -> str:
        bounds = (("at most", self.at_most), ("at least", self.at_least))
        target = "".join(f"{words} {bound:g}" for words, bound in bounds if bound is not None)
        verdict = "" if self.met else "  MISSED"
        return f"{self.what:<66}{self.value:>9.3g} {self.unit:<8}{target}{verdict}".rstrip()


def cpu(work: Callable[[], object]) -> float:
    """The CPU seconds that the whole process spends on `work`."""
    start = time.process_time()
    work()
    return time.process_time() - start


def child_cpu(*command: str) -> float:
    """The CPU seconds of a command, with the processes that it waits for."""
    before = sum(os.times()[2:4])
    subprocess.run(command, check=True, capture_output=True)
    return sum(os.times()[2:4]) - before


def bare(
    model: mujoco.MjModel, data: mujoco.MjData, seconds: float, *, timed: bool = True
) -> Callable[[], float]:
    """Measures the CPU seconds of one simulated second of plain mj_step, in a single call.

    That is MuJoCo as it comes, with the internal timers that a simulation switches off.
    """
    steps = round(seconds / model.opt.timestep)

    def measure() -> float:
        with timers.running() if timed else contextlib.nullcontext():
            return cpu(lambda: mujoco.mj_step(model, data, steps)) / seconds

    return measure


def reference(*, timed: bool = True) -> Callable[[], float]:
    model = mujoco.MjModel.from_xml_path(str(Path(__file__).with_name("diff_drive.xml")))
    data = mujoco.MjData(model)
    data.ctrl[:] = 2, 5
    return bare(model, data, 100, timed=timed)


def ratio(subject: Callable[[], float], yardstick: Callable[[], float]) -> float:
    """The median over alternating rounds, which cancels drift in the machine's speed."""
    return statistics.median(subject() / yardstick() for _ in range(ROUNDS))


def memory(pid: int | str = "self", field: str = "VmHWM") -> float:
    """MiB: the peak resident size, or with VmRSS the present one."""
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found.group(1)) / 1024 if found else 0.0
