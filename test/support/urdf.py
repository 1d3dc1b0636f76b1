"""Short ways to write URDFs and meshes, and to look at what they become."""

import itertools
import struct

import mujoco
import numpy as np

from roqsim.core import shapes
from roqsim.core.assembly import compiled
from roqsim.inputs.resources import Resolver
from roqsim.world.models.loading import parse_model

# The simulator's default room has its walls this far from the origin, m.
WALL = 5.0


def robot(*parts):
    return f'<robot name="bot" xmlns:xacro="http://ros.org/wiki/xacro">{"".join(parts)}</robot>'


def box(size="0.1 0.1 0.1"):
    return f'<box size="{size}"/>'


def inertial(mass, xx, yy=None, zz=None, at="0 0 0"):
    moments = f'ixx="{xx}" iyy="{xx if yy is None else yy}" izz="{xx if zz is None else zz}"'
    return f'<inertial><origin xyz="{at}"/><mass value="{mass}"/><inertia {moments}/></inertial>'


def link(name, shape="", more="", at="0 0 0", rpy="0 0 0"):
    inner = f'<origin xyz="{at}" rpy="{rpy}"/><geometry>{shape}</geometry>'
    both = f"<visual>{inner}</visual><collision>{inner}</collision>" if shape else ""
    return f'<link name="{name}">{both}{more}</link>'


def joint(parent, child, kind="fixed", at="0 0 0", axis="0 1 0", more="", rpy="0 0 0"):
    return (
        f'<joint name="{child}_joint" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{at}" rpy="{rpy}"/><axis xyz="{axis}"/>{more}</joint>'
    )


def tags(**values):
    return "".join(f"<{name}>{value}</{name}>" for name, value in values.items())


def plugin(filename, inner=""):
    return f'<plugin name="it" filename="{filename}">{inner}</plugin>'


def gazebo(inner, reference=""):
    return f'<gazebo reference="{reference}">{inner}</gazebo>'


def parse(text, resolver=None):
    return parse_model(text, "bot.urdf", resolver or Resolver())


def extent(model, geom):
    """A geom's least and greatest corner, with the root at the origin."""
    built = compiled(model.spec)
    data = mujoco.MjData(built)
    mujoco.mj_kinematics(built, data)
    return np.array(shapes.bounding_box(built, data, [built.geom(geom).id], np.eye(3)))


def cuboid(x=1.0, y=2.0, z=3.0):
    """The outward triangles of a box with one corner at the origin."""
    corners = np.array(list(itertools.product((0, x), (0, y), (0, z))), float)
    quads = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    return corners[[face for a, b, c, d in quads for face in ((a, b, c), (a, c, d))]]


def binary_stl(triangles, header=b""):
    facets = (struct.pack("<12fH", 0, 0, 0, *np.ravel(corners), 0) for corners in triangles)
    return header.ljust(80) + struct.pack("<I", len(triangles)) + b"".join(facets)
