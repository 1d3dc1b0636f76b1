"""What all of the standard's services share: declaring one, and turning errors into its codes."""

import logging
import re
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import QoSProfile
from simulation_interfaces import srv
from simulation_interfaces.msg import Result, SimulatorFeatures

from roqsim.core.commands import Command, Commander
from roqsim.errors import NotFoundError, RoqsimError
from roqsim.errors.refusals import NoWorldError, UnsupportedError, reason
from roqsim_ros_bridge.context.host import Host

Value = TypeVar("Value")
Codes = Mapping[type[Exception], int]

# Requests that can wait at one service before DDS drops the oldest.
_BACKLOG = 1000

_log = logging.getLogger("roqsim")


_GENERAL: Codes = {
    UnsupportedError: Result.RESULT_FEATURE_UNSUPPORTED,
    NotFoundError: Result.RESULT_NOT_FOUND,
    NoWorldError: Result.RESULT_INCORRECT_STATE,
}


def failure(error: Exception, codes: Codes) -> Any:
    """The Result for an error: the first of `codes` that fits, or else a general one."""
    if not isinstance(error, RoqsimError):
        _log.error("a request failed", exc_info=error)
    cause = reason(error)
    fitting = (
        code
        for table in (codes, _GENERAL)
        for kind, code in table.items()
        if isinstance(cause, kind)
    )
    return Result(result=next(fitting, Result.RESULT_OPERATION_FAILED), error_message=str(error))


def service_name(type_name: str) -> str:
    """The standard's name for the service of a type, such as get_entities for GetEntities."""
    return re.sub(r"(?<!^)(?=[A-Z])", "_", type_name).lower()


Handler = Callable[["Server", Any, Any], Awaitable[None]]


@dataclass(frozen=True)
class Service:
    """The handler fills the response or raises. Its result starts as OK."""

    type_name: str
    features: tuple[str, ...]
    codes: Codes
    handler: Handler


class Services(list[Service]):
    def add(
        self, type_name: str, *features: str, codes: Codes | None = None
    ) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Service(type_name, features, codes or {}, handler))
            return handler

        return register


class Server:
    """`features` has the codes of the `supported` features whose services have been created."""

    def __init__(
        self,
        host: Host,
        node: Any,
        commander: Commander,
        supported: Collection[str] | None,
        world_frame: str,
    ) -> None:
        self._supported = supported
        self.world_frame = world_frame
        self.host = host
        self.node = node
        self.commander = commander
        self.group = ReentrantCallbackGroup()
        self.features: set[int] = set()

    async def call(self, command: Command[Value]) -> Value:
        return await self.host.wait(self.commander.submit(command))

    def frame(self, header: Any) -> str:
        """The frame that a request names, as the commander knows it."""
        return "" if header.frame_id == self.world_frame else str(header.frame_id)

    def create(self, ros_type: type, name: str, callback: Callable[[Any, Any], Any]) -> None:
        qos = QoSProfile(depth=_BACKLOG)
        self.node.create_service(
            ros_type, name, callback, qos_profile=qos, callback_group=self.group
        )

    def advertise(self, *features: str) -> None:
        known = (name for name in features if hasattr(SimulatorFeatures, name))
        supported = (name for name in known if self._supported is None or name in self._supported)
        self.features.update(getattr(SimulatorFeatures, name) for name in supported)

    def offer(self, service: Service) -> None:
        """Create the service, unless the installed release of the standard is too old to have it."""

        async def respond(request: Any, response: Any) -> Any:
            response.result.result = Result.RESULT_OK
            try:
                await service.handler(self, request, response)
            except Exception as error:
                response.result = failure(error, service.codes)
            return response

        if ros_type := getattr(srv, service.type_name, None):
            self.create(ros_type, service_name(service.type_name), respond)
            self.advertise(*service.features)
