"""Recordings whose content the tests can reason about, and ways to damage them."""

import dataclasses
import json
import math
import sys

import numpy as np

import roqsim
from roqsim.messages import JointTrajectory, TrajectoryPoint
from roqsim.recording import open_recording

from support.worlds import prop, robot, world

ROQSIM = [sys.executable, "-m", "roqsim"]
SPEED, START = 0.2, 2.0
# The robot is dropped from 5 cm. The cone is 2 m to its left.
ROOM = world(robot(at=(0, 0, 0.05)), prop("traffic_cone", "cone", (0, 2), motion="static"))
TURN_THE_WRIST = JointTrajectory(("wrist_1_joint",), (TrajectoryPoint(1.0, (1.0,)),))


def record_drive(folder):
    """In ROOM, the robot stands until START, then drives along x at SPEED until 6 s."""
    (folder / "room.yaml").write_text(ROOM)
    with roqsim.load(folder / "room.yaml", record=folder / "run.npz") as sim:
        sim.run(START)
        for _ in range(4):
            sim.drive("robot", SPEED)
            sim.run(1)
    return folder / "run.npz"


def driven(time):
    """Metres along x, once the wheels have reached SPEED at 0.9 m/s²."""
    return SPEED * (time - START) - SPEED**2 / (2 * 0.9)


def plain(value):
    """A message as lists and numbers, which compare exactly."""
    if dataclasses.is_dataclass(value):
        return [plain(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, np.ndarray | list | tuple):
        return list(map(plain, value.tolist() if isinstance(value, np.ndarray) else value))
    return "nan" if isinstance(value, float) and math.isnan(value) else value


def positions(path, episode=None):
    """Every sample's qpos."""
    with open_recording(path, episode) as recording:
        return np.array([sample.restore().data.qpos.copy() for sample in recording.range()])


def rewritten(source, target, change):
    """A copy of an archive, after `change` has edited the dict of its members."""
    with np.load(source) as archive:
        members = dict(archive)
    change(members)
    np.savez(target, **members)
    return target


def with_meta(**keys):
    def change(members):
        members["meta"] = np.array(json.dumps(json.loads(members["meta"].item()) | keys))

    return change


def with_text(old, new):
    """Replaces text in every document and model."""

    def change(members):
        texts = {name: a.tobytes() for name, a in members.items() if a.dtype == np.uint8}
        assert any(old.encode() in text for text in texts.values())
        for name, text in texts.items():
            members[name] = np.frombuffer(text.replace(old.encode(), new.encode()), np.uint8)

    return change
