"""The nested entries of a world or a manifest, as one flat list."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from roqsim.errors import Origin, Problem
from roqsim.world.parsing.nodes import Items, Table, located, merged
from roqsim.world.parsing.validation import describe

# The entries that make an entity.
SHAPES = ("box", "cylinder")
SPAWNS = ("spawn_robot", "spawn_arm", "spawn_model", "spawn_sensor", "pedestrian", *SHAPES)
# The entries that are settings of the whole world, which has at most one of each.
ROS_ENTRIES = ("ros2_bridge", "sim_interfaces")
SETTINGS = (*ROS_ENTRIES, "ceiling")
PEDESTRIAN_MODEL = "roqsim_people:pedestrian"
_SIBLINGS = ("name", "components", "enabled")
# Two more keys beside the ref, which only `dialect.py` writes. They set the fields of `Entry`.
ALIAS, MATCH_BY_REF = "<alias>", "<match by ref>"


@dataclass
class Entry:
    """`owner` is an entity's name, "" for the world itself, or None until one is assigned.

    `alias` is a second name by which overrides find the entry. With `match_by_ref`, the entry is
    merged with the manifest's entry of the same ref, whatever its label. A spawn from an SDF world has
    a `loader`, which makes its model from the spawn's options.
    """

    ref: str
    label: str
    config: Table
    origin: Origin
    owner: str | None = None
    enabled: bool = True
    alias: str | None = None
    match_by_ref: bool = False
    loader: Callable[[Any], Any] | None = None

    @classmethod
    def of(cls, ref: str, origin: Origin, /, **keys: object) -> "Entry":
        return cls(ref, ref, located(keys, origin), origin)

    @property
    def address(self) -> str:
        return f"{self.owner}.{self.label}" if self.owner else self.label

    @property
    def spawns(self) -> bool:
        return self.ref in SPAWNS


def read_entries(parent: Table, problems: list[Problem]) -> list[Entry]:
    """The entries under `components`, each followed by those that are nested in it."""
    items = parent.get("components")
    if items is None:
        return []
    if not isinstance(items, Items):
        message = f"the entries must be a list, each after a dash, not {describe(items)}"
        problems.append(Problem("config", parent.at("components"), message))
        return []
    entries = []
    for item, origin in items.located():
        try:
            ref, config, siblings = split_entry(item, origin)
            entries.append(entry := _entry(ref, config, siblings))
        except ValueError as error:
            problems.append(Problem("config", origin, str(error)))
            continue
        for child in read_entries(siblings, problems):
            if not entry.spawns or child.spawns or child.ref in SETTINGS:
                message = f"{child.ref} cannot be nested in {entry.ref}"
                problems.append(Problem("config", child.origin, message))
            else:
                child.owner = entry.label
                entries.append(child)
    return entries


def split_entry(item: Any, origin: Origin) -> tuple[str, Table, Table]:
    """An entry's ref, a copy of its keys, and the keys beside the ref. Raises ValueError."""
    node = located({item: None}, origin) if isinstance(item, str) else item
    if not isinstance(node, Table):
        raise ValueError(f"an entry must be `ref: {{keys}}`, not {describe(node)}")
    refs = [key for key in node if key not in (*_SIBLINGS, ALIAS, MATCH_BY_REF)]
    if len(refs) != 1:
        raise ValueError(
            f"an entry needs exactly one key besides {', '.join(_SIBLINGS)}, such as `lidar`, but "
            f"this has {refs or 'none'}; the component's own keys must be indented below it"
        )
    ref = refs[0]
    if not isinstance(node[ref], Table | None):
        raise ValueError(f"{ref}: must be a mapping of keys, not {describe(node[ref])}")
    return ref, merged(Table(origin), node[ref] or Table(origin)), node.without(ref)


def _entry(ref: str, config: Table, siblings: Table) -> Entry:
    label = _name(siblings.get("name")) or ref.rpartition(":")[2]
    entry = Entry(ref, label, config, config.origin, enabled=siblings.get("enabled", True))
    if not isinstance(entry.enabled, bool):
        raise ValueError(f"enabled: must be true or false, not {describe(entry.enabled)}")
    entry.alias, entry.match_by_ref = _name(siblings.get(ALIAS)), bool(siblings.get(MATCH_BY_REF))
    if ref == "pedestrian" and "model" not in config:
        config.put("model", PEDESTRIAN_MODEL, config.origin)
    if ref in SETTINGS:
        entry.owner = ""
    elif "robot" in config and not entry.spawns:
        entry.owner, entry.config = _name(config["robot"]) or "", config.without("robot")
    return entry


def _name(value: Any) -> str | None:
    if isinstance(value, bool | float | Table | Items):
        raise ValueError(f"a name must be text, not {describe(value)}; put it in quotes")
    return None if value is None else str(value)


def with_defaults(own: list[Entry], defaults: list[Entry]) -> list[Entry]:
    """An entity's own entries, each merged over the manifest's entry that it matches, then the rest."""
    result = list(own)
    for default in defaults:
        paired = [
            e for e in own if e.label == default.label or (e.match_by_ref and e.ref == default.ref)
        ]
        for entry in paired:
            if entry.ref == default.ref:
                entry.config = merged(default.config, entry.config, deep=False)
                entry.config.origin = entry.origin
        if not paired:
            result.append(default)
    return result
