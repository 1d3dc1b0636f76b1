"""No command harms a file that it reads, or one that is not its own earlier output."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import roqsim
from roqsim.outputs import files
from roqsim.outputs.file_kinds import NEW
from roqsim.stream import SessionLog
from roqsim.stream.protocol.session_log import LogWriter
from roqsim_ros_bridge.nav2 import command as nav2

from support.parsers import all_parsers
from support.paths import DATA
from support.recordings import ROQSIM
from support.stream import Impostor, box, pack, scene, sized
from support.worlds import robot, world

FAREWELL = sized(pack("iQiii", 10021, 15, 2, 0, 1))
SIM = "sim turtlebot4 --override IN.yaml --headless --steps 0"
STATE, REPLAY = "--state IN.npz", "connect --replay-session IN.rrtcs --window-size 32x32"
VIEW = "viewer IN.npz --window-size 320x240 --no-save-settings --screenshot"
BOX = "--model box --override IN.yaml"

# By command and flag: ways to use it, each with the files that it would write. IN is an input.
WRITERS = {
    "sim --record": {f"{SIM} --record a.npz": "a.npz a.npz.part a.clock_map.csv"},
    "sim --video": {
        "sim empty_floor --override IN.yaml --headless --steps 0 --video a.mp4": "a.mp4"
    },
    "viewer --screenshot": {f"{VIEW} a.png": "a.png"},
    "viewer --export-scene": {f"{VIEW} b.png --export-scene a.json": "a.json"},
    "viewer --trajectory-csv": {f"{VIEW} b.png --trajectory-csv a.csv": "a.csv"},
    "viewer --record-session": {
        "viewer --connect SERVER --screenshot b.png --record-session a.rrtcs": "a.rrtcs"
    },
    "state --out": {
        **{f"state {STATE} --out a.{e}": f"a.{e}" for e in ("csv", "json", "npz")},
        f"state {STATE} --decimate 2 --out a.npz": "a.npz",
    },
    "state --plot": {f"state {STATE} --plot a.{e}": f"a.{e}" for e in ("png", "jpg", "svg", "pdf")},
    "recover --out": {"recover IN.part --out a.npz": "a.npz"},
    "render --out": {
        f"render {STATE} --size 32x32 --quality fast --out a.{e}": f"a.{e}"
        for e in ("png", "jpg", "mp4", "mov", "mkv", "webm")
    },
    "connect --screenshot": {f"{REPLAY} --screenshot a.png": "a.png"},
    "connect --export-scene": {f"{REPLAY} --export-scene a.json": "a.json"},
    "connect --trajectory-csv": {
        f"{REPLAY} --trajectory-csv a.csv": "a.csv",
        "connect SERVER --trajectory-csv a.csv": "a.csv",
    },
    "connect --record-session": {"connect SERVER --record-session a.rrtcs": "a.rrtcs"},
    "campaign --out": {"campaign campaign.yaml --out a": "a/results.csv a/campaign.json"},
    "export map --out": {
        "export map empty_room --override IN.yaml --out a.yaml": "a.yaml a.pgm",
        "export map empty_room --override IN.yaml --out a.yaml --image png": "a.png",
    },
    "export mesh --out": {
        f"export mesh {BOX} --out a.obj": "a.obj a.mtl",
        f"export mesh {BOX} --out a.stl --format stl-ascii": "a.stl",
        **{f"export mesh {BOX} --out a.{e}": f"a.{e}" for e in ("stl", "ply", "3mf")},
    },
    "export mesh --sidecar": {f"export mesh {BOX} --out b.stl --sidecar a.json": "a.json"},
    "export urdf --out": {
        "export urdf --model wedge.xml --override IN.yaml --out a.urdf": "a.urdf a_meshes/wedge_0.stl"
    },
    "export srdf --out": {f"export srdf {BOX} --out a.srdf": "a.srdf"},
    "export moveit --out": {
        "export moveit --model lever.urdf --override IN.yaml --out a": (
            "a/lever.urdf a/lever.srdf a/joint_limits.yaml"
        )
    },
    "export web --out": {
        f"export web {BOX} --out a": "a/scene.json a/scene.bin",
        "export web --world empty_room --override IN.yaml --out a": "a/texture_1.png",
    },
    "export capture --out": {f"export capture {STATE} --out a": "a/capture.json a/capture.bin"},
    "export bag --out": {f"export bag {STATE} --out a": "a a/metadata.yaml"},
    "roqsim_nav2 --out": {
        "roqsim_nav2 --world turtlebot4 --stock stock.yaml --override IN.yaml --out a": (
            "a/map.yaml a/map.pgm a/robot.params.yaml a/simulator.yaml a/stack.yaml"
        )
    },
}
# These share the flags of `sim`.
SAME_AS = {"roqsim_bridge": "sim", "run": "sim"}
# Flags that name what is only read, added to, or a folder in which free names are chosen.
HARMLESS = {
    *("--override", "--resource-dir", "--state", "--camera-path", "--replay-session", "--stock"),
    "--controllers",
    *(
        "--params",
        "--server-list",
        "--shots",
        "--screenshot-dir",
        "file",
        "run",
        "part",
        "campaign",
    ),
    *("--params-file", "a", "b"),
}
USES = {line: names.split() for uses in WRITERS.values() for line, names in uses.items()}
# These number what they write, or want a new name.
KEEPERS = ("sim", "recover", "campaign", "export bag", "--decimate", "SERVER", "--trajectory-csv")
WEDGE = """<mujoco><asset><mesh name="m" vertex="0 0 0 1 0 0 0 1 0 0 0 1"/></asset>
<worldbody><body name="wedge"><geom type="mesh" mesh="m"/></body></worldbody></mujoco>"""
LEVER = """<robot name="lever"><link name="world"/>
<link name="bar"><collision><geometry><box size="0.1 0.1 0.1"/></geometry></collision></link>
<joint name="turn" type="revolute"><parent link="world"/><child link="bar"/>
<origin xyz="0 0 1"/><limit lower="-1" upper="1" effort="9" velocity="1"/></joint></robot>"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "wedge.xml").write_text(WEDGE)
    (folder / "lever.urdf").write_text(LEVER)
    (folder / "IN.yaml").write_text("sim: {seed: 1}\n")
    (folder / "stock.yaml").write_text("amcl: {ros__parameters: {max_beams: 60}}\n")
    (folder / "wait.osc").write_text(
        "import osc.helpers\nscenario idle:\n    do wait elapsed(0s)\n"
    )
    (folder / "campaign.yaml").write_text("scenario: wait.osc\nworld: empty_floor\n")
    shutil.copy(DATA / "version_1.npz.part", folder / "IN.part")
    with roqsim.load("empty_floor", record=folder / "IN.npz") as sim:
        sim.spawn("box")
    log = LogWriter(folder / "IN.rrtcs")
    log.write(scene(box(30, "crate")))
    log.close()
    return folder


