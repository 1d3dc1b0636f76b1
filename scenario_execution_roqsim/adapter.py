"""A world as scenario-execution's SimulationInterface: the runner owns the loop."""

import logging
import os
import sys
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any, ClassVar

from py_trees.blackboard import Blackboard
from scenario_execution.scenario_execution_base import ScenarioExecutionConfig
from scenario_execution.simulation import SimulationInterface

from roqsim.core.commands import RunState
from roqsim.core.pacing import Pacer
from roqsim.core.schedule import exact
from roqsim.errors import InputError, Origin, RoqsimError, StateError
from roqsim.inputs import reads
from roqsim.inputs.resources import Resolver
from roqsim.run import values
from roqsim.run.declaration import Given
from roqsim.run.options import RecordingOptions
from roqsim.run.recording import start_recording
from roqsim.session import runner
from roqsim.session.session import Session
from roqsim.world.config import overrides
from roqsim.world.config.entries import Entry
from roqsim.world.config.overrides import Override
from roqsim.world.loader import World, load_world
from scenario_execution_roqsim.navigation.trial import Trial
from scenario_execution_roqsim.options import ScenarioOptions

_DEFAULT_TIMESTEP = Fraction(1, 500)

_log = logging.getLogger("roqsim")


def _in_ros_runner() -> bool:
    """Whether this process is a ROS node already, as scenario_execution_ros is."""
    rclpy = sys.modules.get("rclpy")
    return bool(rclpy and rclpy.ok())


def _scenario_folder() -> Path | None:
    folder = ScenarioExecutionConfig().scenario_file_directory
    return Path(folder) if folder else None


def near_scenario(reference: str) -> str:
    """The file of that name in the scenario's folder, if there is one, or else `reference`."""
    path = (_scenario_folder() or Path()) / reference
    reads.note(path)
    return str(path.absolute()) if os.path.isfile(path) else reference


