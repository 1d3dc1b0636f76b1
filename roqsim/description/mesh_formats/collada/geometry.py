"""The triangles of a COLLADA <geometry>."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from roqsim.description.mesh_formats.collada.document import Document
from roqsim.description.mesh_formats.patches import (
    LINES,
    Floats,
    Indices,
    MeshFiles,
    check_indices,
    check_triangles,
)
from roqsim.description.mesh_formats.polygons import fans, polygons, strips, with_holes

_SURFACES = ("triangles", "polylist", "polygons", "tristrips", "trifans")
_ARRAYS = ("float_array", "int_array")
# As many sets of texture coordinates as assimp keeps.
_UV_SETS = 8


class Surface(NamedTuple):
    """`symbol` is the name to which each instance binds a material. `uvs` are by coordinate set."""

    corners: Floats
    symbol: str
    uvs: dict[str, Floats]


def surfaces(geometry: Element, document: Document, files: MeshFiles) -> Iterator[Surface]:
    try:
        for mesh in geometry:
            if mesh.tag == "brep" or mesh.get("convex_hull_of"):
                raise ValueError(f"a <{mesh.tag}> with no faces is not supported; export a <mesh>")
            if mesh.tag == "spline":
                files.lacks(LINES)
            if mesh.tag in ("mesh", "convex_mesh"):
                yield from _Mesh(mesh, document, files).surfaces()
    except (ValueError, OverflowError) as error:
        raise ValueError(f"the <geometry> {geometry.get('id')!r}: {error}") from None


class _Mesh:
    def __init__(self, mesh: Element, document: Document, files: MeshFiles) -> None:
        self._mesh = mesh
        self._document = document
        self._files = files
        # Exporters repeat the ids of sources from one mesh to the next, so a mesh's own come first.
        self._own = {(part.tag, f"#{part.get('id')}"): part for part in mesh}
        self._vertices = mesh.find("vertices")

    def surfaces(self) -> Iterator[Surface]:
        for primitive in self._mesh:
            if not any((p.text or "").strip() for p in primitive.iter("p")):
                if primitive.tag in _SURFACES:
                    _check_count(primitive, 0)
            elif primitive.tag in ("lines", "linestrips"):
                self._files.lacks(LINES)
            elif primitive.tag in _SURFACES:
                if len((surface := self._surface(primitive)).corners):
                    yield surface
            elif primitive.tag != "extra":
                raise ValueError(f"<{primitive.tag}> is not a kind of face")

    def _surface(self, primitive: Element) -> Surface:
        inputs = [(given, int(given.get("offset", 0))) for given in primitive.findall("input")]
        width = max((offset for _, offset in inputs), default=0) + 1
        for given, offset in list(inputs):
            if given.get("semantic") == "VERTEX":
                url = given.get("source", "")
                vertices = self._own.get(("vertices", url), self._vertices)
                if vertices is None:
                    vertices = self._document.require(url, "vertices")
                inputs += ((shared, offset) for shared in vertices.findall("input"))
        positions = [pair for pair in inputs if pair[0].get("semantic") == "POSITION"]
        if not positions:
            raise ValueError(f"its <{primitive.tag}> has no POSITION input")
        holed = [ph.findall("p") + ph.findall("h") for ph in primitive.findall("ph")]
        plain = primitive.findall("p")
        rows, sizes = _index_rows([*plain, *(ring for rings in holed for ring in rings)], width)
        points = self._values(positions[0][0], rows[:, positions[0][1]], "XYZ")
        triangles = self._triangles(primitive, sizes[: len(plain)], points, len(holed))
        pieces, ring, first = [triangles], len(plain), sizes[: len(plain)].sum()
        for rings in holed:
            lengths = [size for size in sizes[ring : ring + len(rings)].tolist() if size]
            if (ears := with_holes(lengths, points[first : first + sum(lengths)])) is None:
                raise ValueError("a polygon's holes cross its outline or each other")
            pieces.append(first + ears)
            ring, first = ring + len(rings), first + sum(lengths)
        triangles = np.concatenate(pieces)
        uvs: dict[str, Floats] = {}
        for given, offset in inputs:
            if given.get("semantic") == "TEXCOORD" and len(uvs) < _UV_SETS:
                # Faulty coordinates matter only if a texture needs them, which is reported then.
                with suppress(ValueError):
                    uv = self._values(given, rows[:, offset].clip(min=0), "ST")
                    uvs.setdefault(given.get("set", "0"), uv[triangles])
        return Surface(points[triangles], primitive.get("material", ""), uvs)

    def _triangles(self, primitive: Element, sizes: Indices, points: Floats, holed: int) -> Indices:
        """`sizes` are the numbers of corners in each <p>. `holed` more faces are in <ph>."""
        corners = int(sizes.sum())
        if primitive.tag == "triangles":
            if corners % 3:
                raise ValueError(
                    f"its <triangles> has {corners} corners, which is no multiple of 3"
                )
            sizes = np.full(corners // 3, 3)
        elif primitive.tag == "polylist":
            sizes = np.array(primitive.findtext("vcount", "").split(), np.int64)
            if sizes.sum() != corners or sizes.min(initial=0) < 0:
                raise ValueError(f"its <vcount> adds up to {sizes.sum()}, but <p> has {corners}")
        if ((sizes > 0) & (sizes < 3)).any():
            self._files.lacks(LINES)
        if primitive.tag in ("tristrips", "trifans"):
            triangles = (strips if primitive.tag == "tristrips" else fans)(sizes)
        else:
            triangles = polygons(sizes, points)
        _check_count(primitive, len(sizes) + holed, len(triangles), corners)
        return triangles

    def _values(self, given: Element, indices: Indices, names: str) -> Floats:
        """The rows `indices` of an input's source, with a column for each of `names`."""
        url = given.get("source", "")
        if (source := self._own.get(("source", url))) is None:
            source = self._document.require(url, "source")
        accessor = source.find("technique_common/accessor")
        if accessor is None:
            accessor = Element("accessor")
        data = next((part for part in source if part.tag in _ARRAYS), None)
        if data is None:
            data = self._document.require(accessor.get("source", url), *_ARRAYS)
        params = [param.get("name", "").upper() for param in accessor.findall("param")]
        # A parameter with no name marks a column to skip.
        named = [column for column, name in enumerate(params) if name]
        if {*names} <= {*params}:
            columns = [params.index(name) for name in names]
        else:
            columns = (named if len(named) >= len(names) else [*range(len(names))])[: len(names)]
        stride = int(accessor.get("stride", len(params) or len(names)))
        if stride <= max(columns):
            raise ValueError(f"the <source> {url!r} has fewer than {len(names)} values in a row")
        values = self._document.floats(data)[int(accessor.get("offset", 0)) :]
        check_indices(indices, (len(values) - max(columns) - 1) // stride + 1)
        return np.asarray(values[indices[:, None] * stride + columns])


def _index_rows(lists: list[Element], width: int) -> tuple[Indices, Indices]:
    """A row of `width` indices for each corner in the lists, and how many rows each list has."""
    check_triangles(len(lists))
    texts = [element.text or "" for element in lists]
    indices = np.loadtxt([" ".join(texts).replace("\n", " ")], np.int64, comments=None, ndmin=1)
    lengths = np.array([len(text.split()) for text in texts] if len(texts) > 1 else [len(indices)])
    if (wrong := lengths[lengths % width > 0]).size:
        raise ValueError(f"a <p> has {wrong[0]} indices, which is no multiple of {width}")
    check_triangles(len(indices) // width // 3)
    return indices.reshape(-1, width), lengths // width


def _check_count(primitive: Element, faces: int, *others: int) -> None:
    """Check the stated `count`. Some exporters count triangles or corners, which are the `others`."""
    count = primitive.get("count", "").strip()
    if count.isdigit() and int(count) > faces and int(count) not in others:
        raise ValueError(f"its <{primitive.tag}> counts {count} faces, but has {faces}")
