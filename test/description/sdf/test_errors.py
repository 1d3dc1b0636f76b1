"""SDF files that are wrong, too large, or name what they may not read."""

import time

import pytest

from roqsim.core.commands import LoadWorld
from roqsim.errors import InputError
from roqsim.inputs.resources import Resolver
from roqsim.world.loader import load_requested

from support import sdf
from support.sdf import include, joint, link, model, named, pose, shape, static, world
from support.urdf import binary_stl, cuboid, tags

TWO = link("a") + link("b")


@pytest.mark.parametrize(
    ("part", "words"),
    [
        (
            model("m", link("base"), link("b", pose(relative_to="bse"))),
            "no frame 'bse'; did you mean",
        ),
        (model("m", link("a", pose(relative_to="b")), link("b", pose(relative_to="a"))), "cycle"),
        (model("m", link("a"), named("frame", "f", attached_to="nothing")), "no frame 'nothing'"),
        (model("m", link("a"), link("a")), "two links of m are named 'a'"),
        (model("m", TWO, joint("j", "fixed", "a", "c")), "no frame 'c'"),
        (model("m", TWO, joint("j", "screw", "a", "b")), "'screw' are not supported"),
        (model("m", TWO, joint("j", "revolute", "a", "b", axis="0 0 0")), "is zero"),
        (model("m", "<pose>1 2 3</pose>", link("a")), "<pose> must be 6 finite numbers"),
        (model("m", "<pose>1,5 2 3 0 0 0</pose>", link("a")), "not '1,5 2 3 0 0 0'"),
        (static("m", (), shape("box", size="1 -1 1")), "<size> must be from 0"),
        (static("m", (), shape("mesh", uri="gone.dae")), "gone.dae"),
        (static("m", (), shape("image", uri="maze.png")), "<image> is not supported"),
        (named("population", "trees"), "<population> is not supported"),
        (named("light", "l", type="pointt"), "did you mean 'point'"),
        ("<include/>", "no <uri>"),
        ("<model><link/></model>", "has no name"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(problems, write, part, words):
    path = write("w.sdf", world(static("fine"), part))
    message, *_ = problems(path)
    assert message.startswith(f"{path}:5: ")
    assert words in message


def test_a_mistake_in_an_included_file_is_placed_there(problems, write):
    inner = write("m/model.sdf", sdf.sdf("", "", model("m", link("a", pose(relative_to="b")))))
    [message] = problems(write("w.sdf", world(include("model://m"))))
    assert message.startswith(f"{inner}:5: ")


def test_a_cycle_of_includes_names_its_files(problems, write):
    first = write("a/model.sdf", sdf.sdf(model("a", include("model://b"))))
    second = write("b/model.sdf", sdf.sdf("", model("b", include("model://a"))))
    assert problems(write("w.sdf", world(include("model://a")))) == [
        f"{second}:4: the includes form a cycle: {first} includes {second} includes {first}"
    ]


def test_every_missing_model_is_named_once_with_the_way_to_get_it(problems, write):
    fuel = "https://fuel.gazebosim.org/1.0/OpenRobotics/models/Depot"
    uris = "model://shelf", fuel, "model://shelf", "model://pallet"
    path = write("w.sdf", world(*(include(uri, name=f"m{n}") for n, uri in enumerate(uris))))
    shelf, depot, pallet = problems(path)
    assert shelf.startswith(f"{path}:4: ")
    assert "model://shelf" in shelf
    assert "gz fuel download -u" in depot
    assert fuel in depot
    assert "model://pallet" in pallet
    assert "GZ_SIM_RESOURCE_PATH" in pallet


def test_what_is_not_read_is_named_with_its_file_and_line(load, write, caplog):
    wind = tags(wind=tags(linear_velocity="3 0 0"))
    belt = model("belt", tags(static=1), link("a"), named("plugin", "p", filename="libBelt.so"))
    path = write("w.sdf", world(tags(gui=tags(camera="x")), wind, belt))
    load(path)
    [message] = caplog.messages
    assert f"<wind> in <world> at {path}:5" in message
    assert f"plugin libBelt.so in <model> at {path}:6" in message
    assert "gui" not in message


def test_includes_that_multiply_are_refused_quickly(problems, write):
    write("m0/model.sdf", sdf.sdf(static("m")))
    for level in range(1, 12):
        copies = (include(f"model://m{level - 1}", name=f"c{n}") for n in range(10))
        write(f"m{level}/model.sdf", sdf.sdf(model("m", *copies)))
    start = time.process_time()
    [message] = problems(write("w.sdf", world(include("model://m11"))))
    assert "more than the limit of 20000 models" in message
    assert time.process_time() - start < 10


def test_too_many_entities_are_refused_before_any_mesh_is_read(problems, write):
    write("m/model.sdf", sdf.sdf(static("m", (), shape("mesh", uri="gone.stl"))))
    [message] = problems(write("w.sdf", world(*[include("model://m")] * 2000)))
    assert "more than the limit of 2000 entities" in message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (world(), "is a world and not a model"),
        (
            sdf.sdf(model("m", link("a", sdf.solid()), link("b", pose(3), sdf.solid()))),
            "2 parts that no joint connects",
        ),
        (sdf.sdf(model("m")), "has no link"),
        (sdf.sdf(), "no <world> and no <model>"),
    ],
)
def test_what_is_not_one_entity_cannot_be_spawned(load, write, text, words):
    sim = load("empty_room")
    with pytest.raises(InputError, match=words):
        sim.spawn(write("it.sdf", text))
    assert sim.entities == []


def naming(path):
    texture = tags(material=tags(pbr=tags(metal=tags(albedo_map=path))))
    return [
        include(path),
        static("m", (), shape("mesh", uri=path)),
        static("m", (), shape("heightmap", uri=path, size="1 1 1")),
        static("m", look=texture),
    ]


@pytest.mark.parametrize("kind", range(4), ids=["include", "mesh", "height map", "texture"])
@pytest.mark.parametrize(
    "form", ["{}", "file://{}", "../secret/{name}", "model://../secret/{name}"]
)
def test_a_request_reads_nothing_outside_its_folders(write, tmp_path, kind, form):
    secret = write("secret/" + ("model.sdf", "a.stl", "a.png", "a.png")[kind], sdf.sdf(static("m")))
    home = write("home/readme", "").parent
    request = LoadWorld(text=world(naming(form.format(secret, name=secret.name))[kind]))
    with pytest.raises(InputError, match="outside the folders"):
        load_requested(request, (), Resolver(base=home, folders=(home,), confined=True))


def test_a_request_may_ask_to_skip_what_is_missing(tmp_path):
    (tmp_path / "a.stl").write_bytes(binary_stl(cuboid()))
    meshes = (static(name, (), shape("mesh", uri=f"{name}.stl")) for name in "ab")
    request = LoadWorld(text=world(*meshes, include("model://gone")), skip_bad_assets=True)
    loaded, skipped = load_requested(request, (), Resolver(base=tmp_path))
    assert [entity.name for entity in loaded.plan.entities] == ["a", "b", "ground_plane"]
    assert [("model://gone" in text, "b.stl" in text) for text in skipped[:2]] == [(1, 0), (0, 1)]
