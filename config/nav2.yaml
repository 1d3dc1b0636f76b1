# What nav2.launch.py changes in the installed nav2_bringup's own nav2_params.yaml, for any robot.
# The robot's frames, topics, size, limits and start pose go on top, and then your `params_file`.
amcl:
  ros__parameters:
    set_initial_pose: true

bt_navigator:
  ros__parameters:
    default_server_timeout: 1000    # ms; with the stock 20, a busy machine aborts goals

controller_server:
  ros__parameters:
    # MPPI wanders when it misses its 20 Hz, and here it shares the machine with a simulator.
    FollowPath:
      batch_size: 500
      regenerate_noises: false
      visualize: false

# A beam that hits nothing reads +inf, which clears no cell unless it is declared valid.
local_costmap:
  local_costmap:
    ros__parameters:
      voxel_layer:
        scan:
          inf_is_valid: true

global_costmap:
  global_costmap:
    ros__parameters:
      obstacle_layer:
        scan:
          inf_is_valid: true
