"""Conformance to simulation_interfaces, as a client sees it, on either field layout.

The tests of a module share one node, since starting it takes longer than most of them.
"""

import contextlib

import pytest

from support.lab import (
    BALL,
    OK,
    PAUSED,
    WORLD,
)
from support.ros import BRIDGE, Remote
from support.standard import load_request


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """The world's folder, a --resource-dir, and one that requests may not read."""
    home, allowed, secret = (
        tmp_path_factory.mktemp(name) for name in ("home", "allowed", "secret")
    )
    (home / "lab.yaml").write_text(WORLD)
    (home / "notes.txt").write_text("not a model")
    (home / "city.wbt").write_text("#VRML_SIM")
    (allowed / "yard.yaml").write_text("tags: [outdoor]\nsim: {world: empty_floor}")
    for folder in (allowed, secret):
        (folder / "marble.xml").write_text(BALL)
    (home / "link.xml").symlink_to(secret / "marble.xml")
    return home, allowed, secret


@pytest.fixture(scope="module")
def node(folders):
    command = [*BRIDGE, "--world", folders[0] / "lab.yaml", "--resource-dir", folders[1]]
    with contextlib.closing(Remote(command)) as remote:
        yield remote


@pytest.fixture
def sim(node, folders):
    """The lab, newly loaded and paused."""
    node.ok("LoadWorld", load_request(uri=str(folders[0] / "lab.yaml")))
    assert node.set_state(PAUSED) == OK
    yield node
    node.set_state(PAUSED)  # Or it would take a core from the tests of other folders.
