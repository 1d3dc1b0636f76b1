"""Measuring a steered base in its model, with every joint at rest."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import mujoco
import numpy as np

from roqsim.control.steering.kinematics import Pivot, Steered, Tyre
from roqsim.control.steering.linkage import Linkage, gears, lineage
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.geometry import Pose, Vec3, quat, rotate, vec3

_HINGE = int(mujoco.mjtJoint.mjJNT_HINGE)
_UPRIGHT = 0.7  # The least vertical part of a steering axis.
_APART = 1e-3  # Places that are nearer to each other are the same, m.


class Calibration(NamedTuple):
    """The dimensions that a controller believes in, m. Those that are None are measured."""

    wheelbase: float | None = None
    wheel_radius: float | None = None
    traction_track: float | None = None
    steering_track: float | None = None


class Knuckle(NamedTuple):
    """The joint of a pivot. `sign` is the wheel's angle to the left for each radian of the joint."""

    joint: str
    sign: float


class Traction(NamedTuple):
    """A joint with a motor, and the wheels that turn with it.

    `radius` is their forward travel for each radian. `geared` has the ratio of each following joint.
    """

    joint: str
    tyres: list[Tyre]
    radius: float
    geared: dict[str, float]


class Layout(NamedTuple):
    """`frame` is the middle of the unsteered axle, in the root link.

    `inputs` are the steering joints that need a servo. If the base is `linked`, there is only one, and
    it moves the `knuckles` through gears or links. Otherwise they are the knuckles themselves.
    """

    frame: Pose
    kinematics: Steered
    knuckles: list[Knuckle]
    inputs: list[str]
    linked: bool
    traction: list[Traction]


class _Wheel(NamedTuple):
    """`pivot` is the joint that swivels it, if there is one. `grips` is false if it has no friction."""

    centre: Vec3
    axis: Vec3
    radius: float
    pivot: int | None
    grips: bool


def measure(
    scope: Scope, steering: Sequence[str], traction: Sequence[str], stated: Calibration
) -> Layout:
    """Raises InputError if the joints do not make a base that steers."""
    model, names = scope.model, {joint: name for name, joint in scope.ids("joint").items()}
    inputs, moved = _inputs(scope, steering)
    motors = _motors(scope, traction)
    wheels = _wheels(scope, motors, stated.wheel_radius)
    by_pivot = {w.pivot: w for w in wheels.values() if w.pivot is not None and w.pivot in moved}
    for joint in inputs:
        if by_pivot.keys().isdisjoint(Linkage(model, joint).joints):
            raise InputError(f"the steering joint {names[joint]!r} turns no wheel that can roll")
    linked = by_pivot.keys() != set(inputs)
    if linked and len(inputs) > 1:
        raise InputError("each of two `steering_joints` must carry a wheel, or they must be linked")
    if unnamed := by_pivot.keys() - names.keys():
        body = scope.frame_id(int(model.jnt_bodyid[min(unnamed)]))
        raise InputError(f"the joint that steers {body!r} needs a name")
    driven = [joint for geared in motors.values() for joint in geared if joint in wheels]
    for joint in driven:
        if wheels[joint].pivot not in (None, *by_pivot):
            raise InputError(f"the wheel of {names.get(joint)!r} swivels, but nothing steers it")

    fixed = [wheel for wheel in wheels.values() if wheel.pivot is None and wheel.grips]
    frame = _frame(fixed, list(by_pivot.values()), wheels[driven[0]].axis, stated.wheelbase)
    pivots = [_pivot(scope, joint, wheel, frame) for joint, wheel in by_pivot.items()]
    order: dict[int | None, int] = {joint: index for index, joint in enumerate(by_pivot)}
    tyres = {
        j: Tyre(_place(wheels[j].centre, frame)[1], order.get(wheels[j].pivot)) for j in driven
    }
    pivots, tyres = _calibrated(pivots, tyres, stated)

    def drives(motor: int, geared: dict[int, float]) -> Traction:
        left, own = rotate(frame.orientation, (0.0, 1.0, 0.0)), [j for j in geared if j in tyres]
        radius = fmean(
            geared[j]
            * math.copysign(stated.wheel_radius or wheels[j].radius, np.dot(wheels[j].axis, left))
            for j in own
        )
        ratios = {names[joint]: ratio for joint, ratio in geared.items() if joint in names}
        return Traction(names[motor], [tyres[joint] for joint in own], radius, ratios)

    return Layout(
        frame,
        Steered(pivots),
        [Knuckle(names[joint], _axis(scope, joint)[1][2]) for joint in by_pivot],
        [names[joint] for joint in (inputs if linked else by_pivot)],
        linked,
        [drives(motor, geared) for motor, geared in motors.items()],
    )


