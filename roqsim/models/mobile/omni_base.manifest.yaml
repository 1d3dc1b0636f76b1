description: A base on four mecanum wheels, with a lidar and an IMU.
tags: [mobile, omni]
components:
  - omni_drive:
      wheel_radius: 0.075
      wheel_separation: 0.44
      axis_separation: 0.46
      wheels:
        [front_left_wheel_joint, front_right_wheel_joint, rear_left_wheel_joint, rear_right_wheel_joint]
      wheel_actuators:
        [front_left_wheel_motor, front_right_wheel_motor, rear_left_wheel_motor, rear_right_wheel_motor]
  - lidar:
      rays: 720
      range_min: 0.1
  - imu:
      site: imu_link
      frame_id: imu_link
