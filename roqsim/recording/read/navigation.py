"""A navigation stack's costmaps and plans at each moment, and where it believed its robot was."""

import bisect
import functools
import logging
import math
import operator
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from roqsim.core import shapes
from roqsim.core.scene import Scene
from roqsim.geometry import Pose
from roqsim.messages import Odometry, Transforms
from roqsim.physics.state import State
from roqsim.recording.format import navigation as stored
from roqsim.recording.format.store import Store
from roqsim.recording.read.stored_outputs import DAMAGE, Line, MessageLog
from roqsim.render.costmap_picture import Belief, CostmapKind, Figure, Grid, Points
from roqsim.render.views import Moment

_Value = TypeVar("_Value")

_SIDES = 36

_log = logging.getLogger("roqsim")


class _Samples(Protocol):
    times: NDArray[np.float64]

    def __getitem__(self, index: int) -> Moment: ...


class _Robot:
    """A mobile robot at one sample. `odom` is its odometry's frame in the world, which drifts."""

    def __init__(self, name: str, scene: Scene, state: State) -> None:
        self._name, self._scene, self._state = name, scene, state
        ports = [port for port in scene.ports.values() if port.entity == name]
        commands = [port for port in scene.velocity_inputs() if port in ports]
        drive = [port for port in ports if commands and port.component == commands[0].component]
        self.base = _level(state.pose(scene.frame(name)))
        self.odom, self.odom_frame, self.has_tf = Pose(), "odom", False
        for port in drive:
            if port.endpoint.kind is Odometry and (read := getattr(port.endpoint, "read", None)):
                odometry: Odometry = read(state)
                self.base = self._link(odometry.child_frame)
                self.odom = self.base @ _inverse(_level(odometry.pose))
                self.odom_frame = odometry.frame
                self.has_tf = any(other.endpoint.kind is Transforms for other in drive)

    def _link(self, link: str) -> Pose:
        return _level(self._state.pose(self._scene.link(self._name, link)))

    def located(self) -> Pose:
        """The frame that AMCL locates, in the odometry's frame."""
        links = {link.child for link in self._scene.entity(self._name).links}
        pose = self._link("base_footprint") if "base_footprint" in links else self.base
        return pose.relative_to(self.odom)

    def figure(self) -> Figure:
        """In the world."""
        model, body = self._state.model, self._scene.frame(self._name).body
        geoms = np.flatnonzero(model.body_rootid[model.geom_bodyid] == body)
        angles = self.base.yaw + np.linspace(0, math.tau, _SIDES, endpoint=False)
        axes, reach = shapes.reach_around(model, self._state.data, geoms, angles)
        pairs = np.column_stack((np.arange(_SIDES), np.roll(np.arange(_SIDES), -1)))
        corners = np.linalg.solve(axes[pairs, :2], reach[pairs, None])[..., 0]
        centre, ahead = np.array(self.base.position[:2]), axes[0, :2]
        front = centre + ahead * (reach[0] - centre @ ahead)
        return Figure(corners.astype(np.float64), np.array([centre, front]))


