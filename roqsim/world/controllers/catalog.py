"""The types of controller that the simulator has."""

from collections.abc import Callable
from functools import partial

from roqsim.world.controllers import bases, broadcasters, joints
from roqsim.world.controllers.translation import Request, Translation

TYPES: dict[str, Callable[[Request], Translation]] = {
    "diff_drive_controller/DiffDriveController": bases.differential,
    "mecanum_drive_controller/MecanumDriveController": bases.mecanum,
    "ackermann_steering_controller/AckermannSteeringController": partial(
        bases.steering, steered=2, driven=2
    ),
    "bicycle_steering_controller/BicycleSteeringController": partial(
        bases.steering, steered=1, driven=1
    ),
    "tricycle_steering_controller/TricycleSteeringController": partial(
        bases.steering, steered=1, driven=2
    ),
    "tricycle_controller/TricycleController": bases.tricycle,
    "joint_trajectory_controller/JointTrajectoryController": joints.trajectory,
    # It is the same controller wherever no teach pendant scales its speed.
    "ur_controllers/ScaledJointTrajectoryController": joints.trajectory,
    "position_controllers/GripperActionController": partial(joints.gripper, interface="position"),
    "effort_controllers/GripperActionController": partial(joints.gripper, interface="effort"),
    "parallel_gripper_action_controller/GripperActionController": partial(
        joints.gripper, interface="position", parallel=True
    ),
    "forward_command_controller/ForwardCommandController": joints.forward,
    "forward_command_controller/MultiInterfaceForwardCommandController": joints.forward_several,
    "position_controllers/JointGroupPositionController": partial(
        joints.forward, interface="position"
    ),
    "velocity_controllers/JointGroupVelocityController": partial(
        joints.forward, interface="velocity"
    ),
    "effort_controllers/JointGroupEffortController": partial(joints.forward, interface="effort"),
    "joint_state_broadcaster/JointStateBroadcaster": broadcasters.joint_states,
    "imu_sensor_broadcaster/IMUSensorBroadcaster": broadcasters.imu,
}
