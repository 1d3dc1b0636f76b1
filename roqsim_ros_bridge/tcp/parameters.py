"""The TCP node's settings, as ROS parameters. They are read once, and flags win over them."""

import argparse
import math
import os
from typing import Self

from pydantic import model_validator
from rcl_interfaces.msg import ParameterDescriptor

from roqsim.core.config import Config, Namespace, Positive, Rate, key
from roqsim.errors import Origin
from roqsim.stream.client.client import DEFAULT_ADDRESS
from roqsim.world.parsing.nodes import located, merged
from roqsim.world.parsing.validation import require
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.context.parameter_overrides import given_parameters

_FLAGS = Origin("command line")


class TcpParameters(Config):
    """What is None is as the server notes it for each sensor."""

    connect: str = key(DEFAULT_ADDRESS, "The server, as HOST:PORT.")
    robot: str = key("", "The object to follow. By default the first robot.")
    update_rate_hz: float = key(60.0, "Frames asked for, per wall second.", ge=1, le=1000)
    stall_timeout: Positive = key(0.5, "Wall seconds without progress that count as a pause.")
    lidar_angle_min: float | None = key(None, "Angle of a lidar's first beam from x, rad.")
    lidar_angle_max: float | None = key(
        None, "Of its last. A full circle stops one beam short, rad."
    )
    camera_rate_hz: Rate | None = key(None, "Images per simulated second.")
    marker_rate_hz: Rate = key(10.0, "Updates of the scene's markers, per wall second.")
    odom_frame: str = key("odom", "TF frame of the server's world.", min_length=1)
    namespace: Namespace = key("", "Put before every topic, except /clock.")
    frame_prefix: str = key("", "Put before every frame id but `map`.")
    resource_dirs: tuple[str, ...] = key((), "Folders with the mesh files that the server names.")
    wire: tuple[str, ...] = key((), "Changes to the protocol's profile, as KEY=N.")

    @model_validator(mode="after")
    def _sound(self) -> Self:
        last = math.tau if self.lidar_angle_max is None else self.lidar_angle_max
        if not 0 <= last - (self.lidar_angle_min or 0.0) <= math.tau + 0.01:
            raise ValueError("`lidar_angle_max` must be 0 to 2π radians above `lidar_angle_min`")
        for folder in self.resource_dirs:
            if not os.path.isdir(folder):
                raise ValueError(f"resource_dirs: {folder!r} is not a folder")
        return self


def read_parameters(host: Host, arguments: argparse.Namespace) -> TcpParameters:
    """Also declares them, to show the values in force."""
    flags = {
        "connect": arguments.connect,
        "robot": arguments.robot,
        "resource_dirs": arguments.resource_dir,
        "wire": arguments.wire,
    }
    stated = located({name: value for name, value in flags.items() if value}, _FLAGS)
    given = given_parameters(host, dict.fromkeys(TcpParameters.model_fields, TcpParameters))
    parameters = require(TcpParameters, merged(given, stated), _FLAGS)
    for name, value in parameters:
        meaning = TcpParameters.model_fields[name].description
        descriptor = ParameterDescriptor(description=meaning, read_only=True, dynamic_typing=True)
        host.node.declare_parameter(name, value, descriptor, ignore_override=True)
    return parameters
