"""The node's settings as ROS parameters.

In rising order of precedence: config/bridge.yaml, the world file, given parameters, and flags.
"""

import argparse
import os
from collections.abc import Sequence
from typing import Any, Literal

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult

from roqsim.cli.flags import options
from roqsim.core.config import Config, Rate, key
from roqsim.core.pacing import ASAP, Pacer
from roqsim.errors import Origin, Problem, WorldError
from roqsim.inputs.resources import own_share
from roqsim.session.lockstep import LockStepSettings
from roqsim.world.config.ros_settings import BridgeSettings
from roqsim.world.config.settings import MAX_SEED, Pacing, pacing_factor
from roqsim.world.loader import World
from roqsim.world.parsing.nodes import Table, located, merged
from roqsim.world.parsing.validation import validate
from roqsim.world.parsing.yaml_reader import read_yaml
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.context.parameter_overrides import GIVEN, given_parameters

_TOPIC_KEYS = tuple(k for k in BridgeSettings.model_fields if k not in ("node_name", "domain_id"))
_LOCKSTEP_KEYS = ("lockstep_rate_hz", "lockstep_start", "lockstep_timeout", "lockstep_robots")
# In lock-step these go out once a period, so that a controller which they trigger answers once.
_ONCE_A_PERIOD = ("odom", "tf", "joint_states", "ground_truth")


class RunParameters(Config):
    world: str = key(..., "A world YAML, an MJCF scene, a model or package:name.")
    pacing: Pacing = key(1.0, "realtime, asap or a factor. It can be changed while running.")
    seed: int = key(0, "Seed of all noise.", ge=0, le=MAX_SEED)
    headless: bool = key(True, "Open no window.")
    paused: bool = key(False, "Start paused.")
    lockstep: bool = key(False, "Wait for a command on cmd_vel in each control period.")
    lockstep_rate_hz: Rate = key(20.0, "Control periods in a simulated second.")
    lockstep_start: Literal["connected", "command"] = key(
        "connected", "Hold time until the controller has connected, or run until its first command."
    )
    lockstep_timeout: float = key(10.0, "Wall seconds to wait for a command.", gt=0)
    lockstep_robots: tuple[str, ...] = key(
        (), "The robots to wait for; every mobile one by default."
    )
    set: tuple[str, ...] = key((), "Changes to the world, as KEY=VALUE.")
    override: tuple[str, ...] = key((), "YAML files of such changes.")
    resource_dirs: tuple[str, ...] = key(
        (), "Folders of models and packages that requests may read."
    )


class Parameters:
    def __init__(self, host: Host, earlier: "Parameters | None" = None) -> None:
        """`earlier` are those of the same node under the name that it had first."""
        self._defaults: Table = read_yaml(own_share() / "config/bridge.yaml")["/**"][
            "ros__parameters"
        ]
        known: dict[str, type[Config]] = dict.fromkeys(RunParameters.model_fields, RunParameters)
        given = given_parameters(host, known | dict.fromkeys(_TOPIC_KEYS, BridgeSettings))
        self._given: Table = merged(earlier._given, given) if earlier else given
        both = merged(self._defaults, self._given)
        problems: list[Problem] = []
        run = validate(RunParameters, both.without(*_TOPIC_KEYS), "", problems)
        validate(BridgeSettings, _only(both, _TOPIC_KEYS), "", problems)
        problems += [
            Problem("config", GIVEN, f"resource_dirs: {folder!r} is not a folder")
            for folder in (run.resource_dirs if run else ())
            if not os.path.isdir(folder)
        ]
        if problems or run is None:
            raise WorldError(*problems)
        self._run = run
        self.lockstep: LockStepSettings | None = None

    def complete(self, arguments: argparse.Namespace) -> None:
        """Fill in what the flags left open."""
        run = self._run
        arguments.world = arguments.world or run.world
        arguments.headless = arguments.headless or (run.headless and not arguments.viewer)
        arguments.viewer = not arguments.headless
        arguments.paused = arguments.paused or run.paused
        arguments.set = [*run.set, *arguments.set]
        arguments.override = [*run.override, *arguments.override]
        arguments.resource_dir = [*run.resource_dirs, *arguments.resource_dir]
        if arguments.seed is None and ("seed" in self._given or run.seed):
            arguments.seed = run.seed
        arguments.lockstep = options.asks_for_lockstep(arguments) or run.lockstep
        for name in _LOCKSTEP_KEYS:
            setattr(arguments, name, getattr(arguments, name) or getattr(run, name))
        if arguments.lockstep:
            self.lockstep = LockStepSettings(*(getattr(arguments, n) for n in _LOCKSTEP_KEYS))

    def choose_pacing(self, arguments: argparse.Namespace, world: World) -> None:
        if "pacing" in self._given:
            arguments.pacing = arguments.pacing or self._run.pacing
        elif "pacing" not in world.settings.model_fields_set:
            arguments.pacing = arguments.pacing or (ASAP if self.lockstep else self._run.pacing)

    def topic_settings(self, world: World) -> BridgeSettings:
        chosen = located(world.bridge.model_dump(exclude_unset=True), Origin(world.listing.name))
        table = merged(
            merged(_only(self._defaults, _TOPIC_KEYS), chosen), _only(self._given, _TOPIC_KEYS)
        )
        settings = validate(BridgeSettings, table, "", []) or world.bridge
        if self.lockstep is None:
            return settings
        rate = self.lockstep.rate_hz
        rates = settings.rates | dict.fromkeys(_ONCE_A_PERIOD, rate)
        clock = rate if settings.clock_rate_hz else 0.0
        return settings.model_copy(update={"rates": rates, "clock_rate_hz": clock})

    def declare(self, node: Any, arguments: argparse.Namespace, world: World, pacer: Pacer) -> None:
        """Show the values in force. Only `pacing` can be set."""
        named = {1.0: "realtime", ASAP: "asap"}
        values: dict[str, Any] = {
            "world": arguments.world,
            "pacing": named.get(pacer.factor, pacer.factor),
            "seed": world.plan.seed,
            "headless": arguments.headless,
            "paused": arguments.paused,
            **{name: getattr(arguments, name) for name in ("lockstep", *_LOCKSTEP_KEYS)},
            "set": arguments.set,
            "override": arguments.override,
            "resource_dirs": arguments.resource_dir,
            **self.topic_settings(world).model_dump(include=set(_TOPIC_KEYS)),
        }
        fields = RunParameters.model_fields | BridgeSettings.model_fields
        for name, value in values.items():
            descriptor = ParameterDescriptor(
                description=fields[name].description,
                read_only=name != "pacing",
                dynamic_typing=True,
            )
            nested = (
                {f"{name}.{k}": v for k, v in value.items()} if name == "rates" else {name: value}
            )
            for full_name, item in nested.items():
                node.declare_parameter(full_name, item, descriptor, ignore_override=True)
        node.add_on_set_parameters_callback(lambda changes: _set_pacing(changes, pacer))


def _set_pacing(changes: Sequence[Any], pacer: Pacer) -> Any:
    try:
        for change in changes:
            if change.name == "pacing":
                pacer.factor = pacing_factor(change.value)
    except ValueError as error:
        return SetParametersResult(successful=False, reason=str(error))
    return SetParametersResult(successful=True)


def _only(table: Table, keys: Sequence[str]) -> Table:
    return table.without(*(name for name in table if name not in keys))
