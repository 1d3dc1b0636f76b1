description: A mecanum base circles a cone and keeps facing it, until it is given a command.
tags: [demo, indoor]

sim:
  view: {lookat: [1.2, 0, 0.1], distance: 4.5, azimuth: 130, elevation: -30}

components:
  - spawn_robot:
      model: omni_base
    name: robot
    components:
      - omni_drive: {test_cmd: [0, -0.36, 0.3]}
  - spawn_model:
      model: traffic_cone
      pose: {position: {x: 1.2, y: 0}}
      motion: static
    name: cone
