"""Nav2's planner and recoveries for a base that cannot turn on the spot."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from roqsim.inputs import xmltext
from roqsim.inputs.packages import installed_package
from roqsim.outputs import file_kinds, files
from roqsim.world.parsing.yaml_reader import read_text
from roqsim_ros_bridge.nav2.layers import block, names_in, plugin_of
from roqsim_ros_bridge.nav2.robots import Robot

_HYBRID = "SmacPlannerHybrid"
# Nav2's default behaviour trees, by the parameter that replaces each.
_TREES = {
    "default_nav_to_pose_bt_xml": "navigate_to_pose",
    "default_nav_through_poses_bt_xml": "navigate_through_poses",
}
_TREE: file_kinds.Kind = file_kinds.Kind(
    "behaviour tree", lambda path: file_kinds.is_sealed(path, _TREE.name)
)
# Paths are planned this much wider than the tightest turn, so that the controller can correct errors.
_MARGIN = 1.2

_log = logging.getLogger("roqsim")


def planners(robot: Robot, given: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of `planner_server`. `given` has the stock parameters together with the user's `own`."""
    radius, keys = round(_MARGIN * robot.turning_radius, 3), {}
    hybrid = {
        "minimum_turning_radius": radius,
        "motion_model_for_search": "REEDS_SHEPP" if robot.limits.reverse.forward else "DUBIN",
        "analytic_expansion_max_length": max(3.0, 5 * radius),
        # The default 20 m take so long to tabulate that virtual time takes the planner for stuck.
        "lookup_table_size": 5.0,
    }
    for name in names_in(given, "planner_plugins") or ["GridBased"]:
        if plugin_of(block(given, name)) == _HYBRID:
            keys[name] = hybrid
        elif plugin_of(block(own, name)):
            continue
        elif installed_package("nav2_smac_planner"):
            keys[name] = {"plugin": f"nav2_smac_planner::{_HYBRID}", **hybrid}
        else:
            _log.warning(
                "%s: Nav2 may plan turns that are tighter than its radius of %.2g m; "
                "install ros-$ROS_DISTRO-nav2-smac-planner",
                *(robot.name, robot.turning_radius),
            )
    return keys


def trees_without_spin(folder: Path) -> dict[str, files.Output]:
    """Copies of the installed default trees that do not recover by spinning, by their parameter."""
    if (share := installed_package("nav2_bt_navigator")) is None:
        _log.warning("nav2_bt_navigator is not installed, so a car keeps the recovery that spins")
        return {}
    outputs = {}
    for parameter, name in _TREES.items():
        source = share / f"behavior_trees/{name}_w_replanning_and_recovery.xml"
        root = xmltext.parse(read_text(source), str(source))
        for parent in root.findall(".//Spin/.."):
            parent[:] = [child for child in parent if child.tag != "Spin"]
        content = file_kinds.sealed(_TREE.name, ElementTree.tostring(root), "<!-- {} -->")
        outputs[parameter] = files.Output(folder / f"{name}_without_spin.xml", content, _TREE)
    return outputs
