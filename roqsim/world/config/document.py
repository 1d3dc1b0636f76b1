"""A world file and everything that it extends, merged into one document."""

import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from roqsim.core.catalog import NamedPose
from roqsim.core.config import Config, key
from roqsim.errors import InputError, Origin, Problem, WorldError, suggest
from roqsim.inputs.resources import Resolver
from roqsim.inputs.suffixes import WORLD_SUFFIXES
from roqsim.world.config.dialect import modernize
from roqsim.world.config.entries import Entry, read_entries
from roqsim.world.config.placement import NamedPoseConfig
from roqsim.world.parsing.nodes import Table, merged
from roqsim.world.parsing.validation import describe, validate
from roqsim.world.parsing.yaml_reader import read_yaml

_MOST_ANCESTORS = 32

_log = logging.getLogger("roqsim")


class Header(Config):
    """The top level of a world file."""

    version: Literal[1] = key(1, "Version of the world format.")
    extends: str | None = key(None, "A world to start from: a path or `package:name`.")
    disable: tuple[str, ...] = key(
        (), "Names or addresses of inherited entries, or of an SDF world's models, to drop."
    )
    description: str | None = key(None, "What the world is for.")
    tags: tuple[str, ...] | None = key(None, "Tags by which /get_available_worlds filters.")
    poses: dict[str, NamedPoseConfig] = key({}, "Named poses, added to the inherited ones.")
    sim: dict[str, Any] | None = key(None, "Settings, merged over the inherited ones key by key.")
    components: Any = key(
        None, "The entries, after the inherited ones. `plugins` in the older dialect."
    )


@dataclass
class Document:
    """`disabled` has the addresses that matched no entry, and may yet match one in a manifest.

    `unmatched` has the other such names, which may yet match a model of an SDF world.
    """

    sim: Table
    entries: list[Entry] = field(default_factory=list)
    disabled: list[tuple[str, Origin]] = field(default_factory=list)
    description: str = ""
    tags: tuple[str, ...] = ()
    poses: dict[str, NamedPose] = field(default_factory=dict)
    unmatched: list[tuple[str, Origin]] = field(default_factory=list)

    def replace_robot(self, robot: Entry) -> bool:
        """Add a robot in place of the one with its name, or of the only one. Says if there was one.

        It takes that one's pose. If it is the same model, it takes its other keys and components too.
        """
        robots = [entry for entry in self.entries if entry.ref == robot.ref]
        old = next((e for e in robots if e.label == robot.label or len(robots) == 1), None)
        if old is None:
            if robots:
                raise InputError(
                    f"the world has several robots; name the one to replace `{robot.label}`"
                )
            self.entries.append(robot)
            return False
        parts = [entry for entry in self.entries if entry.owner == old.label]
        self.entries = [e for e in self.entries if e is not old and e.owner != old.label]
        kept = old.config
        if _model_name(old) != _model_name(robot):
            if lost := [
                *(key for key in kept if key not in ("model", "pose")),
                *(e.label for e in parts),
            ]:
                _log.warning(
                    "%s does not get %s of the world's robot", _model_name(robot), ", ".join(lost)
                )
            kept, parts = kept.without(*kept.keys() - {"pose"}), []
        self.entries.append(replace(robot, config=merged(kept, robot.config)))
        self.entries += (replace(part, owner=robot.label) for part in parts)
        return True

    def with_included(self, included: list[Entry], problems: list[Problem]) -> list[Entry]:
        """The entries, and then those of an SDF world that are not disabled."""
        known = [entry.address for entry in (*self.entries, *included)]
        for name, at in self.unmatched:
            if (kept := _without(included, name)) is None:
                message = f"disable: no inherited entry named {name!r}{suggest(name, known)}"
                problems.append(Problem("config", at, message))
            else:
                included = kept
        return self.entries + included


def _model_name(spawn: Entry) -> str:
    return str(spawn.config.get("model")).rpartition(":")[2]


def read_document(
    node: Any,
    origin: Origin,
    resolver: Resolver,
    problems: list[Problem],
    seen: tuple[Path, ...] = (),
) -> Document:
    """Adds to `problems`, and raises WorldError only if nothing can be read."""
    if not isinstance(node, Table):
        message = f"a world is a mapping with `sim` and `components`, not {describe(node)}"
        raise WorldError(Problem("resolve", origin, message))
    node = modernize(node, problems)
    header = validate(Header, node, "", problems) or Header()
    document = Document(Table(origin))
    if isinstance(node.get("extends"), str):
        document = _parent(node["extends"], node.at("extends"), resolver, problems, seen)
    if isinstance(node.get("sim"), Table):
        document.sim = merged(document.sim, node["sim"])
    for index, name in enumerate(header.disable):
        if (kept := _without(document.entries, name)) is not None:
            document.entries = kept
        else:
            later = document.disabled if "." in name else document.unmatched
            later.append((name, node["disable"].origins[index]))
    document.entries += read_entries(node, problems)
    document.description = header.description or document.description
    document.tags = document.tags if header.tags is None else header.tags
    document.poses |= {name: pose.named(name) for name, pose in header.poses.items()}
    return document


def _parent(
    reference: str, at: Origin, resolver: Resolver, problems: list[Problem], seen: tuple[Path, ...]
) -> Document:
    try:
        path = resolver.beside(at).find(reference, "world", WORLD_SUFFIXES)
        if path.resolve() in seen or len(seen) > _MOST_ANCESTORS:
            raise InputError(f"{path} extends itself, or has over {_MOST_ANCESTORS} ancestors")
    except InputError as error:
        raise WorldError(*problems, Problem("resolve", at, f"extends: {error}", error)) from None
    origin = Origin(str(path))
    return read_document(read_yaml(path), origin, resolver, problems, (*seen, path.resolve()))


def _without(entries: list[Entry], name: str) -> list[Entry] | None:
    """The entries but for those that `name` matches and what they own. None if it matches nothing."""
    matches = [e for e in entries if name in (e.address, e.label, e.alias, e.ref)]
    gone = {entry.label for entry in matches if entry.spawns}
    return [e for e in entries if e not in matches and e.owner not in gone] if matches else None
