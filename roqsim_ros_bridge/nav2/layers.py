"""Files of ROS parameters, merged node by node.

ROS lets the last entry that names a node win, and nav2_bringup sorts the entries. So a layer can only
be sure to win if it is merged into the entry of each node that it names.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from roqsim.errors import InputError, Origin
from roqsim.world.parsing.nodes import Table, merged
from roqsim.world.parsing.yaml_reader import read_yaml

# A node's name, such as `/local_costmap/local_costmap` or `/**`, and its parameters.
Entry = tuple[str, Table]

_PARAMETERS = "ros__parameters"
_WILDCARDS = {"*": "/[^/]+", "**": "(/[^/]+)*"}


def read_layer(path: Path) -> list[Entry]:
    table = read_yaml(path)
    if not isinstance(table, Table):
        raise InputError(f"{path} is not a file of ROS parameters")
    return list(entries_of(table))


def entries_of(table: Table, namespace: str = "") -> Iterator[Entry]:
    for key, value in table.items():
        if key == _PARAMETERS and namespace and isinstance(value, Table):
            yield namespace, value
        elif key != _PARAMETERS and isinstance(value, Table):
            yield from entries_of(value, f"{namespace}/{key.strip('/')}")
        else:
            node = namespace.lstrip("/") or key
            raise InputError(f"{table.at(key)}: {node} has no `{_PARAMETERS}` mapping")


def parameters_for(node: str, entries: Iterable[Entry], namespace: str) -> Table:
    """What `entries` together give one node of the stack in `namespace`, such as `/amcl`."""
    return _by_node([(node, Table(Origin(node))), *entries], namespace)[node]


def block(parameters: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    """The parameters of a plugin or a source, which may be none."""
    found = parameters.get(name)
    return found if isinstance(found, Mapping) else {}


def names_in(parameters: Mapping[str, Any], key: str) -> list[str]:
    """Nav2 lists plugins and sources in sequences, or in a text with spaces."""
    names = parameters.get(key)
    return list(map(str, names)) if isinstance(names, list) else str(names or "").split()


def plugin_of(parameters: Mapping[str, Any]) -> str:
    """The class of a plugin, without its package."""
    return re.split("::|/", str(parameters.get("plugin") or ""))[-1]


def _by_node(entries: Iterable[Entry], namespace: str) -> dict[str, Table]:
    prefix = f"/{namespace}" if namespace else ""
    nodes: dict[str, Table] = {}
    for name, parameters in entries:
        named = {name.removeprefix(prefix) if name.startswith(f"{prefix}/") else name}
        if "*" in name:
            parts = name.split("/")[1:]
            pattern = re.compile("".join(_WILDCARDS.get(p, re.escape(f"/{p}")) for p in parts))
            named |= {n for n in nodes if pattern.fullmatch(n) or pattern.fullmatch(prefix + n)}
        for node in named:
            nodes[node] = merged(nodes[node], parameters) if node in nodes else parameters
    return nodes


def stacked(entries: Iterable[Entry], namespace: str) -> bytes:
    """The file for one stack, in which later entries win. They may name its nodes with or without
    `namespace`; the file leaves it out, because nav2_bringup adds it."""
    tree: dict[str, Any] = {}
    for node, parameters in _by_node(entries, namespace).items():
        branch = tree
        for part in node.split("/")[1:]:
            branch = branch.setdefault(part, {})
        branch[_PARAMETERS] = parameters
    # The round trip through JSON turns the tables into the plain lists and mappings that YAML can write.
    return yaml.safe_dump(json.loads(json.dumps(tree))).encode()
