"""Which objects the list shows, and in what order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from roqsim.viewer.scene.objects import Item

# Sorting by type puts robots first and walls last.
_RANKS = {"robot": 0, "articulated": 0, "human": 1, "prop": 2, "body": 8, "ground": 9, "fixture": 9}
ORDERS: dict[str, Callable[[Item], Any]] = {
    "type": lambda item: (_RANKS.get(item.kind, 5), item.kind, item.name.casefold()),
    "name": lambda item: item.name.casefold(),
    "tag": lambda item: (item.tag, item.name.casefold()),
    "index": lambda item: item.index,
}


@dataclass
class Listing:
    """`text` filters the objects by name, type and tag."""

    text: str = ""
    order: str = "type"
    grouped: bool = True
    hide_collisions: bool = True

    def rows(self, items: Sequence[Item]) -> list[Item | str]:
        """Objects, and the headings of their groups."""
        sought = self.text.strip().casefold()
        found = [
            item
            for item in items
            if any(sought in text for text in (item.name.casefold(), item.kind, str(item.tag)))
            and not (self.hide_collisions and item.collision_only)
        ]
        rows: list[Item | str] = []
        kind = None
        for item in sorted(found, key=ORDERS[self.order]):
            if self.grouped and self.order == "type" and item.kind != kind:
                rows.append(kind := item.kind)
            rows.append(item)
        return rows
