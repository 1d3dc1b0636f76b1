"""One mesh, texture or material in the scene for all the entities that have the same.

A world may hold a hundred copies of a model. The assets that robot files bring are named by a hash of
their content, which is how copies are recognised.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mujoco
import numpy as np

_HASHED = re.compile(r"[0-9a-f]{20}")
_MATERIAL_VALUES = (
    *("rgba", "texrepeat", "texuniform", "emission", "specular"),
    *("shininess", "reflectance", "metallic", "roughness"),
)


class SharedAssets:
    """The assets of the specs that make up one scene, starting with the `static` scene's own.

    It holds their files while they are attached. MuJoCo would put each entity's prefix before a file's
    name, and then neither its cache nor `dedup_assets` would recognise the file.
    """

    def __init__(self, static: mujoco.MjSpec, *, share: bool) -> None:
        self.share = share
        self._files = dict(static.assets)
        static.assets.clear()
        self._names: set[str] = set()
        self._repeated = False
        self._materials: dict[tuple[object, ...], str] = {}

    @contextmanager
    def taken_from(self, child: mujoco.MjSpec, prefix: str) -> Iterator[None]:
        """Attach `child` under `prefix` within this block."""
        users = []
        if child.assets:
            self._take_files(child, prefix)
            users = self._drop_known_materials(child, prefix) if self.share else []
        yield
        for user, material in users:
            user.material = material

    def _take_files(self, child: mujoco.MjSpec, prefix: str) -> None:
        renamed = {}
        for file, content in child.assets.items():
            if self._files.setdefault(file, content) != content:
                renamed[file] = f"{prefix.encode().hex()}_{file}"
                self._files[renamed[file]] = content
        child.assets.clear()
        assets = *child.meshes, *child.textures
        for asset in (*assets, *child.hfields, *child.skins) if renamed else ():
            asset.file = renamed.get(asset.file, asset.file)
        names = set(filter(_HASHED.match, (asset.name for asset in assets)))
        self._repeated |= not self._names.isdisjoint(names)
        self._names |= names

    def _drop_known_materials(self, child: mujoco.MjSpec, prefix: str) -> list[tuple[Any, str]]:
        """Returns the geoms and sites that had them, each with the material to use in its place."""
        replaced = {}
        for material in child.materials:
            if _HASHED.match(name := material.name):
                values = (np.asarray(getattr(material, key)).tobytes() for key in _MATERIAL_VALUES)
                first = self._materials.setdefault(
                    (name, *material.textures, *values), prefix + name
                )
                if first != prefix + name:
                    replaced[name] = first
                    child.delete(material)
        users = (*child.geoms, *child.sites) if replaced else ()
        return [(user, replaced[user.material]) for user in users if user.material in replaced]

    def given_to(self, spec: mujoco.MjSpec) -> mujoco.MjSpec:
        """Complete the composed `spec`, and return it."""
        spec.assets.update(self._files)
        if self.share and self._repeated:
            spec.dedup_assets()
        return spec
