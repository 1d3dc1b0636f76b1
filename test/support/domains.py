"""DDS domains that no other test or campaign on this machine is using."""

import itertools
import os

from scenario_execution_roqsim.campaign import domains

# In turn, so that what a killed node leaves behind has time to expire.
_turns = itertools.count(os.getpid())


def claim():
    """A domain, and the file that holds it until closed."""
    return domains.claim(10 + next(_turns) % 80 for _ in range(80))
