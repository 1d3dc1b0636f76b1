"""A scene's sensor components, as the wire describes them."""

import math
import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from roqsim.components.sensors.camera import BODY_IN_OPTICAL, Camera
from roqsim.components.sensors.imu import ImuConfig
from roqsim.components.sensors.lidar import BeamsConfig
from roqsim.components.sensors.lidar_3d import Lidar3dConfig
from roqsim.core.assembly import Part
from roqsim.core.scene import Scene
from roqsim.core.scope import Scope
from roqsim.optics.imaging import Lens
from roqsim.physics.state import Frame
from roqsim.stream.protocol import sensor_notes
from roqsim.stream.protocol.frame import ImuLimits, Optics, Sensor, SensorKind, Sweep
from roqsim.stream.protocol.profile import MAX_IMAGE_PIXELS, MAX_IMAGE_SIDE

_UNLIMITED = float(np.finfo(np.float32).max)
_NO_NOISE, _GAUSSIAN = 0, 1
# The wire gives a lens as one angle. That counts as exact if no pixel is further off than this.
_LENS_TOLERANCE = 1.0
# Radians. A pinhole that stands in for a fisheye is no wider than this.
_WIDEST = math.radians(120)


class Mounted(NamedTuple):
    """`address` is the component's. `frame` has x forward and z up."""

    sensor: Sensor
    frame: Frame
    address: str
    rate_hz: float = 0.0


def mounted_sensors(scene: Scene) -> Iterator[Mounted]:
    """On the stepping thread, since it asks the components."""
    for part in scene.parts:
        config, label = part.plan.config, part.plan.label
        if isinstance(part.component, Camera):
            yield from (_noted(one, part) for one in _camera(part.component, part.address))
        elif isinstance(config, BeamsConfig | ImuConfig):
            frame = config.locate(Scope(scene.names, part.entity, part.address, 0))
            if isinstance(config, ImuConfig):
                sensor = Sensor(SensorKind.IMU, label, ImuLimits(_UNLIMITED, _UNLIMITED))
            else:
                sensor = Sensor(SensorKind.LIDAR, label, _sweep(config))
            yield _noted(Mounted(sensor, frame, part.address), part)


def _noted(mounted: Mounted, part: Part) -> Mounted:
    """Topics count from the entity's namespace."""
    sensor, config = mounted.sensor, part.plan.config
    home = part.entity.namespace if part.entity else ""
    topics = {
        port.endpoint.name: posixpath.join(
            "" if port.namespace == home else port.namespace, port.topic
        )
        for port in part.ports
        if port.endpoint.name in sensor_notes.OUTPUTS[sensor.kind]
    }
    numbers = {"rate": mounted.rate_hz} if mounted.rate_hz else {}
    if isinstance(config, BeamsConfig) and (config.angle_min, config.angle_max) != (0, math.tau):
        numbers = {"from": config.angle_min, "to": config.angle_max}
    notes = sensor_notes.write(getattr(part.component, "frame_id", ""), topics, **numbers)
    return mounted._replace(sensor=sensor._replace(notes=notes))


def omissions(model: mujoco.MjModel, sensors: Sequence[Mounted], scene: Scene) -> Iterator[str]:
    """What a client does not get of the scene's sensors as they are, in words for the user."""
    carriers = set(model.body_rootid[model.geom_bodyid].tolist()) - {0}
    unsent = {s.address for s in sensors if model.body_rootid[s.frame.body] not in carriers}
    if unsent:
        yield f"the stream sends sensors with their objects, so it lacks {', '.join(sorted(unsent))}"
    for part in scene.parts:
        if isinstance(part.component, Camera) and part.address not in unsent:
            lens = part.component.view().lens
            sent = _optics(lens)
            if not lens.is_ideal(_LENS_TOLERANCE) or sent.width != lens.width:
                yield (
                    f"the stream cannot describe the lens of {part.address}, so a client sees it as "
                    f"a centred pinhole of {sent.width} x {sent.height} pixels, "
                    f"{math.degrees(sent.view):.0f} degrees wide"
                )


def _optics(lens: Lens) -> Optics:
    """The nearest that the wire has: a centred pinhole with square pixels, of a limited size."""
    spread = lens.width / lens.fx
    angle = min(spread, _WIDEST) if lens.fisheye else 2 * math.atan(spread / 2)
    width, height = lens.width, lens.height
    scale = min(
        1.0, math.sqrt(MAX_IMAGE_PIXELS / (width * height)), MAX_IMAGE_SIDE / max(width, height)
    )
    width, height = (max(int(side * scale), 1) for side in (width, height))
    return Optics(width, height, lens.near, lens.far, angle)


def _sweep(config: BeamsConfig) -> Sweep:
    rows = (1, 0.0, 0.0)
    if isinstance(config, Lidar3dConfig):
        rows = config.channels, config.elevation_min, config.elevation_max
    return Sweep(config.rays, *rows, config.range_min, config.max_range, math.tau * config.rate_hz)


def _camera(camera: Camera, address: str) -> Iterator[Mounted]:
    config, view = camera.config, camera.view()
    frame = Frame(view.frame.body, view.frame.offset @ BODY_IN_OPTICAL)
    manual = config.source == "manual"
    optics = _optics(view.lens)
    sensors = [Sensor(SensorKind.RGB, f"{camera.label}:color", optics, manual)]
    if config.depth or config.points:
        optics = optics._replace(
            near=config.clip_near,
            far=config.clip_far,
            noise=_GAUSSIAN if config.depth_stddev or config.depth_bias else _NO_NOISE,
            noise_mean=config.depth_bias,
            noise_stddev=config.depth_stddev,
        )
        sensors.append(Sensor(SensorKind.DEPTH, f"{camera.label}:depth", optics, manual))
    yield from (Mounted(sensor, frame, address, config.rate_hz) for sensor in sensors)
