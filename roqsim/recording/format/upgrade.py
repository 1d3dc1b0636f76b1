"""Re-running the components of a recording as they ran when an earlier release wrote it.

A recording has every key of every config, so a key that is missing dates it.
"""

from typing import Any

import mujoco

from roqsim.physics.contacts import Contacts
from roqsim.recording.format.documents import ComponentDocument


class PlainContacts(Contacts):
    """In 0.1.0, whose models are not `fitted`, forces were MuJoCo's own."""

    def forward(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        mujoco.mj_forward(model, data)


def config(stored: ComponentDocument, spec: mujoco.MjSpec) -> dict[str, Any]:
    """In 0.1.0, a lidar saw nothing of the body that it was on."""
    keys = stored.config
    if stored.type not in ("lidar", "lidar_3d") or "range_bias" in keys or keys.get("exclude_body"):
        return keys
    root = spec.worldbody.first_body()
    return keys | {"exclude_body": keys.get("body") or keys.get("site") or (root and root.name)}


def needs_memory(stored: ComponentDocument) -> bool:
    """In 0.1.0, an IMU read the present instant, which is what it does with no memory."""
    return stored.type != "imu" or "reference" in stored.config
