"""Pose semantics. Each frame's place in the world is drawn first, and the file is written to match."""

import math
from dataclasses import dataclass, field

import numpy as np
import pytest
from pytest import approx

from roqsim.geometry import Pose, from_rpy, to_rpy

from support import sdf
from support.sdf import include, link, model, named, pose, solid, static, world
from support.urdf import tags


def matrix(position, roll, pitch, yaw):
    """As the specification has it: about the fixed x, y and z axes, in that order."""
    result = np.eye(4)
    for axis, angle in enumerate((roll, pitch, yaw)):
        a, b = (axis + 1) % 3, (axis + 2) % 3
        turn = np.eye(4)
        turn[[a, a, b, b], [a, b, a, b]] = [
            f(angle) for f in (np.cos, lambda t: -np.sin(t), np.sin, np.cos)
        ]
        result = turn @ result
    result[:3, 3] = position
    return result


def written(rng, place, frame, name):
    """A <pose> for `place` relative to `frame`, in one of the three notations."""
    local = np.linalg.inv(frame) @ place
    r, position = local[:3, :3], local[:3, 3].tolist()
    angles = [math.atan2(r[2, 1], r[2, 2]), -math.asin(r[2, 0]), math.atan2(r[1, 0], r[0, 0])]
    attributes = {"relative_to": name} if name else {}
    match rng.integers(3):
        case 0:
            return pose(*position, *angles, **attributes)
        case 1:
            return pose(*position, *map(math.degrees, angles), degrees="true", **attributes)
    w = math.sqrt(1 + np.trace(r)) / 2
    vector = ((r - r.T)[[2, 0, 1], [1, 2, 0]] / (4 * w)).tolist()
    return pose(*position, *vector, w, rotation_format="quat_xyzw", **attributes)


@dataclass
class Generator:
    """`expected` has the place of each box, by its half height, which is unique."""

    rng: np.random.Generator
    write: object
    expected: dict = field(default_factory=dict)
    count: int = 0

    def place(self):
        return matrix(self.rng.uniform(-9, 9, 3), *self.rng.uniform(-3, 3, 3))

    def pose(self, place, frames, default):
        name = self.rng.choice(["", *frames])
        return written(self.rng, place, frames[name] if name else default, name)

    def contents(self, own, depth, *, is_world=False):
        """The elements in a shuffled order, and the frames that they define."""
        parts, frames = [], {"world" if is_world else "__model__": own}
        kinds = ["model", "frame"] if is_world else ["link", "frame"] + ["model"] * (depth < 3)
        for kind in (kinds[0], *self.rng.choice(kinds, 3)):
            self.count += 1
            name, place = f"{kind}{self.count}", self.place()
            if kind == "link":
                at, half = self.place(), self.count / 1000
                self.expected[half] = at
                box = solid(sdf.shape("box", size=f"1 1 {2 * half}"), self.pose(at, frames, place))
                parts.append(link(name, self.pose(place, frames, own), box))
            elif kind == "frame":
                base = self.rng.choice(list(frames))
                stated = self.pose(place, frames, frames[base])
                parts.append(named("frame", name, stated, attached_to=base))
            else:
                text, inner = self.model(name, place, frames, own, depth)
                parts.append(text)
                frames |= {f"{name}::{key}": value for key, value in inner.items()}
            frames[name] = place
        return "\n".join(self.rng.permutation(parts)), frames

    def model(self, name, place, frames, parent, depth):
        body, inner = self.contents(place, depth + 1)
        body += tags(static="true")
        if self.rng.random() < 0.5:
            return model(name, self.pose(place, frames, parent), body), inner
        self.write(f"{name}/model.sdf", sdf.sdf(model("ignored", pose(7, 7, 7, 1), body)))
        by = self.rng.choice(list(inner))
        stated = self.pose(inner[by], frames, parent)
        return include(f"model://{name}", stated, name=name, placement_frame=by), inner


def boxes(sim):
    """The place of each collision box, by its half height."""
    state = sim._simulation.state
    state.update_poses()
    found = {}
    for geom in np.flatnonzero(state.model.geom_contype):
        found[round(state.model.geom_size[geom, 2], 9)] = place = np.eye(4)
        place[:3, :3] = state.data.geom_xmat[geom].reshape(3, 3)
        place[:3, 3] = state.data.geom_xpos[geom]
    return found


@pytest.mark.parametrize("seed", range(40))
def test_any_tree_of_models_frames_and_includes_puts_each_shape_in_its_place(load, write, seed):
    generator = Generator(np.random.default_rng(seed), write)
    text, frames = generator.contents(np.eye(4), 0, is_world=True)
    sim = load(write("random.sdf", world(text, ground=False)))
    found = boxes(sim)
    assert found.keys() == generator.expected.keys()
    for half, place in generator.expected.items():
        assert found[half] == approx(place, abs=1e-8)
    for name in sim.entities:
        assert sim.state(name).pose.position == approx(frames[name][:3, 3], abs=1e-8)
        assert sim.state(name).pose.matrix == approx(frames[name][:3, :3], abs=1e-8)


@pytest.mark.parametrize("pitch", [0.3, -1.2, math.pi / 2, -math.pi / 2])
def test_angles_from_a_quaternion_give_the_same_rotation(pitch):
    angles = to_rpy(from_rpy(2.5, pitch, -2.9))
    assert Pose(orientation=from_rpy(*angles)).matrix == approx(matrix(0, 2.5, pitch, -2.9)[:3, :3])


def test_an_include_without_a_pose_keeps_that_of_the_file(load, write):
    write("crate/model.sdf", sdf.sdf(static("crate", (1, 2, 0.5))))
    moved = include("model://crate", pose(4), name="moved")
    sim = load(write("yard.sdf", world(include("model://crate"), moved)))
    assert sim.state("crate").pose.position == (1, 2, 0.5)
    assert sim.state("moved").pose.position == (4, 0, 0)


def test_a_merged_include_lends_its_frames_to_its_parent(load, write):
    write("top/model.sdf", sdf.sdf(model("top", link("plate", pose(0, 0, 1)))))
    merged = include("model://top", pose(2)).replace("<include>", '<include merge="true">')
    vase = link("vase", pose(0, 3, relative_to="plate"), solid())
    sim = load(write("w.sdf", world(model("table", tags(static=1), merged, vase), ground=False)))
    assert boxes(sim)[0.5][:3, 3] == approx((2, 3, 1))


def test_a_saved_state_moves_scales_inserts_and_deletes_models(load, write):
    saved = model("crate", pose(3, 0, 1), tags(scale="2 2 2"), link("link", pose(3, 0, 1)))
    state = tags(
        sim_time="120 0", insertions=static("new", (0, 4, 0.5)), deletions=tags(name="old")
    )
    parts = static("crate", (0, -3)), static("old", (-2, 0, 0.5)), f"<state>{state}{saved}</state>"
    sim = load(write("saved.world", world(*parts, sdf.probe(), version="1.6")))
    assert sdf.ranges(sim) == approx([math.inf, math.inf, 2, 3.5])
    assert sim.time == 0


def test_a_chain_of_frames_may_be_longer_than_pythons_stack(load, write):
    chain = [named("frame", f"f{n}", pose(0.001, relative_to=f"f{n + 1}")) for n in range(3000)]
    crate = model("crate", tags(static=1), pose(relative_to="f0"), link("link"))
    sim = load(write("w.sdf", world(crate, *chain, named("frame", "f3000"))))
    assert sim.state("crate").pose.position == approx((3, 0, 0))
