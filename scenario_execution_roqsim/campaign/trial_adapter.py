"""The adapter of a campaign's run. It sets up the trial, runs its stack, and measures it."""

import hashlib
import os
import posixpath
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roqsim.core.schedule import exact
from roqsim.errors import RoqsimError
from roqsim.messages import Transforms
from roqsim.run.declaration import Given
from roqsim.session.session import Session
from roqsim.world.config import overrides
from roqsim.world.config.entries import Entry
from roqsim.world.loader import World
from roqsim.world.maps.writing import write_map
from scenario_execution_roqsim.adapter import MujocoSim
from scenario_execution_roqsim.campaign.factors import FLOOR_PLAN
from scenario_execution_roqsim.campaign.keys import VariationKeys
from scenario_execution_roqsim.campaign.plan import Campaign, Run
from scenario_execution_roqsim.campaign.results import LOG_FILE, Outcome
from scenario_execution_roqsim.campaign.stack_plan import StackError, StackPlan, plan_stack
from scenario_execution_roqsim.campaign.tracks import Tracks
from scenario_execution_roqsim.measuring.measurements import Measurements
from scenario_execution_roqsim.navigation.course import Course, Variation
from scenario_execution_roqsim.navigation.floor_plans import floor_plan
from scenario_execution_roqsim.navigation.trial import Trial
from scenario_execution_roqsim.navigation.variation import Planar

if TYPE_CHECKING:
    from scenario_execution_roqsim.campaign.stack_run import RunningStack

_TICK_WITH_STACK = 0.1  # Simulated seconds.


