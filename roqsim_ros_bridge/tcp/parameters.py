"""The TCP node's settings, as ROS parameters. They are read once, and flags win over them."""

import math
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from roqsim.core.config import Config, Namespace, Positive, Rate, key
from roqsim.errors import Origin
from roqsim.run import values
from roqsim.run.declaration import Given
from roqsim.stream.client.client import DEFAULT_ADDRESS
from roqsim.world.parsing.nodes import located, merged
from roqsim.world.parsing.validation import require
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.context.parameter_overrides import declare_parameter, given_parameters

_FLAGS = Origin("command line")
_Folder = Annotated[str, AfterValidator(values.folder)]


class TcpParameters(Config):
    """Where a value is None, each sensor keeps the value that the server gives."""

    connect: str = key(DEFAULT_ADDRESS, "The server, as HOST:PORT.")
    robot: str = key("", "The object to follow. By default the first robot.")
    update_rate_hz: float = key(60.0, "Frames asked for, per wall second.", ge=1, le=1000)
    stall_timeout: Positive = key(0.5, "Wall seconds without progress that count as a pause.")
    lidar_angle_min: float | None = key(None, "Angle of a lidar's first beam from x, rad.")
    lidar_angle_max: float | None = key(
        None, "Angle of a lidar's last beam, rad. A full circle stops one beam short."
    )
    camera_rate_hz: Rate | None = key(None, "Images per simulated second.")
    marker_rate_hz: Rate = key(10.0, "Updates of the scene's markers, per wall second.")
    odom_frame: str = key("odom", "TF frame of the server's world.", min_length=1)
    namespace: Namespace = key("", "Put before every topic, except /clock.")
    frame_prefix: str = key("", "Put before every frame id but `map`.")
    resource_dirs: tuple[_Folder, ...] = key(
        (), "Folders with the mesh files that the server names."
    )
    wire: tuple[str, ...] = key((), "Changes to the protocol's profile, as KEY=N.")

    @model_validator(mode="after")
    def _check_angles(self) -> Self:
        last = math.tau if self.lidar_angle_max is None else self.lidar_angle_max
        if not 0 <= last - (self.lidar_angle_min or 0.0) <= math.tau + 0.01:
            raise ValueError("`lidar_angle_max` must be 0 to 2π radians above `lidar_angle_min`")
        return self


def read_parameters(host: Host, flags: Given) -> TcpParameters:
    """Also declares the parameters, with the values in effect."""
    given = given_parameters(host, dict.fromkeys(TcpParameters.model_fields, TcpParameters))
    parameters = require(TcpParameters, merged(given, located(dict(flags), _FLAGS)), _FLAGS)
    for name, value in parameters:
        declare_parameter(host.node, name, value, TcpParameters.model_fields[name].description)
    return parameters
