"""What a run on virtual time reports at its end."""

import time
from collections.abc import Callable
from typing import NamedTuple

from roqsim_ros_bridge.virtual_time.library import SECOND

# The stack loads and connects in this first part of its time, which is reported by itself.
_START = SECOND


class Cpu(NamedTuple):
    """`stack` and `simulator` are CPU seconds after the start, in `seconds` of virtual time."""

    start: float
    seconds: float
    stack: float
    simulator: float


class CpuMeter:
    def __init__(self, stack_cpu: Callable[[], float]) -> None:
        self._stack_cpu = stack_cpu
        self._started: tuple[int, float, float] | None = None

    def update(self, now: int) -> None:
        if self._started is None and now >= _START:
            self._started = now, self._stack_cpu(), time.process_time()

    def finish(self, now: int) -> Cpu:
        stack, own = self._stack_cpu(), time.process_time()
        then, stack_then, own_then = self._started or (now, stack, own)
        return Cpu(stack_then, (now - then) / SECOND, stack - stack_then, own - own_then)


class Summary(NamedTuple):
    """`exit_code` is None if the simulation ended first, and negative for a signal."""

    cpu: Cpu
    findings: tuple[str, ...]
    digest: str
    exit_code: int | None
    deadlock: str | None

    def __str__(self) -> str:
        cpu = self.cpu
        used = f"the stack used {cpu.start:.3g} s of CPU in its first second"
        if cpu.seconds:
            stack, simulator = (1e3 * spent / cpu.seconds for spent in (cpu.stack, cpu.simulator))
            used += f", and then {stack:.0f} ms per simulated second (the simulator: {simulator:.0f} ms)"
        if not self.findings:
            return f"{used}\nrepeatable, with the digest {self.digest}"
        return "\n".join([used, "not repeatable:", *(f"  {text}" for text in self.findings)])