class TrialAdapter(MujocoSim):
    """`outcome` has all but the verdict, once it has shut down. It keeps its files in `out`."""

    _caught_errors = RoqsimError  # Any other error is a crash, and gives no verdict.

    def __init__(self, campaign: Campaign, run: Run, options: Given, out: Path) -> None:
        self._campaign, self._run, self._out = campaign, run, out
        self._varied = VariationKeys(**campaign.chosen(run, "variation"))
        changes = [
            change
            for factor, level in zip(campaign.factors, run.levels, strict=True)
            if factor.kind == "override"
            for change in overrides.from_mapping({factor.name: level}, factor.origin)
        ]
        seed = overrides.for_seed(campaign.chosen(run, "seed").get("seed"))
        super().__init__(self._target(), changes + seed, options, campaign.folder)
        for factor, level in zip(campaign.factors, run.levels, strict=True):
            if factor.kind == "robot":
                self.robot = Entry.of("spawn_robot", factor.origin, model=level)
                self.robot.label = "robot"
        self.outcome: Outcome | None = None
        self.failure: RoqsimError | None = None  # Why the trial could not start or go on.
        self._tracks: Tracks | None = None
        self._stack: RunningStack | None = None
        self._last: tuple[object, World] | None = None

    @property
    def cause(self) -> str:
        return self.failure.cause if isinstance(self.failure, StackError) else ""

    def _target(self) -> str:
        config, chosen = self._campaign.config, self._campaign.chosen(self._run, "world")
        if FLOOR_PLAN not in chosen:
            return str(chosen.get("world", ""))
        rooms, doors = self._varied.rooms, self._varied.door_width
        grid = floor_plan(
            config.floor_size, rooms, doors, config.variation_seed, chosen[FLOOR_PLAN]
        )
        write_map(grid, path := self._out.absolute() / "floor_plan.yaml", ".png")
        return str(path)

    def load(self, world: str = "", world_overrides: Any = None, seed: int | None = None) -> World:
        """Caches the world, which is needed both for the length of a tick and for the scenario."""
        asked = world, world_overrides, seed
        if self._last is None or self._last[0] != asked:
            loaded = super().load(*asked)
            # A domain that the world names would put every run in the same one.
            bridge = loaded.bridge.model_copy(update={"domain_id": None})
            self._last = asked, replace(loaded, bridge=bridge)
        return self._last[1]

    def fit_tick(self, world: World) -> None:
        config, timestep = self._campaign.config, exact(world.plan.scene.option.timestep)
        usual = max(1, round(_TICK_WITH_STACK / timestep)) if config.stack else 1
        self._tick = timestep * (config.steps_per_tick or usual)

    def rehearse(self, world: World) -> None:
        """Do all that comes before the stack starts, so that mistakes show. Raises InputError."""
        with closing(Session(world)) as session:
            self._arrange(session)

    def _arrange(self, session: Session) -> None:
        config, self._course = self._campaign.config, Course(session)
        if config.goals is not None:
            self._course.arrange(self._variation())
        self._plan: StackPlan | None = None
        if config.stack:
            levels, files = (
                self._campaign.chosen(self._run, "stack"),
                self._out.absolute() / "stack",
            )
            self._plan = plan_stack(
                config.stack, levels, session, self._course, self._folder, files
            )

    def _variation(self) -> Variation:
        config, varied = self._campaign.config, self._varied
        number = self._campaign.chosen(self._run, "goal")["goal"]
        listed = config.goals[number] if isinstance(config.goals, tuple) else None
        return Variation(
            trial=number,
            seed=config.variation_seed,
            start=_planar(listed.start) if listed and listed.start else None,
            goal=_planar(listed.goal) if listed else None,
            distance=config.goal_distance,
            through_doors=bool(config.floor_plans),
            **varied.model_dump(exclude={"rooms", "door_width"}),
        )

    def _connect(self, session: Session, resources: ExitStack) -> None:
        keys = self._campaign.config.stack
        if not (keys and self._plan):
            super()._connect(session, resources)
            return
        from scenario_execution_roqsim.campaign.stack_run import RunningStack

        # ROS would otherwise leave log files for every run in the user's home.
        logs = self._out.absolute() / "stack" / "log"
        os.environ["ROS_LOG_DIR"] = str(logs)
        resources.callback(shutil.rmtree, logs, ignore_errors=True)
        resources.callback((logs.parent / "map.pgm").unlink, missing_ok=True)
        log = self._out / LOG_FILE
        self._stack = RunningStack(keys, self._plan, session, resources, self._options, log)
        self.node = self._stack.node

    def reset(
        self,
        world: str = "",
        world_overrides: Any = None,
        seed: int | None = None,
        headless: bool | str = True,
    ) -> None:
        try:
            super().reset(world, world_overrides, seed)
            self._begin(self.session)
        except RoqsimError as error:
            self.failure = error
            raise

    def _begin(self, session: Session) -> None:
        """The trial's clock starts once the stack is ready."""
        keys, course, senders = self._campaign.config.stack, self._course, dict[str, Any]()
        if keys and self._stack:
            takes_goals = None
            if course.route or keys.is_nav2 or keys.goal_topic:
                from scenario_execution_roqsim.navigation import goals

                sender = goals.sender(self.node, self._namespace(session), keys.goal_topic, senders)
                takes_goals = lambda: sender.is_ready  # noqa: E731
            self._stack.await_ready(takes_goals)
        measurements = Measurements(session.simulation, "robot")
        session.attach(measurements)
        self.trial = Trial(course, measurements, keys.goal_topic if keys else "", senders)
        course.begin(measurements)
        self._tracks = Tracks(session.simulation)

    def _namespace(self, session: Session) -> str:
        """That of the robot's transforms."""
        ports = session.simulation.scene.ports.values()
        own = (p for p in ports if p.entity == self._course.robot and p.endpoint.kind is Transforms)
        return next((posixpath.dirname(session.world.bridge.name(port)) for port in own), "")

    def _advance(self, session: Session) -> None:
        if self._stack is None:
            super()._advance(session)
        else:
            try:
                self._stack.advance(self._steps)
            except RoqsimError as error:
                self.failure = error
                raise
        if self.trial:
            self._course.update(self.trial.measurements)

    def shutdown(self) -> None:
        """Keeps errors such as a full disk in `errors`, because the runner would only log them."""
        try:
            with ExitStack() as ending:
                ending.callback(self._note_repeatability)
                ending.callback(super().shutdown)
                if self.trial and self._tracks and self._session:
                    self._keep_final_state(self.trial, self._tracks, self._session)
        except Exception as error:
            self.errors.append(str(error) or type(error).__name__)
            raise

    def _note_repeatability(self) -> None:
        if self._stack and self.outcome:
            self.outcome = replace(self.outcome, not_repeatable=self._stack.not_repeatable)

    def _keep_final_state(self, trial: Trial, tracks: Tracks, session: Session) -> None:
        simulation, measurements = session.simulation, trial.measurements
        digest = hashlib.sha256(simulation.snapshot().vector.tobytes()).hexdigest()[:16]
        metrics = measurements.metrics()
        tracks.finish()
        robot = next(iter(measurements.robots.values()), None)
        place = [round(value, 3) for value in robot.place[:2]] if robot else []
        seconds = measurements.seconds if self._stack else simulation.state.stamp / 1e9
        self.outcome = Outcome("passed", "", seconds, digest, place=place, metrics=metrics)

    def write_tracks(self, outcome: Outcome) -> None:
        assert self.trial
        assert self._tracks
        measurements, route = self.trial.measurements, self._course.route
        details: dict[str, Any] = {"events": measurements.events}
        if robot := next(iter(measurements.robots.values()), None):
            measurements.note("end", outcome.cause or outcome.status, robot.place)
            if robot.legs:
                details["goal"] = robot.legs[-1].goal
                details["plan"] = [point for leg in robot.legs for point in leg.plan]
        self._tracks.write(self._out, details | (route._asdict() if route else {}))


def _planar(place: Sequence[float]) -> Planar:
    return place[0], place[1], place[2] if len(place) > 2 else 0.0
