# In BARN the robot has no map, so the global costmap has only what the lidar has seen.
global_costmap:
  global_costmap:
    ros__parameters:
      plugins: [obstacle_layer, inflation_layer]
      width: 14
      height: 18
      origin_x: -9.0
      origin_y: -2.0
      inflation_layer: {inflation_radius: 0.8, cost_scaling_factor: 4.0}

local_costmap:
  local_costmap:
    ros__parameters:
      inflation_layer: {inflation_radius: 0.8, cost_scaling_factor: 4.0}
