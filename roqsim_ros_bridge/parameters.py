"""The node's settings as ROS parameters.

A flag wins over a parameter, which wins over the world file, which wins over the defaults.
"""

import dataclasses
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, create_model
from rcl_interfaces.msg import SetParametersResult

from roqsim.core.config import Config, key
from roqsim.core.pacing import ASAP, Pacer
from roqsim.errors import Origin, Problem, WorldError
from roqsim.run.declaration import Given
from roqsim.run.options import RunOptions
from roqsim.session.lockstep import LockStepSettings
from roqsim.world.config import gz_bridge
from roqsim.world.config.ros_settings import BridgeSettings
from roqsim.world.config.settings import Pacing, pacing_factor
from roqsim.world.loader import World
from roqsim.world.parsing.nodes import Table, located, merged
from roqsim.world.parsing.validation import validate
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.context.parameter_overrides import declare_parameter, given_parameters

_TOPIC_KEYS = tuple(k for k in BridgeSettings.model_fields if k not in ("node_name", "domain_id"))
# Lock-step publishes these once a period, so that a controller that they trigger answers once.
_ONCE_A_PERIOD = ("odom", "tf", "joint_states", "ground_truth")


def _run_parameters() -> type[Config]:
    """A config with the run options that are ROS parameters, to validate those with."""
    keys: dict[str, Any] = {}
    for field in dataclasses.fields(RunOptions):
        option = RunOptions.declared()[field.name]
        kind: Any = field.type
        if field.name == "pacing":  # It may be given as a word, so its type is not checked first.
            kind = Pacing
        elif option.parse and isinstance(option.default, tuple):
            kind = tuple[Annotated[str, AfterValidator(option.parse)], ...]
        elif option.parse:
            kind = Annotated[kind, AfterValidator(option.parse)]
        if option.parameter:
            keys[field.name] = kind, key(option.default, option.meaning)
    return create_model("RunParameters", __base__=Config, **keys)


RunParameters = _run_parameters()


class Parameters:
    """`options` are those of the run, from the flags and the parameters together."""

    def __init__(self, host: Host, flags: Given, earlier: "Parameters | None" = None) -> None:
        """`earlier` holds the parameters that the node was given under its default name."""
        known: dict[str, type[Config]] = dict.fromkeys(RunParameters.model_fields, RunParameters)
        given = given_parameters(host, known | dict.fromkeys(_TOPIC_KEYS, BridgeSettings))
        self._given: Table = merged(earlier._given, given) if earlier else given
        run_keys = self._given.without(*_TOPIC_KEYS)
        self._topic_keys = self._given.without(*run_keys)
        problems: list[Problem] = []
        run = validate(RunParameters, run_keys, "", problems)
        validate(BridgeSettings, self._topic_keys, "", problems)
        if problems or run is None:
            raise WorldError(*problems)
        stated = {name: value for name, value in run if name in run_keys}
        if "lockstep_robots" in flags:  # Unlike the other lists, the flags replace this one.
            stated.pop("lockstep_robots", None)
        self.options = options = RunOptions.resolve(stated, flags)
        self._gz_entries: list[gz_bridge.BridgeEntry] | None = None
        if "gz_bridge" in self._topic_keys:
            file = self._topic_keys["gz_bridge"]
            self._gz_entries = (
                gz_bridge.read_file(options.resolver.file(file), problems) if file else []
            )
            if problems:
                raise WorldError(*problems)
        self.lockstep: LockStepSettings | None = None
        if options.lockstep:
            self.lockstep = LockStepSettings(
                options.lockstep_rate_hz,
                options.lockstep_start,
                options.lockstep_timeout,
                options.lockstep_robots,
            )

    def gz_entries(self, world: World) -> Sequence[gz_bridge.BridgeEntry]:
        return world.gz_entries if self._gz_entries is None else self._gz_entries

    def topic_settings(self, world: World) -> BridgeSettings:
        in_world = located(world.bridge.model_dump(exclude_unset=True), Origin(world.listing.name))
        table = merged(in_world, self._topic_keys)
        settings = validate(BridgeSettings, table, "", []) or world.bridge
        if self.lockstep is None:
            return settings
        rate = self.lockstep.rate_hz
        rates = settings.rates | dict.fromkeys(_ONCE_A_PERIOD, rate)
        clock = rate if settings.clock_rate_hz else 0.0
        return settings.model_copy(update={"rates": rates, "clock_rate_hz": clock})

    def declare(self, node: Any, world: World, pacer: Pacer) -> None:
        """Declare every parameter with the value in effect. Only `pacing` can be set afterwards."""
        values = {name: getattr(self.options, name) for name in RunParameters.model_fields}
        values["pacing"] = {1.0: "realtime", ASAP: "asap"}.get(pacer.factor, pacer.factor)
        values["seed"] = world.plan.seed
        values |= self.topic_settings(world).model_dump(include=set(_TOPIC_KEYS))
        values |= {f"rates.{name}": rate for name, rate in values.pop("rates").items()}
        fields = RunParameters.model_fields | BridgeSettings.model_fields
        for name, value in values.items():
            field = fields[name.partition(".")[0]]
            declare_parameter(node, name, value, field.description, read_only=name != "pacing")
        node.add_on_set_parameters_callback(lambda changes: _set_pacing(changes, pacer))


def _set_pacing(changes: Sequence[Any], pacer: Pacer) -> Any:
    try:
        for change in changes:
            if change.name == "pacing":
                pacer.factor = pacing_factor(change.value)
    except ValueError as error:
        return SetParametersResult(successful=False, reason=str(error))
    return SetParametersResult(successful=True)
