"""Everything at once, at random. `make soak` runs it for a simulated day."""

import contextlib
import os
import random
import re
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from sensor_msgs.msg import LaserScan
from simulation_interfaces.msg import Result, SimulationState

from roqsim.recording import open_recording
from roqsim.stream import Client, RefusedError, requests

from support.standard import move_request, spawn_request

SECONDS = float(os.environ.get("ROQSIM_SOAK_SECONDS", 120))
SEED = int(os.environ.get("ROQSIM_SOAK_SEED", 1))
PLAYING, PAUSED = SimulationState.STATE_PLAYING, SimulationState.STATE_PAUSED
CLIENTS = 3
LONG = SECONDS > 3600
# Mean wall seconds for which a client idles. A long run has to leave time for stepping.
IDLE = 0.5 if LONG else 0.02


def meddle(sim, number, done):
    """A ROS client with one entity of its own. A call with no reply fails in `sim`."""
    dice, name, calls = random.Random(SEED * 100 + number), f"guest{number}", Counter()
    place = (-3.0, 2.0 * number - 2, 0.0)

    def spawn():
        model = dice.choice(["box", "ball", "turtlebot4", "turtlebot3_waffle"])
        request = spawn_request(model, at=place, name=name, entity_namespace=name)
        assert sim.code("SpawnEntity", request) in (Result.RESULT_OK, 101)  # Or it is there.

    def pause_and_step():
        sim.set_state(PAUSED)
        sim.code("StepSimulation", steps=dice.randrange(200))
        sim.set_state(PLAYING)

    deeds = {
        spawn: 2,
        pause_and_step: 2,
        lambda: sim.code("DeleteEntity", entity=name): 2,
        lambda: sim.code("SetEntityState", move_request(name, place)): 3,
        lambda: sim.ok("ResetSimulation", scope=dice.randrange(8)): 1,
        lambda: sim.ok("GetEntitiesStates"): 10,
        lambda: sim.ok("GetEntityBounds", entity="robot"): 5,
    }
    while not done.wait(dice.expovariate(1 / IDLE)):
        (deed,) = dice.choices(list(deeds), list(deeds.values()))
        deed()
        calls["service calls"] += 1
        if dice.random() < 0.2:
            scans = []
            subscription = sim.node.create_subscription(LaserScan, "/scan", scans.append, 1)
            sim.until(lambda scans=scans: scans or done.is_set())
            sim.node.destroy_subscription(subscription)
    return calls


def watch(address, done):
    """TCP clients, one after the other."""
    dice, calls = random.Random(SEED), Counter()
    while not done.wait(dice.expovariate(1 / IDLE)):
        with Client(address, timeout=30) as client:
            frame = client.connect(wait=30)
            calls["TCP clients"] += 1
            for _ in range(dice.randrange(20)):
                tag = dice.choice(frame.objects).tag
                push = [requests.Force(tag, 0, (0, 0, 0.1), (0.5, 0, 0))] * (dice.random() < 0.1)
                with contextlib.suppress(RefusedError):  # It may be static, or gone.
                    frame = client.update(*push)
                if not client.connected:
                    break
    return calls


@pytest.mark.timeout(180 + SECONDS / 5)
def test_a_long_busy_run_answers_everyone_and_stays_the_same_size(bridge, tmp_path):
    sim = bridge(
        "roqsim_ros_bridge:turtlebot_ros2",
        *("--pacing", "asap", "--serve", "--record", tmp_path / "run.npz"),
        *("--set", "components.robot.diff_drive.test_cmd=[0.2, 0.4]"),
    )
    address = re.search(r"127\.0\.0\.1:\d+", sim.logs("127.0.0.1:")).group()
    node, done = psutil.Process(sim.process.pid), threading.Event()
    simulated, last, sizes = 0.0, sim.now(), []
    with ThreadPoolExecutor(CLIENTS + 1) as pool:
        jobs = [pool.submit(meddle, sim, number, done) for number in range(CLIENTS)]
        jobs.append(pool.submit(watch, address, done))
        try:
            while simulated < SECONDS and not any(job.done() for job in jobs):
                done.wait(IDLE / 2)
                now = sim.now()
                simulated, last = simulated + max(now - last, 0), now
                sizes.append((node.memory_info().rss / 2**20, node.num_fds(), node.num_threads()))
        finally:
            done.set()
            print(*sim.log[-5:])
        calls = sum((job.result() for job in jobs), Counter())
    sim.process.send_signal(signal.SIGINT)
    assert sim.process.wait(30 + SECONDS / 100) == 0

    quarters = [np.median(part, axis=0) for part in np.array_split(np.array(sizes), 4)]
    print(dict(calls), "MiB, files and threads by quarter:", *quarters)
    # The heap settles after some hundred spawns, which a short run does not reach.
    assert (quarters[3] - quarters[1] <= (25 if LONG else 100, 10, 4)).all()
    steps = int(re.search(r"(\d+) steps", sim.logs(" steps, ")).group(1))
    with open_recording(tmp_path / "run.npz") as recording:
        assert not recording.partial
        assert len(recording.store.samples) >= steps * 0.002 * recording.fps
        episodes = recording.episodes
    for episode in {episodes * part // 10 for part in range(10)}:
        with open_recording(tmp_path / "run.npz", episode) as recording:
            assert np.isfinite(
                recording[len(recording) - 1].data.body("robot/base_link").xpos
            ).all()
