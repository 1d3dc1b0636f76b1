# A TurtleBot 4 in a furnished 24 x 16 m warehouse, with its true pose on /tf and /ground_truth.
sim:
  world: roqsim_scenes:warehouse
  view: {lookat: [0, 0, 0], distance: 24, azimuth: 110, elevation: -50}

components:
  - spawn_robot:
      model: turtlebot4
    name: robot
    components:
      - lidar: {range_stddev: 0.005}
      - ground_truth_pose: {}
