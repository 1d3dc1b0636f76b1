"""Changes to a world from outside it: `--set`, `--override`, and the Python API."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roqsim.errors import InputError, Origin, Problem, WorldError, suggest
from roqsim.world.config.dialect import LIST_KEYS, modernize_spawn
from roqsim.world.config.entries import Entry
from roqsim.world.parsing.nodes import Table, located, merged
from roqsim.world.parsing.validation import describe
from roqsim.world.parsing.yaml_reader import parse_yaml, read_yaml

# These decide how an entity's model is loaded, so they apply before it is read.
_EARLY_KEYS = (
    *("model", "default_plugins", "xacro_args", "end_effector", "enabled"),
    *("motion", "scale", "repairs", "joint_modes", "actuators", "controllers"),
    *("walker", "skin"),
)


@dataclass(frozen=True)
class Override:
    """One value at a path such as `sim.timestep` or `components.robot.lidar.rays`."""

    path: tuple[str, ...]
    value: Any
    origin: Origin

    def patch(self, skip: int) -> Table:
        """The value, nested in tables under the path without its first `skip` parts."""
        value = self.value
        for part in reversed(self.path[skip:]):
            table = Table(self.origin)
            table.put(part, value, self.origin)
            value = table
        if not isinstance(value, Table):
            raise InputError(f"a key must follow this path, to be set to {describe(value)}")
        return value


def from_assignment(text: str) -> list[Override]:
    """Parse `path=value`, where the value is YAML."""
    path, equals, value = text.partition("=")
    origin = Origin(f"--set {text}")
    if not equals or not path.strip():
        raise WorldError(Problem("resolve", origin, "expected KEY=VALUE, as in sim.timestep=0.001"))
    node = parse_yaml(value, origin.file, lines=False)
    return list(_leaves(tuple(path.strip().split(".")), node, origin))


def from_file(path: Path) -> list[Override]:
    return from_mapping(read_yaml(path), Origin(str(path)))


def from_text(text: str, origin: Origin) -> list[Override]:
    return from_mapping(parse_yaml(text, origin.file, lines=False), origin)


def from_mapping(
    values: Mapping[str, Any] | None, origin: Origin = Origin("overrides")
) -> list[Override]:
    if values is not None and not isinstance(values, Mapping):
        raise WorldError(Problem("resolve", origin, f"must be a mapping, not {describe(values)}"))
    node = values if isinstance(values, Table) else located(dict(values or {}), origin)
    return list(_leaves((), node, origin)) if node else []


def for_seed(seed: int | None) -> list[Override]:
    return [] if seed is None else [Override(("sim", "seed"), seed, Origin("seed"))]


def _leaves(path: tuple[str, ...], node: Any, origin: Origin) -> Iterator[Override]:
    if isinstance(node, Table) and node:
        for key, value in node.items():
            yield from _leaves((*path, *key.split(".")), value, node.at(key))
    else:
        yield Override(path, node, origin)


def apply_to_settings(sim: Table, overrides: list[Override], problems: list[Problem]) -> Table:
    """`sim` with its overrides applied. Overrides of an unknown section are reported here."""
    for override in overrides:
        section = override.path[0]
        try:
            if section == "sim":
                sim = merged(sim, override.patch(1))
            elif section not in LIST_KEYS:
                raise InputError(f"unknown section{suggest(section, ('sim', *LIST_KEYS))}")
            elif len(override.path) < 2:
                raise InputError("must be a mapping from an entry's name or address to its keys")
        except InputError as error:
            problems.append(_problem(override, error))
    return sim


def apply_to_entries(
    entries: list[Entry], overrides: list[Override], problems: list[Problem], *, early: bool
) -> None:
    """Call with `early` before manifests are read, and without it after."""
    for override in overrides:
        path = override.path
        if path[0] not in LIST_KEYS or len(path) < 2:
            continue
        try:
            if not early:
                _apply(*_target(entries, path), override, problems)
            elif len(path) > 2 and path[2] in _EARLY_KEYS:
                for entry in _named(entries, path[1])[:1]:
                    _apply(entry, 2, override, problems)
        except InputError as error:
            problems.append(_problem(override, error))


def _apply(entry: Entry, skip: int, override: Override, problems: list[Problem]) -> None:
    patch = override.patch(skip)
    if "enabled" in patch and entry.ref != "ceiling":  # That has a key of this name.
        if not isinstance(patch["enabled"], bool):
            raise InputError(f"must be true or false, not {describe(patch['enabled'])}")
        entry.enabled = patch["enabled"]
    else:
        patch = modernize_spawn(entry.ref, patch, problems) if entry.spawns else patch
        entry.config = merged(entry.config, patch)


def _named(entries: list[Entry], name: str) -> list[Entry]:
    """The entries that `name` matches as an address, or else as a name, a ref or an index."""
    return (
        [entry for entry in entries if entry.address == name]
        or [entry for entry in entries if name in (entry.label, entry.alias)]
        or [entry for entry in entries if entry.ref == name]
        or (entries[int(name) :][:1] if name.isdecimal() else [])
    )


def _target(entries: list[Entry], path: tuple[str, ...]) -> tuple[Entry, int]:
    """The entry that a path names, and the number of the path's parts that name it."""
    matches, used = _named(entries, path[1]), 2
    if len(matches) == 1 and matches[0].spawns and len(path) > 3:
        children = [entry for entry in entries if entry.owner == matches[0].label]
        if found := _named(children, path[2]):
            matches, used = found, 3
        elif hint := suggest(path[2], (child.label for child in children), most=0):
            raise InputError(f"{path[1]} has no component {path[2]!r}{hint}")
    addresses = [entry.address for entry in matches or entries]
    if not matches:
        raise InputError(f"no entry named {path[1]!r}{suggest(path[1], addresses)}")
    if len(matches) > 1:
        raise InputError(f"{path[used - 1]!r} is ambiguous; it could be {', '.join(addresses[:8])}")
    return matches[0], used


def _problem(override: Override, error: InputError) -> Problem:
    return Problem("config", override.origin, f"{'.'.join(override.path)}: {error}")
