"""PLY, as text or binary in either byte order."""

import re
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roqsim.description.mesh_formats.patches import (
    LINES,
    TEXTURE_COORDINATES,
    Floats,
    Indices,
    MeshFiles,
    Patch,
    Rgba,
    check_indices,
    check_triangles,
    commonest_color,
    numbers,
)
from roqsim.description.mesh_formats.polygons import polygons, strips
from roqsim.inputs import xmltext

# The codes are those of both `struct` and numpy.
_TYPES = {
    "char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I",
    "int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I",
    "int64": "q", "uint64": "Q", "float16": "e",
    "float": "f", "double": "d", "float32": "f", "float64": "d",
}  # fmt: skip
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_UV_NAMES = (("texture_u", "texture_v"), ("u", "v"), ("s", "t"))


class _Property(NamedTuple):
    """`size_type` is the type of a list's length, and is empty for a single value."""

    name: str
    type: str
    size_type: str = ""


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]


class _Column(NamedTuple):
    """A property's values in all rows, and how many each row has."""

    values: NDArray[Any]
    sizes: Indices
    type: str


_Table = dict[str, _Column]


def decode(raw: bytes, files: MeshFiles) -> Iterator[Patch]:
    head, *body = re.split(rb"(?m)(?<!\S)end_header[ \t]*(?:\r\n|\n|\r)", raw, maxsplit=1)
    encoding, elements, texture = _header(xmltext.decode(head))
    if not body:
        raise ValueError("it is cut short within its header")
    tables = _tables(body[0], encoding, elements)
    if "edge" in tables:
        files.lacks(LINES)
    vertex = tables.get("vertex", {})
    if not {"x", "y", "z"} <= vertex.keys():
        raise ValueError("it has no vertices with x, y and z")
    vertices = np.column_stack([vertex[axis].values for axis in "xyz"]).astype(np.float64)
    for kind in ("face", "tristrips"):
        if not (face := tables.get(kind)):
            continue
        column = face.get("vertex_indices") or face.get("vertex_index")
        if column is None and len(face) > 1:
            raise ValueError(f"its element {kind!r} has no `vertex_indices`")
        values, sizes, _ = column or next(iter(face.values()))
        indices = values.astype(np.int64)
        if kind == "tristrips":  # An index of -1 ends a strip, as the end of a row does.
            ends = np.concatenate(([0], np.cumsum(sizes), np.flatnonzero(indices == -1)))
            kept = np.concatenate(([0], np.cumsum(indices != -1)))
            indices, sizes = indices[indices != -1], np.diff(kept[np.sort(ends)])
        elif ((sizes > 0) & (sizes < 3)).any():
            files.lacks(LINES)
        points = vertices[check_indices(indices, len(vertices))]
        triangles = polygons(sizes, points) if kind == "face" else strips(sizes)
        image = uv = None
        if texture and (uv := _uv(vertex, face, indices)) is not None:
            image, uv = files.optional(texture), uv[triangles]
        elif texture:
            files.lacks(TEXTURE_COORDINATES)
        yield Patch(points[triangles], _color(face) or _color(vertex), image, uv)


def _header(text: str) -> tuple[str, list[_Element], str]:
    """The encoding, the elements, and the name of the texture."""
    if not text.lstrip().lower().startswith("ply"):
        raise ValueError("it does not start with `ply`")
    encoding, elements, texture = "", list[_Element](), ""
    for line in text.splitlines():
        match line.split():
            case ["format", name, *_] if name in _ORDERS:
                encoding = name
            case ["element", name, rows] if rows.isdigit():
                elements.append(_Element(name, int(rows), []))
                check_triangles(int(rows) if name in ("face", "tristrips") else 0)
            case ["property", "list", size, kind, name] if elements and {size, kind} <= {*_TYPES}:
                elements[-1].properties.append(_Property(name, _TYPES[kind], _TYPES[size]))
            case ["property", kind, name] if elements and kind in _TYPES:
                elements[-1].properties.append(_Property(name, _TYPES[kind]))
            case ["comment", word, _, *_] if word.lower() == "texturefile":
                texture = line.split(None, 2)[2].strip()
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"its header has the line {line[:80]!r}, which is not understood")
    return encoding, elements, texture