class MujocoSim(SimulationInterface):  # type: ignore[misc]
    """Every scenario gets a newly built world, so nothing leaks from one into the next.

    The arguments are for a campaign. `world` and `changes` win over the scenario's parameters,
    `options` win over the variables of ScenarioOptions, and `folder` replaces the working folder.

    The ROS runner passes no simulation to the actions, and ticks them outside the stepping thread.
    So the actions use the instance in `running`, and every caller holds its `lock`.
    """

    running: ClassVar["MujocoSim | None"] = None
    _caught_errors: type[Exception] = Exception  # These fail only the running scenario.

    def __init__(
        self,
        world: str = "",
        changes: Sequence[Override] = (),
        options: Given | None = None,
        folder: Path = Path(),
    ) -> None:
        self.lock = threading.RLock()
        self._folder = folder
        self._given = options or {}
        self.failures: list[str] = []
        self.errors: list[str] = []
        # Each function is called after every tick, until it returns true.
        self.after_each_step: list[Callable[[], bool]] = []
        self._pinned_world = world
        self._pinned_changes = list(changes)
        self._tick: Fraction | None = None
        self._output_dir: Path | None = None
        self._logger: Any = _log
        self._scenarios = 0
        self._resources = ExitStack()
        self._session: Session | None = None
        self._pacer: Pacer | None = None
        self._has_viewer = False
        self.node: Any = None  # While the world is on ROS.
        self.robot: Entry | None = None  # It replaces the world's.
        self.trial: Trial | None = None  # In a campaign.

    @property
    def session(self) -> Session:
        if self._session is None:
            raise StateError("no scenario is running")
        return self._session

    @property
    def _options(self) -> ScenarioOptions:
        return ScenarioOptions.resolve(self._given)

    @property
    def dt(self) -> float:
        """The length of a tick. The runner asks once, before `setup`, so ROQSIM_WORLD decides."""
        if self._tick is None:
            self._tick = _DEFAULT_TIMESTEP
            try:
                self._tick *= self._options.steps_per_tick
                if self._pinned_world or self._options.world:
                    self.fit_tick(self.load())
            except RoqsimError:  # Raised again by `reset`, where the runner reports it.
                pass
        return float(self._tick)

    def fit_tick(self, world: World) -> None:
        self._tick = exact(world.plan.scene.option.timestep) * self._options.steps_per_tick

    def setup(self, **kwargs: Any) -> None:
        self._logger = kwargs.get("logger") or _log
        self._output_dir = Path(folder) if (folder := kwargs.get("output_dir")) else None

    def load(self, world: str = "", world_overrides: Any = None, seed: int | None = None) -> World:
        """Parameters win over the environment. A file beside the scenario wins over other files."""
        beside = _scenario_folder()
        target = self._pinned_world or near_scenario(world) or self._options.world
        if not target:
            raise InputError("set ROQSIM_WORLD, or give the scenario a parameter `world`")
        changes = [
            *_changes(self._options.world_overrides, "ROQSIM_WORLD_OVERRIDES", Path()),
            *_changes(world_overrides, "world_overrides", beside or Path()),
            *overrides.for_seed(seed),
            *self._pinned_changes,
        ]
        resolver = Resolver(self._folder, (beside,) if beside else ())
        return load_world(target, changes, resolver, self.robot)

    def _steps_in_tick(self, world: World) -> int:
        steps = exact(self.dt) / exact(world.plan.scene.option.timestep)
        if steps.denominator != 1:
            raise InputError(
                f"a tick is {self.dt:g} s, which this world's timestep does not divide; "
                "set ROQSIM_WORLD to a world with the same timestep"
            )
        return int(steps)

    def reset(
        self,
        world: str = "",
        world_overrides: Any = None,
        seed: int | None = None,
        headless: bool | str = True,
    ) -> None:
        self.shutdown()
        self.failures, self.errors, self.after_each_step = [], [], []
        self._scenarios += 1
        suffix = "" if self._scenarios == 1 else f"-{self._scenarios}"
        options, ros_runner = self._options, _in_ros_runner()
        stated = "" if headless is None else str(headless).strip()
        self._has_viewer = not values.parse_named("headless", values.switch, stated or True)
        loaded = self.load(world, world_overrides, seed)
        self._steps = self._steps_in_tick(loaded)
        with ExitStack() as resources:
            session = resources.enter_context(Session(loaded, confine=True))
            self._arrange(session)
            recorder = start_recording(
                session, RecordingOptions.resolve(), output_dir=self._output_dir, suffix=suffix
            )
            if folder := options.scene_export_dir:
                from roqsim.export.web import export_scene

                path = (self._output_dir or Path()) / f"{folder.rstrip('/')}{suffix}"
                export_scene(session.simulation.state, path)
            if options.ros or (options.ros is None and ros_runner):
                self._connect(session, resources)
            if self._has_viewer:
                from roqsim.viewer.options import Options
                from roqsim.viewer.process import feed, launch

                outputs = self._output_dir or Path()
                takes = feed.TakeSettings(str(outputs.absolute() / "take.npz"), None, recorder)
                launch.attach(session, Options(folder=outputs), takes)
                self._pacer = self._pacer or Pacer(loaded.settings.pacing)
                self._pacer.resume()
            self._session, self._resources = session, resources.pop_all()
            MujocoSim.running = self

    def _arrange(self, session: Session) -> None:
        """Change the new world before anything records it or sees it."""

    def _connect(self, session: Session, resources: ExitStack) -> None:
        from scenario_execution_roqsim import on_ros

        self._pacer = Pacer(session.world.settings.pacing)
        host = on_ros.open_host(session, resources, self._options, ros_runner=_in_ros_runner())
        on_ros.attach(session, self._pacer, host, self._options, ros_runner=_in_ros_runner())
        self.node = host.node

    def step(self) -> None:
        """An exception here would cost the runner its test.xml, so the scenario is failed instead."""
        with self.lock:
            self._step(self.session)

    def _advance(self, session: Session) -> None:
        if self._pacer and self._has_viewer:
            runner.run_steps(session, self._pacer, self._steps)  # It waits during a pause.
            if session.run_state is RunState.QUITTING:
                raise StateError("the viewer was closed before the scenario ended")
        elif self._pacer:
            runner.keep_pace(session, self._pacer, self._steps)
        else:
            session.advance(self._steps)
        if flaws := session.simulation.flaws:
            raise RoqsimError("; ".join(flaws))

    def _step(self, session: Session) -> None:
        try:
            self._advance(session)
            if self.after_each_step:
                self.after_each_step = [check for check in self.after_each_step if not check()]
        except self._caught_errors as error:
            message = str(error) if isinstance(error, RoqsimError) else traceback.format_exc()
            self.report(message, system_fault=True)
            for key in Blackboard.keys():  # noqa: SIM118 - it is a class, not a dict
                if key.count("/") == 2 and key.endswith("/fail"):
                    Blackboard.set(key, True)

    def report(self, failure: str, *, system_fault: bool) -> None:
        """Log why the scenario fails. A `system_fault` is one of the simulator or the machine."""
        (self.errors if system_fault else self.failures).append(failure)
        self._logger.error(failure)

    def shutdown(self) -> None:
        with self.lock:
            if MujocoSim.running is self:
                MujocoSim.running = None
            self._session = self._pacer = self.node = None
            self._resources.close()


def _changes(value: Any, source: str, folder: Path) -> list[Override]:
    """The overrides in an OSC struct, in a YAML file, or in YAML text."""
    if not value:
        return []
    if isinstance(value, Mapping):
        return [change for change in overrides.from_mapping(value) if change.value is not None]
    if os.path.isfile(folder / value) or ":" not in value:
        return overrides.from_file(folder / value)
    return overrides.from_text(value, Origin(source))
