"""The entries that configure the ROS node. They are data here; only the node acts on them."""

import posixpath
from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr

from roqsim.core.config import Config, Namespace, Rate, key, ros_namespace
from roqsim.core.endpoints import Port
from roqsim.core.scope import WORLD_FRAME
from roqsim.world.config.gz_routes import Routes

_EVERY_STEP = 1e6
_NO_ROUTES = Routes()


def _node_name(name: str) -> str:
    if not name or ros_namespace(name) != name or "/" in name:
        raise ValueError("a node name is not empty and has no '/'")
    return name


def _step_as_rate(value: Any) -> Any:
    return _EVERY_STEP if value == "step" else value


def _rooted_namespace(name: str) -> str:
    return "/" * name.startswith("/") + ros_namespace(name)


NodeName = Annotated[str, AfterValidator(_node_name)]


class BridgeSettings(Config):
    """How the world appears on ROS. `roqsim sim` starts the node for a world with this entry."""

    node_name: NodeName = key("roqsim_bridge", "Name of the node.")
    domain_id: int | None = key(None, "DDS domain; ROS_DOMAIN_ID by default.", ge=0, le=232)
    namespace: Namespace = key("", "Put before every relative topic, except /clock.")
    tf_namespace: Annotated[str, AfterValidator(_rooted_namespace)] | None = key(
        None, "One namespace for all tf topics; `/` is the root."
    )
    frame_prefix: str = key("", "Put before every frame id but `map`. `{entity}` is replaced.")
    clock_rate_hz: Annotated[float, Field(ge=0), BeforeValidator(_step_as_rate)] = key(
        100.0, "Rate of /clock: 0 is off, and `step` is every step."
    )
    rates: dict[str, Rate] = key({}, "Publishing rate by endpoint name, in place of its own.")
    publish_static_tf: bool = key(True, "Publish /tf_static.")
    publish_link_frames: bool = key(True, "Turn off to leave links to robot_state_publisher.")
    publish_world_frame: bool = key(
        True, "Publish `world` to `map`. Turn off if another node gives `map` a parent."
    )
    publish_map: bool = key(
        False, "Publish the world as a latched `map`, in place of a map server."
    )
    publish_map_to_odom: bool = key(False, "Publish the true `map` to `odom`, in place of AMCL.")
    publish_initial_pose: bool = key(
        False, "Tell AMCL on `initialpose` where a teleport or a reset has put a robot."
    )
    gz_bridge: str | None = key(
        None, "A YAML file of [ros_gz_bridge](gazebo.md#the-bridge), which names the topics."
    )

    _routes: Routes = PrivateAttr(default_factory=lambda: _NO_ROUTES)

    def routed(self, routes: Routes) -> Self:
        """These settings, with the names that the entries of ros_gz_bridge give."""
        settings = self.model_copy()
        settings._routes = routes
        return settings

    def name(self, port: Port) -> str:
        """A port's topic as the node asks for it: relative, unless the world makes it absolute."""
        if bridged := self._routes.topic(port):
            return posixpath.join(self.namespace, bridged)
        if self.tf_namespace is not None and port.topic in ("tf", "tf_static"):
            return posixpath.join(self.tf_namespace, port.topic)
        return posixpath.join(self.namespace, port.namespace, port.topic)

    def topic(self, port: Port) -> str:
        """The absolute name of a port's topic, for a node with no namespace and no remapping."""
        return posixpath.join("/", self.name(port))

    def publishes(self, port: Port) -> bool:
        """Whether an endpoint is on ROS, or is turned off by these settings."""
        if self._routes.hides(port) or (port.topic == "tf_static" and not self.publish_static_tf):
            return False
        return self.publish_link_frames or port.endpoint.name not in ("link_tf", "link_tf_static")

    def renaming(self, entity: str | None = None) -> Callable[[str], str]:
        """What gives an entity's frames their prefix. The world's frame is the same for all."""
        prefix = self.frame_prefix.replace("{entity}", entity or "")
        return lambda frame: frame if frame in ("", WORLD_FRAME) else prefix + frame

    def below(self, namespace: str) -> Self:
        """Settings that give such a node the topics of a node in `namespace`."""
        tf = self.tf_namespace
        update = {
            "namespace": posixpath.join(namespace, self.namespace).strip("/"),
            "tf_namespace": None if tf is None else posixpath.join(namespace, tf),
        }
        return self.model_copy(update=update)


class InterfacesSettings(Config):
    """Moves the simulation_interfaces services, which are always served, to a node of their own."""

    node_name: NodeName = key("roqsim_interfaces", "Name of that node.")
