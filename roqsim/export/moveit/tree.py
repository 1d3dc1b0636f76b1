"""An exported URDF, read back by MuJoCo's own parser. It has only what a reader of the file gets."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from xml.etree import ElementTree

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.assembly import compiler_message
from roqsim.errors import InputError
from roqsim.export.urdf import NO_LIMIT, Urdf

Array = NDArray[np.float64]


class Joint(NamedTuple):
    """`mimic` is the leader, the multiplier and the offset."""

    name: str
    kind: str
    parent: str
    child: str
    mimic: tuple[str, float, float] | None


class Tree:
    """`joints` are the joints that move, parents first, and `free` those that mimic no other.

    A pose is a value for each of `free`, between `lower` and `upper`, which may be infinite.
    `coupling` has a row for each of MuJoCo's joints: how far it moves for a unit of each of `free`.
    """

    def __init__(self, urdf: Urdf) -> None:
        self.root = urdf.root
        every = [_joint(element) for element in urdf.robot.findall("joint")]
        self._above = {joint.child: joint for joint in every}
        self.joints = {joint.name: joint for joint in every if joint.kind != "fixed"}
        self.free = [name for name, joint in self.joints.items() if not joint.mimic]
        self.model = model = _compiled(urdf)
        self.data = mujoco.MjData(model)
        self.coupling, self._offsets = np.zeros((model.njnt, len(self.free))), np.zeros(model.njnt)
        for name in self.joints:
            leader, factor, shift = self.leader(name)
            row = model.joint(name).id
            self.coupling[row, self.free.index(leader)], self._offsets[row] = factor, shift
        ids = [model.joint(name).id for name in self.free]
        bounded = model.jnt_limited[ids, None] & (np.abs(model.jnt_range[ids]) < NO_LIMIT)
        self.lower, self.upper = np.where(bounded, model.jnt_range[ids], (-math.inf, math.inf)).T

    def leader(self, name: str) -> tuple[str, float, float]:
        """The free joint that a joint follows, with the multiplier and the offset."""
        factor, shift = 1.0, 0.0
        for _ in self.joints:
            if not (mimic := self.joints[name].mimic):
                return name, factor, shift
            name, factor, shift = mimic[0], factor * mimic[1], shift + factor * mimic[2]
        raise InputError(f"the joint {name!r} is coupled to itself, through other joints")

    def lineage(self, link: str) -> list[Joint]:
        """The joints that move, from the root to a link."""
        found = []
        while joint := self._above.get(link):
            found += [joint] * (joint.kind != "fixed")
            link = joint.parent
        return found[::-1]

    def carrier(self, link: str) -> str:
        """The topmost link that is fixed to this one."""
        joints = self.lineage(link)
        return joints[-1].child if joints else self.root

    def links_below(self, joint: str) -> Iterator[str]:
        return (link for link in self._above if self.joints[joint] in self.lineage(link))

    def pose(self, positions: Mapping[str, float]) -> Array:
        return np.array([positions.get(name, 0.0) for name in self.free])

    def random_poses(self, count: int) -> Array:
        """The same ones at each call. A joint with no limits goes as far as pi either way."""
        lower, upper = (
            np.nan_to_num(b, posinf=math.pi, neginf=-math.pi) for b in (self.lower, self.upper)
        )
        return np.random.default_rng(0).uniform(lower, upper, (count, len(self.free)))

    def place(self, pose: Array) -> None:
        """Put `data` in that pose."""
        self.data.qpos = self.coupling @ pose + self._offsets
        mujoco.mj_kinematics(self.model, self.data)


def _joint(element: ElementTree.Element) -> Joint:
    parts = {child.tag: child.attrib for child in element}
    mimic = None
    if terms := parts.get("mimic"):
        mimic = terms["joint"], float(terms["multiplier"]), float(terms["offset"])
    name, kind = element.attrib["name"], element.attrib["type"]
    if kind == "floating":
        raise InputError(f"{name!r} is a free joint; choose one robot with --prefix")
    return Joint(name, kind, parts["parent"]["link"], parts["child"]["link"], mimic)


def _compiled(urdf: Urdf) -> mujoco.MjModel:
    robot = ElementTree.fromstring(ElementTree.tostring(urdf.robot))
    options = {"fusestatic": "false", "strippath": "true", "discardvisual": "true"}
    options |= {"boundmass": "1", "boundinertia": "1", "inertiafromgeom": "false"}
    ElementTree.SubElement(ElementTree.SubElement(robot, "mujoco"), "compiler", options)
    for link in robot.findall("link"):
        for unneeded in (*link.findall("visual"), *link.findall("inertial")):
            link.remove(unneeded)
    try:
        spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, "unicode"), assets=urdf.meshes)
        for mesh in spec.meshes:
            mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # It needs no volume.
        return spec.compile()
    except ValueError as error:
        raise InputError(f"the URDF cannot be read back: {compiler_message(error)}") from None
