"""Reading XML as leniently as urdfdom does, and within limits."""

import json
import re
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from roqsim.errors.refusals import MissingFileError, ModelError
from roqsim.inputs import reads

MAX_BYTES = 64 * 2**20
MAX_ELEMENTS = 200_000

_ENCODING = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")
_IGNORED = re.compile(r"<!--.*?(?:-->|\Z)|<\?xml.*?(?:\?>|\Z)", re.DOTALL)


def read_xml(path: Path) -> str:
    reads.note(path)
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise MissingFileError(f"{path} cannot be read: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise ModelError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MiB")
    return decode(raw)


def decode(raw: bytes) -> str:
    """Decode as Unicode. Old exporters write a legacy encoding, which they may not declare."""
    declared = _ENCODING.match(raw[:200])
    for encoding in (json.detect_encoding(raw), declared[1].decode() if declared else "cp1252"):
        with suppress(ValueError, LookupError):
            return raw.decode(encoding)
    return raw.decode("latin-1")


def cleaned(text: str, name: str) -> str:
    """`text` without its comments and declaration, but with the same line numbers.

    Entity declarations are refused, because they let a small file expand without limit.
    """
    if len(text) > MAX_BYTES:
        raise ModelError(f"{name} is larger than the limit of {MAX_BYTES // 2**20} MiB")
    text = _IGNORED.sub(lambda match: "\n" * match.group().count("\n"), text).lstrip("\ufeff")
    if "<!ENTITY" in text:
        raise ModelError(f"{name} declares XML entities, which are not supported")
    return text


def root_tag(text: str, name: str) -> str:
    """The name of the first element, or "" if the text is not XML."""
    text = cleaned(text, name).lstrip()
    first = re.search(r"<([^\s<>/!?]+)", text) if text.startswith("<") else None
    return first.group(1)[:40] if first else ""


def stray_start(text: str, name: str) -> str:
    """A phrase that says why the text has no root element."""
    lines = enumerate(cleaned(text, name).split("\n"), 1)
    found = ((number, line.strip()) for number, line in lines if line.strip())
    number, line = next(found, (0, ""))
    return f"line {number} has {line[:40]!r} before any element" if line else "it is empty"


def uses_xacro(text: str, name: str) -> bool:
    text = cleaned(text, name)
    return "<xacro:" in text or ("xmlns:xacro" in text and "${" in text)


def parse(text: str, name: str, lines: dict[Element, int] | None = None) -> Element:
    """Parse without namespaces, so that a prefix such as `gz:` needs no declaration.

    Line breaks are kept, so each element stays on its line when the tree is written out again.
    `lines` is filled with the line of each element.
    """
    text = cleaned(text, name)
    if text.count("<") - text.count("</") > MAX_ELEMENTS:
        raise ModelError(f"{name} has more than the limit of {MAX_ELEMENTS} elements")
    tree, parser = TreeBuilder(), expat.ParserCreate()
    line = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal line
        if line and parser.CurrentLineNumber > line:
            characters("\n" * (parser.CurrentLineNumber - line))
        line = line or 1
        element = tree.start(tag, attributes)
        if lines is not None:
            lines[element] = parser.CurrentLineNumber

    def characters(data: str) -> None:
        nonlocal line
        line += data.count("\n")
        tree.data(data)

    parser.StartElementHandler = start
    parser.EndElementHandler = tree.end
    parser.CharacterDataHandler = characters
    try:
        parser.Parse(text, True)
    except (expat.ExpatError, ValueError) as error:
        raise ModelError(f"{name} is not valid XML: {error}") from None
    return tree.close()