@pytest.fixture
def command(run, inputs, tmp_path, monkeypatch, capsys):
    """Run a command line among the inputs. Gives its exit code and its stderr."""
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))

    def command(line):
        if "SERVER" in line:
            with Impostor(sized(scene(box(30, "crate"))), FAREWELL) as server:
                return command(line.replace("SERVER", server.address))
        if line.startswith("roqsim_nav2"):
            try:
                return nav2.main(line.split()[1:]), capsys.readouterr().err
            except SystemExit as stop:
                return stop.code, capsys.readouterr().err
        return run(*line.split())[::2]

    return command


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_every_flag_that_names_a_file_is_listed_here():
    flags = {
        f"{SAME_AS.get(name, name)} {flag}"
        for name, parser in all_parsers().items()
        for action in parser._actions
        if action.type is Path or any(w in str(action.metavar) for w in ("FILE", "DIR", "PATH"))
        if (flag := (action.option_strings or [action.dest])[-1]) not in HARMLESS
    }
    assert flags == set(WRITERS)


def test_no_command_takes_an_abbreviated_flag():
    assert [name for name, parser in all_parsers().items() if parser.allow_abbrev] == []


@pytest.mark.parametrize("line", USES)
def test_a_command_spares_its_input_and_an_unrelated_file(command, line):
    source = next((word for word in line.split() if word.startswith("IN.")), None)
    for name in USES[line]:
        path = Path(name)
        path.parent.mkdir(exist_ok=True)
        victims = [(b"image: mine.pgm\n", line)]
        if source:
            victims.append((Path(source).read_bytes(), line.replace(source, name)))
        for content, variant in victims:
            path.write_bytes(content)
            before = contents()
            code, error = command(variant)
            refused = re.search(
                "choose|new or empty folder|campaign.json|same file|did not load", error
            )
            assert code == 0 or (code == 2 and refused), error
            assert code or any(word in line for word in KEEPERS), "it never came to that file"
            assert contents().items() >= {n: c for n, c in before.items() if n != "b.png"}.items()
            for made in contents().keys() - before.keys():
                assert code == 0 or line.startswith("viewer"), f"a refusal left {made}"
                os.remove(made)
        path.unlink()


