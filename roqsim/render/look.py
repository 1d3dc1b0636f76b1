"""How a picture for people differs from the model's own: its light, its air and its grading."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from roqsim.geometry import Vec3
from roqsim.render.weather import Lighting, Weather

_GAMMA, _MID_GREY = 2.2, 0.18
_LUMINANCE = np.array((0.2126, 0.7152, 0.0722), np.float32)


@dataclass(frozen=True)
class Look:
    """The defaults change nothing. `lighting` replaces the model's lights.

    `shadow_size` is the side of the shadow map, or 0 for no shadows; None leaves it and the
    reflections to the quality. `background` is the colour where there is no sky, and that of the
    `fog`, whose density is per metre. `exposure` is in stops.
    """

    weather: Weather | None = None
    lighting: Lighting | None = None
    shadow_size: int | None = None
    reflections: bool = True
    sky: bool = True
    background: Vec3 | None = None
    fog: float = 0.0
    exposure: float = 0.0
    contrast: float = 1.0
    saturation: float = 1.0
    bloom: float = 0.0
    vignette: bool = False

    @classmethod
    def of(cls, weather: Weather | None) -> "Look":
        return cls(weather, weather.lighting if weather else None)

    @property
    def extinction(self) -> float:
        """The density of the fog and the weather's air together, per metre."""
        return self.fog + (self.weather.extinction if self.weather else 0.0)

    def grade(self, image: Image.Image) -> Image.Image:
        plain = (self.exposure, self.contrast, self.saturation) == (0, 1, 1)
        if plain and not (self.bloom or self.vignette):
            return image
        light = _linear(image)
        if self.bloom:
            bright = image.point(lambda value: max(0, value - 170) * 3)
            light += self.bloom * _linear(
                bright.filter(ImageFilter.GaussianBlur(image.height / 50))
            )
        light[:] = _MID_GREY * (light * 2**self.exposure / _MID_GREY) ** self.contrast
        grey = (light @ _LUMINANCE)[..., None]
        light = grey + self.saturation * (light - grey)
        if self.vignette:
            x, y = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in image.size)
            light *= (1 - 0.12 * (x + y[:, None]) ** 2)[..., None]
        return Image.fromarray(np.rint(255 * light.clip(0, 1) ** (1 / _GAMMA)).astype(np.uint8))


def _linear(image: Image.Image) -> NDArray[np.float32]:
    return np.asarray((np.asarray(image, np.float32) / 255) ** _GAMMA)
