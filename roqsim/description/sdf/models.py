"""The tree of a world's models, with every <include> replaced by what it names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from roqsim.description.sdf.files import Files
from roqsim.description.tags import Tag
from roqsim.errors.refusals import ModelError
from roqsim.inputs.resources import Resolver

MAX_DEPTH = 32

_KINDS = ("model", "actor", "light")


@dataclass(eq=False)
class Model:
    """A <world>, <model>, <actor> or <light>, at one place in the tree.

    `include` is the tag that brought it in, if one did. A `merged` model's names are those of its
    parent. `resolver` starts in the folder of its own file. An included URDF has only its `urdf` path.
    """

    name: str
    tag: Tag
    version: tuple[int, ...]
    resolver: Resolver
    parent: "Model | None" = None
    include: Tag = field(default_factory=Tag)
    children: "list[Model]" = field(default_factory=list)
    static: bool = False
    merged: bool = False
    urdf: Path | None = None

    @property
    def kind(self) -> str:
        return self.tag.element.tag

    @property
    def place(self) -> Tag:
        """The tag that puts it into its parent."""
        return self.include or self.tag

    def tree(self) -> "Iterator[Model]":
        """This model and those within it, parents first."""
        yield self
        for child in self.children:
            yield from child.tree()

    def members(self) -> "Iterator[Model]":
        """Its children, with those of a merged child in that child's place."""
        for child in self.children:
            yield from child.members() if child.merged else [child]


def read_tree(root: Tag, files: Files, resolver: Resolver, seen: tuple[Path, ...] = ()) -> Model:
    """The world of an <sdf> element, or else its model. `seen` are the files that led to it."""
    with files.at(root):
        tag = root.first("world", *_KINDS)
        if not tag:
            raise ModelError("<sdf> has no <world> and no <model>")
    model = Model(tag.name, tag, _version(root, files), resolver)
    model.static = tag.flag("static")
    _add_children(model, files, seen, 0)
    return model


def _version(root: Tag, files: Files) -> tuple[int, ...]:
    text = root.attribute("version") or "1.6"
    if not re.fullmatch(r"1\.\d{1,3}", text):
        with files.at(root):
            raise ModelError(f"{text[:40]!r} is not a version of SDFormat, such as 1.9")
    return tuple(map(int, text.split(".")))


def _add_children(model: Model, files: Files, seen: tuple[Path, ...], depth: int) -> None:
    model.tag.note()
    inserted = model.tag.all("state/insertions/model")
    for tag in (*model.tag.children(), *inserted):
        if tag.element.tag not in ("model", "actor", "include"):
            continue
        files.count("models")
        tag.note()
        with files.collecting(tag), files.asset(tag, model.resolver):
            if depth >= MAX_DEPTH:
                raise ModelError(f"models are nested more deeply than the limit of {MAX_DEPTH}")
            child, sources = Model(tag.name, tag, model.version, model.resolver), seen
            if tag.element.tag == "include":
                child, sources = _included(tag, model, files, seen)
            if not child.name:
                raise ModelError(f"a <{child.kind}> has no name")
            files.count("entities", model.kind == "world" and child.kind != "light")
            own = child.include.flag("static", default=child.tag.flag("static"))
            child.parent, child.static = model, model.static or own
            _add_children(child, files, sources, depth + 1)
            model.children.append(child)


def _included(
    include: Tag, parent: Model, files: Files, seen: tuple[Path, ...]
) -> tuple[Model, tuple[Path, ...]]:
    if not (uri := include.text("uri")):
        raise ModelError("an <include> has no <uri>")
    path, name = parent.resolver.sdf_model(uri), include.text("name")
    if (real := path.resolve()) in seen:
        cycle = " includes ".join(map(str, (*seen[seen.index(real) :], real)))
        raise ModelError(f"the includes form a cycle: {cycle}")
    resolver = parent.resolver.at(path.parent)
    if ".urdf" in path.suffixes:
        if parent.kind != "world":
            raise ModelError(f"{path} is a URDF, which only a world can include")
        return Model(
            name or path.stem, Tag(), parent.version, resolver, None, include, urdf=path
        ), seen
    root = files.read(path, resolver)
    if not (tag := root.first(*_KINDS)):
        raise ModelError(f"{path} has no <model>, <actor> or <light> to include")
    if params := next((t for t in include.children() if t.element.tag.endswith(":params")), None):
        with files.at(params):
            raise ModelError("<experimental:params> is not supported; edit a copy of the model")
    model = Model(name or tag.name, tag, _version(root, files), resolver, None, include)
    model.merged = include.attribute("merge").lower() in ("true", "1")
    return model, (*seen, real)
