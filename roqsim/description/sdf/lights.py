"""A <light>."""

import math

from roqsim.description.model import Light
from roqsim.description.tags import Tag, color_of
from roqsim.errors import suggest
from roqsim.errors.refusals import ModelError
from roqsim.geometry import Pose, rotate, vec3

_KINDS = ("point", "directional", "spot")


def read_light(tag: Tag, pose: Pose) -> Light | None:
    """None if it is switched off. `pose` is the light's, in the frame of what carries it."""
    tag.note_all()
    if (kind := tag.attribute("type") or "point") not in _KINDS:
        raise ModelError(f"{kind!r} is not a type of light{suggest(kind, _KINDS)}")
    if not tag.flag("light_on", default=True):
        return None
    direction = vec3(tag.vector(3, "direction") or (0, 0, -1))
    intensity = tag.number("intensity", default=1.0)
    diffuse, specular = (
        vec3(
            min(intensity * value, 1.0)
            for value in color_of(tag.text(name) or usual, f"<{name}>")[:3]
        )
        for name, usual in (("diffuse", "1 1 1"), ("specular", ".1 .1 .1"))
    )
    terms = ("constant", 1.0), ("linear", 1.0), ("quadratic", 0.0)
    falloff = tag.first("attenuation")
    return Light(
        kind,
        pose.position,
        rotate(pose.orientation, direction if any(direction) else (0.0, 0.0, -1.0)),
        diffuse,
        specular,
        vec3(falloff.number(name, default=usual) for name, usual in terms)
        if falloff
        else (1, 0, 0),
        min(math.degrees(tag.number("spot/outer_angle")) / 2, 90.0) or 45.0,
        tag.flag("cast_shadows"),
    )
