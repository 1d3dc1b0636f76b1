"""Mesh files into coloured triangles, in metres and along the axes that the file has."""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roqsim.inputs import xmltext
from roqsim.refusals import ModelError

MAX_TRIANGLES = 2_000_000
_MAX_NODES = 100_000
_STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])

Floats = NDArray[np.floating[Any]]
Rgba = tuple[float, float, float, float]
# Reads a file that a mesh file names, such as a texture. None if it is not there.
SideFiles = Callable[[str], bytes | None]


class Patch(NamedTuple):
    """`corners` is n x 3 x 3 and `uv` n x 3 x 2. `image` is an image file's content."""

    corners: Floats
    rgba: Rgba | None = None
    image: bytes | None = None
    uv: Floats | None = None


def check_triangles(count: int, name: str) -> None:
    if count > MAX_TRIANGLES:
        raise ModelError(f"{name} has more than the limit of {MAX_TRIANGLES} triangles")


def _check_early(least: int) -> None:
    """Decoding takes hundreds of bytes a triangle, so a file is refused as soon as it shows."""
    check_triangles(least, "the mesh")


def _stl(raw: bytes, _: SideFiles) -> Iterator[Patch]:
    """Binary files may start with "solid" too, and may have bytes to spare."""
    count = int.from_bytes(raw[80:84], "little")
    if count and len(raw) >= 84 + count * _STL_FACET.itemsize:
        yield Patch(np.frombuffer(raw, _STL_FACET, count, 84)["corners"])
    else:
        _check_early(raw.count(b"vertex ") // 3)
        numbers = re.findall(rb"(?i)vertex\s+([-+.\d]\S*|nan)\s+(\S+)\s+(\S+)", raw)
        yield Patch(np.array(numbers, np.float64).reshape(-1, 3, 3))


def _dae(raw: bytes, side_files: SideFiles) -> Iterator[Patch]:
    """The unit and the node transforms apply. The up axis does not, as in RViz and Gazebo."""
    import collada

    text = xmltext.cleaned(xmltext.decode(raw), "the mesh").lstrip()
    if not text.startswith("<"):
        raise ValueError("it is not XML")
    # Blender writes ids such as "<STL_BINARY>" unescaped, and ROS tools read them.
    text = re.sub(r'="[^"\n]{0,200}"', lambda value: value.group().replace("<", "&lt;"), text)
    document = collada.Collada(io.BytesIO(text.encode()), ignore=[collada.DaeError])
    unit = document.assetInfo.unitmeter or 1.0
    scene = document.scene or document.scenes[0]
    pending = [(node, np.diag([unit, unit, unit, 1.0])) for node in reversed(scene.nodes)]
    for _ in range(_MAX_NODES):
        if not pending:
            return
        node, matrix = pending.pop()
        if isinstance(node, collada.scene.Node):
            pending += ((child, matrix @ node.matrix) for child in reversed(node.children))
        elif isinstance(node, collada.scene.GeometryNode):
            effects = {used.symbol: used.target.effect for used in node.materials}
            for primitive in node.geometry.primitives:
                faces = primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
                if isinstance(faces, collada.triangleset.TriangleSet) and len(faces):
                    _check_early(len(faces))
                    corners = placed(faces.vertex[faces.vertex_index], matrix)
                    diffuse = getattr(effects.get(faces.material), "diffuse", None)
                    if isinstance(diffuse, collada.material.Map):
                        image = side_files(diffuse.sampler.surface.image.path)
                        sets = zip(faces.texcoordset, faces.texcoord_indexset, strict=True)
                        uv = next((points[index] for points, index in sets), None)
                        yield Patch(corners, None, image, wound(uv, matrix))
                    else:
                        yield Patch(corners, _rgba(diffuse))
    raise ValueError(f"it has more than the limit of {_MAX_NODES} nodes")


def _obj(raw: bytes, side_files: SideFiles) -> Iterator[Patch]:
    _check_early(raw.count(b"\nf "))
    return _through_trimesh("obj", xmltext.decode(raw).encode(), side_files)


def _glb(raw: bytes, side_files: SideFiles) -> Iterator[Patch]:
    return _through_trimesh("glb", raw, side_files)


def _ply(raw: bytes, side_files: SideFiles) -> Iterator[Patch]:
    if declared := re.search(rb"element face (\d{1,20})", raw[:4096]):
        _check_early(int(declared.group(1)))
    return _through_trimesh("ply", raw, side_files)


class _TrimeshFiles:
    """In place of trimesh's resolver, which would read any path."""

    def __init__(self, side_files: SideFiles) -> None:
        self._side_files = side_files

    def get(self, name: str) -> bytes:
        if (content := self._side_files(name)) is None:
            raise OSError(name)
        return content

    __getitem__ = get


def _through_trimesh(kind: str, raw: bytes, side_files: SideFiles) -> Iterator[Patch]:
    import trimesh

    files = _TrimeshFiles(side_files)
    scene = trimesh.load_scene(io.BytesIO(raw), kind, resolver=files, process=False)
    for node in scene.graph.nodes_geometry:
        matrix, name = scene.graph[node]
        mesh = scene.geometry[name]
        if not isinstance(mesh, trimesh.Trimesh):
            continue
        _check_early(len(mesh.faces))
        corners = placed(mesh.triangles, matrix)
        material, uv = getattr(mesh.visual, "material", None), getattr(mesh.visual, "uv", None)
        picture = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
        # For a mesh with coordinates but no material, trimesh makes up a nameless one.
        if material is None or (
            kind == "obj" and "kd" not in material.kwargs and not _real(picture)
        ):
            yield Patch(corners, _rgba(mesh.visual.main_color / 255) if _painted(mesh) else None)
        elif _real(picture) and uv is not None:
            image = io.BytesIO()
            picture.convert("RGB").save(image, "BMP")  # type: ignore[union-attr]
            yield Patch(corners, None, image.getvalue(), wound(uv[mesh.faces], matrix))
        else:
            yield Patch(corners, _rgba(material.main_color / 255))


def _real(picture: Any) -> bool:
    return bool(picture and picture.format)


def _painted(mesh: Any) -> bool:
    return mesh.visual.kind in ("vertex", "face")


def placed(corners: Floats, matrix: Floats) -> Floats:
    """Transformed by a 4 x 4 matrix, and still facing outwards if it mirrors."""
    moved: Floats = corners @ matrix[:3, :3].T + matrix[:3, 3]
    return moved[:, ::-1] if np.linalg.det(matrix) < 0 else moved


def wound(uv: Floats | None, matrix: Floats) -> Floats | None:
    """In the order that `placed` gives the corners."""
    return uv[:, ::-1] if uv is not None and np.linalg.det(matrix) < 0 else uv


def _rgba(color: Any) -> Rgba | None:
    """Exporters write an alpha of 0 for opaque."""
    if color is None:
        return None
    red, green, blue, alpha = (*map(float, color), 1.0)[:4]
    return red, green, blue, alpha or 1.0


DECODERS: dict[str, Callable[[bytes, SideFiles], Iterator[Patch]]] = {
    ".stl": _stl,
    ".dae": _dae,
    ".obj": _obj,
    ".glb": _glb,
    ".ply": _ply,
}
