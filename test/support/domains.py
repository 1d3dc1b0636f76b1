"""DDS domains that no other test on this machine is using."""

import fcntl
import itertools
import os
import tempfile
from pathlib import Path

# In turn, so that what a killed node leaves behind has time to expire.
_turns = itertools.count(os.getpid())


def claim():
    """A domain, and the file that holds it until closed. Campaigns take the same locks."""
    while True:
        domain = 10 + next(_turns) % 80
        lock = Path(tempfile.gettempdir(), f"roqsim-domain-{domain}.lock").open("a")  # noqa: SIM115
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
        else:
            return domain, lock
