"""Whether Nav2 can follow TF from a drive's odometry to the robot's sensors."""

import logging
import posixpath

from roqsim.core.assembly import Part
from roqsim.core.scene import Scene
from roqsim.errors import InputError
from roqsim.messages import Transforms
from roqsim.world.config.ros_settings import BridgeSettings

_log = logging.getLogger("roqsim")


def check_transform(
    scene: Scene, settings: BridgeSettings, drive: Part, base_frame: str, namespace: str
) -> None:
    """`base_frame` is the odometry's, and `namespace` that of Nav2. Raises InputError."""
    assert drive.entity
    robot, label = drive.entity.name, drive.plan.label
    if not any(base_frame in scene.names.owned(kind, robot) for kind in ("body", "site")):
        advice = f"remove `{label}.frame_prefix`"
        if drive.entity.manager:
            advice = f"set `controller_parameters.{label}.tf_frame_prefix_enable` to false"
        raise InputError(
            f"{robot}: its odometry is for the frame {base_frame!r}, but its links and sensors have "
            f"no such prefix; {advice}"
        )
    wanted = posixpath.join("/", namespace, "tf")
    for port in drive.ports:
        if port.endpoint.kind is Transforms and settings.topic(port) != wanted:
            _log.warning(
                "%s: Nav2 reads %s, but the transform of its odometry is on %s; "
                "unless a filter publishes that transform, remap the topic",
                *(robot, wanted, settings.topic(port)),
            )
