"""The controllers of arms, grippers and single joints."""

import math
from collections.abc import Sequence
from typing import Any

from roqsim.world.controllers.hardware import QUANTITIES
from roqsim.world.controllers.translation import CONTROL_RATE, Request, Translation

_PASSED_ON = (
    "allow_partial_joints_goal",
    "allow_nonzero_velocity_at_trajectory_end",
    "allow_integration_in_goal_trajectories",
)


def _interfaces(request: Request, key: str, names: Sequence[str]) -> list[str]:
    """The quantities among `names`, with the one that counts first."""
    known = [quantity for quantity in QUANTITIES if quantity in names]
    if not known or set(names) - {*QUANTITIES, "acceleration"}:
        reason = f"must be position, velocity or effort, not {', '.join(names)}"
        request.parameters.fail(key, reason)
    return known


def _tracking(
    request: Request, joints: Sequence[str], interface: str, *, feedback: bool
) -> dict[str, Any]:
    """The keys of `components/common/tracking.py`. With no `feedback`, commands are the desired state."""
    given = request.parameters
    gains: dict[str, dict[str, float | None]] = {}
    if not feedback:
        given.ignore("gains.*")  # The real controller has no use for them either.
        if interface == "velocity":
            gains = {joint: {"ff_velocity_scale": 1.0} for joint in joints}
    for joint in joints if feedback else ():
        own = f"gains.{joint}"
        terms = "p", "i", "d", "ff_velocity_scale"
        gains[joint] = {term: given.number(f"{own}.{term}", default=0.0) for term in terms}
        if not any(gains[joint].values()):
            given.fail(f"{own}.p", f"is needed, since the controller commands a {interface}")
        for clamp in ("i_clamp", "u_clamp"):
            most = given.number(f"{own}.{clamp}_max", f"{own}.{clamp}", default=math.inf, least=0)
            given.ignore_if(-most, f"{own}.{clamp}_min")
            gains[joint][clamp] = most if most < math.inf else None
    return {
        "interface": interface,
        "gains": gains,
        "control_rate_hz": CONTROL_RATE if interface == "position" else request.rate,
        "action_monitor_rate": given.positive("action_monitor_rate", default=20.0),
    }


def trajectory(request: Request) -> Translation:
    given = request.parameters
    joints = given.names("joints")
    interfaces = _interfaces(request, "command_interfaces", given.names("command_interfaces"))
    claims = [claim for each in interfaces for claim in request.claim("joints", joints, each)]
    states = [f"{joint}/{each}" for joint in joints for each in given.names("state_interfaces")]
    method = given.text("interpolation_method", default="splines")
    if method.lower() not in ("splines", "none"):
        given.fail("interpolation_method", f"must be splines or none, not {method!r}")

    def tolerance(name: str, default: float = 0.0) -> float:
        return float(given.number(f"constraints.{name}", default=default, least=0))

    open_loop = given.flag("open_loop_control")
    desired = given.flag("interpolate_from_desired_state") or open_loop
    feedback = interfaces[0] == "effort" or (interfaces[0] == "velocity" and not open_loop)
    keys = _tracking(request, joints, interfaces[0], feedback=feedback)
    keys |= {name: given.flag(name) for name in _PASSED_ON}
    keys |= {
        "joints": joints,
        "path_tolerances": {joint: tolerance(f"{joint}.trajectory") for joint in joints},
        "goal_tolerances": {joint: tolerance(f"{joint}.goal") for joint in joints},
        "stopped_velocity_tolerance": tolerance("stopped_velocity_tolerance", 0.01),
        "goal_time": tolerance("goal_time"),
        "cmd_timeout": given.number("cmd_timeout", default=0.0, least=0),
        "interpolate_from_desired_state": desired,
        "interpolate": method.lower() == "splines",
        "state_rate_hz": request.rate,
    }
    given.ignore("state_publish_rate", "set_last_command_interface_value_as_state_on_activation")
    for same in (list(joints), []):
        given.ignore_if(same, "command_joints")
    given.ignore_if(False, "constraints.decelerate_on_cancel")
    given.ignore_if("", "speed_scaling_interface_name")
    own = "follow_joint_trajectory", "joint_trajectory", "query_state", "controller_state"
    return Translation("joint_trajectory", keys, {n: f"~/{n}" for n in own}, claims, states)


def gripper(request: Request, interface: str, *, parallel: bool = False) -> Translation:
    given = request.parameters
    joint = given.text("joint")
    claims = request.claim("joint", [joint], interface)
    keys = _tracking(request, [joint], interface, feedback=interface == "effort")
    keys |= {"joint": joint, "parallel": parallel}
    defaults = {"goal_tolerance": 0.01, "stall_velocity_threshold": 0.001, "stall_timeout": 1.0}
    keys |= {n: given.number(n, default=default, least=0) for n, default in defaults.items()}
    keys["allow_stalling"] = given.flag("allow_stalling")
    if interface == "effort":
        keys["max_effort"] = given.number("max_effort", default=0.0, least=0)
    given.ignore("state_interfaces", "max_effort", "max_velocity")
    given.ignore_if("", "max_*_interface")
    states = [f"{joint}/position", f"{joint}/velocity"]
    return Translation("gripper_action", keys, {"gripper_cmd": "~/gripper_cmd"}, claims, states)


def forward(request: Request, interface: str = "") -> Translation:
    """With no `interface`, the parameters name it."""
    given = request.parameters
    names = [interface or given.text("interface_name")]
    given.ignore("interface_name", "command_interfaces", "state_interfaces")
    return _forward(request, "joints", given.names("joints"), "interface_name", names)


def forward_several(request: Request) -> Translation:
    joints, key = [request.parameters.text("joint")], "interface_names"
    return _forward(request, "joint", joints, key, request.parameters.names(key))


def _forward(
    request: Request, joints_key: str, joints: Sequence[str], key: str, interfaces: Sequence[str]
) -> Translation:
    _interfaces(request, key, interfaces)
    claims = [claim for each in interfaces for claim in request.claim(joints_key, joints, each)]
    keys = {"joints": joints, "interfaces": interfaces, "control_rate_hz": CONTROL_RATE}
    return Translation("forward_command", keys, {"commands": "~/commands"}, claims)
