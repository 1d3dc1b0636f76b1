"""A mirrored robot's outputs: the simulator's own lidars and cameras, and what the server reports."""

import functools
import logging
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from roqsim import messages
from roqsim.components.common.camera_config import CameraConfig
from roqsim.components.sensors.camera import OPTICAL_IN_BODY, Camera
from roqsim.components.sensors.lidar import Lidar, LidarConfig
from roqsim.components.sensors.lidar_3d import Lidar3d, Lidar3dConfig
from roqsim.core.component import AnyComponent
from roqsim.core.endpoints import Endpoint, ImageOutput, Output, Port
from roqsim.core.feeds import Cancel, Feeds, Listener
from roqsim.core.scope import Scope
from roqsim.errors import InputError, NotFoundError
from roqsim.geometry import MAX_COORDINATE, ZERO, Pose, conjugate, vec3
from roqsim.messages import JointState, Odometry, Transform, Transforms
from roqsim.physics.state import State
from roqsim.stream.mirror.mirror import Mirror
from roqsim.stream.protocol.frame import (
    Detail,
    JointKind,
    Optics,
    Sensor,
    SensorKind,
    Sweep,
    as_pose,
)
from roqsim.stream.protocol.sensor_notes import OUTPUTS, Notes

# A mirror's step is a nanosecond, so this is every frame whose time is new.
_EVERY_FRAME = 1e9
_EXACT = (0.0,) * 6
_WIDTHS = {JointKind.FIXED: (0, 0), JointKind.SPHERICAL: (4, 3), JointKind.FLOATING: (7, 6)}

_log = logging.getLogger("roqsim")


