"""The entries that configure the ROS node. They are data here; only the node acts on them."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from roqsim.core.config import Config, Namespace, Rate, key, ros_namespace
from roqsim.core.endpoints import Port

_EVERY_STEP = 1e6


def _node_name(name: str) -> str:
    if not name or ros_namespace(name) != name or "/" in name:
        raise ValueError("a node name is not empty and has no '/'")
    return name


def _step_as_rate(value: Any) -> Any:
    return _EVERY_STEP if value == "step" else value


NodeName = Annotated[str, AfterValidator(_node_name)]


class BridgeSettings(Config):
    """How the world appears on ROS. The node runs with or without this entry."""

    node_name: NodeName = key("roqsim_bridge", "Name of the node.")
    domain_id: int | None = key(None, "DDS domain; ROS_DOMAIN_ID by default.", ge=0, le=232)
    namespace: Namespace = key("", "Put before every relative topic, except /clock.")
    tf_namespace: Namespace | None = key(None, "One namespace for all tf topics; `/` is the root.")
    frame_prefix: str = key("", "Put before every frame id but `map`. `{entity}` is replaced.")
    clock_rate_hz: Annotated[float, Field(ge=0), BeforeValidator(_step_as_rate)] = key(
        100.0, "Rate of /clock: 0 is off, and `step` is every step."
    )
    rates: dict[str, Rate] = key({}, "Publishing rate by endpoint name, in place of its own.")
    publish_static_tf: bool = key(True, "Publish /tf_static.")
    publish_link_frames: bool = key(True, "Turn off to leave links to robot_state_publisher.")
    publish_map: bool = key(
        False, "Publish the world as a latched `map`, in place of a map server."
    )
    publish_map_to_odom: bool = key(False, "Publish the true `map` to `odom`, in place of AMCL.")

    def topic(self, port: Port) -> str:
        """The absolute name of a port's topic."""
        if self.tf_namespace is not None and port.topic in ("tf", "tf_static"):
            return "/" + f"{self.tf_namespace}/{port.topic}".lstrip("/")
        return port.full_topic(self.namespace)


class InterfacesSettings(Config):
    """Moves the simulation_interfaces services, which are always served, to a node of their own."""

    node_name: NodeName = key("roqsim_interfaces", "Name of that node.")
