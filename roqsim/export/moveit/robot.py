"""All that is known of one robot for planning: its URDF, groups, start pose and base."""

import functools
import logging
from typing import Literal, NamedTuple

import mujoco
import numpy as np

from roqsim.core.scope import WORLD_FRAME
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError, NotFoundError
from roqsim.export.linkages import merged_bodies
from roqsim.export.moveit.collisions import Links, Matrix, collision_matrix
from roqsim.export.moveit.groups import Arm, Gripper, controllers_of, find_groups
from roqsim.export.moveit.tree import Tree
from roqsim.export.solids import Selection
from roqsim.export.urdf import Urdf
from roqsim.messages import Odometry

BaseKind = Literal["planar", "floating"]

_log = logging.getLogger("roqsim")


class Base(NamedTuple):
    """How the root link moves, and the frame that TF has it in."""

    kind: BaseKind
    frame: str


class Robot:
    """With `merge`, each closed linkage becomes part of the link that carries it.

    `home` has the start position of each free joint. `base` is None if the robot is bolted down.
    """

    def __init__(
        self,
        simulation: Simulation,
        selection: Selection,
        name: str,
        *,
        base: BaseKind | None = None,
        tip_site: str | None = None,
        mesh_uri: str = "meshes",
        merge: bool = False,
    ) -> None:
        self.name, self.selection = name, selection
        model, entity = selection.model, selection.owner[:-1]
        self.start = mujoco.MjData(model)
        self.start.qpos = simulation.state.data.qpos
        mujoco.mj_kinematics(model, self.start)
        self.base = _base(simulation, selection, base)
        self.controllers = controllers_of(simulation.scene, entity)
        self.merged = merged_bodies(selection, self.start) if merge else {}
        commanded = [joint for controller in self.controllers for joint in controller.joints]
        self.urdf = Urdf(selection, name, mesh_uri, self.merged, commanded)
        tip = None if tip_site is None else self.urdf.frame(_site(selection, tip_site))
        self.tree = tree = Tree(self.urdf)
        ids = self.urdf.joints
        start = {name: self.start.qpos[model.jnt_qposadr[joint]] for name, joint in ids.items()}
        # MoveIt refuses a state that is out of bounds, however slightly.
        within = np.clip(tree.pose(start), tree.lower, tree.upper).tolist()
        self.home: dict[str, float] = dict(zip(tree.free, within, strict=True))
        self.arms, self.grippers = find_groups(tree, self.controllers, self.home, tip)
        self.groups: list[Arm | Gripper] = [*self.arms, *self.grippers]

    @functools.cached_property
    def matrix(self) -> Matrix:
        fingers = [joint for gripper in self.grippers for joint in gripper.joints]
        matrix = collision_matrix(self.tree, self.tree.pose(self.home), fingers)
        if pairs := matrix.colliding_at_home:
            _log.warning(
                "these links collide in the start pose, so MoveIt will not plan from it: %s",
                _listed(pairs),
            )
        if pairs := matrix.colliding_neighbours:
            _log.warning(
                "these neighbours collide in part of their joint's range, which MoveIt will avoid: %s",
                _listed(pairs),
            )
        return matrix


def _listed(pairs: list[Links]) -> str:
    return "; ".join(map(" and ".join, pairs))


def _site(selection: Selection, name: str) -> int:
    model = selection.model
    own = np.flatnonzero(np.isin(model.site_bodyid, selection.bodies)).tolist()
    sites = {selection.name("site", site): site for site in own if model.site(site).name}
    if (short := name.removeprefix(selection.owner)) not in sites:
        raise NotFoundError("site", name, sites)
    return sites[short]


def _base(simulation: Simulation, selection: Selection, kind: BaseKind | None) -> Base | None:
    model = selection.model
    if mujoco.mjtJoint.mjJNT_FREE not in model.jnt_type[model.jnt_bodyid == selection.root]:
        if kind:
            raise InputError(
                f"the robot's base is not free, so it cannot have a {kind} joint: "
                "nothing would publish that joint, and MoveIt would wait for it"
            )
        return None
    own = (port for port in simulation.scene.ports.values() if port.entity == selection.owner[:-1])
    frames = [simulation.read(port).frame for port in own if port.endpoint.kind is Odometry]
    return Base(kind or "planar", next((f for f in frames if f != WORLD_FRAME), WORLD_FRAME))
