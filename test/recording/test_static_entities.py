"""Recording a world of many static entities, whose poses are not repeated in every row."""

import json
import shutil

import numpy as np
import pytest

from roqsim import Pose
from roqsim.errors import RecordingError
from roqsim.recording import open_recording
from roqsim.recording.read.rewrite import decimate, recover

BOXES = 70


@pytest.fixture
def run(load, tmp_path):
    """The recording, a copy of its `.part` file, and the state and readings at each sample's step."""
    pose = "{position: {x: %g, y: %d, z: 0.2}}"
    lines = ["sim: {world: empty_floor}", "components:", "- spawn_robot: {model: turtlebot4}"]
    for n in range(BOXES):
        keys = f"model: box, motion: static, pose: {pose % (0.7 + n // 10, n % 10)}"
        lines.append(f"- {{spawn_model: {{{keys}}}, name: box{n}}}")
    sim, seen = load("\n".join(lines), record=tmp_path / "run.npz"), []
    for sample in range(60):
        sim.drive("spawn_robot", 0.3)
        sim.step(19)
        if 10 <= sample < 30:
            sim.set_state("box5", Pose.at(-1, sample / 10, 0.2, yaw=sample))
        if sample == 35:
            sim.set_state("box6", Pose.at(0, -1, 0.2))
        if sample == 50:
            sim.delete("box7")
        sim.step()
        data = sim._simulation.state.data
        seen.append((data.mocap_pos.copy(), data.mocap_quat.copy(), sim.read("scan").ranges))
        sim._session._attachments[0]._queue.wait()
    shutil.copy(tmp_path / "run.npz.part", tmp_path / "killed.npz.part")
    sim.close()
    return tmp_path / "run.npz", tmp_path / "killed.npz.part", seen


def test_every_form_of_the_recording_gives_back_the_run(run, tmp_path):
    path, part, seen = run

    def confirm(file, expected):
        with open_recording(file) as recording:
            for index, (positions, orientations, ranges) in enumerate(expected, 1):
                sample = recording[index]
                assert np.array_equal(sample.data.mocap_pos, positions)
                assert np.array_equal(sample.data.mocap_quat, orientations)
                assert np.array_equal(sample.read("scan").ranges, ranges)

    confirm(path, seen)
    confirm(part, seen)
    confirm(recover(part).archive, seen)
    with open_recording(path) as recording:
        confirm(decimate(recording, 3, tmp_path / "few.npz", every_episode=True), seen[2::3])


def test_numpy_reads_it_as_the_manual_says_and_a_wrong_template_is_refused(run, tmp_path):
    path, _, seen = run
    members = dict(np.load(path))
    layout = json.loads(members["scene/0"].tobytes())["layout"]
    row, table = np.frombuffer(members["template/0"].tobytes()).copy(), members["state/0/0"]
    assert table.shape[1] < len(row) - 19 * BOXES
    row[np.isnan(row)] = table[1]
    start = sum(list(layout.values())[: list(layout).index("mocap_pos")])
    assert np.array_equal(row[start : start + 3 * BOXES], seen[0][0].ravel())

    np.savez(tmp_path / "wrong.npz", **members | {"template/0": members["template/0"][8:]})
    with pytest.raises(RecordingError, match="template/0 does not fit"):
        open_recording(tmp_path / "wrong.npz")[0]
