"""Organised point clouds as PointCloud2."""

import array
from typing import Any

from sensor_msgs.msg import PointCloud2, PointField

from roqsim.messages import PointCloud, cloud_packing


def to_message(header: Any, cloud: PointCloud) -> Any:
    fields, data = cloud_packing.pack(cloud)
    height, width, point_step = data.shape
    return PointCloud2(
        header=header,
        height=height,
        width=width,
        fields=[PointField(**field._asdict(), count=1) for field in fields],
        point_step=point_step,
        row_step=width * point_step,
        data=array.array("B", data.tobytes()),
        is_dense=False,
    )
