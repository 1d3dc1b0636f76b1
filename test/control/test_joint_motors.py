"""Arms generated from a seed are told to be somewhere else at once."""

import os
import random

import numpy as np
import pytest
from pytest import approx

from roqsim.messages import JointTrajectory, TrajectoryPoint

from support.motion import G
from support.robots import solid_box
from support.urdf import box, inertial, joint, link, robot

SEEDS = range(int(os.environ.get("ROQSIM_LAW_SEEDS", "12")))


def generate(seed):
    """The URDF, and for each joint its effort, its velocity and a target. It can hold itself up."""
    draw = random.Random(seed)
    count, length = draw.randint(1, 6), draw.choice((0.1, 0.3, 1.0))
    masses = [30 * length**2.5 * 0.6**number for number in range(count)]
    parts = [
        link("world"),
        link("link_0", box(), inertial(5, 0.1)),
        joint("world", "link_0", at="0 0 7"),
    ]
    size, middle, joints = (length, length / 10, length / 10), f"{length / 2} 0 0", []
    for number, mass in enumerate(masses):
        name, slides = f"link_{number + 1}", draw.random() < 0.2
        levers = (1 if slides else (beyond + 0.7) * length for beyond in range(count))
        weight = G * sum(m * lever for m, lever in zip(masses[number:], levers, strict=False))
        effort, scale = weight * draw.choice((1.5, 3, 50)), length if slides else 1
        velocity = scale * draw.choice((0.3, 1, 3))
        limit = f'<limit lower="-2" upper="2" effort="{effort}" velocity="{velocity}"/>'
        kind, axis = "prismatic" if slides else "revolute", draw.choice(("0 1 0", "0 0 1"))
        parts.append(
            link(name, box(" ".join(map(str, size))), solid_box(mass, *size, middle), middle)
        )
        parts.append(
            joint(f"link_{number}", name, kind, f"{length * (number > 0)} 0 0", axis, limit)
        )
        joints.append((effort, velocity, draw.choice((-0.5, 0.5)) * (0.3 * scale if slides else 1)))
    return robot(*parts), *np.transpose(joints)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_arm_holds_its_pose_and_moves_within_its_limits_without_overshoot(load, write, seed):
    text, efforts, velocities, targets = generate(seed)
    sim, states = load(write("arm.urdf", text)), []
    sim.subscribe("joint_states", states.append)
    sim.run(0.5)
    assert np.abs([state.positions for state in states]).max() < 1e-4
    step = JointTrajectory(tuple(states[0].names), (TrajectoryPoint(0.0, tuple(targets)),))
    sim.write("joint_trajectory", step)
    sim.run(3)
    travelled = np.array([state.positions for state in states]) / targets
    assert travelled[-1] == approx(1, abs=0.002)
    assert travelled.max() < 1.05
    assert (np.abs([state.velocities for state in states]) / velocities).max() < 1.1
    assert (np.abs([state.efforts for state in states]) / efforts).max() < 1.02
