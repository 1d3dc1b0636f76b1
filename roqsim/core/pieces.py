"""The geoms of one concave mesh. The first has the mesh's name, and the others are `NAME:piece2` on."""

import itertools
import re
from collections.abc import Callable, Iterator

import mujoco

_SUFFIX = re.compile(r":piece\d+$")


def piece_name(whole: str, index: int) -> str:
    """`index` counts from 0."""
    return f"{whole}:piece{index + 1}" if index else whole


def frame_name(whole: str) -> str:
    """The name of the site that has the pose of the whole mesh."""
    return f"{whole}:frame"


def whole_name(piece: str) -> str:
    return _SUFFIX.sub("", piece)


def further_pieces(whole: str, exists: Callable[[str], object]) -> Iterator[str]:
    """The names of the pieces after the first. A geom that is not split has none."""
    return itertools.takewhile(exists, (piece_name(whole, index) for index in itertools.count(1)))


def is_piece(model: mujoco.MjModel, geom: int) -> bool:
    name = mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_GEOM, geom) or ""
    second = piece_name(whole_name(name), 1)
    return bool(mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, second) >= 0)
