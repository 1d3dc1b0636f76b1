"""The calibration that an MJCF camera states."""

from dataclasses import replace

import mujoco

from roqsim.errors import InputError
from roqsim.optics.imaging import Lens


def calibrated(lens: Lens, model: mujoco.MjModel, camera: int) -> Lens:
    """`lens` with the camera's focal lengths, principal point and distortion, where it has them.

    At another size than the camera's `resolution`, the view from top to bottom is kept. The
    distortion applies only if the camera's projection is that of `lens`.
    """
    if (model.cam_projection[camera] == mujoco.mjtProjection.mjPROJ_FISHEYE) == lens.fisheye:
        stated = model.cam_distortion[camera]
        count = 4 if lens.fisheye else 8 if stated[5:].any() else 5
        lens = replace(lens, distortion=tuple(stated[:count].tolist()) if stated.any() else ())
    sensor_width, sensor_height = model.cam_sensorsize[camera].tolist()
    if not (sensor_width and sensor_height):
        return lens
    focal_x, focal_y, offset_x, offset_y = model.cam_intrinsic[camera].tolist()
    if min(focal_x, focal_y) <= 0:
        name = model.camera(camera).name
        raise InputError(f"the camera {name!r} has a `sensorsize`, so it needs a `focal` above 0")
    columns, rows = model.cam_resolution[camera].tolist()
    # These are pixels per unit of length on the sensor. Without a resolution, pixels are square.
    down = lens.height / sensor_height
    across = lens.height / rows * columns / sensor_width if columns * rows > 1 else down
    return replace(
        lens,
        fx=focal_x * across,
        fy=focal_y * down,
        cx=(lens.width - 1) / 2 - offset_x * across,
        cy=(lens.height - 1) / 2 - offset_y * down,
    )
