"""What it costs to record a run, and to ask about one."""

import functools
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import roqsim
from benchmarks.core import CIRCLING
from benchmarks.measure import ROUNDS, Figure, cpu, ratio
from roqsim.export import series
from roqsim.recording import open_recording
from roqsim.recording.analysis.query import Query, Selection
from roqsim.render.job import RenderJob, Request

_WAREHOUSE = "roqsim_ros_bridge:warehouse"
# A child's own peak: its rusage would include this process's.
_MEASURED = """
import sys
from roqsim.cli.main import main
code = main(sys.argv[1:])
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
sys.exit(code)
"""


def overhead() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        paths = (Path(folder, f"{number}.npz") for number in itertools.count())
        for name, world in (("empty room", "turtlebot4"), ("warehouse", _WAREHOUSE)):
            yield _overhead(f"Recording at 25 fps adds, with packing, {name}", world, paths)


def _overhead(what: str, world: str, paths: Iterator[Path]) -> Figure:
    """A TurtleBot drives for five minutes with its lidar read. The two runs take turns by the second."""
    added = []
    for _ in range(ROUNDS):
        runs = [roqsim.load(world, overrides=CIRCLING, record=p) for p in (None, next(paths))]
        spent = [0.0, 0.0]
        for sim in runs:
            sim.subscribe("scan", lambda _: None)
        for _, (which, sim) in itertools.product(range(300), enumerate(runs)):
            spent[which] += cpu(lambda: sim.run(1))  # noqa: B023
        plain, recorded = (total + cpu(sim.close) for total, sim in zip(spent, runs, strict=True))
        added.append(100 * (recorded / plain - 1))
    return Figure(what, statistics.median(added), "% CPU", 10)


def spawns() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        paths = {count: Path(folder, f"{count}.npz") for count in (20, 200)}

        def write(count: int) -> None:
            paths[count].unlink(missing_ok=True)
            paths[count].with_suffix(".clock_map.csv").unlink(missing_ok=True)
            with roqsim.load("turtlebot4", record=paths[count]) as sim:
                for number in range(count):
                    sim.spawn("box", pose=roqsim.Pose.at(10 + number % 20, number // 20))
                    sim.run(0.04)

        def read(count: int) -> None:
            with open_recording(paths[count]) as recording:
                query = Query(recording, Selection(body=["robot"]), recording.indices())
                series.collect(query, recording.range())

        for what, work in (("Recording", write), ("Reading one body out of", read)):
            many, few = (functools.partial(cpu, functools.partial(work, n)) for n in (200, 20))
            yield Figure(f"{what} 200 spawns, over 20", ratio(many, few), "x CPU", 25)


def _command(folder: Path, *words: str) -> tuple[float, float]:
    """The CPU seconds and peak MiB of `roqsim WORDS`."""
    environment = os.environ | {"RUN_OUTPUT_DIR": str(folder), "ROQSIM_SIM_POSES": "1"}
    command = [sys.executable, "-c", _MEASURED, *words]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), words)
    return usage.ru_utime + usage.ru_stime, int(output.split()[-1]) / 1024


def hour() -> Iterator[Figure]:
    run = "sim", "turtlebot4", "--headless", "--pacing", "asap", "--record"
    circling = [f"--set={key}={value}" for key, value in CIRCLING.items()]
    with tempfile.TemporaryDirectory() as folder:
        short, long = (Path(folder, seconds) for seconds in ("60", "3600"))
        peaks = [_command(f, *run, *circling, "--seconds", f.name)[1] for f in (short, long)]
        yield Figure("Writer's peak memory, an hour over a minute", peaks[1] - peaks[0], "MiB", 10)
        yield Figure("  the hour's archive", (long / "run.npz").stat().st_size / 2**20, "MiB")
        asked = [_command(f, "state", f"--state={f}/run.npz", "--at=30") for f in (short, long)]
        gained = asked[1][1] - asked[0][1]
        yield Figure("`state --at` peak memory, an hour over a minute", gained, "MiB", 10)
        yield Figure("  CPU on the hour", asked[1][0], "s")
        cost = ratio(lambda: _command(long, "health")[0], lambda: _command(short, "health")[0])
        yield Figure("`health` CPU, an hour over a minute", cost, "x", 1.2)
        yield Figure("  CPU on the hour", _command(long, "health")[0], "s")


def frames() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        with roqsim.load(_WAREHOUSE, overrides=CIRCLING, record=f"{folder}/run.npz") as sim:
            sim.run(1)
        with open_recording(f"{folder}/run.npz") as recording:
            job = RenderJob(Request(video=True), [recording[0]], {})
            drawn = [time.perf_counter() for _ in job.frames(recording.range())]
    each = statistics.median(after - before for before, after in itertools.pairwise(drawn))
    yield Figure("Drawing a 960x540 video frame of the whole warehouse", each * 1e3, "ms")