class Onboard:
    """The endpoints of the object `name`, for as long as `fits` holds. Use it on the mirror's thread.

    `odom`, `tf` and `joint_states` need frames with the object's detail. They are ground truth, in
    the world, which is called `world_frame`. A sensor has the frame and the topics that the server
    notes for it. `angles` and `camera_rate_hz` win over its notes, and with neither a lidar goes all
    round and a camera has 10 Hz.
    """

    def __init__(
        self,
        mirror: Mirror,
        name: str,
        *,
        angles: tuple[float | None, float | None] = (None, None),
        camera_rate_hz: float | None = None,
        world_frame: str = "odom",
    ) -> None:
        self.name = name
        self._mirror = mirror
        self._angles = angles
        self._camera_rate_hz = camera_rate_hz
        self._world_frame = world_frame
        self._sensors = mirror.find(name).sensors
        self._labels = _labels(self._sensors)
        self._notes = [Notes(sensor.notes) for sensor in self._sensors]
        self._feeds = Feeds(mirror.renderer, mirror.snapshot, None)
        self._episode, self._generation = mirror.episode, mirror.generation
        self._sensed: dict[object, int] = {}
        self._components: dict[int, AnyComponent] = {}
        self.ports: dict[str, Port] = {}
        self._add("robot", self._reports(), Notes(""))
        for index, sensor in enumerate(self._sensors):
            try:
                self._add(f"sensor_{index}", self._outputs(index, sensor), self._notes[index])
            except (ValidationError, InputError) as error:
                cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
                _log.warning("the sensor %r is left out: %s", sensor.name[:200], cause)

    def _add(self, component: str, outputs: Iterator[Endpoint], notes: Notes) -> None:
        for output in outputs:
            if output.topic not in self.ports:  # As when colour and depth share their frame.
                topic = notes.topic(output.name) or output.topic
                self.ports[output.topic] = Port(output, component, self.name, "", topic)

    @property
    def fits(self) -> bool:
        """Whether the mirror still has the object, with the same sensors."""
        if self.name not in self._mirror.tags:
            return False
        sensors = self._mirror.find(self.name).sensors
        return list(map(_description, sensors)) == list(map(_description, self._sensors))

    def read(self, output: str | Port) -> Any:
        """The message for the mirror's present frame. `ports` has the outputs by name."""
        if isinstance(output, str):
            if output not in self.ports:
                raise NotFoundError("output", output, self.ports)
            output = self.ports[output]
        self._rebind()
        return self._feeds.read(output, self._mirror.state)

    def subscribe(
        self, port: Port, listener: Listener, rates: Mapping[str, float] | None = None
    ) -> Cancel:
        """Camera listeners run on the render thread, and the others within `sense`."""
        return self._feeds.subscribe(port, listener, self._mirror.state, (), rates or {})

    def sense(self, *, everything: bool = False) -> None:
        """Tell the listeners what has fallen due by the present frame.

        With `everything`, each gets a message of this frame, due or not, before this returns.
        """
        schedule, state = self._feeds.schedule, self._mirror.state
        self._rebind()
        if self._episode != self._mirror.episode:
            self._episode = self._mirror.episode
            schedule.rewind()
        sensed, self._sensed = self._sensed, {}
        for ticker in schedule.tickers:
            last = self._sensed[ticker] = sensed.get(ticker, -1)
            if state.step >= ticker.due or (everything and last != state.step):
                ticker.due, self._sensed[ticker] = ticker.after(state.step), state.step
                for observer in ticker.tasks:
                    observer(state)
        if everything:
            self._feeds.wait_for_images()

    def _rebind(self) -> None:
        if self._generation != self._mirror.generation:
            self._generation = self._mirror.generation
            for index, component in self._components.items():
                self._bind(index, component)

    def _bind(self, index: int, component: AnyComponent) -> None:
        mirror = self._mirror
        if isinstance(self._sensors[index].spec, Sweep):
            carrier = mirror.state.model.body(mirror.carrier(mirror.tags[self.name], index)).name
            component.config = component.config.model_copy(update={"exclude_body": carrier})
        component.bind(Scope(mirror.names, None, component.label, 0))

    def _outputs(self, index: int, sensor: Sensor) -> Iterator[Endpoint]:
        label, spec, component = self._labels[index], sensor.spec, None
        mount = {
            "body": f"{self.name}/sensor_{index}",
            "frame_id": self._frame_id(index),
            "emit_static_tf": False,
        }
        notes, (first, last) = self._notes[index], self._angles
        if isinstance(spec, Sweep):
            first = notes.number("from", 0.0) if first is None else first
            last = notes.number("to", math.tau) if last is None else last
            component = _lidar(spec, label, mount, (first, last), scan=bool(notes.topic("scan")))
        elif isinstance(spec, Optics):
            rate = self._camera_rate_hz or notes.number("rate", 10.0)
            keys = {"rate_hz": rate, "points": bool(notes.topic("points"))}
            component = _camera(spec, sensor.kind, label, mount | keys)
        outputs: list[Endpoint] = []
        if component:
            self._bind(index, component)
            self._components[index] = component
            outputs += component.endpoints()
        elif sensor.kind is SensorKind.IMU:
            read = functools.partial(self._imu, index)
            outputs.append(Output("imu", messages.Imu, "imu/data", _EVERY_FRAME, read))
        for output in outputs:
            if isinstance(output, ImageOutput):
                if output.name in OUTPUTS[sensor.kind]:
                    yield replace(output, view=self._viewer(index))
            elif output.topic in self.ports:
                yield replace(output, topic=f"{label}/{output.topic}")
            else:
                yield output

    def _viewer(self, index: int) -> Callable[[], Any]:
        return lambda: self._mirror.view(self._mirror.tags[self.name], index)

    def _frame_id(self, index: int) -> str:
        optical = isinstance(self._sensors[index].spec, Optics)
        usual = self._labels[index] + ("_optical_frame" if optical else "_frame")
        return self._notes[index].frame or usual

    def _imu(self, index: int, state: State) -> messages.Imu:
        sensor = self._mirror.find(self.name).sensors[index]
        felt, spin = vec3(sensor.reading[:3]), vec3(sensor.reading[3:])
        orientation = _unit(sensor.pose).orientation
        return messages.Imu(state.stamp, self._frame_id(index), orientation, spin, felt, ZERO, 0, 0)

    def _reports(self) -> Iterator[Output]:
        yield Output("tf", Transforms, "tf", _EVERY_FRAME, self._transforms)
        yield Output("odom", Odometry, "odom", _EVERY_FRAME, self._odometry)
        yield Output("joint_states", JointState, "joint_states", _EVERY_FRAME, self._joints)

    @property
    def _detail(self) -> Detail:
        if (detail := self._mirror.frame.detail) is None:
            raise InputError(f"the frame has no detail: select {self.name!r} in the update")
        return detail

    def _base(self) -> tuple[str, Pose]:
        detail, mirror = self._detail, self._mirror
        pose = detail.pose or mirror.state.body_pose(mirror.root(self.name))
        return (detail.frames[0][0] if detail.frames else "") or "base_link", pose

    def _odometry(self, state: State) -> Odometry:
        base, pose = self._base()
        twist = self._detail.twist.rotated(conjugate(pose.orientation))
        return Odometry(state.stamp, self._world_frame, base, pose, twist, _EXACT, _EXACT)

    def _transforms(self, state: State) -> Transforms:
        """The protocol has no tree of frames, so the base is the parent of all."""
        base, pose = self._base()
        frames = {name: _unit(place) for name, place in self._detail.frames[1:]}
        for index, sensor in enumerate(self._mirror.find(self.name).sensors):
            turn = OPTICAL_IN_BODY if isinstance(sensor.spec, Optics) else Pose()
            frames[self._frame_id(index)] = _unit(sensor.pose) @ turn
        below = (
            Transform(base, name, place.relative_to(pose))
            for name, place in frames.items()
            if name not in ("", base, self._world_frame)
        )
        return Transforms(state.stamp, [Transform(self._world_frame, base, pose), *below])

    def _joints(self, state: State) -> JointState:
        """The protocol has no efforts."""
        detail, message = self._detail, JointState(state.stamp, [], [], [], [])
        q = v = 0
        for joint in detail.joints:
            if (
                joint.kind not in _WIDTHS
                and q < len(detail.coordinates)
                and v < len(detail.velocities)
            ):
                message.names.append(joint.name)
                message.positions.append(detail.coordinates[q])
                message.velocities.append(detail.velocities[v])
            positions, velocities = _WIDTHS.get(joint.kind, (1, 1))
            q, v = q + positions, v + velocities
        return message


