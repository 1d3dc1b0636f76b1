"""The controller manager with which a robot enters the world."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from roqsim.core.plan import EntityPlan
from roqsim.description.control import Control
from roqsim.errors import InputError, NotFoundError, Origin, Problem, WorldError
from roqsim.errors.refusals import MissingAssetError, MissingFileError, UnknownElementError
from roqsim.inputs.resources import Resolver
from roqsim.world.controllers.hardware import survey
from roqsim.world.controllers.manager import Manager
from roqsim.world.controllers.parameters import Section, flattened, read_sections
from roqsim.world.controllers.translation import DrivenByPluginError
from roqsim.world.parsing.nodes import Table

_FILE_ADVICE = "the robot's key `controllers` can name another file, or be false for none"
_ADVICE = (
    "to run without this controller, name the others in the robot's `start_controllers`, "
    "or set `controllers: false` for it"
)

_log = logging.getLogger("roqsim")


class Start(NamedTuple):
    """`names` are the controllers to start, or None for all that the files declare.

    If it is `lenient`, one that cannot start is logged, since a spawner may never ask for it.
    """

    names: Sequence[str] | None = None
    lenient: bool = False


ALL = Start()


def with_manager(
    entity: EntityPlan, control: Control, resolver: Resolver, overrides: Table | None, start: Start
) -> EntityPlan:
    """The entity with its manager and its controllers' components. Raises InputError."""
    try:
        paths = [resolver.beside(control.origin).file(n, "controller file") for n in control.files]
    except InputError as error:
        cause = MissingAssetError(str(error)) if isinstance(error, MissingFileError) else error
        problem = Problem("inputs", control.origin, f"{error}; {_FILE_ADVICE}", cause)
        raise WorldError(problem) from None
    files = {os.path.realpath(path): read_sections(path) for path in paths}
    origin = Origin(str(paths[0])) if paths else entity.origin
    hardware = survey(entity, control, entity.components)
    manager = Manager(hardware, origin, entity.namespace, files)
    if overrides:
        manager = replace(manager, overrides=tuple(_overrides(overrides, manager)))
    manager.check()
    manager = _started(manager, start)
    components = sorted((*entity.components, *manager.components()), key=lambda plan: plan.label)
    return replace(entity, manager=manager, components=tuple(components))


def _overrides(table: Table, manager: Manager) -> Iterator[Section]:
    known = [manager.hardware.control.manager, *manager.declared()]
    for name, values in table.items():
        if name not in known:
            raise NotFoundError("controller", name, known)
        yield Section(f"/**/{name}", dict(flattened(values)))


def _started(manager: Manager, start: Start) -> Manager:
    """Of several controllers for one joint, the first is activated and the others stay inactive."""
    names = manager.declared() if start.names is None else start.names
    if start.names is None and not names:
        _log.warning(
            "%s gives no controller a type for /%s, so none runs until a spawner loads it",
            *(manager.origin, manager.name),
        )
    problems: list[Problem] = []
    for name in names:
        try:
            manager = manager.load(name).configure(name)
            if not (start.names is None and manager.rivals(name)):
                manager = manager.switch([name])
        except WorldError as error:
            if start.names is None and isinstance(error, DrivenByPluginError):
                _log.warning("%s", error)
            else:
                problems += error.problems
        except InputError as error:
            problems.append(Problem("config", manager.origin, str(error), error))
    if problems and not start.lenient:
        raise WorldError(
            *(_advised(problem) if start.names is None else problem for problem in problems)
        )
    for problem in problems:
        _log.error("%s", problem)
    return manager.as_unasked()


def _advised(problem: Problem) -> Problem:
    lacking = isinstance(problem.cause, UnknownElementError)
    return replace(problem, message=f"{problem.message}; {_ADVICE}") if lacking else problem
