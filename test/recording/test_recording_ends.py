"""A recording ends at its run's last step, however the run ends."""

import contextlib
import json
import os
import pty
import random
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import roqsim
from roqsim import Pose
from roqsim.core import commands
from roqsim.recording import open_recording

from support.paths import TESTS
from support.recordings import ROOM, ROQSIM, positions
from support.worlds import prop, robot, world

CIRCLE = world(robot(diff_drive={"test_cmd": [0.3, 0.4]}, contact_monitor={}))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_collision_between_two_samples_is_recorded(load):
    rammer = robot(diff_drive={"test_cmd": [0.3, 0]}, contact_monitor={})
    with load(world(rammer, prop("box", "box", (0.5, 0))), record="run.npz", capture_fps=1) as sim:
        while not sim.read("collision"):
            sim.step()
        end = sim.time
    with open_recording("run.npz") as recorded:
        assert (recorded.times[-1], recorded[-1].read("collision_with")) == (end, "box")
        assert not recorded[-2].read("collision")


@pytest.mark.parametrize(
    "command",
    [
        commands.Reset(),
        commands.Reset(time=False),
        commands.SetRunState(commands.RunState.STOPPED),
        commands.LoadWorld("empty_room"),
        commands.UnloadWorld(),
    ],
    ids=repr,
)
def test_the_last_step_before_a_reset_is_recorded(load, command):
    with load(CIRCLE, record="run.npz") as sim:
        sim.run(0.51)
        last = sim.state("robot").pose.position
        sim._session.execute(command)
    with open_recording("run.npz", 0) as recorded:
        assert (recorded[13].sim_time, tuple(recorded[13].data.qpos[:3])) == (0.51, last)


def test_any_number_of_resets_fit_into_one_step(load):
    with load(ROOM, record="run.npz") as sim:
        sim.run(0.1)
        for x in range(15):
            sim.set_state("robot", Pose.at(x / 10, -1))
            sim.reset(time=False)
    assert positions("run.npz")[-16:-1, 0] == approx(np.arange(15) / 10)


def test_a_scenario_that_ends_with_a_teleport_is_recorded_there(write, tmp_path):
    write("room.yaml", ROOM)
    write(
        "jump.osc",
        """
        import osc.helpers
        import osc.roqsim

        scenario jump:
            do serial:
                wait elapsed(0.51s)
                entity_teleport('robot', pose_3d(position: position_3d(x: 2m, y: 1m, z: 0.05m)))
        """,
    )
    runner = "from scenario_execution.scenario_execution_base import main; main()"
    flags = "--simulation", "roqsim.scenario_adapter:MujocoSim", "-o", tmp_path, "jump.osc"
    variables = os.environ | {"ROQSIM_WORLD": "room.yaml", "ROQSIM_RECORD": "1"}
    subprocess.run([sys.executable, "-c", runner, *flags], env=variables, check=True)
    assert positions("run.npz")[-1, :3] == approx([2, 1, 0.05], abs=0.001)


FORGETFUL = """
import multiprocessing, os, signal, roqsim

def work(name):
    roqsim.load("turtlebot4", record=name).run(0.51)

work("main.npz")
for name in ("worker.npz", "signalled.npz"):
    def job():
        work(name)
        if name == "signalled.npz":
            os.kill(os.getpid(), signal.SIGHUP)
    (worker := multiprocessing.get_context("fork").Process(target=job)).start()
    worker.join()
    print(worker.exitcode, os.path.exists("main.npz"))
raise ValueError("the script's own mistake")
"""


def test_a_script_that_forgets_to_close_has_its_recordings():
    ended = subprocess.run([sys.executable, "-c", FORGETFUL], capture_output=True, text=True)
    assert ended.stdout.splitlines() == ["0 False", f"-{signal.SIGHUP.value} False"]
    assert ended.stderr.splitlines()[-1] == "ValueError: the script's own mistake"
    for name in ("main.npz", "worker.npz", "signalled.npz"):
        with open_recording(name) as recorded:
            assert (recorded.path.name, recorded.partial, recorded.times[-1]) == (name, False, 0.51)


def test_a_programs_own_signal_handlers_are_left_alone(load):
    def handler(*_):
        pass

    before = signal.signal(signal.SIGTERM, handler)
    try:
        with load(ROOM, record="run.npz"):
            assert signal.getsignal(signal.SIGTERM) is handler
        assert signal.getsignal(signal.SIGTERM) is handler
    finally:
        signal.signal(signal.SIGTERM, before)


def test_a_closed_terminal_ends_the_run_on_purpose():
    terminal, line = pty.openpty()
    command = [*ROQSIM, "sim", "turtlebot4", "--headless", "--record", "--capture-fps=30"]
    with subprocess.Popen(command, stdout=line, stderr=line) as process:
        os.close(line)
        assert b"recording at" in os.read(terminal, 200)
        os.close(terminal)
        process.send_signal(signal.SIGHUP)
    with open_recording("run.npz") as recorded:
        assert (process.returncode, recorded.partial) == (0, False)


