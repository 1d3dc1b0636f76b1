"""Loading, unloading and listing worlds."""

from pytest import approx
from simulation_interfaces.msg import (
    TagsFilter,
)

from support import sdf
from support.lab import (
    BALL,
    EVERYONE,
    FAILED,
    MESHED,
    NO_WORLD,
    PAUSED,
    PLAYING,
    STOPPED,
    WRONG_STATE,
    entities,
    state,
)
from support.standard import load_request, spawn_request
from support.worlds import prop, robot, world


def test_loading_clears_everything_and_stops(sim, folders):
    current = sim.ok("GetCurrentWorld").world
    assert (current.name, current.description, current.tags) == (
        "lab",
        "A test lab",
        ["indoor", "lab"],
    )
    assert current.world_resource.uri == (folders[0] / "lab.yaml").as_uri()
    sim.step(10)
    assert sim.ok("LoadWorld", load_request(folders[1] / "yard.yaml")).world.name == "yard"
    assert (entities(sim), state(sim), sim.now()) == ([], STOPPED, 0)
    sim.until(lambda: not sim.node.count_publishers("/scan"))
    sim.ok("LoadWorld", load_request(text=world(robot(name="solo"))))
    assert entities(sim) == ["solo"]
    sim.ok("LoadWorld", load_request(text=BALL.replace("<body>", '<body name="b" pos="0 0 3">')))
    assert sim.truth("b").pose.position.z == 3


def test_an_sdf_world_is_loaded_and_an_sdf_robot_is_spawned_into_it(sim, folders):
    yard = sdf.world(sdf.static("crate", (3, 0, 0.5)))
    (folders[1] / "gazebo.world").write_text(yard)
    for request in (load_request(folders[1] / "gazebo.world"), load_request(text=yard)):
        sim.ok("LoadWorld", request)
        assert sorted(entities(sim)) == ["crate", "ground_plane"]
    assert sim.ok("SpawnEntity", spawn_request(text=sdf.sdf(sdf.rover()))).entity_name == "rover"
    sim.until(lambda: sim.node.count_publishers("/scan") and sim.node.count_subscribers("/cmd_vel"))
    assert sim.truth("rover").pose.position.z == approx(0, abs=2e-3)


def test_every_load_failure_has_its_code_and_leaves_the_world_alone(sim, folders):
    strict = {"fail_on_unsupported_element": True}
    (folders[0] / "evil.py").write_text(f"open({str(folders[0] / 'ran')!r}, 'w')")
    cases = [
        (load_request(folders[0] / "city.wbt"), 101),
        (load_request(text="<city/>"), 101),
        (load_request(), 102),
        (load_request("nowhere.yaml"), 102),
        (load_request(text="sim: ["), 103),
        (load_request(text="sim: {timestep: fast}"), 103),
        (load_request(text=world({"evil.py:Evil": {}})), 103),
        (load_request(text=world(prop("gone.xml", "gone"))), 104),
        (load_request(text=MESHED.format("gone.stl")), 104),
        (load_request(text=sdf.world(sdf.include("model://gone"))), 104),
        (load_request(text=sdf.world("<model>")), 103),
        (load_request(text=MESHED.format("notes.txt")), 105),
        (load_request(text=world({"periscope": {}}), **strict), 106),
        (load_request(text="sim: {weather: rain}", **strict), 106),
        (load_request(folders[2] / "marble.xml"), FAILED),
    ]
    assert [sim.code("LoadWorld", request) for request, _ in cases] == [code for _, code in cases]
    assert (entities(sim), state(sim)) == (EVERYONE, PAUSED)
    assert not (folders[0] / "ran").exists()


def test_unknown_elements_pass_by_default_and_bad_assets_on_request(sim):
    text = world(
        robot(lidar={"colour": "red"}, periscope={}), prop("gone.xml", "gone"), weather="rain"
    )
    lenient = {"ignore_missing_or_unsupported_assets": True}
    left_out = sim.ok("LoadWorld", load_request(text=text, **lenient)).result.error_message
    assert all(word in left_out for word in ("colour", "periscope", "gone.xml", "weather"))
    assert entities(sim) == ["robot"]
    assert (
        "gone.stl"
        in sim.ok(
            "LoadWorld", load_request(text=MESHED.format("gone.stl"), **lenient)
        ).result.error_message
    )


def test_without_a_world(sim):
    sim.ok("UnloadWorld")
    assert state(sim) == NO_WORLD
    assert [sim.code(service) for service in ("UnloadWorld", "GetCurrentWorld")] == [101, 101]
    assert [sim.set_state(target) for target in (STOPPED, PLAYING, PAUSED)] == [103] * 3
    for service in (
        "GetEntities",
        "StepSimulation",
        "ResetSimulation",
        "GetNamedPoses",
        "SpawnEntity",
    ):
        assert sim.code(service) == WRONG_STATE, service
    assert sim.ok("GetSpawnables").spawnables
    sim.until(lambda: not sim.node.count_publishers("/odom"))


def test_every_available_world_loads(sim):
    def available(**fields):
        return [w.name for w in sim.ok("GetAvailableWorlds", **fields).worlds]

    assert available(filter=TagsFilter(tags=["outdoor", "lab"])) == ["yard", "lab"]
    remote = ["https://worlds.invalid/"]
    assert sim.code("GetAvailableWorlds", additional_sources=remote) == FAILED
    assert available(additional_sources=remote, continue_on_error=True) == available()
    assert available(additional_sources=remote, offline_only=True) == available()
    for offered in sim.ok("GetAvailableWorlds").worlds:
        request = load_request(offered.world_resource.uri, fail_on_unsupported_element=True)
        sim.ok("LoadWorld", request)
