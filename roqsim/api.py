"""The Python interface. See docs/python.md."""

import math
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from numpy.typing import ArrayLike

from roqsim.core import commands
from roqsim.core.endpoints import Action, Service
from roqsim.core.goals import Goal
from roqsim.core.pacing import Pacer
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError, StateError
from roqsim.geometry import Pose, Twist
from roqsim.inputs.resources import Resolver
from roqsim.messages import EntityState, Trigger
from roqsim.session import runner
from roqsim.session.controllers import ChangeControllers, manager_of
from roqsim.session.session import Session
from roqsim.world.config.overrides import for_seed, from_mapping
from roqsim.world.config.settings import pacing_factor
from roqsim.world.controllers.manager import Manager
from roqsim.world.loader import load_world

if TYPE_CHECKING:
    from roqsim.stream import Server, WireProfile


def load(
    target: str | os.PathLike[str],
    *,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    resource_dirs: Sequence[str | os.PathLike[str]] = (),
    record: str | os.PathLike[str] | None = None,
    capture_fps: float | str | None = None,
) -> "Simulator":
    """Load a YAML or SDF world, an MJCF scene, a model, or a `package:name` of any of them.

    `overrides` takes the paths of `--set`, dotted or nested. `record` names a `.npz`, which is
    written when the simulator closes, or else when the program ends. Raises WorldError.
    """
    changes = from_mapping(overrides or {}) + for_seed(None if seed is None else int(seed))
    resolver = Resolver(folders=tuple(map(Path, resource_dirs)))
    with ExitStack() as undo:
        session = undo.enter_context(Session(load_world(os.fspath(target), changes, resolver)))
        if record is not None:
            from roqsim.run.recording import record_to

            record_to(session, record, capture_fps)
        undo.pop_all()
    return Simulator(session)


