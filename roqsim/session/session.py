"""A simulation, its attachments, and the commands by which other threads reach it."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, Self, cast

from roqsim.core import commands
from roqsim.core.commands import Command, Result, RunState, SetRunState, Step
from roqsim.core.endpoints import Port
from roqsim.core.pacing import Pacer
from roqsim.core.profile import Profile
from roqsim.core.simulation import Simulation
from roqsim.errors import DivergenceError, StateError
from roqsim.errors.refusals import AlreadyThereError, NoWorldError, TooLateError
from roqsim.render.worker import RenderWorker
from roqsim.session import changes, scene_commands
from roqsim.session.command_queue import CommandQueue, StepJob
from roqsim.world import catalog
from roqsim.world.config.overrides import for_seed
from roqsim.world.loader import World, load_requested


class Attachment(Protocol):
    """An object that the session keeps up to date from the stepping thread, such as a recorder."""

    def sync(self, *, changed: bool) -> None:
        """`changed` is true after a command, before its reply is sent. Otherwise only time passed."""

    def close(self) -> None: ...


class Governor(Protocol):
    """Decides when a session advances, in place of the wall clock: lock-step, or virtual time."""

    name: str

    @property
    def status(self) -> str: ...

    def iterate(self, pacer: Pacer, most: int) -> int:
        """Serve commands, take up to `most` steps if they are due, and return how many. Return soon."""

    def submitted(self, command: Command[Any]) -> None:
        """Called before a command is queued, on the thread that submits it."""

    def written(self, port: Port) -> None:
        """Called when an input has accepted a message."""


class Loaded(NamedTuple):
    world: World
    simulation: Simulation


class Session:
    """Owns a simulation. It has no loop: one thread calls `serve` and `advance`.

    Any thread may `submit` a command. Set `confine` when commands come from outside the process. They
    may then name files only in the world's folder, installed packages and the resource folders.
    """

    def __init__(
        self,
        world: World,
        *,
        seed: int | None = None,
        profile: Profile | None = None,
        confine: bool = False,
    ) -> None:
        """`seed` applies to the worlds that are loaded later."""
        self.run_state = RunState.PLAYING
        self.renderer = RenderWorker()
        # Whether playing waits for the cameras or drops their images. A Step always waits.
        self.wait_for_images = True
        self.governor: Governor | None = None
        # These are called just before a reset or an unload discards the state.
        self.before_reset: list[Callable[[], None]] = []
        self._seed = seed
        self._profile = profile
        self._resolver = replace(world.resolver, confined=confine)
        self._queue = CommandQueue(self.execute, self._check_step)
        self._attachments: list[Attachment] = []
        self._closed = False
        self.loaded: Loaded | None = Loaded(world, Simulation(world.plan, self.renderer, profile))

    @property
    def simulation(self) -> Simulation:
        return (self.loaded or self._require_world()).simulation

    @property
    def world(self) -> World:
        return self._require_world().world

    def _require_world(self) -> Loaded:
        if self.loaded is None:
            raise NoWorldError("no world is loaded")
        return self.loaded

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return tuple(self._attachments)

    def attach(self, attachment: Attachment) -> None:
        """Keep `attachment` up to date, and close it when the session closes."""
        self._attachments.append(attachment)
        attachment.sync(changed=True)

    def close(self) -> None:
        """Fail the commands that are waiting, then release everything, even if one release fails."""
        if self._closed:
            return
        self._closed = True
        self.run_state = RunState.QUITTING
        with ExitStack() as closing:
            if self.loaded:
                closing.callback(self.loaded.simulation.close)
            for attachment in self._attachments:
                closing.callback(attachment.close)
            closing.callback(self.renderer.close)
            self._queue.interrupt_steps("the simulation ended")
            self._queue.close(_refuse)

    def submit(self, command: Command[Result]) -> "Future[Result]":
        """Queue a command. This is safe on any thread, and in a signal handler."""
        if self.governor:
            self.governor.submitted(command)
        return self._queue.submit(command)

    def wake(self) -> None:
        """End a wait in `serve` from any thread, so that the attachments are brought up to date."""
        self._queue.wake()

    def serve(self, timeout: float = 0.0) -> None:
        """Run the commands that are waiting, or wait up to `timeout` seconds for one."""
        self._queue.serve(timeout)
        self._sync(changed=False)

    @property
    def stepping(self) -> bool:
        """Whether a Step command is under way."""
        return bool(self._queue.step_jobs)

    @property
    def steps_asked(self) -> int:
        """The steps that the Step command under way has left."""
        job = self._queue.step_jobs[0]
        return 0 if job.cancelled else job.steps - job.done

    def advance(self, most: int) -> int:
        """Take up to `most` steps, and return how many were taken. Raises DivergenceError.

        A playing session takes them all. A paused one takes only those that Step commands ask for.
        """
        simulation = (self.loaded or self._require_world()).simulation
        before = simulation.state.step
        try:
            if jobs := self._queue.step_jobs:
                self._continue_steps(jobs[0], most)
            elif self.run_state is RunState.PLAYING:
                simulation.advance(most, wait_for_images=self.wait_for_images)
        except DivergenceError as error:
            self._queue.interrupt_steps(str(error))
            raise
        for attachment in self._attachments:  # As `_sync` does, with one call less for each step.
            attachment.sync(changed=False)
        return simulation.state.step - before

    def _continue_steps(self, job: StepJob, most: int) -> None:
        if not job.cancelled:
            count = min(1 if job.progress else most, job.steps - job.done)
            self.simulation.advance(count)
            job.done += count
            if job.progress and count:
                job.progress(job.done)
        if job.done == job.steps or job.cancelled:
            self._queue.step_jobs.popleft()
            self._sync(changed=True)
            job.finish()

    def _sync(self, *, changed: bool) -> None:
        for attachment in self._attachments:
            attachment.sync(changed=changed)

    def _check_step(self, _: Step) -> None:
        if fault := self.simulation.fault:
            raise fault
        if self.run_state is not RunState.PAUSED:
            raise StateError(f"stepping needs a paused simulation; it is {self.run_state.value}")
        self._sync(changed=True)

    def execute(self, command: Command[Result]) -> Result:
        """Run any command but Step at once, on the stepping thread."""
        result: Any = None
        if isinstance(command, commands.Write):  # The most frequent command needs no sync.
            port = self.simulation.scene.port(command.endpoint)
            result = self.simulation.write(port, command.message)
            if self.governor:
                self.governor.written(port)
            return cast(Result, result)
        match command:
            case commands.GetRunState():
                result = self.run_state
            case SetRunState(target):
                self._change_run_state(target)
            case commands.Reset(time, state, spawned):
                self._reset(time=time, state=state, spawned=spawned)
            case commands.Batch():
                self._batch(command)
            case commands.LoadWorld():
                world, notes = load_requested(command, for_seed(self._seed), self._resolver)
                self._replace(Loaded(world, Simulation(world.plan, self.renderer, self._profile)))
                result = world.listing, notes
            case commands.UnloadWorld():
                self._require_world()
                self._replace(None)
            case commands.ListModels(sources):
                result = catalog.loadable(
                    catalog.list_models(self._resolver, sources), self._resolver
                )
            case commands.ListWorlds(sources):
                result = catalog.loadable(
                    catalog.list_worlds(self._resolver, sources), self._resolver
                )
            case _:
                world, simulation = self._require_world()
                resolver = self._resolver.at(world.resolver.base)
                result = scene_commands.execute(command, simulation, world, resolver)
        self._sync(changed=True)
        return cast(Result, result)

    def _batch(self, batch: commands.Batch) -> None:
        world, simulation = self._require_world()
        run_commands = [c for c in batch.commands if isinstance(c, SetRunState | Step)]
        for command in run_commands:
            changes.check_run_command(command, self.run_state, simulation)
        confined = batch.confined or self._resolver.confined
        resolver = replace(self._resolver, base=world.resolver.base, confined=confined)
        others = [c for c in batch.commands if not isinstance(c, SetRunState | Step)]
        changes.apply(others, simulation, world, resolver)
        for command in run_commands:
            target = command.target if isinstance(command, SetRunState) else RunState.PAUSED
            if target is not self.run_state:
                self._change_run_state(target)
            if isinstance(command, Step):
                self._queue.add_steps(command.steps)

    def _end_run(self, reason: str) -> None:
        self._queue.interrupt_steps(reason)
        self.renderer.wait()  # No image of the old run may be published after the reply.
        for listener in self.before_reset:
            listener()

    def _reset(self, **scope: bool) -> None:
        self._end_run("the simulation was reset")
        self.simulation.reset(**scope)

    def _replace(self, loaded: Loaded | None) -> None:
        self._end_run("the world was unloaded")
        old, self.loaded = self.loaded, loaded
        if self.run_state is not RunState.QUITTING:
            self.run_state = RunState.STOPPED if loaded else RunState.NO_WORLD
        if old:
            old.simulation.close()

    def _change_run_state(self, target: RunState) -> None:
        if target is RunState.PAUSED and self.stepping:
            self._queue.interrupt_steps("the simulation was paused")
            return
        if target is self.run_state:
            raise AlreadyThereError(f"the simulation is already {target.value}")
        if self.run_state is RunState.QUITTING:
            raise StateError("the simulation is quitting")
        if target is not RunState.QUITTING:
            self._require_world()
        if target is RunState.PLAYING and self.simulation.fault:
            raise StateError(f"reset the simulation first: {self.simulation.fault}")
        self._queue.interrupt_steps(f"the simulation is now {target.value}")
        if target is RunState.STOPPED:
            self._reset()
        self.run_state = target


def _refuse(_: Command[Any]) -> None:
    raise TooLateError("the simulation has ended")
