"""glTF 2, as JSON with side files or as GLB. Skins, morph targets and animations do not apply."""

import base64
import json
import struct
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roqsim.description.mesh_formats.patches import (
    LINES,
    Floats,
    Indices,
    MeshFiles,
    Patch,
    check_indices,
    check_nodes,
    check_triangles,
    color,
    commonest_color,
)
from roqsim.description.mesh_formats.polygons import fans, strips
from roqsim.geometry import IDENTITY, Pose, normalized

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
# The errors that result from JSON whose structure is not glTF's.
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError)


def decode(raw: bytes, files: MeshFiles) -> Iterator[Patch]:
    text, binary = _chunks(raw) if raw.startswith(b"glTF") else (raw, b"")
    try:
        yield from _Document(json.loads(text), binary, files).patches()
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
    except KeyError as error:
        raise ValueError(f"the key {error} is missing") from None
    except (TypeError, AttributeError) as error:
        raise ValueError(f"a value is not of the type that glTF asks for: {error}") from None


def _chunks(raw: bytes) -> tuple[bytes, bytes]:
    """A GLB file's JSON and its binary buffer."""
    if len(raw) < 20:
        raise ValueError("it is cut short within its header")
    version, _, length = struct.unpack_from("<3I", raw, 4)
    _check_version(version)
    if len(raw) < 20 + length:
        raise ValueError("it is cut short within its JSON")
    return raw[20 : 20 + length].rstrip(b"\0"), raw[28 + length :]


def _check_version(version: object) -> None:
    if not str(version).startswith("2"):
        raise ValueError(f"it is glTF {version}; export it as glTF 2")


