description: The G1 walks in a circle in the warehouse. G1_POLICY_PATH must name Unitree's motion.pt.
tags: [demo, indoor, warehouse]

sim:
  world: roqsim_scenes:warehouse
  view: {track: robot, distance: 2.8, azimuth: 140, elevation: -15}

components:
  - spawn_robot:
      model: unitree_g1
      pose: {position: {x: 0.8, y: -1}}
    name: robot
    components:
      - g1_locomotion: {test_cmd: [0.4, 0, 0.5]}
