description: TurtleBot3 Waffle with a lidar, an IMU and a camera.
tags: [mobile, diff_drive]
components:
  - diff_drive:
      wheel_radius: 0.033
      wheel_separation: 0.288
      max_linear_vel: 0.26
      max_angular_vel: 1.82
      wheel_accel_limit: 1
  - lidar:
      frame_id: base_scan
      rays: 360
      rate_hz: 5
      range_min: 0.12
      max_range: 3.5
  - imu:
      site: imu_link
      frame_id: imu_link
  - realsense_d435:
      frame_id: camera_color_optical_frame
