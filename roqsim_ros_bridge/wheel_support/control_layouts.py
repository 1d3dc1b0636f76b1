"""The wire layouts of ros2_control's packages, in the notation of `layouts`.

control_msgs has only the types that the simulator's controllers use. controller_manager_msgs has
the services that `spawner` and `ros2 control` import.
"""

_POINT = "trajectory_msgs/JointTrajectoryPoint"
_MULTI_POINT = "trajectory_msgs/MultiDOFJointTrajectoryPoint"
_GRIPPER_STATE = "float64 position, float64 effort, bool stalled, bool reached_goal"

# control_msgs 5.8.0.
_CONTROL = {
    "msg/DynamicJointState": """std_msgs/Header header, string[] joint_names,
        InterfaceValue[] interface_values""",
    "msg/GripperCommand": "float64 position, float64 max_effort",
    "msg/InterfaceValue": "string[] interface_names, float64[] values",
    "msg/JointComponentTolerance": """string joint_name, uint16 component, float64 position,
        float64 velocity, float64 acceleration,
        uint16 X_AXIS=1, uint16 Y_AXIS=2, uint16 Z_AXIS=3, uint16 TRANSLATION=4, uint16 ROTATION=5""",
    "msg/JointTolerance": "string name, float64 position, float64 velocity, float64 acceleration",
    "msg/JointTrajectoryControllerState": f"""std_msgs/Header header, string[] joint_names,
        {_POINT} reference, {_POINT} feedback, {_POINT} error, {_POINT} output,
        string[] multi_dof_joint_names, {_MULTI_POINT} multi_dof_reference,
        {_MULTI_POINT} multi_dof_feedback, {_MULTI_POINT} multi_dof_error,
        {_MULTI_POINT} multi_dof_output, float64 speed_scaling_factor""",
    "msg/MecanumDriveControllerState": """std_msgs/Header header, float64 front_left_wheel_velocity,
        float64 back_left_wheel_velocity, float64 back_right_wheel_velocity,
        float64 front_right_wheel_velocity, geometry_msgs/Twist reference_velocity""",
    "msg/SteeringControllerStatus": """std_msgs/Header header, float64[] traction_wheels_position,
        float64[] traction_wheels_velocity, float64[] steer_positions,
        float64[] linear_velocity_command, float64[] steering_angle_command""",
    "srv/QueryTrajectoryState": """builtin_interfaces/Time time;
        bool success, string message, string[] name, float64[] position, float64[] velocity,
        float64[] acceleration""",
    "action/FollowJointTrajectory": f"""trajectory_msgs/JointTrajectory trajectory,
        trajectory_msgs/MultiDOFJointTrajectory multi_dof_trajectory,
        JointTolerance[] path_tolerance, JointComponentTolerance[] component_path_tolerance,
        JointTolerance[] goal_tolerance, JointComponentTolerance[] component_goal_tolerance,
        builtin_interfaces/Duration goal_time_tolerance;
        int32 error_code, string error_string, int32 SUCCESSFUL=0, int32 INVALID_GOAL=-1,
        int32 INVALID_JOINTS=-2, int32 OLD_HEADER_TIMESTAMP=-3, int32 PATH_TOLERANCE_VIOLATED=-4,
        int32 GOAL_TOLERANCE_VIOLATED=-5;
        std_msgs/Header header, string[] joint_names,
        {_POINT} desired, {_POINT} actual, {_POINT} error,
        string[] multi_dof_joint_names, {_MULTI_POINT} multi_dof_desired,
        {_MULTI_POINT} multi_dof_actual, {_MULTI_POINT} multi_dof_error""",
    "action/GripperCommand": f"GripperCommand command; {_GRIPPER_STATE}; {_GRIPPER_STATE}",
    "action/ParallelGripperCommand": """sensor_msgs/JointState command;
        sensor_msgs/JointState state, bool stalled, bool reached_goal;
        sensor_msgs/JointState state""",
}

# controller_manager_msgs 4.46.0.
_MANAGER = {
    "msg/ChainConnection": "string name, string[] reference_interfaces",
    "msg/ControllerState": """string name, string state, string type, bool is_async,
        uint16 update_rate, string[] claimed_interfaces, string[] required_command_interfaces,
        string[] required_state_interfaces, bool is_chainable, bool is_chained,
        string[] exported_state_interfaces, string[] reference_interfaces,
        ChainConnection[] chain_connections""",
    "msg/HardwareComponentState": """string name, string type, bool is_async, uint16 rw_rate,
        string class_type, string plugin_name, lifecycle_msgs/State state,
        HardwareInterface[] command_interfaces, HardwareInterface[] state_interfaces""",
    "msg/HardwareInterface": "string name, string data_type, bool is_available, bool is_claimed",
    "srv/CleanupController": "string name; bool ok",
    "srv/ConfigureController": "string name; bool ok",
    "srv/ListControllerTypes": "; string[] types, string[] base_classes",
    "srv/ListControllers": "; ControllerState[] controller",
    "srv/ListHardwareComponents": "; HardwareComponentState[] component",
    "srv/ListHardwareInterfaces": """;
        HardwareInterface[] command_interfaces, HardwareInterface[] state_interfaces""",
    "srv/LoadController": "string name; bool ok",
    "srv/ReloadControllerLibraries": "bool force_kill; bool ok",
    "srv/SetHardwareComponentState": """string name, lifecycle_msgs/State target_state;
        bool ok, lifecycle_msgs/State state""",
    "srv/SwitchController": """string[] activate_controllers, string[] deactivate_controllers,
        int32 strictness, bool activate_asap, builtin_interfaces/Duration timeout,
        int32 BEST_EFFORT=1, int32 STRICT=2, int32 AUTO=3, int32 FORCE_AUTO=4;
        bool ok, string message""",
    "srv/UnloadController": "string name; bool ok",
}

JAZZY = {"control_msgs": _CONTROL, "controller_manager_msgs": _MANAGER}

# control_msgs 6.8.0 and controller_manager_msgs 5.16.0, as (type, entries, what replaces them).
CHANGES_IN_KILTED = {
    "control_msgs": [
        ("msg/SteeringControllerStatus", "linear_velocity_command", "traction_command"),
        ("action/FollowJointTrajectory", " error,", " error, int32 index,"),
        ("action/FollowJointTrajectory", "dof_error", "dof_error, int32 multi_dof_index"),
    ],
    "controller_manager_msgs": [("msg/HardwareComponentState", "string class_type,", "")],
}
