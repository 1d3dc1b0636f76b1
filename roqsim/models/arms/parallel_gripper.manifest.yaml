description: A two-finger gripper that opens to 85 mm.
tags: [tool]
components:
  - arm_controller:
      gripper_actuator: gripper
      gripper_ctrl: 0.0425
      gripper_open: 0
      gripper_close: 0.0425
