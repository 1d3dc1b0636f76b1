"""Nav2 maps read straight from the format's definition, without the simulator's reader."""

from typing import NamedTuple

import numpy as np
import yaml
from PIL import Image

FREE, OCCUPIED, UNKNOWN = 0, 100, -1


class Map(NamedTuple):
    """Row 0 has the least y."""

    cells: np.ndarray
    resolution: float
    origin: tuple

    @classmethod
    def read(cls, path):
        meta = yaml.safe_load(path.read_text())
        assert (meta["mode"], meta["negate"], meta["origin"][2]) == ("trinary", 0, 0)
        p = 1 - np.asarray(Image.open(path.parent / meta["image"]))[::-1] / 255
        known = [p >= meta["occupied_thresh"], p <= meta["free_thresh"]]
        return cls(np.select(known, [OCCUPIED, FREE], UNKNOWN), meta["resolution"], meta["origin"])

    @classmethod
    def of(cls, message):
        info = message.info
        cells = np.array(message.data).reshape(info.height, info.width)
        return cls(cells, info.resolution, (info.origin.position.x, info.origin.position.y))

    def index(self, x, y):
        column, row = (
            np.floor((np.asarray(v) - o) / self.resolution).astype(int)
            for v, o in zip((x, y), self.origin, strict=False)
        )
        return row, column

    def at(self, x, y):
        return self.cells[self.index(x, y)]

    def centre(self, row, column):
        return np.array(self.origin[:2]) + (np.stack([column, row], -1) + 0.5) * self.resolution

    def near_occupied(self, x, y):
        """Whether each point's cell, or one that touches it, is occupied."""
        row, column = self.index(x, y)
        around = [self.cells[row + r, column + c] for r in (-1, 0, 1) for c in (-1, 0, 1)]
        return (np.array(around) == OCCUPIED).any(axis=0)
