"""A recording as a rosbag2 in MCAP, with the topics and frames that the bridge gives that world."""

import functools
import itertools
import logging
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Final

from pydantic import ValidationError
from rosbags import interfaces
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import TypesysError

from roqsim.core.endpoints import Input, Output, Port
from roqsim.core.feeds import Feeds
from roqsim.core.memory import HasTrace
from roqsim.errors import InputError
from roqsim.export import bag_messages
from roqsim.messages import JointState, Odometry, Transforms, ros_classes
from roqsim.messages.declaration import message_type, to_ros
from roqsim.outputs import exits
from roqsim.outputs.files import cannot_write
from roqsim.physics.snapshot import Snapshot
from roqsim.physics.state import State
from roqsim.recording import Recording, Sample
from roqsim.recording.read.interpolation import Interval
from roqsim.recording.read.stored_outputs import NotStoredError, StoredComponent
from roqsim.render.worker import RenderWorker
from roqsim.world.config.ros_settings import BridgeSettings

# The older of the two layouts of metadata.yaml that rosbags writes, which more releases read.
_BAG_VERSION: Final = 8
_TF = "tf2_msgs/msg/TFMessage"

_log = logging.getLogger("roqsim")


def export_bag(
    recording: Recording, samples: Iterable[Sample], sensors: Collection[str], folder: Path
) -> dict[str, int]:
    """`sensors` are port keys. Returns the number of messages by topic. Raises InputError."""
    try:
        settings = BridgeSettings.model_validate(recording.first_scene.ros, strict=False)
    except ValidationError as error:
        raise recording.store.damaged(f"its ROS settings: {error.errors()[0]['msg']}") from None
    try:
        if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
            raise InputError(f"{folder} exists, and a bag needs a new or empty folder")
        folder = folder.resolve()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            scratch = tempfile.TemporaryDirectory(prefix=".bag", dir=folder.parent)
            held.callback(exits.before_exit(scratch.cleanup))
            draft = Path(held.enter_context(scratch), folder.name)
            writer = Writer(draft, version=_BAG_VERSION, storage_plugin=StoragePlugin.MCAP)
            with writer, closing(RenderWorker()) as renderer:
                bag = _Bag(writer, settings, sensors, renderer)
                for sample, following in itertools.pairwise(itertools.chain(samples, [None])):
                    assert sample
                    bag.add(sample, following)
            draft.rename(folder)
    except OSError as error:
        raise cannot_write(folder, error) from None
    return dict(sorted(bag.counts.items()))


