"""Finding a robot's joints in the state vector."""

from collections.abc import Iterable

import mujoco

from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.messages import JointState
from roqsim.physics.state import State

_SCALAR = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))


class Joints:
    """The addresses of some hinge and slide joints; by default, all of those in the scope."""

    def __init__(self, scope: Scope, names: Iterable[str] | None = None) -> None:
        model = scope.model
        if names is None:
            names = [n for n, i in scope.ids("joint").items() if model.jnt_type[i] in _SCALAR]
        self.names = list(names)
        self.ids = [scope.id("joint", name) for name in self.names]
        for name, joint in zip(self.names, self.ids, strict=True):
            if model.jnt_type[joint] not in _SCALAR:
                raise InputError(f"the joint {name!r} is neither a hinge nor a slide")
        self.positions: list[int] = model.jnt_qposadr[self.ids].tolist()
        self.velocities: list[int] = model.jnt_dofadr[self.ids].tolist()

    def read(self, state: State) -> JointState:
        """Efforts are what the actuators apply in this state."""
        qpos, qvel = state.qpos, state.qvel
        return JointState(
            state.stamp,
            list(self.names),
            [qpos[i] for i in self.positions],
            [qvel[i] for i in self.velocities],
            state.joint_efforts()[self.velocities].tolist(),
        )
