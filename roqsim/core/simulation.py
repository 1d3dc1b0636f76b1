"""A world that steps. One thread uses it; others go through a session's commands."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import mujoco

from roqsim.core import geom_edits
from roqsim.core.assembly import Assembly, Part, close_parts
from roqsim.core.commands import EditGeom
from roqsim.core.composing import Composer
from roqsim.core.endpoints import Action, Input, Port
from roqsim.core.feeds import Cancel, Feeds, Listener, Observer
from roqsim.core.goals import Goals
from roqsim.core.loads import Loads
from roqsim.core.manual import Controller, ManualControl
from roqsim.core.memory import HasMemory
from roqsim.core.plan import ComponentPlan, EntityPlan, WorldPlan
from roqsim.core.profile import Profile
from roqsim.core.scene import Scene
from roqsim.core.schedule import Schedule, exact, period
from roqsim.core.scope import Scope
from roqsim.core.servos import hold_joints
from roqsim.core.standing import stand
from roqsim.errors import DivergenceError, InputError, Problem, WorldError
from roqsim.optics.imaging import Imager
from roqsim.physics import diagnostics, timers
from roqsim.physics.diagnostics import BAD_ACCELERATION, BAD_POSITION, BAD_VELOCITY
from roqsim.physics.snapshot import FIRST_TAG, Snapshot
from roqsim.physics.state import State
from roqsim.physics.stepper import Stepper


class Simulation:
    """Raises WorldError, with every problem found, if `plan` does not build."""

    def __init__(self, plan: WorldPlan, imager: Imager, profile: Profile | None = None) -> None:
        self._flaws: list[str] = []
        self.plan = plan
        self.timestep = exact(plan.scene.option.timestep)
        self.generation = 0
        self.episode = 0
        self.fault: DivergenceError | None = None
        self.dt = float(self.timestep)
        self._tags = itertools.count(FIRST_TAG + len(plan.entities))
        self._composer = Composer()
        self._profile = profile
        self._stepper = Stepper(self.timestep)
        self._step = self._stepper.advance
        if profile:
            self._step = profile.timed("physics", self._step)
        self._manual: ManualControl | None = None
        self.loads = Loads()
        self._goals = Goals()
        self._feeds = Feeds(imager, self.snapshot, profile)
        problems: list[Problem] = []
        with ExitStack() as undo:
            self._timers = undo.enter_context(ExitStack())
            self._timers.enter_context(timers.switched_off())
            static = Assembly(plan.scene, plan.components, None, problems)
            undo.callback(static.close)
            if not static.measure(plan.origin, problems):
                raise WorldError(*problems)
            assemblies = [static, *_assemble(plan.entities, problems, undo)]
            try:
                self.scene = self._compose(assemblies)
            except WorldError:
                if len(sound := _compiling(assemblies, problems)) == len(assemblies):
                    raise
                self.scene = self._compose(assemblies := sound)
            problems += self.scene.bind(plan.seed)
            if problems := problems or list(self.scene.unconfirmed(plan.references)):
                raise WorldError(*problems)
            self.state = State(self.scene.model, self.timestep)
            _reset(self.scene, self.state, assemblies)
            self._schedule_controllers()
            undo.pop_all()

    def close(self) -> None:
        with ExitStack() as closing:
            closing.callback(self._timers.close)
            for assembly in self.scene.assemblies:
                closing.callback(assembly.close)
            self._goals.abort("the simulation ended")

    def advance(self, steps: int, *, wait_for_images: bool = True) -> None:
        """Take exactly `steps` steps. Python runs when something is due, not once a step."""
        if self.fault:
            raise self.fault
        feeds, take_steps = self._feeds, self._step
        observers = feeds.schedule
        while True:
            state = self.state
            step = state.step
            if step >= observers.due:
                for ticker in observers.tickers:
                    if step >= ticker.due:
                        ticker.due = ticker.after(step)
                        for observer in ticker.tasks:
                            observer(self.state)
                observers.update()
                if wait_for_images and feeds.images_pending:
                    feeds.wait_for_images()
                continue  # A listener may have changed the world.
            if steps <= 0:
                return
            controllers = self._controllers
            if step >= controllers.due:
                for timer in controllers.tickers:
                    if step >= timer.due:
                        timer.due = timer.after(step)
                        dt = (timer.due - step) * self.dt
                        for controller in timer.tasks:
                            controller(state, dt)
                controllers.update()
            most = (controllers.due if controllers.due < observers.due else observers.due) - step
            try:  # Here `min` would cost a hundredth of the whole run.
                steps -= take_steps(state, most if most < steps else steps)
            except mujoco.FatalError as error:
                self.fault = DivergenceError(f"MuJoCo gave up: {error}")
                raise self.fault from None
            warned = state.warnings
            if warned[BAD_ACCELERATION] or warned[BAD_VELOCITY] or warned[BAD_POSITION]:
                self.fault = diagnostics.divergence(state)
                raise self.fault

    @property
    def flaws(self) -> Sequence[str]:
        """Why this run is not sound, or will not repeat. A reset does not clear them."""
        self._note_dropped_contacts()
        return self._flaws

    def add_flaw(self, flaw: str) -> None:
        if flaw not in self._flaws:
            self._flaws.append(flaw)

    def _note_dropped_contacts(self) -> None:
        warned = self.state.warnings
        if warned[diagnostics.CONTACTS_FULL] or warned[diagnostics.CONSTRAINTS_FULL]:
            self.add_flaw(diagnostics.DROPPED_CONTACTS)

    @property
    def steps_to_next_output(self) -> int:
        return self._feeds.schedule.due - self.state.step

    def snapshot(self) -> Snapshot:
        return Snapshot.take(self.state, self.generation, self.episode, self.scene.tags)

    def every(self, rate_hz: float, observer: Observer, name: str) -> Cancel:
        return self._feeds.every([rate_hz], observer, self.state, name)

    def check_contacts(self, checker: Observer) -> None:
        """Call `checker` every 10 ms from now on, while the state has a step's contacts and forces."""
        self._stepper.checkers += (checker,)

    def subscribe(
        self, port: Port, listener: Listener, rates: Mapping[str, float] | None = None
    ) -> Cancel:
        ports = self.scene.ports.values()
        return self._feeds.subscribe(port, listener, self.state, ports, rates or {})

    def read(self, port: Port) -> Any:
        return self._feeds.read(port, self.state)

    def write(self, port: Port, message: object) -> Any:
        """Returns a service's reply, or an action's Goal."""
        endpoint = port.endpoint
        if not isinstance(endpoint, Input):
            raise InputError(f"{port.key} is an output: it can be read, not written")
        if not isinstance(message, endpoint.accepts):
            if endpoint.accepts is float and type(message) is int:
                return self.write(port, float(message))
            expected, given = endpoint.accepts.__name__, type(message).__name__
            raise InputError(f"{port.key} takes a {expected}, not a {given}")
        result = endpoint.write(self.state, message)
        return (
            self._goals.start(port, self.state, result) if isinstance(endpoint, Action) else result
        )

    def rearrange(self, entities: Sequence[EntityPlan]) -> None:
        """Make `entities` the world's, as one transaction. Those that stay keep all their state."""
        old = self.scene
        kept = {id(assembly.entity): assembly for assembly in old.assemblies}
        problems: list[Problem] = []
        with ExitStack() as undo:
            fresh = _assemble([e for e in entities if id(e) not in kept], problems, undo)
            if problems:
                raise WorldError(*problems)
            kept |= {id(assembly.entity): assembly for assembly in fresh}
            try:
                self._swap([old.assemblies[0], *(kept[id(e)] for e in entities)], fresh)
            except WorldError:
                if len(_compiling(fresh, problems)) < len(fresh):
                    raise WorldError(*problems) from None
                raise
            undo.pop_all()

    def set_components(
        self, name: str, plans: Sequence[ComponentPlan], paused: Collection[str] = ()
    ) -> None:
        """Make `plans` an entity's components, as one transaction. It keeps its place and its motion.

        A part that leaves while its label is in `paused` gets its memory back when it returns.
        """
        old = self.scene.assembly(name)
        problems: list[Problem] = []
        new = old.with_components(plans, problems)
        added = [part for part in new.parts if part not in old.parts]
        memories = old.paused | {
            part.plan.label: (part.plan, part.component.memory())
            for part in old.parts
            if isinstance(part.component, HasMemory) and part not in new.parts
        }
        with ExitStack() as undo:
            undo.callback(close_parts, added)
            if problems or not new.measure(self.scene.entity(name).origin, problems):
                raise WorldError(*problems)
            self._swap([new if a is old else a for a in self.scene.assemblies], (), added)
            undo.pop_all()
        for part in added:
            plan, memory = old.paused.get(part.plan.label, (None, ()))
            if plan is part.plan and isinstance(part.component, HasMemory):
                part.component.recall(memory)
        new.paused = {label: memories[label] for label in paused if label in memories}

    def edit_geom(self, edit: EditGeom) -> None:
        """Change a geom until the state is reset. A failure changes nothing."""
        model, scene = self.state.model, self.scene
        geom = scene.names.find(("geom",), edit.name)[1]
        owner, _, name = model.geom(geom).name.partition("/")
        if owner in scene.entities:
            assembly = scene.assembly(owner)
        else:
            assembly, name = scene.assemblies[0], model.geom(geom).name
        with ExitStack() as undo:
            undo.callback(setattr, assembly, "spec", assembly.spec)
            assembly.spec = geom_edits.edited(assembly.spec, name, edit)
            self._swap(scene.assemblies, ())
            undo.pop_all()

    def _compose(self, assemblies: Sequence[Assembly]) -> Scene:
        declared = {id(entity): tag for tag, entity in enumerate(self.plan.entities, FIRST_TAG)}
        for assembly in assemblies:
            if assembly.entity and not assembly.tag:
                assembly.tag = declared.get(id(assembly.entity)) or next(self._tags)
        return Scene(assemblies, self.plan.origin, composer=self._composer)

    def _swap(
        self, assemblies: Sequence[Assembly], fresh: Sequence[Assembly], added: Sequence[Part] = ()
    ) -> None:
        """Compile a new scene and switch to it, or raise and leave the old one as it was.

        `fresh` are the assemblies that are new, and `added` the new parts of the others.
        """
        old, scene = self.scene, self._compose(assemblies)
        with ExitStack() as undo:
            undo.callback(old.bind, self.plan.seed)
            if problems := scene.bind(self.plan.seed):
                raise WorldError(*problems)
            state = State(scene.model, self.timestep)
            scene.carry_over(old, self.state, state)
            _reset(scene, state, fresh)
            for part in added:
                part.component.reset(state)
            undo.pop_all()
        staying = set(scene.parts)
        if leaving := [part for part in old.parts if part not in staying]:
            self._feeds.wait_for_images()  # Their listeners are about to go.
        self._note_dropped_contacts()
        self.scene, self.state = scene, state
        self.generation += 1
        self._schedule_controllers()
        for part in leaving:
            for port in part.ports:
                self._feeds.drop(port)
        close_parts(leaving)

    def reset(self, *, time: bool = True, state: bool = True, spawned: bool = True) -> None:
        """With all three, the run repeats bit for bit as if it were newly loaded."""
        if time or state:
            self._goals.abort("the simulation was reset")
        if spawned and list(map(id, self.scene.entities.values())) != list(
            map(id, self.plan.entities)
        ):
            self.rearrange(self.plan.entities)
        if time:
            self.episode += 1
            self.state.rewind()
            self._feeds.schedule.rewind()
            self._controllers.rewind()
        if state:
            if any(assembly.spec is not assembly.built for assembly in self.scene.assemblies):
                for assembly in self.scene.assemblies:
                    assembly.spec = assembly.built
                self._swap(self.scene.assemblies, ())
            self.loads.clear()
            if self._manual:
                self._manual.reset()
            self._note_dropped_contacts()
            self.state.reset()
            self.fault = None
            _reset(self.scene, self.state, self.scene.assemblies)

    @property
    def manual(self) -> bool:
        return self._manual is not None

    def use_manual_control(self) -> None:
        """From now on the actuators follow SetControl. Odometry and endpoints go on."""
        self._manual = ManualControl()
        self._schedule_controllers()

    def _schedule_controllers(self) -> None:
        self._controllers: Schedule[Controller] = Schedule()
        self.loads.bind(self.scene, self.state, self._controllers)
        self._stepper.watchers = tuple(
            self._profile.timed(part.address, watcher) if self._profile else watcher
            for part in self.scene.parts
            if (watcher := part.component.after_step)
        )
        for part in self.scene.parts:
            if rate := part.component.control_rate_hz:
                control: Controller = part.component.control
                if self._manual:
                    control = self._manual.overruled(part, control)
                if self._profile:
                    control = self._profile.timed(part.address, control)
                self._controllers.add([period(rate, self.timestep)], control, self.state.step)
        self._goals.bind(self.scene.ports, self.state, self._controllers)


