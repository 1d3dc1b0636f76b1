"""A scene's sensor components, as the wire describes them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from roqsim.components.camera import BODY_IN_OPTICAL, Camera
from roqsim.components.imu import ImuConfig
from roqsim.components.lidar import BeamsConfig
from roqsim.components.lidar_3d import Lidar3dConfig
from roqsim.core.scene import Scene
from roqsim.core.scope import Scope
from roqsim.core.state import Frame
from roqsim.stream.frame import ImuLimits, Optics, Sensor, SensorKind, Sweep
from roqsim.stream.profile import MAX_IMAGE_PIXELS

_UNLIMITED = float(np.finfo(np.float32).max)
_NO_NOISE, _GAUSSIAN = 0, 1
# The wire gives a lens as one angle. It is sent if that misplaces no pixel by more than this.
_LENS_TOLERANCE = 1.0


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
            yield from _camera(part.component, part.address)
        elif isinstance(config, BeamsConfig | ImuConfig):
            frame = config.locate(Scope(scene.names, part.entity, part.address, 0))
            if isinstance(config, ImuConfig):
                sensor = Sensor(SensorKind.IMU, label, ImuLimits(_UNLIMITED, _UNLIMITED))
            else:
                sensor = Sensor(SensorKind.LIDAR, label, _sweep(config))
            yield Mounted(sensor, frame, part.address)


def _sweep(config: BeamsConfig) -> Sweep:
    rows = (1, 0.0, 0.0)
    if isinstance(config, Lidar3dConfig):
        rows = config.channels, config.elevation_min, config.elevation_max
    return Sweep(config.rays, *rows, config.range_min, config.max_range, math.tau * config.rate_hz)


def _camera(camera: Camera, address: str) -> Iterator[Mounted]:
    config, view = camera.config, camera.view()
    lens = view.lens
    if not lens.is_ideal(_LENS_TOLERANCE) or lens.width * lens.height > MAX_IMAGE_PIXELS:
        return  # The wire has no words for it.
    frame = Frame(view.frame.body, view.frame.offset @ BODY_IN_OPTICAL)
    manual = config.source == "manual"
    angle = 2 * math.atan(0.5 * lens.width / lens.fx)
    optics = Optics(lens.width, lens.height, lens.near, lens.far, angle)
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
