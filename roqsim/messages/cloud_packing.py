"""The fields and bytes of a sensor_msgs/PointCloud2, for the ROS nodes and for bags."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roqsim.messages import PointCloud

# The numbers that sensor_msgs/PointField gives to data types.
_UINT16, _FLOAT32 = 4, 7


class PointField(NamedTuple):
    name: str
    offset: int
    datatype: int


class PackedCloud(NamedTuple):
    """`data` is little-endian, and is indexed by row, column and byte of the point."""

    fields: list[PointField]
    data: NDArray[np.uint8]


def pack(cloud: PointCloud) -> PackedCloud:
    """The fields are x, y and z, then those of `rgb`, `intensity` and `ring` that the cloud has.

    `rgb` is PCL's float that holds the bytes b, g, r and 0. Every field takes four bytes, so two
    bytes of padding follow `ring` and the floats of the next point stay aligned.
    """
    optional = (
        ("rgb", _FLOAT32, cloud.colors),
        ("intensity", _FLOAT32, cloud.intensity),
        ("ring", _UINT16, cloud.ring),
    )
    types = dict.fromkeys("xyz", _FLOAT32)
    types |= {name: datatype for name, datatype, values in optional if values is not None}
    offsets = {name: 4 * index for index, name in enumerate(types)}
    data = np.zeros((*cloud.points.shape[:2], 4 * len(types)), np.uint8)
    data.view("<f4")[..., :3] = cloud.points
    if cloud.colors is not None:
        data[..., offsets["rgb"] : offsets["rgb"] + 3] = cloud.colors[..., ::-1]
    if cloud.intensity is not None:
        data.view("<f4")[..., offsets["intensity"] // 4] = cloud.intensity
    if cloud.ring is not None:
        data.view("<u2")[..., offsets["ring"] // 2] = cloud.ring
    return PackedCloud([PointField(name, offsets[name], types[name]) for name in types], data)
