"""Setting a world up for one navigation trial."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from roqsim.core import commands, shapes
from roqsim.core.standing import floor_level
from roqsim.errors import InputError, Origin, Problem, WorldError
from roqsim.export.occupancy import mobile_robots, occupancy_grid
from roqsim.geometry import Pose, Twist
from roqsim.session.session import Loaded, Session
from roqsim.world.config.entries import PEDESTRIAN_MODEL, Entry
from roqsim.world.maps.grid import FREE, Grid
from roqsim.world.planning.planner import Planner
from scenario_execution_roqsim.measuring.clearance import footprint, solid_geoms
from scenario_execution_roqsim.measuring.measurements import Measurements
from scenario_execution_roqsim.navigation.floor import Disc, Floor, Place, length_of
from scenario_execution_roqsim.navigation.variation import Draws, Planar, Route, Size

_ORIGIN = Origin("the campaign's pedestrians")
_OBSTACLE_HEIGHT = 1.2  # m
_OBSTACLE_COLOR = 0.9, 0.45, 0.1, 1.0
_JUST_ABOVE = 1e-9  # At a height of 0, a robot would be stood on whatever is under it.
_OTHERS_ROOM = 0.6  # The radius that is kept free around other robots and people, m.


@dataclass(frozen=True)
class Variation:
    """What a campaign asks of one trial. With no `goal`, the route is drawn.

    Unless `robot_is_placed`, the world may have put the robot on top of something.
    """

    trial: int
    seed: int
    start: Planar | None
    goal: Planar | None
    distance: tuple[float, float]
    robot_is_placed: bool
    obstacles: int
    obstacle_size: float
    obstacles_appear_within: float | None
    pedestrians: int
    pedestrian_speed: float


class Course:
    """The map and the robot's place in it. `route` is None in a run whose campaign has no goals."""

    def __init__(self, session: Session) -> None:
        self.route: Route | None = None
        self._session = session
        self._waiting: list[Disc] = []
        self._discs: list[Disc] = []
        self._people: list[str] = []
        self._appear_within: float | None = None

    @property
    def robot(self) -> str:
        """The one named `robot`, or else the first by name."""
        robots = mobile_robots(self._session.simulation.scene)
        if not robots:
            raise InputError("the world has no mobile robot; give the campaign a `robot`")
        return "robot" if "robot" in robots else robots[0]

    @property
    def start(self) -> Planar:
        if self.route:
            return self.route.start
        pose = self._pose(self.robot)
        return pose.position[0], pose.position[1], pose.yaw

    @functools.cached_property
    def grid(self) -> Grid:
        """Made when it is first needed, and so without what is spawned later."""
        return occupancy_grid(self._session.simulation, self._session.world.source_map)

    @functools.cached_property
    def _floor(self) -> Floor:
        return Floor.of(self.grid)

    def size_of(self, robot: str) -> Size:
        simulation = self._session.simulation
        corners = footprint(simulation.state, simulation.scene.frame(robot).body)
        return Size(float(np.ptp(corners, axis=0).min() / 2), float(np.hypot(*corners.T).max()))

    def shortest(self, robot: str, start: Place, goal: Place) -> float | None:
        """Around the map's obstacles and all of the trial's own, also those that have yet to appear."""
        floor = self._floor.with_discs(self._discs)
        way = floor.shortest_way(start, goal, self.size_of(robot).half_width)
        return None if way is None else length_of(way)

    def _pose(self, name: str) -> Pose:
        simulation = self._session.simulation
        return simulation.state.pose(simulation.scene.frame(name))

    def _move_robot(self, place: Planar) -> None:
        pose = Pose.at(*place[:2], yaw=place[2])
        self._session.execute(commands.SetEntityState(self.robot, pose, Twist()))

    def _hold_robot(self, wanted: Variation) -> Pose:
        """Put it where the map is to be made from: at its start, but never on top of what is there."""
        simulation, pose = self._session.simulation, self._pose(self.robot)
        x, y, z = pose.position
        if not wanted.robot_is_placed:
            z -= self._ground - floor_level(simulation.scene, simulation.state)
        x, y, yaw = wanted.start or (x, y, pose.yaw)
        if wanted.start or not wanted.robot_is_placed:
            pose = Pose.at(x, y, z or _JUST_ABOVE, yaw=yaw)
            self._session.execute(commands.SetEntityState(self.robot, pose, Twist()))
        return pose

    def _others(self) -> list[Disc]:
        scene = self._session.simulation.scene
        people = {name for name, entity in scene.entities.items() if entity.kind == "human"}
        names = sorted({*mobile_robots(scene), *people} - {self.robot})
        return [Disc(*self._pose(name).position[:2], _OTHERS_ROOM) for name in names]

    def arrange(self, wanted: Variation) -> None:
        """Put the robot at its start, and draw the rest. Raises InputError."""
        home, size = self._hold_robot(wanted), self.size_of(self.robot)
        x, y, _ = home.position
        draws = Draws(self._floor, size, wanted.seed, wanted.trial)
        if wanted.goal is None:
            apart = Draws(self._floor.with_discs(self._others()), size, wanted.seed, wanted.trial)
            self.route = apart.route((x, y), *wanted.distance)
        elif self.grid.at(x, y) == FREE:
            self.route = Route((x, y, home.yaw), wanted.goal)
        else:
            raise InputError(f"the start ({x:g}, {y:g}) is not free floor")
        if wanted.start or not wanted.goal:
            self._move_robot(self.route.start)
        self._discs = draws.obstacles(self.route, wanted.obstacles, wanted.obstacle_size)
        self._waiting, self._appear_within = list(self._discs), wanted.obstacles_appear_within
        walks = draws.pedestrians(self.route, self._discs, wanted.pedestrians)
        self._declare([list(map(list, walk)) for walk in walks], wanted.pedestrian_speed)

    def _declare(self, walks: list[list[list[float]]], speed: float) -> None:
        """As entities that the world has but that are not present, which `begin` then spawns."""
        session, problems, entries = self._session, list[Problem](), []
        for number, (first, second) in enumerate(walks, 1):
            pose = {"position": {"x": first[0], "y": first[1]}}
            keys = {"waypoints": [second, first], "speed": speed, "pose": pose, "present": False}
            entries.append(Entry.of("pedestrian", _ORIGIN, model=PEDESTRIAN_MODEL, **keys))
            entries[-1].label = f"trial_pedestrian_{number}"
        planner = Planner(session.world.resolver, problems)
        planner.plan(entries, [])
        if problems:
            raise WorldError(*problems)
        self._people = [entry.label for entry in entries if entry.spawns]
        world = replace(session.world, absent={**session.world.absent, **planner.absent})
        session.loaded = Loaded(world, session.simulation)

    def begin(self, measurements: Measurements) -> None:
        """Call it once the stack is ready, so that a trial does not depend on how long that took."""
        for name in self._people:
            self._session.execute(commands.Spawn(name=name))
        self.update(measurements)

    def update(self, measurements: Measurements) -> None:
        """Spawn the obstacles that are due."""
        if not self._waiting:
            return
        x, y, _ = self._pose(self.robot).position
        reach = math.inf
        if self._appear_within is not None:
            reach = self._appear_within + self.size_of(self.robot).radius
        for disc in [d for d in self._waiting if math.hypot(d.x - x, d.y - y) - d.radius <= reach]:
            self._waiting.remove(disc)
            spawn = commands.SpawnShape(
                "cylinder",
                (disc.radius, _OBSTACLE_HEIGHT),
                f"trial_obstacle_{self._discs.index(disc) + 1}",
                Pose.at(disc.x, disc.y, self._ground + _OBSTACLE_HEIGHT / 2),
                motion="static",
                color=_OBSTACLE_COLOR,
            )
            name = self._session.execute(spawn)
            if self._appear_within is not None:
                measurements.note("obstacle", f"{name} appeared", disc)

    @property
    def _ground(self) -> float:
        simulation = self._session.simulation
        state = simulation.state
        own = solid_geoms(state, simulation.scene.frame(self.robot).body)
        return float(shapes.bounding_box(state.model, state.data, own, np.eye(3)[2:])[0][0])
