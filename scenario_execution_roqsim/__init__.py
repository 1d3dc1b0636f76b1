"""roqsim for scenario-execution: the adapter, `import osc.roqsim`, and campaigns."""

from scenario_execution_roqsim.runner_version import require_runner

require_runner()


def osc_library() -> tuple[str, str]:
    """The package and the file under its lib_osc/ that `import osc.roqsim` reads."""
    return __name__, "roqsim.osc"
