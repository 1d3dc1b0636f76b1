"""The <gazebo> tags of a description, in the spellings of Gazebo Classic and of gz."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from roqsim.description.meshes import Look
from roqsim.description.model import Contact, Description, Link, unused
from roqsim.description.parsing import color_of, naming, numbers

_COLORS = {
    "black": (0.03, 0.03, 0.03), "flatblack": (0.1, 0.1, 0.1), "darkgrey": (0.175, 0.175, 0.175),
    "grey": (0.7, 0.7, 0.7), "white": (1, 1, 1), "red": (1, 0, 0), "redbright": (0.87, 0.26, 0.07),
    "green": (0, 1, 0), "blue": (0, 0, 1), "skyblue": (0.13, 0.44, 0.7), "indigo": (0.33, 0, 0.5),
    "yellow": (1, 1, 0), "zincyellow": (0.97, 0.95, 0.21), "darkyellow": (0.7, 0.7, 0),
    "purple": (1, 0, 1), "turquoise": (0, 1, 1), "orange": (1, 0.51, 0.05), "gold": (0.8, 0.65, 0.12),
    "wood": (0.65, 0.47, 0.28), "woodpallet": (0.65, 0.52, 0.35), "bricks": (0.6, 0.3, 0.22),
}  # fmt: skip
# Plugins whose work the simulator does in any case.
_IMPLIED = re.compile(r"jointstatepublisher|(sensors|imu)system")


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


class Tag:
    """An element, or the lack of one. Names match whatever their case and underscores.

    A path is names with `/` between them. Of several paths, the first that has a value counts.
    """

    def __init__(self, element: Element | None = None) -> None:
        self.element = Element("") if element is None else element
        self.name = self.element.get("name", "")

    @property
    def kind(self) -> str:
        """A plugin's file, or else its name, in lower case letters and digits."""
        return _plain(self.element.get("filename") or self.name)

    @property
    def value(self) -> str:
        return (self.element.get("value") or self.element.text or "").strip()

    def all(self, *paths: str) -> "Iterator[Tag]":
        for path in paths:
            found = [self.element]
            for name in map(_plain, path.split("/")):
                found = [child for parent in found for child in parent if _plain(child.tag) == name]
            yield from map(Tag, found)

    def first(self, *paths: str) -> "Tag":
        return next(self.all(*paths), Tag())

    def text(self, *paths: str) -> str:
        return next((tag.value for tag in self.all(*paths) if tag.value), "")

    def number(self, *paths: str, default: float = 0.0) -> float:
        tag = next((tag for tag in self.all(*paths) if tag.value), None)
        return numbers(tag.value, 1, f"<{tag.element.tag}>")[0] if tag else default

    def flag(self, *paths: str, default: bool = False) -> bool:
        return (self.text(*paths) or str(default)).lower() in ("true", "1")

    def topic(self, name: str, *aliases: str) -> str:
        """Where a plugin puts its topic `name`, which a remapping may also know by an alias."""
        namespace = self.text("ros/namespace", "robot_namespace").strip("/")
        known = {ros_name(key) for key in (name, f"{namespace}/{name}", *aliases)}
        for rule in self.all("ros/remapping", "ros/argument"):
            old, _, new = rule.value.partition(":=")
            if new and ros_name(old) in known:
                name = new.strip()
        return ros_name(name if name.startswith("/") else f"{namespace}/{name}")


def ros_name(name: str) -> str:
    """The nearest valid relative name, so that the robot's namespace applies to it."""
    parts = [re.sub(r"\W+", "_", part, flags=re.ASCII) for part in name.strip("~ ").split("/")]
    return "/".join(f"_{part}" if part[0].isdigit() else part for part in parts if part)


@dataclass
class Gazebo:
    """Whoever serves a plugin takes it from `plugins`. What is left there is ignored."""

    static: bool = False
    plugins: list[Tag] = field(default_factory=list)
    sensors: list[tuple[Link, Tag]] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    topics: set[str] = field(default_factory=lambda: {"tf", "tf_static", "joint_states"})

    def take(self, pattern: str) -> Tag | None:
        plugin = next((tag for tag in self.plugins if re.search(pattern, tag.kind)), None)
        if plugin:
            self.plugins.remove(plugin)
        return plugin

    def claim(self, topics: dict[str, str], label: str) -> dict[str, str]:
        """`topics` by endpoint, moved under `label` if another component has one of them."""
        if self.topics & set(topics.values()):
            topics = {endpoint: f"{label}/{topic}" for endpoint, topic in topics.items()}
        return {endpoint: unused(topic, self.topics) for endpoint, topic in topics.items()}

    def unserved(self) -> list[str]:
        plugins = (f"plugin {tag.element.get('filename') or tag.name}" for tag in self.plugins)
        return list(dict.fromkeys((*plugins, *self.ignored)))


def read_gazebo(description: Description) -> Gazebo:
    """Friction and colours go straight to the description's shapes."""
    gazebo = Gazebo()
    for block in description.gazebo:
        reference = block.get("reference", "").strip()
        link = description.links.get(reference)
        if reference and not link and reference not in description.joints and len(block):
            gazebo.ignored.append(f"<gazebo reference={reference!r}> (no such link)")
            continue
        with naming(f"<gazebo reference={reference!r}>"):
            read = _surface(Tag(block), link) if link else set()
        for element in block:
            tag = Tag(element)
            if element.tag == "plugin":
                if not _IMPLIED.search(tag.kind):
                    gazebo.plugins.append(tag)
            elif element.tag == "sensor" and link:
                gazebo.sensors.append((link, tag))
            elif element.tag == "static":
                gazebo.static |= tag.value.lower() in ("true", "1")
            elif element.tag not in read:
                gazebo.ignored.append(f"<{element.tag}>")
    return gazebo


def _surface(block: Tag, link: Link) -> set[str]:
    """Returns the names of the tags that it read."""
    read = {"mu1", "mu2"}
    nested = "collision/surface/friction/ode/mu"
    friction = max(block.number(path, default=-1) for path in ("mu1", "mu2", nested))
    if block.text(nested):
        read.add("collision")
    if friction >= 0:
        for shape in link.collisions:
            shape.contact = Contact(friction)
    script = block.text("material", "material/script/name", "visual/material/script/name")
    name = re.sub(r"^gazebo|glow$|transparent$", "", _plain(script)).replace("gray", "grey")
    color = block.text("visual/material/diffuse", "material/diffuse", "visual/material/ambient")
    if color := color or " ".join(map(str, _COLORS.get(name, ()))):
        read |= {"material", "visual"}
        for shape in link.shapes + link.visuals:
            shape.look = shape.look or Look(color_of(color, "<diffuse>"))
    return read
