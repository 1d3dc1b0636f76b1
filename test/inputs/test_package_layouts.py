"""Packages that are installed as links, and packages that are not built."""

import numpy as np
import pytest

from roqsim.errors.refusals import ForbiddenPathError, MissingAssetError, MissingFileError
from roqsim.inputs import reads
from roqsim.inputs.resources import Resolver
from roqsim.world.models.loading import load_model

from support.urdf import binary_stl, box, cuboid, extent, link, robot

BUILD_FIRST = "build and source the package first"
MOVE = "install(DIRECTORY description/urdf DESTINATION share/moved)"


@pytest.fixture
def linked(write, tmp_path, monkeypatch):
    """The resolver of a request, with `gate` installed as by `colcon build --symlink-install`."""
    share = write("install/share/ament_index/resource_index/packages/gate", "").parents[3] / "gate"
    (share / "sub").mkdir(parents=True)
    (share / "a.stl").symlink_to(write("src/gate/a.stl", "a"))
    (share / "meshes").symlink_to(write("src/gate/meshes/b.stl", "b").parent)
    write("src/gate/private.stl", "not installed")
    write("install/share/gate/other.stl", "installed")
    write("src/gate/other.stl", "not installed")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    return Resolver(tmp_path / "world", (tmp_path / "world",), confined=True)


@pytest.mark.parametrize("path", ["sub/../a.stl", "../gate/a.stl", "meshes/../a.stl"])
def test_a_request_may_go_up_within_an_installed_package(linked, path):
    assert linked.file(f"package://gate/{path}").read_text() == "a"


@pytest.mark.parametrize(
    "path",
    [
        "meshes/../private.stl",
        "meshes/../other.stl",
        "../../../src/gate/private.stl",
        "sub/%2E%2E/../../../src/gate/a.stl",
    ],
)
def test_a_request_may_not_go_up_out_of_an_installed_package(linked, path):
    with pytest.raises(ForbiddenPathError):
        linked.file(f"package://gate/{path}")


@pytest.fixture
def unbuilt(write, tmp_path):
    """The resolver within a package that has description/urdf/part.xacro, and that build file."""

    def unbuilt(text):
        write("moved/package.xml", "<package><name>moved</name></package>")
        write("moved/description/urdf/part.xacro", robot(link("a", box("1 2 3"))))
        write("moved/setup.py" if "data_files" in text else "moved/CMakeLists.txt", text)
        return Resolver(tmp_path / "moved/description")

    return unbuilt


@pytest.mark.parametrize(
    "text",
    [
        MOVE,
        "project(moved)\nINSTALL(\n DIRECTORY launch description/urdf # (A remark\n"
        ' DESTINATION "share/${PROJECT_NAME}/")',
        "install(DIRECTORY description/ DESTINATION ${CATKIN_PACKAGE_SHARE_DESTINATION})",
        "install(DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/description/urdf/\n"
        " DESTINATION share/moved/urdf FILES_MATCHING PATTERN *.xacro PATTERN old EXCLUDE)",
        "install(FILES description/urdf/part.xacro DESTINATION share/moved/urdf)",
        "file(GLOB all description/urdf/*)\ninstall(FILES ${all} DESTINATION share/moved/urdf)",
        "set(dirs meshes)\nlist(APPEND dirs urdf)\nforeach(dir ${dirs})\n"
        " install(DIRECTORY description/${dir}/ DESTINATION share/moved/${dir})\nendforeach()",
        "ament_auto_package(INSTALL_TO_SHARE launch description/urdf)",
        "add_subdirectory(description)",
        f"if(A)\n{MOVE}\nelse()\n{MOVE}\nendif()",
        "name = 'moved'\nsetup(data_files=[('share/' + name + '/urdf', glob('description/urdf/*'))])",
        "name = 'moved'\ndata_files = []\ndata_files.append((os.path.join('share', name, 'urdf'),"
        " [f'description/urdf/part.xacro']))",
    ],
    ids=range(12),
)
def test_a_path_in_an_unbuilt_package_follows_its_install_rules(unbuilt, write, tmp_path, text):
    write("moved/description/CMakeLists.txt", "install(DIRECTORY urdf DESTINATION share/moved)")
    path = unbuilt(text).file("package://moved/urdf/part.xacro")
    assert path == tmp_path / "moved/description/urdf/part.xacro"


