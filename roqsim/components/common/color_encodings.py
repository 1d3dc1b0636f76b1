"""Colour pictures in the encodings of sensor_msgs/Image, with the sensor's noise."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Encoding = Literal[
    "rgb8",
    "bgr8",
    "rgba8",
    "bgra8",
    "mono8",
    "mono16",
    "rgb16",
    "bayer_rggb8",
    "bayer_bggr8",
    "bayer_gbrg8",
    "bayer_grbg8",
]

# The weights of red, green and blue in ITU-R BT.601, which OpenCV uses too.
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_WHITE_16_OVER_8 = 65535 // 255


class ColorFrame:
    """What a sensor of that encoding measures of one RGB picture.

    `bias` and `stddev` are shares of full scale. Each value of each pixel gets its own draw, so
    the noise is as strong in grey as in colour.
    """

    def __init__(
        self,
        rgb: NDArray[np.uint8],
        encoding: Encoding,
        bias: float,
        stddev: float,
        random: np.random.Generator,
    ) -> None:
        self._encoding = encoding
        # Grey or RGB, from 0 to 255. A plain picture stays in bytes, and is never converted.
        levels: NDArray[Any] = rgb @ _LUMA if encoding.startswith("mono") else rgb
        if bias or stddev:
            levels = levels + np.float32(255 * bias)
            if stddev:
                levels += 255 * stddev * random.standard_normal(levels.shape, np.float32)
            levels.clip(0, 255, out=levels)
        self._levels = levels

    def pixels(self) -> NDArray[np.uint8] | NDArray[np.uint16]:
        """Rows, columns and channels. Grey and Bayer images have no axis of channels."""
        encoding = self._encoding
        if encoding.endswith("16"):
            return np.asarray(np.rint(self._levels * np.float32(_WHITE_16_OVER_8)), np.uint16)
        pixels = self.compressible()
        if encoding.startswith("bgr"):
            pixels = np.ascontiguousarray(pixels[..., ::-1])
        if encoding.endswith("a8"):
            pixels = np.dstack((pixels, np.full(pixels.shape[:2], 255, np.uint8)))
        return pixels

    def compressible(self) -> NDArray[np.uint8]:
        """The 8-bit form that goes into a JPEG: RGB, grey or the Bayer mosaic."""
        if self._encoding.startswith("bayer"):
            return _mosaic(self._bytes(), self._encoding.removeprefix("bayer_")[:4])
        return self._bytes()

    def rgb(self) -> NDArray[np.uint8]:
        """The colours of the point cloud."""
        values = self._bytes()
        return values if values.ndim == 3 else np.dstack((values,) * 3)

    def _bytes(self) -> NDArray[np.uint8]:
        levels = self._levels
        return levels if levels.dtype == np.uint8 else np.rint(levels).astype(np.uint8)


def _mosaic(rgb: NDArray[np.uint8], pattern: str) -> NDArray[np.uint8]:
    """`pattern` names the colours of the top left 2 x 2 pixels, row by row."""
    mosaic = np.empty(rgb.shape[:2], np.uint8)
    for index, letter in enumerate(pattern):
        row, column = divmod(index, 2)
        mosaic[row::2, column::2] = rgb[row::2, column::2, "rgb".index(letter)]
    return mosaic
