"""Colours as the protocol writes them."""

import functools
from collections.abc import Iterable

Rgba = tuple[float, float, float, float]

_PLAIN: Rgba = (0.7, 0.7, 0.7, 1.0)


def as_text(rgba: Iterable[float]) -> str:
    return ", ".join(f"{value:.4g}" for value in rgba)


@functools.lru_cache(maxsize=256)
def as_color(appearance: str) -> Rgba:
    """Parse `r, g, b, a` or a colour's name. `hidden` is transparent, and unknown text is grey."""
    name = appearance.strip().lower()
    if name in ("hidden", "invisible"):
        return (*_PLAIN[:3], 0.0)
    from PIL import ImageColor

    try:
        if name in ImageColor.colormap:
            numbers = [value / 255 for value in ImageColor.getrgb(name)]
        else:
            numbers = [max(0.0, min(float(word), 1.0)) for word in name.split(",")]
        red, green, blue, alpha = [*numbers, 1.0] if len(numbers) == 3 else numbers
    except ValueError:
        return _PLAIN
    return red, green, blue, alpha
