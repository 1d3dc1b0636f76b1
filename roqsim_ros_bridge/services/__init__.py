"""The simulation_interfaces standard, served for anything that takes commands.

Both field layouts work: 1.x has flat `uri` and `resource_string` fields where 2.x has a Resource.
"""

from typing import Any

from simulation_interfaces.srv import GetSimulatorFeatures

from roqsim import __version__
from roqsim.core.commands import Commander
from roqsim.world.resources import MODEL_FORMATS
from roqsim_ros_bridge.host import Host
from roqsim_ros_bridge.services import control, entities, shortcuts, spawning, worlds
from roqsim_ros_bridge.services.server import Server
from roqsim_ros_bridge.services.simulate_steps import SimulateStepsAction


def serve(host: Host, node: Any, commander: Commander) -> None:
    server = Server(host, node, commander)
    for module in (control, entities, spawning, worlds):
        for service in module.SERVICES:
            server.offer(service)
    SimulateStepsAction(server)
    shortcuts.offer(server)

    def features(_: Any, response: Any) -> Any:
        response.features.features = sorted(server.features)
        response.features.spawn_formats = list(MODEL_FORMATS)
        response.features.custom_info = f"roqsim_ros_bridge {__version__}"
        return response

    server.create(GetSimulatorFeatures, "get_simulator_features", features)
