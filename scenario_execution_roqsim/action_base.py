"""An OSC action written as a generator: each `yield` waits for the next tick."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from py_trees.blackboard import Blackboard
from py_trees.common import Status
from scenario_execution.actions.base_action import ActionError, BaseAction
from scenario_execution.model.types import PositionalArgument

from roqsim import geometry
from roqsim.errors import InputError, NotFoundError, RoqsimError
from roqsim.geometry import Pose
from scenario_execution_roqsim import syntax
from scenario_execution_roqsim.adapter import MujocoSim
from scenario_execution_roqsim.client import Request, SimulatorClient
from scenario_execution_roqsim.local_client import LocalClient


class FailedError(RoqsimError):
    """The condition that an action watches for has occurred, and the scenario fails.

    `cause` is a few words, by which a campaign groups its failures.
    """

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


class Action(BaseAction):  # type: ignore[misc]
    """A subclass's `execute` takes the OSC arguments and hands its generator to `start`.

    The action succeeds when the generator returns, and fails when it raises a RoqsimError.
    """

    def __init__(self) -> None:
        super().__init__()
        self._work: Request[None] | None = None
        self._lock: AbstractContextManager[object] = nullcontext()

    def setup(self, **kwargs: Any) -> None:
        simulation = kwargs.get("simulation") or (MujocoSim.running if kwargs.get("node") else None)
        self._simulation = simulation if isinstance(simulation, MujocoSim) else None
        self._lock = self._simulation.lock if self._simulation else nullcontext()
        self.node = kwargs.get("node") or (self._simulation and self._simulation.node)
        self.trial = self._simulation.trial if self._simulation else None
        try:
            self._check_files()
            self.client = _client(self._simulation, kwargs.get("node"))
        except InputError as error:
            raise ActionError(str(error), action=self) from None

    def _check_files(self) -> None:
        """Refuse scenario files with characters that the runner's lexer has silently dropped."""
        top = self._model
        while top.get_parent():
            top = top.get_parent()
        for file in {element.get_ctx()[3] for element in (self._model, *top.get_children())}:
            if file and file.endswith(".osc"):
                syntax.check_characters(file)

    def is_given(self, name: str) -> bool:
        """Whether the scenario states an argument. A struct that is left out arrives as zeros."""
        arguments = list(self._model.get_children())
        unnamed = sum(isinstance(argument, PositionalArgument) for argument in arguments)
        declared = list(self._model.behavior.get_resolved_value(self.get_blackboard_client()))
        return name in declared[:unnamed] or any(argument.name == name for argument in arguments)

    def _report(self, error: RoqsimError) -> None:
        if self.trial and isinstance(error, FailedError):
            self.trial.cause = self.trial.cause or error.cause
        if self._simulation:
            self._simulation.report(f"{self.name}: {error}", system_fault=_is_system_fault(error))
        else:
            self.logger.error(f"{self.name}: {error}")

    def fail_scenario(self, message: str) -> None:
        """Fail the scenario for a problem that appears after this action has succeeded."""
        self._report(FailedError(message))
        root = self
        while root.parent:
            root = root.parent
        Blackboard.set(f"/{root.name}/fail", True)

    def start(self, work: Request[None]) -> None:
        self._work = self._listing_entities_on_error(work)

    def _listing_entities_on_error(self, work: Request[None]) -> Request[None]:
        try:
            yield from work
        except NotFoundError as error:
            known = yield from self.client.entities()
            raise InputError(
                f"no entity named {error.name!r}; there are: {_listed(known)}"
            ) from None

    def update(self) -> Status:
        try:
            with self._lock:
                next(self._work or iter(()))
        except StopIteration:
            return Status.SUCCESS
        except RoqsimError as error:
            self.feedback_message = str(error)
            self._report(error)
            return Status.FAILURE
        return Status.RUNNING

    def request_cancel(self) -> bool:
        work, self._work = self._work, None
        if work:
            with self._lock:
                work.close()
        return True

    def shutdown(self) -> None:
        self.request_cancel()

    def endpoint(self, entity: str, name: str, component: str) -> Request[str]:
        """The full name of one of an entity's endpoints."""
        yield from self.client.locate(entity)
        keys = yield from self.client.endpoints()
        for key in keys:
            if key.startswith(f"{entity}.") and key.endswith(f"/{name}"):
                return key
        raise InputError(f"{entity!r} has no {component}")

    def poses(self, names: Sequence[str]) -> Request[tuple[float, list[Pose]]]:
        time, poses = 0.0, []
        for name in names:
            time, pose = yield from self.client.locate(name)
            poses.append(pose)
        return time, poses

    def wait_until(
        self, names: Sequence[str], condition: Callable[[list[Pose]], bool], dwell: float
    ) -> Request[None]:
        """Wait until `condition` has held for `dwell` simulated seconds without a break."""
        refuse_negative(dwell=dwell)
        since = None
        while True:
            time, poses = yield from self.poses(names)
            if not condition(poses):
                since = None
            else:
                since = time if since is None else min(since, time)  # The time may have been reset.
                if time - since >= dwell - 1e-9:
                    return
            yield


def _client(simulation: MujocoSim | None, node: Any) -> SimulatorClient:
    """A client of the simulation in this process, or else one on the runner's ROS node."""
    if simulation:
        return LocalClient(simulation)
    if node:
        from scenario_execution_roqsim.ros_client import client_for

        return client_for(node)
    raise InputError(
        "this action needs a simulation: pass --simulation roqsim.scenario_adapter:MujocoSim, or "
        "use the ROS runner beside the bridge. The action cannot run under remote()"
    )


def _is_system_fault(error: RoqsimError) -> bool:
    """Whether the simulator or the machine caused the error, rather than the scenario."""
    from_scenario = isinstance(error, FailedError) or error.exit_code == InputError.exit_code
    return not from_scenario or isinstance(error.__context__, MemoryError)


def _listed(names: Sequence[str], most: int = 50) -> str:
    return ", ".join(sorted(names)[:most]) + (", ..." if len(names) > most else "") or "none"


def refuse_negative(**arguments: float) -> None:
    for name, value in arguments.items():
        if value < 0:
            raise InputError(f"`{name}` cannot be negative, and is {value:g}")


def unknown_instance(name: str, known: Sequence[str]) -> InputError:
    return InputError(f"no single model_override named {name!r}; there are: {_listed(known)}")


def pose_from(struct: dict[str, dict[str, float]] | None) -> Pose:
    """The Pose for an OSC pose_3d."""
    position, angles = ((struct or {}).get(part) or {} for part in ("position", "orientation"))
    return Pose(
        geometry.vec3(position.get(axis, 0.0) for axis in "xyz"),
        geometry.from_rpy(*(angles.get(angle, 0.0) for angle in ("roll", "pitch", "yaw"))),
    )


def member(value: Any) -> str:
    """The name of an OSC enum member, which arrives with its number."""
    return str(value[0] if isinstance(value, tuple) else value)
