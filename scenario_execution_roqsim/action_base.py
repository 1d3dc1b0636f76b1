"""An OSC action written as a generator: each `yield` gives the tick back."""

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
from scenario_execution_roqsim import link, syntax
from scenario_execution_roqsim.link import Request


class FailedError(RoqsimError):
    """What the action watches for has gone wrong, and the trial fails."""


class Action(BaseAction):  # type: ignore[misc]
    """A subclass's `execute` takes the OSC arguments and hands its generator to `start`.

    The action succeeds when that returns, and fails when it raises a RoqsimError.
    """

    def __init__(self) -> None:
        super().__init__()
        self._work: Request[None] | None = None
        self._turn: AbstractContextManager[object] = nullcontext()

    def setup(self, **kwargs: Any) -> None:
        try:
            self._check_files()
            self.link = link.choose(kwargs)
        except InputError as error:
            raise ActionError(str(error), action=self) from None
        self._simulation = simulation = link.stepped(kwargs)
        self._turn = simulation.turn if simulation else nullcontext()

    def _check_files(self) -> None:
        """The runner has parsed them already, and left out what its lexer does not know."""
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
        if self._simulation:
            self._simulation.report(f"{self.name}: {error}", outside=_is_outside_fault(error))
        else:
            self.logger.error(f"{self.name}: {error}")

    def fail_scenario(self, message: str) -> None:
        """For what comes to light after the action has succeeded."""
        self._report(FailedError(message))
        root = self
        while root.parent:
            root = root.parent
        Blackboard.set(f"/{root.name}/fail", True)

    def start(self, work: Request[None]) -> None:
        self._work = self._naming_the_known(work)

    def _naming_the_known(self, work: Request[None]) -> Request[None]:
        try:
            yield from work
        except NotFoundError as error:
            known = yield from self.link.entities()
            raise InputError(
                f"no entity named {error.name!r}; there are: {_listed(known)}"
            ) from None

    def update(self) -> Status:
        try:
            with self._turn:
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
            with self._turn:
                work.close()
        return True

    def shutdown(self) -> None:
        self.request_cancel()

    def endpoint(self, entity: str, name: str, lacking: str) -> Request[str]:
        """The full name of one of an entity's endpoints."""
        yield from self.link.locate(entity)
        keys = yield from self.link.endpoints()
        for key in keys:
            if key.startswith(f"{entity}.") and key.endswith(f"/{name}"):
                return key
        raise InputError(f"{entity!r} has no {lacking}")

    def poses(self, names: Sequence[str]) -> Request[tuple[float, list[Pose]]]:
        time, poses = 0.0, []
        for name in names:
            time, pose = yield from self.link.locate(name)
            poses.append(pose)
        return time, poses

    def hold(
        self, names: Sequence[str], condition: Callable[[list[Pose]], bool], dwell: float
    ) -> Request[None]:
        """Until `condition` has held for `dwell` simulated seconds without a break."""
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


def _is_outside_fault(error: RoqsimError) -> bool:
    """Whether it is the simulator's or the machine's, and nothing that the scenario asked for."""
    asked_for = isinstance(error, FailedError) or error.exit_code == InputError.exit_code
    return not asked_for or isinstance(error.__context__, MemoryError)


def _listed(names: Sequence[str], most: int = 50) -> str:
    return ", ".join(sorted(names)[:most]) + (", ..." if len(names) > most else "") or "none"


def refuse_negative(**arguments: float) -> None:
    for name, value in arguments.items():
        if value < 0:
            raise InputError(f"`{name}` cannot be negative, and is {value:g}")


def unknown_instance(name: str, known: Sequence[str]) -> InputError:
    return InputError(f"no single model_override named {name!r}; there are: {_listed(known)}")


def pose_from(struct: dict[str, dict[str, float]] | None) -> Pose:
    """From an OSC pose_3d."""
    position, turn = ((struct or {}).get(part) or {} for part in ("position", "orientation"))
    return Pose(
        geometry.vec3(position.get(axis, 0.0) for axis in "xyz"),
        geometry.from_rpy(*(turn.get(angle, 0.0) for angle in ("roll", "pitch", "yaw"))),
    )


def member(value: Any) -> str:
    """The name of an OSC enum member, which arrives with its number."""
    return str(value[0] if isinstance(value, tuple) else value)
