"""The entries that make an obstacle of one shape, with no model file."""

import abc
from typing import Annotated, Any

import mujoco
from pydantic import Field

from roqsim.core.config import NonNegative, Positive, key
from roqsim.core.plan import Motion
from roqsim.errors import InputError
from roqsim.geometry import MAX_COORDINATE
from roqsim.world.models import reshape
from roqsim.world.models.model import Model
from roqsim.world.planning.spawns import EntityConfig

_Length = Annotated[float, Field(ge=1e-4, le=MAX_COORDINATE)]
_Share = Annotated[float, Field(ge=0, le=1)]


def blank_model(name: str) -> Model:
    """A root body, to which a shape's keys add its geom."""
    spec = mujoco.MjSpec()
    spec.worldbody.add_body(name="base_link")
    return Model(name, spec, [])


class Shape(EntityConfig, abc.ABC):
    kind = "prop"

    motion: Motion = key("static", "`physics` frees it; `driven` keeps the velocity it is given.")
    color: tuple[_Share, _Share, _Share] | tuple[_Share, _Share, _Share, _Share] = key(
        (0.6, 0.6, 0.6), "Red, green, blue and optionally alpha, each from 0 to 1."
    )
    collide: bool = key(True, "If false, sensors see it but nothing touches it.")
    mass: Positive | None = key(None, "In kg; by default, that of as much water.")
    friction: NonNegative | tuple[NonNegative, NonNegative, NonNegative] | None = key(
        None, "Sliding friction, or sliding, torsional and rolling."
    )

    @abc.abstractmethod
    def form(self) -> dict[str, Any]:
        """The geom's type and size."""

    def prepare(self, model: Model) -> Motion:
        if self.motion == "physics" and not self.collide:
            raise InputError("with `collide: false`, a free shape would fall through the floor")
        geom = model.root.add_geom(name=model.name, rgba=(*self.color, 1.0)[:4], **self.form())
        geom.contype = geom.conaffinity = int(self.collide)
        if self.mass is not None:
            geom.mass = self.mass
        if self.friction is not None:
            reshape.set_friction(model.spec, self.friction)
        return self.motion


class Box(Shape):
    """A box. Its pose is that of its centre."""

    size: tuple[_Length, _Length, _Length] = key(..., "Its whole length, width and height, m.")

    def form(self) -> dict[str, Any]:
        return {"type": mujoco.mjtGeom.mjGEOM_BOX, "size": [side / 2 for side in self.size]}


class Cylinder(Shape):
    """An upright cylinder. Its pose is that of its centre."""

    radius: _Length = key(..., "In metres.")
    height: _Length = key(..., "Its whole height, m.")

    def form(self) -> dict[str, Any]:
        return {"type": mujoco.mjtGeom.mjGEOM_CYLINDER, "size": (self.radius, self.height / 2, 0)}
