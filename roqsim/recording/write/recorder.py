"""Sampling a session. It only reads the simulation, so a recorded run is the same run.

A KeyboardInterrupt can come between any two instructions here, and a signal's handler can call
`close` there. So each change of the recorder's state is one assignment, or is harmless if it is made
again.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import mujoco

from roqsim.core.feeds import Cancel
from roqsim.errors import DiskError, RoqsimError
from roqsim.outputs import exits
from roqsim.outputs.files import is_disk_failure
from roqsim.physics.state import State
from roqsim.recording.format import archive, navigation
from roqsim.recording.format.part_file import FLAW, PartFile
from roqsim.recording.write import describe
from roqsim.recording.write.message_sampler import MessageSampler
from roqsim.recording.write.metadata import metadata
from roqsim.recording.write.outputs import Outputs
from roqsim.recording.write.rows import RawSample, Rows, time_in
from roqsim.recording.write.sample_writer import SampleWriter
from roqsim.recording.write.write_queue import WriteQueue

if TYPE_CHECKING:
    from roqsim.render.views import Orbit
    from roqsim.session.session import Loaded, Session

# A rate that moves by more than this share, to fit the step grid, is worth a remark.
_NOTICEABLE = 0.001

_log = logging.getLogger("roqsim")


class Recorder:
    """An attachment, made by `start_recording`. `path` is the archive, which exists once it is closed.

    If the disk fails, the next sample raises DiskError, and the `.part` file is kept but not packed.
    """

    def __init__(
        self,
        session: "Session",
        outputs: Outputs,
        fps: Fraction,
        derive: Callable[[Path], None] | None = None,
    ) -> None:
        """`derive` is given the finished archive."""
        self.path = outputs.archive
        self._session, self._outputs, self._fps, self._derive = session, outputs, fps, derive
        self._start, self._start_epoch = time.monotonic(), time.time()
        every = _steps_apart(fps, session.simulation.timestep)
        meta = metadata(session, every, self._start_epoch, outputs.side_files)
        outputs.begin(meta)
        self._loaded: Loaded | None = None
        self._cancel: Cancel | None = None
        self._model: mujoco.MjModel | None = None
        self._flaws: set[str] = set()
        self._episode = self._generation = self._simulation_episode = -1
        self._camera: tuple[float, ...] = ()
        self._poses = outputs.poses
        self._messages = MessageSampler()
        self._packed = 0
        self._last: RawSample | None = None
        self._last_before_reset: object = False  # Until a reset has ended, or the run goes on.
        self._thread = threading.current_thread()
        self._ended = self._reported = self._diverged = False
        writer = SampleWriter(
            outputs, self._start, self._start_epoch, templates=meta["format_version"] > 1
        )
        self._queue = WriteQueue(outputs.part_file, writer.write, self._pack)
        self._describer = describe.Describer(self._queue.add_member)
        self._no_longer_at_exit = exits.before_exit(self._close_at_exit)
        session.before_reset.append(self._before_reset)

    def set_camera(self, camera: "Orbit") -> None:
        """Say where a window's camera is now, from any thread. Each later sample keeps it."""
        self._camera = *camera.lookat, camera.distance, camera.azimuth, camera.elevation

    @property
    def is_recording(self) -> bool:
        return not self._ended

    def keep_navigation(
        self, robot: str, topic: navigation.Topic, value: navigation.Published
    ) -> None:
        """Keep what a robot's stack has just published, with the next sample. `value` must not change."""
        if not self._ended:
            self._messages.add_navigation(navigation.key_of(topic, robot), value)

    def sync(self, *, changed: bool) -> None:
        if self._ended:
            return
        self._last_before_reset = False
        if changed:
            if self._session.loaded is not self._loaded:
                self._follow(self._session.loaded)
            if self._loaded:
                self._messages.follow(self._simulation, self._world.bridge.rates)
            if self._loaded and self._simulation.state.model is not self._model:
                with suppress(OSError, ValueError):  # The next sample reports it.
                    self._describer.keep_new(self._simulation)
        if self._loaded and self._simulation.flaws:
            self._keep_flaws()

    def _follow(self, loaded: "Loaded | None") -> None:
        if self._cancel:
            self._cancel()
        self._messages.follow(None, None)
        self._loaded, self._cancel, self._model, self._simulation_episode = None, None, None, -1
        if loaded:
            self._world, self._simulation = loaded
            timestep = self._simulation.timestep
            self._every = _steps_apart(self._fps, timestep)
            rate = 1 / (self._every * timestep)
            if abs(rate / self._fps - 1) > _NOTICEABLE:
                _log.warning(
                    "recording at %s fps (%.6g), not %s: samples fall on steps of %g s",
                    *(rate, rate, self._fps, timestep),
                )
            self._cancel = self._simulation.every(float(rate), self._sample, "recorder")
            self._loaded = loaded

    def _keep_flaws(self) -> None:
        for flaw in self._simulation.flaws:
            if flaw not in self._flaws:
                self._queue.add_member(f"{FLAW}{len(self._flaws)}", flaw.encode(errors="replace"))
                self._flaws.add(flaw)

    def _sample(self, state: State, last_step: int | None = None) -> None:
        """An error is kept as the queue's `failure`, which the next sample on the schedule raises."""
        camera, queue, step = self._camera, self._queue, state.step
        if last_step is not None:
            step = last_step
        elif queue.failure:
            self._reported = True
            raise self._error(queue.failure)
        try:
            if (
                state.model is not self._model
                or self._simulation.episode != self._simulation_episode
                or (camera and not self._rows.scene.layout["camera"])
            ):
                self._begin_rows(state, watched=bool(camera))
            sampler, size = self._messages, 0
            messages = sampler.sample(state) if sampler.outputs or sampler.pending else ()
            self._last = taken = self._rows.take(step, camera, messages)
            queue.waiting.append(taken)
            if messages:
                sampler.pending.clear()
                size = sum(len(message.text) for message in messages) * len(queue.waiting)
            if len(queue.waiting) > self._most_waiting or size > queue.backlog:
                queue.wait()
            if poses := self._poses:
                wall, now = self._start_epoch + taken[3] - self._start, step * state.timestep
                poses.add(wall, math.floor(now * 10**9) / 1e9, state)
        except (OSError, ValueError) as error:
            queue.failure = queue.failure or error

    def _begin_rows(self, state: State, *, watched: bool) -> None:
        """Every spawn, delete, edit, fault and world brings a model of its own, and so a generation."""
        simulation, model, self._model = self._simulation, self._model, None
        if simulation.episode != self._simulation_episode:
            self._episode = self._last[0].episode + 1 if self._last else 0
            self._simulation_episode = simulation.episode
        if state.model is model and watched == bool(self._rows.scene.layout["camera"]):
            scene = self._rows.scene
        else:
            scene = self._describer.scene(
                self._world, simulation, self._every, watched=watched, traced=True
            )
            self._generation += 1
            self._queue.add_member(f"scene/{self._generation}", scene.model_dump_json().encode())
        components = describe.components_with_memory(simulation)
        self._rows: Rows = Rows(state, scene, components, self._episode, self._generation)
        self._most_waiting: int = self._queue.backlog // self._rows.size
        self._thread = threading.current_thread()
        self._messages.restart()
        if self._poses:
            with suppress(OSError):  # If the disk is full, writing the rows reports it.
                self._poses.follow(self._world, simulation.scene)
        self._model = state.model

    def _before_reset(self) -> None:
        if not self._ended:
            self._sample_the_end(even_unstepped=False)
            self._last_before_reset = self._last

    def _sample_the_end(self, *, even_unstepped: bool) -> None:
        """Sample the present state, unless the last sample shows it or it is not a valid state."""
        if self._last:
            self._queue.waiting.append(self._last)  # An interrupt may have come just before.
        if not self._loaded:
            return
        self._keep_flaws()
        simulation, state, last = self._simulation, self._simulation.state, self._last
        swapping = state.data.model is not simulation.scene.model
        if simulation.fault or (last and last is self._last_before_reset) or swapping:
            return
        if last and (simulation.episode, last[0].episode) == (
            self._simulation_episode,
            self._episode,
        ):
            _, last_step, revision, *_ = last
            # An interrupt can come after MuJoCo has taken steps, and before they are counted.
            step = last_step + round((state.data.time - time_in(last)) / simulation.dt)
            if step != state.step:
                state.changed()
            if (step, state.revision) != (last_step, revision) or self._model is not state.model:
                self._sample(state, step)
        elif state.step or even_unstepped:
            self._sample(state, state.step)

    def close(self) -> None:
        """Write the archive. The session calls this; calling it earlier ends the recording there."""
        try:
            self._close(sampling=True)
        except KeyboardInterrupt:
            self._close(sampling=True)
            raise

    def _close_at_exit(self) -> None:
        """If another thread may still be stepping, the state must not be read."""
        try:
            self._close(
                sampling=self._thread is threading.current_thread() or not self._thread.is_alive()
            )
        except RoqsimError as error:
            _log.error("%s", error)

    def _close(self, *, sampling: bool) -> None:
        if not self._ended:
            if sampling:
                self._sample_the_end(even_unstepped=not self._last)
            self._diverged = bool(self._loaded and self._simulation.fault)
            self._ended = True
        self._follow(None)
        self._queue.close()
        self._no_longer_at_exit()
        if self._before_reset in self._session.before_reset:
            self._session.before_reset.remove(self._before_reset)
        if not self._reported:
            self._reported = True
            self._conclude()

    def _pack(self) -> None:
        """This runs on the write queue's thread."""
        with closing(
            self._outputs
        ):  # Closed last, since its lock tells `health` that the run goes on.
            self._outputs.part_file.release_reserve()
            self._outputs.clock_map.end_episode()
            if self._queue.failure:
                return
            with closing(PartFile(self._outputs.part_file.path)) as part_file:
                if part_file.unread:
                    raise OSError("its .part file was damaged during the run")
                if not len(part_file.samples):
                    self._outputs.discard()
                    return
                self.path = archive.pack(part_file, self.path, complete=not self._diverged)
                self._packed = len(part_file.samples)
            part_file.path.unlink()

    def _conclude(self) -> None:
        if failure := self._queue.failure:
            raise self._error(failure)
        if self.path != self._outputs.archive:
            _log.warning("%s appeared during the run, and is left as it is", self._outputs.archive)
        if self._packed:
            _log.info("recorded %d samples in %s", self._packed, self.path)
            if self._derive:
                self._derive(self.path)

    def _error(self, cause: Exception) -> RoqsimError:
        return (DiskError if is_disk_failure(cause) else RoqsimError)(
            f"the recording cannot be written: {getattr(cause, 'strerror', None) or cause}\n"
            f"{self._outputs.part_file.path} holds the run so far, and `roqsim recover` packs it"
        )


def _steps_apart(fps: Fraction, timestep: Fraction) -> int:
    return max(1, round(1 / (fps * timestep)))
