"""Storing the outputs of users' components.

A reader computes the outputs of built-in components again from the state. It runs no other code, so
the messages of every other component are stored: at each sample, and at the output's own rate.
"""

import contextlib
import functools
import json
import logging
from collections.abc import Mapping
from typing import NamedTuple

from roqsim.components import built_in
from roqsim.core.assembly import Part
from roqsim.core.component_info import ComponentInfo
from roqsim.core.endpoints import Input, Output, Port
from roqsim.core.feeds import Cancel, output_rates
from roqsim.core.scene import Scene
from roqsim.core.schedule import Ticker, period
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError
from roqsim.messages import ros_classes
from roqsim.messages.declaration import as_kind, message_type
from roqsim.physics.state import State
from roqsim.recording.format import message_codec, navigation
from roqsim.recording.format.documents import OutputDocument, StoredComponentDocument

_NOT_RECORDED = "a message of %s is not recorded: %s"

_log = logging.getLogger("roqsim")


class Record(NamedTuple):
    """One message as JSON. `key` is its port's, and `episode` is the simulation's."""

    episode: int
    step: int
    key: str
    text: str


def stored_components(simulation: Simulation) -> dict[str, StoredComponentDocument]:
    parts = _users_parts(simulation.scene)
    return {part.address: _component(part, simulation.state) for part in parts}


def _users_parts(scene: Scene) -> list[Part]:
    return [part for part in scene.parts if part.ports and not built_in.name_of(part.component)]


def _component(part: Part, state: State) -> StoredComponentDocument:
    info: object = part.component.describe()
    if not isinstance(info, ComponentInfo):
        _log.warning("`describe` of %s is ignored: it must return a ComponentInfo", part.address)
        info = ComponentInfo()
    outputs = (port for port in part.ports if not isinstance(port.endpoint, Input))
    return StoredComponentDocument(
        kind=info.kind,
        facts={str(name): str(fact) for name, fact in info.facts.items()},
        mount=info.mount and (info.mount.body, *info.mount.offset),
        namespace=part.ports[0].namespace,
        outputs=[_output(port, state) for port in outputs],
    )


def _output(port: Port, state: State) -> OutputDocument:
    """One that is not recorded is stored as latched, and its message is the reason."""
    output, rate, latched = port.endpoint, None, ""
    if not (isinstance(output, Output) and output.recorded):
        latched = message_codec.encode_failure("its component does not let it be stored")
    elif not (rate := output.rate_hz):
        latched, failure = _read(output, state)
        if failure:
            _log.warning(_NOT_RECORDED, port.key, failure)
    kind, declared = output.kind, message_type(output.kind)
    known = message_codec.KNOWN.get(kind.__name__) is kind
    ros_type, definitions = next(iter(declared.ros_types), ""), {}
    if ros_type and not known:
        with contextlib.suppress(InputError):  # A bag then needs it to be a standard type.
            definitions = ros_classes.definitions(ros_type)
    return OutputDocument(
        name=output.name,
        topic=port.topic,
        rate_hz=rate or None,
        needs_tf=isinstance(output, Output) and output.needs_tf,
        has_hits=callable(getattr(kind, "hits", None)),
        kind=kind.__name__ if known else f"{kind.__module__}:{kind.__name__}",
        ros_type=ros_type,
        definitions=definitions,
        defaults=ros_classes.defaults(definitions),
        latched=latched,
    )


def _read(output: Output, state: State) -> tuple[str, str]:
    """The message as JSON, and why it is missing if it is. Recording must not end a run."""
    try:
        return message_codec.encode(as_kind(output.kind, output.read(state))), ""
    except Exception as error:  # A user's code can fail in any way.
        reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return message_codec.encode_failure(reason), reason


class MessageSampler:
    """`pending` holds the messages since the last sample. Whoever takes them clears it."""

    def __init__(self) -> None:
        self.pending: list[Record] = []
        self.outputs: dict[str, Output] = {}
        self._simulation: Simulation | None = None
        self._scene: Scene | None = None
        self._cancels: list[Cancel] = []
        self._last_read: dict[str, tuple[int, int, int]] = {}
        self._warned: set[str] = set()
        self._navigation: dict[str, tuple[int, navigation.Published]] = {}

    def follow(self, simulation: Simulation | None, rates: Mapping[str, float] | None) -> None:
        """Call this after each change. `rates` are the ROS node's; with None only `sample` reads."""
        scene = simulation.scene if simulation else None
        if scene is self._scene:
            return
        while self._cancels:
            self._cancels.pop()()
        if simulation is not self._simulation:
            self.pending.clear()
            self._navigation.clear()
        self._simulation, self.outputs = simulation, {}
        for port in (port for part in _users_parts(scene) for port in part.ports) if scene else ():
            output = port.endpoint
            if simulation and isinstance(output, Output) and output.recorded and output.rate_hz:
                self.outputs[port.key] = output
                if rates is not None:
                    observer = functools.partial(self._store, port.key)
                    for rate in output_rates(port, simulation.scene.ports.values(), rates):
                        self._cancels.append(simulation.every(rate, observer, port.key))
        self.restart()
        self._scene = scene

    def add_navigation(self, key: str, value: navigation.Published) -> None:
        """A costmap is stored as its change since the one before, within one episode."""
        if simulation := self._simulation:
            episode, previous = self._navigation.get(key, (-1, None))
            message = navigation.encode(value, previous if episode == simulation.episode else None)
            self._navigation[key] = simulation.episode, value
            if message:
                text = json.dumps(message, separators=(",", ":"))
                self.pending.append(Record(simulation.episode, simulation.state.step, key, text))

    def restart(self) -> None:
        """Make the next sample read every output."""
        self._last_read.clear()

    def refresh(self) -> None:
        """Make the next sample read the small outputs, which an input can change without a step."""
        for key, output in self.outputs.items():
            if not message_type(output.kind).large:
                self._last_read.pop(key, None)

    def sample(self, state: State) -> list[Record]:
        """The pending messages, and each output's present one. Large ones keep to their rate."""
        for key, output in self.outputs.items():
            if key in self._last_read and output.rate_hz and message_type(output.kind).large:
                due = Ticker[None]((period(output.rate_hz, state.timestep),))
                if due.after(min(self._last_read[key][1], state.step - 1)) > state.step:
                    continue
            self._store(key, state)
        episode = self._simulation.episode if self._simulation else -1
        return [record for record in self.pending if record.episode == episode]

    def _store(self, key: str, state: State) -> None:
        assert self._simulation
        instant = self._simulation.episode, state.step, state.revision
        if self._last_read.get(key) != instant:
            text, failure = _read(self.outputs[key], state)
            self.pending.append(Record(*instant[:2], key, text))
            self._last_read[key] = instant
            if failure and key not in self._warned:
                self._warned.add(key)
                _log.warning(_NOT_RECORDED, key, failure)
