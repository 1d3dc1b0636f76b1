"""What the Render tab's settings mean, for the screen and for screenshots and videos alike."""

import functools

import mujoco

from roqsim.geometry import vec3
from roqsim.render.look import Look
from roqsim.render.views import axes
from roqsim.render.weather import Lighting, Weather
from roqsim.viewer.settings import Settings

_SUNLIGHT, _WHITE = (1.0, 0.98, 0.94), (1.0, 1.0, 1.0)


@functools.lru_cache(maxsize=4)
def _look(settings: Settings, *, lit_by_world: bool) -> Look:
    weather = lighting = None
    if settings.weather != "none":
        weather = Weather.at(settings.weather, settings.time_of_day)
        lighting = weather.lighting
    elif not (settings.world_lights or lit_by_world):
        direction = axes(settings.light_yaw_deg, settings.light_pitch_deg)[2]
        lighting = Lighting(vec3(direction), _SUNLIGHT, _WHITE)
    return Look(
        weather,
        lighting and lighting.scaled(settings.light_strength, settings.ambient_strength),
        settings.shadow_resolution if settings.shadows else 0,
        settings.reflections,
        settings.sky,
        settings.background,
        settings.fog_density,
        settings.exposure,
        settings.contrast,
        settings.saturation,
        settings.bloom,
        settings.vignette,
    )


def look_of(settings: Settings, model: mujoco.MjModel | None) -> Look:
    """Without weather, a model whose lights have an intensity keeps them."""
    return _look(settings, lit_by_world=bool(model and model.light_intensity.any()))
