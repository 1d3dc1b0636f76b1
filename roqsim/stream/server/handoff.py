"""Passes states and prompts from the simulation to the connection's thread."""

import logging
import threading
from collections import deque

from roqsim.core.scene import Scene
from roqsim.session.session import Session
from roqsim.stream.protocol.frame import Prompt
from roqsim.stream.server.frame_builder import FrameInput, SceneInfo
from roqsim.stream.server.sensors import mounted_sensors, omissions

# Wall seconds that a reply waits for a busy stepping thread, before it repeats the last state.
_STATE_TIMEOUT = 1.0
_MOST_PROMPTS = 256

_log = logging.getLogger("roqsim")


class StateHandoff:
    """The stepping thread takes a snapshot in `sync`, but only after `frame_input` asks for one."""

    def __init__(self, session: Session) -> None:
        self.waiting_prompts: deque[Prompt] = deque(maxlen=_MOST_PROMPTS)
        self.session = session
        self._taken = threading.Event()
        self._latest: FrameInput | None = None
        self._scene: Scene | None = None
        self._simulation: object = None
        self._info = SceneInfo(0, frozenset(), ())
        self._warned: set[str] = set()

    def sync(self) -> None:
        if self._taken.is_set():
            return
        if loaded := self.session.loaded:
            simulation = loaded.simulation
            if (scene := simulation.scene) is not self._scene:
                robots = frozenset(e.name for e in scene.entities.values() if e.kind == "robot")
                world = self._info.world + (simulation is not self._simulation)
                self._info = SceneInfo(world, robots, tuple(mounted_sensors(scene)))
                self._scene, self._simulation = scene, simulation
                for text in omissions(simulation.state.model, self._info.sensors, scene):
                    if text not in self._warned:
                        self._warned.add(text)
                        _log.warning("%s", text)
            self._latest = FrameInput(simulation.snapshot(), self._info)
        else:
            self._latest = self._scene = self._simulation = None
        self._taken.set()

    def release(self) -> None:
        self._taken.set()

    def frame_input(self) -> FrameInput | None:
        """The present state, or None without a world."""
        if self._taken.is_set():
            self._taken.clear()
            self.session.wake()
        self._taken.wait(_STATE_TIMEOUT)
        return self._latest

    def prompts(self) -> list[Prompt]:
        """Take the waiting prompts. A FOCUS prompt still has its object's name, and not its tag."""
        return [self.waiting_prompts.popleft() for _ in range(len(self.waiting_prompts))]
