"""STL, binary or text."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roqsim.description.mesh_formats.patches import (
    Floats,
    MeshFiles,
    Patch,
    check_triangles,
    numbers,
)
from roqsim.description.mesh_formats.polygons import polygons
from roqsim.inputs import xmltext

_HEADER = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
# A solid's name is free text. It ends with its line, or at the next keyword in a file of one line.
_NAME = re.compile(r"solid[^\r\n]*?(?=facet\s+normal|endsolid|[\r\n]|\Z)")


def decode(raw: bytes, _: MeshFiles) -> Iterator[Patch]:
    """A binary file may start with "solid" too, so the facet count and the content decide the format."""
    count = int.from_bytes(raw[80:_HEADER], "little")
    fits = count > 0 and len(raw) >= _HEADER + count * _FACET.itemsize
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not fits and (wide or b"\0" not in raw or re.search(rb"(?i)vertex\s", raw[80:4096])):
        yield Patch(_text(xmltext.decode(raw).lower()))
    else:
        yield Patch(_binary(raw, count))


def _binary(raw: bytes, count: int) -> Floats:
    """Facets beyond the count are read too. Padding or a note after the last one is not."""
    if len(raw) < _HEADER:
        raise ValueError("it is cut short within its header")
    held, remainder = divmod(len(raw) - _HEADER, _FACET.itemsize)
    if held < count:
        raise ValueError(f"it is cut short: its header counts {count} triangles, and it has {held}")
    facets = np.frombuffer(raw, _FACET, held, _HEADER)
    spare = raw[_HEADER + count * _FACET.itemsize :].strip(b"\0")
    if held == count or (spare.isascii() and b"\0" not in spare):
        return facets["corners"][:count]
    sound = _has_normal(facets)
    if not remainder and sound[count:].all():
        return facets["corners"]
    if count and sound[:count].all() and not sound[count]:
        return facets["corners"][:count]
    raise ValueError(f"its header counts {count} triangles, but its size is that of {held}")


def _has_normal(facets: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each record starts as a facet does, with a normal of length 1 or 0."""
    lengths = np.linalg.norm(facets["normal"].astype(np.float64), axis=1)
    return np.asarray((lengths == 0) | (np.abs(lengths - 1) < 0.01))


def _text(text: str) -> Floats:
    text = _NAME.sub("solid ", text)
    total = text.count("vertex")
    check_triangles(total // 3)
    if not total:
        return np.zeros((0, 3, 3))
    ending = text[text.rindex("vertex") :]
    last = re.findall(r"(?:end)?(?:solid|facet|loop)", ending)[-1:]
    if last not in (["endsolid"], ["endfacet"]):
        raise ValueError("it is cut short: it does not end with `endsolid`")
    loops = (loop.count("vertex") for loop in text.replace("loop", "facet").split("facet"))
    sizes = np.fromiter(filter(None, loops), np.int64)
    if (sizes < 3).any():
        raise ValueError(f"facet {(sizes < 3).argmax() + 1} has fewer than three vertices")
    points = numbers(" ".join(re.findall(r"vertex\s+(\S+\s+\S+\s+\S+)", text))).reshape(-1, 3)
    if len(points) != total or "facet" not in text:
        raise ValueError("a vertex is not three numbers within a facet")
    corners = points[polygons(sizes, points)]
    if last == ["endfacet"] and not _is_closed(corners):
        raise ValueError("it is cut short: it has no `endsolid`, and its surface is open")
    return corners


def _is_closed(corners: Floats) -> bool:
    """Whether every edge is shared by an even number of triangles."""
    rows = np.ascontiguousarray(corners.reshape(-1, 3) + 0.0)
    faces = np.unique(rows.view("V24").ravel(), return_inverse=True)[1].reshape(-1, 3)
    following = np.roll(faces, 1, axis=1)
    edges = np.minimum(faces, following) * len(rows) + np.maximum(faces, following)
    return not (np.unique(edges[faces != following], return_counts=True)[1] % 2).any()
