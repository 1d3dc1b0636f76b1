"""Images in the forms that ROS's image_transport plugins decode. Each returns format and bytes."""

import io
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_MILLIMETRES = 65535
# compressed_depth_image_transport's default: the depth, m, at which the error reaches 1 m.
_QUANTIZATION = 100.0


def millimetres(metres: NDArray[np.float32]) -> NDArray[np.uint16]:
    """REP 118's 16-bit form, in which 0 stands for anything that it cannot hold."""
    rounded = np.rint(metres * 1000)
    valid = (rounded > 0) & (rounded <= _MOST_MILLIMETRES)
    return np.where(valid, rounded, 0).astype(np.uint16)


def jpeg(pixels: NDArray[np.uint8], encoding: str, quality: int) -> tuple[str, bytes]:
    """`pixels` are RGB or have one channel. The decoder converts them back to `encoding`."""
    stored = "bgr8" if pixels.ndim == 3 else "mono8"
    return f"{encoding}; jpeg compressed {stored}", _encode(pixels, "JPEG", quality=quality)


def depth_png(metres: NDArray[np.float32], encoding: str, farthest: float) -> tuple[str, bytes]:
    """A 12-byte header, then a 16-bit PNG of millimetres or of `a / depth + b`."""
    a = b = 0.0
    if encoding == "16UC1":
        values = millimetres(metres)
    else:
        a = _QUANTIZATION * (_QUANTIZATION + 1)
        b = 1 - a / farthest
        inverse = np.minimum(np.rint(a / metres + b), _MOST_MILLIMETRES)
        values = np.where(np.isfinite(metres), inverse, 0).astype(np.uint16)
    data = struct.pack("<iff", 0, a, b) + _encode(values, "PNG", compress_level=1)
    return f"{encoding}; compressedDepth png", data


def _encode(pixels: NDArray[np.generic], codec: str, **options: Any) -> bytes:
    from PIL import Image

    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, codec, **options)
    return buffer.getvalue()
