"""The TCP stream, with the client in a process of its own."""

import json
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import timeit
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import roqsim
from benchmarks.core import CIRCLING
from benchmarks.measure import ROUNDS, Figure
from roqsim import Simulator
from roqsim.stream import Client, Mirror, Server, WireProfile

# Beyond what a client asks for, so that the figure is the stream's own limit.
_FLAT_OUT = 1000.0


def _serve(sim: Simulator, pacing: str) -> Server:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        profile = WireProfile(discovery_port=probe.getsockname()[1])
    return sim.serve(0, pacing=pacing, profile=profile)


def _boxes(folder: str) -> Simulator:
    """1,000 free boxes that tumble through empty space."""
    bodies = "".join(
        f'<body pos="{i % 10} {i // 10 % 10} {i // 100}"><freejoint/>'
        '<geom type="box" size="0.1 0.15 0.2" contype="0" conaffinity="0"/></body>'
        for i in range(1000)
    )
    path = Path(folder, "boxes.xml")
    path.write_text(f'<mujoco><option timestep="0.005"/><worldbody>{bodies}</worldbody></mujoco>')
    sim = roqsim.load(path)
    sim._simulation.state.data.qvel[:] = 1.0
    return sim


@contextmanager
def _client(sim: Simulator, server: Server, rate_hz: float, job: str) -> Iterator[dict[str, float]]:
    """The dictionary gets the client's figures when the block ends."""
    figures: dict[str, float] = {}
    command = [sys.executable, "-m", "benchmarks.stream", server.address, str(rate_hz), job]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        while not server.connected and process.poll() is None:
            sim.step()
        _run_for(sim, 1.5)
        yield figures
        assert process.stdin
        process.stdin.close()
        while process.poll() is None:
            sim.step()
        assert process.stdout
        figures.update(json.load(process.stdout))


def _run_for(sim: Simulator, seconds: float) -> tuple[float, float]:
    """Simulated seconds, and this thread's CPU seconds, each per wall second."""
    start, wall, cpu = sim.time, time.perf_counter(), time.thread_time()
    while (spent := time.perf_counter() - wall) < seconds:
        sim.step(50)
    return (sim.time - start) / spent, (time.thread_time() - cpu) / spent


def boxes() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, _boxes(folder) as sim:
        cost = min(timeit.repeat(sim._simulation.snapshot, number=200, repeat=ROUNDS)) / 200
        yield Figure("A snapshot of 1,000 boxes", cost * 1e6, "µs", 100)
        server = _serve(sim, "realtime")
        for job, target in (("decoded", 120), ("mirrored", None)):
            with _client(sim, server, _FLAT_OUT, job) as client:
                pace, _ = _run_for(sim, 4)
            yield Figure(
                f"1,000 moving boxes streamed and {job}", client["rate"], "Hz", None, target
            )
            yield Figure("  the client's CPU for a frame", client["cpu"] * 1e3, "ms")
            yield Figure("  the simulation's pace meanwhile", pace, "x real")


def overhead() -> Iterator[Figure]:
    for pacing in ("realtime", "asap"):
        with roqsim.load("roqsim_ros_bridge:turtlebot_ros2", overrides=CIRCLING) as sim:
            sim.subscribe("scan", lambda _: None)
            server, losses, rates = _serve(sim, pacing), [], []
            for _ in range(3 if pacing == "realtime" else ROUNDS):
                pace, cpu = _run_for(sim, 1)
                with _client(sim, server, 60, "decoded") as client:
                    watched_pace, watched_cpu = _run_for(sim, 1)
                losses.append(
                    watched_cpu - cpu if pacing == "realtime" else 1 - watched_pace / pace
                )
                rates.append(client["rate"])
        what = "of the physics thread's time" if pacing == "realtime" else "of the top speed"
        yield Figure(
            f"A 60 Hz client on the TurtleBot world, {what}",
            100 * statistics.median(losses),
            "%",
            5,
        )
        yield Figure("  frames that it got", statistics.median(rates), "Hz")


def _follow(address: str, rate_hz: float, job: str) -> None:
    """Until the standard input closes. The first frames, which describe the scene, do not count."""
    waiter = threading.Thread(target=sys.stdin.read, daemon=True)
    waiter.start()
    with Client(address) as client, Mirror() as mirror:
        for count, frame in enumerate(client.frames(rate_hz), -3):
            if job == "mirrored":
                mirror.update(frame)
            if count <= 0:
                wall, cpu = time.perf_counter(), time.process_time()
            elif not waiter.is_alive():
                wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
                print(json.dumps({"rate": count / wall, "cpu": cpu / count}))
                return


if __name__ == "__main__":
    _follow(sys.argv[1], float(sys.argv[2]), sys.argv[3])
