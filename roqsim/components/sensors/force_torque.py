"""A sensor of the force and the torque between two links."""

from collections.abc import Callable, Iterator
from typing import Literal

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.components.common.force_sensor import ForceSensor, ForceSensorConfig, Reading
from roqsim.components.common.sensor_errors import NO_ERRORS, ErrorModel, Errors, PerAxis
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import key
from roqsim.core.endpoints import Output
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.geometry import ZERO, Vec3, vec3
from roqsim.messages import Wrench
from roqsim.physics.state import State


class ForceTorqueConfig(ForceSensorConfig):
    body: str = key(..., "The child: the link whose joint to its parent is measured.")
    site: str | None = key(None, "Site or link to measure in, if not `body`.")
    measure_direction: Literal["child_to_parent", "parent_to_child"] = key(
        "child_to_parent", "Which of the two links exerts the reported load."
    )
    force_stddev: PerAxis = key(0.0, "Gaussian noise per sample, N.")
    force_bias: Vec3 = key(ZERO, "Constant offset, N.")
    force_errors: Errors = key(NO_ERRORS, "Further errors of the force.")
    torque_stddev: PerAxis = key(0.0, "Gaussian noise per sample, N m.")
    torque_bias: Vec3 = key(ZERO, "Constant offset, N m.")
    torque_errors: Errors = key(NO_ERRORS, "Further errors of the torque.")


class ForceTorque(ForceSensor[ForceTorqueConfig]):
    """All that a joint transmits, with its motor's effort, on `wrench`. The joint may be a fixed one.

    The load is along the axes of the sensor's frame and about its origin. By default, a tool that
    hangs still reads as its weight, downwards.
    """

    config_type = ForceTorqueConfig

    def bind(self, scope: Scope) -> None:
        config, model = self.config, scope.model
        owner = scope.entity.name if scope.entity else None
        kind, self._body = scope.names.find(("body", "site"), config.body, owner)
        if kind == "site":
            raise InputError(f"{config.body!r} is only a frame, so it has no joint to measure")
        joint = model.body_jntadr[self._body]
        if joint >= 0 and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE:
            raise InputError(f"{config.body!r} is free, so it has no joint to measure")
        self._mount_at(scope, config.site or config.body)
        below = {self._body}
        for body in np.flatnonzero(model.body_rootid == self._root).tolist():
            below |= {body} if model.body_parentid[body] in below else set()
        self._weightless = [body for body in sorted(below) if model.body_gravcomp[body]]
        self._force = ErrorModel.of(scope, config, "force", config.rate_hz)
        self._torque = ErrorModel.of(scope, config, "torque", config.rate_hz)

    def describe(self) -> ComponentInfo:
        return self._info("force-torque")

    def endpoints(self) -> Iterator[Output]:
        rate = self.config.rate_hz
        yield Output("wrench", Wrench, "wrench", rate, self._read, reader=self._reader)
        yield from self.mount.outputs()

    def _load(self, state: State) -> tuple[NDArray[np.float64], Vec3]:
        model, data = state.model, state.data
        mujoco.mj_rnePostConstraint(model, data)
        load, centre = data.cfrc_int[self._body].copy(), data.subtree_com[self._root]
        for body in self._weightless:  # MuJoCo counts the weight that it has cancelled.
            weight = model.opt.gravity * model.body_mass[body] * model.body_gravcomp[body]
            load += np.concatenate((np.cross(data.xipos[body] - centre, weight), weight))
        return load if self.config.measure_direction == "parent_to_child" else -load, vec3(centre)

    def _read(self, state: State) -> Wrench:
        return self.replay(state, self._last, self._reading(state))

    def _reader(self) -> Callable[[State], Wrench]:
        return self._read

    def replay(self, state: State, before: Reading, now: Reading) -> Wrench:
        force = self._force.measured(vec3(now[1:4]), state)
        torque = self._torque.measured(vec3(now[4:7]), state)
        return Wrench(state.stamp, self.mount.frame_id, force, torque)
