"""Rays compare the pieces that collide with the triangles that are seen."""

import mujoco
import numpy as np
import pytest
import trimesh
from pytest import approx
from trimesh import creation

from roqsim.description.repairs import meshes

from support import concave
from support.concave import block, doorway, quad, terrain, turned
from support.worlds import prop, world

SEEN, SOLID = np.eye(6, dtype=np.uint8)[2:4]


def ranges(sim, origins, directions, groups):
    state, geom = sim._simulation.state, np.empty(1, np.int32)
    state.update_poses()
    found = [
        mujoco.mj_ray(state.model, state.data, origin, direction, groups, True, -1, geom)
        for origin, direction in zip(origins, directions, strict=True)
    ]
    return np.where(np.less(found, 0), np.inf, found)


def assert_alike(sim, corners, eyes, tolerance=0.01):
    """From each of `eyes`, no surface lacks a piece, and no piece is far from the surface."""
    random = np.random.default_rng(0)
    soup = trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners), process=False)
    targets = np.vstack(
        (
            trimesh.sample.sample_surface(soup, 150, seed=0)[0],
            random.uniform(*soup.bounds, (150, 3)),
        )
    )
    origins = np.array(eyes, float)[random.integers(len(eyes), size=len(targets))]
    directions = trimesh.unitize(targets - origins)
    seen, solid = (ranges(sim, origins, directions, groups) for groups in (SEEN, SOLID))
    assert np.isfinite(seen).sum() >= 100
    assert np.count_nonzero(solid > seen + 0.005) <= 1, "one ray may graze an edge"
    early = solid < seen - 0.001
    if early.any():
        hits = origins[early] + directions[early] * solid[early, None]
        assert trimesh.proximity.closest_point_naive(soup, hits)[1].max() < tolerance


@pytest.fixture
def placed(load, tmp_path):
    def placed(corners, motion="static", **keys):
        model = concave.model(tmp_path, "thing", corners)
        return load(world(prop(model, "it", (0, 0, 0), motion=motion, **keys), world="bare.xml"))

    (tmp_path / "bare.xml").write_text("<mujoco/>")
    return placed


def solids(sim):
    return np.count_nonzero(sim._simulation.state.model.geom_contype)


def flipped(corners, share):
    chosen = np.random.default_rng(1).random(len(corners)) < share
    return np.where(chosen[:, None, None], corners[:, ::-1], corners)


def halved(corners):
    """Every other triangle is cut in two at the middle of an edge, which makes T-junctions."""
    a, b, c = corners[::2].transpose(1, 0, 2)
    halves = [np.stack(three, axis=1) for three in ((a, (a + b) / 2, c), ((a + b) / 2, b, c))]
    return np.concatenate((corners[1::2], *halves))


def with_slivers(corners):
    a, b, _ = corners.transpose(1, 0, 2)
    slivers = [np.stack(three, axis=1) for three in ((a, b, (a + b) / 2 + 1e-6), (a, a, b))]
    return np.concatenate((corners, *slivers))


def unwelded(corners):
    return corners + np.random.default_rng(2).normal(0, 1e-4, corners.shape)


FAULTS = {
    "clean": lambda corners: corners,
    "inside out": lambda corners: flipped(corners, 1),
    "mixed normals": lambda corners: flipped(corners, 0.5),
    "open": lambda corners: corners[1:],
    "duplicates": lambda corners: np.concatenate((corners, corners[::3])),
    "two-sided": lambda corners: np.concatenate((corners, corners[:, ::-1])),
    "T-junctions": halved,
    "slivers": with_slivers,
    "unwelded": unwelded,
}


def room():
    """A closed room with thick walls. It has a partition with a doorway, a slanted wall and a column."""
    shell = block((-3.2, -3.2, -0.2), (3.2, 3.2, 2.2)), block((-3, -3, 0), (3, 3, 2))[:, ::-1]
    column = creation.cylinder(0.3, 2, 24).triangles + np.array((-1, 1, 1))
    slanted = turned(block((-2, -1, 0), (-1.9, 1, 1.5)), 0.6)
    return np.concatenate((doorway(), *shell, column, slanted))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_room_collides_as_it_looks_whatever_is_wrong_with_its_mesh(placed, fault):
    corners = turned(FAULTS[fault](room()), 0.3)
    assert_alike(placed(corners), corners, [(0, 0, 0.5), (2.5, 0.8, 0.3), (-2, 1.5, 1.8)])


def bent(corners):
    """Wrapped around the z axis, after its triangles are made small."""
    fine = trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners)).subdivide().subdivide().triangles
    x, y, z = fine.transpose(2, 0, 1)
    return np.stack((x * np.cos(y / 20), x * np.sin(y / 20) * 10, z), axis=2)


