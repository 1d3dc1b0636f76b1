"""Meshes and textures as in-memory files for MuJoCo.

MuJoCo's compiler caches what it makes of a file, but not of vertex arrays. That makes a recompile
of the world about ten times faster.
"""

import functools
import hashlib
import io
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from roqsim.description.mesh_formats import DECODERS
from roqsim.description.mesh_formats.patches import Floats, Patch, Rgba, check_triangles
from roqsim.errors import InputError, suggest
from roqsim.errors.refusals import (
    ForbiddenPathError,
    MissingAssetError,
    MissingFileError,
    ModelError,
    UnsupportedAssetError,
)
from roqsim.geometry import Vec3
from roqsim.inputs.cache import FileCache, stamp
from roqsim.inputs.resources import Resolver

MAX_BYTES = 128 * 2**20
MAX_LENGTH = 1e4
_TEXTURE_SIDE = 1024
# In metres. MuJoCo refuses a mesh with no area, and cannot make the convex hull of a flat one.
_SMALLEST = 1e-5
_THINNEST = 1e-4

_log = logging.getLogger("roqsim")


class Asset(NamedTuple):
    """A file in memory. `name` is a hash of the content, so MuJoCo's cache is never stale."""

    name: str
    content: bytes

    @classmethod
    def of(cls, content: bytes, suffix: str) -> "Asset":
        return cls(hashlib.sha256(content).hexdigest()[:20] + suffix, content)


class Appearance(NamedTuple):
    rgba: Rgba = (1.0, 1.0, 1.0, 1.0)
    texture: Asset | None = None
    repeats: tuple[float, float] = (1.0, 1.0)


class Selection(NamedTuple):
    """One named part of a mesh file, perhaps moved to the origin, and a texture to draw it with."""

    part: str = ""
    centred: bool = False
    texture: Asset | None = None


@dataclass(frozen=True, eq=False)
class Mesh:
    """`parts` are for drawing, one for each appearance. `whole` is for collision.

    `lacking` names what the mesh is drawn without: side files and materials that are missing or damaged,
    and lines and points, which have no surface.
    """

    parts: tuple[tuple[Asset, Appearance | None], ...]
    whole: Asset
    points: Floats
    triangles: int
    lacking: tuple[str, ...]


_WHOLE = Selection()
_cache = FileCache[Mesh](256 * 2**20)


def locate(reference: str, what: str, resolver: Resolver) -> Path:
    reference = re.sub(r"^(?:file://)?\$\(find\s+([\w-]+)\s*\)", r"package://\1", reference.strip())
    try:
        return resolver.file(reference.replace("\\", "/"), what).absolute()
    except MissingFileError as error:
        named = "" if reference in str(error) else f"{reference}: "
        raise MissingAssetError(f"{named}{error}") from None


def load_mesh(
    reference: str, scale: Vec3, resolver: Resolver, selection: Selection = _WHOLE
) -> Mesh | None:
    """Returns None, with a warning, if the mesh is too small to see or touch."""
    path = locate(reference, "mesh", resolver)
    key = path, scale, selection[:2], selection.texture and selection.texture.name
    if mesh := _cache.get(key, resolver):
        return mesh
    files = _SideFiles(path, resolver)
    patches = _select(_decode(path, files), selection, path)
    if mesh := _assemble(patches, scale, path, files):
        assets = {mesh.whole, *(asset for asset, _ in mesh.parts)}
        assets |= {look.texture for _, look in mesh.parts if look and look.texture}
        size = mesh.points.nbytes + sum(len(asset.content) for asset in assets)
        _cache.put(key, mesh, size, files.stamps)
    else:
        _log.warning("%s is left out: at the scale %g %g %g it has no area", path, *scale)
    return mesh


def mesh_of(corners: Floats, name: str, uv: Floats | None = None) -> Mesh | None:
    """A mesh of generated triangles, or None if they have no area."""
    if np.abs(corners).max() > MAX_LENGTH:
        raise ModelError(f"{name} reaches beyond the limit of {MAX_LENGTH:g} m")
    whole, drawn = _msh(corners, None), _msh(corners, uv)
    return Mesh(((drawn[0], None),), *whole, len(corners), ()) if whole and drawn else None


