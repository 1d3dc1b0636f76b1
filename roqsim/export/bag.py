"""A recording as a rosbag2 in MCAP, with the topics and frames that the bridge gives that world."""

import math
import os
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, Final

from pydantic import ValidationError
from rosbags import interfaces
from rosbags.rosbag2 import StoragePlugin, Writer

from roqsim.components import link_frames
from roqsim.core.endpoints import Input, Port
from roqsim.core.feeds import Feeds
from roqsim.core.scope import WORLD_FRAME
from roqsim.core.state import State
from roqsim.errors import InputError
from roqsim.export import bag_messages
from roqsim.files import cannot_write
from roqsim.messages import JointState, Odometry, Transforms
from roqsim.recording import Recording, Sample
from roqsim.render.worker import RenderWorker
from roqsim.world.ros_settings import BridgeSettings

# The older of the two layouts of metadata.yaml that rosbags writes, which more releases read.
_BAG_VERSION: Final = 8


def export_bag(
    recording: Recording, samples: Iterable[Sample], sensors: Collection[str], folder: Path
) -> dict[str, int]:
    """`sensors` are port keys. Returns the number of messages by topic. Raises InputError."""
    try:
        settings = BridgeSettings.model_validate(recording.opening.ros, strict=False)
    except ValidationError as error:
        raise recording.store.damaged(f"its ROS settings: {error.errors()[0]['msg']}") from None
    try:
        if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
            raise InputError(f"{folder} exists, and a bag needs a new or empty folder")
        folder = folder.resolve()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".bag", dir=folder.parent) as scratch:
            draft = Path(scratch, folder.name)
            writer = Writer(draft, version=_BAG_VERSION, storage_plugin=StoragePlugin.MCAP)
            with writer, closing(RenderWorker()) as renderer:
                bag = _Bag(writer, settings, sensors, renderer)
                for sample in samples:
                    bag.add(sample)
            draft.rename(folder)
    except OSError as error:
        raise cannot_write(folder, error) from None
    return dict(sorted(bag.counts.items()))


class _Bag:
    """Transforms and odometry go out at every sample, and a sensor no faster than its own rate."""

    def __init__(
        self,
        writer: Writer,
        settings: BridgeSettings,
        sensors: Collection[str],
        imager: RenderWorker,
    ) -> None:
        self.counts: Counter[str] = Counter()
        self._writer, self._settings, self._sensors = writer, settings, sensors
        self._feeds = Feeds(imager, lambda: self._sample.snapshot, None)
        self._connections: dict[tuple[str, str], interfaces.Connection] = {}
        self._ticks: dict[tuple[str, int], int] = {}
        self._static: dict[str, dict[str, Any]] = {}
        self._state: State | None = None

    def add(self, sample: Sample) -> None:
        self._sample: Sample = sample
        state = self._state = sample.restore(self._state)
        self._write("/clock", state.stamp, bag_messages.clock(state.stamp), latched=False)
        static: dict[str, dict[str, Any]] = {}
        for port, latched in self._due(sample):
            topic, message = self._settings.topic(port), self._message(port, state)
            if latched and hasattr(message, "transforms"):
                static[topic] = self._static.setdefault(topic, {})
                static[topic] |= {edge.child_frame_id: edge for edge in message.transforms}
            else:
                self._write(topic, state.stamp, message, latched=latched)
        # A late subscriber gets a player's last message only, so each holds all before it.
        for topic, edges in static.items():
            self._write(topic, state.stamp, bag_messages.tf(list(edges.values())), latched=True)

    def _due(self, sample: Sample) -> Iterator[tuple[Port, bool]]:
        scene, settings = sample.scene, self._settings
        for port in scene.ports.values():
            output = port.endpoint
            if (
                isinstance(output, Input)
                or (port.topic == "tf_static" and not settings.publish_static_tf)
                or (output.name in link_frames.ENDPOINTS and not settings.publish_link_frames)
            ):
                continue
            if output.rate_hz and output.kind in (Transforms, Odometry, JointState):
                yield port, False
            elif not output.rate_hz or port.key in self._sensors:
                rate = settings.rates.get(output.name, output.rate_hz or 0.0)
                tick = math.floor(sample.sim_time * rate + 1e-6)
                source = port.key, scene.tags.get(port.entity or "", 0)
                if self._ticks.get(source) != tick:
                    self._ticks[source] = tick
                    yield port, not output.rate_hz

    def _message(self, port: Port, state: State) -> Any:
        prefix = self._settings.frame_prefix.replace("{entity}", port.entity or "")
        message = self._feeds.read(port, state)
        return bag_messages.to_ros(message, lambda f: f if f == WORLD_FRAME else prefix + f)

    def _write(self, topic: str, stamp: int, message: Any, *, latched: bool) -> None:
        kind, types = message.__msgtype__, bag_messages.TYPES
        if (topic, kind) not in self._connections:
            self._connections[topic, kind] = self._writer.add_connection(
                topic, kind, typestore=types, offered_qos_profiles=[_qos(latched)]
            )
        self._writer.write(
            self._connections[topic, kind], stamp, types.serialize_cdr(message, kind)
        )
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
