"""Puts a look's lights and sky into a model, for Studio's renderer."""

import mujoco
import numpy as np

from roqsim.geometry import Vec3, vec3
from roqsim.render import sky
from roqsim.render.look import Look
from roqsim.render.weather import LIGHT_GAMMA, Lighting, Weather

_SUN, _AMBIENT = 58_000.0, 19_500.0
# The renderer scales the skybox and the fog by the ambient light's intensity. At this intensity they
# have their own colours, so under a weather's sky it is that light's texture that is dimmed.
_TRUE_COLORS = 37_500.0
_GAMMA = 2.2
_TEXTURE = mujoco.mjtTexture


def apply(spec: mujoco.MjSpec, look: Look) -> None:
    if look.lighting:
        _replace_lights(spec, look.lighting, _intensity(look.lighting, look.weather))
    if look.weather:
        _replace_sky(spec, look.weather)


def fog_color(look: Look) -> Vec3 | None:
    if look.weather:
        return vec3(np.power(look.weather.horizon, _GAMMA))
    if not (look.background and look.lighting):
        return look.background
    return vec3(np.power(look.background, _GAMMA) * _TRUE_COLORS / _intensity(look.lighting, None))


def _intensity(lighting: Lighting, weather: Weather | None) -> float:
    """That of the ambient light."""
    wanted: float = _AMBIENT * max(lighting.ambient) ** LIGHT_GAMMA
    return max(wanted, _TRUE_COLORS if weather else 1.0)


def _replace_lights(spec: mujoco.MjSpec, lighting: Lighting, intensity: float) -> None:
    """Replace the world's lights with a sun and an even sky.

    The renderer supports one directional light. Without a sky, a world that was lit for MuJoCo's
    classic renderer looks dim and brown.
    """
    for light in spec.lights:
        light.active, light.castshadow, light.intensity = False, False, 0.0
        light.type = mujoco.mjtLightType.mjLIGHT_POINT
    direct = max(lighting.direct)
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        dir=lighting.direction,
        diffuse=np.divide(lighting.direct, direct or 1),
        castshadow=True,
        intensity=max(_SUN * direct**LIGHT_GAMMA, 1.0),
    )
    if not spec.text(colors := "filament.material.base_color_type"):
        spec.add_text(name=colors, data="srgb")
    tint = np.power(lighting.ambient, LIGHT_GAMMA) * _AMBIENT / intensity
    surroundings = spec.add_texture(
        name="roqsim viewer sky",
        type=_TEXTURE.mjTEXTURE_CUBE,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
        rgb1=tint * (0.97, 0.98, 1.0),
        rgb2=tint * 0.7,
        width=16,
        height=16,
    )
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_IMAGE, texture=surroundings.name, intensity=intensity
    )


def _replace_sky(spec: mujoco.MjSpec, weather: Weather) -> None:
    for texture in spec.textures:
        if texture.type == _TEXTURE.mjTEXTURE_SKYBOX:
            spec.delete(texture)
    faces = sky.cube(weather)
    height, width, _ = faces.shape
    skybox = spec.add_texture(
        name="roqsim viewer weather", type=_TEXTURE.mjTEXTURE_SKYBOX, width=width, height=height
    )
    skybox.colorspace = mujoco.mjtColorSpace.mjCOLORSPACE_SRGB
    skybox.data = faces.tobytes()
