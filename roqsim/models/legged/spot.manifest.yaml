description: Spot, a robot on four legs, with a lidar and an IMU.
tags: [mobile, legged]
home: {
  fl_hy: 0.843, fl_kn: -1.563,
  fr_hy: 0.843, fr_kn: -1.563,
  hl_hy: 0.843, hl_kn: -1.563,
  hr_hy: 0.843, hr_kn: -1.563,
}
components:
  - spot_locomotion: {}
  - lidar:
      site: lidar
      rays: 360
      max_range: 12
  - imu:
      site: imu_link
      frame_id: imu_link
