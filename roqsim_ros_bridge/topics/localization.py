"""The true map and each robot's true pose in it, in place of a map server and AMCL."""

import array
import functools
import logging
from typing import Any

from nav_msgs.msg import OccupancyGrid

from roqsim.core.endpoints import Output, Port
from roqsim.core.scope import WORLD_FRAME
from roqsim.errors import InputError
from roqsim.geometry import Pose
from roqsim.messages import Odometry, Transform, Transforms
from roqsim.physics.state import State
from roqsim.session.session import Loaded
from roqsim.world.config.ros_settings import BridgeSettings
from roqsim_ros_bridge.topics import to_ros

# The standard's services call the world `world`, and Nav2 calls it `map`.
STANDARD_FRAME = "world"
WORLD_TO_MAP = Output(
    "world_to_map",
    Transforms,
    "tf_static",
    None,
    lambda state: Transforms(state.stamp, [Transform(STANDARD_FRAME, WORLD_FRAME, Pose())]),
)

_log = logging.getLogger("roqsim")


class Localization:
    """The ports that the settings add to one world's own. The map is made once, so what is spawned
    later is an obstacle that robots have to find."""

    def __init__(self, loaded: Loaded, settings: BridgeSettings) -> None:
        self._simulation = loaded.simulation
        self._settings = settings
        self._outputs = [WORLD_TO_MAP] if settings.publish_world_frame else []
        if settings.publish_map and (grid := _survey(loaded)):
            self._outputs.append(Output("map", OccupancyGrid, "map", None, lambda _: grid))
        self._port = functools.cache(_shared_port)
        self._corrections: dict[Port, Port] = {}

    def ports(self) -> list[Port]:
        """For the present scene. A port that stays is the same object."""
        scene = self._simulation.scene
        namespaces = sorted({"", *(port.namespace for port in scene.velocity_inputs())})
        ports = [self._port(output, name) for output in self._outputs for name in namespaces]
        if self._settings.publish_map_to_odom:
            self._corrections = {
                port: self._corrections.get(port) or self._correction_port(port)
                for port in scene.ports.values()
                if port.endpoint.name == "odom" and port.endpoint.kind is Odometry
            }
        return [*ports, *self._corrections.values()]

    def _correction_port(self, odom: Port) -> Port:
        source = odom.endpoint
        assert isinstance(source, Output)

        def read(state: State) -> Transforms:
            odometry: Odometry = source.read(state)
            link = self._simulation.scene.link(odom.entity or "", odometry.child_frame)
            correction = _level(state.pose(link)) @ Pose().relative_to(_level(odometry.pose))
            return Transforms(state.stamp, [Transform(WORLD_FRAME, odometry.frame, correction)])

        rate = self._settings.rates.get("tf", source.rate_hz)
        output = Output("map_to_odom", Transforms, "tf", rate, read)
        return Port(output, odom.component, odom.entity, odom.namespace, "tf")


def _shared_port(output: Output, namespace: str) -> Port:
    return Port(output, namespace or "world", None, namespace, output.topic)


def _level(pose: Pose) -> Pose:
    return Pose.at(*pose.position[:2], yaw=pose.yaw)


def _survey(loaded: Loaded) -> Any:
    from roqsim.export.occupancy import occupancy_grid

    try:
        grid = occupancy_grid(loaded.simulation, loaded.world.source_map)
    except InputError as error:
        _log.error("the map is not published: %s", error)
        return None
    message = OccupancyGrid(header=to_ros.header(loaded.simulation.state.stamp, WORLD_FRAME))
    message.info.resolution = float(grid.resolution)
    message.info.height, message.info.width = grid.cells.shape
    message.info.origin = to_ros.pose(grid.origin)
    message.data = array.array("b", grid.cells.tobytes())
    return message
