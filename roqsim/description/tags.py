"""XML elements that record which of their parts were read, so that the rest can be reported."""

import copy
import functools
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from xml.etree.ElementTree import Element

from roqsim.errors import InputError
from roqsim.errors.refusals import ModelError
from roqsim.geometry import MAX_COORDINATE, Pose, from_rpy, normalized, vec3

# Attributes that only label an element.
_LABELS = re.compile(r"name|version|xmlns(:.*)?|xsi:.*")
_DEEPEST = 20
_MOST_OWNERS = 4
_TRUE, _FALSE = ("true", "1"), ("false", "0")


def numbers(text: str, count: int, what: str, most: float = math.inf) -> tuple[float, ...]:
    try:
        values = tuple(map(float, re.split(r",?\s+", text.strip())))  # "1,5" could be one number.
    except ValueError:
        values = ()
    if len(values) != count or not all(map(math.isfinite, values)):
        wanted = "a finite number" if count == 1 else f"{count} finite numbers"
        raise ModelError(f"{what} must be {wanted}, not {text[:80]!r}")
    if max(map(abs, values)) > most:
        raise ModelError(f"{what} is {text[:80]!r}, beyond the limit of {most:g}")
    return values


def color_of(text: str, what: str) -> tuple[float, float, float, float]:
    """Red, green, blue and an optional alpha, up to 1 or up to 255."""
    red, green, blue, alpha = numbers(text + " 1" * (len(text.split()) == 3), 4, what)
    full = 255 if max(red, green, blue) > 2 else 1
    return red / full, green / full, blue / full, min(alpha, 1.0)


def truth(text: str, what: str) -> bool:
    if text.lower() not in _TRUE + _FALSE:
        raise ModelError(f"{what} must be true or false, not {text[:80]!r}")
    return text.lower() in _TRUE


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Put `subject` before the message of any InputError from the block."""
    try:
        yield
    except InputError as error:
        error.args = (f"{subject}: {error}",)
        raise


@functools.lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """`name` in lower case letters and digits, so that Gazebo's several spellings compare equal."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