class _Bag:
    """Each output goes out at the steps at which it would have in the live run."""

    def __init__(
        self,
        writer: Writer,
        settings: BridgeSettings,
        sensors: Collection[str],
        imager: RenderWorker,
    ) -> None:
        self.counts: Counter[str] = Counter()
        self._writer, self._settings, self._sensors = writer, settings, sensors
        self._imager = imager
        self._connections: dict[tuple[str, str], interfaces.Connection] = {}
        self._latched: set[tuple[str, int]] = set()
        self._static: dict[str, dict[str, Any]] = {}
        self._due: list[tuple[Port, Any]] = []
        self._state: State | None = None
        self._generation: int | None = None
        self._types: dict[str, bag_messages.Types] = {}
        self._warned: set[str] = set()

    def add(self, sample: Sample, following: Sample | None) -> None:
        """Write what was due from `sample` on, and before the next one."""
        self._sample: Sample = sample
        self._interval = interval = Interval(sample, following or sample)
        sample.recall()
        if sample.generation != self._generation:
            self._state = sample.restore(self._state)
            self._subscribe(self._state)
        schedule, end = self._feeds.schedule, following.step if following else sample.step + 1
        while (step := schedule.due) < end:
            state = self._state = interval.restore(step, self._state)
            for ticker in schedule.tickers:
                if ticker.due == step:
                    ticker.due = ticker.after(step)
                    for observer in ticker.tasks:
                        observer(state)
            schedule.update()
            self._feeds.wait_for_images()
            self._write_due(state.stamp)

    def _subscribe(self, state: State) -> None:
        scene, settings = self._sample.rebuilt.scene, self._settings
        self._generation = self._sample.generation
        self._feeds = feeds = Feeds(self._imager, self._snapshot, None)
        components = {part.address: part.component for part in scene.parts}
        if rate := settings.clock_rate_hz:
            feeds.every([rate], self._write_clock, state, "clock")
        for port in filter(self._wanted, scene.ports.values()):
            output, component = port.endpoint, components[port.component]
            source = port.key, scene.tags.get(port.entity or "", 0)
            if source in self._latched:
                continue
            if isinstance(output, Input) or not output.rate_hz:
                self._latched.add(source)
            if isinstance(component, StoredComponent):
                port = self._stored(port, component)
            listener = functools.partial(self._note, port)
            if isinstance(component, HasTrace) and isinstance(output, Output) and output.reader:
                listener = functools.partial(self._note_traced, port, component, output.reader())
                rate = settings.rates.get(output.name, component.control_rate_hz)
                feeds.every([rate], listener, state, port.key)
            else:
                feeds.subscribe(port, listener, state, scene.ports.values(), settings.rates)
        for ticker in feeds.schedule.tickers:
            ticker.due = ticker.after(state.step - 1)
        feeds.schedule.update()
        self._write_due(state.stamp)

    def _wanted(self, port: Port) -> bool:
        output = port.endpoint
        if isinstance(output, Input) or not self._settings.publishes(port):
            return False
        usual = not output.rate_hz or output.kind in (Transforms, Odometry, JointState)
        return usual or port.key in self._sensors

    def _stored(self, port: Port, component: StoredComponent) -> Port:
        """The port of a user's component, reading None where the recording has no message."""
        output = port.endpoint
        assert isinstance(output, Output)
        stored = next(one for one in component.document.outputs if one.name == output.name)
        if stored.definitions and stored.ros_type not in self._types:
            try:
                self._types[stored.ros_type] = bag_messages.types_from(
                    stored.definitions, stored.defaults
                )
            except (InputError, TypesysError) as error:
                self._warn(port, error)

        def read(state: State) -> Any:
            try:
                return output.read(state)
            except NotStoredError as error:
                if error.__cause__:
                    self._warn(port, error.__cause__)
                return None

        return replace(port, endpoint=replace(output, read=read))

    def _warn(self, port: Port, cause: object) -> None:
        if port.key not in self._warned:
            self._warned.add(port.key)
            _log.warning("messages of %s are left out: %s", port.key, cause)

    def _snapshot(self) -> Snapshot:
        assert self._state
        return Snapshot.take(
            self._state, self._sample.generation, 0, self._sample.rebuilt.scene.tags
        )

    def _note(self, port: Port, message: Any) -> None:
        if message is not None:
            self._due.append((port, message))

    def _note_traced(
        self, port: Port, component: HasTrace, estimate: Callable[[State], Any], state: State
    ) -> None:
        """The estimate is always made, since each covers the time since the one before."""
        message = estimate(state)
        if port.endpoint.name not in self._settings.rates:
            if state.step == self._sample.step:
                message = self._feeds.read(port, state)
            else:
                message = self._interval.traced(port.component, component, state) or message
        self._note(port, message[port.endpoint.name] if isinstance(message, dict) else message)

    def _write_clock(self, state: State) -> None:
        clock = self._build("rosgraph_msgs/msg/Clock", [state.stamp])
        self._write("/clock", state.stamp, clock, latched=False)

    def _write_due(self, stamp: int) -> None:
        static: dict[str, dict[str, Any]] = {}
        for port, native in self._due:
            topic = self._settings.topic(port)
            latched = not (isinstance(port.endpoint, Input) or port.endpoint.rate_hz)
            try:
                message = self._message(port, native)
                if latched and message.__msgtype__ == _TF:
                    static[topic] = self._static.setdefault(topic, {})
                    static[topic] |= {edge.child_frame_id: edge for edge in message.transforms}
                else:
                    self._write(topic, stamp, message, latched=latched)
            except (OSError, MemoryError):
                raise
            except Exception as error:  # A user's message need not fit the type that it declares.
                self._warn(port, error)
        self._due.clear()
        # A late subscriber gets only a player's last message, so each holds all earlier transforms.
        for topic, edges in static.items():
            message = self._types_of(_TF).store.types[_TF](list(edges.values()))
            self._write(topic, stamp, message, latched=True)

    def _message(self, port: Port, message: Any) -> Any:
        kind = port.endpoint.kind
        if not (names := message_type(kind).ros_types):
            raise InputError(f"ROS has no message for {kind.__name__}")
        if names[0] not in self._types_of(names[0]).store.types:
            try:
                definitions = ros_classes.definitions(names[0])
            except InputError as error:
                raise InputError(f"{error}, and the recording does not describe it") from None
            defaults = ros_classes.defaults(definitions)
            self._types[names[0]] = bag_messages.types_from(definitions, defaults)
        return self._build(names[0], to_ros(message), self._settings.renaming(port.entity))

    def _types_of(self, name: str) -> bag_messages.Types:
        return self._types.get(name) or bag_messages.standard_types()

    def _build(self, name: str, fields: Any, rename: Callable[[str], str] = str) -> Any:
        return bag_messages.build(self._types_of(name), name, fields, rename)

    def _write(self, topic: str, stamp: int, message: Any, *, latched: bool) -> None:
        kind = message.__msgtype__
        types = self._types_of(kind).store
        content = types.serialize_cdr(message, kind)
        if (topic, kind) not in self._connections:
            self._connections[topic, kind] = self._writer.add_connection(
                topic, kind, typestore=types, offered_qos_profiles=[_qos(latched)]
            )
        self._writer.write(self._connections[topic, kind], stamp, content)
        self.counts[topic] += 1


def _qos(latched: bool) -> interfaces.Qos:
    durability, forever = interfaces.QosDurability, interfaces.QosTime(0, 0)
    return interfaces.Qos(
        history=interfaces.QosHistory.KEEP_LAST,
        depth=1 if latched else 10,
        reliability=interfaces.QosReliability.RELIABLE,
        durability=durability.TRANSIENT_LOCAL if latched else durability.VOLATILE,
        deadline=forever,
        lifespan=forever,
        liveliness=interfaces.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=forever,
        avoid_ros_namespace_conventions=False,
    )
