"""How a world uses a description, which guides the repairs."""

from typing import Literal, NamedTuple

JointMode = Literal["passive", "position"]


class Steering(NamedTuple):
    """A drive that the world gives to a car or a tricycle, with the joints that it names."""

    kind: Literal["ackermann", "tricycle"]
    steering: tuple[str, ...]
    traction: tuple[str, ...]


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
    steering: Steering | None = None
    measured: frozenset[str] = frozenset()  # The links that the world gives a force-torque sensor.
