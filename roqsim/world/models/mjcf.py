"""Reading MJCF, with every file that it refers to checked first."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import mujoco

from roqsim.core.assembly import compiler_message
from roqsim.errors.refusals import (
    MissingAssetError,
    MissingFileError,
    ModelError,
    UnsupportedAssetError,
)
from roqsim.inputs.resources import Resolver
from roqsim.world.models import mjcf_files, reshape

MAX_TEXELS = 8192**2
_ASSET_SUFFIXES: dict[type, tuple[str, ...]] = {
    mujoco.MjsMesh: (".stl", ".obj", ".msh"),
    mujoco.MjsTexture: (".png", ".ktx"),
}
_ASSET_FOLDERS = (".", "meshes", "assets", "models", "models/meshes", "models/assets")


def read_mjcf(
    text: str, name: str, resolver: Resolver, packages: Sequence[Path] = ()
) -> mujoco.MjSpec:
    """Paths start at the resolver's base. `packages` are further folders to search for assets."""
    base = resolver.base.absolute()
    try:
        spec = mjcf_files.parse(text, name, resolver)
    except ValueError as error:
        raise ModelError(f"{name}: {compiler_message(error)}") from None
    for asset, folder in list(_assets(spec)):
        try:
            _resolve(asset, spec.strippath, resolver.at(base / folder), packages)
        except (MissingAssetError, UnsupportedAssetError) as error:
            resolver.skip(error)
            _remove(spec, asset)
    spec.strippath = False
    for texture in spec.textures:
        if texture.width * max(texture.height, texture.width) > MAX_TEXELS:
            raise ModelError(f"{name}: the texture {texture.name!r} is over 8192 pixels a side")
    _drop_global_options(spec)
    return spec


def _drop_global_options(spec: mujoco.MjSpec) -> None:
    """Undo the compiler options that would act on the whole world. A total mass is applied here."""
    compiler = spec.compiler
    compiler.fusestatic = compiler.discardvisual = False
    spec.nkey = 0
    if (mass := compiler.settotalmass) > 0:
        compiler.settotalmass = -1
        reshape.set_mass(spec, mass)


def _assets(spec: mujoco.MjSpec) -> Iterator[tuple[Any, str]]:
    for asset in (*spec.meshes, *spec.hfields, *spec.skins):
        yield asset, asset.compiler.meshdir
    for texture in spec.textures:
        yield texture, texture.compiler.texturedir


def _resolve(asset: Any, strip: bool, resolver: Resolver, packages: Sequence[Path]) -> None:
    if asset.file:
        asset.file = _locate(Path(asset.file).name if strip else asset.file, resolver, packages)
        suffixes = _ASSET_SUFFIXES.get(type(asset))
        if suffixes and not asset.content_type and not asset.file.lower().endswith(suffixes):
            raise UnsupportedAssetError(f"{asset.file}: MJCF takes only {', '.join(suffixes)} here")
    if any(faces := list(getattr(asset, "cubefiles", ()))):
        asset.cubefiles = [face and _locate(face, resolver, packages) for face in faces]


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


def _locate(file: str, resolver: Resolver, packages: Sequence[Path]) -> str:
    try:
        return os.path.abspath(resolver.file(file, "asset"))
    except MissingFileError as error:
        for package in packages:
            for folder in _ASSET_FOLDERS:
                if os.path.isfile(path := package / folder / file):
                    return str(resolver.permit(path))
        raise MissingAssetError(str(error)) from None
