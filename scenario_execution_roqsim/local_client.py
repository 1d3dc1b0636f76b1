"""The SimulatorClient for a simulation that runs in this process."""

from collections.abc import Callable
from dataclasses import replace

from roqsim.control.kinematics import Planar
from roqsim.core import commands
from roqsim.core.catalog import Box
from roqsim.core.scene import Scene
from roqsim.geometry import Pose, Twist
from roqsim.messages import Answer
from scenario_execution_roqsim.adapter import MujocoSim, near_scenario
from scenario_execution_roqsim.client import Request, Value


def _at_once(value: Value) -> Request[Value]:
    yield from ()
    return value


class LocalClient:
    def __init__(self, adapter: MujocoSim) -> None:
        self._adapter = adapter

    @property
    def _scene(self) -> Scene:
        return self._adapter.session.simulation.scene

    def _execute(self, command: commands.Command[Value]) -> Request[Value]:
        """The command runs when the request is first advanced, which is where errors are caught."""
        yield from ()
        return self._adapter.session.execute(command)

    def entities(self) -> Request[list[str]]:
        return _at_once(list(self._scene.entities))

    def endpoints(self) -> Request[list[str]]:
        return _at_once(list(self._scene.ports))

    def topic(self, endpoint: str) -> str:
        return self._adapter.session.world.bridge.name(self._scene.port(endpoint))

    def locate(self, name: str) -> Request[tuple[float, Pose]]:
        state = self._adapter.session.simulation.state
        return _at_once((state.stamp / 1e9, state.pose(self._scene.frame(name))))

    def bounds(self, name: str) -> Request[Box | None]:
        return self._execute(commands.GetEntityBounds(name))

    def teleport(self, name: str, pose: Pose) -> Request[None]:
        return self._execute(commands.SetEntityState(name, pose, Twist()))

    def spawn(self, request: commands.Spawn) -> Request[None]:
        yield from self._execute(replace(request, model=near_scenario(request.model)))

    def delete(self, name: str) -> Request[None]:
        return self._execute(commands.Delete(name))

    def switch(self, endpoint: str, on: bool) -> Request[Answer]:
        return self._execute(commands.Write(endpoint, on))

    def connect(self, endpoint: str) -> Request[None]:
        address = self._scene.port(endpoint).component
        base = next(part.component for part in self._scene.parts if part.address == address)
        self._limits = base.describe().limits
        return _at_once(None)

    def drive(self, endpoint: str, twist: Twist) -> Planar | None:
        self._adapter.session.execute(commands.Write(endpoint, twist))
        if self._limits:
            return self._limits.limited((*twist.linear[:2], twist.angular[2]))
        return None

    def watch_text(self, endpoint: str, listener: Callable[[str], bool]) -> None:
        def check() -> bool:
            port = self._scene.ports.get(endpoint)
            return port is None or listener(self._adapter.session.simulation.read(port))

        self._adapter.after_each_step.append(check)

    def await_text(self, endpoint: str) -> Request[str]:
        simulation, texts = self._adapter.session.simulation, list[str]()
        cancel = simulation.subscribe(self._scene.port(endpoint), texts.append)
        try:
            while True:
                texts.append(simulation.read(self._scene.port(endpoint)))
                if text := next(filter(None, texts), ""):
                    return text
                texts.clear()
                yield
        finally:
            cancel()
