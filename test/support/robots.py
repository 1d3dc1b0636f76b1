"""Wheeled robots as people describe them, drawn from a seed."""

import math
import random
from dataclasses import dataclass, field

from support.urdf import box, gazebo, inertial, joint, link, plugin, robot, tags

KINDS = ("one caster", "two casters", "swivel caster", "four wheels", "six wheels", "mecanum")


def solid_box(mass, x, y, z, at="0 0 0"):
    moments = (mass / 12 * (a * a + b * b) for a, b in ((y, z), (x, z), (x, y)))
    return inertial(mass, *moments, at=at)


def tyre(name, radius, mass):
    shape = f'<cylinder radius="{radius}" length="{0.4 * radius}"/>'
    spin = mass * radius**2 / 2
    return link(
        name, shape, inertial(mass, 0.55 * spin, spin, 0.55 * spin), rpy=f"{math.pi / 2} 0 0"
    )


def friction(name, mu):
    return gazebo(tags(mu1=mu, mu2=mu), name)


@dataclass
class Generated:
    """`wheels` are the driven joints. `effort` and `velocity` are their limits, or infinite."""

    kind: str
    mass: float
    radius: float
    friction: float
    effort: float
    velocity: float
    extras: list = field(default_factory=list)
    wheels: list = field(default_factory=list)
    urdf: str = ""

    def __str__(self):
        return f"{self.kind}, {', '.join([*self.extras, ''])}{self.mass:.3g} kg"


def generate(seed):
    """Its centre of mass is low enough, and far enough inside its supports, that it cannot tip."""
    draw = random.Random(seed)
    kind, mass = KINDS[seed % len(KINDS)], 2 * 250 ** draw.random()
    length = 0.22 * mass ** (1 / 3) * draw.uniform(0.85, 1.2)
    track, radius = length * draw.uniform(0.7, 0.95), length * draw.uniform(0.09, 0.13)
    places = {"four wheels": (0.3, -0.3), "six wheels": (0.35, 0, -0.35), "mecanum": (0.3, -0.3)}
    axles = [length * x for x in places.get(kind, (0.0 if kind == "two casters" else 0.2,))]
    # No limit, one that the tyres can pass on, or one that spins them.
    acceleration = draw.choice((math.inf, draw.uniform(2, 4) + 6 * (len(axles) > 1), 25))
    made = Generated(
        kind,
        mass,
        radius,
        friction=draw.choice((1.0, 1.0, 0.7, 0.4)),
        effort=acceleration * mass * radius / (2 * len(axles)),
        velocity=draw.choice((math.inf, draw.uniform(0.6, 0.9) / radius)),
    )
    shift = length * draw.uniform(-0.2, 0.2)  # Of the root link from the middle of the hull.
    size = length, 0.8 * track, radius
    middle = f"{shift} 0 {0.1 * radius}"
    parts = [link("base", box(" ".join(map(str, size))), solid_box(mass, *size, middle), middle)]
    limits = [
        (k, v) for k, v in (("effort", made.effort), ("velocity", made.velocity)) if v < math.inf
    ]
    limit = "<limit " + " ".join(f'{name}="{value}"' for name, value in limits) + "/>"
    sides = {"left": [], "right": []}
    for number, x in enumerate(axles):
        for side, y in (("left", track / 2), ("right", -track / 2)):
            name = f"{side}_{number}"
            parts += (
                tyre(name, radius, mass * draw.uniform(0.003, 0.03)),
                friction(name, made.friction),
            )
            parts.append(joint("base", name, "continuous", f"{x + shift} {y} 0", more=limit))
            sides[side].append(f"{name}_joint")
    made.wheels = sides["left"] + sides["right"]
    parts += _casters(kind, length, radius, mass, shift, made.friction)
    if kind != "mecanum" and draw.random() < 0.3:
        made.extras.append("trailer")
        parts += _trailer(length, track, radius, mass, shift, made.friction)
    if draw.random() < 0.3:
        made.extras.append("boom")
        parts += _boom(length, radius, mass, shift)
    sensor = f'<sensor name="imu" type="imu"><pose>{shift + 0.1 * length} 0.03 0.05 0 0 0</pose></sensor>'
    made.urdf = robot(*parts, gazebo(_drive(kind, sides)), gazebo(sensor, "base"))
    return made


def _drive(kind, sides):
    if kind == "mecanum":
        names = {
            f"{end}_{side}_joint": name
            for side, row in sides.items()
            for end, name in zip(("front", "back"), row, strict=True)
        }
        return plugin("gz-sim-mecanum-drive-system", tags(**names))
    names = (tags(**{f"{side}_joint": name}) for side, row in sides.items() for name in row)
    return plugin("gz-sim-diff-drive-system", "".join(names))


def _casters(kind, length, radius, mass, shift, mu):
    small = 0.35 * radius
    if kind == "swivel caster":
        yield link("fork", more=inertial(mass / 1000, mass * small**2 / 1000))
        yield joint("base", "fork", "continuous", f"{shift - 0.4 * length} 0 0", "0 0 1")
        yield tyre("roller", small, mass / 500) + friction("roller", mu)
        yield joint("fork", "roller", "continuous", f"{-small} 0 {small - radius}")
        return
    for number, x in enumerate(
        {"one caster": (-0.45,), "two casters": (0.45, -0.45)}.get(kind, ())
    ):
        yield link(f"ball_{number}", f'<sphere radius="{small}"/>')
        yield joint("base", f"ball_{number}", at=f"{shift + x * length} 0 {small - radius}")


def _trailer(length, track, radius, mass, shift, mu):
    size, middle = (0.5 * length, 0.8 * track, 0.5 * radius), f"{-0.6 * length} 0 0"
    yield link("trailer", box(" ".join(map(str, size))), solid_box(mass / 5, *size, middle), middle)
    stops = '<limit lower="-1.5" upper="1.5" effort="100" velocity="10"/>'
    yield joint("base", "trailer", "revolute", f"{shift - 0.55 * length} 0 0", "0 0 1", stops)
    for name, y in (("towed_a", track / 2), ("towed_b", -track / 2)):
        yield tyre(name, radius, mass / 100) + friction(name, mu)
        yield joint("trailer", name, "continuous", f"{-0.65 * length} {y} 0")


def _boom(length, radius, mass, shift):
    size, middle = (0.4 * length, 0.3 * radius, 0.3 * radius), f"{-0.2 * length} 0 0"
    yield link("boom", box(" ".join(map(str, size))), solid_box(mass / 20, *size, middle), middle)
    stops = f'<limit lower="-1" upper="1" effort="{mass * length}" velocity="1"/>'
    yield joint("base", "boom", "revolute", f"{shift + 0.1 * length} 0 {radius}", more=stops)