def _assemble(
    entities: Sequence[EntityPlan], problems: list[Problem], undo: ExitStack
) -> list[Assembly]:
    """The assemblies that compile or are only counted. `undo` closes all of them."""
    assemblies = []
    for entity in entities:
        assembly = Assembly(entity.spec, entity.components, entity, problems)
        undo.callback(assembly.close)
        if assembly.count() or assembly.measure(entity.origin, problems):
            assemblies.append(assembly)
    return assemblies


def _compiling(assemblies: Sequence[Assembly], problems: list[Problem]) -> list[Assembly]:
    """Compile the assemblies that were only counted, to find which of them made a scene fail."""
    return [
        assembly
        for assembly in assemblies
        if not (assembly.counted and assembly.entity)
        or assembly.measure(assembly.entity.origin, problems)
    ]


def _reset(scene: Scene, state: State, assemblies: Sequence[Assembly]) -> None:
    standing = []
    for assembly in assemblies:
        if entity := assembly.entity:
            assembly.info, assembly.paused = entity.info, {}
            joints = scene.names.owned("joint", entity.name)
            for joint, position in entity.home.items():
                state.qpos[state.model.jnt_qposadr[joints[joint]]] = position
            if entity.home:
                hold_joints(Scope(scene.names, entity, entity.name, 0), state)
            if entity.stands:
                standing.append(scene.frame(entity.name).body)
    state.changed()
    stand(scene, state, standing)
    for assembly in assemblies:
        for part in assembly.parts:
            part.component.reset(state)
    state.changed()
