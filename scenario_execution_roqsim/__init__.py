"""roqsim for scenario-execution: the adapter, `import osc.roqsim`, and campaigns."""

from scenario_execution_roqsim.campaign.reading import RunResult, read_results
from scenario_execution_roqsim.runner_version import require_runner

__all__ = ["RunResult", "osc_library", "read_results"]

require_runner()


def osc_library() -> tuple[str, str]:
    """The package and the file under its lib_osc/ that `import osc.roqsim` reads."""
    return __name__, "roqsim.osc"
