"""Reading a map's image into the same greys that Nav2's map_server gets from GraphicsMagick."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roqsim.errors.refusals import ModelError, UnsupportedAssetError
from roqsim.world.maps.grid import MAX_CELLS, Mask, check_size

# To Pillow, PBM and PGM are kinds of PPM. TGA has no signature, so it is tried last.
_FORMATS = ("PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF", "WEBP", "PCX", "SGI", "XPM", "TGA")
_ORIENTATION, _PHOTOMETRIC, _SAMPLE_FORMAT = 274, 262, 339  # TIFF tags.
_LUMA = np.array([299, 587, 114])

Greys = NDArray[np.uint8]


def read_greys(path: Path, resolution: float) -> tuple[Greys, Mask]:
    """Each pixel's grey, and whether it is at all transparent. Raises InputError."""
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path, formats=_FORMATS) as image:
                check_size(image.height, image.width, resolution)
                return _greys(image, path)
    except Image.DecompressionBombError:
        raise ModelError(f"{path} is over the limit of {MAX_CELLS} cells") from None
    except UnidentifiedImageError:
        raise UnsupportedAssetError(
            f"{path} is not a PGM, PNG or BMP image, nor JPEG, TIFF, GIF, WebP, TGA, PCX, SGI or XPM"
        ) from None
    except (OSError, ValueError, SyntaxError) as error:
        raise UnsupportedAssetError(f"{path} cannot be read as an image: {error}") from None


def _greys(image: Any, path: Path) -> tuple[Greys, Mask]:
    tags = image.tag_v2 if image.format == "TIFF" else {}
    if tags.get(_ORIENTATION, 1) != 1:
        raise ValueError("its orientation tag turns it, which map_server ignores; save it as PNG")
    unsigned = set(tags.get(_SAMPLE_FORMAT, (1,))) == {1} and not (tags and image.mode == "I")
    if image.mode in ("F", "LAB") or not unsigned:
        raise ValueError("its pixels are not greys or colours of up to 16 bits; save it as PNG")
    if image.mode.startswith("I"):  # Sixteen bits, which converting would clip.
        levels = np.asarray(image)
        clear = levels == image.info.get("transparency", -1)
        if tags.get(_PHOTOMETRIC) == 0:  # Zero is white.
            levels = 65535 - levels
        return (levels // 257).astype(np.uint8), clear
    if image.mode == "L":
        grey = np.asarray(image)
        return grey, grey == image.info.get("transparency", -1)
    alpha = _bmp_alpha(image, path)
    pixels = np.asarray(image.convert("RGBA"))
    grey = np.empty(pixels.shape[:2], np.uint8)
    # GraphicsMagick rounds the luma to 16 bits, and then cuts it to 8.
    for row, colors in zip(grey, pixels, strict=True):
        row[:] = (colors[:, :3] @ _LUMA * 257 + 500) // 257_000
    return grey, (pixels[..., 3] if alpha is None else alpha) < 255


def _bmp_alpha(image: Any, path: Path) -> Greys | None:
    """The alpha of a plain 32-bit BMP, which Pillow ignores. If it is all zero, it is only padding."""
    if image.format != "BMP" or image.tile[0][3][0] != "BGRX":
        return None
    _, _, offset, (_, _, direction) = image.tile[0]
    pixels = np.fromfile(path, np.uint8, image.height * image.width * 4, offset=offset)
    alpha = pixels.reshape(image.height, image.width, 4)[::direction, :, 3]
    return alpha if alpha.any() else None
