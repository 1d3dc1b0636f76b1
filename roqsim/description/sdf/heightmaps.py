"""A <heightmap>: terrain from the pixels of an image."""

import numpy as np

from roqsim.description.mesh_formats.patches import Floats
from roqsim.description.meshes import MAX_LENGTH, Appearance, Asset, locate
from roqsim.description.model import Shape
from roqsim.description.sdf.files import Files
from roqsim.description.sdf.materials import optional_texture
from roqsim.description.tags import Tag
from roqsim.errors.refusals import ModelError, UnsupportedAssetError
from roqsim.geometry import Pose
from roqsim.inputs.resources import Resolver

MAX_SIDE = 4097


def read_heightmap(form: Tag, files: Files, resolver: Resolver) -> Shape:
    """The image's top row is at +y. As in Gazebo, its brightest pixel is as high as <size> says."""
    if not (size := form.vector(3, "size")):
        raise ModelError("a <heightmap> needs a <size>, because map projections are not read")
    if not (0 < min(size[:2]) <= max(size) <= MAX_LENGTH and size[2] >= 0):
        raise ModelError(f"the <size> of a <heightmap> must be from 0 to {MAX_LENGTH:g} m")
    levels, elevations = _pixels(form.text("uri"), resolver)
    # A picture counts from black, and an elevation model from its lowest point.
    span = (np.ptp(levels) if elevations else levels.max()) or 1.0
    lowest = float(levels.min() if elevations else levels.min() / span * size[2])
    x, y, z = form.vector(3, "pos") or (0.0, 0.0, 0.0)
    header = np.array(levels.shape, "<i4").tobytes()
    heights = Asset.of(header + levels[::-1].astype("<f4").tobytes(), ".hfield")
    rise = max(float(np.ptp(levels) / span * size[2]), 1e-6)
    shape = Shape(
        "hfield", Pose((x, y, z + lowest)), (size[0] / 2, size[1] / 2, rise), heights=heights
    )
    for blended in form.all("texture", "blend"):
        blended.note_all()
    if texture := optional_texture(form.first("texture/diffuse"), files, [resolver]):
        tile = form.number("texture/size", default=10.0) or 10.0
        shape.look = Appearance(texture=texture, repeats=(size[0] / tile, size[1] / tile))
    return shape


def _pixels(uri: str, resolver: Resolver) -> tuple[Floats, bool]:
    """The first channel, and whether it holds elevations in metres."""
    from PIL import Image, TiffImagePlugin

    # GIS programs write 64-bit floats, which Pillow can decode but does not expect in a TIFF.
    TiffImagePlugin.OPEN_INFO.setdefault((b"II", 1, (3,), 1, (64,), ()), ("F", "F;64F"))
    path = locate(uri, "height map", resolver)
    try:
        with Image.open(path, formats=("PNG", "JPEG", "BMP", "TIFF")) as image:
            if not 2 <= min(image.size) <= max(image.size) <= MAX_SIDE:
                raise ModelError(f"{path} must have 2 to {MAX_SIDE} pixels a side")
            grey = image.mode in ("L", "I", "F") or image.mode.startswith("I;")
            levels = np.asarray(image if grey else image.convert("RGB").getchannel(0), np.float64)
            elevations = image.format == "TIFF"
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise UnsupportedAssetError(f"{path} is not a PNG, JPEG, BMP or TIFF image") from None
    valid = np.isfinite(levels) & (np.abs(levels) < 9000 if elevations else True)
    if not valid.any():
        raise UnsupportedAssetError(f"{path} has no valid height")
    return np.where(valid, levels, levels[valid].min()), elevations
