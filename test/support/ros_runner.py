"""`ros_runner.py SCENARIO OUT` drives the adapter as scenario_execution_ros does, which no wheel has.

It is a node before the world is built, hands the actions no simulation, and ticks them on other
threads than it steps on.
"""

import sys

import rclpy
from rclpy.executors import MultiThreadedExecutor
from scenario_execution.scenario_execution_base import ScenarioExecution

from roqsim.scenario_adapter import MujocoSim

rclpy.init(args=sys.argv)
node, executor, simulation = rclpy.create_node("runner"), MultiThreadedExecutor(), MujocoSim()
executor.add_node(node)
runner = ScenarioExecution(False, False, False, *sys.argv[1:3], register_signal=False)
assert runner.parse()
[(tree, _, _)] = runner.scenarios_list
simulation.setup(logger=runner.logger, output_dir=sys.argv[2])
simulation.reset()
runner.setup(tree, node=node)
node.create_timer(0.01, lambda: runner.shutdown_requested or runner.behaviour_tree.tick())
while not runner.shutdown_requested:
    simulation.step()
    executor.spin_once(0)
executor.shutdown()
simulation.shutdown()
sys.exit(not runner.process_results())
