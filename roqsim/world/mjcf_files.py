"""An MJCF text with the files that it includes, each checked and written anew.

MuJoCo's parser and ours read odd XML differently, so MuJoCo gets only what ours has written.
"""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

import mujoco

from roqsim.refusals import MissingAssetError, MissingFileError, ModelError, UnsupportedFormatError
from roqsim.world import xmltext
from roqsim.world.resources import Resolver, is_file

_MOST_INCLUDES = 16


def parse(text: str, name: str, resolver: Resolver) -> mujoco.MjSpec:
    """Raises InputError, or MuJoCo's ValueError."""
    root = xmltext.parse(text, name)
    if root.tag != "mujoco":
        raise UnsupportedFormatError(f"{name} is not MJCF: it starts with <{root.tag}>")
    base = resolver.base.absolute()
    # MuJoCo resolves assets from the path of the main file, which a string does not have.
    main = base / "roqsim-main.xml"
    tree = _Tree(resolver)
    if tree.add(main, root, base, 0) > xmltext.MAX_ELEMENTS:
        raise ModelError(
            f"{name} expands to more than the limit of {xmltext.MAX_ELEMENTS} elements"
        )
    with mujoco.MjVfs() as files:
        for path, element in tree.files.items():
            try:
                files[str(path)] = ElementTree.tostring(element, encoding="utf-8")
            except RecursionError:
                raise ModelError(f"{name} is nested too deeply") from None
        return mujoco.MjSpec.from_file(str(main), vfs=files)


class _Tree:
    def __init__(self, resolver: Resolver) -> None:
        self.files: dict[Path, ElementTree.Element] = {}
        self._resolver = resolver

    def add(self, path: Path, root: ElementTree.Element, home: Path, depth: int) -> int:
        """Returns how many elements the file expands to. `home` is its model's own folder."""
        self.files[path] = root
        total, pending = 0, [(root, 1)]
        while pending and total <= xmltext.MAX_ELEMENTS:
            element, copies = pending.pop()
            copies *= _repeats(element)
            total += copies
            file = element.get("file")
            if file and element.tag in ("include", "model"):
                total += copies * self._follow(element, file, path.parent, home, depth + 1)
            elif file and element.tag == "flexcomp" and self._resolver.confined:
                raise ModelError("a flexcomp from a file cannot be loaded by request")
            pending += ((child, copies) for child in element)
        return total

    def _follow(
        self, element: ElementTree.Element, file: str, here: Path, home: Path, depth: int
    ) -> int:
        if depth > _MOST_INCLUDES:
            raise ModelError(f"{file} is included more than {_MOST_INCLUDES} levels deep")
        folder = home if is_file(home / file) else here  # MuJoCo's order.
        try:
            path = Path(os.path.abspath(self._resolver.at(folder).file(file, "included file")))
        except MissingFileError as error:
            raise MissingAssetError(str(error)) from None
        element.set("file", str(path))
        root = xmltext.parse(xmltext.read_xml(path), str(path))
        if element.tag == "include":
            return self.add(path, root, home, depth)
        if root.tag != "mujoco":
            raise UnsupportedFormatError(f"{path} is not MJCF: it starts with <{root.tag}>")
        before = set(self.files)
        size = self.add(path, root, path.parent, depth)
        _anchor_assets([root, *(self.files[p] for p in self.files.keys() - before)], path.parent)
        return size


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
            copies *= int(count)
    if element.tag == "hfield":
        copies += _integer(element, "nrow") * _integer(element, "ncol") // 1000
    return copies


def _integer(element: ElementTree.Element, attribute: str) -> int:
    text = element.get(attribute, "").strip()
    return int(text[:12]) if text.isdecimal() else 0