@pytest.mark.parametrize("line", [u for u in USES if not any(word in u for word in KEEPERS)])
def test_a_command_replaces_its_own_earlier_output(command, line, monkeypatch):
    assert command(line)[0] == 0
    earlier = {name: os.stat(name).st_ino for name in USES[line]}
    for number, name in enumerate(earlier):
        os.link(name, f"held{number}")
    # Equal content would do too, and must not be what lets it pass.
    check = files._check_replaceable
    monkeypatch.setattr(files, "_check_replaceable", lambda path, kind, *_: check(path, kind))
    code, error = command(line)
    assert code == 0, error
    assert all(os.stat(name).st_ino != inode for name, inode in earlier.items())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("export map empty_room --out a.yaml", "export map a.yaml --out a.yaml"),
        ("export map empty_room --out a.yaml", "export map a.yaml --out link.yaml"),
        ("export urdf --model box --out a.urdf", "export urdf --model a.urdf --out a.urdf"),
        ("export mesh --model box --out a.stl", "export mesh --model a.stl --out a.stl"),
        (
            "export map empty_room --out map.yaml",
            "roqsim_nav2 --world w.yaml --stock stock.yaml --out .",
        ),
        (
            "roqsim_nav2 --world turtlebot4 --stock stock.yaml --out .",
            "roqsim_nav2 --world turtlebot4 --stock stock.yaml --out . --params robot.params.yaml",
        ),
    ],
)
def test_an_earlier_output_is_spared_once_it_is_an_input(command, first, second):
    Path("w.yaml").write_text(world(robot(), world="map.yaml"))
    Path("link.yaml").symlink_to("a.yaml")
    assert command(first)[0] == 0
    before = contents()
    code, error = command(second)
    assert (code, "it is one of the inputs" in error, contents()) == (2, True, before), error


def paint(path):
    with Image.open(path) as picture:
        header = Path(path).read_bytes()[: -picture.width * picture.height]
        Path(path).write_bytes(header + bytes(picture.width * picture.height))


def retype(path):
    Path(path).write_text(Path(path).read_text().replace("0.", "1.", 1))


@pytest.mark.parametrize(
    ("line", "name", "edit"),
    [
        ("export map empty_room --out a.yaml", "a.yaml", retype),
        ("export map empty_room --out a.yaml", "a.pgm", paint),
        ("export urdf --model box --out a.urdf", "a.urdf", retype),
        ("roqsim_nav2 --world turtlebot4 --stock stock.yaml --out .", "robot.params.yaml", retype),
        ("render box --size 32x32", "render.png", lambda p: Image.new("RGB", (32, 32)).save(p)),
    ],
)
def test_an_output_that_was_edited_is_the_users_own(command, line, name, edit):
    assert command(line)[0] == 0
    edit(name)
    before = contents()
    code, error = command(line)
    assert (code, f"{name}: it is not a" in error, contents()) == (2, True, before)


