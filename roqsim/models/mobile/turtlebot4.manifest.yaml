description: TurtleBot 4 with a lidar, an IMU and an RGB-D camera.
tags: [mobile, diff_drive]
components:
  - diff_drive:
      wheel_radius: 0.03575
      wheel_separation: 0.233
      max_linear_vel: 0.46
      max_angular_vel: 1.9
      wheel_accel_limit: 0.9
  - lidar:
      frame_id: rplidar_link
      rays: 360
      rate_hz: 10
      range_min: 0.164
      max_range: 12
  - imu:
      site: imu_link
      frame_id: imu_link
  - oakd_camera:
      frame_id: oakd_rgb_camera_optical_frame
