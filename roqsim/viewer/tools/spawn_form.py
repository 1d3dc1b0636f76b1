"""The values of the form for a new object, and the spawn command that they make."""

import copy
import math
from dataclasses import dataclass, field
from typing import Any

from roqsim.core import commands
from roqsim.core.plan import Motion
from roqsim.errors import InputError
from roqsim.geometry import Pose, Twist, Vec3, from_rpy, vec3
from roqsim.inputs.suffixes import MODEL_SUFFIXES

# The names and default values of each shape's dimensions, in metres.
SHAPES: dict[str, dict[str, float]] = {
    "box": {"Length": 0.3, "Width": 0.3, "Height": 0.3},
    "sphere": {"Radius": 0.15},
    "cylinder": {"Radius": 0.15, "Height": 0.4},
    "capsule": {"Radius": 0.1, "Height": 0.3},
    "mesh": {},
    "model": {},
    "plane": {"Height": 0.0},
    "height_map": {
        "Centre x": 0,
        "Centre y": 0,
        "Extent x": 5,
        "Extent y": 5,
        "Scale": 0.002,
        "Offset": 0,
    },
}
FILES = {
    "mesh": "OBJ, STL or DAE file",
    "model": "URDF, SDF, MJCF or a bundled name",
    "height_map": "PNG file",
}
SUFFIXES = {"mesh": (".obj", ".stl", ".dae"), "model": MODEL_SUFFIXES, "height_map": (".png",)}
GROUNDS = ("plane", "height_map")
_DROP = 0.5  # Metres above the camera's target.


@dataclass
class SpawnForm:
    """`angles` are roll, pitch and yaw in degrees. A `file` is on the simulation's machine."""

    shape: str = "box"
    name: str = ""
    file: str = ""
    sizes: dict[str, dict[str, float]] = field(default_factory=lambda: copy.deepcopy(SHAPES))
    mass: float = 1.0
    motion: Motion = "physics"
    color: tuple[float, ...] = (0.85, 0.45, 0.15, 1.0)
    at_target: bool = True
    position: Vec3 = (0.0, 0.0, 1.0)
    angles: Vec3 = (0.0, 0.0, 0.0)
    velocity: Vec3 = (0.0, 0.0, 0.0)
    spin: Vec3 = (0.0, 0.0, 0.0)

    def command(self, target: Vec3) -> commands.Spawn | commands.SpawnShape:
        """Raises InputError. With `at_target`, a model stands on the floor and a shape drops."""
        sizes, file = self.sizes[self.shape], self.file.strip()
        if self.shape in FILES and not file:
            raise InputError(f"a {self.shape.replace('_', ' ')} needs a file: {FILES[self.shape]}")
        for name, size in (sizes | {"Mass": self.mass}).items():
            if self.shape not in GROUNDS and not 0 < size < math.inf:
                raise InputError(f"{name.lower()} must be above 0, not {size:g}")
        position = vec3(self.position)
        if self.at_target:
            position = *target[:2], 0.0 if self.shape == "model" else max(target[2], 0) + _DROP
        pose = Pose(position, from_rpy(*map(math.radians, self.angles)))
        twist, name = Twist(vec3(self.velocity), vec3(self.spin)), self.name.strip()
        if self.shape == "model":
            motion = None if self.motion == "physics" else self.motion
            return commands.Spawn(file, name, pose, allow_renaming=True, motion=motion, twist=twist)
        if self.shape in GROUNDS:
            pose, twist = Pose(), Twist()
        shape: Any = self.shape
        color: Any = tuple(self.color)
        file = file if shape in FILES else ""
        return commands.SpawnShape(
            shape, tuple(sizes.values()), name, pose, twist, self.mass, self.motion, color, file
        )
