"""Sorting a mesh's triangles into solids and sheets, which can be split each on its own.

A solid is a closed surface whose inside is known to be filled. Anything else is a sheet, with free
space on both sides, so the normals of a sheet do not matter.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from roqsim.description.convex import triangles
from roqsim.description.convex.triangles import NEXT, Array, Indices, Mask, dot, lengths

# Sheets end where the cosine between neighbouring faces is less.
SHARP = 0.65
# Faces whose normals differ by less are in one plane, rad.
_FLAT = 1e-3
# A closed surface whose volume per area is below that of a cube of this side is no room, m.
_SMALLEST_ROOM = 0.6
# A box that is at least this long on every side is a room, whichever way it faces, m.
_ROOM_BOX = 2.0
_MOST_CONTENTS_TRIED = 8
# Ground has at least this cosine to the vertical, this area in m², and this mean width in m.
_LEVEL, _GROUND_AREA, _GROUND_WIDTH = 0.8, 0.5, 0.25


class Region(NamedTuple):
    """A solid's triangles face outwards. `ground` marks those that a robot could drive on.

    `creases` are the edges that a convex piece cannot contain. Each has four rows: its two ends, and
    the normals of its two faces.
    """

    corners: Array
    ground: Mask
    creases: Array
    solid: bool


class _Edges:
    """Edge `3 * f + k` starts at corner `k` of face `f`. `first` and `second` pair the shared ones."""

    def __init__(self, faces: Indices) -> None:
        starts, ends = faces.ravel(), faces[:, NEXT].ravel()
        self.signs = np.where(starts < ends, 1, -1)
        names = np.minimum(starts, ends) << 32 | np.maximum(starts, ends)
        self.ids = np.unique(names, return_inverse=True)[1]
        self.first, self.second = triangles.equal_pairs(self.ids)
        self.manifold = np.bincount(self.ids)[self.ids[self.first]] == 2
        self.agree = self.signs[self.first] != self.signs[self.second]
        self.faces = self.first // 3, self.second // 3


def regions(vertices: Array, faces: Indices, up: Array) -> Iterator[Region]:
    _, chosen, welded = np.unique(triangles.keys(vertices), return_index=True, return_inverse=True)
    vertices, faces = vertices[chosen], welded[faces]
    faces = faces[(faces != faces[:, NEXT]).all(axis=1)]
    lowest_first = (faces.argmin(axis=1)[:, None] + np.arange(3)) % 3
    faces = faces[_distinct(np.take_along_axis(faces, lowest_first, axis=1))]
    if not len(faces):
        return
    faces, solids = _solids(vertices, faces)
    # Only one of the two faces of a sheet that is drawn from both sides is needed.
    kept = solids >= 0
    kept[_distinct(np.sort(faces, axis=1))] = True
    faces, solids = faces[kept], solids[kept]
    corners, edges = vertices[faces], _Edges(faces)
    normals = triangles.unit(triangles.area_vectors(corners))
    first, second = edges.faces
    solid = solids[first] >= 0
    one, other = normals[first], normals[second] * np.where(edges.agree | solid, 1, -1)[:, None]
    smooth = ~solid & (dot(one, other) > SHARP) & edges.manifold
    labels = _sheets(faces, normals, first[smooth], second[smooth], solids < 0)
    labels = np.where(solids < 0, labels, len(faces) + solids)
    ends = np.stack((corners, corners[:, NEXT]), axis=2).reshape(-1, 2, 3)[edges.first]
    turn = triangles.cross(one, other)
    concave = dot(turn, ends[:, 1] - ends[:, 0]) < 0
    bent = (lengths(turn) > _FLAT) & (concave | ~edges.manifold | ~solid)
    bent &= labels[first] == labels[second]
    creases = np.concatenate((ends, one[:, None], other[:, None]), axis=1)[bent]
    owners = labels[first[bent]]
    by_label = {owners[group[0]]: group for group in triangles.groups(owners)}
    rise = np.where(solids < 0, np.abs(normals @ up), normals @ up)
    ground = _ground(corners, faces, np.flatnonzero(rise > _LEVEL), up)
    for group in triangles.groups(labels):
        own = creases[by_label.get(labels[group[0]], group[:0])]
        yield Region(corners[group], ground[group], own, bool(solids[group[0]] >= 0))


def _distinct(faces: Indices) -> Indices:
    order = np.lexsort(faces.T)
    return np.sort(order[np.diff(faces[order], axis=0, prepend=-1).any(axis=1)])


def _solids(vertices: Array, faces: Indices) -> tuple[Indices, Indices]:
    """The faces with those of solids turned outwards, and a label for each, which is -1 in a sheet."""
    count, edges, corners = len(faces), _Edges(faces), vertices[faces]
    vectors = triangles.area_vectors(corners)
    areas = lengths(vectors)
    # Node `f + count` is face `f` turned over. Each face joins the way that has the greater area.
    first, second = (side[edges.manifold] for side in edges.faces)
    shift = np.where(edges.agree[edges.manifold], 0, count)
    ways = triangles.components(
        2 * count, np.r_[first, first + count], np.r_[second + shift, second + count - shift]
    )
    votes = np.bincount(ways[:count], areas, ways.max() + 1) + 1e-12 * np.arange(ways.max() + 1)
    signs = np.where(votes[ways[:count]] >= votes[ways[count:]], 1, -1)
    labels = triangles.components(count, *edges.faces)
    unmatched = np.bincount(edges.ids, edges.signs * signs.repeat(3))[edges.ids] != 0
    closed = np.bincount(labels.repeat(3), unmatched) == 0
    area = np.bincount(labels, areas)
    volume = np.bincount(labels, signs * dot(vectors, corners[:, 0] - vertices.mean(axis=0))) / 3
    signs *= np.where(volume < 0, -1, 1)[labels]
    volume = np.abs(volume)
    solid = closed & (volume > triangles.WELD * area)
    roomy = solid & (6 * volume > _SMALLEST_ROOM * area)
    solid &= ~roomy | (np.bincount(labels, areas * (signs < 0)) < 0.01 * area)
    faces = np.where(signs[:, None] < 0, faces[:, ::-1], faces)
    members = triangles.groups(labels)
    order, starts = np.concatenate(members), np.cumsum([0, *map(len, members[:-1])])
    lows = np.minimum.reduceat(corners.min(axis=1)[order], starts)
    highs = np.maximum.reduceat(corners.max(axis=1)[order], starts)
    for label in np.flatnonzero(solid & roomy):
        low, high = lows[label], highs[label]
        within = ((lows > low - 0.01) & (highs < high + 0.01)).all(axis=1)
        within[label] = False
        inner = np.flatnonzero(within)
        inner = inner[np.argsort(-area[inner])[:_MOST_CONTENTS_TRIED]]
        surface = vertices[faces[members[label]]]
        box = min(high - low) >= _ROOM_BOX and volume[label] > 0.999 * np.prod(high - low)
        solid[label] = not box and not any(
            _encloses(surface, corners[members[other]]) for other in inner
        )
    return faces, np.where(solid[labels], labels, -1)


def _encloses(surface: Array, other: Array) -> bool:
    """Whether the winding number of a closed surface is 1 at a point just within another."""
    point = 0.99 * other[0].mean(axis=0) + 0.01 * other.mean(axis=(0, 1))
    a, b, c = triangles.unit(surface - point).transpose(1, 0, 2)
    halves = np.arctan2(dot(a, triangles.cross(b, c)), 1 + dot(a, b) + dot(b, c) + dot(c, a))
    return bool(halves.sum() > np.pi)


def _sheets(faces: Indices, normals: Array, first: Indices, second: Indices, of: Mask) -> Indices:
    """Labels that join the given pairs, and also faces that are in one plane and share a vertex."""
    chosen = np.flatnonzero(of)
    either_way = normals[chosen] * np.sign(normals[chosen] @ triangles.OBLIQUE)[:, None]
    names = triangles.keys(either_way, 0.0103)[:, None] + faces[chosen]
    one, other = (chosen[side // 3] for side in triangles.equal_pairs(names.ravel()))
    return triangles.components(len(faces), np.r_[first, one], np.r_[second, other])


def _ground(corners: Array, faces: Indices, level: Indices, up: Array) -> Mask:
    """Which of the `level` faces make up areas that are large and wide enough to drive on."""
    ground = np.zeros(len(faces), np.bool_)
    one, other = triangles.equal_pairs(faces[level].ravel())
    labels = triangles.components(len(level), one // 3, other // 3)
    areas = np.bincount(labels, lengths(triangles.area_vectors(corners[level])))
    plan = triangles.principal_axes(np.array([up, -up]))[:2].T
    for group in triangles.groups(labels):
        if (area := areas[labels[group[0]]]) > _GROUND_AREA:
            rim = triangles.outline(corners[level[group]] @ plan)
            ground[level[group]] = 2 * area > _GROUND_WIDTH * lengths(np.diff(rim, axis=1)).sum()
    return ground
