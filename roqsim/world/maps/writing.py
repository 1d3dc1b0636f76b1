"""Writing a grid as the two files of a Nav2 map."""

import io
import re
from pathlib import Path

import numpy as np
import yaml

from roqsim.outputs import file_kinds
from roqsim.outputs.file_kinds import Kind
from roqsim.outputs.files import Output, write_together
from roqsim.world.maps.grid import FREE, OCCUPIED, UNKNOWN, Grid

_GREYS = {OCCUPIED: 0, FREE: 254, UNKNOWN: 205}
# Grey 205 is an occupancy of 0.19608, so with the usual 0.25 it would load as free.
_THRESHOLDS = {"occupied_thresh": 0.65, "free_thresh": 0.196}
# Release 0.1.0 set no seal. Nav2's map_saver has the same keys, but writes a yaw of `0`.
_UNSEALED = re.compile(
    rb"image: [^\n/]+\nmode: trinary\nresolution: [\d.]+\norigin: \[(-?\d+\.\d+, ){2}0\.0\]\n"
    rb"negate: 0\noccupied_thresh: 0\.65\nfree_thresh: 0\.196\n"
)


def is_unsealed_map(path: Path) -> bool:
    """Whether it is the YAML file of a map that release 0.1.0 wrote."""
    return path.is_file() and bool(_UNSEALED.fullmatch(file_kinds.head(path)))


_MAP = Kind("map", lambda path: file_kinds.is_sealed(path, "map") or is_unsealed_map(path))


def write_map(grid: Grid, path: Path, image_suffix: str = ".pgm") -> Path:
    """Write `path`, and beside it the image, whose path is returned."""
    write_together(outputs := map_files(grid, path, image_suffix))
    return outputs[0].path


def map_files(grid: Grid, path: Path, image_suffix: str = ".pgm") -> list[Output]:
    """The outputs for the image and for the YAML file, in that order."""
    image = path.with_suffix(image_suffix)
    origin = (*grid.origin.position[:2], grid.origin.yaw)
    metadata = {
        "image": image.name,
        "mode": "trinary",
        "resolution": grid.resolution,
        "origin": [round(float(value), 9) for value in origin],
        "negate": 0,
        **_THRESHOLDS,
    }
    text = yaml.safe_dump(metadata, sort_keys=False, default_flow_style=None)
    image_kind = Kind("map image", lambda file: _is_image(file, path))
    return [
        Output(image, _image(grid, image_suffix), image_kind),
        Output(path, file_kinds.sealed("map", text.encode()), _MAP),
    ]


def _image(grid: Grid, suffix: str) -> bytes:
    from PIL import Image, PngImagePlugin

    greys = np.zeros(256, np.uint8)
    greys[list(_GREYS)] = list(_GREYS.values())
    picture, content = Image.fromarray(greys[grid.cells[::-1]]), io.BytesIO()
    seal, notes = file_kinds.seal("map image", picture.tobytes()), PngImagePlugin.PngInfo()
    notes.add_text("Comment", seal)
    picture.save(content, Image.registered_extensions()[suffix], pnginfo=notes)
    if suffix == ".pgm":
        return content.getvalue().replace(b"\n", f"\n# {seal}\n".encode(), 1)
    return content.getvalue()


def _is_image(path: Path, metadata: Path) -> bool:
    """The seal is a checksum of the pixels, because a paint program may keep the comment."""
    from PIL import Image

    start = file_kinds.head(path)
    try:
        with Image.open(path, formats=("PPM", "PNG")) as picture:
            pixels = picture.tobytes()
    except (SyntaxError, Image.DecompressionBombError):
        return False
    if file_kinds.seal("map image", pixels).encode() in start:
        return True
    bare = re.match(rb"P5\n\d+ \d+\n255\n|\x89PNG.{33}IDAT", start, re.DOTALL)
    named = is_unsealed_map(metadata) and f"image: {path.name}\n" in metadata.read_text()
    return bool(bare and named) and set(pixels) <= set(_GREYS.values())
