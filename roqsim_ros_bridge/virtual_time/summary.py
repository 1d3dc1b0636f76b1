"""What a run on virtual time reports at its end."""

import time
from collections.abc import Callable
from typing import NamedTuple

from roqsim_ros_bridge.virtual_time.library import SECOND

# The stack loads and connects in this first part of its time, which is reported by itself.
_START = SECOND


class Cpu(NamedTuple):
    """`stack` and `simulator` are CPU seconds after the start, in `seconds` of virtual time.

    `wall` is the real time that those took.
    """

    start: float
    seconds: float
    stack: float
    simulator: float
    wall: float


class CpuMeter:
    def __init__(self, stack_cpu: Callable[[], float]) -> None:
        self._stack_cpu = stack_cpu
        self._started: tuple[int, float, float, float] | None = None

    def update(self, now: int) -> None:
        if self._started is None and now >= _START:
            self._started = now, self._stack_cpu(), time.process_time(), time.monotonic()

    def finish(self, now: int) -> Cpu:
        stack, own, wall = self._stack_cpu(), time.process_time(), time.monotonic()
        then, stack_then, own_then, wall_then = self._started or (now, stack, own, wall)
        seconds = (now - then) / SECOND
        return Cpu(stack_then, seconds, stack - stack_then, own - own_then, wall - wall_then)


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
            used += f", and then {stack:.0f} ms per simulated second"
            used += (
                f" (the simulator: {simulator:.0f} ms), at {cpu.seconds / cpu.wall:.3g}x real time"
            )
        if not self.findings:
            return f"{used}\nrepeatable, with the digest {self.digest}"
        return "\n".join([used, "not repeatable:", *(f"  {text}" for text in self.findings)])
