"""What a world says of the use to which it puts a description."""

from typing import Literal, NamedTuple

JointMode = Literal["passive", "position"]


class Usage(NamedTuple):
    """A `prop` is no robot. The world gives a `controlled` one a joint controller of its own.

    `named` are the joints that such a controller names, and `passive` those that are to stay so.
    """

    prop: bool = False
    controlled: bool = False
    named: frozenset[str] = frozenset()
    passive: frozenset[str] = frozenset()