def _select(patches: list[Patch], selection: Selection, path: Path) -> list[Patch]:
    if selection.part:
        names = {patch.name for patch in patches}
        patches = [p for p in patches if p.name == selection.part and len(p.corners)]
        if not patches:
            hint = suggest(selection.part, names)
            raise UnsupportedAssetError(f"{path} has no submesh {selection.part!r}{hint}")
    if selection.part and selection.centred:
        points = np.concatenate([patch.corners.reshape(-1, 3) for patch in patches])
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        patches = [patch._replace(corners=patch.corners - centre) for patch in patches]
    if texture := selection.texture:
        return [p if p.uv is None else p._replace(image=texture.content) for p in patches]
    return patches


def load_texture(reference: str, resolver: Resolver) -> Asset:
    path = locate(reference, "texture", resolver)
    if texture := _texture(_read(path)):
        return texture
    raise UnsupportedAssetError(f"{path} is not an image, or is damaged")


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise MissingAssetError(f"{path} cannot be read: {error.strerror}") from None


class _SideFiles:
    """The `MeshFiles` of one mesh. Every name goes through the resolver."""

    def __init__(self, mesh: Path, resolver: Resolver) -> None:
        self.stamps = {str(mesh): stamp(mesh)}
        self.lacking: dict[str, None] = {}
        self._mesh = mesh
        self._resolver = resolver.at(mesh.parent)
        self._contents: dict[Path, bytes] = {}

    def required(self, name: str) -> bytes:
        try:
            path = locate(unquote(name), "file", self._resolver)
        except MissingAssetError as error:
            raise MissingAssetError(f"{self._mesh}: {error}") from None
        if (real := path.resolve()) not in self._contents:
            self.stamps[str(path)] = stamp(path)
            self._contents[real] = _read(path)
        return self._contents[real]

    def optional(self, name: str) -> bytes | None:
        """As in Gazebo, a file is also sought by its bare name, and among its model's textures."""
        if unquote(name) in self.lacking:
            return None
        bare = re.split(r"[/\\]", name)[-1]
        for place in dict.fromkeys((name, bare, f"../materials/textures/{bare}")):
            try:
                return self.required(place)
            except MissingAssetError:
                expected = self._resolver.base / unquote(place).replace("\\", "/")
                self.stamps[str(expected)] = ""
            except ForbiddenPathError:
                if place == name:
                    raise
        self.lacking[unquote(name)] = None
        return None

    def lacks(self, what: str) -> None:
        self.lacking[f"{what} of {self._mesh.name}"] = None


def read_triangles(path: Path, resolver: Resolver) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """The vertices and faces of a whole mesh file, without its colours."""
    patches = _decode(path, _SideFiles(path, resolver))
    corners = np.concatenate([patch.corners for patch in patches]).astype(np.float32)
    vertices, faces = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    return vertices, faces.reshape(-1, 3).astype(np.int32)


def _decode(path: Path, files: _SideFiles) -> list[Patch]:
    if path.suffix.lower() not in DECODERS:
        raise UnsupportedAssetError(f"{path}: a mesh file must end in one of {', '.join(DECODERS)}")
    raw, patches, triangles = _read(path), [], 0
    if raw.startswith(b"version https://git-lfs"):
        raise UnsupportedAssetError(f"{path} is a Git LFS pointer; fetch it with `git lfs pull`")
    try:
        with np.errstate(all="ignore"):  # Numbers that are not finite are refused below.
            for patch in DECODERS[path.suffix.lower()](raw, files):
                triangles += len(patch.corners)
                check_triangles(triangles, str(path))
                patches.append(patch)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Decoders fail on damaged files in any way.
        raise UnsupportedAssetError(f"{path} cannot be read: {str(error)[:300]}") from None
    if not triangles:
        raise UnsupportedAssetError(f"{path} has no faces, or is not in the format of its suffix")
    if not all(np.isfinite(patch.corners).all() for patch in patches):
        raise UnsupportedAssetError(f"{path} has a vertex that is not a finite number")
    return patches


