"""The command lines of `gz sim` and of ros_gz's `create`, as public projects write them."""

import pytest

from roqsim.errors import InputError
from roqsim_ros_bridge.ros_gz.create import read_flags
from roqsim_ros_bridge.ros_gz.gz_sim import node_flags


@pytest.mark.parametrize(
    ("arguments", "flags"),
    [
        ("", "--world=empty.sdf --paused --viewer"),
        ("-r -v 4 a.sdf", "--world=a.sdf --viewer"),
        ("a.sdf -v4 -r -s -g", "--world=a.sdf --viewer"),
        ("-s -v a.sdf --render-engine ogre --headless-rendering", "--world=a.sdf --paused"),
        ("-r a.sdf --headless --seed 3", "--headless --seed 3 --world=a.sdf"),
        ("-rs --iterations 10 a.sdf", "--world=a.sdf --steps=10"),
    ],
)
def test_gz_args_become_the_nodes_flags(arguments, flags):
    assert node_flags(arguments.split()) == flags.split()


@pytest.mark.parametrize("arguments", ["-g", "-r --record a.sdf"])
def test_gz_args_that_cannot_be_followed_are_refused(arguments):
    with pytest.raises(InputError):
        node_flags(arguments.split())


def test_create_reads_flags_as_gflags_does(caplog):
    flags = read_flags(["-x", "-1e-3", "--Y=2", "-allow_renaming", "-name", "a", "-entity"])
    assert flags == {"x": "-1e-3", "Y": "2", "allow_renaming": True, "name": "a"}
    assert "'-entity' is unknown" in caplog.text
    with pytest.raises(InputError, match="-z needs a value"):
        read_flags(["-z"])
