"""Wavefront OBJ, with the diffuse colours and textures of its MTL files."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from roqsim.description.mesh_formats.patches import (
    LINES,
    TEXTURE_COORDINATES,
    Floats,
    MeshFiles,
    Patch,
    Rgba,
    check_triangles,
    color,
    commonest_color,
    numbers,
)
from roqsim.description.mesh_formats.polygons import polygons
from roqsim.inputs import xmltext

_MOST_GROUPS = 10_000  # Further ones count as part of the last.
_COMMENT = re.compile(r"(?<!\S)#.*")
# The options before a texture's file name, such as "-s 1 1 1" and "-clamp on".
# Atomic groups, since Debian 12's Python 3.11.2 mismatches possessive repeats of a group.
_OPTIONS = re.compile(
    r"(?>(?:-(?:imfchan|type)\s+\S+\s+|-[a-z]+\s+(?>(?:(?:[-+.,\d]+|on|off)\s+)+))*)"
)


def decode(raw: bytes, files: MeshFiles) -> Iterator[Patch]:
    check_triangles(raw.count(b"\nf "))
    model = _Model(files)
    for line, keyword, rest in _statements(raw):
        try:
            model.read(keyword, rest)
        except (ValueError, OverflowError) as error:
            raise ValueError(f"line {line}: {error}") from None
    if not (model.could_end or raw.rstrip(b"\0").endswith((b"\n", b"\r"))):
        raise ValueError("it is cut short within a face, or after vertices that no face uses")
    return model.patches()


def _statements(raw: bytes) -> Iterator[tuple[int, str, str]]:
    """Each statement's last line, its keyword in lower case, and the rest of it."""
    pieces: list[str] = []
    for number, line in enumerate([*xmltext.decode(raw).splitlines(), ""], 1):
        if not (line or pieces):
            continue
        line = (_COMMENT.sub("", line) if "#" in line else line).rstrip()
        pieces.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if words := " ".join(pieces).split(None, 1):
                yield number, words[0].lower(), words[1] if len(words) > 1 else ""
            pieces.clear()


class _Faces:
    """The faces of one material and group. Indices count from 1, and a missing `vt` is 0."""

    def __init__(self) -> None:
        self.sizes, self.points, self.uvs = array("q"), array("q"), array("q")


@dataclass
class _Material:
    rgba: Rgba | None = None
    texture: str = ""


