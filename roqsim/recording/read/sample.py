"""One moment of a recording."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, cast

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.endpoints import ImageOutput, Input, Port
from roqsim.core.scene import Scene
from roqsim.errors import InputError
from roqsim.physics.snapshot import Snapshot
from roqsim.physics.state import State
from roqsim.recording.read.rebuild import RebuiltScene
from roqsim.recording.read.stored_outputs import MessageLog
from roqsim.render.costmap_picture import Navigation


class Sample:
    """`index` counts within the episode; `wall_time` is seconds since the recording started.

    The world is rebuilt, and the state restored, when they are first asked for. Each sample has a
    state of its own, which stays valid while others are read.
    """

    def __init__(
        self,
        index: int,
        record: np.void,
        row: NDArray[np.float64],
        scenes: Callable[[int], RebuiltScene],
        messages: MessageLog,
        navigation: Navigation,
    ) -> None:
        self.index = index
        fields = cast(tuple[float, float, int, int, int], record.item())
        self.sim_time, self.wall_time, self.step, self._episode, self.generation = fields
        self.row = row
        self.navigation = navigation
        self._scenes, self._messages = scenes, messages

    def __repr__(self) -> str:
        return f"<Sample {self.index} at {self.sim_time:g} s>"

    @cached_property
    def rebuilt(self) -> RebuiltScene:
        return self._scenes(self.generation)

    @property
    def model(self) -> mujoco.MjModel:
        """The model, with the faults that were active. Samples share it, so do not write to it."""
        return self.rebuilt.model

    @cached_property
    def state(self) -> State:
        state = self.restore()
        state.update_velocities()
        mujoco.mj_camlight(state.model, state.data)
        return state

    @property
    def data(self) -> mujoco.MjData:
        """Poses and velocities are computed. For contacts and forces, call `mj_forward`."""
        return self.state.data

    @property
    def scene(self) -> Scene:
        """The scene's components give this sample's values until another sample's `scene` is used."""
        self.recall()
        return self.rebuilt.scene

    def recall(self) -> None:
        """Give the components the memory that they had at this sample."""
        self.rebuilt.recall(self.row, partial(self._messages.lookup, self.step, self.sim_time))

    def trace(self, address: str) -> list[list[float]]:
        """The start of a component's memory at its last few ticks, oldest first."""
        return self.rebuilt.trace(self.row, address)

    @property
    def snapshot(self) -> Snapshot:
        return Snapshot.take(self.state, self.generation, self._episode, self.rebuilt.scene.tags)

    def restore(self, reuse: State | None = None) -> State:
        """The state with nothing derived yet. `reuse` is filled if its model matches."""
        return self.rebuilt.restore(self.row, self.step, reuse)

    def read(self, endpoint: str) -> Any:
        """What `Simulator.read` would have returned at this step. Cameras are refused."""
        for address in self.rebuilt.refused:
            named = endpoint.partition("/")[0] in (address, address.rpartition(".")[2])
            if named and endpoint not in self.rebuilt.scene.ports:
                raise InputError(self.rebuilt.refusal(address))
        port = self.scene.port(endpoint)
        if isinstance(port.endpoint, ImageOutput):
            raise InputError(image_refusal(port))
        if isinstance(port.endpoint, Input):
            raise InputError(f"{port.key} is an input, and messages to those are not recorded")
        return port.endpoint.read(self.state)


def image_refusal(port: Port) -> str:
    return f"{port.component} makes images: use `roqsim render --camera {port.component}`"