def _inputs(scope: Scope, steering: Sequence[str]) -> tuple[list[int], set[int]]:
    """The steering joints that move on their own, and all the joints that those move."""
    model, following = scope.model, gears(scope.model)
    actuated = model.actuator_trnid[model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT), 0]
    joints = [scope.id("joint", name) for name in steering]
    inputs: list[int] = []
    moved: set[int] = set()
    for joint in sorted(joints, key=lambda joint: (joint not in actuated, joint in following)):
        if joint not in moved:
            inputs.append(joint)
            moved |= Linkage(model, joint).joints
    return inputs, moved


def _motors(scope: Scope, traction: Sequence[str]) -> dict[int, dict[int, float]]:
    """For each joint that needs a motor, the ratio of every joint that turns with it."""
    following = gears(scope.model)
    motors: dict[int, dict[int, float]] = {}
    for name in sorted(traction, key=lambda name: scope.id("joint", name) in following):
        joint = scope.id("joint", name)
        if scope.model.jnt_type[joint] != _HINGE:
            raise InputError(f"the joint {name!r} is not a hinge, so it cannot turn a wheel")
        if not any(joint in geared for geared in motors.values()):
            leader, own = following.get(joint, (joint, 1.0))
            ratios = {j: ratio for j, (other, ratio) in following.items() if other == leader}
            motors[joint] = {
                j: ratio / (own or 1.0) for j, ratio in {leader: 1.0, **ratios}.items()
            }
    return motors


def _wheels(
    scope: Scope, motors: dict[int, dict[int, float]], radius: float | None
) -> dict[int, _Wheel]:
    """By joint, the driven wheels, and the others that are in line with them and reach the ground."""
    model = scope.model
    wheels: dict[int, _Wheel] = {}
    for motor, geared in motors.items():
        level = {joint: _wheel(scope, joint) for joint in geared if not _upright(scope, joint)}
        shaped = {joint: wheel for joint, wheel in level.items() if wheel.radius}
        if not (shaped or (radius and motor in level)):
            name = scope.frame_id(int(model.jnt_bodyid[motor]))
            raise InputError(f"{name!r} is not a wheel with a level axle and a solid shape")
        wheels |= shaped or {motor: level[motor]._replace(radius=radius or 0.0)}
    first = max(wheels.values(), key=lambda wheel: wheel.radius)
    floor = first.centre[2] - first.radius
    own = model.body_rootid[model.jnt_bodyid] == model.body_rootid[model.jnt_bodyid[min(motors)]]
    for joint in np.flatnonzero(own & (model.jnt_type == _HINGE)).tolist():
        wheel = _wheel(scope, joint)
        rolls = not model.jnt_limited[joint] or np.ptp(model.jnt_range[joint]) > math.tau
        grounded = abs(wheel.centre[2] - wheel.radius - floor) < wheel.radius / 2
        if rolls and grounded and abs(np.dot(wheel.axis, first.axis)) > 0.9:
            wheels.setdefault(joint, wheel)
    return wheels


def _axis(scope: Scope, joint: int) -> tuple[Vec3, Vec3]:
    """A point of a joint's axis, and its direction, in the root link."""
    model = scope.model
    rest = scope.rest_pose(int(model.jnt_bodyid[joint]))
    anchor = rest @ Pose(vec3(model.jnt_pos[joint]))
    return anchor.position, rotate(rest.orientation, vec3(model.jnt_axis[joint]))


def _upright(scope: Scope, joint: int) -> bool:
    return scope.model.jnt_type[joint] == _HINGE and abs(_axis(scope, joint)[1][2]) > _UPRIGHT


def _wheel(scope: Scope, joint: int) -> _Wheel:
    """The largest solid that turns with the joint. With none, the radius is 0."""
    model, (anchor, axis) = scope.model, _axis(scope, joint)
    carriers = list(lineage(model, int(model.jnt_dofadr[joint])))[1:]
    pivot = next((carrier for carrier in carriers if _upright(scope, carrier)), None)
    radius, along, grips = max(_solids(scope, joint, anchor, axis), default=(0.0, 0.0, True))
    return _Wheel(vec3(np.add(anchor, np.multiply(along, axis))), axis, radius, pivot, grips)


def _solids(
    scope: Scope, joint: int, anchor: Vec3, axis: Vec3
) -> Iterator[tuple[float, float, bool]]:
    """Of each solid: its radius, its place along the axis, and whether it has friction."""
    model = scope.model
    own = model.body_weldid[model.geom_bodyid] == model.jnt_bodyid[joint]
    for geom in np.flatnonzero(own & ((model.geom_contype | model.geom_conaffinity) != 0)):
        placed = Pose(vec3(model.geom_pos[geom]), quat(model.geom_quat[geom]))
        pose = scope.rest_pose(int(model.geom_bodyid[geom])) @ placed
        middle = np.subtract((pose @ Pose(vec3(model.geom_aabb[geom, :3]))).position, anchor)
        halves = np.delete(model.geom_aabb[geom, 3:], np.abs(axis @ pose.matrix).argmax())
        radius = halves.max() + np.linalg.norm(np.cross(middle, axis))
        yield float(radius), float(middle @ axis), bool(model.geom_condim[geom] > 1)


def _frame(
    fixed: Sequence[_Wheel], steered: Sequence[_Wheel], axle: Vec3, wheelbase: float | None
) -> Pose:
    """The base faces along x. If it rolls more nearly along y, it faces its steered wheels."""
    axes = np.array([wheel.axis for wheel in fixed or steered])
    x, y, _ = np.sign(axes @ axle) @ axes  # Their mean, since they may toe in.
    ahead = np.array((y, -x)) / math.hypot(x, y)
    front = np.mean([wheel.centre[:2] for wheel in steered], axis=0)
    if fixed:
        middle = np.mean([wheel.centre[:2] for wheel in fixed], axis=0)
    elif wheelbase and np.ptp([ahead @ w.centre[:2] for w in steered]) < steered[0].radius:
        middle = front - ahead * math.copysign(wheelbase, front @ ahead or ahead[0])
    else:
        raise InputError("the base needs an axle that is not steered")
    if abs((front - middle) @ ahead) < _APART:
        raise InputError("the steered wheels must be ahead of the other wheels or behind them")
    ahead *= np.sign(ahead[0] if abs(ahead[0]) >= abs(ahead[1]) else (front - middle) @ ahead)
    return Pose.at(*middle.tolist(), yaw=math.atan2(ahead[1], ahead[0]))


def _place(point: Vec3, frame: Pose) -> tuple[float, float]:
    x, y, _ = Pose(point).relative_to(frame).position
    return x, y


def _pivot(scope: Scope, joint: int, wheel: _Wheel, frame: Pose) -> Pivot:
    """A slanted axis counts where it meets the ground."""
    anchor, axis = _axis(scope, joint)
    drop = (wheel.centre[2] - wheel.radius - anchor[2]) / axis[2]
    x, y = _place(vec3(np.add(anchor, np.multiply(drop, axis))), frame)
    ahead, left = _place(wheel.centre, frame)
    return Pivot(x, y, ahead - x, left - y)


def _calibrated(
    pivots: list[Pivot], tyres: dict[int, Tyre], stated: Calibration
) -> tuple[list[Pivot], dict[int, Tyre]]:
    """Stretch the measured places to the stated dimensions."""
    if stated.wheelbase:
        scale = stated.wheelbase / abs(Steered(pivots).wheelbase)
        pivots = [pivot._replace(x=pivot.x * scale, lead=pivot.lead * scale) for pivot in pivots]
    lefts = _spread([pivot.y for pivot in pivots], stated.steering_track)
    pivots = [pivot._replace(y=y) for pivot, y in zip(pivots, lefts, strict=True)]
    lefts = _spread([tyre.y for tyre in tyres.values()], stated.traction_track)
    tyres = {j: tyre._replace(y=y) for (j, tyre), y in zip(tyres.items(), lefts, strict=True)}
    for y, index in tyres.values() if stated.traction_track else ():
        if index is not None:
            pivots[index] = pivots[index]._replace(scrub=y - pivots[index].y)
    return pivots, tyres


def _spread(lefts: list[float], track: float | None) -> list[float]:
    middle, width = (max(lefts) + min(lefts)) / 2, max(lefts) - min(lefts)
    return (
        [middle + (y - middle) * track / width for y in lefts]
        if track and width > _APART
        else lefts
    )
