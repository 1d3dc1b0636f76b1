"""A COLLADA file's elements, and the references between them."""

import re
from collections import defaultdict
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from roqsim.description.mesh_formats.patches import Floats, numbers
from roqsim.inputs import xmltext

# A <polygons> has an element for each face, so this is above the limit of triangles.
MAX_ELEMENTS = 2_500_000

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)")
_ATTRIBUTE = re.compile(r'="[^"\n]{0,200}"')


class Document:
    """Ids are looked up by tag, because exporters give one id to elements of different kinds."""

    def __init__(self, raw: bytes) -> None:
        self.root = _parse(raw)
        self._elements: dict[tuple[str, str], list[Element]] = defaultdict(list)
        self._nodes_by_name: dict[str, list[Element]] = defaultdict(list)
        self._floats: dict[Element, Floats] = {}
        for element in self.root.iter():
            if ":" in element.tag:
                element.tag = element.tag.rpartition(":")[2]
            if name := element.get("id"):
                self._elements[element.tag, name].append(element)
            if element.tag == "node" and (name := element.get("name")):
                self._nodes_by_name[name].append(element)
        if self.root.tag != "COLLADA":
            raise ValueError(f"it starts with <{self.root.tag[:40]}>, not with <COLLADA>")

    def all(self, url: str, tag: str) -> list[Element]:
        """The elements that a reference such as "#wheel" names. A node is also found by its `name`."""
        name = url.strip().removeprefix("#")
        found = self._elements.get((tag, name)) or self._elements.get((tag, unquote(name)))
        return found or (self._nodes_by_name.get(name, []) if tag == "node" else [])

    def find(self, url: str, *tags: str) -> Element | None:
        return next((element for tag in tags for element in self.all(url, tag)), None)

    def require(self, url: str, *tags: str) -> Element:
        if (element := self.find(url, *tags)) is not None:
            return element
        where = "is in another file" if url.find("#") > 0 else "it does not define"
        raise ValueError(f"it uses the <{tags[0]}> {url!r}, which {where}")

    def floats(self, array: Element) -> Floats:
        """The numbers in an element. They are parsed once, however many faces use them."""
        if array not in self._floats:
            self._floats[array] = numbers(array.text or "")
        return self._floats[array]


def _parse(raw: bytes) -> Element:
    """Parse as leniently as assimp does. Blender, for one, writes ids such as "<STL_BINARY>" unescaped."""
    text = _CONTROL.sub("", xmltext.cleaned(xmltext.decode(raw), "the mesh"))
    if not text.lstrip().startswith("<"):
        raise ValueError("it is not XML")
    if text.count("<") - text.count("</") > MAX_ELEMENTS:
        raise ValueError(f"it has more than the limit of {MAX_ELEMENTS} elements")
    text = _BARE_AMPERSAND.sub("&amp;", text[: text.rfind(">") + 1])
    text = _ATTRIBUTE.sub(lambda value: value.group().replace("<", "&lt;"), text)
    tree, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = tree.start
    parser.EndElementHandler = tree.end
    parser.CharacterDataHandler = tree.data
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        cause = "is not valid XML" if re.search(r"</\S*COLLADA", text[-200:]) else "is cut short"
        raise ValueError(f"it {cause}: {error}") from None
    return tree.close()
