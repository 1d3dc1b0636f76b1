"""Parsing MJCF and the files that it includes, within limits.

MuJoCo's parser reads odd XML differently from ours. So that it cannot bypass the checks, it gets only
text that has been parsed and written out again.
"""

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import mujoco

from roqsim.errors.refusals import (
    MissingAssetError,
    MissingFileError,
    ModelError,
    UnsupportedFormatError,
)
from roqsim.inputs import xmltext
from roqsim.inputs.resources import Resolver

# The time that MuJoCo takes to list and copy a spec's elements grows with the square of these.
LIMITS = {"elements": 50_000, "bodies": 20_000}
_BODIES = ("body", "replicate", "composite", "flexcomp", "attach")
_MOST_INCLUDES = 16


def parse(text: str, name: str, resolver: Resolver) -> mujoco.MjSpec:
    """Raises InputError, or MuJoCo's ValueError."""
    root = xmltext.parse(text, name)
    if root.tag != "mujoco":
        raise UnsupportedFormatError(f"{name} is not MJCF: it starts with <{root.tag}>")
    base = resolver.base.absolute()
    # MuJoCo resolves assets from the path of the main file, which a string does not have.
    main = base / "roqsim-main.xml"
    tree = _Tree(name, resolver)
    tree.add_model(main, root, 0)
    with mujoco.MjVfs() as files:
        for path, element in tree.files.items():
            try:
                files[str(path)] = ElementTree.tostring(element, encoding="utf-8")
            except RecursionError:
                raise ModelError(f"{name} is nested too deeply") from None
        return mujoco.MjSpec.from_file(str(main), vfs=files)


@dataclass
class _Model:
    """The counts of a model that is being read. `home` is its folder, and `size` has the keys of LIMITS.

    `parts` has the size of each sub-model by name, and `attached` how often each is used.
    """

    home: Path
    size: Counter[str] = field(default_factory=Counter)
    parts: dict[str, Counter[str]] = field(default_factory=dict)
    attached: Counter[str] = field(default_factory=Counter)


class _Tree:
    def __init__(self, name: str, resolver: Resolver) -> None:
        self.files: dict[Path, ElementTree.Element] = {}
        self._name = name
        self._resolver = resolver

    def add_model(self, path: Path, root: ElementTree.Element, depth: int) -> Counter[str]:
        """Returns the model's expanded size. A sub-model counts in full each time that it is attached."""
        model = _Model(path.parent)
        self._add(path, root, model, 1, depth)
        for name, size in model.parts.items():
            self._grow(model, size, max(model.attached[name] - 1, 0))
        return model.size

    def _grow(self, model: _Model, size: Mapping[str, int], times: int) -> None:
        for what, count in size.items():
            model.size[what] += times * count
            if model.size[what] > LIMITS[what]:
                raise ModelError(
                    f"{self._name} expands to more than the limit of {LIMITS[what]} {what}"
                )

    def _add(
        self, path: Path, root: ElementTree.Element, model: _Model, copies: int, depth: int
    ) -> None:
        self.files[path] = root
        pending = [(root, copies)]
        while pending:
            element, copies = pending.pop()
            copies *= _repeats(element)
            self._grow(model, {"elements": 1, "bodies": element.tag in _BODIES}, copies)
            file = element.get("file")
            if file and element.tag in ("include", "model"):
                self._follow(element, path.parent, model, copies, depth + 1)
            elif file and element.tag == "flexcomp" and self._resolver.confined:
                raise ModelError("a request from outside may not load a flexcomp from a file")
            elif element.tag == "attach":
                model.attached[element.get("model", "")] += copies
            pending += ((child, copies) for child in element)

    def _follow(
        self, element: ElementTree.Element, here: Path, model: _Model, copies: int, depth: int
    ) -> None:
        file = element.attrib["file"]
        if depth > _MOST_INCLUDES:
            raise ModelError(f"{file} is included more than {_MOST_INCLUDES} levels deep")
        folder = model.home if os.path.isfile(model.home / file) else here  # MuJoCo's order.
        try:
            path = Path(os.path.abspath(self._resolver.at(folder).file(file, "included file")))
        except MissingFileError as error:
            raise MissingAssetError(str(error)) from None
        element.set("file", str(path))
        root = xmltext.parse(xmltext.read_xml(path), str(path))
        if element.tag == "include":
            self._add(path, root, model, copies, depth)
            return
        if root.tag != "mujoco":
            raise UnsupportedFormatError(f"{path} is not MJCF: it starts with <{root.tag}>")
        before = set(self.files)
        size = self.add_model(path, root, depth)
        model.parts[element.get("name") or root.get("model", "MuJoCo Model")] = size
        self._grow(model, size, 1)
        _anchor_assets([root, *(self.files[p] for p in self.files.keys() - before)], path.parent)


def _anchor_assets(files: list[ElementTree.Element], folder: Path) -> None:
    """Make a sub-model's asset folders absolute, since its own folder is forgotten on attachment."""
    for compiler in {compiler for root in files for compiler in root.iter("compiler")}:
        for attribute in compiler.attrib.keys() & {"assetdir", "meshdir", "texturedir"}:
            compiler.set(attribute, str(folder / compiler.attrib[attribute]))
    files[0].insert(0, ElementTree.Element("compiler", assetdir=str(folder)))


def _repeats(element: ElementTree.Element) -> int:
    copies = 1
    if element.tag in ("replicate", "composite", "flexcomp"):
        for count in re.findall(r"\d{1,12}", element.get("count", "1"))[:3]:
            copies *= max(int(count), 1)
    if element.tag == "hfield":
        copies += _integer(element, "nrow") * _integer(element, "ncol") // 1000
    return copies


def _integer(element: ElementTree.Element, attribute: str) -> int:
    text = element.get(attribute, "").strip()
    return int(text[:12]) if text.isdecimal() else 0
