"""A node's six parameter services, for a controller manager, which is no node.

A spawner sets no parameter until all six are there.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from rcl_interfaces import msg, srv
from rclpy.parameter import Parameter, parameter_value_to_python

from roqsim.errors import RoqsimError

Fields = dict[str, Any]


class ParameterServices:
    """`handlers` give the fields of each service's response. `write` raises RoqsimError to refuse."""

    def __init__(
        self,
        read: Callable[[], Mapping[str, Any]],
        write: Callable[[Mapping[str, Any]], Awaitable[None]],
    ) -> None:
        self._read, self._write = read, write
        self.handlers: dict[Any, Callable[[Any], Awaitable[Fields]]] = {
            srv.ListParameters: self._list,
            srv.GetParameters: self._get,
            srv.GetParameterTypes: self._types,
            srv.DescribeParameters: self._describe,
            srv.SetParameters: self._set,
            srv.SetParametersAtomically: self._set_atomically,
        }

    def _values(self, names: Iterable[str]) -> list[Any]:
        known = self._read()
        return [Parameter(name, value=known.get(name)).get_parameter_value() for name in names]

    async def _list(self, request: Any) -> Fields:
        starts = tuple(f"{prefix}." for prefix in request.prefixes) or ""
        names = [name for name in self._read() if f"{name}.".startswith(starts)]
        return {"result": msg.ListParametersResult(names=names)}

    async def _get(self, request: Any) -> Fields:
        return {"values": self._values(request.names)}

    async def _types(self, request: Any) -> Fields:
        return {"types": [value.type for value in self._values(request.names)]}

    async def _describe(self, request: Any) -> Fields:
        pairs = zip(request.names, self._values(request.names), strict=True)
        return {"descriptors": [msg.ParameterDescriptor(name=n, type=v.type) for n, v in pairs]}

    async def _set(self, request: Any) -> Fields:
        return {"results": [await self._result([each]) for each in request.parameters]}

    async def _set_atomically(self, request: Any) -> Fields:
        return {"result": await self._result(request.parameters)}

    async def _result(self, parameters: Iterable[Any]) -> Any:
        try:
            await self._write({p.name: parameter_value_to_python(p.value) for p in parameters})
        except RoqsimError as error:
            return msg.SetParametersResult(successful=False, reason=str(error))
        return msg.SetParametersResult(successful=True)
