"""A scene's sensor components, as the protocol describes them."""

import math
import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from roqsim.core.assembly import Part
from roqsim.core.component_info import ComponentInfo
from roqsim.core.scene import Scene
from roqsim.messages import Imu
from roqsim.optics.imaging import Lens
from roqsim.physics.state import Frame
from roqsim.stream.protocol import sensor_notes
from roqsim.stream.protocol.frame import ImuLimits, Optics, Sensor, SensorKind, Sweep
from roqsim.stream.protocol.profile import MAX_IMAGE_PIXELS, MAX_IMAGE_SIDE

_UNLIMITED = float(np.finfo(np.float32).max)
_NO_NOISE, _GAUSSIAN = 0, 1
# The protocol gives a lens as one angle. That counts as exact if no pixel is further off than this.
_LENS_TOLERANCE = 1.0
# Radians. A pinhole that stands in for a fisheye is no wider than this.
_WIDEST = math.radians(120)


class Mounted(NamedTuple):
    """`address` is the component's. `frame` has x forward and z up."""

    sensor: Sensor
    frame: Frame
    address: str
    rate_hz: float  # Of a camera's images, and 0 for other sensors.


def mounted_sensors(scene: Scene) -> Iterator[Mounted]:
    """Call it on the stepping thread, since it asks the components."""
    for part in scene.parts:
        info = part.component.describe()
        if info.mount:
            for sensor in _sensors(part, info):
                noted = sensor._replace(notes=_notes(sensor, part, info))
                yield Mounted(
                    noted, info.mount, part.address, info.optics.rate_hz if info.optics else 0
                )


def _sensors(part: Part, info: ComponentInfo) -> Iterator[Sensor]:
    """The protocol knows cameras, lidars and IMUs."""
    label = part.plan.label
    if camera := info.optics:
        optics, manual = _optics(camera.view.lens), camera.supply is not None
        yield Sensor(SensorKind.RGB, f"{label}:color", optics, manual)
        if depth := camera.depth:
            optics = optics._replace(
                near=depth.near,
                far=depth.far,
                noise=_GAUSSIAN if depth.stddev or depth.bias else _NO_NOISE,
                noise_mean=depth.bias,
                noise_stddev=depth.stddev,
            )
            yield Sensor(SensorKind.DEPTH, f"{label}:depth", optics, manual)
    elif beams := info.sweep:
        spin = math.tau * beams.rate_hz
        sweep = Sweep(beams.rays, beams.channels, *beams.elevations, *beams.ranges, spin)
        yield Sensor(SensorKind.LIDAR, label, sweep)
    elif any(port.endpoint.kind is Imu for port in part.ports):
        yield Sensor(SensorKind.IMU, label, ImuLimits(_UNLIMITED, _UNLIMITED))


def _notes(sensor: Sensor, part: Part, info: ComponentInfo) -> str:
    """Topics are relative to the entity's namespace."""
    home = part.entity.namespace if part.entity else ""
    topics = {
        port.endpoint.name: posixpath.join(
            "" if port.namespace == home else port.namespace, port.topic
        )
        for port in part.ports
        if port.endpoint.name in sensor_notes.OUTPUTS[sensor.kind]
    }
    numbers = {"rate": info.optics.rate_hz} if info.optics else {}
    if info.sweep and info.sweep.angles != (0, math.tau):
        numbers = dict(zip(("from", "to"), info.sweep.angles, strict=True))
    return sensor_notes.write(info.frame_id, topics, **numbers)


def omissions(model: mujoco.MjModel, sensors: Sequence[Mounted], scene: Scene) -> Iterator[str]:
    """What a client does not get of the scene's sensors as they are, in words for the user."""
    carriers = set(model.body_rootid[model.geom_bodyid].tolist()) - {0}
    unsent = {s.address for s in sensors if model.body_rootid[s.frame.body] not in carriers}
    if unsent:
        yield f"the stream sends sensors with their objects, so it lacks {', '.join(sorted(unsent))}"
    for part in scene.parts:
        if (camera := part.component.describe().optics) and part.address not in unsent:
            lens = camera.view.lens
            sent = _optics(lens)
            if not lens.is_ideal(_LENS_TOLERANCE) or sent.width != lens.width:
                yield (
                    f"the stream cannot describe the lens of {part.address}, so a client sees it as "
                    f"a centred pinhole of {sent.width} x {sent.height} pixels, "
                    f"{math.degrees(sent.view):.0f} degrees wide"
                )


def _optics(lens: Lens) -> Optics:
    """The nearest lens in the protocol: a centred pinhole with square pixels, of a limited size."""
    spread = lens.width / lens.fx
    angle = min(spread, _WIDEST) if lens.fisheye else 2 * math.atan(spread / 2)
    width, height = lens.width, lens.height
    scale = min(
        1.0, math.sqrt(MAX_IMAGE_PIXELS / (width * height)), MAX_IMAGE_SIDE / max(width, height)
    )
    width, height = (max(int(side * scale), 1) for side in (width, height))
    return Optics(width, height, lens.near, lens.far, angle)
