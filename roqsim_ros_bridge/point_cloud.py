"""Organised point clouds as PointCloud2."""

import array
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sensor_msgs.msg import PointCloud2, PointField

from roqsim.messages import PointCloud


def _create_cloud(header: Any, fields: list[Any], points: NDArray[np.void]) -> Any:
    """What `sensor_msgs_py.point_cloud2.create_cloud` does for a flat structured array."""
    return PointCloud2(
        header=header,
        fields=fields,
        point_step=points.itemsize,
        data=array.array("B", points.tobytes()),
    )


try:
    from sensor_msgs_py.point_cloud2 import create_cloud
except ImportError:  # The ROS wheels do not have it.
    create_cloud = _create_cloud


def to_message(header: Any, cloud: PointCloud) -> Any:
    """Fields x, y and z, and with colours `rgb`: PCL's float that holds the bytes b, g, r, 0."""
    height, width, _ = cloud.points.shape
    names = ["x", "y", "z"] if cloud.colors is None else ["x", "y", "z", "rgb"]
    values = np.zeros((height, width, len(names)), np.float32)
    values[..., :3] = cloud.points
    if cloud.colors is not None:
        values.view(np.uint8)[..., 12:15] = cloud.colors[..., ::-1]
    fields = [
        PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
        for index, name in enumerate(names)
    ]
    points = values.view([(name, np.float32) for name in names]).ravel()
    message = create_cloud(header, fields, points)
    # sensor_msgs_py releases differ on which axis is the width, so the shape is set here.
    message.height, message.width, message.row_step = height, width, width * points.itemsize
    message.is_dense = False
    return message
