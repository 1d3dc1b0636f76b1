"""The force of one actuator over a step."""

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.physics.state import State


def actuator_force(state: State, actuator: int) -> NDArray[np.float64]:
    """One value for each of its outputs, in agreement with `State.joint_efforts`.

    What a joint gains over the step is shared among its actuators by how stiff each of them is.
    """
    model, data = state.model, state.data
    gained = state.joint_efforts() - data.qfrc_actuator
    moments = np.zeros((len(data.actuator_force), model.nv))
    sparse = data.actuator_moment, data.moment_rownnz, data.moment_rowadr, data.moment_colind
    mujoco.mju_sparse2dense(moments, *sparse)
    owners = np.repeat(np.arange(model.nactuator), model.actuator_outnum)
    dofs = moments[owners == actuator].any(axis=0)
    rows = moments[:, dofs].any(axis=1) | (owners == actuator)
    position, velocity = abs(model.actuator_biasprm[owners[rows], 1:3]).T
    weights = np.sqrt(velocity + model.opt.timestep * position + 1e-12)
    shares = np.linalg.lstsq(moments[rows][:, dofs].T * weights, gained[dofs], rcond=None)[0]
    return np.asarray((data.actuator_force[rows] + weights * shares)[owners[rows] == actuator])
