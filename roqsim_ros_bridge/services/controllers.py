"""Keeping the services of a controller manager for each robot that has one."""

import logging
import posixpath
from typing import TYPE_CHECKING

from roqsim.core.commands import Commander
from roqsim.core.scene import Scene
from roqsim.world.controllers.manager import Manager
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.wheel_support.install import apt_command, missing_packages
from roqsim_ros_bridge.wheel_support.layouts import CONTROL_PACKAGES

if TYPE_CHECKING:
    from roqsim_ros_bridge.services.controller_manager import ManagerServices

_log = logging.getLogger("roqsim")


class Managers:
    def __init__(self, host: Host, commander: Commander) -> None:
        self._host, self._commander = host, commander
        self._scene: Scene | None = None
        self._served: dict[tuple[str, str], ManagerServices | None] = {}  # By entity and name.

    def follow(self, scene: Scene | None, namespace: str) -> None:
        """Call it after each command. `namespace` is the one that the node puts before all topics."""
        if scene is not self._scene:
            self._scene = scene
            self._rearrange(scene, namespace)
        for (entity, _), services in self._served.items():
            if services and scene and isinstance(now := scene.assembly(entity).manager, Manager):
                services.manager = now

    def _rearrange(self, scene: Scene | None, namespace: str) -> None:
        wanted = {
            (entity.name, posixpath.join(namespace, entity.namespace, manager.name)): manager
            for entity in (scene.entities.values() if scene else ())
            if isinstance(manager := entity.manager, Manager)
        }
        for key in [key for key, services in self._served.items() if key not in wanted]:
            if services := self._served.pop(key):
                services.close()
        for (entity, name), manager in wanted.items():
            if (entity, name) not in self._served:
                self._served[entity, name] = self._open(entity, name, manager)

    def _open(self, entity: str, name: str, manager: Manager) -> "ManagerServices | None":
        if any(services and name == other for (_, other), services in self._served.items()):
            reason = f"another robot has /{name}; give one of them a namespace"
        elif missing := missing_packages(CONTROL_PACKAGES):
            reason = f"run `roqsim ros setup`, or with a ROS installation `{apt_command(missing)}`"
        else:
            from roqsim_ros_bridge.services.controller_manager import ManagerServices

            return ManagerServices(self._host, self._commander, entity, name, manager)
        _log.error("the controller manager of %s is not on ROS: %s", entity, reason)
        return None
