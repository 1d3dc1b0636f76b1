"""Moving through poses at given times, as an actor of Gazebo does."""

import bisect
import itertools
from typing import Self

import mujoco
import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from roqsim.components.common.steering import driven_mocap
from roqsim.core.component import Component
from roqsim.core.config import Config, NonNegative, key
from roqsim.core.scope import Scope
from roqsim.geometry import from_rpy, quat, rotate, vec3
from roqsim.physics.state import State

Floats = NDArray[np.float64]


class TrajectoryConfig(Config):
    waypoints: tuple[tuple[float, ...], ...] = key(
        ...,
        "Each is `[time, x, y, yaw]`, which keeps the entity's height, or "
        "`[time, x, y, z, roll, pitch, yaw]`, in s, m and rad.",
        min_length=1,
    )
    tension: float = key(0.0, "0 rounds the corners, and 1 gives straight lines.", ge=0, le=1)
    loop: bool = key(True, "Start again after the last waypoint.")
    delay: NonNegative = key(0.0, "Simulated seconds to wait before each round.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if {len(waypoint) for waypoint in self.waypoints} not in ({4}, {7}):
            raise ValueError("all waypoints must have 4 numbers, or all 7")
        if any(a[0] > b[0] for a, b in itertools.pairwise(((0.0,), *self.waypoints))):
            raise ValueError("the times of the waypoints must start at 0 or later, and not go back")
        return self


class Trajectory(Component[TrajectoryConfig]):
    """Moves an entity with `motion: driven` along a cardinal spline. It waits for nothing."""

    config_type = TrajectoryConfig
    needs_entity = True
    control_rate_hz = 100.0

    def bind(self, scope: Scope) -> None:
        self._mocap = driven_mocap(scope, "follow a trajectory")
        rows = np.array(self.config.waypoints)
        self._axes = 2 if rows.shape[1] == 4 else 3
        self._times, self._points = rows[:, 0].tolist(), rows[:, 1 : 1 + self._axes]
        angles = np.pad(rows[:, 3:], ((0, 0), (2, 0))) if self._axes == 2 else rows[:, 4:]
        self._orientations = np.array([from_rpy(*rpy) for rpy in angles])
        points = self._points
        closed = len(points) > 2 and np.allclose(points[0], points[-1], atol=1e-3, rtol=0)
        before, after = points[[-2, 1]] if closed else points[[0, -1]]
        padded = np.vstack((before, points, after))
        self._tangents = (padded[2:] - padded[:-2]) / 2 * (1 - self.config.tension)

    def reset(self, state: State) -> None:
        self._elapsed = 0.0

    def control(self, state: State, dt: float) -> None:
        period = self.config.delay + self._times[-1]
        # Rounding errors must not hold a round back by a control step.
        within = (self._elapsed + 1e-9) % period if self.config.loop and period else self._elapsed
        self._elapsed += dt
        time = within - self.config.delay
        position, orientation = self._pose(time)
        # Two waypoints with one time are a jump, which must not become a velocity.
        jumps = self._times[
            bisect.bisect(self._times, time) : bisect.bisect(self._times, time + dt)
        ]
        until = next((a - 1e-9 for a, b in itertools.pairwise(jumps) if a == b), time + dt)
        next_position, next_orientation = self._pose(until)
        data, twist = state.data, state.mocap_twist[self._mocap]
        data.mocap_pos[self._mocap, : self._axes] = position
        data.mocap_quat[self._mocap] = orientation
        state.changed()
        twist[:] = 0.0
        twist[: self._axes] = (next_position - position) / dt
        twist[3:] = rotate(quat(orientation), vec3(_turn(orientation, next_orientation) / dt))

    def _pose(self, time: float) -> tuple[Floats, Floats]:
        index = bisect.bisect(self._times, time) - 1
        if not 0 <= index < len(self._times) - 1:
            return self._points[max(index, 0)], self._orientations[max(index, 0)]
        start, end = self._times[index : index + 2]
        s, pair = (time - start) / (end - start), slice(index, index + 2)
        blend = s * s * (3 - 2 * s)
        position = np.dot((1 - blend, blend), self._points[pair])
        position += np.dot((s * (1 - s) ** 2, s * s * (s - 1)), self._tangents[pair])
        orientation = self._orientations[index].copy()
        mujoco.mju_quatIntegrate(orientation, _turn(*self._orientations[pair]), s)
        return position, orientation


def _turn(start: Floats, end: Floats) -> Floats:
    """The shortest rotation from one orientation to another, as a vector in the frame of the first."""
    turn = np.empty(3)
    mujoco.mju_subQuat(turn, end, start)
    return turn