class NavigationLog:
    """That of one episode. Raises RecordingError where it is damaged."""

    def __init__(self, store: Store, messages: MessageLog, samples: _Samples) -> None:
        self._store, self._messages, self._samples = store, messages, samples
        self._grids: dict[str, tuple[int, Grid]] = {}
        self._correction = functools.lru_cache(8)(self._odom_in_map)
        self._warn = functools.cache(_log.warning)

    @functools.cached_property
    def _lines(self) -> dict[str, list[Line]]:
        return self._messages.starting_with(stored.PREFIX)

    @property
    def costmaps(self) -> dict[str, list[CostmapKind]]:
        robots = sorted({key.split(":", 2)[-1] for key in self._lines})
        kinds = {
            robot: [k for k in get_args(CostmapKind) if stored.key_of(k, robot) in self._lines]
            for robot in robots
        }
        return {robot: found for robot, found in kinds.items() if found}

    def belief(self, robot: str, kind: CostmapKind, time: float) -> Belief | None:
        grid = self._decoded(self.grid, robot, kind, time)
        now = self._robot(robot, bisect.bisect_left(self._samples.times, time))
        if not (grid and now):
            return None
        if not now.has_tf:
            self._warn("%s is drawn by its drive's odometry, which Nav2 did not get on tf", robot)
        estimate = self._decoded(self.estimate, robot, time)
        correction = self._correction(robot, estimate) if estimate else None

        def in_map(frame: str) -> Pose | None:
            """A frame's pose in the map, or None for the map's own. Frames may have a prefix."""
            return (correction or now.odom) if frame.endswith(now.odom_frame) else None

        odom = in_map(grid.frame)
        from_map = _inverse(odom) if odom else Pose()
        plan = self._decoded(self.plan, robot, time) or stored.Plan("", np.empty((0, 2)))
        points = _moved(from_map @ (in_map(plan.frame) or Pose()), plan.points)
        true, believed = now.figure(), None
        if odom or correction:
            error = from_map @ (correction or now.odom) @ _inverse(now.odom)
            believed = Figure(*(_moved(error, part) for part in true))
        return Belief(grid, points, believed, None if odom else true)

    def grid(self, robot: str, kind: CostmapKind, time: float) -> Grid | None:
        """The newest by `time`, as are the plan and the estimate."""
        key = stored.key_of(kind, robot)
        if not (lines := self._until(key, time)):
            return None
        done, grid = self._grids.get(key, (0, None))
        if done > len(lines):
            done, grid = 0, None
        wholes = (n for n in reversed(range(done, len(lines))) if stored.is_whole_grid(lines[n][2]))
        for line in lines[next(wholes, done) :]:
            grid = stored.decode_grid(line.message, grid)
        assert grid
        self._grids[key] = len(lines), grid
        return grid

    def plan(self, robot: str, time: float) -> stored.Plan | None:
        lines = self._until(stored.key_of("plan", robot), time)
        return stored.decode_plan(lines[-1].message) if lines else None

    def estimate(self, robot: str, time: float) -> stored.Estimate | None:
        lines = self._until(stored.key_of("estimate", robot), time)
        return stored.decode_estimate(lines[-1].message) if lines else None

    def _until(self, key: str, time: float) -> Sequence[Line]:
        lines = self._lines.get(key, [])
        return lines[: bisect.bisect_right(lines, time, key=operator.attrgetter("time"))]

    def _decoded(self, read: Callable[..., _Value], *arguments: object) -> _Value:
        try:
            return read(*arguments)
        except DAMAGE as error:
            raise self._store.damaged(f"a message of its navigation stack: {error}") from None

    def _robot(self, name: str, index: int) -> _Robot | None:
        sample = self._samples[index]
        return _Robot(name, sample.scene, sample.state) if name in sample.scene.entities else None

    def _odom_in_map(self, robot: str, estimate: stored.Estimate) -> Pose | None:
        """The transform that the localiser published with an estimate, from the odometry of that time."""
        times = self._samples.times
        if not times[0] <= estimate.time <= times[-1]:
            return None
        place = float(np.interp(estimate.time, times, np.arange(len(times))))
        before, after = (self._robot(robot, whole(place)) for whole in (math.floor, math.ceil))
        if not (before and after):
            return None
        start, share = before.located(), place % 1
        motion = after.located().relative_to(start)
        x, y, _ = motion.position
        located = start @ Pose.at(share * x, share * y, yaw=share * motion.yaw)
        return Pose.at(estimate.x, estimate.y, yaw=estimate.yaw) @ _inverse(located)


def _level(pose: Pose) -> Pose:
    return Pose.at(*pose.position[:2], yaw=pose.yaw)


def _inverse(pose: Pose) -> Pose:
    return Pose().relative_to(pose)


def _moved(pose: Pose, points: Points) -> Points:
    return points @ pose.matrix[:2, :2].T + pose.position[:2]