def _tables(body: bytes, encoding: str, elements: list[_Element]) -> dict[str, _Table]:
    """The columns of each element. A text file is first converted to binary doubles."""
    if not encoding:
        raise ValueError("its header has no `format`")
    if encoding == "ascii":
        body = numbers(body.decode("latin-1").rstrip("\0\x1a")).tobytes()

    def stored(kind: str) -> str:
        return kind and _ORDERS[encoding] + ("d" if encoding == "ascii" else kind)

    tables, offset = {}, 0
    for name, rows, properties in elements:
        if not (rows and properties):
            continue
        layout = [_Property(p.name, stored(p.type), stored(p.size_type)) for p in properties]
        try:
            read = _even_rows(body, offset, rows, layout)
            columns, offset = read or _rows(body, offset, rows, layout)
        except struct.error:
            raise ValueError(f"it is cut short within the {rows} rows of {name!r}") from None
        tables[name] = {
            p.name: _Column(*column, p.type) for p, column in zip(properties, columns, strict=True)
        }
    if body[offset:] if encoding == "ascii" else body[offset:].strip(b"\0\r\n "):
        raise ValueError("it has more data than its header counts")
    return tables


_Rows = tuple[list[tuple[NDArray[Any], Indices]], int]


def _even_rows(body: bytes, offset: int, rows: int, layout: list[_Property]) -> _Rows | None:
    """Read all rows at once. Returns None unless all have lists of the same lengths as the first."""
    first, end = _rows(body, offset, 1, layout)
    stride = end - offset
    if offset + rows * stride > len(body):
        if not any(size_type for _, _, size_type in layout):
            raise struct.error
        return None
    columns, at = [], offset
    for (_, kind, size_type), (values, sizes) in zip(layout, first, strict=True):
        if size_type:
            if (np.ndarray(rows, size_type, body, at, (stride,)) != sizes[0]).any():
                return None
            at += struct.calcsize(size_type)
        block = np.ndarray((rows, len(values)), kind, body, at, (stride, values.itemsize))
        columns.append((block.ravel(), np.broadcast_to(sizes, rows)))
        at += values.nbytes
    return columns, offset + rows * stride


def _rows(body: bytes, offset: int, rows: int, layout: list[_Property]) -> _Rows:
    """The columns and the offset of their end. Raises struct.error if the body is too short."""
    columns = [(bytearray(), list[int]()) for _ in layout]
    for _ in range(rows):
        for (_, kind, size_type), (values, sizes) in zip(layout, columns, strict=True):
            size = 1
            if size_type:
                size = int(struct.unpack_from(size_type, body, offset)[0])
                offset += struct.calcsize(size_type)
            end = offset + size * struct.calcsize(kind)
            if not offset <= end <= len(body):
                raise struct.error
            values += body[offset:end]
            sizes.append(size)
            offset = end
    return [
        (np.frombuffer(values, p.type), np.array(sizes, np.int64))
        for p, (values, sizes) in zip(layout, columns, strict=True)
    ], offset


def _uv(vertex: _Table, face: _Table, indices: Indices) -> Floats | None:
    """The texture coordinates of each corner, if the file has them."""
    if "texcoord" in face and len(face["texcoord"].values) == 2 * len(indices):
        return face["texcoord"].values.reshape(-1, 2).astype(np.float64)
    for u, v in _UV_NAMES:
        if u in vertex and v in vertex:
            return np.column_stack((vertex[u].values, vertex[v].values))[indices].astype(np.float64)
    return None


def _color(table: _Table) -> Rgba | None:
    channels = [table[name] for name in ("red", "green", "blue", "alpha") if name in table]
    if len(channels) < 3:
        return None
    full = 1 if channels[0].type in "efd" else 65535 if channels[0].type == "H" else 255
    return commonest_color(np.column_stack([channel.values for channel in channels]) / full)
