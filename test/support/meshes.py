"""Mesh files as the simulator reads them, and shapes whose measures are known."""

from typing import NamedTuple

import numpy as np

from roqsim.description.meshes import load_mesh, read_triangles
from roqsim.inputs.resources import Resolver

# An L of area 3, anticlockwise from a corner whose fan would cover the notch too.
ELL = [(2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0), (2, 0, 0)]
SQUARE = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]


def words(values):
    return " ".join(map(str, np.ravel(values)))


class Loaded(NamedTuple):
    corners: np.ndarray
    looks: list
    lacking: tuple

    @classmethod
    def of(cls, path, resolver=None):
        resolver = resolver or Resolver()
        vertices, faces = read_triangles(path, resolver)
        mesh = load_mesh(str(path), (1, 1, 1), resolver)
        return cls(vertices[faces], [look for _, look in mesh.parts], mesh.lacking)

    @property
    def bounds(self):
        return np.array([self.corners.min((0, 1)), self.corners.max((0, 1))])

    @property
    def areas(self):
        """The area of all triangles, and that which faces along z less that which faces away."""
        a, b, c = self.corners.transpose(1, 0, 2)
        normals = np.cross(b - a, c - a) / 2
        return np.linalg.norm(normals, axis=1).sum(), normals[:, 2].sum()

    @property
    def colors(self):
        return [look and look.rgba for look in self.looks]
