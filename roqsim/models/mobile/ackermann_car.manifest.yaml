description: A small car with Ackermann steering, a lidar and an IMU.
tags: [mobile, ackermann]
components:
  - ackermann_drive:
      steering_joints: [left_steering_joint, right_steering_joint]
      traction_joints: [rear_left_wheel_joint, rear_right_wheel_joint]
      max_steering_angle: 0.6
      max_steering_rate: 4
      max_linear_vel: 2
      wheel_accel_limit: 2
  - lidar:
      rays: 720
      rate_hz: 15
      range_min: 0.1
      max_range: 12
  - imu:
      site: imu_link
      frame_id: imu_link