class _Model:
    def __init__(self, files: MeshFiles) -> None:
        self._files = files
        self._points, self._colors, self._uvs = array("d"), array("d"), array("d")
        self._faces: dict[tuple[str, str], _Faces] = defaultdict(_Faces)
        self._material = self._group = ""
        self._libraries: list[str] = []
        self._triangles = 0
        self._latest = ""

    @property
    def could_end(self) -> bool:
        """Whether a whole file could end here: not within a face, nor after vertices that no face uses."""
        if self._latest in ("v", "vt", "vn"):
            used = (max(faces.points) for faces in self._faces.values())
            return max(used, default=0) >= len(self._points) // 3
        return self._latest != "part of a face"

    def read(self, keyword: str, rest: str) -> None:
        self._latest = keyword
        match keyword:
            case "v":
                self._vertex(rest)
            case "f" | "fo":
                self._face(rest.partition("#")[0].split())
            case "vt":
                try:
                    self._uvs.extend([*map(float, rest.replace(",", ".").split()[:2]), 0, 0][:2])
                except ValueError:
                    self._uvs.extend((0, 0))
                    self._files.lacks(f"some of {TEXTURE_COORDINATES}")
            case "usemtl":
                self._material = rest
            case "o" | "g" if len(self._faces) < _MOST_GROUPS:
                self._group = rest
            case "mtllib":  # It may list several files, and a name may have spaces.
                self._libraries += re.split(r"(?i)(?<=\.mtl)\s+", rest) if rest else []
            case "l" | "p" | "curv":
                self._files.lacks(LINES)
            case "surf" | "call":
                raise ValueError(f"`{keyword}` is not supported; export the model as polygons")

    def _vertex(self, text: str) -> None:
        """A vertex that cannot be read is kept as NaN, and is a fault only if a face uses it."""
        try:
            values = [*map(float, text.partition("#")[0].replace(",", ".").split())]
            if len(values) == 4:
                values = [value / values[3] for value in values]
        except (ValueError, ZeroDivisionError):
            values = []
        self._points.extend(values[:3] if len(values) >= 3 else (math.nan,) * 3)
        if len(values) >= 6:
            self._colors.extend(values[3:6])

    def _face(self, corners: list[str]) -> None:
        if len(corners) < 3:
            self._latest = "part of a face"
            self._files.lacks(LINES)
            return
        self._triangles += len(corners) - 2
        check_triangles(self._triangles)
        faces = self._faces[self._material, self._group]
        faces.sizes.append(len(corners))
        for corner in corners:
            fields = corner.split("/")
            point, uv = int(fields[0]), int(fields[1]) if len(fields) > 1 and fields[1] else 0
            # A negative index counts back from the latest vertex so far.
            faces.points.append(point if point >= 0 else point + len(self._points) // 3 + 1)
            faces.uvs.append(uv if uv >= 0 else uv + len(self._uvs) // 2 + 1)

    def patches(self) -> Iterator[Patch]:
        vertices = np.asarray(self._points).reshape(-1, 3)
        uvs = np.asarray(self._uvs).reshape(-1, 2)
        colors = np.asarray(self._colors).reshape(-1, 3)
        colors = colors / (255 if colors.max(initial=0) > 2 else 1)
        libraries = [self._files.optional(name) for name in dict.fromkeys(self._libraries)]
        materials: dict[str, _Material] = {}
        for library in dict.fromkeys(filter(None, libraries)):
            materials |= _materials(library, self._files)
        for (name, group), faces in self._faces.items():
            indices = np.asarray(faces.points) - 1
            if (wrong := indices[(indices < 0) | (indices >= len(vertices))]).size:
                raise ValueError(
                    f"a face uses vertex {wrong[0] + 1}, but the vertices are 1 to {len(vertices)}"
                )
            points = vertices[indices]
            if (wrong := indices[np.isnan(points).any(axis=1)]).size:
                raise ValueError(f"vertex {wrong[0] + 1} is not three numbers")
            triangles = polygons(np.asarray(faces.sizes), points)
            # Blender writes these names for faces that have no material.
            unnamed = name in ("", "None", "(null)")
            if not (unnamed or name in materials or None in libraries):
                self._files.lacks(f"the material {name!r}")
            material = materials.get(name, _Material())
            rgba, image, uv = material.rgba, None, None
            if not rgba and len(colors) == len(vertices):
                rgba = commonest_color(colors[indices])
            if (uv := _uv(faces, uvs)) is not None:
                uv = uv[triangles]
                image = self._files.optional(material.texture) if material.texture else None
            elif material.texture:
                self._files.lacks(TEXTURE_COORDINATES)
            yield Patch(points[triangles], rgba, image, uv, group)


def _uv(faces: _Faces, uvs: Floats) -> Floats | None:
    indices = np.asarray(faces.uvs)
    if not indices.any() or indices.min() < 0 or indices.max() > len(uvs):
        return None
    return np.where(indices[:, None] > 0, uvs[indices - 1], 0.0)


def _materials(library: bytes, files: MeshFiles) -> dict[str, _Material]:
    materials, name, material = {}, "", _Material()
    for _, keyword, rest in _statements(library):
        if keyword == "newmtl":
            name = rest
            materials[name] = material = _Material()
        elif keyword == "kd":
            try:
                values = numbers(rest)
                material.rgba = color(values.repeat(3) if len(values) == 1 else values[:3])
            except ValueError:
                files.lacks(f"the colour of the material {name!r}")
        elif keyword == "map_kd":
            material.texture = _OPTIONS.sub("", rest, count=1).strip('"')
    return materials