def _assemble(patches: list[Patch], scale: Vec3, path: Path, files: _SideFiles) -> Mesh | None:
    matrix = np.diag([*scale, 1.0])
    groups: dict[tuple[Rgba | None, bytes | None, bool], list[Patch]] = {}
    for patch in patches:
        look = patch.rgba, patch.image, patch.image is None or patch.uv is None
        groups.setdefault(look, []).append(patch.placed(matrix))
    everything = np.concatenate([patch.corners for group in groups.values() for patch in group])
    if np.abs(everything).max() > MAX_LENGTH:
        raise ModelError(f"{path} reaches beyond the limit of {MAX_LENGTH:g} m; check its scale")
    if not (whole := _msh(everything, None)):
        return None
    images = {image for _, image, _ in groups}
    textures = {image: _texture(image) for image in images if image is not None}
    if None in textures.values():
        files.lacks("a texture")
    parts = []
    for (rgba, image, _), group in groups.items():
        texture = None if image is None else textures[image]
        uvs = [patch.uv for patch in group if patch.uv is not None and texture]
        part: tuple[Asset, Floats] | None = whole
        if uvs or len(groups) > 1:
            corners = np.concatenate([patch.corners for patch in group])
            part = _msh(corners, np.concatenate(uvs) if uvs else None)
        if part:
            parts.append(
                (part[0], Appearance(texture=texture) if texture else rgba and Appearance(rgba))
            )
    return Mesh(tuple(parts), *whole, len(everything), tuple(files.lacking))


def _msh(corners: Floats, uv: Floats | None) -> tuple[Asset, Floats] | None:
    """The triangles in MuJoCo's binary format, and their distinct vertices."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1)
    if areas.sum() < _SMALLEST**2:
        return None
    if uv is not None:  # MuJoCo counts v from the top of the image.
        corners = np.concatenate((corners, np.nan_to_num(uv[..., :2]) * (1, -1) + (0, 1)), axis=2)
    corners = corners[areas > 0]
    normal = normals[areas.argmax()] / areas.max()
    if np.ptp(corners[..., :3] @ normal) < _THINNEST:
        lift = np.pad(normal * _THINNEST / 2, (0, corners.shape[2] - 3))
        corners = np.concatenate((corners + lift, corners[:, ::-1] - lift))
    width = corners.shape[2]
    rows = np.ascontiguousarray(corners.reshape(-1, width) + 0.0, "<f4")  # No negative zeros.
    distinct, faces = _distinct_rows(rows)
    vertices = distinct.view("<f4").reshape(-1, width)
    counts = np.array([len(vertices), 0, 0 if uv is None else len(vertices), len(corners)], "<i4")
    arrays = counts, vertices[:, :3], vertices[:, 3:], faces.astype("<i4")
    return Asset.of(b"".join(array.tobytes() for array in arrays), ".msh"), vertices[:, :3]


def _distinct_rows(rows: NDArray[np.float32]) -> tuple[NDArray[np.void], NDArray[np.intp]]:
    """As `np.unique` on the rows' bytes. Those are slow to sort, so a hash finds the repeats first."""
    texts = rows.view(f"V{4 * rows.shape[1]}").ravel()
    hashes = rows.view("<u4") @ np.cumprod(np.full(rows.shape[1], 0x9E3779B97F4A7C15, np.uint64))
    which = np.unique(hashes, return_inverse=True)[1]
    chosen = np.empty(which.max() + 1, np.intp)
    chosen[which] = np.arange(len(rows))
    if not np.array_equal(rows[chosen[which]], rows):
        chosen = which = np.arange(len(rows))
    distinct, ranks = np.unique(texts[chosen], return_inverse=True)
    return distinct, ranks[which]


@functools.lru_cache(maxsize=32)  # Many meshes of a world share their textures.
def _texture(image: bytes) -> Asset | None:
    from PIL import Image

    png = io.BytesIO()
    try:
        formats = ("PNG", "JPEG", "BMP", "TGA", "TIFF", "GIF", "WEBP")
        picture = Image.open(io.BytesIO(image), formats=formats).convert("RGB")
        picture.thumbnail((_TEXTURE_SIDE, _TEXTURE_SIDE))
        picture.save(png, "PNG", compress_level=1)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return Asset.of(png.getvalue(), ".png")
