"""What cannot be scheduled is named, and a run always ends and cleans up."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from pytest import approx

from roqsim.recording import open_recording

from support import stack

pytestmark = pytest.mark.ros

NODE = """
import ctypes, os, subprocess, sys, threading, time
import rclpy
from std_msgs.msg import String
from std_srvs.srv import Trigger
rclpy.init()
node = rclpy.create_node("node")
"""
IMPATIENT = "--stack-timeout", 1.5, "--seconds", 1.2


@pytest.fixture
def python(write):
    """The command for a script, which has a node unless `plain`."""

    def python(name, code, plain=False):
        lines = [line.removeprefix(" " * 8) for line in code.splitlines()]
        start = "import ctypes, signal, socket, threading, time\n" if plain else NODE
        return sys.executable, write(name, start + "\n".join(lines))

    return python


def test_a_crash_is_named_and_the_rest_runs_on(python, tmp_path):
    _, fragile = python("fragile.py", "time.sleep(2); ctypes.string_at(0)")
    command = python(
        "main.py",
        f"""
        subprocess.Popen([sys.executable, "{fragile}"])
        time.sleep(5)
        """,
    )
    outcome = stack.run(*command, flags=("--record", tmp_path / "run.npz"))
    assert re.fullmatch(
        r"  at 2 s, fragile.py \(pid \d+\) crashed with SIGSEGV\n", outcome.findings
    )
    assert (outcome.code, outcome.seconds) == (0, approx(5, abs=0.11))  # rclpy takes 0.1 s to end.
    with open_recording(tmp_path / "run.npz") as recording:
        assert "fragile.py" in recording.flaws[0]


def test_processes_may_start_and_end_midway(python):
    _, talker = python(
        "talker.py",
        """
        node.create_publisher(String, "words", 10).publish(String(data=sys.argv[1]))
        rclpy.shutdown()
        node.destroy_node()
        """,
    )
    command = python(
        "main.py",
        f"""
        node.create_subscription(String, "words", lambda m: print(m.data, time.monotonic()), 10)
        for word in ("one", "two"):
            time.sleep(1)
            subprocess.Popen([sys.executable, "{talker}", word])
            rclpy.spin_once(node)
        time.sleep(1)
        print("publishers", node.count_publishers("words"))
        sys.exit(3)
        """,
    )
    outcome = stack.run(*command)
    assert {"one 1001.0", "two 1002.0", "publishers 0"} <= set(outcome.output.splitlines())
    assert (outcome.code, outcome.findings) == (3, ""), outcome.output


def test_two_threads_that_hold_each_others_lock_end_the_run(python):
    command = python(
        "locks.py",
        """
        a, b = threading.Lock(), threading.Lock()
        def take(first, second):
            with first:
                time.sleep(1)
                with second:
                    pass
        for order in ((a, b), (b, a)):
            threading.Thread(target=take, args=order, daemon=True).start()
        while True:
            time.sleep(1)
        """,
        plain=True,
    )
    outcome = stack.run(*command)
    thread = r"\(tid \d+\) of locks.py \(pid \d+\)"
    cycle = f"thread 2 {thread} waits for thread 3 {thread}, which waits for the first"
    assert re.search(f"at 1 s, there is a deadlock: {cycle}", outcome.findings), outcome.output
    assert outcome.code == 1


def test_a_callback_that_waits_for_a_service_is_a_deadlock(python):
    command = python(
        "impatient.py",
        """
        client = node.create_client(Trigger, "roqsim/endpoints")
        client.wait_for_service()
        node.create_timer(1, lambda: client.call(Trigger.Request()))
        rclpy.spin(node)
        """,
    )
    outcome = stack.run(*command)
    assert "the main thread of impatient.py" in outcome.findings, outcome.output
    assert "the response of /roqsim/endpoints needs this thread" in outcome.findings
    assert outcome.code == 1


def test_a_thread_that_has_its_answer_and_then_waits_is_no_deadlock(python):
    command = python(
        "patient.py",
        """
        from rclpy.executors import SingleThreadedExecutor
        def call(node):
            client = node.create_client(Trigger, "roqsim/endpoints")
            client.wait_for_service()
            answer = client.call_async(Trigger.Request())
            rclpy.spin_until_future_complete(node, answer, SingleThreadedExecutor())
        call(node)
        done = threading.Event()
        other = rclpy.create_node("other")
        threading.Thread(target=lambda: (call(other), time.sleep(70), done.set())).start()
        done.wait()
        """,
    )
    outcome = stack.run(*command)
    assert (outcome.code, outcome.findings) == (0, ""), outcome.output


def test_a_spinning_thread_is_named_and_the_run_goes_on(python):
    command = python(
        "spinner.py",
        """
        def spin():
            ctypes.CDLL(None).prctl(15, b"busy-worker")
            time.sleep(1)
            while True:
                pass
        threading.Thread(target=spin, daemon=True).start()
        time.sleep(100)
        """,
        plain=True,
    )
    outcome = stack.run(*command, flags=IMPATIENT)
    named = (
        r'at 1 s, thread 2 \("busy-worker", tid \d+\) of spinner.py \(pid \d+\) is in a busy loop'
    )
    assert re.search(named, outcome.findings), outcome.output
    assert (outcome.code, outcome.seconds) == (0, 1.2)


def test_an_unknown_kind_of_wait_is_named(python):
    code = """
        barrier = ctypes.create_string_buffer(64)
        ctypes.CDLL(None).pthread_barrier_init(barrier, None, 2)
        ctypes.CDLL(None).pthread_barrier_wait(barrier)
    """
    outcome = stack.run(*python("barrier.py", code, plain=True), flags=IMPATIENT)
    assert re.search(
        r"main thread of barrier.py .* a wait that cannot be scheduled", outcome.findings
    )
    assert outcome.seconds == 1.2


def test_a_program_that_drops_the_library_is_named():
    outcome = stack.run("env", "-u", "LD_PRELOAD", "sleep", "100", flags=IMPATIENT)
    assert re.search(r"sleep \(pid \d+\) is not on virtual time", outcome.findings), outcome.output


def test_what_runs_on_real_time_is_named(python):
    command = python(
        "real.py",
        """
        import signal, socket
        from rclpy.duration import Duration
        from rclpy.qos import QoSProfile
        signal.alarm(1000)
        server = socket.create_server(("127.0.0.1", 0))
        socket.create_connection(server.getsockname())
        node.create_publisher(String, "timely", QoSProfile(depth=1, lifespan=Duration(seconds=1)))
        """,
    )
    findings = stack.run(*command).findings
    for text in ("timer with alarm", "used a network socket", "lifespan or lease on /timely"):
        assert re.search(rf"real.py \(pid \d+\).*{text}", findings), findings


def test_a_stack_that_polls_or_pauses_the_simulation_still_repeats(python):
    command = python(
        "stepper.py",
        """
        from simulation_interfaces.srv import GetEntityState, StepSimulation
        def call(kind, name, **fields):
            client = node.create_client(kind, name)
            client.wait_for_service()
            future = client.call_async(kind.Request(**fields))
            while not future.done():
                rclpy.spin_once(node, timeout_sec=0)
            return future.result()
        def show():
            stamp = call(GetEntityState, "get_entity_state", entity="robot").state.header.stamp
            print(f"clocks {time.monotonic() - 1000:.1f} {stamp.sec + stamp.nanosec / 1e9:.1f}")
        time.sleep(1)
        call(Trigger, "pause")
        time.sleep(2)
        show()
        call(StepSimulation, "step_simulation", steps=100)
        show()
        call(Trigger, "resume")
        time.sleep(1)
        show()
        """,
    )
    first, second = stack.run(*command), stack.run(*command)
    assert re.findall("clocks (.*)", first.output) == ["3.0 1.0", "3.2 1.2", "4.2 2.2"]
    assert first.digest
    assert first.digest == second.digest


def shared_memory_of(processes):
    maps = "".join(Path(f"/proc/{process.pid}/maps").read_text() for process in processes)
    return set(map(Path, re.findall(r"/dev/shm/fast[a-z]+_[0-9a-f]{16}$", maps, re.MULTILINE)))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl+C", "killed"])
def test_the_end_of_the_simulator_leaves_no_process_and_no_shared_memory(remote, python, number):
    _, stubborn = python(
        "stubborn.py",
        """
        import signal
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        print("stubborn is up", flush=True)
        while True:
            time.sleep(1)
        """,
    )
    command = python(
        "main.py",
        f"""
        subprocess.Popen([sys.executable, "{stubborn}"], start_new_session=True)
        try:
            rclpy.spin(node)
        except KeyboardInterrupt:
            print("interrupted", flush=True)
        """,
    )
    sim = remote(*stack.RUN, stack.WORLD, "--", *command)
    sim.logs("stubborn is up")
    simulator = psutil.Process(sim.process.pid)
    processes = [simulator, *simulator.children(recursive=True)]
    segments = {path for path in shared_memory_of(processes) if held_by(path, processes)}
    assert (len(processes), len(segments) >= 3) == (4, True)
    os.killpg(simulator.pid, number)
    sim.process.wait(30)
    sim.until(lambda: not any(p.is_running() and p.status() != "zombie" for p in processes))
    assert [path for path in segments if path.exists()] == []
    if number == signal.SIGINT:
        sim.logs("interrupted")
        assert sim.process.returncode == 0


def held_by(segment, processes):
    """The owner of a segment keeps its lock file open."""
    return any(f"{segment}_el" == file.path for p in processes for file in p.open_files())


def test_the_summary_gives_the_cpu_that_the_stack_would_need(python):
    code = """
        for _ in range(5):
            time.sleep(1)
            start = time.process_time()
            while time.process_time() < start + 0.2:
                pass
        time.sleep(1)
    """
    outcome = stack.run(*python("heavy.py", code, plain=True))
    cost = re.search(r"then (\d+) ms per simulated second", outcome.output)
    assert int(cost[1]) == approx(200, abs=30)
    assert outcome.seconds == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give the command to run after --"),
        (["--", "no-such-program"], "cannot run no-such-program"),
        (["--ros-args", "-p", "lockstep:=true", "--", "true"], "lock-step is for a controller on"),
    ],
)
def test_a_wrong_command_line_is_refused(arguments, message):
    done = subprocess.run([*stack.RUN, stack.WORLD, *arguments], capture_output=True, text=True)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
