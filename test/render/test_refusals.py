"""A bad request to `roqsim render` is explained."""

import os

import pytest

pytestmark = pytest.mark.gl


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--at 9", "runs from 0 to 3 s"),
        ("--at 1 --out a.mp4", "--at draws a picture"),
        ("--from 1 --out a.png", "make a video"),
        ("--out a.gif", "neither a picture"),
        ("--out a.mp4 --size 161x120", "must be even"),
        ("--size 99999x1", "WIDTHxHEIGHT"),
        ("--view azimut=3", "did you mean 'azimuth'"),
        ("--view distance=-1", "distance"),
        ("--view lookat=1,2", "lookat"),
        ("--view track=pukc", "did you mean 'puck'"),
        ("--view follow_heading=true", "add track=NAME"),
        ("--focus nothing", "named 'nothing'"),
        ("--camera tpo", "did you mean 'top'"),
        ("--camera top --focus puck", "has its own pose"),
        ("--overlay costmap", "the recording has no costmap"),
        ("--overlay compass", "those installed are clock, costmap"),
        ('--overlay {"clock":{"format":"{t.real}"}}', "its only field is the time"),
        ("--camera-path missing.yaml", "missing.yaml"),
        ('--camera-path {"keyframes":[]}', "needs a keyframe"),
        ('--camera-path {"keyframes":[{"t":0,"eye":[0,0,1]}]}', "go together"),
        (
            '--camera-path {"keyframes":[{"t":1,"azimuth":0},{"t":"onset","azimuth":9}]}',
            "two keyframes",
        ),
        ('--camera-path {"keyframes":[{"t":0,"azimuth":1e308}]}', "azimuth"),
        ("--set sim.timestep=1", "cannot be changed"),
        ("turtlebot4", "was not recorded in"),
    ],
)
def test_a_bad_request_is_explained_and_writes_nothing(run, glide, flags, message):
    code, _, error = run("render", "--state", glide, *flags.split())
    assert (code, message in error) == (2, True), error
    assert not os.listdir()
