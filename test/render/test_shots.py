"""Drawing the shots and clips of a shots file."""

import pytest

import roqsim
from roqsim.shots import read_shots, render_args

from support.pictures import CENTRE, GREEN, at, spot, write_world

pytestmark = pytest.mark.gl


def test_shots_and_clips_are_drawn_from_their_documents(render, write, tmp_path):
    target = write_world(tmp_path, view={"track": "puck"})
    with roqsim.load(target, record="figures/run.npz", capture_fps=5) as sim:
        sim.run(0.6)
    write("figures/up.yaml", "keyframes: [{t: 0, elevation: -90, azimuth: 90, distance: 5}]")
    shots = write(
        "figures/shots.yaml",
        """
        state: run.npz
        at: 0.2
        png: green.png
        view: {lookat: [0, 1, 0], distance: 3, azimuth: 0, elevation: -90}
        ---
        {state: run.npz, from: 0.2, to: 0.4, video: a.mp4, view: {track: puck},
         camera_path: up.yaml, overlays: [{clock: {anchor: bottom-left}}]}
        """,
    )
    shot, clip = (render(render_args(document)) for document in read_shots(shots))
    assert (shot["out"], spot(shot["pictures"][0], GREEN)) == (
        str(shots.with_name("green.png")),
        CENTRE,
    )
    assert [spot(frame, GREEN) for frame in clip["pictures"]] == [at(0, 1, 5)] * 2


def test_every_bad_shot_is_named_by_its_line(write):
    shots = write("s.yaml", "{state: a.npz, pgn: a.png}\n---\n{state: a.npz, at: 1, video: a.mp4}")
    with pytest.raises(roqsim.WorldError, match=r"(?s)s.yaml:1: .*'png'.*s.yaml:3: .*a shot has"):
        read_shots(shots)
