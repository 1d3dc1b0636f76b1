"""Cars and tricycles as URDFs. The root link is the middle of the unsteered axle."""

import math

from support.robots import solid_box, tyre
from support.urdf import box, gazebo, inertial, joint, link, plugin, robot, tags

WHEELBASE, TRACK, RADIUS, LOCK, MASS = 0.6, 0.4, 0.1, 0.6, 20
STEERING = ["left_knuckle_joint", "right_knuckle_joint"]
FIXED = ["left_fixed_joint", "right_fixed_joint"]
STEERED = ["left_steered_joint", "right_steered_joint"]
EFFORT = 12
MOTOR = f'<limit effort="{EFFORT}" velocity="30"/>'
IMU = gazebo('<sensor name="imu" type="imu"><pose>0.1 0.03 0.05 0 0 0</pose></sensor>', "base")


def stops(lock=LOCK):
    return f'<limit lower="{-lock}" upper="{lock}" effort="{EFFORT}" velocity="4"/>'


def mimic(leader, multiplier=1):
    return f'<mimic joint="{leader}" multiplier="{multiplier}"/>'


def hull(ahead):
    size, middle = (0.8, 0.25, 0.08), f"{0.4 * ahead} 0 0"
    return link("base", box(" ".join(map(str, size))), solid_box(MASS, *size, middle), middle) + IMU


def wheel(parent, name, x, y, axis="0 1 0", more=""):
    return tyre(name, RADIUS, 0.5) + joint(
        parent, name, "continuous", f"{x} {y} 0", axis, MOTOR + more
    )


def knuckle(name, x, y, axis="0 0 1", more="", lock=LOCK):
    kind, limit = ("revolute", stops(lock)) if lock else ("continuous", MOTOR.replace("30", "4"))
    return link(name, more=inertial(0.2, 2e-4)) + joint(
        "base", name, kind, f"{x} {y} 0", axis, limit + more
    )


def car(*more, ahead=WHEELBASE, scrub=0.0, flipped=False, linked=False):
    """`scrub` is from each steering axis out to its wheel. `flipped` reverses the right side's axes."""
    parts = [hull(ahead)]
    for side, way in (("left", 1), ("right", -1)):
        sign = -1 if flipped and way < 0 else 1
        follows = mimic(STEERING[0], sign) if linked and way < 0 else ""
        parts += (
            wheel("base", f"{side}_fixed", 0, way * TRACK / 2, f"0 {sign} 0"),
            knuckle(f"{side}_knuckle", ahead, way * (TRACK / 2 - scrub), f"0 0 {sign}", follows),
            wheel(f"{side}_knuckle", f"{side}_steered", 0, way * scrub, f"0 {sign} 0"),
        )
    return robot(*parts, *more)


def tricycle(*more, ahead=WHEELBASE, aside=0.0, trail=0.0, lock=None):
    """`aside` is how far the steered wheel is to the left, and `trail` how far behind its axis."""
    return robot(
        hull(ahead),
        wheel("base", "left_fixed", 0, TRACK / 2),
        wheel("base", "right_fixed", 0, -TRACK / 2),
        knuckle("fork", ahead + trail, aside, lock=lock),
        wheel("fork", "steered", -trail, 0),
        *more,
    )


def interfaces(steering, traction):
    entries = (
        f'<joint name="{name}"><command_interface name="{kind}"/></joint>'
        for names, kind in ((steering, "position"), (traction, "velocity"))
        for name in names
    )
    return f'<ros2_control name="base" type="system">{"".join(entries)}</ros2_control>'


def gz_ackermann(traction=FIXED, **values):
    names = "".join(
        tags(**{name.partition("_")[0] + role: name})
        for names, role in ((STEERING, "_steering_joint"), (traction, "_joint"))
        for name in names
    )
    return gazebo(plugin("gz-sim-ackermann-steering-system", names + tags(**values)))


def circle(sim, linear, angular, settle=1.0, seconds=1.0):
    """The signed radius of the root link's path, and its speed, from two of its poses."""
    poses = []
    for duration in (settle, seconds):
        sim.drive("robot", linear, angular)
        sim.run(duration)
        poses.append(sim.state("robot").pose)
    moved = poses[1].relative_to(poses[0])
    chord = math.copysign(math.hypot(*moved.position[:2]), linear)
    radius = chord / (2 * math.sin(moved.yaw / 2))
    return radius, radius * moved.yaw / seconds
