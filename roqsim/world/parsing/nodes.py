"""YAML values that remember where each of their parts was written."""

from collections.abc import Iterable
from typing import Any

from roqsim.errors import Origin


class Table(dict[str, Any]):
    """A mapping, with the origin of itself and of each key."""

    def __init__(self, origin: Origin) -> None:
        super().__init__()
        self.origin = origin
        self.origins: dict[str, Origin] = {}

    def put(self, key: str, value: Any, origin: Origin) -> None:
        self[key] = value
        self.origins[key] = origin

    def at(self, key: str) -> Origin:
        return self.origins.get(key, self.origin)

    def without(self, *keys: str) -> "Table":
        table = Table(self.origin)
        for key, value in self.items():
            if key not in keys:
                table.put(key, value, self.at(key))
        return table


class Items(list[Any]):
    """A sequence, with the origin of each item."""

    def __init__(self, items: Iterable[tuple[Any, Origin]] = ()) -> None:
        pairs = list(items)
        super().__init__(value for value, _ in pairs)
        self.origins = [origin for _, origin in pairs]

    def located(self) -> Iterable[tuple[Any, Origin]]:
        return zip(self, self.origins, strict=True)


def located(value: Any, origin: Origin) -> Any:
    """Convert plain Python data to nodes that all have the same origin."""
    if isinstance(value, dict):
        table = Table(origin)
        for key, item in value.items():
            table.put(str(key), located(item, origin), origin)
        return table
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return Items((located(item, origin), origin) for item in value)
    return value


def plain(node: Any) -> Any:
    """Convert nodes to plain dicts and tuples."""
    if isinstance(node, dict):
        return {key: plain(value) for key, value in node.items()}
    return tuple(map(plain, node)) if isinstance(node, list) else node


def merged(base: Table, over: Table, *, deep: bool = True) -> Table:
    """A new table in which `over` wins. Lists are replaced, never joined."""
    result = base.without()
    for key, value in over.items():
        if deep and isinstance(value, Table) and isinstance(result.get(key), Table):
            value = merged(result[key], value)
        result.put(key, value, over.at(key))
    return result
