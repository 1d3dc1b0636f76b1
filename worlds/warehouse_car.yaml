description: A car with Ackermann steering in the warehouse, with its true pose on /tf and /ground_truth.
tags: [indoor, warehouse]

sim:
  world: roqsim_scenes:warehouse
  view: {track: robot, distance: 2.5, azimuth: 20, elevation: -25}

components:
  - spawn_robot:
      model: ackermann_car
    name: robot
    components:
      - lidar: {range_stddev: 0.005}
      - ground_truth_pose: {}
