"""Sampling a session. It only reads the simulation, so a recorded run is the same run."""

import logging
import platform
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np

from roqsim import __version__
from roqsim.core.feeds import Cancel
from roqsim.core.state import State
from roqsim.errors import RoqsimError
from roqsim.recording import archive, describe, store
from roqsim.recording.actuators import actuator_table
from roqsim.recording.outputs import Outputs
from roqsim.recording.rows import row_reader
from roqsim.recording.spool import Spool
from roqsim.recording.stream import Stream

if TYPE_CHECKING:
    from roqsim.render.views import Orbit
    from roqsim.session import Loaded, Session

# A rate that moves by more than this share, to fit the step grid, is worth a remark.
_NOTICEABLE = 0.001
# Seconds between two samples of one step, so that an episode's times always rise.
_MOMENT = 1e-6

_log = logging.getLogger("roqsim")


class Recorder:
    """An attachment, made by `attach`. `path` is the archive, which exists once it is closed.

    If the disk fails, the next sample raises RoqsimError and the stream stays as it is.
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
        outputs.begin(self._meta())
        self._spool = Spool(outputs.stream)
        self._describer = describe.Describer(self._spool.add_member)
        self._loaded: Loaded | None = None
        self._cancel: Cancel | None = None
        self._model: mujoco.MjModel | None = None
        self._texts: dict[str, int] = {}
        self._episode = self._generation = self._simulation_episode = -1
        self._stopped: RoqsimError | None = None
        self._closed = False
        self._camera: tuple[float, ...] = ()
        self._watched = False
        self._count, self._time = 0, 0.0
        self._seen = -1, 0  # The state's step and revision.
        self._written_to = False

    def _meta(self) -> dict[str, Any]:
        world, simulation = self._session.world, self._session.simulation
        every = _steps_apart(self._fps, simulation.timestep)
        tables = {a.entity.name: actuator_table(a) for a in simulation.scene.assemblies if a.entity}
        return {
            "format": store.FORMAT,
            "format_version": store.VERSION,
            "world": world.listing.name,
            "overrides": {".".join(change.path): change.value for change in world.overrides},
            "seed": world.plan.seed,
            "packages": {
                "roqsim_ros_bridge": __version__,
                "mujoco": mujoco.__version__,
                "numpy": np.__version__,
                "python": platform.python_version(),
            },
            "timestep": simulation.dt,
            "capture_fps": (1 / (every * simulation.timestep)).as_integer_ratio(),
            "capture_every_steps": every,
            "wall_clock_origin": "the start of the recording",
            "wall_start_epoch": self._start_epoch,
            "actuators": {name: table for name, table in tables.items() if table},
            "side_files": self._outputs.side_files,
        }

    def watched_through(self, camera: "Orbit") -> None:
        """Say where a window's camera is now, from any thread. Each later sample keeps it."""
        self._camera = *camera.lookat, camera.distance, camera.azimuth, camera.elevation

    def sync(self, *, changed: bool) -> None:
        if self._closed:
            return
        if changed and self._session.loaded is not self._loaded:
            self._follow(self._session.loaded)
        if self._loaded:
            state = self._simulation.state
            (step, revision), self._seen = self._seen, (state.step, state.revision)
            # Stepping raises the revision too, but never without the step.
            self._written_to |= step == state.step and revision != state.revision
            if changed and state.model is not self._model:
                with suppress(OSError, ValueError):  # The next sample reports it.
                    self._describer.keep_new(self._simulation)

    def _follow(self, loaded: "Loaded | None") -> None:
        if self._cancel:
            self._cancel()
        self._loaded, self._cancel, self._model, self._simulation_episode = loaded, None, None, -1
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

    def _sample(self, state: State, earliest: float = 0.0) -> None:
        if self._stopped:
            raise self._stopped
        outputs = self._outputs
        try:
            if self._spool.failure:
                raise self._spool.failure
            if self._count == store.MAX_SAMPLES:
                raise ValueError(f"it has reached the limit of {self._count} samples")
            if self._simulation.episode != self._simulation_episode:
                self._simulation_episode = self._simulation.episode
                self._episode += 1
                outputs.clock_map.end_episode()
            camera = self._camera
            if state.model is not self._model or bool(camera) != self._watched:
                self._watched = bool(camera)
                self._begin_generation(state)
            now, wall = state.stamp / 1e9, time.monotonic() - self._start
            if now < earliest:
                now = earliest
            self._count, self._time = self._count + 1, now
            self._seen, self._written_to = (state.step, state.revision), False
            record = now, wall, state.step, self._episode, self._generation
            self._spool.add_sample(self._take(record, camera))
            outputs.clock_map.add(self._start_epoch + wall, now)
            if outputs.poses:
                outputs.poses.add(self._start_epoch + wall, now, state)
        except (OSError, ValueError) as error:
            raise self._stop(error) from None

    def _begin_generation(self, state: State) -> None:
        """Every spawn, delete, edit, fault and world brings a model of its own."""
        self._spool.flush()
        scene = self._describer.scene(
            self._world, self._simulation, self._every, watched=self._watched
        )
        self._generation += 1
        self._spool.add_member(f"scene/{self._generation}", scene.model_dump_json().encode())
        self._model = state.model
        components = describe.remembering(self._simulation).values()
        self._take = row_reader(state, scene, components, self._text_number)
        if self._outputs.poses:
            self._outputs.poses.follow(self._world, self._simulation.scene)

    def _text_number(self, text: str) -> int:
        if text not in self._texts:
            self._texts[text] = len(self._texts)
            self._spool.add_member(f"text/{self._texts[text]}", text.encode())
        return self._texts[text]

    def _stop(self, error: Exception) -> RoqsimError:
        part = self._outputs.stream.path
        self._stopped = RoqsimError(
            f"the recording cannot be written: {getattr(error, 'strerror', None) or error}\n"
            f"{part} holds the run so far, and `roqsim recover` packs it"
        )
        return self._stopped

    def close(self) -> None:
        """Write the archive. The session calls this; calling it earlier ends the recording there."""
        if self._closed:
            return
        self._closed = True
        with ExitStack() as held:
            held.callback(self._outputs.close)  # Last: the lock tells `health` that the run lives.
            with closing(self._spool):
                if self._loaded and not self._stopped:
                    self._sample_the_end()
                diverged = bool(self._loaded and self._simulation.fault)
                self._follow(None)
            if self._stopped:
                return
            try:
                self._pack(complete=not diverged)
            except OSError as error:
                raise self._stop(error) from None
        if self._derive and self._episode >= 0:
            self._derive(self.path)

    def _sample_the_end(self) -> None:
        """Only if there is no sample yet, or none that shows the episode's last edit."""
        simulation, state = self._simulation, self._simulation.state
        edited = self._written_to or state.model is not self._model
        if self._episode < 0:
            self._sample(state)
        elif edited and simulation.episode == self._simulation_episode and not simulation.fault:
            self._sample(state, self._time + _MOMENT)

    def _pack(self, *, complete: bool) -> None:
        if self._spool.failure:
            raise self._spool.failure
        self._outputs.clock_map.end_episode()
        with closing(Stream(self._outputs.stream.path)) as stream:
            if stream.unread:
                raise OSError("its stream was damaged during the run")
            if count := len(stream.samples):
                wanted, self.path = self.path, archive.pack(stream, self.path, complete=complete)
                if self.path != wanted:
                    _log.warning("%s appeared during the run, and is left as it is", wanted)
                _log.info("recorded %d samples in %s", count, self.path)
        stream.path.unlink()


def _steps_apart(fps: Fraction, timestep: Fraction) -> int:
    return max(1, round(1 / (fps * timestep)))