def test_the_installed_file_wins_and_one_that_is_not_installed_is_still_found(unbuilt, write):
    resolver = unbuilt(MOVE + "install(FILES new.txt DESTINATION share/moved RENAME old.txt)")
    for name in ("old.txt", "new.txt"):
        write(f"moved/{name}", name)
    assert resolver.file("package://moved/old.txt").read_text() == "new.txt"
    assert resolver.file("package://moved/new.txt").read_text() == "new.txt"


@pytest.mark.parametrize(
    "text",
    [
        "project(moved)",
        f"# {MOVE}\n#[[\n{MOVE}\n]]",
        MOVE.replace("share/moved", "share/other"),
        MOVE.replace(")", " PATTERN *.xacro EXCLUDE)"),
        MOVE.replace("description", "$ENV{KIND}"),
        MOVE + MOVE.replace("description", "other"),
        MOVE + MOVE.replace("description", "${CMAKE_CURRENT_BINARY_DIR}"),
        "set(d other)\nif(A)\nset(d description)\nendif()\n" + MOVE.replace("description", "${d}"),
        "setup(data_files=everything_below('description'))",
    ],
    ids=range(9),
)
def test_where_the_rules_give_no_one_file_the_error_says_to_build(unbuilt, write, text):
    resolver = unbuilt(text)
    write("moved/other/urdf/part.xacro", robot(link("other")))
    with pytest.raises((MissingFileError, MissingAssetError), match=BUILD_FIRST):
        resolver.file("package://moved/urdf/part.xacro")


def test_xacro_sees_an_unbuilt_package_as_it_would_be_installed(unbuilt, write, tmp_path):
    resolver = unbuilt(MOVE + "install(DIRECTORY cad/ DESTINATION share/moved/meshes)")
    write("moved/cad/sizes.yaml", "scale: 2")
    (tmp_path / "moved/cad/a.stl").write_bytes(binary_stl(cuboid()))
    scale = "${xacro.load_yaml('../meshes/sizes.yaml').scale}"
    mesh = f'<mesh filename="file://$(find moved)/meshes/a.stl" scale="1 1 {scale}"/>'
    write("moved/description/urdf/part.xacro", robot(link("a", mesh)))
    top = write("moved/top.xacro", robot('<xacro:include filename="$(find moved)/urdf/p*.xacro"/>'))
    with reads.watching() as read:
        model = load_model(str(top), resolver)
    assert np.ptp(extent(model, "a"), axis=0) == pytest.approx((1, 2, 6))
    assert f"file://{tmp_path}/moved/cad/a.stl" in model.urdf
    assert {"CMakeLists.txt", "part.xacro", "sizes.yaml"} <= {path.name for path in read}
    write("moved/CMakeLists.txt", "project(moved)")
    with pytest.raises((MissingFileError, MissingAssetError), match=BUILD_FIRST):
        load_model(str(top), resolver)


def test_an_optional_include_may_be_absent_but_not_ambiguous(unbuilt, write, tmp_path):
    unbuilt(MOVE + MOVE.replace("description", "other"))
    request = Resolver(folders=(tmp_path / "moved",), confined=True)
    include = '<xacro:include filename="$(find {})/urdf/part.xacro" optional="true"/>'
    top = str(write("moved/top.xacro", robot(include.format("moved"), include.format("absent"))))
    for _ in ("expanded", "cached"):
        assert np.ptp(extent(load_model(top, request), "a"), axis=0) == pytest.approx((1, 2, 3))
    write("moved/other/urdf/part.xacro", robot(link("other")))
    with pytest.raises(MissingAssetError, match=BUILD_FIRST):
        load_model(str(write("moved/again.xacro", robot(include.format("moved")))), request)


def test_an_install_rule_leads_a_request_nowhere_that_it_may_not_read(unbuilt, write, tmp_path):
    unbuilt("install(FILES ../private.txt DESTINATION share/moved)")
    write("private.txt", "")
    with pytest.raises(ForbiddenPathError):
        Resolver(folders=(tmp_path / "moved",), confined=True).file("package://moved/private.txt")
