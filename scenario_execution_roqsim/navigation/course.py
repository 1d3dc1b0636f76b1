"""Setting a world up for one navigation trial."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from roqsim.core import commands, shapes
from roqsim.core.standing import floor_level
from roqsim.errors import InputError, Origin, Problem, WorldError
from roqsim.export.occupancy import ground_cells, mobile_robots, occupancy_grid
from roqsim.geometry import Pose, Twist
from roqsim.session.session import Loaded, Session
from roqsim.world.config.entries import PEDESTRIAN_MODEL, Entry
from roqsim.world.maps.grid import FREE, UNKNOWN, Grid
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
_SMALLEST_BUILDING = 9.0  # A smaller enclosed area is a shed or a box in an open world, m².
_OTHER_LEVEL = 0.1  # m


@dataclass(frozen=True)
class Variation:
    """What a campaign asks of one trial. With no `goal`, the route is drawn.

    With `through_doors`, a drawn route must be able to lead into every room.
    """

    trial: int
    seed: int
    start: Planar | None
    goal: Planar | None
    distance: tuple[float, float]
    through_doors: bool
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
        self._goals: list[tuple[float, float]] = []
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
        session = self._session
        return occupancy_grid(session.simulation, session.world.source_map, goals=self._goals)

    @functools.cached_property
    def _floor(self) -> Floor:
        return Floor.of(self.grid)

    def _level(self) -> Floor | None:
        """The floor at the robot's own height, without what lies beyond a drop. None on terrain."""
        ground = ground_cells(self._session.simulation, self.grid, self._ground)
        if ground is None:
            return None
        floor, cells = self._floor, np.where(ground, self.grid.cells, UNKNOWN)
        return floor if ground.all() else Floor.of(replace(self.grid, cells=cells))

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

    def _put_robot(self, place: Planar, z: float) -> None:
        pose = Pose.at(*place[:2], z, yaw=place[2])
        self._session.execute(commands.SetEntityState(self.robot, pose, Twist()))

    def _stand_robot(self, place: Planar, level: Floor | None) -> bool:
        """On that `level` if it has floor there, or else on the ground. Says if it changed its level."""
        z = self._pose(self.robot).position[2]
        self._put_robot(place, 0.0)
        if abs(self._pose(self.robot).position[2] - z) <= _OTHER_LEVEL:
            return False
        if level and level.room_at(np.array([place[:2]]))[0] > 0:
            self._put_robot(place, z or _JUST_ABOVE)
            return False
        return True

    def _hold_robot(self, wanted: Variation) -> Planar:
        """Put it where the map is to be made from: at its start, but never on top of what is there."""
        simulation, pose = self._session.simulation, self._pose(self.robot)
        x, y, z = pose.position
        place, is_placed = wanted.start or (x, y, pose.yaw), self._session.world.robot_is_placed
        if not is_placed:
            z -= self._ground - floor_level(simulation.scene, simulation.state)
        if wanted.start or not is_placed:
            self._put_robot(place, z or _JUST_ABOVE)
        if not (is_placed or wanted.goal) and (inside := self._inside_building()):
            place = *inside, pose.yaw
            self._put_robot(place, z or _JUST_ABOVE)
        return place

    def _inside_building(self) -> tuple[float, float] | None:
        """The world's origin, where an added robot stands, may be outdoors or in a cupboard."""
        simulation, source = self._session.simulation, self._session.world.source_map
        floor = Floor.of(occupancy_grid(simulation, source, robots_are_placed=False))
        place, area = floor.largest_area(self.size_of(self.robot).passing)
        return place if area >= _SMALLEST_BUILDING else None

    def _others(self) -> list[Disc]:
        scene = self._session.simulation.scene
        people = {name for name, entity in scene.entities.items() if entity.kind == "human"}
        names = sorted({*mobile_robots(scene), *people} - {self.robot})
        return [Disc(*self._pose(name).position[:2], _OTHERS_ROOM) for name in names]

    def arrange(self, wanted: Variation) -> None:
        """Put the robot at its start, and draw the rest. Raises InputError."""
        self._goals = [wanted.goal[:2]] if wanted.goal else []
        home, size = self._hold_robot(wanted), self.size_of(self.robot)
        level = self._level()
        floor = level or self._floor
        if wanted.goal is None:
            if wanted.through_doors and not floor.joins_all(home, size.passing, size.turning):
                raise InputError(
                    f"door_width: goals are drawn only through doors of over {2 * size.passing:.2f} m, "
                    "which is 30 cm wider than the robot; widen the doors, or list the goals"
                )
            draws = Draws(floor.with_discs(self._others()), size, wanted.seed, wanted.trial)
            self.route = draws.route(home, *wanted.distance)
        elif self.grid.at(*home[:2]) == FREE:
            self.route = Route(home, wanted.goal)
        else:
            raise InputError(f"the start ({home[0]:g}, {home[1]:g}) is not free floor")
        if not wanted.goal:
            self._stand_robot(self.route.start, level)
        elif wanted.start and self._stand_robot(wanted.start, level):
            del self.grid, self._floor  # They are of the level that it has left.
        if not (wanted.obstacles or wanted.pedestrians):
            return
        floor = (self._level() or self._floor).with_discs(self._others())
        draws = Draws(floor, size, wanted.seed, wanted.trial)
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
