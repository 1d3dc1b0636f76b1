"""MJCF files, read with every file that they refer to checked first."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco

from roqsim.core.assembly import compiler_message
from roqsim.refusals import (
    MissingAssetError,
    MissingFileError,
    ModelError,
    UnsupportedAssetError,
    UnsupportedFormatError,
)
from roqsim.world.resources import Resolver, is_file

MAX_BYTES = 64 * 2**20
MAX_ELEMENTS = 200_000
MAX_TEXELS = 8192**2
_MOST_INCLUDES = 16
_ASSET_SUFFIXES: dict[type, tuple[str, ...]] = {
    mujoco.MjsMesh: (".stl", ".obj", ".msh"),
    mujoco.MjsTexture: (".png", ".ktx"),
}
_ASSET_FOLDERS = (".", "meshes", "assets", "models", "models/meshes", "models/assets")


def parse_xml(text: str, name: str) -> ElementTree.Element:
    """Refuses entity declarations, the one way in which a small XML file grows huge."""
    if len(text) > MAX_BYTES:
        raise ModelError(f"{name} is larger than the limit of {MAX_BYTES // 2**20} MiB")
    if "<!ENTITY" in text:
        raise ModelError(f"{name} declares XML entities, which are not supported")
    # MuJoCo and urdfdom allow "--" in comments and space before the declaration; expat does not.
    cleaned = re.sub(r"<!--.*?-->|<\?xml.*?\?>", _blank, text, flags=re.DOTALL)
    try:
        return ElementTree.fromstring(cleaned.lstrip("\ufeff"))
    except (ElementTree.ParseError, ValueError) as error:
        raise ModelError(f"{name} is not valid XML: {error}") from None


def _blank(match: re.Match[str]) -> str:
    return "\n" * match.group().count("\n")


def read_mjcf(
    text: str, name: str, resolver: Resolver, lenders: Sequence[Path] = ()
) -> mujoco.MjSpec:
    """Paths start at the resolver's base. `lenders` are folders to try for missing assets."""
    root = parse_xml(text, name)
    if root.tag != "mujoco":
        raise UnsupportedFormatError(f"{name} is not MJCF: it starts with <{root.tag}>")
    base = resolver.base.absolute()
    if _size(root, resolver.at(base), 0) > MAX_ELEMENTS:
        raise ModelError(f"{name} expands to more than the limit of {MAX_ELEMENTS} elements")
    try:
        spec = _parse(text, base)
    except ValueError as error:
        raise ModelError(f"{name}: {compiler_message(error)}") from None
    for asset, folder in list(_assets(spec)):
        try:
            _resolve(asset, spec.strippath, resolver.at(base / folder), lenders)
        except (MissingAssetError, UnsupportedAssetError) as error:
            resolver.skip(error)
            _remove(spec, asset)
    spec.strippath = False
    for texture in spec.textures:
        if texture.width * max(texture.height, texture.width) > MAX_TEXELS:
            raise ModelError(f"{name}: the texture {texture.name!r} is over 8192 pixels a side")
    return spec


def _parse(text: str, base: Path) -> mujoco.MjSpec:
    # MuJoCo resolves includes from the path of the main file, which a string does not have.
    main = str(base / "roqsim-main.xml")
    with mujoco.MjVfs() as files:
        files[main] = text.encode()
        return mujoco.MjSpec.from_file(main, vfs=files)


def _assets(spec: mujoco.MjSpec) -> Iterator[tuple[Any, str]]:
    for asset in (*spec.meshes, *spec.hfields, *spec.skins):
        yield asset, asset.compiler.meshdir
    for texture in spec.textures:
        yield texture, texture.compiler.texturedir


def _resolve(asset: Any, strip: bool, resolver: Resolver, lenders: Sequence[Path]) -> None:
    if asset.file:
        asset.file = _locate(Path(asset.file).name if strip else asset.file, resolver, lenders)
        suffixes = _ASSET_SUFFIXES.get(type(asset))
        if suffixes and not asset.content_type and not asset.file.lower().endswith(suffixes):
            raise UnsupportedAssetError(f"{asset.file}: MJCF takes only {', '.join(suffixes)} here")
    if any(faces := list(getattr(asset, "cubefiles", ()))):
        asset.cubefiles = [face and _locate(face, resolver, lenders) for face in faces]


def _remove(spec: mujoco.MjSpec, asset: Any) -> None:
    """Delete an asset and the uses of it."""
    name = asset.name or Path(asset.file).stem
    if isinstance(asset, mujoco.MjsTexture):
        for material in spec.materials:
            material.textures = ["" if used == name else used for used in material.textures]
    else:
        for geom in [geom for geom in spec.geoms if name in (geom.meshname, geom.hfieldname)]:
            spec.delete(geom)
    spec.delete(asset)


def _locate(file: str, resolver: Resolver, lenders: Sequence[Path]) -> str:
    try:
        return os.path.abspath(resolver.file(file, "asset"))
    except MissingFileError as error:
        for lender in lenders:
            for folder in _ASSET_FOLDERS:
                if is_file(path := lender / folder / file):
                    return str(resolver.permit(path))
        raise MissingAssetError(str(error)) from None


def _size(root: ElementTree.Element, resolver: Resolver, depth: int) -> int:
    """How many elements the tree expands to. Files read while parsing are checked on the way."""
    total, pending = 0, [(root, 1)]
    while pending:
        element, copies = pending.pop()
        if element.tag in ("replicate", "composite", "flexcomp"):
            for count in re.findall(r"\d{1,12}", element.get("count", "1"))[:3]:
                copies *= int(count)
        if element.tag == "hfield":
            copies *= 1 + _integer(element, "nrow") * _integer(element, "ncol") // 1000
        total += copies
        file = element.get("file")
        if file and element.tag in ("include", "model"):
            if depth >= _MOST_INCLUDES:
                raise ModelError(f"{file} is included more than {_MOST_INCLUDES} levels deep")
            path = Path(_locate(file, resolver, ()))
            included = parse_xml(path.read_text(errors="replace"), str(path))
            total += copies * _size(included, resolver.at(path.parent), depth + 1)
        elif file and element.tag == "flexcomp" and resolver.confined:
            raise ModelError("a flexcomp from a file cannot be loaded by request")
        if total > MAX_ELEMENTS:
            break
        pending += ((child, copies) for child in element)
    return total


def _integer(element: ElementTree.Element, attribute: str) -> int:
    text = element.get(attribute, "").strip()
    return int(text[:12]) if text.isdecimal() else 0
