description: Husky A200 skid steer with a lidar and an IMU.
tags: [mobile, skid_steer]
components:
  - diff_drive:
      wheel_radius: 0.17775
      wheel_separation: 0.5708
      # Four wheels that slip alike turn as if 1 + (wheelbase / track)² = 1.805 times as far apart.
      slip_factor: 1.805
      max_linear_vel: 1
      max_angular_vel: 1
      wheel_accel_limit: 1
      left_joints: [front_left_wheel_joint, rear_left_wheel_joint]
      right_joints: [front_right_wheel_joint, rear_right_wheel_joint]
      left_actuators: [front_left_wheel_motor, rear_left_wheel_motor]
      right_actuators: [front_right_wheel_motor, rear_right_wheel_motor]
  - lidar:
      rays: 1440
      rate_hz: 30
      range_min: 0.1
      max_range: 10
  - imu:
      site: imu_link
      frame_id: imu_link
