"""The diffuse colour or texture of COLLADA materials. A broken one is left out with a warning."""

from typing import NamedTuple
from xml.etree.ElementTree import Element

from roqsim.description.mesh_formats.collada.document import Document
from roqsim.description.mesh_formats.collada.geometry import Surface
from roqsim.description.mesh_formats.patches import (
    TEXTURE_COORDINATES,
    MeshFiles,
    Patch,
    Rgba,
    color,
    numbers,
)


class _Diffuse(NamedTuple):
    """`texcoord` is the name by which an instance binds a set of coordinates to the texture."""

    rgba: Rgba | None = None
    image: bytes | None = None
    texcoord: str | None = None


def bindings(instance: Element) -> dict[str, Element]:
    """The <instance_material> of each symbol."""
    return {bound.get("symbol", ""): bound for bound in instance.iter("instance_material")}


class Materials:
    def __init__(self, document: Document, files: MeshFiles) -> None:
        self._document = document
        self._files = files
        self._known: dict[str, _Diffuse] = {}

    def apply(self, surface: Surface, bound: dict[str, Element]) -> Patch:
        """As in assimp, an unbound symbol is a material's id, or else takes the first bound material."""
        binding, uv = bound.get(surface.symbol), next(iter(surface.uvs.values()), None)
        if binding is None and self._document.find(surface.symbol, "material") is None:
            binding = next(iter(bound.values()), None)
        if binding is None:
            binding = Element("instance_material", target=surface.symbol)
        if not (name := binding.get("target", "").removeprefix("#")):
            return Patch(surface.corners, uv=uv)
        if name not in self._known:
            try:
                self._known[name] = self._diffuse(name)
            except ValueError:
                self._known[name] = _Diffuse()
                self._files.lacks(f"the material {name!r}")
        rgba, image, texcoord = self._known[name]
        if not image:
            return Patch(surface.corners, rgba, uv=uv)
        for choice in binding.findall("bind_vertex_input"):
            if choice.get("semantic") == texcoord:
                uv = surface.uvs.get(choice.get("input_set", ""), uv)
        if uv is None:
            self._files.lacks(TEXTURE_COORDINATES)
        return Patch(surface.corners, None, image, uv)

    def _diffuse(self, name: str) -> _Diffuse:
        use = self._document.require(name, "material").find("instance_effect")
        effect = self._document.require("" if use is None else use.get("url", ""), "effect")
        diffuse = effect.find("profile_COMMON/technique/*/diffuse")
        if diffuse is None or not len(diffuse):
            return _Diffuse()
        params = {param.get("sid", ""): param for param in effect.iter("newparam")}
        if (texture := diffuse.find("texture")) is not None:
            image = self._image(texture.get("texture", ""), params)
            return _Diffuse(None, image, texture.get("texcoord"))
        values = diffuse.findtext("color")
        if values is None and (param := params.get(diffuse[0].get("ref", ""))) is not None:
            values = param.findtext("float4") or param.findtext("float3")
        return _Diffuse(color(numbers(values or "")))

    def _image(self, name: str, params: dict[str, Element]) -> bytes | None:
        """A texture names a sampler, which names a surface, which names an image.

        Exporters leave out the sampler or the surface, and version 1.5 has no surface.
        """
        while (param := params.pop(name, None)) is not None:
            if (use := param.find("*/instance_image")) is not None:
                name = use.get("url", "")
            else:
                name = (param.findtext("*/source") or param.findtext("*/init_from") or "").strip()
        image = self._document.require(name, "image")
        if digits := image.findtext("data") or image.findtext("init_from/hex"):
            return bytes.fromhex(digits)
        file = (image.findtext("init_from/ref") or image.findtext("init_from", "")).strip()
        if not file:
            raise ValueError("the image names no file")
        return self._files.optional(file)
