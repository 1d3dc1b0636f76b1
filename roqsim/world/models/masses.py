"""Scaling the masses of a model."""

import mujoco

from roqsim.core.assembly import compiled
from roqsim.errors.refusals import ModelError


def set_mass(spec: mujoco.MjSpec, mass: float) -> None:
    """Give the whole model that mass, spread as it was."""
    present = compiled(spec).body_mass.sum()
    if present <= 0:
        raise ModelError("the model has no mass to scale")
    factor = mass / present
    for geom in spec.geoms:
        geom.density *= factor
    scale_given_masses(spec, factor, factor)


def scale_given_masses(spec: mujoco.MjSpec, mass: float, inertia: float) -> None:
    for geom in spec.geoms:
        geom.mass *= mass  # NaN, which stays NaN, where the density decides.
    for body in spec.bodies[1:]:
        body.mass *= mass
        body.inertia, body.fullinertia = body.inertia * inertia, body.fullinertia * inertia
