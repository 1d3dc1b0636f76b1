"""Driving a robot, and what it truly did meanwhile."""

import math
from typing import NamedTuple

import mujoco
import numpy as np

from roqsim.geometry import conjugate, rotate

G = 9.81
TICK = 0.01


class Trace(NamedTuple):
    """One row for each tick.

    `own` is forward, left and turning at the root link. `centre` is the velocity of the centre of mass.
    """

    own: np.ndarray
    centre: np.ndarray
    tilt: np.ndarray
    joint_speeds: dict
    joint_efforts: dict


def own_velocity(sim, name="robot"):
    state = sim.state(name)
    linear, angular = state.twist.rotated(conjugate(state.pose.orientation))
    return linear[0], linear[1], angular[2]


def tilt(sim, name="robot"):
    return math.acos(min(rotate(sim.state(name).pose.orientation, (0, 0, 1))[2], 1))


def centre_velocity(sim):
    """That of everything that can move, from its momentum."""
    state = sim._simulation.state
    state.update_poses()
    data = state.data
    mujoco.mj_comPos(state.model, data)
    mujoco.mj_comVel(state.model, data)
    mujoco.mj_subtreeVel(state.model, data)
    return data.subtree_linvel[sim._simulation.scene.frame("robot").body].copy()


def drive(sim, seconds, linear=0.0, angular=0.0, lateral=0.0, each_tick=lambda: None):
    """Hold a command, and return the whole of what follows it."""
    rows = []
    source = next(e for e in sim.endpoints if e.startswith("robot") and e.endswith("joint_states"))
    for _ in range(round(seconds / TICK)):
        sim.drive("robot", linear, angular, lateral=lateral)
        sim.run(TICK)
        each_tick()
        rows.append((own_velocity(sim), centre_velocity(sim), tilt(sim), sim.read(source)))
    own, centre, tilts, joints = zip(*rows, strict=True)
    speeds, efforts = (
        dict(zip(joints[0].names, np.transpose([getattr(j, name) for j in joints]), strict=True))
        for name in ("velocities", "efforts")
    )
    return Trace(np.array(own), np.array(centre), np.array(tilts), speeds, efforts)


def creep(sim, seconds=60.0, name="robot"):
    """How far it moves in a minute, m."""
    start = sim.state(name).pose.position
    sim.run(seconds)
    return math.dist(start, sim.state(name).pose.position) * 60 / seconds
