"""The wire layouts of the generated packages.

A type is one string, in wire order: `;` separates the sections of a service or an action, and `,`
the entries of a section. An entry is `type name`, `type name default` or `type CONSTANT=value`.
A constant without a type is a uint8.
"""

from collections.abc import Iterable, Mapping

from roqsim.errors import InputError
from roqsim_ros_bridge.wheel_support.control_layouts import CHANGES_IN_KILTED, JAZZY

_SPAWN_ERRORS = """NAME_NOT_UNIQUE=101, NAME_INVALID=102, UNSUPPORTED_FORMAT=103, NO_RESOURCE=104,
    NAMESPACE_INVALID=105, RESOURCE_PARSE_ERROR=106, MISSING_ASSETS=107, UNSUPPORTED_ASSETS=108,
    INVALID_POSE=109"""

# simulation_interfaces 1.x: Humble, Jazzy and Kilted.
_SIMULATION_1 = {
    "msg/Bounds": """uint8 type, geometry_msgs/Vector3[] points,
        TYPE_EMPTY=0, TYPE_BOX=1, TYPE_CONVEX_HULL=2, TYPE_SPHERE=3""",
    "msg/EntityCategory": """uint8 category, CATEGORY_OBJECT=0, CATEGORY_ROBOT=1, CATEGORY_HUMAN=2,
        CATEGORY_DYNAMIC_OBJECT=4, CATEGORY_STATIC_OBJECT=5""",
    "msg/EntityFilters": """string filter, EntityCategory[] categories, TagsFilter tags,
        Bounds bounds""",
    "msg/EntityInfo": "EntityCategory category, string description, string[] tags",
    "msg/EntityState": """std_msgs/Header header, geometry_msgs/Pose pose,
        geometry_msgs/Twist twist, geometry_msgs/Accel acceleration""",
    "msg/NamedPose": "string name, string description, string[] tags, geometry_msgs/Pose pose",
    "msg/Resource": "string uri, string resource_string",
    "msg/Result": """uint8 result, string error_message, RESULT_FEATURE_UNSUPPORTED=0, RESULT_OK=1,
        RESULT_NOT_FOUND=2, RESULT_INCORRECT_STATE=3, RESULT_OPERATION_FAILED=4""",
    "msg/SimulationState": """uint8 state, STATE_STOPPED=0, STATE_PLAYING=1, STATE_PAUSED=2,
        STATE_QUITTING=3, STATE_NO_WORLD=4, STATE_LOADING_WORLD=5""",
    "msg/SimulatorFeatures": """uint16[] features, string[] spawn_formats, string custom_info,
        SPAWNING=0, DELETING=1, NAMED_POSES=2, POSE_BOUNDS=3, ENTITY_TAGS=4, ENTITY_BOUNDS=5,
        ENTITY_BOUNDS_BOX=6, ENTITY_BOUNDS_CONVEX=7, ENTITY_CATEGORIES=8,
        SPAWNING_RESOURCE_STRING=9, ENTITY_STATE_GETTING=10, ENTITY_STATE_SETTING=11,
        ENTITY_INFO_GETTING=12, ENTITY_INFO_SETTING=13, SPAWNABLES=14,
        SIMULATION_RESET=20, SIMULATION_RESET_TIME=21, SIMULATION_RESET_STATE=22,
        SIMULATION_RESET_SPAWNED=23, SIMULATION_STATE_GETTING=24, SIMULATION_STATE_SETTING=25,
        SIMULATION_STATE_PAUSE=26,
        STEP_SIMULATION_SINGLE=31, STEP_SIMULATION_MULTIPLE=32, STEP_SIMULATION_ACTION=33,
        WORLD_LOADING=40, WORLD_RESOURCE_STRING=41, WORLD_TAGS=42, WORLD_UNLOADING=43,
        WORLD_INFO_GETTING=44, AVAILABLE_WORLDS=45, SPAWNING_ENTITIES=50""",
    "msg/SpawnEntity": """string name, bool allow_renaming, Resource entity_resource,
        string entity_namespace, geometry_msgs/PoseStamped initial_pose""",
    "msg/SpawnResult": f"Result result, string entity_name, {_SPAWN_ERRORS}",
    "msg/Spawnable": "string uri, string description, Bounds spawn_bounds",
    "msg/TagsFilter": "string[] tags, uint8 filter_mode, FILTER_MODE_ANY=0, FILTER_MODE_ALL=1",
    "msg/WorldResource": "string name, Resource world_resource, string description, string[] tags",
    "srv/DeleteEntity": "string entity; Result result",
    "srv/GetAvailableWorlds": """string[] additional_sources, TagsFilter filter, bool offline_only,
        bool continue_on_error;
        Result result, WorldResource[] worlds, DEFAULT_SOURCES_FAILED=101""",
    "srv/GetCurrentWorld": "; Result result, WorldResource world, NO_WORLD_LOADED=101",
    "srv/GetEntities": "EntityFilters filters; Result result, string[] entities",
    "srv/GetEntitiesStates": """EntityFilters filters;
        Result result, string[] entities, EntityState[] states""",
    "srv/GetEntityBounds": "string entity; Result result, Bounds bounds",
    "srv/GetEntityInfo": "string entity; Result result, EntityInfo info",
    "srv/GetEntityState": "string entity; Result result, EntityState state",
    "srv/GetNamedPoseBounds": "string name; Result result, Bounds bounds",
    "srv/GetNamedPoses": "TagsFilter tags; Result result, NamedPose[] poses",
    "srv/GetSimulationState": "; SimulationState state, Result result",
    "srv/GetSimulatorFeatures": "; SimulatorFeatures features",
    "srv/GetSpawnables": "string[] sources; Result result, Spawnable[] spawnables",
    "srv/LoadWorld": """string uri, string resource_string, bool fail_on_unsupported_element,
        bool ignore_missing_or_unsupported_assets;
        Result result, WorldResource world, UNSUPPORTED_FORMAT=101, NO_RESOURCE=102,
        RESOURCE_PARSE_ERROR=103, MISSING_ASSETS=104, UNSUPPORTED_ASSETS=105,
        UNSUPPORTED_ELEMENTS=106""",
    "srv/ResetSimulation": """uint8 scope,
        SCOPE_DEFAULT=0, SCOPE_TIME=1, SCOPE_STATE=2, SCOPE_SPAWNED=4, SCOPE_ALL=255;
        Result result""",
    "srv/SetEntityInfo": "string entity, EntityInfo info; Result result",
    "srv/SetEntityState": "string entity, EntityState state; Result result, INVALID_POSE=101",
    "srv/SetSimulationState": """SimulationState state;
        Result result, ALREADY_IN_TARGET_STATE=101, STATE_TRANSITION_ERROR=102,
        INCORRECT_TRANSITION=103""",
    "srv/SpawnEntities": """SpawnEntity[] spawn_requests;
        Result result, SpawnResult[] results, ENTITIES_SPAWN_FAILED=150""",
    "srv/SpawnEntity": f"""string name, bool allow_renaming, string uri, string resource_string,
        string entity_namespace, geometry_msgs/PoseStamped initial_pose;
        Result result, string entity_name, {_SPAWN_ERRORS}""",
    "srv/StepSimulation": "uint64 steps 1; Result result",
    "srv/UnloadWorld": "; Result result, NO_WORLD_LOADED=101",
    "action/SimulateSteps": """uint64 steps; Result result;
        uint64 completed_steps, uint64 remaining_steps""",
}

