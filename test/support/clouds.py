"""Reading a sensor_msgs/PointCloud2 as its definition says, from ROS or from a bag."""

import numpy as np

DATATYPES = {4: "<u2", 7: "<f4"}


def read_points(cloud):
    """A structured array of rows and columns."""
    layout = {
        "names": [field.name for field in cloud.fields],
        "formats": [DATATYPES[field.datatype] for field in cloud.fields],
        "offsets": [field.offset for field in cloud.fields],
        "itemsize": cloud.point_step,
    }
    return np.frombuffer(bytes(cloud.data), np.dtype(layout)).reshape(cloud.height, cloud.width)
