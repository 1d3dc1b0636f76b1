"""A world's <spherical_coordinates>."""

import math

from roqsim.description.sdf.files import Files
from roqsim.description.tags import Tag
from roqsim.errors.refusals import ModelError
from roqsim.physics.earth import Location


def read_location(tag: Tag, files: Files, *, for_gz: bool) -> Location:
    """Another surface than the Earth's, or other axes than east, north and up, stay unread."""
    tag.note()
    tag.expect("surface_model", "EARTH_WGS84")
    tag.expect("world_frame_orientation", "ENU")
    with files.at(tag):
        location = Location(*map(tag.number, Location._fields))
        if abs(location.latitude_deg) > 90:
            raise ModelError(f"<latitude_deg> must be from -90 to 90, not {location[0]:g}")
    if for_gz or not location.heading_deg:
        return location
    # Gazebo Classic reverses the heading and adds half a turn, and its worlds state one that suits that.
    heading = math.remainder(180 - location.heading_deg, 360)
    files.warn(
        tag,
        f"as in Gazebo Classic, a <heading_deg> of {location.heading_deg:g} puts the x axis "
        f"{heading:g} degrees from east; `sim.spherical_coordinates.heading_deg` overrules that",
    )
    return location._replace(heading_deg=heading)
