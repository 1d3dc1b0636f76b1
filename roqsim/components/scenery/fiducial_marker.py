"""ArUco and AprilTag markers."""

import functools
import itertools
import re
from importlib import resources
from typing import Self

import mujoco
import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from roqsim import geometry
from roqsim.core.component import Component
from roqsim.core.config import Config, key
from roqsim.errors import NotFoundError, suggest
from roqsim.geometry import Vec3

# Of the printed layer, and of the blank one behind it, m.
_THICKNESS = 0.0005
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_SIDES = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))
_TRIANGLES = np.array([(a, *pair) for a, b, c, d in _SIDES for pair in ((b, c), (c, d))])


@functools.cache
def _families() -> dict[str, tuple[int, list[str]]]:
    """The cells on a side and the codes, by name. A smaller ArUco family starts the largest."""
    text = resources.files("roqsim").joinpath("models/markers/families.txt").read_text()
    families: dict[str, tuple[int, list[str]]] = {}
    for name, side, *codes in map(str.split, re.findall(r"^\w.*", text, re.MULTILINE)):
        if name.startswith("aruco"):
            families |= {f"{name}_{n}": (int(side), codes[:n]) for n in (50, 100, 250, 1000)}
        else:
            families[name] = int(side), codes
    return families


class FiducialMarkerConfig(Config):
    family: str = key(
        "apriltag_36h11",
        "`apriltag_16h5`, `apriltag_25h9`, `apriltag_36h11`, or from `aruco_4x4_50` to "
        "`aruco_7x7_1000`, as in OpenCV.",
    )
    id: int = key(0, "The marker's number in its family.", ge=0)
    size: float = key(0.1, "Side of the black square, m.", ge=0.005, le=100)
    pose: Vec3 = key(geometry.ZERO, "Position of its centre, in the world or in its link, m.")
    rpy: Vec3 = key(geometry.ZERO, "Roll, pitch and yaw, rad. At zero it faces +z, with +y up.")
    attach_to: str | None = key(None, "The link that carries it, if any.")
    prefix: str = key("", "At the top level: the `prefix` of the entity that has that link.")

    @model_validator(mode="after")
    def _known(self) -> Self:
        if self.family not in _families():
            raise ValueError(f"no family named {self.family!r}{suggest(self.family, _families())}")
        if self.id >= (count := len(_families()[self.family][1])):
            raise ValueError(f"`id` must be below {count} in {self.family}, not {self.id}")
        return self

    @property
    def white(self) -> NDArray[np.bool_]:
        """The cells from the top left: the code, in a black border, in a white one."""
        side, codes = _families()[self.family]
        bits = [bit == "1" for bit in f"{int(codes[self.id], 16):0{side**2}b}"]
        return np.pad(np.pad(np.reshape(bits, (side, side)), 1), 1, constant_values=True)


class FiducialMarker(Component[FiducialMarkerConfig]):
    """An ArUco or AprilTag marker, with a white margin of one cell and a blank back.

    Sensors see it. It has no mass, and nothing touches it.
    """

    config_type = FiducialMarkerConfig

    def build(self, spec: mujoco.MjSpec) -> None:
        config, white = self.config, self.config.white
        cells = len(white)
        scale = config.size / (cells - 2), config.size / (cells - 2), _THICKNESS
        rows, columns = np.indices(white.shape)
        lows = np.stack((columns - cells / 2, cells / 2 - 1 - rows, 0 * rows), axis=-1)
        back = (_CORNERS - (0.5, 0.5, 1)) * (cells, cells, 1)
        parts = {
            "black": (lows[~white][:, None] + _CORNERS, 0.0),
            "white": (np.vstack((lows[white][:, None] + _CORNERS, back[None])), 1.0),
        }
        body = self._carrier(spec)
        for part, (boxes, grey) in parts.items():
            name = f"{self.label}_{part}"
            corners = (boxes[:, _TRIANGLES] * scale).ravel()
            mesh = spec.add_mesh(name=name, uservert=corners, userface=np.arange(len(corners) // 3))
            mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            spec.add_material(name=name, rgba=(grey, grey, grey, 1), specular=0, emission=0.3)
            geom = body.add_geom(name=name, type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name)
            geom.pos, geom.quat = config.pose, geometry.from_rpy(*config.rpy)
            geom.material, geom.rgba = name, (grey, grey, grey, 1)
            geom.contype = geom.conaffinity = geom.group = geom.mass = 0

    def _carrier(self, spec: mujoco.MjSpec) -> mujoco.MjsBody:
        name = self.config.attach_to
        if name is None:
            return spec.worldbody
        if (body := spec.body(name) or spec.body(name.removeprefix(self.config.prefix))) is None:
            raise NotFoundError("body", name, (body.name for body in spec.bodies[1:]))
        return body
