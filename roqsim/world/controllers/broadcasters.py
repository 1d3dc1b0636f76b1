"""The controllers that only publish."""

from roqsim.components.sensors.imu import ImuConfig
from roqsim.errors import suggest
from roqsim.world.controllers.hardware import QUANTITIES
from roqsim.world.controllers.translation import Request, Translation

_COVARIANCES = {
    "orientation_variance": "orientation",
    "gyro_variance": "angular_velocity",
    "accel_variance": "linear_acceleration",
}


def joint_states(request: Request) -> Translation:
    given, hardware = request.parameters, request.hardware
    offered = {
        name: each for system in hardware.control.systems for name, each in system.states.items()
    }
    joints = {n: [q for q in QUANTITIES if q in offered.get(n, ())] for n in hardware.joints}
    named, interfaces = given.names("joints", default=()), given.names("interfaces", default=())
    if named and interfaces:  # The real broadcaster publishes everything unless it has both.
        for name in named:
            if name not in joints:
                given.fail("joints", f"names {name!r}, which does not move{suggest(name, joints)}")
        joints = {name: [each for each in interfaces if each in QUANTITIES] for name in named}
    elif not hardware.control.all_joint_states:
        joints = {name: each for name, each in joints.items() if name in offered}
    keys = {
        "joints": joints,
        "extra_joints": [n for n in given.names("extra_joints", default=()) if n not in joints],
        "frame_id": given.text("frame_id", default="base_link"),
        "publish_dynamic_joint_states": given.flag("publish_dynamic_joint_states", default=True),
        "rate_hz": request.rate,
    }
    given.ignore("use_urdf_to_filter")
    for quantity in QUANTITIES:
        given.ignore_if(quantity, f"map_interface_to_joint_state.{quantity}")
    own = "~/" if given.flag("use_local_topics") else ""
    names = ["joint_states"] + ["dynamic_joint_states"] * bool(keys["publish_dynamic_joint_states"])
    states = [f"{name}/{interface}" for name, each in joints.items() for interface in each]
    return Translation("joint_state_broadcaster", keys, {n: own + n for n in names}, (), states)


def imu(request: Request) -> Translation:
    given = request.parameters
    imus = {name: c for name, c in request.hardware.imus.items() if isinstance(c, ImuConfig)}
    if (name := given.text("sensor_name")) not in imus:
        given.fail("sensor_name", f"is {name!r}, which is no IMU of the robot{suggest(name, imus)}")
    keys = imus[name].model_dump(exclude_unset=True, exclude={"namespace", "topics"})
    keys |= {"stated_frame_id": given.text("frame_id"), "rate_hz": request.rate}
    for key, quantity in _COVARIANCES.items():
        matrix = given.numbers(f"static_covariance_{quantity}", (0.0,) * 9)
        keys[key] = matrix[::4]
        if any(value for index, value in enumerate(matrix) if index % 4):
            request.warnings.append(
                f"only the diagonal of static_covariance_{quantity} is published"
            )
    angles = (f"rotation_offset.{angle}" for angle in ("roll", "pitch", "yaw"))
    keys["rotation_offset"] = [given.number(angle, default=0.0) for angle in angles]
    states = [each for each in request.hardware.interfaces("states") if each.startswith(f"{name}/")]
    return Translation("imu_broadcaster", keys, {"broadcast": "~/imu"}, (), states)
