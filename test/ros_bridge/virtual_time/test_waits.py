"""Every kind of wait takes virtual time, and exactly as much as it asks for."""

import sys

import pytest
from pytest import approx

from support import stack

pytestmark = pytest.mark.ros

# An empty world at a coarse step, so that a quarter of an hour passes quickly.
EMPTY = "sim: {world: empty_room, timestep: 0.05}"


def test_the_waits_of_python_and_of_shells(write):
    outcome = stack.run(sys.executable, stack.HERE / "waits.py", world=write("w.yaml", EMPTY))
    assert (outcome.code, outcome.findings) == (0, ""), outcome.output
    assert len(outcome.results) == 19
    assert outcome.results == dict.fromkeys(outcome.results, approx(60, abs=0.0011))
    assert outcome.seconds == approx(19 * 60, abs=0.1)


def test_the_waits_of_cpp(write, tmp_path):
    program = stack.compile_program("waits.cpp", tmp_path, optimised=True)
    outcome = stack.run(program, world=write("w.yaml", EMPTY))
    assert (outcome.code, outcome.findings) == (0, ""), outcome.output
    assert len(outcome.results) == 19
    assert outcome.results == dict.fromkeys(outcome.results, approx(60, abs=0.0011))


def test_cpp_objects_have_the_same_addresses_on_every_run(tmp_path):
    program = stack.compile_program("waits.cpp", tmp_path)
    first, second = (stack.run(program, "addresses").results for _ in range(2))
    assert first == second
    assert len(first["addresses"]) == 3


def test_the_seed_decides_the_date_and_every_source_of_random_numbers(monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)  # A Dask cluster leaves it set.
    code = """
import json, os, random, time, uuid, numpy
print(json.dumps({
    "variable": os.environ["ROQSIM_SEED"], "date": time.time(), "random": random.random(),
    "urandom": os.urandom(8).hex(), "uuid": str(uuid.uuid4()), "hash": hash("robot"),
    "device": open("/dev/urandom", "rb").read(8).hex(),
    "numpy": numpy.random.default_rng().random(),
}))
"""
    first, again, other = (
        stack.run(sys.executable, "-c", code, flags=("--seed", seed)).results for seed in (7, 7, 8)
    )
    assert first == again
    assert first["variable"] == "7"
    assert [name for name in first if first[name] == other[name]] == []
