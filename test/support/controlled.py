"""Robots under ros2_control, and the YAML of their controllers."""

import yaml

from roqsim.messages import FollowJointTrajectory, JointTrajectory, TrajectoryPoint

from support import cars
from support.robots import solid_box
from support.urdf import box, gazebo, inertial, joint, link, plugin, robot, tags

TRACK, WHEELBASE, RADIUS = 0.4, 0.36, 0.1
DIFFERENTIAL = "diff_drive_controller/DiffDriveController"
MECANUM = "mecanum_drive_controller/MecanumDriveController"
TRAJECTORY = "joint_trajectory_controller/JointTrajectoryController"
FORWARD = "forward_command_controller/ForwardCommandController"
BROADCASTER = "joint_state_broadcaster/JointStateBroadcaster"
GRIPPER = "position_controllers/GripperActionController"
PARALLEL = "parallel_gripper_action_controller/GripperActionController"

WHEELS = {
    "type": DIFFERENTIAL,
    "left_wheel_names": ["left_joint"],
    "right_wheel_names": ["right_joint"],
    "wheel_separation": TRACK,
    "wheel_radius": RADIUS,
}
CORNERS = {
    "front_left": (1, 1),
    "front_right": (1, -1),
    "rear_left": (-1, 1),
    "rear_right": (-1, -1),
}
ARM_JOINTS = ("table_joint", "boom_joint")
ARM = {
    "type": TRAJECTORY,
    "joints": list(ARM_JOINTS),
    "command_interfaces": ["position"],
    "state_interfaces": ["position", "velocity"],
}
# The finger meets a fixed block after this travel, m. Its motor gives this force at most, N.
GAP, GRIP = 0.03, 20
# About the table's axis, with the boom level, kg m². The boom's joint has this weight on it, N m.
TABLE_INERTIA, BOOM_LOAD = 0.05 + 0.01 + 1 * 0.2**2, 1 * 9.81 * 0.2


def control(commands, more="", states=("position", "velocity")):
    """`commands` has the interfaces of each joint, with spaces between them."""
    joints = "".join(
        f'<joint name="{name}">'
        + "".join(f'<command_interface name="{each}"/>' for each in interfaces.split())
        + "".join(f'<state_interface name="{each}"/>' for each in states)
        + "</joint>"
        for name, interfaces in commands.items()
    )
    hardware = "<hardware><plugin>gz_ros2_control/GazeboSimSystem</plugin></hardware>"
    return f'<ros2_control name="motors" type="system">{hardware}{joints}</ros2_control>' + managed(
        more
    )


def managed(more=""):
    return gazebo(plugin("gz_ros2_control-system", tags(parameters="controllers.yaml") + more))


def _hull(behind=0.0):
    size = 0.5, 0.3, 0.1
    return link("base_link", box("0.5 0.3 0.1"), solid_box(10, *size, f"{-behind} 0 0"))


def cart(more=""):
    """Its axle is below the root link, and it rests on a ball behind that."""
    return robot(
        _hull(0.12),
        cars.wheel("base_link", "left", 0, TRACK / 2),
        cars.wheel("base_link", "right", 0, -TRACK / 2),
        link("caster", '<sphere radius="0.05"/>', inertial(0.1, 1e-4)),
        joint("base_link", "caster", at="-0.2 0 -0.05"),
        gazebo('<sensor name="gyro" type="imu"><topic>imu</topic></sensor>', "base_link"),
        control({"left_joint": "velocity", "right_joint": "velocity"}, more),
    )


def four_wheels():
    """Nothing in the file says that its wheels have rollers."""
    wheels = (
        cars.wheel("base_link", name, x * WHEELBASE / 2, y * TRACK / 2)
        for name, (x, y) in CORNERS.items()
    )
    return robot(_hull(), *wheels, control({f"{name}_joint": "velocity" for name in CORNERS}))


def arm(more=""):
    """A turntable with a boom along x, and beside them a finger that slides towards a block."""
    every = "position velocity effort"
    limit = '<limit lower="-1.5" upper="1.5" effort="30" velocity="2"/>'
    slide = f'<limit lower="0" upper="0.05" effort="{GRIP}" velocity="0.2"/>'
    return robot(
        link("world"),
        link("stand", box("0.1 0.1 0.5"), inertial(5, 0.1), at="0 0 0.25"),
        joint("world", "stand"),
        link("table", more=inertial(1, 0.05)),
        joint(
            "stand", "table", "continuous", "0 0 1", "0 0 1", '<limit effort="30" velocity="2"/>'
        ),
        link("boom", box("0.4 0.04 0.04"), inertial(1, 0.01, at="0.2 0 0"), at="0.2 0 0"),
        joint("table", "boom", "revolute", more=limit),
        link("finger", box("0.02 0.02 0.02"), inertial(0.1, 1e-4)),
        joint("stand", "finger", "prismatic", "0 0.3 0.3", "1 0 0", slide),
        control(dict.fromkeys((*ARM_JOINTS, "finger_joint"), every), more),
    )


def block(name, x, y, z, size):
    return f'<geom name="{name}" type="box" pos="{x} {y} {z}" size="{size} {size} {size}"/>'


# The finger's block, and a post that stops the boom when the table has turned by 0.5 to 0.8 rad.
BENCH = (
    '<mujoco><worldbody><geom type="plane" size="9 9 1"/>'
    f"{block('block', GAP + 0.03, 0.3, 0.3, 0.02)}{block('post', 0.2, 0.25, 1, 0.03)}"
    "</worldbody></mujoco>"
)


def parameters(rate=100, **controllers):
    types = {name: {"type": own["type"]} for name, own in controllers.items()}
    nodes = {"controller_manager": {"update_rate": rate, **types}}
    nodes |= {n: {k: v for k, v in own.items() if k != "type"} for n, own in controllers.items()}
    return yaml.safe_dump(
        {n: {"ros__parameters": own} for n, own in nodes.items()}, sort_keys=False
    )


def files(write, urdf, rate=100, **controllers):
    """Write the robot with its controllers, and give the world that has it."""
    write("controllers.yaml", parameters(rate, **controllers))
    write("robot.urdf", urdf)
    write("bench.xml", BENCH)
    scene = "./bench.xml" if "finger" in urdf else "empty_floor"
    entry = "{spawn_robot: {model: ./robot.urdf}, name: robot}"
    return write("controlled.yaml", f"sim: {{world: {scene}}}\ncomponents: [{entry}]\n")


def move(*points, names=ARM_JOINTS, start=0.0, **tolerances):
    """A goal, whose points are the arguments of a TrajectoryPoint."""
    trajectory = JointTrajectory(names, tuple(TrajectoryPoint(*p) for p in points), start)
    return FollowJointTrajectory(trajectory, **tolerances)


def finish(sim, goal, most=5.0):
    end = sim.time + most
    while goal.status == "running" and sim.time < end:
        sim.run(0.01)
    return goal


def joint_state(sim, name):
    """Its position, velocity and effort."""
    read = sim.read("robot/joint_states")
    index = read.names.index(name)
    return read.positions[index], read.velocities[index], read.efforts[index]
