description: A TurtleBot 4 in a furnished 24 x 16 m warehouse, with its true pose on /tf and /ground_truth.
tags: [indoor, warehouse]

sim:
  world: roqsim_scenes:warehouse
  view: {lookat: [0.3, -1.6, 0], distance: 25.5, azimuth: 100, elevation: -55}

components:
  - spawn_robot:
      model: turtlebot4
    name: robot
    components:
      - lidar: {range_stddev: 0.005}
      - ground_truth_pose: {}

poses:
  centre: {position: {x: 0, y: 0}, tags: [spawn], radius: 2}
  west_aisle: {position: {x: -8, y: 0}, tags: [spawn, goal], radius: 2}
  packing: {position: {x: 8, y: 6}, tags: [goal], description: Behind the benches}
  dock: {position: {x: 10.5, y: -5.6}, tags: [goal], size: [2, 2, 2], description: At the south door}
