"""What the actions ask of a simulation, and the way to one that runs in this process."""

from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from roqsim.components.common.drive import Drive
from roqsim.control.kinematics import Planar
from roqsim.core import commands
from roqsim.core.catalog import Box
from roqsim.core.scene import Scene
from roqsim.errors import InputError
from roqsim.geometry import Pose, Twist
from roqsim.messages import Answer
from scenario_execution_roqsim.adapter import MujocoSim, near_scenario

Value = TypeVar("Value")
# A request yields for as long as it has to wait, once a tick, and then returns its answer.
Request = Generator[None, None, Value]


class Link(Protocol):
    """Requests raise RoqsimError. An endpoint is a full name, such as `robot.lidar/scan`."""

    def entities(self) -> Request[list[str]]: ...

    def endpoints(self) -> Request[list[str]]: ...

    def locate(self, name: str) -> Request[tuple[float, Pose]]:
        """The simulated time, and the true pose then."""

    def bounds(self, name: str) -> Request[Box | None]: ...

    def teleport(self, name: str, pose: Pose) -> Request[None]: ...

    def spawn(self, request: commands.Spawn) -> Request[None]: ...

    def delete(self, name: str) -> Request[None]: ...

    def switch(self, endpoint: str, on: bool) -> Request[Answer]: ...

    def connect(self, endpoint: str) -> Request[None]:
        """Get ready for `drive`."""

    def drive(self, endpoint: str, twist: Twist) -> Planar | None:
        """Returns what the base's speed limits leave of it, if that is known."""

    def watch_text(self, endpoint: str, listener: Callable[[str], bool]) -> None:
        """Go on telling `listener` the endpoint's text, until it returns true."""

    def await_text(self, endpoint: str) -> Request[str]:
        """The first text that is not empty, even if it comes and goes between two ticks."""


def _at_once(value: Value) -> Request[Value]:
    yield from ()
    return value


class LocalLink:
    def __init__(self, adapter: MujocoSim) -> None:
        self._adapter = adapter

    @property
    def _scene(self) -> Scene:
        return self._adapter.session.simulation.scene

    def _execute(self, command: commands.Command[Value]) -> Request[Value]:
        """It runs when the request is first advanced, where its errors are looked for."""
        yield from ()
        return self._adapter.session.execute(command)

    def entities(self) -> Request[list[str]]:
        return _at_once(list(self._scene.entities))

    def endpoints(self) -> Request[list[str]]:
        return _at_once(list(self._scene.ports))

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
        self._base = next(part.component for part in self._scene.parts if part.address == address)
        return _at_once(None)

    def drive(self, endpoint: str, twist: Twist) -> Planar | None:
        self._adapter.session.execute(commands.Write(endpoint, twist))
        if isinstance(self._base, Drive):
            return self._base.allowed((*twist.linear[:2], twist.angular[2]))
        return None

    def watch_text(self, endpoint: str, listener: Callable[[str], bool]) -> None:
        def look() -> bool:
            port = self._scene.ports.get(endpoint)
            return port is None or listener(self._adapter.session.simulation.read(port))

        self._adapter.after_each_step.append(look)

    def await_text(self, endpoint: str) -> Request[str]:
        simulation, heard = self._adapter.session.simulation, list[str]()
        cancel = simulation.subscribe(self._scene.port(endpoint), heard.append)
        try:
            while True:
                heard.append(simulation.read(self._scene.port(endpoint)))
                if text := next(filter(None, heard), ""):
                    return text
                heard.clear()
                yield
        finally:
            cancel()


def stepped(handed: dict[str, Any]) -> MujocoSim | None:
    """The simulation that the runner steps, from what it hands to an action."""
    simulation = handed.get("simulation") or (MujocoSim.running if handed.get("node") else None)
    return simulation if isinstance(simulation, MujocoSim) else None


def choose(handed: dict[str, Any]) -> Link:
    """The simulation that is stepped in this process, or else the runner's ROS node."""
    if simulation := stepped(handed):
        return LocalLink(simulation)
    if node := handed.get("node"):
        from scenario_execution_roqsim.ros_link import link_for

        return link_for(node)
    raise InputError(
        "this action needs a simulation: pass --simulation roqsim.scenario_adapter:MujocoSim, or "
        "use the ROS runner beside the bridge. It cannot run under remote()"
    )
