description: A TurtleBot 4 drives a circle among some props, until it is given a command.
tags: [demo, indoor]

sim:
  world: empty_room
  view: {lookat: [0, 0.6, 0.1], distance: 3.5, azimuth: 130, elevation: -25}

components:
  - spawn_robot:
      model: turtlebot4
    name: robot
    components:
      - diff_drive: {test_cmd: [0.2, 0.3]}
  - spawn_model:
      model: box
      pose: {position: {x: 1.6, y: 0.4}, orientation: {yaw: 0.4}}
      motion: static
    name: box
  - spawn_model:
      model: barrel
      pose: {position: {x: -1.5, y: 1.6}}
      motion: static
    name: barrel
  - spawn_model:
      model: traffic_cone
      pose: {position: {x: 0, y: 0.667}}
      motion: static
    name: cone