class Simulator:
    """A world that moves only when `step` is called. Get one from `load`, and use it on one thread."""

    def __init__(self, session: Session) -> None:
        self._open: Session | None = session
        self._pacer: Pacer | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        session, self._open = self._open, None
        if session:
            session.close()

    @property
    def _session(self) -> Session:
        if self._open is None:
            raise StateError("the simulator is closed")
        return self._open

    @property
    def _simulation(self) -> Simulation:
        return self._session.simulation

    @property
    def timestep(self) -> float:
        return self._simulation.dt

    @property
    def time(self) -> float:
        """Simulated seconds since the start or the last time reset."""
        return self._simulation.state.stamp / 1e9

    @property
    def entities(self) -> list[str]:
        return list(self._simulation.scene.entities)

    @property
    def endpoints(self) -> list[str]:
        """Full names, such as `robot.lidar/scan`. `robot/scan` and `scan` work while unique."""
        return list(self._simulation.scene.ports)

    def step(self, steps: int = 1) -> None:
        """Returns after every listener has received the messages that were due. Raises DivergenceError."""
        if operator.index(steps) < 0:
            raise InputError(f"cannot take {steps} steps")
        if self._pacer:
            runner.run_steps(self._session, self._pacer, int(steps))
        else:
            self._session.advance(int(steps))

    def serve(
        self,
        port: int = 8080,
        *,
        host: str = "127.0.0.1",
        pacing: float | str = "realtime",
        profile: "WireProfile | None" = None,
    ) -> "Server":
        """Stream the world over TCP until the simulator closes. See docs/stream.md.

        From now on `step` keeps to `pacing`, carries out the client's requests, and waits while the
        client has paused the simulation.
        """
        from roqsim.stream import Server, WireProfile

        try:
            pacer = Pacer(pacing_factor(pacing))
        except ValueError as error:
            raise InputError(f"pacing {pacing!r}: {error}") from None
        server = Server(self._session, port, host, profile or WireProfile())
        self._session.attach(server)
        self._pacer = pacer
        return server

    def run(self, seconds: float) -> None:
        """Step for that many simulated seconds, to the nearest step, as fast as possible."""
        if not math.isfinite(seconds):
            raise InputError(f"cannot run for {seconds} seconds")
        self.step(round(seconds / self.timestep))

    def read(self, endpoint: str) -> Any:
        """An output's message for the present step."""
        return self._simulation.read(self._simulation.scene.port(endpoint))

    def subscribe(self, endpoint: str, listener: Callable[[Any], object]) -> Callable[[], None]:
        """Call `listener` with each message, at the output's rate. Returns a function that stops it.

        Camera listeners run on the render thread, while `step` waits, and must not use this object.
        """
        return self._simulation.subscribe(self._simulation.scene.port(endpoint), listener)

    def write(self, endpoint: str, message: object) -> Any:
        """Send a message to an input. Returns the input's answer, if it gives one."""
        return self._session.execute(commands.Write(endpoint, message))

    def call(self, endpoint: str, request: object = Trigger()) -> Any:
        """Call a service and return its reply."""
        return self._write_to(Service, endpoint, request)

    def send_goal(self, endpoint: str, goal: object) -> Goal:
        """Start an action, which goes on as the simulator steps. Raises InputError if it refuses."""
        return cast(Goal, self._write_to(Action, endpoint, goal))

    def _write_to(self, expected: type, endpoint: str, message: object) -> Any:
        if not isinstance(self._simulation.scene.port(endpoint).endpoint, expected):
            raise InputError(f"{endpoint} is no {expected.__name__.lower()}")
        return self.write(endpoint, message)

    def drive(
        self, robot: str, linear: float, angular: float = 0.0, *, lateral: float = 0.0
    ) -> None:
        """Command a base in m/s and rad/s. Like `cmd_vel`, it lasts for `cmd_vel_timeout`."""
        self.write(f"{robot}/cmd_vel", Twist((linear, lateral, 0.0), (0.0, 0.0, angular)))

    def controllers(self, robot: str) -> dict[str, str]:
        """The state of each of a robot's ros2_control controllers, such as `active`, by its name."""
        loaded = manager_of(self._simulation, robot).controllers
        return {name: controller.state for name, controller in loaded.items()}

    def switch_controllers(
        self, robot: str, *, activate: Sequence[str] = (), deactivate: Sequence[str] = ()
    ) -> None:
        """Do all of it, or else raise InputError. A controller is loaded first if it needs to be."""

        def switch(manager: Manager, _: Resolver) -> Manager:
            for name in (name for name in activate if name not in manager.controllers):
                manager = manager.load(name).configure(name)
            return manager.switch(activate, deactivate)

        self._session.execute(ChangeControllers(robot, switch))

    def state(self, name: str) -> EntityState:
        """The true pose, velocity and acceleration of an entity or link, in the world."""
        return self._session.execute(commands.GetEntityState(name))

    def set_state(self, name: str, pose: Pose | None = None, twist: Twist | None = Twist()) -> None:
        """Teleport an entity, to rest unless a `twist` is given. None keeps the present value."""
        _expect(Pose, pose)
        _expect(Twist, twist)
        self._session.execute(commands.SetEntityState(name, pose, twist))

    def spawn(
        self,
        model: str | os.PathLike[str] = "",
        *,
        name: str = "",
        pose: Pose | None = None,
        namespace: str = "",
    ) -> str:
        """Add a model and return its name. At z = 0 it stands on the floor.

        Without `name`, the entity gets an unused name. Without `model`, `name` must be an entry of
        the world file.
        """
        _expect(Pose, pose)
        model = os.path.abspath(model) if os.path.isfile(model) else os.fspath(model)
        request = commands.Spawn(model, name, pose, namespace=namespace, allow_renaming=not name)
        return self._session.execute(request)

    def delete(self, name: str) -> None:
        self._session.execute(commands.Delete(name))

    def edit_geom(
        self,
        name: str,
        *,
        color: ArrayLike | None = None,
        size: ArrayLike | None = None,
        mesh: tuple[ArrayLike, ArrayLike] | None = None,
        heights: ArrayLike | None = None,
    ) -> None:
        """Change a named geom for physics and sensors alike, until the state is reset."""
        self._session.execute(commands.EditGeom(name, color, size, mesh, heights))

    def reset(self, *, time: bool = True, state: bool = True, spawned: bool = True) -> None:
        """With all three, the run repeats bit for bit. `spawned` undoes spawns and deletes."""
        self._session.execute(commands.Reset(time, state, spawned))


def _expect(kind: type, value: object) -> None:
    if value is not None and not isinstance(value, kind):
        raise InputError(f"expected a roqsim.{kind.__name__}, not {value!r}")
