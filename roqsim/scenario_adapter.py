"""`scenario_execution --simulation roqsim.scenario_adapter:MujocoSim`"""

from scenario_execution_roqsim.adapter import MujocoSim

__all__ = ["MujocoSim"]
