description: Unitree G1, a humanoid with a lidar and an IMU. It needs a policy file to walk.
tags: [mobile, legged]
home:
  left_hip_pitch_joint: -0.1
  left_knee_joint: 0.3
  left_ankle_pitch_joint: -0.2
  right_hip_pitch_joint: -0.1
  right_knee_joint: 0.3
  right_ankle_pitch_joint: -0.2
components:
  - g1_locomotion: {}
  - lidar:
      site: lidar
      rays: 360
      max_range: 12
  - imu:
      site: imu_link
      frame_id: imu_link
