"""The frames and requests that the server refuses."""

import math
import socket

import pytest

from roqsim import Pose
from roqsim.core import commands
from roqsim.core.commands import RunState
from roqsim.stream import RefusedError, requests

from support.stream import (
    ROVER,
    pack,
    receive,
    sized,
    spawn,
    text,
    update,
)
from support.worlds import robot, world

GOOD = spawn(1, "witness")
BAD_FRAMES = {
    "version 10019": sized(update(GOOD, version=10019)),
    "needs the sim control": sized(update(GOOD, pack("i", 100), features=0b1011)),
    "size is from 4": pack("i", 32 * 2**20 + 1),
    "not -1": pack("i", -1),
    "middle of a frame": sized(update(GOOD))[:-3],
    "no room": sized(update(GOOD, pack("ii", 11, 60000))),
    "trail": sized(update(GOOD) + b"\0"),
    "count 4097": sized(update(*[pack("i", 100)] * 4097)),
    "code 12": sized(update(GOOD, pack("i", 12))),
    "not finite": sized(update(GOOD, spawn(0, at=(math.nan, 0, 0)))),
    "unit length": sized(update(GOOD, spawn(0, quat=(2, 0, 0, 0)))),
    "mass above zero": sized(update(GOOD, spawn(0, mass=0))),
    "dimensions above zero": sized(update(GOOD, spawn(2, size=(1, 0)))),
    "step count": sized(update(GOOD, pack("ii", 102, 0))),
    "alone": sized(update(GOOD, pack("i", 11) + text("a.xml"))),
    ".png": sized(update(GOOD, spawn(4, size=(0, 0, 1, 1, 1, 0), file="a.jpg"))),
    "does not exist": sized(update(GOOD, spawn(5, file="missing.obj"))),
    "has no faces": sized(update(GOOD, spawn(5, file="broken.stl"))),
    "broken.urdf": sized(update(GOOD, spawn(7, file="broken.urdf"))),
    "outside the folders": sized(update(GOOD, spawn(7, file="../secret.urdf"))),
    "link.urdf' is outside": sized(update(GOOD, spawn(7, file="link.urdf"))),
    "outside the world's folder": sized(update(pack("i", 11) + text("../saved.xml"))),
    "no body has the tag": sized(update(GOOD, pack("iIi3f", 104, 999, 0, 0, 0, 1))),
    "type 7 is unknown": sized(pack("iQi", 10021, 15, 7)),
    "no manual camera": sized(
        pack("iQiiIi", 10021, 15, 1, 1, 5, 2) + text("x") + pack("iif", 1, 1, 1)
    ),
}


def test_a_bad_frame_is_logged_applies_nothing_and_drops_only_its_client(
    serve, connect, write, tmp_path, caplog
):
    served = serve(write("inner/world.yaml", world(robot())))
    write("inner/broken.stl", "solid nothing")
    write("inner/broken.urdf", "<robot><link")
    (tmp_path / "inner/link.urdf").symlink_to(write("secret.urdf", ROVER))
    for reason, frame in BAD_FRAMES.items():
        caplog.clear()
        with served.dial() as peer:
            peer.sendall(sized(update()))
            assert receive(peer)
            peer.sendall(frame)
            if reason == "middle of a frame":
                peer.shutdown(socket.SHUT_WR)
            assert receive(peer) is None, reason
        assert reason in caplog.text
        assert "Traceback" not in caplog.text
    assert served.call(commands.ListEntities()) == ["robot"]
    assert served.call(commands.GetRunState()) is RunState.PAUSED
    assert not (tmp_path / "saved.xml").exists()
    assert connect(served)[1].find("robot")


@pytest.mark.parametrize(
    ("request_for", "reason"),
    [
        (lambda tag: requests.SetPose(tag, Pose()), "takes coordinates"),
        (lambda tag: requests.SetCoordinates(tag, (0,)), "has 9 coordinates"),
        (lambda tag: requests.SetCoordinates(tag, (0,) * 9), "unit quaternion"),
        (lambda tag: requests.Force(tag, 3, (0, 0, 0), (0, 0, 1)), "no body 3"),
    ],
)
def test_a_request_that_does_not_fit_the_robot_is_refused(
    serve, connect, caplog, request_for, reason
):
    client, frame = connect(serve(world(robot())))
    with pytest.raises(RefusedError):
        client.update(request_for(frame.find("robot").tag))
    assert reason in caplog.text
    assert client.connect().find("robot").tag > frame.find("robot").tag


@pytest.mark.parametrize("file", ["private:x.urdf", "private:plan.urdf", "../private/plan.urdf"])
def test_a_refusal_lists_nothing_of_a_forbidden_folder(serve, connect, write, caplog, file):
    write("private/plans.urdf", ROVER)
    served = serve(write("inner/world.yaml", world(robot())))
    with pytest.raises(RefusedError):
        connect(served)[0].update(requests.Spawn(requests.SpawnKind.ARTICULATED, file=file))
    assert "outside the folders" in caplog.text
    assert "plans" not in caplog.text
