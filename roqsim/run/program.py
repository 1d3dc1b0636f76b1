"""What every program does around its work: logging, error messages and exit codes."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from traceback import walk_tb

from roqsim.errors import InputError, RoqsimError
from roqsim.inputs import reads
from roqsim.render import gl

_INTERRUPTED = 130


class NoRosError(InputError):
    """ROS, or a ROS package that the node needs, is not installed."""


def run_program(main: Callable[[Sequence[str]], int], argv: Sequence[str] | None = None) -> int:
    """Call `main` with `argv`, or else with the process's arguments, and return the exit code.

    A user's mistake becomes a message and an exit code, never a traceback.
    """
    # Our matrices are tiny, and BLAS would start a spinning thread for every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    reads.forget()
    atexit.register(gc.freeze)  # The last garbage collection takes as long as loading a world.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # The locale may lack a name's characters.
            stream.reconfigure(errors="backslashreplace")
    log = logging.getLogger("roqsim")
    if not log.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("roqsim: %(message)s"))
        log.addHandler(handler)
        log.setLevel(logging.INFO)
    try:
        with _explaining_gl():
            code = main(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
        return code
    except RoqsimError as error:
        for line in str(error).splitlines():
            print(f"error: {line}", file=sys.stderr)
        return error.exit_code
    except MemoryError:
        print("error: there is not enough memory", file=sys.stderr)
        return RoqsimError.exit_code
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # As in `roqsim list | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


@contextmanager
def _explaining_gl() -> Iterator[None]:
    """Importing MuJoCo fails, in one of many ways, if the back end in MUJOCO_GL does not load."""
    try:
        yield
    except Exception as error:
        modules = [frame.f_globals.get("__name__") for frame, _ in walk_tb(error.__traceback__)]
        if os.environ.get("MUJOCO_GL") and "mujoco" in modules and "mujoco" not in sys.modules:
            raise gl.refusal(error) from None
        raise
