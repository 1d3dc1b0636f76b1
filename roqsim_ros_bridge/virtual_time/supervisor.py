"""The parent of the stack: a small process that outlives the simulator, to clean up after it.

It reads one line of JSON, starts that command and replies with its pid. At an empty line or the end
of its input, it kills whatever is left of the stack. It never reaps before that, so the simulator
can read how each process ended.
"""

import json
import os
import select
import signal
import sys

from roqsim.outputs import leftovers


def main(requests: int, replies: int) -> None:
    simulator = os.pidfd_open(os.getppid())
    segments = leftovers.shared_memory()
    leftovers.adopt_orphans()
    for descriptor in (requests, replies):
        os.set_inheritable(descriptor, False)
    for number in (
        signal.SIGTERM,
        signal.SIGHUP,
    ):  # As from `pkill`, which also ends the simulator.
        signal.signal(number, lambda *_: None)
    child = 0
    with open(requests, "rb") as incoming:
        try:
            os.write(replies, b"ready\n")
            if (line := incoming.readline()).strip():
                command, environment = json.loads(line)
                child = _start(command, environment, replies)
                line = incoming.readline()
            if not line:  # The simulator was killed, and leaves its own memory too.
                select.select([simulator], [], [], 5)
        finally:
            if child:
                leftovers.kill_run(child)
            leftovers.free_shared_memory(segments)


def _start(command: list[str], environment: dict[str, str], replies: int) -> int:
    restored = signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ
    try:
        child = os.posix_spawnp(command[0], command, environment, setsid=True, setsigdef=restored)
    except OSError as error:
        os.write(replies, f"{error.strerror}\n".encode())
        return 0
    os.write(replies, b"%d\n" % child)
    return child


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