# simulation_interfaces 2.1.0, as (type, entries of 1.x, what replaces them).
_CHANGES_IN_2 = [
    ("msg/Spawnable", "string uri", "Resource entity_resource"),
    ("srv/LoadWorld", "string uri, string resource_string", "Resource world_resource"),
    (
        "srv/SetEntityState",
        " state",
        " state, bool set_pose, bool set_twist, bool set_acceleration",
    ),
    ("srv/SpawnEntity", "string uri, string resource_string", "Resource entity_resource"),
]

_TF2 = {"msg/TFMessage": "geometry_msgs/TransformStamped[] transforms"}


def _changed(types: Mapping[str, str], changes: Iterable[tuple[str, str, str]]) -> dict[str, str]:
    result = dict(types)
    for name, old, new in changes:
        result[name] = result[name].replace(old, new)
    return result


_SIMULATION = {1: _SIMULATION_1, 2: _changed(_SIMULATION_1, _CHANGES_IN_2)}
_CONTROL = {
    "jazzy": JAZZY,
    "kilted": {name: _changed(types, CHANGES_IN_KILTED[name]) for name, types in JAZZY.items()},
}

REQUIRED_PACKAGES = ("simulation_interfaces", "tf2_msgs")
CONTROL_PACKAGES = tuple(JAZZY)  # Only a robot under ros2_control needs these.
PACKAGES = REQUIRED_PACKAGES + CONTROL_PACKAGES


def definitions(package: str, layout: int = 1, release: str = "kilted") -> dict[str, str]:
    """The package's definition files: a path such as `msg/Bounds.msg` to the file's text.

    `layout` is the major version of `simulation_interfaces`. `release` is the ROS release, which
    decides the layouts of ros2_control's packages.
    """
    if layout not in _SIMULATION:
        choices = ", ".join(map(str, _SIMULATION))
        raise InputError(f"Unknown layout {layout}. Choose from: {choices}.")
    if package not in PACKAGES:
        raise InputError(f"Unknown package {package!r}. Choose from: {', '.join(PACKAGES)}.")
    if package in CONTROL_PACKAGES and release not in _CONTROL:
        raise InputError(
            f"{package} can be generated only for the wheels of {' or '.join(_CONTROL)}, and these "
            f"are of {release}. Robots that do not use ros2_control run without it."
        )
    packages = {"simulation_interfaces": _SIMULATION[layout], "tf2_msgs": _TF2}
    return {
        f"{name}.{name.partition('/')[0]}": "---\n".join(map(_section, declaration.split(";")))
        for name, declaration in (packages | _CONTROL.get(release, {}))[package].items()
    }


def _section(declaration: str) -> str:
    entries = [entry.strip() for entry in declaration.split(",") if entry.strip()]
    constants = [entry if " " in entry else f"uint8 {entry}" for entry in entries if "=" in entry]
    fields = [entry for entry in entries if "=" not in entry]
    return "".join(f"{line}\n" for line in constants + fields)