def test_the_unsealed_outputs_of_release_0_1_0_are_replaced(command):
    lines = [
        next(iter(WRITERS[f"{n} --out"])) for n in ("export map", "export urdf", "roqsim_nav2")
    ]
    assert [command(line)[0] for line in lines] == [0, 0, 0]
    sealed = contents()
    for name, content in sealed.items():
        if name.endswith(".stl"):
            Path(name).write_bytes(bytes(80) + content[80:])
        elif name.startswith("a") and name not in (
            "a/simulator.yaml",
            "a/stack.yaml",
        ):  # Not in 0.1.0
            kept = (line for line in content.split(b"\n") if b"written by roqsim" not in line)
            Path(name).write_bytes(b"\n".join(kept))
    assert [command(line)[0] for line in lines] == [0, 0, 0]
    assert [name for name, _ in contents().items() ^ sealed.items()] == []
    # As Nav2's map_saver writes it.
    saved = sealed["a.yaml"].partition(b"\n")[2].replace(b", 0.0]", b", 0]")
    Path("a.yaml").write_bytes(saved)
    assert (command(lines[0])[0], Path("a.yaml").read_bytes()) == (2, saved)


def test_a_second_video_of_a_run_is_numbered_like_its_recording(command):
    (line,) = WRITERS["sim --video"]
    assert (command(line)[0], command(line)[0]) == (0, 0)
    assert {"a.mp4", "a.npz", "a-2.mp4", "a-2.npz"} <= contents().keys()


def test_two_clients_on_one_log_get_one_each(tmp_path):
    (tmp_path / "a.rrtcs").touch()  # As `mktemp` leaves it.
    logs = [LogWriter(tmp_path / "a.rrtcs") for _ in range(2)]
    for seconds, log in enumerate(logs):
        log.write(scene(seconds=seconds))
        log.close()
    assert [log.path.name for log in logs] == ["a.rrtcs", "a-2.rrtcs"]
    assert [[frame.time for frame in SessionLog(log.path)] for log in logs] == [[0], [1]]


def test_a_log_that_fills_its_disk_gives_exit_1_and_replays(tmp_path):
    replies = [scene(box(30, "crate")), *(scene(box(30), seconds=n) for n in range(2, 9))]
    with Impostor(*map(sized, replies), hang_up=True) as server:
        ended = subprocess.run(
            [*ROQSIM, "connect", server.address, "--record-session", tmp_path / "a.rrtcs"],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700)),
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
            capture_output=True,
            text=True,
        )
    assert (ended.returncode, "File too large" in ended.stderr) == (1, True)
    times = [frame.time for frame in SessionLog(tmp_path / "a.rrtcs")]
    assert times[:3] == [1.5, 2, 3]
    os.truncate(tmp_path / "a.rrtcs", os.path.getsize(tmp_path / "a.rrtcs") - 1)
    assert [frame.time for frame in SessionLog(tmp_path / "a.rrtcs")] == times[:-1]


def test_a_signal_leaves_the_old_file_and_no_draft(tmp_path):
    files.write_bytes(tmp_path / "a", b"old", NEW)
    script = """if True:
        import os, pathlib, signal
        from roqsim.outputs import file_kinds, files
        with files.replacing(pathlib.Path("a"), file_kinds.OWN) as draft:
            draft.write_bytes(b"half")
            os.kill(os.getpid(), signal.SIGTERM)
    """
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGTERM
    )
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"old"}


def test_listing_writes_nothing(tmp_path):
    listed = subprocess.run([*ROQSIM, "list", "--json"], cwd=tmp_path, capture_output=True)
    assert (bool(json.loads(listed.stdout)["models"]), listed.stderr) == (True, b"")
    assert not os.listdir(tmp_path)


def test_nav2_takes_the_simulators_flags_and_no_others(command):
    (line,) = WRITERS["roqsim_nav2 --out"]
    assert command(f"{line} --pacing 2 --record --viewer --ros-args -p a:=1 -- --seed 3")[0] == 0
    for flags in ("--params-file x", "--param x", "--pace 2", "x"):
        code, error = command(f"{line} {flags}")
        assert (code, f"unrecognized arguments: {flags}" in error) == (2, True)
