"""The keys that have another meaning or default with a checkout of cps-test-lab/roqsim."""

import os

import mujoco
import numpy as np

from roqsim.components.drives.arm_controller import ArmControllerConfig
from roqsim.core.assembly import compiled
from roqsim.errors import InputError
from roqsim.inputs.resources import Resolver
from roqsim.world.config.entries import Entry
from roqsim.world.models.model import Model
from roqsim.world.parsing.nodes import Table
from roqsim.world.parsing.validation import validate


def restate(model: Model, entry: Entry) -> None:
    """Edit both. Mistakes in the keys are left for the component to report."""
    if entry.ref == "arm_controller":
        _gripper(model, entry.config)
    elif entry.ref == "omni_drive" and isinstance(wheels := entry.config.get("wheels"), list):
        wheels[:] = (f"{n}_joint" if model.spec.joint(f"{n}_joint") else n for n in wheels)


def lend_policy(entry: Entry, resolver: Resolver) -> None:
    """A G1 for which nothing names a policy gets the one that the checkout has."""
    if entry.ref != "g1_locomotion" or "policy" in entry.config or os.environ.get("G1_POLICY_PATH"):
        return
    package = resolver.checked_out().get("roqsim_humanoid")
    if package and os.path.isfile(path := package / "policy" / "motion.pt"):
        entry.config.put("policy", str(path), entry.origin)


def _gripper(model: Model, keys: Table) -> None:
    """There, the stroke from `gripper_open` to `gripper_close` spans the actuator's control range.

    `gripper_ctrl` is the control at the start, and the actuator is by default the one on a tendon.
    """
    config = validate(ArmControllerConfig, keys, "", [])
    if config is None or not (config.gripper_actuator or config.gripper_joint):
        return
    built = compiled(model.spec)
    name = config.gripper_actuator or _on_tendon(model.spec)
    if (actuator := model.spec.actuator(name)) is None:
        return
    low, high = built.actuator(name).ctrlrange.tolist()
    if low >= high:
        raise InputError(f"the gripper's actuator {name!r} needs a `ctrlrange`")
    if low:  # The same force, from a control that starts at 0.
        actuator.biastype = mujoco.mjtBias.mjBIAS_AFFINE
        actuator.biasprm[0] += actuator.gainprm[0] * low
        actuator.ctrlrange = (0.0, high - low)
    keys.put("gripper_actuator", name, keys.origin)
    keys.put("gripper_ctrl", high - low, keys.origin)
    if config.gripper_joint and model.spec.joint(config.gripper_joint):
        stroke = config.gripper_open, config.gripper_close
        start = float(np.interp(config.gripper_ctrl, (low, high), stroke))
        model.home |= _coupled(built, built.joint(config.gripper_joint).id, start)


def _on_tendon(spec: mujoco.MjSpec) -> str:
    names = [a.name for a in spec.actuators if a.trntype == mujoco.mjtTrn.mjTRN_TENDON]
    if len(names) != 1:
        raise InputError(f"give `gripper_actuator`: {len(names)} actuators pull a tendon, not one")
    return str(names[0])


def _coupled(model: mujoco.MjModel, joint: int, position: float) -> dict[str, float]:
    """By name, that joint's position and those of the joints that linear equalities tie to it."""
    rest = model.qpos0[model.jnt_qposadr]
    moved = {joint: position - rest[joint]}
    ties = np.flatnonzero((model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_obj2id >= 0))
    for tie in np.tile(ties, len(ties)):
        follower, leader = int(model.eq_obj1id[tie]), int(model.eq_obj2id[tie])
        offset, ratio = model.eq_data[tie, :2]
        if leader in moved:
            moved.setdefault(follower, offset + ratio * moved[leader])
        elif follower in moved and ratio:
            moved[leader] = (moved[follower] - offset) / ratio
    return {model.joint(i).name: float(rest[i] + by) for i, by in moved.items()}
