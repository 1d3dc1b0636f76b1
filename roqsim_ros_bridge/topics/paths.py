"""Reading a serialised nav_msgs/Path, which costs a hundredth of what rclpy's message does."""

import numpy as np
from numpy.typing import NDArray

from roqsim_ros_bridge.topics.cdr_reader import CdrReader


def path_points(raw: bytes) -> NDArray[np.float64]:
    """A row of x and y for each pose. Raises ValueError if `raw` is no whole message."""
    reader = CdrReader(raw)
    reader.header()
    (count,) = reader.numbers("I")
    points: list[tuple[float, ...]] = []
    while (left := count - len(points)) > 0:
        start = reader.offset
        reader.header()
        points.append(reader.numbers("7d")[:2])
        # Each pose after the first starts aligned, so those with equally long frames are of one size.
        if len(points) == 2 and (size := reader.offset - start) * left <= len(raw) - start:
            lengths = np.ndarray(left, f"{reader.order}u4", raw, start + 8, size)
            if (lengths == lengths[0]).all():
                rest = np.ndarray((left, 2), f"{reader.order}f8", raw, start + size - 56, (size, 8))
                return np.vstack((points[0], rest), dtype=np.float64)
    return np.array(points, np.float64).reshape(-1, 2)
