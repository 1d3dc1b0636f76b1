description: A six-axis arm of 0.85 m reach, with a parallel gripper.
tags: [arm]
home:
  shoulder_pan_joint: -0.301
  shoulder_lift_joint: -1.66
  elbow_joint: 2.014
  wrist_1_joint: -1.926
  wrist_2_joint: -1.571
  wrist_3_joint: -0.301
components:
  - arm_controller:
      gripper_actuator: gripper
      gripper_ctrl: 0.0425
      gripper_open: 0
      gripper_close: 0.0425
