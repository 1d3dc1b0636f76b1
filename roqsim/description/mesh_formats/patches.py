"""What the decoders have in common: their result, their limits, and numbers written as text."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from roqsim.errors.refusals import ModelError

MAX_TRIANGLES = 2_000_000
MAX_NODES = 100_000
LINES = "the lines and points"
TEXTURE_COORDINATES = "the texture coordinates"

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.int64]
Rgba = tuple[float, float, float, float]


class MeshFiles(Protocol):
    """Gives a decoder the files that a mesh names, and collects what the mesh is drawn without."""

    def optional(self, name: str) -> bytes | None:
        """A file's content. If it is missing, that is noted and the result is None."""

    def required(self, name: str) -> bytes:
        """The content of a file that holds geometry. Raises MissingAssetError."""

    def lacks(self, what: str) -> None:
        """Note that the mesh is drawn without `what`, such as "the material 'steel'"."""


class Patch(NamedTuple):
    """Triangles with one appearance. `corners` is n x 3 x 3, and `uv` is n x 3 x 2 with v upwards.

    `image` is an image file's content. If it can be read, it takes the place of `rgba`. `name` is that
    of the part of the file, by which SDF chooses a submesh.
    """

    corners: Floats
    rgba: Rgba | None = None
    image: bytes | None = None
    uv: Floats | None = None
    name: str = ""

    def placed(self, matrix: Floats, name: str = "") -> "Patch":
        """The patch transformed by a 4 x 4 matrix. It still faces outwards if the matrix mirrors it."""
        order = slice(None, None, -1 if np.linalg.det(matrix[:3, :3]) < 0 else 1)
        corners = self.corners @ matrix[:3, :3].T + matrix[:3, 3]
        uv = None if self.uv is None else self.uv[:, order]
        return Patch(corners[:, order], self.rgba, self.image, uv, name or self.name)


def check_triangles(count: int, name: str = "the mesh") -> None:
    """Decoding takes hundreds of bytes a triangle, so decoders call this as soon as they can."""
    if count > MAX_TRIANGLES:
        raise ModelError(f"{name} has more than the limit of {MAX_TRIANGLES} triangles")


def check_nodes(count: int) -> None:
    if count > MAX_NODES:
        raise ValueError(
            f"it places more than the limit of {MAX_NODES} nodes, or a node contains itself"
        )


def check_indices(indices: Indices, count: int) -> Indices:
    """Return `indices`. Raises ValueError unless each is that of one of `count` vertices."""
    wrong = indices[(indices < 0) | (indices >= count)]
    if wrong.size:
        raise ValueError(f"a face uses vertex {wrong[0]}, but the vertices are 0 to {count - 1}")
    return indices


def numbers(text: str) -> Floats:
    """Parse numbers. Decimal commas are accepted, as in assimp, since some exporters write them."""
    return np.array(text.replace(",", ".").split(), np.float64)


def color(values: Any) -> Rgba:
    """Red, green, blue and an optional alpha. Exporters write an alpha of 0 for opaque."""
    if len(values) < 3 or not np.isfinite(values).all():
        raise ValueError("a colour needs three finite numbers")
    red, green, blue, alpha = (*map(float, values), 1.0)[:4]
    return red, green, blue, alpha or 1.0


def commonest_color(colors: Floats) -> Rgba:
    """The most frequent of the vertex colours, since a geom has only one. Values are from 0 to 1."""
    levels = np.rint(np.clip(np.nan_to_num(colors[:, :4]), 0, 1) * 255).astype(np.int64)
    packed = levels @ 256 ** np.arange(levels.shape[1])
    _, first, counts = np.unique(packed, return_index=True, return_counts=True)
    return color(levels[first[counts.argmax()]] / 255)
