"""The layout of the panes: a binary tree whose leaves are the panes' numbers."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, model_validator

from roqsim.core.config import Config, key
from roqsim.errors import InputError
from roqsim.stream.client.client import split_address

Side = Literal["right", "down"]
MOST_PANES = 8  # A browser gives a page about 16 WebGL contexts.
_LEAST_SHARE = 0.05


class Split(NamedTuple):
    """`second` is to the `side` of `first`, which has the share `ratio`. `number` names the divider."""

    number: int
    side: Side
    ratio: float
    first: "Tree"
    second: "Tree"


Tree = int | Split


def clamped(ratio: float) -> float:
    return round(min(max(ratio, _LEAST_SHARE), 1 - _LEAST_SHARE), 4)


def _address(text: str) -> str:
    try:
        split_address(text)
    except InputError as error:
        raise ValueError(str(error)) from None
    return text


class Saved(Config):
    """A layout as the settings file has it. With `split` it is two layouts, and otherwise a pane."""

    connect: Annotated[str, AfterValidator(_address)] | None = key(None, "A pane's server.")
    split: Side | None = key(None, "Where the second part is.")
    ratio: Annotated[float, AfterValidator(clamped)] = key(0.5, "The first part's share.")
    first: "Saved | None" = key(None, "The left or upper part.")
    second: "Saved | None" = key(None, "The right or lower part.")

    @model_validator(mode="after")
    def _pane_or_split(self) -> "Saved":
        parts = [part is not None for part in (self.split, self.first, self.second)]
        if any(parts) and (self.connect or not all(parts)):
            raise ValueError("a split has `split`, `first` and `second`, and a pane only `connect`")
        if len(self.servers) > MOST_PANES:
            raise ValueError(f"there can be {MOST_PANES} panes at most")
        return self

    @property
    def servers(self) -> list[str | None]:
        """The server of each pane, from the top left."""
        if self.first and self.second:
            return self.first.servers + self.second.servers
        return [self.connect]


def restored(saved: Saved, numbers: Iterator[int]) -> Tree:
    """The first pane gets the first of the `numbers`."""
    if not (saved.split and saved.first and saved.second):
        return next(numbers)
    first, second = restored(saved.first, numbers), restored(saved.second, numbers)
    return Split(next(numbers), saved.split, saved.ratio, first, second)


def saved(tree: Tree, server_of: Callable[[int], str | None]) -> Saved:
    if isinstance(tree, int):
        return Saved(connect=server_of(tree))
    first, second = saved(tree.first, server_of), saved(tree.second, server_of)
    return Saved(split=tree.side, ratio=tree.ratio, first=first, second=second)


def panes(tree: Tree) -> list[int]:
    return [tree] if isinstance(tree, int) else panes(tree.first) + panes(tree.second)


def rewritten(tree: Tree, change: Callable[[Tree], Tree]) -> Tree:
    """Apply `change` to every node, leaves first."""
    if isinstance(tree, Split):
        first, second = rewritten(tree.first, change), rewritten(tree.second, change)
        tree = tree._replace(first=first, second=second)
    return change(tree)


def without(tree: Tree, pane: int) -> Tree:
    """The pane's neighbour takes its place."""

    def drop(node: Tree) -> Tree:
        if isinstance(node, Split) and pane in (node.first, node.second):
            return node.second if node.first == pane else node.first
        return node

    return rewritten(tree, drop)


def as_json(tree: Tree) -> Any:
    if isinstance(tree, int):
        return tree
    return tree._asdict() | {"first": as_json(tree.first), "second": as_json(tree.second)}
