# What nav2.launch.py changes in the installed nav2_bringup's own nav2_params.yaml, for any robot.
# The robot's frames, topics, size, limits and start pose go on top, and then your `params_file`.
amcl:
  ros__parameters:
    set_initial_pose: true

bt_navigator:
  ros__parameters:
    default_server_timeout: 1000    # ms; with the stock 20, a busy machine aborts goals