class _Document:
    def __init__(self, root: Any, binary: bytes, files: MeshFiles) -> None:
        self._root = root
        self._binary = binary
        self._files = files
        self._buffer = cache(self._read_buffer)
        self._image = cache(self._read_image)

    def patches(self) -> Iterator[Patch]:
        _check_version(self._root.get("asset", {}).get("version", 2))
        # Extensions for materials, textures and lights leave the geometry as it is.
        for name in self._root.get("extensionsRequired", ()):
            if "compression" in name or "primitive" in name:
                raise ValueError(f"it needs {name}, which is not supported; export it without")
        meshes: dict[int, list[Patch]] = {}
        pending = [(index, np.eye(4)) for index in reversed(self._roots())]
        visits = 0
        while pending:
            index, matrix = pending.pop()
            node = self._item("nodes", index)
            if "EXT_mesh_gpu_instancing" in node.get("extensions", ()):
                raise ValueError("EXT_mesh_gpu_instancing is not supported; export it without")
            matrix = matrix @ _matrix(node)
            pending += ((child, matrix) for child in reversed(node.get("children", ())))
            check_nodes((visits := visits + 1) + len(pending))
            if (mesh := node.get("mesh")) is None:
                continue
            name = str(node.get("name", ""))
            if mesh not in meshes:
                meshes[mesh] = []
                for patch in map(self._patch, self._item("meshes", mesh)["primitives"]):
                    if len(patch.corners):
                        meshes[mesh].append(patch)
                        yield patch.placed(matrix, name)
            else:
                yield from (patch.placed(matrix, name) for patch in meshes[mesh])

    def _roots(self) -> list[int]:
        """The root nodes of the scene. In a file with no scene, the nodes that have no parent."""
        if self._root.get("scenes"):
            return list(self._item("scenes", self._root.get("scene", 0)).get("nodes", ()))
        alone = [{"mesh": index} for index in range(len(self._root.get("meshes", ())))]
        nodes = self._root.setdefault("nodes", alone)
        children = {child for node in nodes for child in node.get("children", ())}
        return [index for index in range(len(nodes)) if index not in children]

    def _item(self, kind: str, index: object) -> Any:
        items = self._root.get(kind, ())
        if not (isinstance(index, int) and 0 <= index < len(items)):
            raise ValueError(f"it uses {kind}[{index!r}], which it does not define")
        return items[index]

    def _patch(self, primitive: Any) -> Patch:
        mode, attributes = primitive.get("mode", _TRIANGLES), primitive["attributes"]
        if mode in range(_TRIANGLES):
            self._files.lacks(LINES)
            return Patch(np.zeros((0, 3, 3)))
        count = self._item("accessors", primitive.get("indices", attributes["POSITION"]))["count"]
        check_triangles(count // 3)
        indices = np.arange(count, dtype=np.int64)
        if "indices" in primitive:
            indices = self._values(primitive["indices"], indices).astype(np.int64).ravel()
        if mode in (_STRIP, _FAN):
            indices = indices[(strips if mode == _STRIP else fans)(np.array([count]))].ravel()
        elif mode != _TRIANGLES or count % 3:
            raise ValueError(f"a primitive of mode {mode} and {count} corners is not triangles")
        points = self._values(attributes["POSITION"], indices)
        patch = Patch(points.reshape(len(indices) // 3, 3, 3).astype(np.float64))
        try:
            return self._with_look(patch, primitive, indices)
        except _MALFORMED:
            material = primitive.get("material")
            self._files.lacks("the colours" if material is None else f"the material {material}")
            return patch

    def _with_look(self, patch: Patch, primitive: Any, indices: Indices) -> Patch:
        attributes = primitive["attributes"]
        if "material" not in primitive:
            if "COLOR_0" not in attributes:
                return patch
            colors = self._values(attributes["COLOR_0"], indices)
            return patch._replace(rgba=commonest_color(colors))
        material = self._item("materials", primitive["material"])
        if look := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
            factor, texture = look.get("diffuseFactor"), look.get("diffuseTexture")
        else:
            look = material.get("pbrMetallicRoughness", {})
            factor, texture = look.get("baseColorFactor"), look.get("baseColorTexture")
        patch = patch._replace(rgba=color(factor or (1, 1, 1)))
        if not texture:
            return patch
        try:
            sources = self._item("textures", texture["index"])
            source = sources.get("extensions", {}).get("EXT_texture_webp", sources)["source"]
            uv = self._values(attributes[f"TEXCOORD_{texture.get('texCoord', 0)}"], indices)
            uv = uv.reshape(len(patch.corners), 3, 2) * (1, -1) + (0, 1)
            return patch._replace(image=self._image(source), uv=uv)
        except _MALFORMED:
            self._files.lacks(f"the texture of the material {primitive['material']}")
            return patch

    def _values(self, index: int, rows: Indices) -> NDArray[Any]:
        """The given rows of an accessor."""
        accessor = self._item("accessors", index)
        check_indices(rows, accessor["count"])
        kind, width = _COMPONENTS[accessor["componentType"]], _WIDTHS[accessor["type"]]
        if "bufferView" in accessor:
            values = self._array(accessor, accessor["count"], width, kind)[rows]
        elif "sparse" in accessor:
            values = np.zeros((len(rows), width), kind)
        else:
            raise ValueError(f"accessors[{index}] has no data; export it without compression")
        if sparse := accessor.get("sparse"):
            count, where = sparse["count"], sparse["indices"]
            changed = self._array(where, count, 1, _COMPONENTS[where["componentType"]])[:, 0]
            place = np.searchsorted(changed, rows).clip(max=count - 1)
            hit = changed[place] == rows
            values[hit] = self._array(sparse["values"], count, width, kind)[place[hit]]
        if accessor.get("normalized") and values.dtype.kind != "f":
            return np.asarray(np.maximum(values / np.iinfo(values.dtype).max, -1))
        return values

    def _array(self, part: Any, count: int, width: int, kind: str) -> NDArray[Any]:
        """`part` names a buffer view and an offset within it."""
        size, offset = np.dtype(kind).itemsize, part.get("byteOffset", 0)
        view = self._view(part["bufferView"])
        stride = self._item("bufferViews", part["bufferView"]).get("byteStride") or size * width
        if min(offset, stride) < 0 or offset + (count - 1) * stride + size * width > len(view):
            raise ValueError(f"an accessor reaches beyond bufferViews[{part['bufferView']}]")
        return np.ndarray((count, width), kind, view, offset, (stride, size))

    def _view(self, index: int) -> memoryview:
        view = self._item("bufferViews", index)
        buffer, start = self._buffer(view["buffer"]), view.get("byteOffset", 0)
        if not 0 <= start <= start + view["byteLength"] <= len(buffer):
            raise ValueError(f"buffers[{view['buffer']}] is cut short")
        return memoryview(buffer)[start : start + view["byteLength"]]

    def _read_buffer(self, index: int) -> bytes:
        if (uri := self._item("buffers", index).get("uri")) is None:
            return self._binary
        return _embedded(uri) or self._files.required(uri)

    def _read_image(self, index: int) -> bytes | None:
        image = self._item("images", index)
        if "uri" not in image:
            return bytes(self._view(image["bufferView"]))
        return _embedded(image["uri"]) or self._files.optional(image["uri"])


def _embedded(uri: str) -> bytes | None:
    return base64.b64decode(uri.partition(",")[2] + "==") if uri.startswith("data:") else None


def _matrix(node: Any) -> Floats:
    """A node's transform. If it has a matrix as well as its three parts, the matrix wins, as in assimp."""
    if "matrix" in node:
        return np.array(node["matrix"], np.float64).reshape(4, 4).T
    x, y, z, w = node.get("rotation", (0, 0, 0, 1))
    matrix, turn = np.eye(4), normalized((w, x, y, z)) if any((w, x, y, z)) else IDENTITY
    matrix[:3, :3] = Pose(orientation=turn).matrix * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix
