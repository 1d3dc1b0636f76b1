"""A folder with a robot's URDF, its SRDF and the parameter files of MoveIt."""

import json
import logging
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from roqsim.core.endpoints import Port
from roqsim.errors import InputError
from roqsim.export.limits import Limits, commanded_range
from roqsim.export.moveit import srdf
from roqsim.export.moveit.check import check_kinematics
from roqsim.export.moveit.robot import Robot
from roqsim.outputs import file_kinds
from roqsim.outputs.files import Output, write_together

_KIND = "file for MoveIt"
_FILE = file_kinds.Kind(_KIND, lambda path: file_kinds.is_sealed(path, _KIND))
_REQUESTS = (
    *("ResolveConstraintFrames", "ValidateWorkspaceBounds"),
    *("CheckStartStateBounds", "CheckStartStateCollision"),
)
_RESPONSES = "AddTimeOptimalParameterization", "ValidateSolution", "DisplayMotionPath"
# A finger rests on its end stop, or a hair beyond it, and MoveIt plans from no state that is out of
# bounds. So its bounds are wider by this share of its range.
_PAST_A_STOP = 0.001

_log = logging.getLogger("roqsim")


class Assumed(NamedTuple):
    """MoveIt cannot time a path without these limits, so they stand in where the model has none."""

    velocity: float
    acceleration: float


def export_moveit(
    robot: Robot, folder: Path, assumed: Assumed, topic: Callable[[Port], str], *, check: bool
) -> dict[str, Any]:
    """Write the folder, and return the summary. `topic` gives the full ROS name of a port."""
    _check_plannable(robot)
    errors = check_kinematics(robot) if check else None
    stem = re.sub(r"[^\w.-]", "_", robot.name)
    texts = {
        "kinematics": _yaml(_kinematics(robot)),
        "joint_limits": "".join(f"{line}\n" for line in _joint_limits(robot, assumed)),
        "moveit_controllers": _yaml(_controllers(robot, topic)),
        "ompl_planning": _yaml(_pipeline(robot)),
    }
    outputs = robot.urdf.outputs(folder / f"{stem}.urdf", folder / "meshes")
    outputs.append(srdf.srdf_output(robot, folder / f"{stem}.srdf"))
    for name, text in texts.items():
        content = file_kinds.sealed(_KIND, text.encode())
        outputs.append(Output(folder / f"{name}.yaml", content, _FILE))
    write_together(outputs)
    planned = _planned(robot)
    lacking = [name for name, limits in planned.items() if math.isinf(limits.velocity)]
    if lacking:
        _log.warning(
            "the model has no speed limit for %s; joint_limits.yaml assumes %g, which --max-velocity sets",
            *(", ".join(lacking), assumed.velocity),
        )
    return {
        "format_version": 1,
        "out": str(folder),
        **srdf.summary(robot),
        "actions": [topic(controller.port) for controller in robot.controllers],
        "assumed": {"max_velocity": lacking, "max_acceleration": list(planned)},
        "merged": [robot.selection.name("body", body) for body in robot.merged],
        "check": errors,
        "files": [str(output.path) for output in outputs],
    }


def _planned(robot: Robot) -> dict[str, Limits]:
    """The limits of each free joint of an arm or a gripper."""
    names = (name for group in robot.groups for name in group.joints)
    model, ids = robot.selection.model, robot.urdf.joints
    return {name: Limits.of(model, ids[name]) for name in names if name in robot.home}


def _check_plannable(robot: Robot) -> None:
    tree, model = robot.tree, robot.selection.model
    for controller in robot.controllers:
        for name in controller.joints:
            body = model.joint(robot.selection.owner + name).bodyid[0]
            kept = name in tree.joints and all(name not in arm.joints for arm in robot.arms)
            if body in robot.merged and not kept:
                raise InputError(f"{name!r} moves a closed linkage, which a URDF cannot describe")
    if not robot.groups:
        raise InputError(
            f"{robot.name} has no arm to plan for: it needs an `arm_controller`, "
            "or a trajectory controller of ros2_control that is active"
        )
    for arm in robot.arms:
        for joint in tree.lineage(arm.tip)[len(tree.lineage(arm.base)) :]:
            if not (joint.name in arm.joints or joint.mimic):
                raise InputError(f"the controller of {arm.name} does not move {joint.name!r}")
    for name, limits in _planned(robot).items():
        if tree.joints[name].kind == "prismatic" and math.isinf(limits.upper):
            raise InputError(f"MoveIt cannot plan for the slide {name!r}: give it a range")


def _yaml(document: dict[str, Any]) -> str:
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True)


def _kinematics(robot: Robot) -> dict[str, Any]:
    return {
        arm.name: {
            "kinematics_solver": "kdl_kinematics_plugin/KDLKinematicsPlugin",
            "kinematics_solver_search_resolution": 0.005,
            "kinematics_solver_timeout": 0.05,
            "position_only_ik": sum(name in robot.home for name in arm.joints) < 6,
        }
        for arm in robot.arms
    }


def _joint_limits(robot: Robot, assumed: Assumed) -> Iterator[str]:
    """Written line by line, since each number says where it is from."""

    def line(key: str, value: float, source: str) -> str:
        return f"    {key}: {yaml.safe_dump(float(f'{value:.12g}')).split()[0]}  # {source}"

    guess = "ASSUMED: the model has no such limit, and MoveIt needs one."
    yield "default_velocity_scaling_factor: 1.0"
    yield "default_acceleration_scaling_factor: 1.0"
    yield "joint_limits:"
    model, tree, planned = robot.selection.model, robot.tree, _planned(robot)
    fingers = {name for gripper in robot.grippers for name in gripper.joints}
    for name, joint in robot.urdf.joints.items():
        limits, finger = Limits.of(model, joint), tree.leader(name)[0] in fingers
        lower, upper = commanded_range(model, joint)
        if name not in planned and not (finger and math.isfinite(limits.upper)):
            continue
        yield f"  {json.dumps(name, ensure_ascii=False)}:"
        margin = _PAST_A_STOP * (upper - lower) if finger else 0.0
        source = (
            "The model's, and 0.1% for a finger on its stop."
            if finger
            else "From the model's servo."
        )
        ends = {"min_position": lower - margin, "max_position": upper + margin}
        for (key, end), limit in zip(ends.items(), limits, strict=False):
            if math.isfinite(limit) and abs(end - limit) > 1e-9:
                yield line(key, end, source)
        if name not in planned:
            continue
        yield "    has_velocity_limits: true"
        if math.isinf(limits.velocity):
            yield line("max_velocity", assumed.velocity, guess)
        else:
            yield line("max_velocity", limits.velocity, "From the model.")
        yield "    has_acceleration_limits: true"
        yield line("max_acceleration", assumed.acceleration, guess)


def _controllers(robot: Robot, topic: Callable[[Port], str]) -> dict[str, Any]:
    """MoveIt joins a controller's name and its `action_ns` with a slash."""
    found, actions = {}, [topic(controller.port) for controller in robot.controllers]
    parents = [action.rpartition("/")[0] for action in actions]
    if twice := [action for action in actions if actions.count(action) > 1]:
        raise InputError(f"two controllers have the action {twice[0]}; give each its own name")
    for controller in robot.controllers:
        name, _, action = topic(controller.port).rpartition("/")
        if not name or parents.count(name) > 1:
            name, action = topic(controller.port), ""
        # A name with a namespace is absolute, so that it holds wherever move_group runs.
        found[name if name.count("/") > 1 else name.removeprefix("/")] = {
            "type": controller.port.endpoint.kind.__name__,
            "action_ns": action,
            "default": True,
            "joints": list(controller.joints),
        }
    return {
        "moveit_controller_manager": "moveit_simple_controller_manager/MoveItSimpleControllerManager",
        "moveit_simple_controller_manager": {"controller_names": list(found), **found},
    }


def _pipeline(robot: Robot) -> dict[str, Any]:
    document: dict[str, Any] = {
        "planning_plugins": ["ompl_interface/OMPLPlanner"],
        "request_adapters": [f"default_planning_request_adapters/{name}" for name in _REQUESTS],
        "response_adapters": [f"default_planning_response_adapters/{name}" for name in _RESPONSES],
    }
    if any(robot.tree.joints[name].kind == "continuous" for name in _planned(robot)):
        # Such a joint counts its turns, which MoveIt takes for a position out of bounds.
        document |= {"start_state_max_bounds_error": 0.1, "fix_start_state": True}
    document["planner_configs"] = {"RRTConnect": {"type": "geometric::RRTConnect"}}
    for group in robot.groups:
        document[group.name] = {
            "default_planner_config": "RRTConnect",
            "planner_configs": ["RRTConnect"],
        }
    return document