class Tag:
    """An XML element. A missing element is a Tag too, which is false and empty.

    A path is names with `/` between them. Of several paths, the first that has a value counts. An
    element counts as read once its value, an attribute or something inside it has been asked for.
    """

    def __init__(self, element: Element | None = None, parent: "Tag | None" = None) -> None:
        self._spelling: Callable[[str], str] = str if parent is None else parent._spelling
        self._present = element is not None
        self.element = Element("") if element is None else element
        self.name = self.element.get("name", "").strip()
        self._parent = parent
        self._read: dict[Element, set[str]] = parent._read if parent is not None else {}

    def __bool__(self) -> bool:
        return self._present

    def loosely(self) -> "Tag":
        """This tag, but with names below it matching regardless of case and underscores."""
        tag = copy.copy(self)
        tag._spelling = plain
        return tag

    def note(self, *attributes: str) -> None:
        """Mark the element and these attributes as read."""
        known = self.element in self._read
        self._read.setdefault(self.element, set()).update(attributes)
        if self._parent is not None and not known:
            self._parent.note()

    def note_all(self) -> None:
        """Mark the element and everything in it as read."""
        self.note()
        self._read.update((element, set(element.attrib)) for element in self.element.iter())

    def attribute(self, name: str) -> str:
        self.note(name)
        return self.element.get(name, "").strip()

    @property
    def peek(self) -> str:
        """The value, without marking it as read."""
        return (self.element.get("value") or self.element.text or "").strip()

    @property
    def value(self) -> str:
        self.note("value")
        return self.peek

    def children(self) -> "list[Tag]":
        return [Tag(child, self) for child in self.element]

    def siblings(self) -> "list[Tag]":
        """This tag and the others of its kind in the same parent."""
        return list(self._parent.all(self.element.tag)) if self._parent is not None else [self]

    def all(self, *paths: str) -> "Iterator[Tag]":
        spelt = self._spelling
        for path in paths:
            found = [self]
            for name in map(spelt, path.split("/")):
                found = [Tag(e, tag) for tag in found for e in tag.element if spelt(e.tag) == name]
            yield from found

    def first(self, *paths: str) -> "Tag":
        return next(self.all(*paths), None) or Tag()

    def _stating(self, *paths: str) -> "Tag":
        return next((tag for tag in self.all(*paths) if tag.value), None) or Tag()

    def text(self, *paths: str) -> str:
        return self._stating(*paths).peek

    def vector(self, count: int, *paths: str) -> tuple[float, ...] | None:
        tag = self._stating(*paths)
        return numbers(tag.peek, count, f"<{tag.element.tag}>") if tag else None

    def optional(self, *paths: str) -> float | None:
        values = self.vector(1, *paths)
        return values[0] if values else None

    def number(self, *paths: str, default: float = 0.0) -> float:
        value = self.optional(*paths)
        return default if value is None else value

    def usable_vector(
        self, count: int, *paths: str, least: float = -math.inf
    ) -> tuple[float, ...] | None:
        """Optional numbers. If they are malformed or below `least`, they stay unread and this is None."""
        for tag in self.all(*paths):
            if not tag.peek:
                tag.note("value")
                continue
            with suppress(ModelError):
                if min(values := numbers(tag.peek, count, "")) >= least:
                    tag.note("value")
                    return values
        return None

    def usable(self, *paths: str, least: float = -math.inf) -> float | None:
        values = self.usable_vector(1, *paths, least=least)
        return values[0] if values else None

    def flag(self, *paths: str, default: bool = False) -> bool:
        """A boolean. A value that is neither true nor false stays unread, and gives `default`."""
        for tag in self.all(*paths):
            if tag.peek.lower() in ("", *_TRUE, *_FALSE) and tag.value:
                return tag.peek.lower() in _TRUE
        return default

    def expect(self, path: str, *values: float | str, within: float = 1e-6) -> None:
        """Mark the tags at `path` as read if they have one of `values`, which the simulator uses anyway."""
        for tag in self.all(path):
            if not tag.peek or any(_equal(tag.peek, value, within) for value in values):
                tag.note("value")

    def unread(self) -> list[str]:
        """Describe what has not been read below this element: each kind once, with where it is."""
        owners: dict[tuple[str, str], dict[str, None]] = {}
        for what, path, owner in self._unread("", "", 0):
            owners.setdefault((what, path), {})[owner] = None
        return [_line(what, path, [*filter(None, of)]) for (what, path), of in owners.items()]

    def unread_elements(self) -> Iterator[tuple[Element, Element]]:
        """The outermost elements that have not been read, each after its parent."""
        pending = [self.element]
        for parent in pending:
            for child in parent:
                if child in self._read:
                    pending.append(child)
                else:
                    yield parent, child

    def _unread(self, path: str, owner: str, depth: int) -> Iterator[tuple[str, str, str]]:
        for child in self.children():
            element, read = child.element, self._read.get(child.element)
            if read is None:
                yield label_of(element), path, owner
                continue
            within = owner or element.get("reference") or child.name
            for name in element.attrib:
                if name not in read and not _LABELS.fullmatch(name):
                    yield f"<{element.tag} {name}>", path, within
            if depth < _DEEPEST:
                yield from child._unread(f"{path}/{element.tag}".lstrip("/"), within, depth + 1)


def pose_value(tag: Tag) -> Pose:
    """The numbers of an SDFormat <pose>, whichever frame they are in."""
    form = tag.attribute("rotation_format") or "euler_rpy"
    if form not in ("euler_rpy", "quat_xyzw"):
        raise ModelError(f"<pose rotation_format> must be euler_rpy or quat_xyzw, not {form!r}")
    degrees = truth(tag.attribute("degrees") or "false", "<pose degrees>")
    if not tag.value:
        return Pose()
    values = numbers(tag.value, 7 if form == "quat_xyzw" else 6, "<pose>", MAX_COORDINATE)
    if form == "euler_rpy":
        angles = map(math.radians, values[3:]) if degrees else values[3:]
        return Pose(vec3(values[:3]), from_rpy(*angles))
    x, y, z, w = values[3:]
    if not any((x, y, z, w)):
        raise ModelError("<pose> has a quaternion of zeros")
    return Pose(vec3(values[:3]), normalized((w, x, y, z)))


def _equal(text: str, value: float | str, within: float) -> bool:
    if isinstance(value, str):
        return plain(text) == plain(value)
    try:
        return all(abs(float(word) - value) <= within for word in text.split())
    except ValueError:
        return False


def label_of(element: Element) -> str:
    if element.tag == "plugin":
        return f"plugin {element.get('filename') or element.get('name') or element.text or ''}"
    if element.tag == "sensor":
        return f"{element.get('type', '')} sensor {element.get('name', '')}".strip()
    for key in ("reference", "name"):
        if key in element.attrib:
            return f"<{element.tag} {key}={element.get(key)!r}>"
    return f"<{element.tag}>"


def _line(what: str, path: str, owners: list[str]) -> str:
    more = f" and {len(owners) - _MOST_OWNERS} more" if len(owners) > _MOST_OWNERS else ""
    of = f" of {', '.join(owners[:_MOST_OWNERS])}{more}" if owners else ""
    return f"{what} in {path}{of}" if path else f"{what}{of}"
