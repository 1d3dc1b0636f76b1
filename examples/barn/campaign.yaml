# The 50 test courses of the BARN challenge. docs/navigation.md says where to get the files.
robot: jackal_description:jackal
goals: [{start: [-2.25, 3, 1.57], goal: [-2.25, 13, 1.57]}]
parameters: {time_allowed: 100, tolerance: 1.0, end_on_arrival: true}
stack: {localization: ground_truth, params_file: nav2.yaml}
seeds: 2
overrides:  # The limits that the Jackal keeps in its controller's settings
  components.robot.diff_drive.max_linear_vel: 2.0
  components.robot.diff_drive.max_angular_vel: 4.0
  components.robot.diff_drive.wheel_accel_limit: 20.0
world:
  - worlds/world_0.world
  - worlds/world_6.world
  - worlds/world_12.world
  - worlds/world_18.world
  - worlds/world_24.world
  - worlds/world_30.world
  - worlds/world_36.world
  - worlds/world_42.world
  - worlds/world_48.world
  - worlds/world_54.world
  - worlds/world_60.world
  - worlds/world_66.world
  - worlds/world_72.world
  - worlds/world_78.world
  - worlds/world_84.world
  - worlds/world_90.world
  - worlds/world_96.world
  - worlds/world_102.world
  - worlds/world_108.world
  - worlds/world_114.world
  - worlds/world_120.world
  - worlds/world_126.world
  - worlds/world_132.world
  - worlds/world_138.world
  - worlds/world_144.world
  - worlds/world_150.world
  - worlds/world_156.world
  - worlds/world_162.world
  - worlds/world_168.world
  - worlds/world_174.world
  - worlds/world_180.world
  - worlds/world_186.world
  - worlds/world_192.world
  - worlds/world_198.world
  - worlds/world_204.world
  - worlds/world_210.world
  - worlds/world_216.world
  - worlds/world_222.world
  - worlds/world_228.world
  - worlds/world_234.world
  - worlds/world_240.world
  - worlds/world_246.world
  - worlds/world_252.world
  - worlds/world_258.world
  - worlds/world_264.world
  - worlds/world_270.world
  - worlds/world_276.world
  - worlds/world_282.world
  - worlds/world_288.world
  - worlds/world_294.world
