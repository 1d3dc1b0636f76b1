"""The entries of the older dialect that have another type or other keys in the current one."""

from collections import Counter
from typing import Any

from roqsim.core.config import as_ros_name
from roqsim.errors import Problem
from roqsim.world.config.entries import (
    ALIAS,
    PEDESTRIAN_MODEL,
    SETTINGS,
    SHAPES,
    SPAWNS,
    split_entry,
)
from roqsim.world.parsing.nodes import Items, Table

_WALKER_DEFAULTS = {
    "arrival_radius": 0.25,
    "clearance": 0.3,
    "waits": False,
    "action_name": "navigate_through_poses",
}


def retype(items: Items) -> Items:
    """The list with its types restated, and with a name for each entry that needs one."""
    parts = [_parts(item, at) for item, at in items.located()]
    walkers = sum(_is_walker(*part[:2]) for part in parts if part)
    counts = Counter(_identity(*part) for part in parts if part)
    numbers: Counter[Any] = Counter()
    result = []
    for (item, at), part in zip(items.located(), parts, strict=True):
        if part is None:
            result.append((item, at))
            continue
        ref, keys, entry = part
        if (identity := _identity(*part)) and counts[identity] > 1:
            numbers[identity] += 1
            entry["name"] = keys.get("controller_name") or f"{ref}_{numbers[identity]}"
        if _is_walker(ref, keys):
            ref, entry[ALIAS] = "pedestrian", "walker"
            name = str(keys.get("name") or entry.get("name") or ref)
            shared = {"namespace": as_ros_name(name)} if walkers > 1 else {}
            for key, value in (_WALKER_DEFAULTS | shared).items():
                if key not in keys:
                    keys.put(key, value, at)
        elif ref == "agibot_g2_controller":  # It holds every joint but the wheels, and no more.
            ref, entry["name"] = "arm_controller", entry.get("name") or ref
        entry.put(ref, keys, at)
        result.append((entry, at))
    return Items(result)


def _parts(item: Any, at: Any) -> tuple[str, Table, Table] | None:
    try:
        return split_entry(item, at)
    except ValueError:
        return None


def _is_walker(ref: str, keys: Table) -> bool:
    """Without a character, a `walker` is the component that steers an entity."""
    return ref == "walker" and "walker" in keys


def _identity(ref: str, keys: Table, entry: Table) -> tuple[str, str] | None:
    """What two entries share if they would get one address. None if that is the user's to mend."""
    if entry.get("name") or keys.get("name") or (ref in SPAWNS and ref not in SHAPES):
        return None
    if ref in SETTINGS or entry.get("enabled") is False:
        return None
    return ref, str(keys.get("robot") or keys.get("arm") or "")


def walker_keys(config: Table, problems: list[Problem]) -> Table:
    """A pedestrian's keys, with those of the older `walker` entry restated."""
    modern = config.without("walker", "skin", "loop", "avoidance", "planner")

    def fail(key: str, message: str) -> None:
        problems.append(Problem("config", config.at(key), f"walker.{key}: {message}"))

    for key in ("skin", "loop", "avoidance"):
        if not isinstance(config.get(key, False), bool):
            fail(key, "must be true or false")
    if "walker" in config:
        modern.put("model", config["walker"], config.at("walker"))
    if config.get("skin") is False:
        modern.put("model", PEDESTRIAN_MODEL, config.at("skin"))
    if "loop" in config:
        modern.put("route", "loop" if config["loop"] else "once", config.at("loop"))
    if config.get("avoidance") is True:
        fail("avoidance", "steering around others is not supported; `waits: true` waits for robots")
    if "planner" in config:
        planner = config["planner"]
        if isinstance(planner, Table) and planner.keys() == {"inflation_radius"}:
            modern.put("clearance", planner["inflation_radius"], planner.at("inflation_radius"))
        else:
            fail("planner", "only its `inflation_radius` is supported")
    return modern
