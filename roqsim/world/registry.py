"""From the `ref` of an entry to a component class."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from roqsim.core.component import AnyComponent, Component
from roqsim.errors import InputError, NotFoundError, suggest
from roqsim.inputs.resources import Resolver
from roqsim.refusals import UnknownElementError

# Imported on first use: a world pays only for the components that it has.
BUILT_IN = {
    "diff_drive": "diff_drive:DiffDrive",
    "omni_drive": "omni_drive:OmniDrive",
    "arm_controller": "arm_controller:ArmController",
    "walker": "walker:Walker",
    "lidar": "lidar:Lidar",
    "lidar_3d": "lidar_3d:Lidar3d",
    "imu": "imu:Imu",
    "camera": "camera:Camera",
    "oakd_camera": "camera_presets:OakD",
    "realsense_d435": "camera_presets:D435",
    "realsense_d415": "camera_presets:D415",
    "realsense_d455": "camera_presets:D455",
    "ground_truth_pose": "ground_truth_pose:GroundTruthPose",
    "contact_monitor": "contact_monitor:ContactMonitor",
    "model_override": "model_override:ModelOverride",
    "joint_states": "joint_states:JointStates",
    "link_frames": "link_frames:LinkFrames",
}
_UNSUPPORTED = ("zivid",)


def installed() -> dict[str, str]:
    """`module:Class` by short name: ours, and those in the `roqsim.components` group."""
    from importlib.metadata import entry_points

    others = {entry.name: entry.value for entry in entry_points(group="roqsim.components")}
    return others | {name: f"roqsim.components.{where}" for name, where in BUILT_IN.items()}


def component_class(ref: str, resolver: Resolver, also: tuple[str, ...] = ()) -> type[AnyComponent]:
    """`ref` is a short name, `module:Class` or `file.py:Class`. `also` are other valid refs."""
    if ref in BUILT_IN:
        ref = f"roqsim.components.{BUILT_IN[ref]}"
    elif ref in _UNSUPPORTED:
        raise UnknownElementError(f"the component {ref!r} is not supported")
    elif ":" not in ref:
        known = installed()
        if ref not in known:
            raise UnknownElementError(f"no component named {ref!r}{suggest(ref, [*known, *also])}")
        ref = known[ref]
    elif resolver.confined:
        raise InputError(f"{ref!r} names code to run, which a request from outside may not do")
    where, _, name = ref.rpartition(":")
    path = resolver.file(where) if where.endswith(".py") else None
    try:
        module = _import_file(path) if path else importlib.import_module(where)
    except Exception as error:  # Somebody else's code can fail in any way.
        raise InputError(f"importing {where} failed: {type(error).__name__}: {error}") from error
    classes = {
        attribute: value
        for attribute, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Component) and value is not Component
    }
    if name not in classes:
        raise NotFoundError(f"Component subclass in {where}", name, classes)
    return classes[name]


def _import_file(path: Path) -> ModuleType:
    name = f"roqsim_component_{abs(hash(path.resolve())):x}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python module")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
