"""What the sensors of forces share: they measure the physics step that ends at their tick.

Stiff contacts and servos make forces too sensitive to be found from an interpolated state. So each
tick's reading is taken whether or not anybody listens, and a recording keeps it.
"""

import abc
from collections import deque
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from roqsim.components.common.mount import Mount, MountConfig
from roqsim.core.component import Component
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import Rate, key
from roqsim.core.scope import Scope
from roqsim.geometry import Pose, Vec3, conjugate, cross, quat, rotate, subtract, vec3
from roqsim.physics.state import Frame, State

# The step, the force, the torque, and the last step that had a contact.
Reading = Sequence[float]

_UNKNOWN: Reading = (-1.0, *[0.0] * 6, -1.0)
_KEPT = 100


class ForceSensorConfig(MountConfig):
    frame_id: str | None = key(
        None, "TF frame. By default the link, or `LABEL_link` if it is offset.", min_length=1
    )
    rate_hz: Rate = key(100.0, "Messages per simulated second.")


ForceSensorConfigT = TypeVar("ForceSensorConfigT", bound=ForceSensorConfig)


class ForceSensor(Component[ForceSensorConfigT], abc.ABC):
    """A subclass calls `_mount_at` from `bind`."""

    needs_entity = True

    def __init__(self, config: ForceSensorConfigT, label: str) -> None:
        super().__init__(config, label)
        self.control_rate_hz = config.rate_hz
        self.after_step = self._after_step
        self.earlier: deque[Reading] = deque([_UNKNOWN] * _KEPT, _KEPT)
        self._last = self._newest = _UNKNOWN
        # `state.step` is not advanced within a batch of steps, so they are counted here.
        self._step, self._due, self._touched = 0, -1, -1.0

    @abc.abstractmethod
    def _load(self, state: State) -> tuple[NDArray[np.float64], Vec3]:
        """The torque and the force in the world's axes, and the point that the torque is about.

        `state.data` has the forces. Its poses belong to them, and must not be updated.
        """

    @abc.abstractmethod
    def replay(self, state: State, before: Reading, now: Reading) -> Any:
        """The message for the time between two readings."""

    def _mount_at(self, scope: Scope, link: str | None) -> None:
        """`link` is a body or a site, or None for the root."""
        config, base = self.config, scope.frame(link, prefer_site=link == self.config.site)
        own = link or scope.frame_id(base.body)
        frame_id = config.frame_id or (own if config.offset == Pose() else f"{self.label}_link")
        self.mount = Mount(scope, config, Frame(base.body, base.offset @ config.offset), frame_id)
        self._root = int(scope.model.body_rootid[base.body])

    def _info(self, kind: str) -> ComponentInfo:
        return self.mount.info(kind, {"Rate": f"{self.config.rate_hz:g} Hz"})

    def reset(self, state: State) -> None:
        self._last = self._newest = _UNKNOWN
        self._step, self._touched = state.step, -1.0
        state.jump_listeners[self] = self._jumped

    def _jumped(self, root: int) -> None:
        if root == self._root:
            self._newest = _UNKNOWN

    def memory(self) -> Sequence[float]:
        return *self._last, *self._newest, self._touched

    def recall(self, memory: Sequence[float]) -> None:
        size = len(_UNKNOWN)
        self._last, self._newest, self._touched = memory[:size], memory[size:-1], memory[-1]

    def control(self, state: State, dt: float) -> None:
        if state.step < self._step:  # The time was reset.
            self._newest, self._touched = _UNKNOWN, -1.0
        self.earlier.append(self._last)
        self._last = self._newest
        self._step, self._due = state.step, state.step + round(dt / state.model.opt.timestep)

    def _after_step(self, state: State) -> None:
        self._step += 1
        if self._step == self._due:
            self._newest = self._measure(state, self._step)

    def _measure(self, state: State, step: int) -> Reading:
        (body, offset), data = self.mount.frame, state.data
        load, point = self._load(state)
        origin, axes = Pose(vec3(data.xpos[body]), quat(data.xquat[body])) @ offset
        force = vec3(load[3:])
        torque = subtract(vec3(load[:3]), cross(subtract(origin, point), force))
        inward = conjugate(axes)
        return step, *rotate(inward, force), *rotate(inward, torque), self._touched

    def _reading(self, state: State) -> Reading:
        """Between ticks, the forces are worked out from the state."""
        if self._newest[0] == state.step:
            return self._newest
        state.update_forces()
        return self._measure(state, state.step)