def frame(width):
    """A flat, upright square with a hole, which leaves a strip of that width."""
    outer = np.array([(0, -1, 0), (0, 1, 0), (0, 1, 2), (0, -1, 2)], float)
    inner = outer + width * np.array([(0, 1, 1), (0, -1, 1), (0, -1, -1), (0, 1, -1)])
    return np.concatenate([quad(outer[k - 1], outer[k], inner[k], inner[k - 1]) for k in range(4)])


SHAPES = {
    "a narrow frame": frame(0.003),
    "a low hoop": creation.revolve([(1, 0), (1, 0.005)], sections=32).triangles,
    "a thin ring": creation.annulus(0.997, 1, 0.003).triangles,
    "a wall with no thickness": doorway(0),
    "a wall 1 mm thick": doorway(0.001),
    "a thin curved wall": bent(doorway(0.001)),
    "a curved sheet": bent(doorway(0)),
    "a torus": creation.torus(1, 0.3, 16, 12).triangles,
    "a leaning rod and a disc": np.concatenate(
        [
            turned(creation.cylinder(radius, length, 48).triangles[..., (2, 0, 1)], 0.5) + lift
            for radius, length, lift in ((0.1, 2, 0), (0.4, 0.05, 1))
        ]
    ),
    "a bowl": concave.bowl(1, 0.05),
    "hills": terrain(lambda x, y: 0.3 * np.sin(2 * x) * np.cos(y), 12),
    "boxes that share a face": np.concatenate(
        [block((x, y, 0), (x + 1, y + 1, 1)) for x, y in ((0, 0), (1, 0), (0, 1))]
    ),
    "sheets that overlap": np.concatenate(
        [doorway(0), quad((2, -3, 0), (2, -1, 0), (2, -1, 2), (2, -3, 2))]
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_fixed_shape_collides_as_it_looks(placed, shape):
    assert_alike(placed(SHAPES[shape]), SHAPES[shape], [(0, 0.1, 4), (5, 1, 0.5), (-4, 2, 1)])


@pytest.mark.parametrize("fault", ["clean", "inside out", "mixed normals"])
def test_a_plain_box_of_a_rooms_size_is_hollow(placed, fault):
    corners = FAULTS[fault](block((-3, -3, 0), (3, 3, 2.5)))
    assert_alike(placed(corners), corners, [(0, 0, 1)])


def test_a_slit_of_12_mm_is_open(placed):
    plate = doorway(0.05) * (1, 0.02, 1)
    assert ranges(placed(plate), [(0, 0, 0.5)], [(1, 0, 0)], SOLID) == np.inf


def test_a_wall_takes_no_more_pieces_than_its_shape_needs(placed):
    fine = trimesh.Trimesh(**trimesh.triangles.to_kwargs(doorway())).subdivide().subdivide()
    assert solids(placed(turned(fine.triangles, 0.4))) == 3
    assert solids(placed(halved(terrain(lambda x, y: 0, 4)))) == 1


def test_ground_is_within_a_millimetre_or_so_of_its_surface(placed):
    sim = placed(terrain(lambda x, y: 0.02 * np.sin(2 * x) * np.cos(y)))
    above = np.random.default_rng(0).uniform((-3, -3, 1), (3, 3, 1), (300, 3))
    seen, solid = (ranges(sim, above, [(0, 0, -1)] * 300, groups) for groups in (SEEN, SOLID))
    assert solid == approx(seen, abs=0.0012)


@pytest.mark.parametrize("motion", ["static", "physics"])
def test_the_tolerance_holds_after_scaling(placed, motion):
    sim = placed(concave.bowl() / 100, motion, scale=100)
    assert_alike(sim, concave.bowl(), [(0, 0, 0.5), (0.5, 0, 0.05)])


@pytest.mark.parametrize("fault", ["clean", "mixed normals", "T-junctions", "open"])
def test_a_free_table_collides_as_it_looks_with_few_pieces(placed, fault):
    corners = FAULTS[fault](concave.table() / 3)
    sim = placed(corners, "physics")
    assert_alike(sim, corners, [(0, 0, 0.1), (1, 0.5, 0.5)])
    assert solids(sim) <= (128 if fault == "open" else 10), "an open top is hollow"


def test_a_repair_that_is_off_leaves_the_hull(placed):
    assert solids(placed(doorway(), repairs={"concave_meshes": False})) == 1


def test_too_many_triangles_or_separate_parts_are_refused(problems, tmp_path):
    leaves = np.random.default_rng(0).random((31_000, 3, 3))
    text = world(prop(concave.model(tmp_path, "tree", leaves), "it", motion="static"))
    assert "limit of 30000 convex pieces; simplify it" in problems(text)[0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(meshes, "MAX_FIXED_TRIANGLES", 30_000)
        assert "has 31000 triangles, and the limit is 30000" in problems(text)[0]