def test_flaws_are_kept_and_shown(load, run):
    flaws = ["contact memory ran out", "the controller went quiet"]

    def shown(name):
        findings = json.loads(run("health", name, "--json")[1])["findings"]
        with open_recording(name) as recorded:
            return [
                list(recorded.flaws),
                json.loads(run("state", "--state", name, "--check")[1])["flaws"],
                [finding["detail"] for finding in findings if finding["check"] == "run-flawed"],
            ]

    with load(ROOM, record="run.npz") as sim:
        sim._simulation.add_flaw(flaws[0])
        sim.run(0.1)
        while flaws[0].encode() not in Path("run.npz.part").read_bytes():
            sim.run(0.1)
        assert shown("run.npz.part") == [flaws[:1]] * 3
        sim._simulation.add_flaw(flaws[1])
    assert shown("run.npz") == [flaws] * 3


def story(sim):
    """Something of everything that the recorder has to follow."""
    sim.run(0.09)
    sim.spawn("ball", name="ball", pose=Pose.at(1, 1, 1))
    sim.run(0.09)
    sim.reset()
    sim.run(0.05)
    sim.delete("robot")
    sim.run(0.05)


def samples(path):
    """Each sample's entities and row, by its episode and its step."""
    found = []
    with open_recording(path) as last:
        for episode in range(last.episodes):
            with open_recording(path, episode) as recorded:
                for sample in recorded.range():
                    motion = (*sample.data.qpos, *sample.data.qvel)
                    found.append(
                        ((episode, sample.step, *sample.scene.entities), motion, sample.row)
                    )
    return found


@pytest.fixture
def confirm(load):
    """Holds what an interrupted `story` left against the whole run, at every step and at its rate."""
    for name, fps in (("steps.npz", 500), ("whole.npz", 25)):
        with load(CIRCLE, record=name, capture_fps=fps) as sim:
            story(sim)
    steps, whole = {key: motion for key, motion, _ in samples("steps.npz")}, samples("whole.npz")

    def confirm(path, reached):
        *before, (end, motion, _) = samples(path)
        for (key, _, row), (true_key, _, true_row) in zip(before, whole, strict=False):
            if key[:2] == end[:2]:  # The end is a change at the step of the sample before it.
                break
            assert (key, row.tolist()) == (true_key, true_row.tolist())
        if end in steps:
            assert motion == steps[end]
        else:  # It ends straight after the spawn or the delete.
            assert end[:2] in ((0, 45), (1, 25))
        assert end[:2] >= reached or reached[1] == 0

    return confirm


@contextlib.contextmanager
def interrupting(at, within):
    """Raise KeyboardInterrupt before that instruction of ours. Gives a list of those that ran."""
    count = []

    def trace(frame, event, _):
        if event == "call":
            frame.f_trace_opcodes = True
            return trace if within in frame.f_code.co_filename else None
        if event == "opcode":
            count.append(None)
            if len(count) == at:
                raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        yield count
    except KeyboardInterrupt:
        pass
    finally:
        sys.settrace(None)


@pytest.mark.parametrize("within", ["recording/recorder", "recording/", "core/s", "session"])
def test_ctrl_c_at_any_instruction_leaves_the_run_so_far(confirm, within):
    chance, total = random.Random(within), 0
    for number in range(int(os.environ.get("ROQSIM_INTERRUPTS", "15")) + 1):
        sim = roqsim.load("world.yaml", record=f"{number}.npz")
        simulation, recorders = sim._simulation, sim._session._attachments
        at = chance.randint(1, total) if total else 0
        with interrupting(at, f"/roqsim/{within}") as count, sim:
            story(sim)
        total = total or len(count)
        for recorder in recorders:  # As the end of the program would, if closing was interrupted.
            recorder.close()
        confirm(f"{number}.npz", (simulation.episode, simulation.state.step))


SIGNALLED = """
import os, random, signal, sys, time, roqsim
from recording.test_recording_ends import story

def timed(name, delay, number):
    sim = roqsim.load("world.yaml", record=name)
    signal.signal(signal.SIGALRM, lambda *_: os.kill(os.getpid(), number))
    signal.setitimer(signal.ITIMER_REAL, delay)
    start = time.perf_counter()
    with sim:
        story(sim)
    return time.perf_counter() - start

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
length, chance = min(timed(f"trial{n}.npz", 0, 0) for n in range(2)), random.Random(1)
for run in range(int(sys.argv[1])):
    number = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)[run % 3]
    delay = chance.uniform(1e-4, length)
    if not os.fork():
        timed(f"{run}.npz", delay, number)
        signal.pause() if signal.getitimer(signal.ITIMER_REAL)[0] else None
        sys.exit()
    os.wait()
"""


def test_a_signal_at_any_moment_leaves_the_run_so_far(confirm):
    count = int(os.environ.get("ROQSIM_INTERRUPTS", "15"))
    variables = os.environ | {"PYTHONPATH": str(TESTS)}
    subprocess.run([sys.executable, "-c", SIGNALLED, str(count)], env=variables, check=True)
    assert not list(Path().glob("*.part"))
    for number in range(count):
        confirm(f"{number}.npz", (0, 0))
