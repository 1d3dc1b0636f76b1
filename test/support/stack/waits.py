"""Waits in every way that Python has, and prints how long each took by the monotonic clock."""

import asyncio
import concurrent.futures
import json
import multiprocessing
import os
import queue
import select
import signal
import socket
import subprocess
import sys
import threading
import time


def later(work, *arguments):
    threading.Timer(60, work, arguments).start()


def event():
    later((happened := threading.Event()).set)
    happened.wait()


def queue_get():
    later((waiting := queue.Queue()).put, 1)
    waiting.get(timeout=100)


def pipe():
    reading, writing = os.pipe()
    later(os.write, writing, b"x")
    os.read(reading, 1)


def full_pipe():
    reading, writing = os.pipe()
    later(open(reading, "rb").read, 10**6)  # noqa: SIM115
    assert os.write(writing, bytes(10**6)) == 10**6


def socket_pair():
    near, far = socket.socketpair()
    later(far.send, b"x")
    near.recv(1)


def thread_pool():
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(time.sleep, [30] * 6))


def forked_child():
    done = multiprocessing.Event()
    child = multiprocessing.Process(target=lambda: (time.sleep(60), done.set()))
    child.start()
    done.wait()
    child.join()


def spawned_child():
    os.waitpid(os.posix_spawnp("sleep", ["sleep", "60"], os.environ), 0)


def terminated_child():
    child = subprocess.Popen(["sleep", "1000"])
    later(child.terminate)
    assert child.wait() == -signal.SIGTERM


def interrupted_child():
    code = "import time\ntry: time.sleep(1000)\nexcept KeyboardInterrupt: exit(7)"
    child = subprocess.Popen([sys.executable, "-c", code])
    later(child.send_signal, signal.SIGINT)
    assert child.wait() == 7


def polling():
    end = time.monotonic() + 0.06
    while time.monotonic() < end:
        pass
    time.sleep(59.94)


WAITS = {
    "sleep": lambda: time.sleep(60),
    "timeout of an event": lambda: threading.Event().wait(60),
    "select": lambda: select.select([], [], [], 60),
    "poll": lambda: select.poll().poll(60_000),
    "asyncio": lambda: asyncio.run(asyncio.sleep(60)),
    "shell": lambda: subprocess.run("sleep 20 & sleep 30; wait; sleep 30 | cat", shell=True),
    "output": lambda: subprocess.check_output("sleep 60; echo done", shell=True),
    "bash": lambda: subprocess.run(["bash", "-c", "sleep 60 & wait $!"]),
}
for wait in (event, queue_get, pipe, full_pipe, socket_pair, thread_pool, polling):
    WAITS[wait.__name__] = wait
for wait in (forked_child, spawned_child, terminated_child, interrupted_child):
    WAITS[wait.__name__] = wait

for name, wait in WAITS.items():
    start = time.monotonic()
    wait()
    print(json.dumps({name: time.monotonic() - start}), flush=True)
