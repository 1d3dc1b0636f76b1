"""A robot's arms and grippers, as its controllers and its joints show them."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist

from roqsim.core.endpoints import Port
from roqsim.core.scene import Scene
from roqsim.description.model import unused
from roqsim.errors import InputError
from roqsim.export.moveit.tree import Tree
from roqsim.messages import FollowJointTrajectory

# The usual names for the frame of an arm's flange, from ROS-Industrial.
_FLANGES = "tool0", "flange"
_LONGEST_FINGER = 2  # In joints.

_log = logging.getLogger("roqsim")


class Controller(NamedTuple):
    port: Port
    joints: tuple[str, ...]
    stroke: tuple[float, float] | None

    @property
    def follows_trajectories(self) -> bool:
        return self.port.endpoint.kind is FollowJointTrajectory


@dataclass
class Arm:
    """A chain from the link `base` to the link `tip`. Its `joints` may include some that mimic others."""

    name: str
    joints: list[str]
    base: str
    tip: str


class Gripper(NamedTuple):
    """It is fixed to the tip of `arm`, if it has one. `states` are its joints' positions, by name."""

    name: str
    joints: list[str]
    links: list[str]
    arm: Arm | None
    states: dict[str, dict[str, float]]


def controllers_of(scene: Scene, entity: str) -> list[Controller]:
    found = []
    for part in scene.assembly(entity).parts if entity in scene.entities else ():
        ports = {port.endpoint.name: port for port in part.ports}
        for endpoint, joints, stroke in part.component.describe().actions:
            found.append(Controller(ports[endpoint], joints, stroke))
    return found


def find_groups(
    tree: Tree, controllers: Sequence[Controller], home: Mapping[str, float], tip: str | None
) -> tuple[list[Arm], list[Gripper]]:
    """The arm that carries the link `tip` ends there."""
    arms: list[Arm] = []
    hands: list[tuple[list[str], tuple[float, float] | None]] = []
    names: set[str] = set()
    for controller in controllers:
        if not (joints := [name for name in controller.joints if name in tree.free]):
            continue
        if not controller.follows_trajectories:
            hands.append((joints, controller.stroke))
            continue
        chains, fingers = _split(tree, joints)
        hands += ((each, None) for each in fingers)
        for chain in chains:
            if all(chain != arm.joints for arm in arms):
                base = tree.joints[chain[0]].parent
                arms.append(Arm(unused("arm", names), chain, base, _flange(tree, chain[-1])))
    if tip:
        _end_at(tree, arms, tip)
    grippers: list[Gripper] = []
    for joints, stroke in hands:
        if all(joints != gripper.joints for gripper in grippers):
            moved = [name for name in tree.joints if tree.leader(name)[0] in joints]
            links = list(dict.fromkeys(link for name in moved for link in tree.links_below(name)))
            states = _states(tree, joints, links, stroke, home)
            carrier = tree.carrier(palm := tree.joints[moved[0]].parent)
            arm = next((arm for arm in arms if tree.carrier(arm.tip) == carrier), None)
            if palm != carrier and not (arm and palm == arm.tip):
                links.insert(0, palm)
            grippers.append(Gripper(unused("gripper", names), joints, links, arm, states))
    return arms, grippers


def _split(tree: Tree, joints: Sequence[str]) -> tuple[list[list[str]], list[list[str]]]:
    """One controller's joints, as chains and as the fingers of each hand.

    A chain ends where the joints fork. Short branches side by side, which fork no more, are fingers.
    """
    moved = [name for name in tree.joints if tree.leader(name)[0] in joints]
    below: dict[str | None, list[str]] = defaultdict(list)
    for name in moved:
        above = [j.name for j in tree.lineage(tree.joints[name].parent) if j.name in moved]
        below[above[-1] if above else None].append(name)
    chains: list[list[str]] = []
    hands = []
    forks: list[str | None] = [None]
    for fork in forks:
        branches = [list(_unforked(below, start)) for start in below[fork]]
        fingers = [b for b in branches if len(b) <= _LONGEST_FINGER and not below[b[-1]]]
        if len(fingers) > 1:
            hands.append([name for finger in fingers for name in finger if name in joints])
            branches = [branch for branch in branches if branch not in fingers]
        chains += (branch for branch in branches if set(branch) & set(joints))
        forks += (branch[-1] for branch in branches)
    return chains, [hand for hand in hands if hand]


def _unforked(below: Mapping[str | None, list[str]], joint: str) -> Iterator[str]:
    yield joint
    while len(below[joint]) == 1:
        yield (joint := below[joint][0])


def _flange(tree: Tree, last_joint: str) -> str:
    last = tree.joints[last_joint].child
    fixed = [link for link in tree.links_below(last_joint) if tree.carrier(link) == last]
    return next((link for name in _FLANGES for link in fixed if link.endswith(name)), last)


def _end_at(tree: Tree, arms: Sequence[Arm], tip: str) -> None:
    carrying = [arm for arm in arms if tree.carrier(arm.tip) == tree.carrier(tip)]
    if not carrying:
        ends = ", ".join(tree.carrier(arm.tip) for arm in arms) or "there is no arm"
        raise InputError(
            f"the tip site is on {tree.carrier(tip)}, but it must be fixed to an arm's last link ({ends})"
        )
    for arm in carrying:
        arm.tip = tip


def _states(
    tree: Tree,
    joints: Sequence[str],
    links: Sequence[str],
    stroke: tuple[float, float] | None,
    home: Mapping[str, float],
) -> dict[str, dict[str, float]]:
    """If the controller does not say, the gripper is open where its fingers are farther apart."""
    indices = [tree.free.index(name) for name in joints]
    lower, upper = tree.lower[indices], tree.upper[indices]
    if stroke:
        ends = [np.clip(end, lower, upper) for end in stroke]
    else:
        geoms = np.isin(tree.model.geom_bodyid, [tree.model.body(link).id for link in links])

        def spread(positions: Mapping[str, float]) -> float:
            tree.place(tree.pose({**home, **positions}))
            return round(float(pdist(tree.data.geom_xpos[geoms]).sum()), 9)

        ends = [lower.copy(), upper.copy()]
        for index, name in enumerate(joints):
            bounded = np.isfinite(upper[index] - lower[index])
            widths = [spread({name: end[index]}) for end in ends] if bounded else []
            if len(set(widths)) < 2:
                _log.warning("it is not known which way %r closes, so it has no named states", name)
                return {}
            if widths[0] < widths[1]:
                ends[0][index], ends[1][index] = upper[index], lower[index]
    return {
        state: dict(zip(joints, end.tolist(), strict=True))
        for state, end in zip(("open", "closed"), ends, strict=True)
    }
