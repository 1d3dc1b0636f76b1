"""The files of one world or model: where each element is, what went wrong, and what was not read."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import Element

from roqsim.core.scene import MAX_ENTITIES
from roqsim.description.tags import Tag, label_of
from roqsim.errors import InputError, Origin, Problem, WorldError
from roqsim.errors.refusals import (
    MissingAssetError,
    MissingModelError,
    ModelError,
    UnsupportedAssetError,
    UnsupportedFormatError,
)
from roqsim.inputs import xmltext
from roqsim.inputs.resources import Resolver

# In a whole world, with each included file counted as often as it is included.
LIMITS = {
    "entities": MAX_ENTITIES,
    "models": 20_000,
    "links": 50_000,
    "shapes": 100_000,
    "triangles": 10_000_000,
}

# These tune Gazebo's own engines and windows, or are fine points of its shading.
_WITHOUT_EFFECT = frozenset(
    """
    allow_auto_disable atmosphere audio bounce bullet cast_shadows contact dissipation
    double_sided emissive enable_wind gui laser_retro lighting max_contacts meta
    must_be_base_link pbr physics render_order scene shader shininess specular
    stiffness torsional use_terrain_paging sampling visualize
    """.split()  # noqa: SIM905
)
_NOTHING = ("0", "0.0", "-0", "false", "__default__")


class Files:
    """Each file is parsed once, however often it is included."""

    def __init__(self, xacro_args: Mapping[str, object]) -> None:
        self.problems: list[Problem] = []
        self.warnings: dict[str, None] = {}
        self.meshes: set[object] = set()
        self._xacro_args = xacro_args
        self._by_path: dict[Path, Tag] = {}
        self._roots: list[Tag] = []
        self._origins: dict[Element, Origin] = {}
        self._missing: set[str] = set()
        self._counts: Counter[str] = Counter()

    def read(self, path: Path, resolver: Resolver) -> Tag:
        """The <sdf> element of a file."""
        if path not in self._by_path:
            text, source = xmltext.read_xml(path), str(path)
            if path.suffix == ".xacro" or xmltext.uses_xacro(text, source):
                from roqsim.description.expansion import expand

                text, source = expand(path, self._xacro_args, resolver), f"{path}, after xacro"
            self._by_path[path] = self.parse(text, source)
        return self._by_path[path]

    def parse(self, text: str, source: str) -> Tag:
        lines: dict[Element, int] = {}
        root = Tag(xmltext.parse(text, source, lines))
        if root.element.tag != "sdf":
            raise UnsupportedFormatError(f"{source} starts with <{root.element.tag}>, not <sdf>")
        self._origins |= {element: Origin(source, line) for element, line in lines.items()}
        self._roots.append(root)
        return root

    def origin(self, tag: Tag) -> Origin:
        return self._origins[tag.element]

    def warn(self, tag: Tag, message: str) -> None:
        self.warnings[f"{self.origin(tag)}: {message}"] = None

    def count(self, what: str, number: int = 1) -> None:
        """Raises LimitError, which ends the whole load."""
        self._counts[what] += number
        if self._counts[what] > LIMITS[what]:
            raise LimitError(
                f"with its includes, it has more than the limit of {LIMITS[what]} {what}"
            )

    @contextmanager
    def at(self, tag: Tag) -> Iterator[None]:
        """Give an error from the block the file and the line of `tag`, unless it has its own."""
        try:
            yield
        except (WorldError, LimitError):
            raise
        except InputError as error:
            raise WorldError(self._problem(tag, error)) from None

    @contextmanager
    def collecting(self, tag: Tag) -> Iterator[None]:
        """Add an error from the block to `problems`, so that one load finds all of them."""
        try:
            with self.at(tag):
                yield
        except WorldError as error:
            self.problems += error.problems

    @contextmanager
    def asset(self, tag: Tag, resolver: Resolver) -> Iterator[None]:
        """Leave out a model or a mesh that cannot be had. A missing model is reported once."""
        try:
            yield
        except (MissingAssetError, UnsupportedAssetError) as error:
            if isinstance(error, MissingModelError):
                if error.uri in self._missing:
                    return
                self._missing.add(error.uri)
            if resolver.skipped is None:
                self.problems.append(self._problem(tag, error))
            else:
                resolver.skipped.append(str(self._problem(tag, error)))

    def _problem(self, tag: Tag, error: InputError) -> Problem:
        return Problem("inputs", self.origin(tag), str(error), error)

    def unread(self) -> list[str]:
        """Each kind of element that has no effect although it might matter, with where it is."""
        places: dict[str, list[Origin]] = {}
        for root in self._roots:
            for parent, element in root.unread_elements():
                if not (
                    element.tag in _WITHOUT_EFFECT
                    or _says_nothing(element)
                    or _repeats(element, parent)
                ):
                    what = f"{label_of(element)} in <{parent.tag}>"
                    places.setdefault(what, []).append(self._origins[element])
        return [
            f"{what} at {first}" + (f" and {len(more)} more" if more else "")
            for what, (first, *more) in places.items()
        ]


class LimitError(ModelError):
    """The world as a whole is too large."""


def _repeats(element: Element, parent: Element) -> bool:
    """Gazebo Classic saves the <static> of a model once for each model that it included."""
    if element.tag != "static" or (first := parent.find("static")) is None:
        return False
    return first is not element and first.text == element.text


def _says_nothing(element: Element) -> bool:
    """Gazebo saves every setting that is zero or off. A plugin or a sensor counts even if empty."""
    words = (word for text in element.itertext() for word in text.lower().split())
    return element.tag not in ("plugin", "sensor") and all(word in _NOTHING for word in words)
