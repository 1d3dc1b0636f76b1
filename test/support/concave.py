"""Concave meshes as triangles, and models that are made of them."""

import numpy as np
from trimesh import creation

from support.urdf import binary_stl, cuboid, inertial, link, robot


def block(low, high):
    return cuboid(*np.subtract(high, low)) + low


def quad(a, b, c, d):
    return np.array([(a, b, c), (a, c, d)], float)


def turned(corners, yaw):
    cos, sin = np.cos(yaw), np.sin(yaw)
    return corners @ np.array([(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)])


def doorway(thickness=0.1):
    """One closed surface from x = 2 on, and 6 m wide. Its door is 0.6 m wide and 1 m high."""
    y, z = (-3, -0.3, -0.3, 0.3, 0.3, 3, 3, -3), (0, 0, 1, 1, 0, 0, 2, 2)
    faces = np.array([(0, 1, 2), (0, 2, 7), (2, 3, 7), (3, 6, 7), (3, 5, 6), (3, 4, 5)])
    if not thickness:
        return np.column_stack((np.full(8, 2.0), y, z))[faces]
    wall = creation.extrude_triangulation(np.column_stack((y, z)), faces, thickness)
    return wall.triangles[..., (2, 0, 1)] + (2, 0, 0)


def terrain(height, cells=24, side=6.0):
    """A square sheet around the origin, at `height(x, y)`."""
    x, y = np.meshgrid(*[np.linspace(-side / 2, side / 2, cells + 1)] * 2, indexing="ij")
    points = np.stack((x, y, height(x, y) + 0 * x), axis=2).reshape(-1, 3)
    first = np.arange(len(points)).reshape(cells + 1, -1)[:-1, :-1].reshape(-1, 1)
    return points[(first + np.array([0, cells + 1, cells + 2, 0, cells + 2, 1])).reshape(-1, 3)]


def bowl(radius=0.15, wall=0.005):
    """Half a sphere that stands on the origin, with a flat foot."""
    angles = np.linspace(0.3, np.pi / 2, 9)
    arc = np.column_stack((np.sin(angles), -np.cos(angles)))
    outer, inner = radius * arc, (radius - wall) * arc[::-1]
    profile = np.vstack(((0, outer[0, 1]), outer, inner, (0, inner[-1, 1]))) - (0, outer[0, 1])
    return creation.revolve(profile, sections=24).triangles


def table():
    """Its top is 1.2 m square, from 0.7 to 0.74 m high."""
    legs = [block((x, y, 0), (x + 0.05, y + 0.05, 0.7)) for x in (-0.6, 0.55) for y in (-0.6, 0.55)]
    return np.concatenate([block((-0.6, -0.6, 0.7), (0.6, 0.6, 0.74)), *legs])


def mesh(folder, name, corners):
    """Write an STL file, and return the URDF's element for it."""
    (folder / f"{name}.stl").write_bytes(binary_stl(corners))
    return f'<mesh filename="{name}.stl"/>'


def model(folder, name, corners, mass=2.0, **origin):
    """Write a URDF whose one link is `name`, and return its file name."""
    weight = inertial(mass, mass * np.ptp(corners) ** 2 / 10, at="0 0 0.02")
    text = robot(link(name, mesh(folder, name, corners), weight, **origin))
    (folder / f"{name}.urdf").write_text(text)
    return f"{name}.urdf"
