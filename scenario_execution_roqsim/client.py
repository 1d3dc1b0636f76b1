"""What the actions ask of a simulator, whether it runs in this process or is reached over ROS."""

from collections.abc import Callable, Generator
from typing import Protocol, TypeVar

from roqsim.control.kinematics import Planar
from roqsim.core import commands
from roqsim.core.catalog import Box
from roqsim.geometry import Pose, Twist
from roqsim.messages import Answer

Value = TypeVar("Value")
# A request yields once a tick for as long as it has to wait, and then returns its answer.
Request = Generator[None, None, Value]


class SimulatorClient(Protocol):
    """Requests raise RoqsimError. An endpoint is a full name, such as `robot.lidar/scan`."""

    def entities(self) -> Request[list[str]]: ...

    def endpoints(self) -> Request[list[str]]: ...

    def topic(self, endpoint: str) -> str:
        """The ROS name of one of the `endpoints`."""

    def locate(self, name: str) -> Request[tuple[float, Pose]]:
        """The simulated time, and the entity's true pose at that time."""

    def bounds(self, name: str) -> Request[Box | None]: ...

    def teleport(self, name: str, pose: Pose) -> Request[None]: ...

    def spawn(self, request: commands.Spawn) -> Request[None]: ...

    def delete(self, name: str) -> Request[None]: ...

    def switch(self, endpoint: str, on: bool) -> Request[Answer]: ...

    def connect(self, endpoint: str) -> Request[None]:
        """Prepare to send commands to this endpoint with `drive`."""

    def drive(self, endpoint: str, twist: Twist) -> Planar | None:
        """Returns the velocity after the drive's speed limits, if those are known."""

    def watch_text(self, endpoint: str, listener: Callable[[str], bool]) -> None:
        """Call `listener` with each text of the endpoint, until it returns true."""

    def await_text(self, endpoint: str) -> Request[str]:
        """The first text that is not empty, even one that lasts less than a tick."""
