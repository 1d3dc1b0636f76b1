"""The simulation_interfaces standard, served for anything that takes commands.

Both field layouts work: 1.x has flat `uri` and `resource_string` fields where 2.x has a Resource.
"""

from typing import Any, NamedTuple

from simulation_interfaces.srv import GetSimulatorFeatures

from roqsim.core.commands import Commander
from roqsim.inputs.suffixes import MODEL_FORMATS
from roqsim.version import __version__
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.services import control, entities, shortcuts, spawning, worlds
from roqsim_ros_bridge.services.server import Server
from roqsim_ros_bridge.services.simulate_steps import SimulateStepsAction
from roqsim_ros_bridge.topics.localization import STANDARD_FRAME


class Support(NamedTuple):
    """What a commander supports: the standard's features (None for all), and its model formats.

    `world_frame` is the TF frame of the commander's world.
    """

    features: tuple[str, ...] | None = None
    formats: tuple[str, ...] = MODEL_FORMATS
    world_frame: str = STANDARD_FRAME


_EVERYTHING = Support()


def serve(host: Host, node: Any, commander: Commander, support: Support = _EVERYTHING) -> None:
    """Every service is created, whatever the `support`. A commander refuses what it cannot do."""
    server = Server(host, node, commander, support.features, support.world_frame)
    for module in (control, entities, spawning, worlds):
        for service in module.SERVICES:
            server.offer(service)
    SimulateStepsAction(server)
    shortcuts.offer(server)

    def features(_: Any, response: Any) -> Any:
        response.features.features = sorted(server.features)
        response.features.spawn_formats = list(support.formats)
        response.features.custom_info = f"roqsim_ros_bridge {__version__}"
        return response

    server.create(GetSimulatorFeatures, "get_simulator_features", features)
