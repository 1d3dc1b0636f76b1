"""Finding Gazebo's models: beside a world, on its variables, in packages and in Fuel's cache."""

import os
import pickle
import shlex

import pytest

from roqsim.errors.refusals import (
    ForbiddenPathError,
    MissingAssetError,
    MissingFileError,
    MissingModelError,
)
from roqsim.inputs import fuel, gazebo, reads
from roqsim.inputs.resources import Resolver
from roqsim.inputs.suffixes import MODEL_SUFFIXES
from roqsim.world import catalog

FUEL = "https://fuel.gazebosim.org/1.0/OpenRobotics/models"
CACHE = "home/.gz/fuel/fuel.gazebosim.org/openrobotics/models"
MODEL = '<sdf version="1.6"><model name="m"><link name="l"/></model></sdf>'
WORLD = '<sdf version="1.6"><world name="w"/></sdf>'


@pytest.fixture(autouse=True)
def no_gazebo(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in (*gazebo.VARIABLES, *fuel.VARIABLES):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def model(write):
    """Writes a model's folder, and returns its SDF file."""

    def make(folder, config='<model><sdf version="1.6">model.sdf</sdf></model>'):
        write(f"{folder}/model.config", config)
        write(f"{folder}/meshes/a.stl", folder)
        return write(f"{folder}/model.sdf", MODEL)

    return make


@pytest.fixture
def world(write):
    """Makes the resolver of a world in project/worlds/indoor."""
    folder = write("project/worlds/indoor/room.world", WORLD).parent
    return lambda **fields: Resolver(**fields).at(folder).near(folder)


def package(name, export=""):
    return f"<package><name>{name}</name><export>{export}</export></package>"


@pytest.mark.parametrize(
    "folder",
    ["project/worlds/indoor", "project/worlds/indoor/models", "project/models",
     "home/.gazebo/models"],
)  # fmt: skip
@pytest.mark.parametrize("uri", ["model://chair", " model://chair/\n", "chair", "package://chair"])
def test_a_model_is_found_near_the_world(model, world, folder, uri):
    file = model(f"{folder}/chair")
    assert world().sdf_model(uri) == file
    assert world().file("model://chair/meshes/a.stl").read_text() == f"{folder}/chair"


@pytest.mark.parametrize("variable", gazebo.VARIABLES)
def test_a_request_may_read_the_folders_on_a_variable(model, world, variable, monkeypatch):
    file, private = model("far/away/chair"), model("far/private/chair")
    monkeypatch.setenv(variable, f":/nowhere:{file.parents[1]}:")
    resolver = world(confined=True)
    assert resolver.sdf_model("model://chair") == file
    assert resolver.file("file://chair/meshes/a.stl").read_text() == "far/away/chair"
    for uri in (str(private.parent), "model://chair/../../private/chair"):
        with pytest.raises((ForbiddenPathError, MissingModelError)):
            resolver.sdf_model(uri)


def test_being_near_permits_nothing(model, world):
    model("project/models/chair")
    with pytest.raises(MissingModelError, match="--resource-dir"):
        world(confined=True).sdf_model("model://chair")


def test_a_config_cannot_lead_a_request_out_of_its_folders(model, world, write):
    folder = model("open/chair", "<sdf>../../private.sdf</sdf>").parents[1]
    write("private.sdf", MODEL)
    with pytest.raises(ForbiddenPathError):
        world(folders=(folder,), confined=True).sdf_model("model://chair")


def test_a_distant_model_finds_its_siblings_and_the_models_of_the_world(model, world):
    chair, leg, desk = model("a/b/c/d/chair"), model("a/b/c/d/leg"), model("project/models/desk")
    resolver = world().at(chair.parent)
    assert [resolver.sdf_model(f"model://{name}") for name in ("leg", "desk")] == [leg, desk]
    assert resolver.sdf_model("../leg").resolve() == leg


def test_a_model_in_a_renamed_folder_finds_its_own_files(model, world):
    file = model("download-3", "<model><name>Office Chair</name></model>")
    resolver = world().at(file.parent)
    assert resolver.file("model://office_chair/meshes/a.stl").read_text() == "download-3"
    with pytest.raises(MissingModelError):
        resolver.file("model://desk/meshes/a.stl")


def test_a_folder_that_only_shares_the_name_is_passed_over(model, world, write):
    write("project/worlds/chair/notes.txt", "")
    assert model("project/models/chair") == world().sdf_model("model://chair")


@pytest.mark.parametrize("folder", ["install/share/props", "props"], ids=["installed", "source"])
def test_a_model_is_found_through_an_export(model, world, write, folder, tmp_path, monkeypatch):
    export = (
        '<!-- <gazebo_ros gazebo_model_path="${prefix}/old"/> -->'
        '<gazebo_ros gazebo_model_path="${prefix}/none:${prefix}/things"/>'
    )
    manifest = write(f"{folder}/package.xml", package("props", export))
    write("project/package.xml", package("project"))
    write("install/share/ament_index/resource_index/packages/props", "")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    model(f"{folder}/old/chair")
    file = model(f"{folder}/things/chair")
    with reads.watching() as read:
        assert world().sdf_model("model://chair") == file
    assert set(filter(os.path.isfile, read)) == {manifest, file, file.with_name("model.config")}


@pytest.mark.parametrize("scheme", ["model", "package"])
def test_a_model_is_found_in_a_package_by_its_name(model, world, write, scheme):
    write("project/package.xml", package("my_project"))
    assert model("project/parts/chair") == world().sdf_model(f"{scheme}://my_project/parts/chair")


@pytest.mark.parametrize(
    ("config", "name"),
    [
        ("<sdf version='1.9'>a.sdf</sdf><sdf version='1.10'>b.sdf</sdf><sdf>a.sdf</sdf>", "b.sdf"),
        ('\n <?xml version="1.0"?><model><name>A & B</name><sdf>\n a.sdf </sdf>', "a.sdf"),
        ('<sdf version="1.5">a.sdf</sdf><!-- <sdf version="1.6">b.sdf</sdf> -->', "a.sdf"),
        ('<sdf version="1.5">a.sdf</sdf><sdf version="1.6">lost.sdf</sdf>', "a.sdf"),
        ("", "model.sdf"),
    ],
)
def test_the_config_chooses_the_newest_file(model, write, config, name):
    folder = model("chair", config).parent
    write("chair/a.sdf", MODEL)
    write("chair/b.sdf", MODEL)
    assert Resolver().find(str(folder), "model", MODEL_SUFFIXES) == folder / name


def test_a_config_that_names_no_existing_file_is_an_error(write):
    folder = write("chair/model.config", "<sdf>lost.sdf</sdf>").parent
    with pytest.raises(MissingAssetError, match=r"model\.config names 'lost\.sdf'"):
        Resolver().sdf_model(str(folder))


@pytest.mark.parametrize(
    ("address", "version"),
    [
        (f"{FUEL}/Office Chair", "10"),
        (f"{FUEL}/office%20chair/", "10"),
        (f"{FUEL}/Office Chair/tip", "10"),
        (f"{FUEL}/Office Chair/9", "9"),
        ("https://fuel.ignitionrobotics.org/OpenRobotics/models/Office Chair", "10"),
    ],
)
@pytest.mark.parametrize("name", ["office chair", "office%20chair", "Office Chair"])
def test_a_fuel_address_is_found_in_the_cache(model, world, write, address, version, name):
    files = {number: model(f"{CACHE}/{name}/{number}") for number in ("9", "10")}
    write(f"{CACHE}/{name}/11/interrupted.zip", "")
    resolver = world(confined=True)
    assert resolver.sdf_model(address) == files[version]
    mesh = resolver.file(f"{address}/files/meshes/a.stl")
    assert mesh == files[version].parent / "meshes/a.stl"


def test_a_request_may_not_read_the_settings_in_the_cache(model, world, write, monkeypatch):
    settings = write("cache/config.yaml", "private-token: mine")
    monkeypatch.setenv("GZ_FUEL_CACHE_PATH", str(settings.parent))
    file = model("cache/fuel.gazebosim.org/openrobotics/models/chair/1")
    assert world(confined=True).sdf_model(f"{FUEL}/Chair") == file
    for uri in (str(settings), f"{FUEL}/Chair/1/files/../../../../../config.yaml"):
        with pytest.raises(ForbiddenPathError):
            world(confined=True).file(uri)


def test_a_missing_model_says_how_to_fetch_it(model, world):
    model(f"{CACHE}/tom's chair/1")
    address = f"{FUEL}/Tom's Chair/2"
    with pytest.raises(MissingModelError) as caught:
        world().file(f"{address}/files/meshes/a.stl")
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.uri == address
    assert shlex.split(error.fetch) == ["gz", "fuel", "download", "-u", address]
    with pytest.raises(MissingModelError, match="GZ_SIM_RESOURCE_PATH") as caught:
        world().file("model://chair/meshes/a.stl")
    assert caught.value.uri == "model://chair"


def test_a_file_that_a_model_lacks_is_not_a_missing_model(model, world):
    model("project/models/chair")
    with pytest.raises(MissingFileError, match=r"models/chair/meshes/b\.stl' does not exist"):
        world().file("model://chair/meshes/b.stl")
    with pytest.raises(MissingFileError, match=r"project/models/chair/meshes/A\.stl.*'a\.stl'"):
        world().file("file://models/chair/meshes/A.stl")


def test_the_ground_and_the_sun_are_built_in_unless_the_user_has_them(model, world):
    resolver = world(confined=True)
    for uri in ("model://ground_plane", f"{FUEL}/Ground Plane", f"{FUEL}/Ground%20Plane/1"):
        assert "<plane>" in resolver.sdf_model(uri).read_text()
    for uri in ("model://sun", "sun", f"{FUEL}/Sun"):
        assert "<light" in resolver.sdf_model(uri).read_text()
    assert model("project/models/sun") == world().sdf_model("model://sun")
    assert model(f"{CACHE}/sun/3") == world().sdf_model(f"{FUEL}/Sun")


def test_one_load_searches_once_and_the_next_sees_changes(model, world, monkeypatch):
    far, resolver = model("project/models/chair"), world()
    assert resolver.sdf_model("model://chair") == far
    with pytest.raises(MissingModelError):
        resolver.sdf_model("model://desk")
    near = model("project/worlds/chair")
    with monkeypatch.context() as patch:
        patch.delattr(os, "stat")
        assert resolver.at(resolver.base).sdf_model("model://chair") == far
        with pytest.raises(MissingModelError):
            resolver.sdf_model("model://desk")
    assert world().sdf_model("model://chair") == near


def test_a_target_is_found_by_each_kind_of_name(model, write, tmp_path, monkeypatch):
    file, room = model("things/models/chair"), write("worlds/room.sdf", WORLD)
    monkeypatch.setenv("GZ_SIM_RESOURCE_PATH", str(room.parent))
    resolver = Resolver(tmp_path / "elsewhere", (tmp_path / "things",))
    for name in ("chair", "model://chair", "things:chair", file.parent.as_uri(), str(file)):
        assert resolver.find(name, "model", MODEL_SUFFIXES) == file
    assert resolver.find("room.sdf", "world", MODEL_SUFFIXES) == room
    with pytest.raises(MissingFileError, match="model://desk was not found"):
        resolver.find("model://desk", "model", MODEL_SUFFIXES)


def test_a_name_means_the_urdf_where_there_is_an_sdf_file_too(write):
    write("bot.sdf.xacro", MODEL)
    urdf = write("bot.urdf.xacro", "<robot/>")
    assert Resolver(urdf.parent).find("bot", "model", MODEL_SUFFIXES) == urdf


def test_sdf_worlds_and_models_are_listed_apart(model, write, tmp_path, monkeypatch):
    model("mine/models/chair", "<model><description>\n A chair. </description></model>")
    model("theirs/desk")
    write("mine/worlds/room.sdf.xacro", WORLD)
    write("mine/worlds/hall/hall.world", WORLD)
    write("mine/lamp.sdf", f"<!-- <world> -->{MODEL}")
    monkeypatch.setenv("GAZEBO_MODEL_PATH", f"{tmp_path}/theirs:{tmp_path}/mine/models")
    resolver = Resolver(folders=(tmp_path / "mine",), confined=True)
    worlds, models = (
        sorted((x.name, x.description) for x in found if x.uri.startswith(tmp_path.as_uri()))
        for found in (catalog.list_worlds(resolver).found, catalog.list_models(resolver).found)
    )
    assert worlds == [("hall", ""), ("room", "")]
    assert models == [("chair", "A chair."), ("desk", ""), ("lamp", "")]
