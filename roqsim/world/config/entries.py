"""The entry lists of worlds and manifests, in either dialect, as one flat list."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roqsim.errors import Origin, Problem
from roqsim.inputs.resources import stem
from roqsim.world.parsing.nodes import Items, Table, located, merged
from roqsim.world.parsing.validation import describe

# The entries that make an entity, with the name it gets in a `plugins:` list if it has none.
SPAWNS = {"spawn_robot": "robot", "spawn_arm": "arm", "spawn_model": None, "pedestrian": None}
ROS_ENTRIES = ("ros2_bridge", "sim_interfaces")
LIST_KEYS = ("components", "plugins")
_SIBLINGS = ("name", "components", "enabled")
_OWNER_KEYS = ("robot", "arm")


@dataclass
class Entry:
    """`owner` is an entity's name, "" for the world itself, or None while it is still open.

    `legacy` marks an entry of a `plugins:` list. `alias` is its other name there.
    """

    ref: str
    label: str
    config: Table
    origin: Origin
    owner: str | None = None
    enabled: bool = True
    legacy: bool = False
    alias: str | None = None

    @classmethod
    def of(cls, ref: str, origin: Origin, /, **keys: object) -> "Entry":
        return cls(ref, ref, located(keys, origin), origin)

    @property
    def address(self) -> str:
        return f"{self.owner}.{self.label}" if self.owner else self.label

    @property
    def spawns(self) -> bool:
        return self.ref in SPAWNS


def read_entries(document: Table, problems: list[Problem]) -> list[Entry]:
    keys = [key for key in LIST_KEYS if key in document]
    if len(keys) > 1:
        problems.append(
            Problem("config", document.at("plugins"), "use `components` or `plugins`, not both")
        )
    return [entry for key in keys for entry in _list(document, key, key == "plugins", problems)]


def _list(parent: Table, key: str, legacy: bool, problems: list[Problem]) -> list[Entry]:
    items = parent[key]
    if items is None:
        return []
    if not isinstance(items, Items):
        message = f"{key}: must be a list, each entry after a dash, not {describe(items)}"
        problems.append(Problem("config", parent.at(key), message))
        return []
    entries = []
    for item, origin in items.located():
        try:
            node = located({item: None}, origin) if isinstance(item, str) else item
            entry = _entry(node, origin, legacy, problems)
        except ValueError as error:
            problems.append(Problem("config", origin, str(error)))
            continue
        entries.append(entry)
        children = _list(node, "components", legacy, problems) if "components" in node else []
        for child in children:
            if not entry.spawns or child.spawns or child.ref in ROS_ENTRIES:
                message = f"{child.ref} cannot be nested in {entry.ref}"
                problems.append(Problem("config", child.origin, message))
            else:
                child.owner = entry.label
                entries.append(child)
    return entries


def _entry(node: Any, origin: Origin, legacy: bool, problems: list[Problem]) -> Entry:
    if not isinstance(node, Table):
        raise ValueError(f"an entry must be `ref: {{keys}}`, not {describe(node)}")
    refs = [key for key in node if key not in _SIBLINGS]
    if len(refs) != 1:
        raise ValueError(
            f"an entry has one ref beside {', '.join(_SIBLINGS)}, and this has {refs or 'none'}; "
            "a ref's own keys are indented below it"
        )
    ref = refs[0]
    config = Table(origin) if node[ref] is None else node[ref]
    if not isinstance(config, Table):
        raise ValueError(f"{ref}: must be a mapping of keys, not {describe(config)}")
    config = config.without()
    config.origin = origin
    enabled = node.get("enabled", True)
    if not isinstance(enabled, bool):
        raise ValueError(f"enabled: must be true or false, not {describe(enabled)}")
    sibling = _name(node, "name")
    entry = Entry(ref, sibling or ref.rpartition(":")[2], config, origin, None, enabled, legacy)
    if entry.spawns:
        own = _name(config, "name")
        fallback = SPAWNS[ref] or stem(Path(str(config.get("model", ref)).rpartition(":")[2]))
        entry.label = own or sibling or (fallback if legacy else ref)
        entry.alias = sibling
        entry.config = modern_keys(ref, config.without("name"), problems)
        if ref == "pedestrian" and "model" not in entry.config:
            entry.config.put("model", "roqsim_people:pedestrian", origin)
        if legacy and ref == "spawn_model" and "motion" not in entry.config:
            entry.config.put("motion", "static", origin)
    elif ref in ROS_ENTRIES:
        entry.owner = ""
    elif owners := [key for key in _OWNER_KEYS if key in config]:
        entry.owner = _name(config, owners[0]) or ""
        entry.config = config.without(owners[0])
    return entry


def _name(table: Table, key: str) -> str | None:
    value = table.get(key)
    if isinstance(value, bool | float | Table | Items):
        raise ValueError(f"{key}: must be text, not {describe(value)}; put it in quotes")
    return None if value is None else str(value)


def modern_keys(ref: str, config: Table, problems: list[Problem]) -> Table:
    """A spawn's keys with `pos`, `yaw`, `rpy` and `free` rewritten as `pose` and `motion`."""
    modern = config.without("pos", "yaw", "rpy", "free")
    pose = Table(config.origin)

    def fail(key: str, message: str) -> None:
        problems.append(Problem("config", config.at(key), f"{ref}.{key}: {message}"))

    for key, part, names, counts in (
        ("pos", "position", ("x", "y", "z"), (2, 3)),
        ("rpy", "orientation", ("roll", "pitch", "yaw"), (3,)),
        ("yaw", "orientation", ("yaw",), (1,)),
    ):
        if key not in config:
            continue
        values = [config[key]] if key == "yaw" else config[key]
        if "pose" in config or part in pose:
            fail(key, f"cannot be given with `{'pose' if 'pose' in config else 'rpy'}`")
        elif not isinstance(values, list) or len(values) not in counts:
            sizes = " or ".join(map(str, counts))
            fail(key, f"must be a list of {sizes} numbers, not {describe(values)}")
        else:
            at = config.at(key)
            pose.put(part, located(dict(zip(names, values, strict=False)), at), at)
    if pose:
        modern.put("pose", pose, config.origin)
    if "free" in config:
        if "motion" in config or not isinstance(config["free"], bool):
            fail("free", "must be true or false, and cannot be given with `motion`")
        else:
            modern.put("motion", "physics" if config["free"] else "static", config.at("free"))
    return modern


def with_defaults(own: list[Entry], defaults: list[Entry]) -> list[Entry]:
    """An entity's entries laid over its manifest's, key by key.

    They pair up by label, or by ref if they come from a `plugins:` list.
    """
    result = list(own)
    for default in defaults:
        paired = [e for e in own if e.label == default.label or (e.legacy and e.ref == default.ref)]
        for entry in paired:
            if entry.ref == default.ref:
                entry.config = merged(default.config, entry.config, deep=False)
                entry.config.origin = entry.origin
        if not paired:
            result.append(default)
    return result
