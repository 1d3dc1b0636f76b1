"""Starting the user's command on virtual time, and making sure that it ends."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Self

from roqsim.errors import InputError, RoqsimError
from roqsim_ros_bridge.virtual_time.library import SECOND, Scheduler

DEFAULT_TIMEOUT = 10.0

# The stack's date is this many seconds after 1970, plus the seed, since some programs (such as
# Jazzy's AMCL) take their own seed from the date. It stays below 2038, where ROS's stamps overflow.
_EPOCH = 1_700_000_000
_DATES = 300_000_000

_DEFAULTS = {
    # One thread runs at a time anyway, and these libraries wait for their workers by spinning.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # The tracer that ROS links would wait for its daemon as each process starts.
    "LTTNG_UST_REGISTER_TIMEOUT": "0",
}


class Stack:
    """Make it before the ROS node, so that the node's shared memory is cleaned up too."""

    def __init__(
        self, command: Sequence[str], timeout: float, *, ends_in_order: bool = True
    ) -> None:
        """`timeout` is the seconds for which one thread may keep its turn.

        Unless the stack `ends_in_order`, it is killed at the end without time to shut down.
        """
        self.ends_in_order = ends_in_order
        self.command = list(command)
        self.timeout = timeout
        self.scheduler = Scheduler()
        requests, to_supervisor = os.pipe()
        from_supervisor, replies = os.pipe()
        module = f"{__package__}.supervisor"
        self._supervisor = subprocess.Popen(
            [sys.executable, "-m", module, str(requests), str(replies)],
            pass_fds=(requests, replies),
            start_new_session=True,  # Ctrl+C is for the simulator, which ends the stack in order.
        )
        os.close(requests)
        os.close(replies)
        self._requests = os.fdopen(to_supervisor, "wb", buffering=0)
        self._replies = os.fdopen(from_supervisor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def await_supervisor(self) -> None:
        if not self._replies.readline():
            raise RoqsimError("the process that supervises the stack did not start")

    def start(self, seed: int, variables: Mapping[str, str]) -> None:
        """The command waits for its first turn before it does anything."""
        environment = _DEFAULTS | dict(os.environ) | self.scheduler.environment()
        environment |= {**variables, "ROQSIM_SEED": str(seed)}
        self.scheduler.reserve(self._supervisor.pid, (_EPOCH + seed % _DATES) * SECOND, seed)
        self._requests.write(json.dumps([self.command, environment]).encode() + b"\n")
        reply = self._replies.readline().strip()
        if not reply.isdigit():
            raise InputError(f"cannot run {self.command[0]}: {reply}")
        self.scheduler.record_start(int(reply))

    def kill(self) -> None:
        if not self._requests.closed:
            with contextlib.suppress(BrokenPipeError), self._requests, self._replies:
                self._requests.write(b"\n")
            self._supervisor.wait()
