description: Spot walks in a circle in the warehouse, until it is given a command.
tags: [demo, indoor, warehouse]

sim:
  world: roqsim_scenes:warehouse
  view: {track: robot, distance: 2.6, azimuth: 140, elevation: -18}

components:
  - spawn_robot:
      model: spot
      pose: {position: {x: 0.8, y: -1}}
    name: robot
    components:
      - spot_locomotion: {test_cmd: [0.5, 0, 0.5]}