def _description(sensor: Sensor) -> object:
    return sensor[:3], sensor.notes


def _unit(pose: Pose) -> Pose:
    return as_pose(pose.position + pose.orientation)


def _labels(sensors: tuple[Sensor, ...]) -> list[str]:
    """Names fit for topics. A camera's colour and depth share one, if they are in the same place."""
    labels: list[str] = []
    for index, sensor in enumerate(sensors):
        label = re.sub(r":(color|depth)$", "", sensor.name[:80])
        label = re.sub(r"[^A-Za-z0-9]+", "_", label).strip("_")
        label = label if label[:1].isalpha() else f"sensor_{index}"
        namesakes = (other for other, name in zip(sensors, labels, strict=False) if name == label)
        if any(other.kind is sensor.kind or other.pose != sensor.pose for other in namesakes):
            label += f"_{index}"
        labels.append(label)
    return labels


def _lidar(
    sweep: Sweep, label: str, mount: dict[str, Any], angles: tuple[float, float], *, scan: bool
) -> AnyComponent:
    keys: dict[str, Any] = mount | {
        "rays": sweep.yaw_samples,
        "angle_min": angles[0],
        "angle_max": angles[1],
        "range_min": sweep.range_min,
        "max_range": min(sweep.range_max, MAX_COORDINATE),
        "rate_hz": round(abs(sweep.spin_rate) / math.tau, 6) or 10.0,
    }
    if sweep.pitch_samples == 1 and sweep.pitch_min == 0:
        return Lidar(LidarConfig(**keys), label)
    keys |= {"elevation_min": sweep.pitch_min, "elevation_max": sweep.pitch_max}
    return Lidar3d(Lidar3dConfig(channels=sweep.pitch_samples, scan=scan, **keys), label)


def _camera(optics: Optics, kind: SensorKind, label: str, keys: dict[str, Any]) -> AnyComponent:
    half = math.atan(math.tan(optics.view / 2) * optics.height / optics.width)
    config = CameraConfig(
        width=optics.width,
        height=optics.height,
        fovy=math.degrees(2 * half),
        topic_prefix=label,
        depth=kind is SensorKind.DEPTH,
        near=optics.near,
        clip_near=optics.near,
        clip_far=min(optics.far, MAX_COORDINATE),
        **keys,
    )
    return Camera(config, label)
