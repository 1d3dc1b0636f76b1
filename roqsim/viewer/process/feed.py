"""A session's end of the pipe. The stepping thread copies a state only when the viewer wants one."""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.commands import RunState, SetRunState
from roqsim.errors import RoqsimError
from roqsim.inputs.suffixes import WORLD_SUFFIXES
from roqsim.recording.write.describe import Describer, components_with_memory
from roqsim.recording.write.message_sampler import MessageSampler
from roqsim.recording.write.recorder import Recorder
from roqsim.recording.write.rows import Rows, Texts
from roqsim.render.views import Orbit
from roqsim.run.options import DEFAULT_RECORDING
from roqsim.run.recording import record_to
from roqsim.session.session import Loaded, Session
from roqsim.viewer.process.pipe import (
    CommandRequest,
    ExportWorld,
    Pipe,
    Problem,
    Reply,
    SceneLayout,
    StateRequest,
    StateUpdate,
    ToggleTake,
)
from roqsim.world import saving


class TakeSettings(NamedTuple):
    """TakeSettings are numbered beside `path`. `recorder` is the one that records the whole run."""

    path: str | None = None
    fps: str | float | None = None
    recorder: Recorder | None = None


class ViewerFeed:
    """An attachment. When the viewer's end closes, it asks the session to quit.

    `closed` is called once the pipe is.
    """

    def __init__(
        self,
        session: Session,
        pipe: Pipe,
        takes: TakeSettings,
        closed: Callable[[], None] = lambda: None,
    ) -> None:
        self._session, self._pipe, self._closed = session, pipe, closed
        self._takes = takes
        self._camera: Orbit | None = None
        self._members: dict[str, bytes] = {}
        self._describer = Describer(self._members.__setitem__)
        self._model: mujoco.MjModel | None = None
        self._rows: Rows | None = None
        self._texts = Texts(self._members.__setitem__)
        self._sampler = MessageSampler()
        self._fault: object = None
        self._take: Recorder | None = None
        self._take_seconds, self._stamp = 0.0, 0
        self._own_requests: list[CommandRequest] = []
        self._wanted = False
        self._listener = threading.Thread(target=self._listen, name="viewer feed", daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        session = self._session
        while (message := self._pipe.receive()) is not None:
            if isinstance(message, StateRequest):
                self._wanted, self._camera = True, message.camera
                self._tell_recorders()
                if session.run_state is not RunState.PLAYING:
                    session.wake()
            elif isinstance(message.command, ToggleTake | ExportWorld):
                self._own_requests.append(message)
                session.wake()
            else:
                reply = functools.partial(self._reply, message.number)
                session.submit(message.command).add_done_callback(reply)
        session.submit(SetRunState(RunState.QUITTING))

    def _tell_recorders(self) -> None:
        for recorder in (self._takes.recorder, self._take):
            if recorder and self._camera:
                recorder.set_camera(self._camera)

    def _reply(self, number: int, future: "Future[Any]") -> None:
        error = future.exception()
        self._pipe.send(
            Reply(number, None, str(error)) if error else Reply(number, future.result(), None)
        )

    def sync(self, *, changed: bool) -> None:
        if self._take and (loaded := self._session.loaded):
            before, self._stamp = self._stamp, loaded.simulation.state.stamp
            self._take_seconds += max(self._stamp - before, 0) / 1e9
        while self._own_requests:
            self._carry_out(self._own_requests.pop(0))
        if self._wanted:
            self._wanted = False
            loaded, take = self._session.loaded, str(self._take.path) if self._take else ""
            row = self._row(loaded) if loaded else None
            step = loaded.simulation.state.step if loaded else 0
            messages = {record.key: record.text for record in self._sampler.pending}
            members = dict(self._members)
            self._sampler.pending.clear()
            self._members.clear()
            run_state = self._session.run_state
            self._pipe.send(
                StateUpdate(row, step, members, messages, run_state, take, self._take_seconds)
            )

    def _row(self, loaded: Loaded) -> NDArray[np.float64] | None:
        state, fault = loaded.simulation.state, loaded.simulation.fault
        if fault and fault is not self._fault:
            self._pipe.send(Problem(f"{fault}. Reset the simulation to go on."))
        self._fault = fault
        if state.model is not self._model:
            self._model, self._rows = state.model, self._describe(loaded)
        if not self._rows:
            return None
        if not fault:
            self._sampler.refresh()
            self._sampler.sample(state)
        block = self._rows.encode([self._rows.take(state.step, (), ())], 0.0, self._texts.number)
        return np.asarray(block.states[0])

    def _describe(self, loaded: Loaded) -> Rows | None:
        world, simulation = loaded
        try:
            document = self._describer.scene(world, simulation, 1)
        except (OSError, ValueError) as error:  # No reason to end the run.
            self._pipe.send(Problem(f"this scene cannot be shown: {error}"))
            return None
        drives = {
            port.entity: port.key for port in simulation.scene.velocity_inputs() if port.entity
        }
        path = Path(url2pathname(urlsplit(world.listing.uri).path))
        file = path if path.name.lower().endswith(WORLD_SUFFIXES) else None
        self._pipe.send(SceneLayout(document, dict(self._members), drives, file, simulation.manual))
        self._members.clear()
        self._sampler.follow(simulation, None)
        self._sampler.restart()
        return Rows(simulation.state, document, components_with_memory(simulation), 0, 0)

    def _carry_out(self, request: CommandRequest) -> None:
        number, command = request
        try:
            if isinstance(command, ToggleTake):
                file = self._toggle_take(command.folder)
            else:
                assert isinstance(command, ExportWorld)
                file = self._export(command)
        except RoqsimError as error:
            self._pipe.send(Reply(number, None, str(error)))
        else:
            self._pipe.send(Reply(number, str(file), None))

    def _toggle_take(self, folder: Path | None) -> Path:
        take, self._take = self._take, None
        if take:
            take.close()
            return take.path
        path = Path(self._takes.path or DEFAULT_RECORDING)
        self._take_seconds, self._stamp = 0.0, self._session.simulation.state.stamp
        self._take = record_to(
            self._session, folder / path.name if folder else path, self._takes.fps
        )
        self._tell_recorders()
        return self._take.path

    def _export(self, export: ExportWorld) -> Path:
        simulation, resolver = self._session.simulation, self._session.world.resolver
        folders = (*resolver.folders, export.folder, Path())
        resolver = replace(resolver, base=export.folder, folders=folders, confined=True)
        return saving.save(simulation.scene, simulation.state, export.path, resolver)

    def close(self) -> None:
        self._pipe.close()
        self._listener.join()
        self._closed()
