"""The services of one robot's controller manager. This module needs controller_manager_msgs."""

import logging
import posixpath
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import asdict, replace
from typing import Any

from controller_manager_msgs import msg, srv
from lifecycle_msgs.msg import State
from rclpy.callback_groups import ReentrantCallbackGroup

from roqsim.core.commands import Commander
from roqsim.errors import InputError, NotFoundError, RoqsimError
from roqsim.inputs.resources import Resolver
from roqsim.session.controllers import ChangeControllers
from roqsim.world.controllers.catalog import TYPES
from roqsim.world.controllers.hardware import interfaces_of
from roqsim.world.controllers.manager import Controller, Manager
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.services.controller_parameters import ParameterServices
from roqsim_ros_bridge.services.controller_requests import Announcement
from roqsim_ros_bridge.services.server import service_name

_ACTIVE = {"id": State.PRIMARY_STATE_ACTIVE, "label": "active"}

_log = logging.getLogger("roqsim")


class ManagerServices:
    """`manager` is the present one. Whoever owns this object keeps that up to date."""

    def __init__(
        self, host: Host, commander: Commander, entity: str, name: str, manager: Manager
    ) -> None:
        self.manager = manager
        self._host, self._commander, self._entity, self._name = host, commander, entity, name
        self._announced: dict[str, Announcement] = defaultdict(Announcement)
        self._services: list[Any] = []
        host.soon(self._open)  # Once the services of an earlier robot have gone.

    def _open(self) -> None:
        for kind, answer in ParameterServices(self._values, self._set).handlers.items():
            self._offer(kind, answer)
        for type_name, handler in {
            "LoadController": self._load,
            "ConfigureController": self._by_name(Manager.configure),
            "SwitchController": self._switch,
            "CleanupController": self._by_name(Manager.clean_up),
            "UnloadController": self._by_name(Manager.unload),
            "ReloadControllerLibraries": self._reload,
            "ListControllerTypes": self._list_types,
            "ListHardwareComponents": self._list_components,
            "ListHardwareInterfaces": self._list_interfaces,
            "SetHardwareComponentState": self._set_component_state,
            "ListControllers": self._list,
        }.items():
            if ros_type := getattr(srv, type_name, None):  # Older releases lack some.
                self._offer(ros_type, handler)

    def _offer(self, ros_type: Any, handler: Callable[[Any], Awaitable[dict[str, Any]]]) -> None:
        name = posixpath.join(self._name, service_name(ros_type.__name__))

        async def respond(request: Any, _: Any) -> Any:
            try:
                return _message(ros_type.Response, ok=True, **await handler(request))
            except Exception as error:
                _log.error("%s: %s", name, error, exc_info=not isinstance(error, RoqsimError))
                return _message(ros_type.Response, ok=False, message=str(error))

        group = ReentrantCallbackGroup()
        self._services.append(
            self._host.node.create_service(ros_type, name, respond, callback_group=group)
        )

    def close(self) -> None:
        self._host.soon(lambda: list(map(self._host.node.destroy_service, self._services)))

    async def _change(self, change: Callable[[Manager, Resolver], Manager]) -> dict[str, Any]:
        await self._host.wait(self._commander.submit(ChangeControllers(self._entity, change)))
        return {}

    def _by_name(
        self, change: Callable[[Manager, str], Manager]
    ) -> Callable[[Any], Awaitable[dict[str, Any]]]:
        return lambda request: self._change(lambda manager, _: change(manager, request.name))

    def _values(self) -> dict[str, Any]:
        """The manager's parameters: those of its files, and what spawners have set."""
        values = {name: stated.value for name, stated in self.manager.parameters.values.items()}
        for name, announced in self._announced.items():
            values |= {f"{name}.{key}": each for key, each in asdict(announced).items() if each}
        return values | {"update_rate": _rate(self.manager.rate)}

    async def _set(self, values: Mapping[str, Any]) -> None:
        """A spawner ignores the answer, so a file that cannot be read is kept, and fails the load."""
        changed: dict[str, Announcement] = {}
        for parameter, value in values.items():
            name, _, key = parameter.partition(".")
            changed.setdefault(name, replace(self._announced[name])).set(key, value)
        self._announced |= changed
        for name in changed:
            await self._check_files(name)

    async def _check_files(self, name: str) -> None:
        announced = replace(self._announced[name])

        def read(manager: Manager, resolver: Resolver) -> Manager:
            list(announced.sections(name, manager, resolver))
            return manager

        await self._change(read)

    async def _load(self, request: Any) -> dict[str, Any]:
        name, announced = request.name, replace(self._announced.get(request.name) or Announcement())

        def load(manager: Manager, resolver: Resolver) -> Manager:
            sections = list(announced.sections(name, manager, resolver))
            return manager.load(name, announced.type, sections, announced.remappings)

        return await self._change(load)

    async def _switch(self, request: Any) -> dict[str, Any]:
        names = list(request.activate_controllers), list(request.deactivate_controllers)
        strict = (
            request.strictness == request.STRICT
        )  # The real one takes all others as best effort.
        await self._change(lambda manager, _: manager.switch(*names, strict=strict))
        return {"message": "Successfully switched controllers"}

    async def _reload(self, request: Any) -> dict[str, Any]:
        def unload_all(manager: Manager, _: Resolver) -> Manager:
            if manager.controllers and not request.force_kill:
                raise InputError("controllers are loaded; unload them first, or force it")
            return replace(manager, controllers={})

        return await self._change(unload_all)

    async def _list(self, _: Any) -> dict[str, Any]:
        """A spawner gives no parameters or remappings to a controller that is listed.

        So while one runs, those that started by themselves are left out, and it loads them anew.
        """
        spawning = any(name.startswith("spawner") for name in self._host.node.get_node_names())
        loaded = self.manager.controllers.values()
        return {"controller": [_state(each) for each in loaded if not (spawning and each.unasked)]}

    async def _list_types(self, _: Any) -> dict[str, Any]:
        base = "controller_interface::ControllerInterface"
        return {"types": list(TYPES), "base_classes": [base] * len(TYPES)}

    def _interfaces(self, commands: list[str], states: list[str]) -> dict[str, Any]:
        active = (c.setup for c in self.manager.controllers.values() if c.state == "active")
        claimed = {name for setup in active if setup for name in setup.commands}
        return {
            "command_interfaces": [_interface(name, claimed=name in claimed) for name in commands],
            "state_interfaces": [_interface(name, claimed=False) for name in states],
        }

    async def _list_interfaces(self, _: Any) -> dict[str, Any]:
        return self._interfaces(*map(self.manager.hardware.interfaces, ("commands", "states")))

    async def _list_components(self, _: Any) -> dict[str, Any]:
        components = [
            _message(
                msg.HardwareComponentState,
                name=system.name,
                type=system.kind,
                plugin_name=system.plugin,
                rw_rate=_rate(self.manager.rate),
                state=State(**_ACTIVE),
                **self._interfaces(
                    interfaces_of(system, "commands"), interfaces_of(system, "states")
                ),
            )
            for system in self.manager.hardware.control.systems
        ]
        return {"component": components}

    async def _set_component_state(self, request: Any) -> dict[str, Any]:
        names = [system.name for system in self.manager.hardware.control.systems]
        if request.name not in names:
            raise NotFoundError("hardware component", request.name, names)
        target = request.target_state
        if target.id != _ACTIVE["id"] and (target.id or target.label != _ACTIVE["label"]):
            raise InputError("simulated hardware is always active; deactivate its controllers")
        return {"state": State(**_ACTIVE)}


def _message(ros_type: Any, **fields: Any) -> Any:
    """Without the fields that the type lacks in the installed release."""
    known = ros_type.get_fields_and_field_types()
    return ros_type(**{name: value for name, value in fields.items() if name in known})


def _rate(hertz: float) -> int:
    return min(round(hertz), 2**16 - 1)


def _interface(name: str, *, claimed: bool) -> Any:
    return _message(
        msg.HardwareInterface, name=name, data_type="double", is_available=True, is_claimed=claimed
    )


def _state(controller: Controller) -> Any:
    fields: dict[str, Any] = {}
    if setup := controller.setup:
        fields = {
            "update_rate": _rate(setup.rate),
            "claimed_interfaces": list(setup.commands) if controller.state == "active" else [],
            "required_command_interfaces": list(setup.commands),
            "required_state_interfaces": list(setup.states),
        }
    name, state, kind = controller.name, controller.state, controller.type
    return _message(msg.ControllerState, name=name, state=state, type=kind, **fields)
