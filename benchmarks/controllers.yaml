# The dimensions and limits of the TurtleBot 4's own diff_drive.
controller_manager:
  ros__parameters:
    states: {type: joint_state_broadcaster/JointStateBroadcaster}
    wheels: {type: diff_drive_controller/DiffDriveController}
wheels:
  ros__parameters:
    left_wheel_names: [left_wheel_joint]
    right_wheel_names: [right_wheel_joint]
    wheel_separation: 0.233
    wheel_radius: 0.03575
    linear.x: {max_velocity: 0.46, max_acceleration: 0.9}
    angular.z: {max_velocity: 1.9, max_acceleration: 7.7}
