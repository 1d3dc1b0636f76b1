"""The check that the scenario-execution on Python's path is recent enough."""

import importlib.machinery
import importlib.util

from roqsim.errors import InputError

# Releases before 1.8 lack these modules.
_NEEDED = ("simulation", "clock_behaviors")


def require_runner() -> str:
    """Returns its folder. This checks its modules, since the metadata may belong to another copy."""
    package = importlib.util.find_spec("scenario_execution")
    if package is None:
        raise InputError("scenario-execution is not installed; run `pip install .` in the checkout")
    folder = next(iter(package.submodule_search_locations or ()), package.origin)
    if not all(importlib.machinery.PathFinder.find_spec(name, [str(folder)]) for name in _NEEDED):
        raise InputError(
            f"roqsim needs scenario-execution 1.8, and the one at {folder} is older; remove it, or "
            "take its folder off PYTHONPATH"
        )
    return str(folder)
