"""Casting many rays from one point against loose triangles."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# A group of triangles is tested directly once it is this small, or needs this few tests.
_FEWEST_TRIANGLES = 4
_FEWEST_TESTS = 8192


def shorten_to_triangles(
    directions: Array, triangles: Array, ranges: Array, nearest: float = 0.0
) -> tuple[NDArray[np.intp], Array]:
    """Shorten each of `ranges` to its ray's first hit from `nearest` on, on either side.

    `triangles` is N x 3 corners x 3, relative to the rays' origin. Ranges count in lengths of their
    direction, and are +inf for no hit. Returns the rays that were shortened, and their unit normals.
    """
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    centres = triangles.mean(axis=1)
    # A ray meets a triangle if it is on the inner side of the planes through the origin and each edge.
    planes = np.cross(np.roll(triangles, -1, axis=1), np.roll(triangles, -2, axis=1))
    volumes = np.einsum("ij,ij->i", triangles[:, 0], planes[:, 0])
    inward = planes * np.sign(volumes)[:, None, None]
    struck = np.full(len(directions), -1)
    pending = [(np.flatnonzero(volumes), np.arange(len(directions)))]
    while pending:
        group, rays = pending.pop()
        if not len(group) or not len(rays := _towards(triangles[group], units, rays)):
            continue
        if len(group) > _FEWEST_TRIANGLES and len(group) * len(rays) > _FEWEST_TESTS:
            places = centres[group]
            order = places[:, np.ptp(places, axis=0).argmax()].argsort()
            pending += ((half, rays) for half in np.array_split(group[order], 2))
            continue
        u, v, w = inward[group].transpose(1, 0, 2) @ directions[rays].T
        with np.errstate(divide="ignore"):
            distances = np.abs(volumes[group, None]) / (u + v + w)
        distances[(u < 0) | (v < 0) | (w < 0) | (distances < nearest)] = np.inf
        first = distances.min(axis=0)
        nearer = first < ranges[rays]
        ranges[rays[nearer]] = first[nearer]
        struck[rays[nearer]] = group[distances[:, nearer].argmin(axis=0)]
    shortened = np.flatnonzero(struck >= 0)
    normals = planes[struck[shortened]].sum(axis=1)
    return shortened, normals / np.linalg.norm(normals, axis=1, keepdims=True)


def _towards(triangles: Array, units: Array, rays: NDArray[np.intp]) -> NDArray[np.intp]:
    """The subset of `rays` that meets a bounding sphere of the triangles."""
    corners = triangles.reshape(-1, 3)
    centre = (corners.min(axis=0) + corners.max(axis=0)) / 2
    squared_radius = np.square(corners - centre).sum(axis=1).max()
    squared_tangent = centre @ centre * (1 - 1e-12) - squared_radius
    if squared_tangent <= 0:
        return rays
    return rays.compress(units.take(rays, axis=0) @ centre >= np.sqrt(squared_tangent))
