"""Models as MJCF text and assets, which depend on no other file and on no MuJoCo version."""

import ctypes
import functools
import hashlib
import tempfile
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import mujoco

from roqsim.world.models import mjcf

# What MuJoCo expands while it parses, so that saved text never has it.
_EXPANDED = ("include", "model", "attach", "replicate", "composite", "flexcomp")
# Well above a world file's limit: MuJoCo writes out what a file can leave implicit.
_MAX_ELEMENTS = 300_000


def content_name(content: bytes, suffix: str) -> str:
    return hashlib.sha256(content).hexdigest()[:32] + suffix


def to_text(spec: mujoco.MjSpec) -> tuple[str, dict[str, bytes]]:
    """The text, and its files, each named by a hash of its content. Raises OSError, ValueError."""
    with _every_digit():
        root = _parse(spec.copy().to_xml())
    compiler = root.find("compiler")
    keys = {} if compiler is None else compiler.attrib
    folders = {key: keys.pop(key, "") for key in ("meshdir", "texturedir", "assetdir")}
    assets = {}
    for element, key in _file_keys(root):
        file = element.attrib[key]
        folder = folders["texturedir" if element.tag == "texture" else "meshdir"]
        if file in spec.assets:
            content = bytes(spec.assets[file])
        else:
            content = Path(spec.modelfiledir, folder, file).read_bytes()
        if key == "file" and element.get("type") != "skybox":
            element.attrib.setdefault("name", Path(file).stem)
        element.set(key, name := content_name(content, Path(file).suffix.lower()))
        assets[name] = content
    return ElementTree.tostring(root, "unicode"), assets


def fingerprint(spec: mujoco.MjSpec) -> Hashable:
    """Specs for which this is equal have the same text. It is quick, because it compiles nothing."""
    draft = spec.copy()
    draft.compiler.savecompiled = False
    draft.assets.clear()
    try:  # `to_xml` always compiles, and `encode` writes only to a file.
        with _every_digit(), tempfile.NamedTemporaryFile(suffix=".xml") as file:
            draft.encode(file.name)
            return Path(file.name).read_bytes(), spec.modelfiledir, tuple(spec.assets.items())
    except (OSError, ValueError, mujoco.FatalError):
        return object()


def from_text(text: bytes, assets: Mapping[str, bytes]) -> mujoco.MjSpec:
    """`text` is UTF-8. Raises ValueError. No file is read."""
    if b"<!" in text:
        raise ValueError("its model has a declaration that no recorder writes")
    root = _parse(text.decode())
    for element in root.iter():
        if element.tag in _EXPANDED or {"meshdir", "texturedir", "assetdir"} & set(element.attrib):
            raise ValueError(f"its model has a <{element.tag}> that no recorder writes")
    for size in root.iter("size"):
        size.attrib.pop("nkey", None)  # Blank keyframes, which take long to make and nobody reads.
    for custom in root.iterfind("custom/text"):
        # MuJoCo writes one that has markup as CDATA, and reads no other content of an element.
        custom.attrib.setdefault("data", custom.text or "")
        custom.text = None
    for element, key in _file_keys(root):
        if element.attrib[key] not in assets:
            raise ValueError(f"its model names the outside file {element.attrib[key]!r}")
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, "unicode"))
    spec.assets = dict(assets)
    sizes = [t.width * max(t.height, t.width) for t in spec.textures]
    if (
        max(sizes + [field.nrow * field.ncol for field in spec.hfields], default=0)
        > mjcf.MAX_TEXELS
    ):
        raise ValueError("its model has an oversized texture or height field")
    return spec


def _parse(text: str) -> ElementTree.Element:
    if text.count("<") - text.count("</") > _MAX_ELEMENTS:
        raise ValueError(f"its model has over {_MAX_ELEMENTS} elements")
    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise ValueError(f"its model is not valid XML: {error}") from None


def _file_keys(root: ElementTree.Element) -> list[tuple[ElementTree.Element, str]]:
    return [
        (e, key) for e in root.iter() for key in e.attrib if key.startswith("file") and e.get(key)
    ]


@contextmanager
def _every_digit() -> Iterator[None]:
    """MuJoCo writes six digits, and only its C library has the switch for more."""
    library = _library()
    usual = library._mjPRIVATE__get_xml_precision()
    library._mjPRIVATE__set_xml_precision(17)
    try:
        yield
    finally:
        library._mjPRIVATE__set_xml_precision(usual)


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(next(Path(mujoco.__file__).parent.glob("libmujoco*"))))
