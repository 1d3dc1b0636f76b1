"""Rewrites the older dialect of worlds and manifests, which has `plugins:`, into the current one.

Every rewritten value keeps the origin of what the user wrote, so errors name that file and line.
"""

from pathlib import Path
from typing import Any

from roqsim.errors import Origin, Problem
from roqsim.inputs.suffixes import stem
from roqsim.world.config import older_entries
from roqsim.world.config.entries import ALIAS, MATCH_BY_REF, ROS_ENTRIES, SPAWNS, split_entry
from roqsim.world.parsing.nodes import Items, Table, located
from roqsim.world.parsing.validation import describe

LIST_KEYS = ("components", "plugins")
_DEFAULT_NAMES = {"spawn_robot": "robot", "spawn_arm": "arm"}


def modernize(document: Table, problems: list[Problem]) -> Table:
    """The document in the current dialect. Anything malformed is left for `read_entries` to report.

    The older keys are accepted under `components:` too. The older defaults need `plugins:`.
    """
    result = document.without("plugins")
    stated = [key for key in LIST_KEYS if key in document]
    if len(stated) > 1:
        message = "use `components` or `plugins`, not both"
        problems.append(Problem("config", document.at("plugins"), message))
    for key in stated[:1]:
        entries = _entries(document[key], key == "plugins", problems)
        result.put("components", entries, document.at(key))
    return result


def _entries(items: Any, older: bool, problems: list[Problem]) -> Any:
    if not isinstance(items, Items):
        return items
    items = older_entries.retype(items) if older else items
    return Items((_entry(item, at, older, problems), at) for item, at in items.located())


def _entry(item: Any, origin: Origin, older: bool, problems: list[Problem]) -> Any:
    try:
        ref, keys, entry = split_entry(item, origin)
    except ValueError:
        return item
    if ref in SPAWNS:
        if keys.get("name") not in (None, ""):
            entry[ALIAS], entry["name"] = entry.get("name") or entry.get(ALIAS), keys["name"]
        elif older and entry.get("name") in (None, ""):
            model = Path(str(keys.get("model", ref)).rpartition(":")[2])
            entry["name"] = _DEFAULT_NAMES.get(ref) or stem(model)
        keys = modernize_spawn(ref, keys.without("name"), problems)
        if older and ref == "spawn_model" and "motion" not in keys:
            keys.put("motion", "static", origin)
    elif "arm" in keys and "robot" not in keys and ref not in ROS_ENTRIES:
        keys.put("robot", keys.pop("arm"), keys.at("arm"))
    entry[ref], entry[MATCH_BY_REF] = keys, older
    entry["components"] = _entries(entry.get("components"), older, problems)
    return entry


def modernize_spawn(ref: str, config: Table, problems: list[Problem]) -> Table:
    """A spawn's keys with `pos`, `yaw`, `rpy` and `free` rewritten as `pose` and `motion`."""
    if ref == "pedestrian":
        config = older_entries.walker_keys(config, problems)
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
