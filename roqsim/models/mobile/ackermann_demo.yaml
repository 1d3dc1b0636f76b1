description: A car circles a cone, until it is given a command.
tags: [demo, indoor]

sim:
  view: {lookat: [0, 1.2, 0.1], distance: 4, azimuth: 130, elevation: -30}

components:
  - spawn_robot:
      model: ackermann_car
    name: robot
    components:
      - ackermann_drive: {test_cmd: [0.6, 0.5]}
  - spawn_model:
      model: traffic_cone
      pose: {position: {x: 0, y: 1.2}}
      motion: static
    name: cone
