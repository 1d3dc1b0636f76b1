"""The standard's small messages, to and from the simulator's values."""

from typing import Any

from simulation_interfaces.msg import Bounds, EntityCategory, TagsFilter

from roqsim.core.catalog import Box, Category, EntityFilter, Hull, Region, Sphere, TagFilter
from roqsim.errors import InputError
from roqsim.errors.refusals import UnsupportedError
from roqsim.geometry import vec3
from roqsim.messages import from_ros
from roqsim_ros_bridge.topics import to_ros

CATEGORY_CODES: dict[Category, int] = {
    "object": EntityCategory.CATEGORY_OBJECT,
    "robot": EntityCategory.CATEGORY_ROBOT,
    "human": EntityCategory.CATEGORY_HUMAN,
    "dynamic": EntityCategory.CATEGORY_DYNAMIC_OBJECT,
    "static": EntityCategory.CATEGORY_STATIC_OBJECT,
}


def resource(message: Any, field: str) -> Any:
    """The object with `uri` and `resource_string`: the named field in 2.x, the message itself in 1.x."""
    return getattr(message, field, message)


def category(message: Any) -> Category:
    for name, code in CATEGORY_CODES.items():
        if code == message.category:
            return name
    raise UnsupportedError(f"{message.category} is not an entity category")


def tag_filter(message: Any) -> TagFilter:
    if message.filter_mode not in (TagsFilter.FILTER_MODE_ANY, TagsFilter.FILTER_MODE_ALL):
        raise UnsupportedError(f"{message.filter_mode} is not a tag filter mode")
    return TagFilter(tuple(message.tags), message.filter_mode == TagsFilter.FILTER_MODE_ALL)


def entity_filter(message: Any) -> EntityFilter:
    categories = tuple(map(category, message.categories))
    return EntityFilter(
        message.filter, categories, tag_filter(message.tags), region(message.bounds)
    )


def region(message: Any) -> Region | None:
    points = tuple(map(from_ros.vector, message.points))
    if message.type == Bounds.TYPE_EMPTY:
        return None
    if message.type == Bounds.TYPE_CONVEX_HULL:
        return Hull(points)
    if message.type not in (Bounds.TYPE_BOX, Bounds.TYPE_SPHERE):
        raise UnsupportedError(f"{message.type} is not a type of bounds")
    if len(points) != 2:
        raise InputError(f"a box or a sphere takes 2 points, not {len(points)}")
    if message.type == Bounds.TYPE_SPHERE:
        return Sphere(points[0], points[1][0])
    return Box(vec3(points[1]), vec3(points[0]))


def bounds(value: Region | None) -> Any:
    match value:
        case Box(low, high):
            kind, points = Bounds.TYPE_BOX, [high, low]
        case Sphere(centre, radius):
            kind, points = Bounds.TYPE_SPHERE, [centre, (radius, 0.0, 0.0)]
        case _:
            kind, points = Bounds.TYPE_EMPTY, []
    return Bounds(type=kind, points=[to_ros.vector(point) for point in points])
