"""What a robot's entry says about its ros2_control controllers."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from roqsim.core.plan import EntityPlan
from roqsim.description.control import Control
from roqsim.errors import InputError
from roqsim.inputs.resources import Resolver
from roqsim.world.config.entries import Entry
from roqsim.world.config.overrides import Override
from roqsim.world.controllers.startup import Start, with_manager
from roqsim.world.models.model import Model
from roqsim.world.planning.spawns import SpawnActuated

_MOVERS = ("diff_drive", "omni_drive", "ackermann_drive", "tricycle_drive", "arm_controller")

_log = logging.getLogger("roqsim")


def give_way(spawn: Entry, entries: Sequence[Entry], overrides: Sequence[Override]) -> bool:
    """Turn the robot's plugin off, and say so, if the world moves it with a component of its own."""
    if spawn.config.get("controllers") is not None:
        return False
    own = [entry.ref for entry in entries if entry.enabled]
    for _, *path in (override.path for override in overrides):
        # A controller's own parameters may be set under any name, and are not meant here.
        own += path[1:2] if path[:1] in ([spawn.label], [spawn.ref]) else path[:1]
    if not (named := [name for name in own if name in _MOVERS]):
        return False
    _log.warning(
        "%s: its ros2_control controllers do not run, because the world configures its `%s`; "
        "use `controller_parameters` to change them, or `controllers: false` to go without",
        *(spawn.label, named[0]),
    )
    spawn.config.put("controllers", False, spawn.origin)
    return True


def with_controllers(
    entity: EntityPlan,
    model: Model,
    spawn: Entry,
    config: SpawnActuated,
    resolver: Resolver,
    start: Start,
) -> EntityPlan:
    """The entity, with a controller manager if its file or its entry asks for one."""
    control = model.control
    if files := config.controllers:
        files = (files,) if isinstance(files, str) else files
        control = replace(control or Control(), files=files, origin=spawn.config.at("controllers"))
    if control is None:
        if config.controller_parameters or isinstance(config.start_controllers, tuple):
            raise InputError("it has no ros2_control controllers; name their file in `controllers`")
        return entity
    if (wanted := config.start_controllers) is not None:
        start = Start(wanted if isinstance(wanted, tuple) else None if wanted else ())
    return with_manager(entity, control, resolver, spawn.config.get("controller_parameters"), start)
