"""How a world uses a description, which guides the repairs."""

from typing import Literal, NamedTuple

JointMode = Literal["passive", "position"]


class Usage(NamedTuple):
    """`prop` says whether it is no robot, and is None if the world leaves that to the file.

    `controlled` means that the world gives it a joint controller.
    `named` are the joints that this controller names, and `passive` those that must get no servo.
    `static` says whether the world holds its root still, if it says, and `scale` is its factor on lengths.
    """

    prop: bool | None = None
    controlled: bool = False
    named: frozenset[str] = frozenset()
    passive: frozenset[str] = frozenset()
    static: bool | None = None
    scale: float = 1.0
